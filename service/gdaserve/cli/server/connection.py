"""Uvicorn's HTTP connection, with the bounds on a request's head that no ASGI app can set.

It overrides only the callbacks that asyncio and httptools define.
"""

import asyncio
import re
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from gdaserve.api.context import ABORT, ARRIVED

HEAD_BYTES = 128 * 1024
PARSED_URL_BYTES = 65_535  # httptools refuses a longer address
MOST_HEADERS = 200
HEAD_SECONDS = 75

_HTTP2_OFFER = re.compile(rb"\r\nupgrade: *h2c(?=\r\n)", re.IGNORECASE)
_TOO_LONG = b"The address and headers are over 128 KiB, or over 200 lines."
_REFUSAL = b"HTTP/1.1 400 Bad Request\r\nconnection: close\r\ncontent-length: %d\r\n\r\n" % len(_TOO_LONG)


class _JoiningTransport:
    """Sends an answer's head with the start of its body, since a system call is dear for a short answer."""

    joins = False
    _head = b""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self.is_closing = transport, transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self._head:
            data, self._head = self._head + data, b""
        elif self.joins and data.startswith(b"HTTP/1.1 200 "):
            self._head, self.joins = data, False
            return
        self._transport.write(data)


class Connection(HttpToolsProtocol):
    url: bytes
    _in_body = False
    _other_bytes = 0  # since the last byte of a body, or the end of a request
    _head_timer: asyncio.TimerHandle | None = None

    def __init__(self, *, app_state: dict[str, Any], **others: Any) -> None:
        self._state = dict(app_state)  # each request gets a copy
        super().__init__(app_state=self._state, **others)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._socket, self._state[ABORT] = _JoiningTransport(transport), transport.abort
        super().connection_made(self._socket)  # type: ignore[arg-type]
        self._time_head(True)

    def connection_lost(self, exc: Exception | None) -> None:
        self._time_head(False)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # Java's client and curl --http2 offer HTTP/2, and the parser would drop the body of such a request.
        if not self._in_body and data.find(b"h2c", 0, 4096) > 0:
            head, blank, rest = data.partition(b"\r\n\r\n")
            data = _HTTP2_OFFER.sub(b"", head + blank) + rest
        self._other_bytes += len(data)
        super().data_received(data)
        # Bytes that belong to no request yet, such as blank lines, are timed as a head is.
        self._time_head(not self._in_body and self._other_bytes > 0)
        # Trailers after a chunked body are kept just as headers are.
        if self._other_bytes > HEAD_BYTES or len(self.headers or ()) > MOST_HEADERS:
            if self._in_body or not self._other_bytes:
                self._socket.abort()
            else:
                self._socket.write(_REFUSAL + _TOO_LONG)
                self._socket.close()

    def on_headers_complete(self) -> None:
        self._in_body = True
        if len(self.url) <= PARSED_URL_BYTES:
            super().on_headers_complete()
        else:  # the app does not start before this callback returns, so it can be given its query afterwards
            self.url, _, query = self.url.partition(b"?")
            super().on_headers_complete()
            self.scope["query_string"] = query
        self._socket.joins = self.scope["method"] == "POST"  # the answer to HEAD has no body to wait for

    def on_body(self, body: bytes) -> None:
        self._other_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._other_bytes, self._in_body = 0, False
        self.scope["state"][ARRIVED] = True
        super().on_message_complete()

    def _time_head(self, is_due: bool) -> None:
        if is_due and not self._head_timer:
            self._head_timer = asyncio.get_running_loop().call_later(HEAD_SECONDS, self._socket.close)
        elif self._head_timer and not is_due:
            self._head_timer.cancel()
            self._head_timer = None
