"""The path prefix under which a proxy publishes the service, whether or not the proxy strips it."""

from urllib.parse import quote

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class PrefixMiddleware:
    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self.app, self._prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http" and not scope.get("root_path"):
            if scope["path"] == self._prefix and scope["method"] == "GET":
                # The page's addresses are relative, so its own has to end in a slash.
                app = RedirectResponse(quote(self._prefix) + "/")
            elif not scope["path"].startswith(self._prefix + "/"):
                scope["path"] = self._prefix + scope["path"]
            scope["root_path"] = self._prefix
        await app(scope, receive, send)
