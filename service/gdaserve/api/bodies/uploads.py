"""Running an operation on an uploaded file, with the options from the query and the form."""

from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from gdaserve.api.bodies.multipart import MULTIPART, Form
from gdaserve.api.bodies.stream import Body
from gdaserve.errors import InputError, TooLargeError
from gdaserve.operations.options import Options
from gdaserve.tables.wanted import Source

T = TypeVar("T")
O = TypeVar("O", bound=Options)  # noqa: E741


def with_file(body: Body, query: O, work: Callable[[Source, O], T]) -> tuple[T, O]:
    """The result of `work`, and the options that it holds for. If some follow the file, it is run again."""
    if not body.start or body.is_json():
        raise InputError(
            f"The body is {'JSON' if body.start else 'empty'}, but a file is needed.",
            "send it as the form field 'file' or as the raw body, with options in the query or the form",
        )
    if body.media_type != MULTIPART:
        return work(body, query), query
    with closing(Form(body, body.headers[b"content-type"], body.limits)) as form:
        form.open()
        body.file_name = form.file_name
        options = query.merged(form.fields)
        try:
            result = work(form, options)
            if (final := query.merged(form.finish())) == options:
                return result, options
            del result
        except InputError as error:
            if (
                form.broken
                or isinstance(error, TooLargeError)
                or (final := query.merged(form.finish())) == options
            ):
                raise
        return work(form.replay(), final), final
