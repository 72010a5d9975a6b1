"""Each request's context and id, the headers of every answer, its metrics and its line in the log."""

import itertools
import re
import secrets
from collections.abc import Awaitable
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gdaserve.api.context import RequestLog, begin_context
from gdaserve.api.service import Service
from gdaserve.logs import log_request

_SANE_ID = re.compile(rb"[A-Za-z0-9._:=/+-]{1,128}")
_TRACEPARENT = re.compile(
    rb"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}"
)  # W3C Trace Context


class ObservingMiddleware:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self._service = app, service
        prefix = secrets.token_hex(6).encode()
        self._ids = (b"%b-%x" % (prefix, number) for number in itertools.count(1))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began, headers = perf_counter(), dict(scope["headers"])
        id_ = headers.get(b"x-request-id")
        if id_ is None or not _SANE_ID.fullmatch(id_):
            id_ = next(self._ids)
        log = RequestLog(id_.decode(), scope["method"])
        begin_context(scope, headers, log)
        if (parent := headers.get(b"traceparent")) and (trace := _TRACEPARENT.match(parent)):
            log.trace_id = trace[1].decode()

        def send_with_id(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                log.status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", id_)]
                # A shared cache does not know the keys, and would give a stored answer to anyone.
                if self._service.keys and b"cache-control" not in dict(message["headers"]):
                    message["headers"].append((b"cache-control", b"no-store"))
            else:
                log.is_complete = not message.get("more_body")
            return send(message)

        self._service.in_flight += 1
        try:
            return await self.app(scope, receive, send_with_id)
        finally:
            self._service.in_flight -= 1
            log.seconds, log.route = (
                perf_counter() - began,
                getattr(scope.get("route"), "path", "other"),
            )
            self._service.metrics.request(log.route, log.status, log.seconds)
            log_request(log.status, log.facts)
