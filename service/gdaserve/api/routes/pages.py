"""The two pages, their files and the OpenAPI document. Only that one tells about the models."""

import mimetypes
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles

from gdaserve.api.dependencies import CatalogDep
from gdaserve.models.catalog import builtin

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

# Windows' registry may say text/plain, and a browser then refuses to run the script.
mimetypes.add_type("text/javascript", ".js")


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(
            {
                "cache-control": "no-cache",
                "content-security-policy": POLICY,
                "x-content-type-options": "nosniff",
            }
        )
        return response


static_files = _Files(
    directory=builtin("data"), packages=[("gdaserve", "web"), ("fastapi_offline", "static")]
)
router = APIRouter(include_in_schema=False)


@router.get("/")
async def home(request: Request) -> Response:
    return await static_files.get_response("index.html", request.scope)


@router.get("/docs")
async def docs(request: Request) -> Response:
    return await static_files.get_response("docs.html", request.scope)


@router.get("/docs/")
async def docs_with_slash() -> Response:
    """The page's own addresses are relative, and so is this one, which keeps a proxy's prefix."""
    return RedirectResponse("../docs")


@router.get("/openapi.json")
def openapi(request: Request, _: CatalogDep) -> Response:
    servers = {"servers": [{"url": prefix}]} if (prefix := request.scope.get("root_path")) else {}
    return Response(orjson.dumps(request.app.openapi() | servers), media_type="application/json")
