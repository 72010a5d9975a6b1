"""The express lane: a small prediction that has arrived whole needs no pacing, no ticket and no router.

Those would take longer than the prediction. This only ever answers 200. Whatever it cannot answer at once,
for any reason, goes down the ordinary road, which also words every refusal.
"""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gdaserve.api.context import context_of
from gdaserve.api.dependencies import parsed_query
from gdaserve.api.middleware.keys import Keys
from gdaserve.api.routes.predict import job_of
from gdaserve.api.scopes import may_be_json, route_path
from gdaserve.api.scoring import is_batched
from gdaserve.api.service import Service
from gdaserve.api.shortcut import PREDICT
from gdaserve.operations.options import PredictOptions
from gdaserve.tables.json.forms import read_rows

MOST_BYTES = 4096
_JSON = (b"content-type", b"application/json")


class ExpressMiddleware:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self._service, self._limits = app, service, service.resources.limits
        self._most_bytes = min(MOST_BYTES, self._limits.max_json_bytes)
        self._keys = Keys(service.keys) if service.keys else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        service, context = self._service, context_of(scope)
        if not (context.has_arrived and service.catalog and self._is_small(scope, context.headers)):
            return await self.app(scope, receive, send)
        message, content = await receive(), None
        try:
            if self._keys:
                self._keys.check(context.headers)
            query = parsed_query(PredictOptions, scope["query_string"])
            job = job_of(service.catalog, scope, query, *read_rows(message["body"]))
            if not job.render and not job.predictor.explain and is_batched(job, self._limits):
                batch, rows = await service.batcher.score(job.predictor, job.batches[0])
                content, context.log.rows = batch.as_json(rows), rows.stop - rows.start
        except Exception:
            pass
        if content is None:
            return await self.app(scope, _again(message, receive), send)
        scope["route"] = PREDICT
        headers = [(b"content-length", b"%d" % len(content)), _JSON]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": content})

    def _is_small(self, scope: Scope, headers: dict[bytes, bytes]) -> bool:
        return (
            route_path(scope) == PREDICT.path
            and scope["method"] == "POST"
            and 0 < int(headers.get(b"content-length", 0)) <= self._most_bytes
            and b"content-encoding" not in headers
            and may_be_json(headers.get(b"content-type", b""))
            and not scope["app"].dependency_overrides
        )


def _again(message: Message, receive: Receive) -> Receive:
    unread = [message]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again
