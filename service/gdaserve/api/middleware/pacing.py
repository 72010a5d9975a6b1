"""A client has to keep sending its body, and keep taking its answer."""

import asyncio
import contextlib
from collections.abc import Awaitable
from time import monotonic
from typing import TypeVar

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gdaserve.api.context import context_of
from gdaserve.api.problems import HttpError
from gdaserve.settings import Settings

T = TypeVar("T")

SHORT_ANSWER = 16 * 1024  # the system's own buffers take this much at once
WRITE_BYTES = 256 * 1024
LINGER_SECONDS = 10


class PacingMiddleware:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            client = _Client(scope, receive, send, self._settings)
            receive, send = client.receive, client.send
        await self.app(scope, receive, send)


class _Client:
    """It has a credit of seconds. Waiting for it uses that up, and each byte it moves earns some back."""

    def __init__(self, scope: Scope, receive: Receive, send: Send, settings: Settings) -> None:
        self._receive, self._send, self._settings = receive, send, settings
        context = context_of(scope)
        headers = {} if context.has_arrived else context.headers  # a whole request needs no timer
        self._more_body = headers.get(b"content-length", b"0") != b"0" or b"transfer-encoding" in headers
        # From HTTP/2 on, no header has to announce a body.
        self._more_body |= scope["method"] == "POST" and not scope["http_version"].startswith("1")
        self._awaits_invitation = b"expect" in headers
        self._credit = settings.client_timeout
        self._to_take = 0.0  # the seconds that it is allowed for the piece that was last written

    def receive(self) -> Awaitable[Message]:
        # After the body, `receive()` only waits for a disconnect, so it has no timeout.
        return self._receive_body() if self._more_body else self._receive()

    async def _receive_body(self) -> Message:
        self._awaits_invitation = False
        message = await self._paced(self._receive())
        self._more_body = message.get("more_body", False)
        self._credit += len(message.get("body", b"")) / self._settings.min_rate
        return message

    def send(self, message: Message) -> Awaitable[None]:
        if message["type"] == "http.response.start" and self._more_body and self._awaits_invitation:
            # It may or may not send the body now, so the start of its next request could not be found.
            message["headers"] = [*message["headers"], (b"connection", b"close")]
            self._more_body = False
        body, is_last = message.get("body", b""), not message.get("more_body")
        is_short = is_last and len(body) <= SHORT_ANSWER and not (self._more_body or self._to_take)
        if is_short or message["type"] != "http.response.body":
            return self._send(message)
        return self._send_long(body, is_last)

    async def _send_long(self, body: bytes, is_last: bool) -> None:
        for start in range(0, len(body), WRITE_BYTES):
            piece = body[start : start + WRITE_BYTES]
            await self._paced(self._send({"type": "http.response.body", "body": piece, "more_body": True}))
            self._to_take = len(piece) / self._settings.min_rate
            self._credit += self._to_take
        if is_last:
            await self._discard_body()
            # A server takes this only once the client has taken the rest.
            await self._paced(self._send({"type": "http.response.body", "body": b""}))

    async def _paced(self, step: Awaitable[T]) -> T:
        allowed, began = min(self._credit, self._settings.client_timeout + self._to_take), monotonic()
        try:
            async with asyncio.timeout(allowed):
                result = await step
        except TimeoutError:
            self._more_body = False
            remedy = f"send at least {self._settings.min_rate:,} bytes a second"
            raise HttpError(
                408, "too-slow", "The body came too slowly.", remedy, connection="close"
            ) from None
        self._credit = allowed - (monotonic() - began)
        return result

    async def _discard_body(self) -> None:
        """A client that sends all of a refused body before it reads would otherwise see only a reset."""
        with contextlib.suppress(TimeoutError, HttpError):
            async with asyncio.timeout(LINGER_SECONDS):
                while self._more_body:
                    await self.receive()
