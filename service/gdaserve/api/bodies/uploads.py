"""Running an operation on an uploaded table, with the options from all parts of the request."""

from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from gdaserve.api.bodies.multipart import Form
from gdaserve.api.bodies.stream import Body
from gdaserve.api.negotiation import with_accepted
from gdaserve.api.scopes import MULTIPART
from gdaserve.errors import InputError, TooLargeError
from gdaserve.models.catalog import Catalog
from gdaserve.operations.options import Options
from gdaserve.tables.json.forms import read_rows
from gdaserve.tables.wanted import Source

T = TypeVar("T")
O = TypeVar("O", bound=Options)  # noqa: E741


def with_table(body: Body, catalog: Catalog, query: O, work: Callable[[Source, O], T]) -> tuple[T, O]:
    """The result of `work`, and the options that it holds for. If some follow the file, it is run again."""

    def run(source: Source, options: O) -> tuple[T, O]:
        options = with_accepted(options, body.headers)
        return work(source, options), options

    if not body.start:
        raise InputError(
            "The body is empty, but a table is needed.",
            "send a file as the form field 'file' or as the raw body",
            "send rows as JSON",
        )
    if body.is_json():
        rows, given = read_rows(body.read_json())
        if rows.unwrapped:
            rows.refuse_doubts(type(query).model_fields, _known_columns(catalog, query), query.takes)
        options = query.merged(given.items())
        options.refuse("encoding", when="to JSON")
        return run(rows, options)
    if body.media_type != MULTIPART:
        return run(body, query)
    with closing(Form(body, body.headers[b"content-type"], body.limits)) as form:
        form.open()
        body.file_name = form.file_name
        options = query.merged(form.fields)
        try:
            result = run(form, options)
            if (final := query.merged(form.finish())) == options:
                return result
            del result
        except InputError as error:
            if (
                form.broken
                or isinstance(error, TooLargeError)
                or (final := query.merged(form.finish())) == options
            ):
                raise
        return run(form.replay(), final)


def _known_columns(catalog: Catalog, query: Options) -> set[str]:
    """Those that some model needs, or that the query names."""
    known = {name for model in catalog.models.values() for name in (*model.features, model.target)}
    for _, value in query:
        known.update(value if isinstance(value, list | dict) else [value] if isinstance(value, str) else [])
    return known
