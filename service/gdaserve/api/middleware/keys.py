"""API keys. FastAPI reads a body before it runs dependencies, so they are checked here."""

import hashlib
import hmac
from collections.abc import Mapping, Sequence

from starlette.types import ASGIApp, Receive, Scope, Send

from gdaserve.api.context import context_of
from gdaserve.api.problems import HttpError
from gdaserve.api.scopes import route_path

OPEN_PATHS = frozenset(
    {"/", "/docs", "/docs/", "/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"}
)


class KeyMiddleware:
    def __init__(self, app: ASGIApp, keys: Sequence[str]) -> None:
        self.app, self._keys = app, Keys(keys)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = route_path(scope)
            if path not in OPEN_PATHS and not path.startswith("/static/"):
                self._keys.check(context_of(scope).headers)
        await self.app(scope, receive, send)


class Keys:
    """Only digests are compared, so neither a key's content nor its length shows in the timing."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._digests = [hashlib.sha256(key.encode(errors="surrogateescape")).digest() for key in keys]

    def check(self, headers: Mapping[bytes, bytes]) -> None:
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        offered = [token.strip() if scheme.lower() == b"bearer" else b"", headers.get(b"x-api-key", b"")]
        digests = [hashlib.sha256(key).digest() for key in offered if key]
        if not sum(hmac.compare_digest(digest, known) for digest in digests for known in self._digests):
            cause = "The API key is not valid." if digests else "An API key is needed."
            remedy = "send one as 'Authorization: Bearer KEY' or as 'X-API-Key: KEY'"
            raise HttpError(401, "unauthorised", cause, remedy, www_authenticate="Bearer")
