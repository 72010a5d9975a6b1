"""The app in this process, behind an ordinary client."""

from contextlib import contextmanager

import httpx
from anyio.from_thread import start_blocking_portal

from gdaserve.api import create_app
from gdaserve.settings import Settings


class _Transport(httpx.BaseTransport):
    """httpx's own ASGI transport, on an event loop in another thread."""

    def __init__(self, app, portal):
        self._asgi, self._portal = httpx.ASGITransport(app), portal

    def handle_request(self, request):
        body = request.read()

        async def in_pieces():  # as a socket gives it
            for start in range(0, len(body), 1 << 16):
                yield body[start : start + (1 << 16)]

        streamed = httpx.Request(request.method, request.url, content=in_pieces())
        streamed.headers = request.headers

        async def exchange():
            response = await self._asgi.handle_async_request(streamed)
            return httpx.Response(
                response.status_code, headers=response.headers, content=await response.aread()
            )

        return self._portal.call(exchange)


@contextmanager
def client_of(app):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(app.router.lifespan_context(app)),
        httpx.Client(base_url="http://app", transport=_Transport(app, portal)) as client,
    ):
        yield client


def running(**settings):
    return client_of(create_app(Settings(**settings)))
