"""The FastAPI application."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware import Middleware
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException

from gdaserve import __version__, logs
from gdaserve.api import openapi, problems
from gdaserve.api.express import ExpressMiddleware
from gdaserve.api.middleware.admission import AdmissionMiddleware
from gdaserve.api.middleware.keys import KeyMiddleware
from gdaserve.api.middleware.observing import ObservingMiddleware
from gdaserve.api.middleware.pacing import PacingMiddleware
from gdaserve.api.middleware.prefix import PrefixMiddleware
from gdaserve.api.middleware.refusals import RefusalMiddleware
from gdaserve.api.routes import cards, evaluate, pages, predict, probes, roc, v2
from gdaserve.api.service import Service
from gdaserve.api.shortcut import ShortcutMiddleware
from gdaserve.models.catalog import Catalog
from gdaserve.settings import Settings, read_settings

DESCRIPTION = """Gaussian classifiers: LDA, QDA and their relatives.

An option may be a query parameter, a form field beside the file, or a key of the JSON body. One that is
unknown, does not apply, or is given twice with two values is refused. A table is JSON or a file. A file is
the form field `file` or the raw body. The header `traceparent` puts the caller's trace id in the log."""


def create_app(settings: Settings | None = None, load: Callable[[], Catalog] | None = None) -> FastAPI:
    """By default the settings come from the environment, and the models from the folder that they name."""
    settings = settings or read_settings({})
    service = Service(settings, load or settings.load_models)
    app = FastAPI(
        title="gdaserve",
        version=__version__,
        description=DESCRIPTION,
        lifespan=_lifespan,
        middleware=_middleware(service),
        exception_handlers={HTTPException: problems.unrouted, RequestValidationError: problems.bad_query},
        generate_unique_id_function=lambda route: route.name,  # generated clients depend on these ids
        redirect_slashes=False,
        openapi_url=None,  # `pages` serves it, off the event loop
        # FastAPI's own telemetry would record paths and queries, which are the user's text.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    for routes in (predict, evaluate, roc, cards, probes, v2, pages):
        app.include_router(routes.router)
    app.mount("/static", pages.static_files)
    app.openapi = lambda: openapi.describe(app, service)  # type: ignore[method-assign]
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service
    if not logs.logger.hasHandlers():  # otherwise the program around the app has set logging up
        logs.start(service.settings.log_level)
    await service.start()
    flushing = asyncio.create_task(service.metrics.drift.keep_flushing())
    yield
    await service.finish()
    flushing.cancel()
    logs.flush()  # a server may end its process with a signal, and nothing would be written after that


def _middleware(service: Service) -> list[Middleware]:
    """From the outside in."""
    settings = service.settings
    cors = Middleware(
        CORSMiddleware,
        allow_origins=settings.cors_origins.split(","),
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
        expose_headers=[
            "X-Request-ID",
            "X-Model",
            "X-Notes",
            "X-Decision",
            "Retry-After",
            "Inference-Header-Content-Length",
        ],
    )
    layers = [
        cors if settings.cors_origins else None,
        Middleware(ObservingMiddleware, service),
        Middleware(PrefixMiddleware, settings.root_path) if settings.root_path else None,
        Middleware(ExpressMiddleware, service),
        Middleware(PacingMiddleware, settings),
        Middleware(RefusalMiddleware),
        Middleware(KeyMiddleware, service.keys) if service.keys else None,
        Middleware(AdmissionMiddleware, settings),
        Middleware(ShortcutMiddleware, service),
    ]
    return [layer for layer in layers if layer is not None]
