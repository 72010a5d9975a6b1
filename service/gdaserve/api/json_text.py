"""Parsing JSON strictly, and in steps that leave other requests their turn."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
import orjson

from gdaserve.errors import InputError, MalformedError, TooLargeError
from gdaserve.models.fields import unique_keys

T = TypeVar("T")

LIGHT_ROWS, LIGHT_VALUES = 4096, 50_000
PIECE_BYTES = 256 * 1024  # about a millisecond of parsing, during which no other thread can run
MOST_OPENINGS, MOST_VALUES = 200_000, 1_000_000

_BETWEEN = {ord("["): re.compile(rb"\]\s*(,)\s*\["), ord("{"): re.compile(rb"\}\s*(,)\s*\{")}
_COMMA = re.compile(rb"(,)\s*[-0-9n]")
_ITEM = re.compile(rb"\S")
_SHORT = 4096  # below this, numpy costs more than it saves


def is_light(text: bytes) -> bool:
    """Whether parsing takes only milliseconds, which depends on the values and rows more than on the size."""
    if len(text) <= 2 * LIGHT_ROWS:
        return True
    return _openings(text) <= LIGHT_ROWS and occurrences(text, b",") <= LIGHT_VALUES


def parse(text: bytes) -> Any:
    """Parse JSON, refusing a key that comes twice in one object."""
    text = text.removeprefix(b"\xef\xbb\xbf")
    # Each becomes an object of fifty times its size, and no other thread runs until all are made.
    if (
        len(text) > 2 * MOST_OPENINGS
        and (_openings(text) > MOST_OPENINGS or occurrences(text, b",") > MOST_VALUES)
        and is_well_formed(text)
    ):
        raise TooLargeError(
            f"The JSON has over {MOST_OPENINGS:,} arrays and objects, or {MOST_VALUES:,} values, in one "
            'row or outside the rows. Send rows under "instances" or "data", and leave out the rest.'
        )
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise MalformedError(
            f"The body is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}. Write "
            "null for a missing value, not NaN. To send a table, leave out the JSON Content-Type."
        ) from None
    if not has_only_keys(text, _evident_keys(value)):
        try:
            json.loads(text, object_pairs_hook=unique_keys, parse_float=len, parse_int=len)
        except (ValueError, RecursionError) as error:
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else f"the key {error}"
            raise InputError(f"The JSON is ambiguous: {reason}. Give each name once.") from None
    return value


def _openings(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) | 0x20 == ord("{")))  # "[" differs in that bit


def is_well_formed(text: bytes) -> bool:
    """Found without making any object."""
    import msgspec

    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return False
    return True


def read_in_pieces(text: bytes, start: int, end: int, read: Callable[[bytes], T]) -> Iterator[T]:
    """`read` the items of an array, which lie from `start` to `end`, as several short arrays.

    A cut is first tried where one item seems to end and the next begin. One in the wrong place, say inside a
    string, leaves a piece that does not parse; only then is the nesting followed, which takes longer.
    """
    between = _BETWEEN.get(text[start], _COMMA)
    view = memoryview(text)
    while start <= end:
        cut = between.search(text, start + PIECE_BYTES, end)
        stop = cut.start(1) if cut else end
        try:
            result = read(b"".join((b"[", view[start:stop], b"]")))
        except MalformedError:
            stop = _true_cut(text, start, end)
            result = read(b"".join((b"[", view[start:stop], b"]")))
        yield result
        start = stop + 1


def _true_cut(text: bytes, start: int, end: int) -> int:
    """A comma that is in no string and no brackets; or `end`, if that is near or there is none for long."""
    for size in (PIECE_BYTES, 16 * PIECE_BYTES):
        if start + size >= end:
            break
        window = text[start : start + size].replace(b"\\\\", b"__").replace(b'\\"', b"__")
        characters = np.frombuffer(window, np.uint8)
        outside = ~np.logical_xor.accumulate(characters == ord('"'))
        steps = (characters | 0x20 == ord("{")).astype(np.int32) - (characters | 0x20 == ord("}"))
        commas = np.flatnonzero((characters == ord(",")) & outside & (np.cumsum(steps * outside) == 0))
        if len(commas) and commas[-1] and _ITEM.search(text, start + commas[-1] + 1, end):
            return start + int(commas[-1])
    return end


def occurrences(text: bytes, byte: bytes) -> int:
    if len(text) < _SHORT:
        return text.count(byte)
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == byte[0]))


def has_only_keys(text: bytes, keys: int) -> bool:
    """Every key has a colon after it. So if there are no more colons than `keys`, the parser lost none."""
    if occurrences(text, b":") == keys:
        return True
    # Leave out most colons inside strings, as in times: a key's colon follows a quote or white space.
    characters = np.frombuffer(text, np.uint8)
    return int(np.count_nonzero((characters[1:] == ord(":")) & (characters[:-1] <= ord('"')))) == keys


def _evident_keys(value: Any) -> int:
    """The keys of an object, of its values and of their rows. It never overcounts, and may miss some."""
    if type(value) is list:
        return (
            sum([len(row) for row in value if type(row) is dict]) if value and type(value[0]) is dict else 0
        )
    if type(value) is not dict:
        return 0
    return len(value) + sum(
        [len(item) if type(item) is dict else _evident_keys(item) for item in value.values()]
    )


def parse_object(text: bytes) -> dict[str, Any]:
    value = parse(text)
    if type(value) is not dict:
        raise InputError('The body has to be a JSON object, such as {"instances": [[1.5, 2.5]]}.')
    return value
