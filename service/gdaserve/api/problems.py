"""Errors as HTTP answers."""

from http import HTTPStatus
from typing import NotRequired

import orjson
from typing_extensions import TypedDict

from gdaserve.api.replies import JSON, Reply
from gdaserve.errors import GdaserveError, MalformedError, TooLargeError, UnknownModelError
from gdaserve.phrases import shorten
from gdaserve.tables.names import MOST_FACTS

PROBLEM_JSON = "application/problem+json"
LONGEST_DETAIL = 1500  # bytes
LONGEST_PROBLEM = 3900

_STATUS: dict[type, int] = {MalformedError: 400, UnknownModelError: 404, TooLargeError: 413}


class Problem(TypedDict):
    """An error, after RFC 9457. `detail` names the cause, the place and the remedy; `code` is for programs.

    With the code `columns` come the `missing` columns and the file's own `columns`. With the code `labels`
    come the file's `labels` and the model's `classes`. With the code `atypical` come the `features` at
    fault. Long lists are cut.
    """

    type: str
    title: str
    status: int
    detail: str
    code: str
    missing: NotRequired[list[str]]
    columns: NotRequired[list[str]]
    labels: NotRequired[list[str]]
    classes: NotRequired[list[str]]
    features: NotRequired[list[str]]


class V2Error(TypedDict):
    error: str


class HttpError(Exception):
    """A refusal that has to do with HTTP itself, not with an operation."""

    def __init__(self, status: int, code: str, detail: str, **headers: str) -> None:
        super().__init__(detail)
        self.status = status
        self.code = code
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}


def problem_reply(error: GdaserveError | HttpError, *, v2: bool) -> Reply:
    status = error.status if isinstance(error, HttpError) else _STATUS.get(type(error), 422)
    headers = error.headers if isinstance(error, HttpError) else None
    detail = str(error).encode(errors="backslashreplace")[:LONGEST_DETAIL].decode(errors="ignore")
    if v2:
        return Reply(orjson.dumps(V2Error(error=detail)), JSON, 400 if status == 422 else status, headers)
    title = "Client Closed Request" if status == 499 else HTTPStatus(status).phrase
    problem = Problem(type="about:blank", title=title, status=status, detail=detail, code=error.code)
    facts = {} if isinstance(error, HttpError) else error.facts
    most = MOST_FACTS
    while True:
        body = orjson.dumps(problem | {key: list(map(shorten, items[:most])) for key, items in facts.items()})
        if len(body) <= LONGEST_PROBLEM or not most:
            return Reply(body, PROBLEM_JSON, status, headers)
        most = most * 3 // 4
