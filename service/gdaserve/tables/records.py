"""Where the rows of delimited text begin and end, so that it can be cut into blocks with known line numbers.

Arrow's parser forgives a quote that never closes, and takes the rest of the block for one cell. So every
quote is checked here first.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gdaserve.arrays import Flags, Ints
from gdaserve.errors import InputError, Place, TooLargeError
from gdaserve.limits import Limits
from gdaserve.phrases import count, series, size
from gdaserve.tables.wanted import Source

Bytes = NDArray[np.uint8]
TAB, LF, CR, SPACE, QUOTE = b'\t\n\r "'

_MOST_ROWS = 1 << 15
_QUOTED = re.compile(rb'"(?:[^"]++|"")*+"')


@dataclass(frozen=True)
class Records:
    """Whole rows of text. Row i is data[bounds[i]:bounds[i + 1]] and starts on line lines[i]."""

    data: bytes
    bounds: Ints
    lines: Ints
    quotes: Ints  # where quoted cells open and close, in turn
    broken: Ints  # the rows with a line break inside quotes
    padded: bool  # whether some quoted cell has spaces around it

    def text(self, row: int) -> str:
        return self.data[self.bounds[row] : self.bounds[row + 1]].decode()


class Gaps:
    """The lines of the rows of bare separators or empty quotes that have data below them."""

    def __init__(self) -> None:
        self._first: list[int] = []
        self._total = 0

    def add(self, lines: Ints) -> None:
        self._first = [*self._first, *lines[:5].tolist()][:5]
        self._total += len(lines)

    def notes(self, unit: str) -> list[str]:
        shown = series([f"{line:,}" for line in self._first], total=self._total)
        where = f"{unit}{'s' * (self._total > 1)} {shown}"
        return [f"Ignored {count(self._total, 'row')} of empty cells inside the table: {where}."] * bool(
            shown
        )


def cut_records(
    text: Source, start: bytes, line: int, separator: str, block_bytes: int, limits: Limits, gaps: Gaps | None
) -> Iterator[Records]:
    """Cut `start`, which begins on `line`, and the rest of `text` into blocks of rows that are not blank.

    Rows of empty cells that have data below them go to `gaps`. If that is None, they are kept as rows.
    """
    rest, blank_rows, ended = start, 0, False
    waiting: list[Ints] = []  # the lines of such rows since the last data: padding, unless more data comes
    following = text.read(block_bytes)
    while not ended:
        # Reading at least as much as is left over keeps the time linear when a row is longer than a block.
        data, following = rest + following, text.read(max(block_bytes, len(rest))) if following else b""
        ended = not following
        if ended and not data.endswith(b"\n"):
            data += b"\n"
        array = np.frombuffer(data, np.uint8)
        breaks = _line_breaks(data, array)
        whole = int(breaks[-1]) + 1 if len(breaks) else 0
        quotes, padded = _quotes(data, array[:whole], ord(separator), breaks, line)
        closing = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)
        bounds = np.concatenate([[0], breaks[closing] + 1])
        lines = line + np.concatenate([[0], closing + 1])
        rest, line = data[bounds[-1] :], int(lines[-1])

        if len(quotes) % 2 and (ended or len(rest) > limits.max_line_bytes):
            raise stray_quote(line, "is never closed", rest)
        too_long = np.flatnonzero(np.diff(bounds, append=len(data)) > limits.max_line_bytes + 2)
        if len(too_long):
            raise line_too_long(int(lines[too_long[0]]), limits)

        blank = _blank(array, bounds, separator)
        blank_rows += int(blank.sum())
        if blank_rows > limits.max_rows + _MOST_ROWS:
            raise TooLargeError(f"The file has more than {limits.max_rows:,} blank rows.", "remove them")
        broken, lines, lengths = np.diff(lines) > 1, lines[:-1], np.diff(bounds)
        filled = np.flatnonzero(~blank)
        if len(filled):
            for earlier in waiting:
                if gaps:
                    gaps.add(earlier)
                else:
                    yield from _empty_cells(earlier)
            waiting.clear()
        if blank.any():
            signs = among(array[: bounds[-1]], QUOTE, QUOTE if separator == " " else ord(separator))
            empty = np.flatnonzero(blank & np.logical_or.reduceat(signs, bounds[:-1]))
            inner, trailing = np.split(empty, [np.searchsorted(empty, filled[-1]) if len(filled) else 0])
            waiting.append(lines[trailing].astype(np.uint32))
            if gaps:
                gaps.add(lines[inner])
            else:
                blank[inner] = False
            data = array[: bounds[-1]][np.repeat(~blank, lengths)].tobytes()
            rows = np.searchsorted(bounds, quotes[quotes < bounds[-1]], side="right") - 1
            quotes = (quotes[: len(rows)] - np.cumsum(lengths * blank)[rows])[~blank[rows]]
            bounds = np.concatenate([[0], np.cumsum(lengths[~blank])])
            broken, lines = broken[~blank], lines[~blank]
        for first in range(0, len(lines), _MOST_ROWS):
            part = slice(first, first + _MOST_ROWS)
            yield Records(
                data, bounds[first : part.stop + 1], lines[part], quotes, np.flatnonzero(broken[part]), padded
            )


def _empty_cells(lines: Ints) -> Iterator[Records]:
    for first in range(0, len(lines), _MOST_ROWS):
        part = lines[first : first + _MOST_ROWS].astype(np.intp)
        yield Records(b'""\n' * len(part), 3 * np.arange(len(part) + 1), part, part[:0], part[:0], False)


def stray_quote(line: int, problem: str, text: bytes) -> InputError:
    """`text` starts at the quote or its row."""
    cause = f"A quote on line {line:,} {problem}."
    remedies = ["remove it", "quote the cell and double the quotes inside it"]
    if re.match(rb'[^\r\n]*\\"', text):
        cause += ' The line has \\" for a quote inside text, as R writes it.'
        remedies = ['save with qmethod="double"']
    return InputError(cause, *remedies, place=Place(line))


def line_too_long(line: int, limits: Limits) -> TooLargeError:
    return TooLargeError(
        f"Line {line:,} is longer than the limit of {size(limits.max_line_bytes)}.",
        "check that the file has line ends",
        "leave out the columns that are not needed",
        place=Place(line),
    )


def among(array: Bytes, *values: int) -> Flags:
    found: Flags = array == values[0]
    for value in values[1:]:
        found |= array == value
    return found


def _line_breaks(data: bytes, array: Bytes) -> Ints:
    """The last byte of each line end. A final CR is not one yet, since an LF may follow."""
    breaks = np.flatnonzero(array == LF)
    if b"\r" in data:
        returns = np.flatnonzero(array[:-1] == CR)
        alone = returns[array[returns + 1] != LF]
        if len(alone):
            return np.sort(np.concatenate([breaks, alone]), kind="stable")
    return breaks


def _quotes(data: bytes, array: Bytes, separator: int, breaks: Ints, line: int) -> tuple[Ints, bool]:
    """The quotes that open and close cells, and whether spaces may stand outside them."""
    if b'"' not in data:
        return breaks[:0], False
    edges = (separator, LF, CR, *([TAB] if separator == SPACE else []))
    quotes = np.flatnonzero(array == QUOTE)
    if _all_at_edges(array, quotes, edges):
        return quotes, False
    solid = array[array != SPACE]
    if separator != SPACE and _all_at_edges(solid, np.flatnonzero(solid == QUOTE), edges):
        return quotes, True

    # Some quote stands inside a cell, as in 5" disk, where it is just a character.
    padding = b"" if separator == SPACE else b" "
    found: list[int] = []
    position = 0
    while (opening := data.find(b'"', position, len(array))) >= 0:
        before = data[position:opening].rstrip(padding)
        opens_cell = before[-1] in edges if before else position == 0
        position = opening + 1
        if not opens_cell:
            continue
        cell = _QUOTED.match(data, opening, len(array))
        if cell is None:
            found.append(opening)
            break
        position = after = cell.end()
        while data[after] in padding:
            after += 1
        if data[after] not in edges:
            raise stray_quote(
                line + int(np.searchsorted(breaks, opening)),
                "does not close at the end of a cell",
                data[opening:],
            )
        found += (opening, position - 1)
    return np.array(found, dtype=np.intp), True


def _all_at_edges(array: Bytes, quotes: Ints, edges: tuple[int, ...]) -> bool:
    """Whether the quotes take turns to open and close cells. A doubled quote closes and opens again."""
    # The array ends with a line break, which is also what index -1 finds before the first byte.
    neighbours = np.concatenate([array[quotes[::2] - 1], array[quotes[1::2] + 1]])
    return bool(among(neighbours, QUOTE, *edges).all())


def _blank(array: Bytes, bounds: Ints, separator: str) -> Flags:
    """The rows that hold only separators, spaces and quotes."""
    filler = np.zeros(256, dtype=bool)
    filler[[ord(separator), TAB, LF, CR, SPACE, QUOTE]] = True
    starts, lengths = bounds[:-1], np.diff(bounds)
    blank: Flags = filler[array[starts]]
    # A few bytes of each row rule out nearly all of them.
    for probe in (np.minimum(1, lengths - 1), lengths // 2, np.maximum(lengths - 4, 0)):
        if blank.any():
            blank &= filler[array[starts + probe]]
    if blank.any():
        filled = ~among(array[: bounds[-1]], *np.flatnonzero(filler).tolist())
        blank = ~np.logical_or.reduceat(filled, starts)
    return blank
