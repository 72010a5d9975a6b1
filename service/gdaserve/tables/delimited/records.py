"""Where the rows of delimited text begin and end, so that it can be cut into blocks with known line numbers.

Arrow's parser forgives a quote that never closes, and takes the rest of the block for one cell. So every
quote is checked here first.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gdaserve.arrays import Flags, Ints
from gdaserve.cancellation import checkpoint
from gdaserve.errors import InputError, Place, TooLargeError
from gdaserve.limits import Limits
from gdaserve.phrases import size
from gdaserve.tables.wanted import ByteSource

Bytes = NDArray[np.uint8]
TAB, LF, CR, SPACE, QUOTE = b'\t\n\r "'

_MOST_ROWS = 1 << 15
_QUOTED = re.compile(rb'"(?:[^"]++|"")*+"')


@dataclass(frozen=True)
class Records:
    """Whole rows of text. Row i is data[bounds[i]:bounds[i + 1]] and starts on line lines[i].

    Rows of empty cells are not among them, since they may be of any length, but are in `all_lines`.
    """

    data: bytes
    bounds: Ints
    lines: Ints
    all_lines: Ints
    quotes: Ints  # where quoted cells open and close, in turn
    broken: Ints  # the rows with a line break inside quotes
    padded: bool  # whether some quoted cell has spaces around it

    def text(self, row: int) -> str:
        return self.data[self.bounds[row] : self.bounds[row + 1]].decode()

    def cells(self, row: int, separator: str) -> list[str]:
        return next(split_cells([self.text(row)], separator))[1]


def split_cells(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's last line and its cells, as `csv.reader` gives them with `skipinitialspace`.

    That reader refuses a long cell, and its limit can only be raised for the whole process.
    """
    between = re.compile(f"[{separator}] *")
    cell = re.compile(rf'{between.pattern}(?:(")((?:[^"]++|"")*+)("?))?([^{separator}\r\n]*)')
    cells: list[str] = []  # of a row that goes on, since its last cell is still in quotes
    for number, line in enumerate(lines, 1):
        checkpoint()
        line = line.removeprefix("\ufeff")  # each of several joined files may have the mark
        if separator == " ":
            line = line.replace("\t", " ").strip() + "\n"
        if not cells and '"' not in line:
            yield number, between.split(line.lstrip(" ").rstrip("\r\n"))
            continue
        parts = cell.findall(separator + '"' * bool(cells) + line)
        first, *others = (quoted.replace('""', '"') + bare for _, quoted, _, bare in parts)
        cells += [cells.pop() + first if cells else first, *others]
        opening, _, closing, _ = parts[-1]
        if opening == closing:
            yield number, cells
            cells = []
    if cells:
        yield number, cells


def cut_records(
    text: ByteSource,
    start: bytes,
    line: int,
    separator: str,
    width: int,
    block_bytes: int,
    limits: Limits,
    on_padding: Callable[[int, int], object] = lambda rows, line: None,
) -> Iterator[Records]:
    """Cut `start`, which begins on `line`, and the rest of `text` into blocks of rows.

    An empty row keeps its place if data follows. `on_padding` gets the count and first line of the others.
    """
    rest, blank_rows, ended = start, 0, False
    # An empty row can be two bytes long, yet is read at the table's full width.
    most_blank = min(limits.max_rows + _MOST_ROWS, limits.max_file_bytes // width)
    most_rows = min(_MOST_ROWS, block_bytes // width + 1)
    # One column has no separator to mark an empty row. But CR CR LF is one line end, translated twice.
    keeps_blank_lines = width == 1 and b"\r\r\n" not in start
    waiting: list[Ints] = []  # the lines of the empty rows since the last data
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
        if blank_rows > most_blank:
            raise TooLargeError(f"The file has more than {most_blank:,} blank rows.", "remove them")
        broken, lines, lengths = np.diff(lines) > 1, lines[:-1], np.diff(bounds)
        if blank.any():
            signs = among(array[: bounds[-1]], QUOTE, QUOTE if separator == " " else ord(separator))
            empty = blank & (keeps_blank_lines | np.logical_or.reduceat(signs, bounds[:-1]))
            waiting += [lines[empty]] if empty.any() else []
            data = array[: bounds[-1]][np.repeat(~blank, lengths)].tobytes()
            rows = np.searchsorted(bounds, quotes[quotes < bounds[-1]], side="right") - 1
            quotes = (quotes[: len(rows)] - np.cumsum(lengths * blank)[rows])[~blank[rows]]
            bounds = np.concatenate([[0], np.cumsum(lengths[~blank])])
            broken, lines = broken[~blank], lines[~blank]
        all_lines = lines
        if waiting and len(lines):
            every = np.sort(np.concatenate([*waiting, lines]), kind="stable")
            all_lines, after = np.split(every, [np.searchsorted(every, lines[-1]) + 1])
            waiting = [after] if len(after) else []
        for first in range(0, len(all_lines), most_rows):
            part = all_lines[first : first + most_rows]
            low, high = np.searchsorted(lines, [part[0], part[-1] + 1])
            with_breaks = np.flatnonzero(broken[low:high])
            yield Records(data, bounds[low : high + 1], lines[low:high], part, quotes, with_breaks, padded)
    if waiting:
        on_padding(sum(map(len, waiting)), int(waiting[0][0]))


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
        checkpoint()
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
            line += int(np.searchsorted(breaks, opening))
            raise stray_quote(line, "does not close at the end of a cell", data[opening:])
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
