"""What the middleware and the routes share about one request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from starlette.types import Scope

from gdaserve.models.accounting import Rows

if TYPE_CHECKING:
    from gdaserve.api.middleware.admission import Ticket

# Keys that a server may set in the ASGI state: that it already holds the whole request, and a function that
# breaks the connection at once.
ARRIVED, ABORT = "request_arrived", "abort_connection"
_CONTEXT = "gdaserve.context"


@dataclass(slots=True)
class RequestLog:
    """What became of a request, as the layers learn it. `code` is that of an error."""

    request_id: str
    method: str
    route: str = "other"  # the template, since a path and its query are the user's text
    seconds: float = 0
    trace_id: str | None = None
    status: int = 0
    code: str | None = None
    is_complete: bool = False
    model: str | None = None
    version: str | None = None
    rows: int | None = None

    def answered_by(self, models: Sequence[tuple[str, str]], rows: Rows | None = None) -> None:
        """Each model as its name and version. `rows` is the account of a file."""
        if models:
            self.model, self.version = map(",".join, zip(*models, strict=True))
        self.rows = rows["used"] + rows["skipped"] if rows else None

    def facts(self) -> dict[str, object]:
        facts = {
            "request_id": self.request_id,
            "method": self.method,
            "route": self.route,
            "status": self.status,
            "microseconds": int(self.seconds * 1e6),
        }
        if self.code or not self.is_complete:
            facts["code"] = self.code or "hung-up"
        if self.model:
            facts["model"], facts["version"] = self.model, self.version
        if self.rows is not None:
            facts["rows"] = self.rows
        if self.trace_id:
            facts["trace_id"] = self.trace_id
        return facts


@dataclass(slots=True)
class Context:
    """The outermost middleware makes it, and AdmissionMiddleware adds the `ticket`."""

    headers: dict[bytes, bytes]
    log: RequestLog
    has_arrived: bool
    abort: Callable[[], None] | None
    ticket: "Ticket" = field(init=False)


def begin_context(scope: Scope, headers: dict[bytes, bytes], log: RequestLog) -> None:
    state = scope.get("state", {})
    scope[_CONTEXT] = Context(headers, log, ARRIVED in state, state.get(ABORT))


def context_of(scope: Scope) -> Context:
    context: Context = scope[_CONTEXT]
    return context
