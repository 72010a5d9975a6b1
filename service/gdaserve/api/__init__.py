"""The HTTP service: `uvicorn --factory gdaserve.api:create_app`."""

from gdaserve.api.app import create_app

__all__ = ["create_app"]
