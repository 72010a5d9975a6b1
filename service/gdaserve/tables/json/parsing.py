"""Parsing JSON strictly, and long arrays in pieces that leave other requests their turn."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from gdaserve.cancellation import checkpoint
from gdaserve.errors import InputError, MalformedError, TooLargeError
from gdaserve.tables.names import unique_keys

T = TypeVar("T")

LIGHT_ROWS, LIGHT_VALUES = 4096, 50_000
LONG_BYTES = 4096  # below this, numpy and pieces cost more than they save
PIECE_BYTES = 256 * 1024  # about a millisecond of parsing, during which no other thread can run
MOST_OPENINGS, MOST_VALUES = 200_000, 1_000_000
BOM = b"\xef\xbb\xbf"

_BETWEEN_ROWS, _BETWEEN_NUMBERS = re.compile(rb"[\]}]\s*(,)\s*[\[{]"), re.compile(rb"(,)")
# An object, rows, a whole array of numbers, or an object that was encoded twice.
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*[\[{]|\[[-+\d\s.,e]*\]\s*$|"\[?\{\\")')
_NEXT_LINE = re.compile(rb"\}[ \t\r]*\n\s*\{")
_STARTS_WITH_ROW = re.compile(rb"\s*[\[{]")


def is_json(start: bytes) -> bool:
    """By its first bytes. No table's header looks like this."""
    return _JSON_START.match(start) is not None


def is_json_lines(start: bytes) -> bool:
    """In a single JSON value, an object never follows straight after another."""
    end = start.find(b"\n", 2)
    return (
        end > 0
        and b"}" in start[max(end - 8, 0) : end]
        and bool(_NEXT_LINE.search(start, end - 8, end + 200))
    )


def is_light(text: bytes) -> bool:
    """Whether parsing takes only milliseconds, which depends on the values and rows more than on the size."""
    if len(text) <= 2 * LIGHT_ROWS:
        return True
    return _openings(text) <= LIGHT_ROWS and occurrences(text, b",") <= LIGHT_VALUES


def parse(text: bytes) -> Any:
    """Parse JSON, refusing a key that comes twice in one object."""
    # Each becomes an object of fifty times its size, and no other thread runs until all are made.
    if len(text) > 2 * MOST_OPENINGS and (
        _openings(text) > MOST_OPENINGS or occurrences(text, b",") > MOST_VALUES
    ):
        raise TooLargeError(
            f"The JSON has over {MOST_OPENINGS:,} arrays and objects, or {MOST_VALUES:,} values, in one "
            "row or outside the rows.",
            "send a table row by row, as records or in the split form",
            "leave out what is not needed",
        )
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError) as error:
        raise _malformed(text, error) from None
    if text.find(b":") != text.rfind(b":") and not has_only_keys(text, _evident_keys(value)):
        try:
            json.loads(text, object_pairs_hook=unique_keys, parse_float=len, parse_int=len)
        except (ValueError, RecursionError) as error:
            reason = "it is nested too deeply" if isinstance(error, RecursionError) else f"the key {error}"
            raise InputError(f"The JSON is ambiguous: {reason}.", "give each name once") from None
    return value


def _malformed(text: bytes, error: Exception) -> MalformedError:
    reason, _, offset = str(error).removeprefix("JSON is malformed: ").partition(" (byte ")
    reason = {RecursionError: "it is nested too deeply", UnicodeDecodeError: "it is not UTF-8"}.get(
        type(error), reason.partition(" - at ")[0]
    )
    place = ""
    if offset:
        at = int(offset.rstrip(")"))
        line, column = text.count(b"\n", 0, at) + 1, at - text.rfind(b"\n", 0, at)
        place = f" at line {line}, column {column}"
    return MalformedError(
        f"The body is not valid JSON{place}: {reason}.",
        "write only finite numbers, and null for a missing one",
        "if it is not meant as JSON, leave out any JSON Content-Type",
    )


class LongArray(NamedTuple):
    """An array that is still text. Its items lie from `start` to `end`."""

    text: bytes
    start: int
    end: int

    def read(self, read_piece: Callable[[bytes], T]) -> Iterator[T]:
        """`read_piece` of its items, given as several short arrays.

        A cut is first tried where one item seems to end and the next begin. One in the wrong place, say in a
        string, leaves a piece that does not parse; only then is the nesting followed, which takes longer.
        """
        text, start, end = self
        between = _BETWEEN_ROWS if _STARTS_WITH_ROW.match(text, start) else _BETWEEN_NUMBERS
        view = memoryview(text)
        while start <= end:
            checkpoint()
            cut = between.search(text, start + PIECE_BYTES, end)
            stop = cut.start(1) if cut else end
            try:
                result = read_piece(b"".join((b"[", view[start:stop], b"]")))
            except (MalformedError, TooLargeError):
                stop = _true_cut(text, start, end)
                result = read_piece(b"".join((b"[", view[start:stop], b"]")))
            yield result
            start = stop + 1


def parse_outlined(
    text: bytes, outline: Any, arrays_of: Callable[[Any], Sequence[msgspec.Raw]]
) -> tuple[Any, dict[int, LongArray]]:
    """Parse a body. Of the arrays that `arrays_of` finds in its `outline`, the long ones are left empty.

    They are given apart, by their place in that list.
    """
    text = text.removeprefix(BOM)
    if len(text) <= LONG_BYTES:
        return parse(text), {}
    long: dict[int, LongArray] = {}
    for place, raw in enumerate(_outlined(text, outline, arrays_of)):
        array = np.frombuffer(raw, np.uint8)  # a Raw is a view of the text, so its address tells its place
        if len(array) > LONG_BYTES // 2 and array[0] == ord("["):
            start = array.ctypes.data - np.frombuffer(text, np.uint8).ctypes.data + 1
            long[place] = LongArray(text, start, start + len(array) - 2)
    rest, done = [], 0
    for _, start, end in sorted(long.values(), key=lambda array: array.start):
        rest.append(text[done:start])
        done = end
    return parse(b"".join([*rest, text[done:]])), long


def _outlined(
    text: bytes, outline: Any, arrays_of: Callable[[Any], Sequence[msgspec.Raw]]
) -> Sequence[msgspec.Raw]:
    """This checks the syntax of the whole text, and makes no object for what the outline passes over."""
    try:
        return arrays_of(msgspec.json.decode(text, type=outline))
    except msgspec.ValidationError:  # the schema will say what is wrong
        return ()
    except (ValueError, RecursionError) as error:
        raise _malformed(text, error) from None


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
        if len(commas):
            return start + int(commas[-1])
    return end


def _openings(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) | 0x20 == ord("{")))  # "[" differs in that bit


def occurrences(text: bytes, byte: bytes) -> int:
    if len(text) < LONG_BYTES:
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
    keys = len(value)
    for item in value.values():
        if type(item) in (dict, list):
            keys += len(item) if type(item) is dict else _evident_keys(item)
    return keys
