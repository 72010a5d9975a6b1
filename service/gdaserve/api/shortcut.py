"""A short cut past the router, for predictions of up to a mebibyte that the express lane has not answered.

Routing and dependencies take as long as scoring and writing a few hundred rows. So this finds the route
itself, and calls the route's own handler with what FastAPI would have passed it.
"""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from gdaserve.api.bodies.stream import PIECE_BYTES, Body
from gdaserve.api.context import context_of
from gdaserve.api.dependencies import parsed_query
from gdaserve.api.routes import predict, v2
from gdaserve.api.scopes import route_path
from gdaserve.api.service import Service
from gdaserve.operations.options import DecisionOptions, PredictOptions

PREDICT, *_INFERS = (
    route
    for route in (*predict.router.routes, *v2.router.routes)
    if isinstance(route, APIRoute) and route.endpoint in (predict.predict, v2.v2_infer)
)


class ShortcutMiddleware:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self._service = app, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        service, catalog = self._service, self._service.catalog
        if scope["type"] != "http" or catalog is None or not _find_route(scope):
            await self.app(scope, receive, send)
            return
        body = Body(scope, receive, service.resources.limits)
        if scope["route"] is PREDICT:
            response = await predict.predict(
                parsed_query(PredictOptions, scope["query_string"]), body, catalog, service
            )
        else:
            model = await v2.model_at_version(Request(scope), catalog)
            response = await v2.v2_infer(
                parsed_query(DecisionOptions, scope["query_string"]), body, catalog, service, model
            )
        await response(scope, receive, send)


def _find_route(scope: Scope) -> bool:
    """Put the route and its parameters into the scope, if the request is a small prediction."""
    if scope["method"] != "POST" or scope["app"].dependency_overrides:
        return False
    size = context_of(scope).headers.get(b"content-length")
    if size is None or int(size) > PIECE_BYTES:
        return False
    path = route_path(scope)
    if path == PREDICT.path:
        scope["route"] = PREDICT
        return True
    for route in _INFERS:
        if match := route.path_regex.fullmatch(path):
            scope["route"], scope["path_params"] = route, match.groupdict()
            return True
    return False
