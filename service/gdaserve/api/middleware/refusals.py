"""Turns whatever is raised, by a route or by the middleware inside this one, into an answer."""

import asyncio
import contextlib
import traceback

from starlette.types import ASGIApp, Receive, Scope, Send

from gdaserve.api.context import context_of
from gdaserve.api.problems import HttpError, problem_response
from gdaserve.api.scopes import is_v2
from gdaserve.errors import GdaserveError, VersionError
from gdaserve.logs import logger


class RefusalMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        log = context_of(scope).log
        try:
            return await self.app(scope, receive, send)
        except asyncio.CancelledError:  # the time to shut down is up; a proxy retries a broken connection
            log.status, log.code = log.status or 503, "shutdown"
            if not await _abort(scope, receive):
                raise
        except Exception as raised:
            error = raised if isinstance(raised, GdaserveError) else _fault(raised, log.request_id)
            traceback.clear_frames(raised.__traceback__)  # they hold the upload, in a cycle with the error
            log.code = error.code
            if isinstance(error, VersionError):
                log.answered_by([*zip(error.facts["models"], error.facts["versions"], strict=True)])
            if not log.status:
                with contextlib.suppress(HttpError):
                    return await problem_response(error, v2=is_v2(scope))(scope, receive, send)
            if not await _abort(scope, receive):  # the part that was sent must not pass for a whole answer
                raise error from None
        return None


def _fault(error: Exception, request_id: str) -> HttpError:
    logger.error("fault", exc_info=error, extra={"facts": {"request_id": request_id}})
    return HttpError(500, "fault", f"The service failed. Its log has more under the id {request_id}.")


async def _abort(scope: Scope, receive: Receive) -> bool:
    """Closing the connection, as a server does after an exception, waits for the client to read."""
    if abort := context_of(scope).abort:
        abort()
        while (await receive())["type"] != "http.disconnect":
            pass
    return bool(abort)
