"""From cells to numbers, keeping the evidence on which the file is refused.

A lone point or comma is always read as a decimal mark, so no value depends on the rows before it. Whether the
file bears that reading out is judged at its end, on all of its cells.
"""

import re
import threading
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import InputError, Place, Remedy
from gdaserve.phrases import quote, series, shorten
from gdaserve.tables import arrow, spellings
from gdaserve.tables.labels import NaValues
from gdaserve.tables.matching.heading import Heading
from gdaserve.tables.spellings import GROUPED, LIMIT, MISSING, NUMBER, TWO_WAY, UNSAVED, WITH_UNIT, is_number
from gdaserve.tables.undecoded import is_undecoded, legible, not_text

_SHOWN = 3
_MOST_MARKERS = 32
_MARKERS = arrow.strings(
    sorted({"".join(cased) for word in MISSING for cased in product(*zip(word, word.upper(), strict=True))})
)
_TWO_WAY = re.compile(TWO_WAY)


def _sure_mark(cell: str) -> str | None:
    """The cell's mark, if it can only be a decimal one."""
    mark = "." if "." in cell else ","
    return mark if mark in cell and is_number(cell) and not _TWO_WAY.fullmatch(cell) else None


@dataclass(frozen=True, order=True)
class Cell:
    line: int
    position: int
    text: str


@dataclass(frozen=True)
class _Grid:
    """Columns of strings end to end. Flags about them have a row for each column."""

    cells: pa.Array
    positions: list[int]
    lines: Ints

    def matching(self, pattern: str) -> Flags:
        found = pc.match_substring_regex(self.cells, f"^(?:{pattern})$")
        return arrow.flags(found).reshape(len(self.positions), -1)

    def first(self, flags: Flags, column: int, most: int = 1) -> list[Cell]:
        start = column * len(self.lines)
        return [
            Cell(int(self.lines[row]), self.positions[column], self.cells[start + row].as_py())
            for row in np.flatnonzero(flags[column])[:most].tolist()
        ]


class Numerals:
    """Converts the number columns of one file, on any thread.

    A cell that is no number is refused at once, unless `lenient`: then it reads as NaN and is counted.
    """

    def __init__(
        self, heading: Heading, positions: Sequence[int], na: NaValues, lenient: bool = False
    ) -> None:
        self._heading, self._lenient, self.na = heading, lenient, na
        self._lock = threading.Lock()
        self._marks: dict[tuple[int, str, bool], Cell] = {}  # by position, mark and whether surely decimal
        self._under_thousand: set[int] = set()
        self.bad: dict[int, list[Cell]] = {}
        self.texts: Counter[int] = Counter()
        self.markers = frozenset(["", "NA"])  # missing values as this file spells and pads them
        self.mark: str | None = None  # a decimal mark that the file is known to use
        # With the decimal mark from the first rows, if they show it, Arrow can convert directly.
        for position in positions:
            for cell in (row[position] for row in heading.sample):
                if (mark := _sure_mark(cell)) and self.mark in (None, mark):
                    self._marks[position, mark, True], self.mark = Cell(0, position, cell), mark
                    break

    def is_settled(self, position: int) -> bool:
        """Whether a mark in this column can only be decimal, so that its spelling need not be looked at."""
        return bool(
            self.mark and (not self._may_group(self.mark) or (position, self.mark, True) in self._marks)
        )

    def note_whole(self, positions: Sequence[int], values: Floats) -> None:
        """Beside 850, a column's 1.250 looks like thousands. `values` are those written with no mark."""
        is_open = any(at not in self._under_thousand and not self.is_settled(at) for at in positions)
        if is_open and not -10 < values.min() <= values.max() < 10:
            sizes = np.abs(values)
            self._under_thousand.update(
                compress(positions, ((sizes >= 10) & (sizes < 1000)).any(axis=0).flat)
            )

    def _may_group(self, cell: str) -> bool:
        return "," in cell or self._heading.separator != ","

    def convert(self, columns: Mapping[int, pa.Array], lines: Ints) -> Floats:
        """String columns by position to a matrix."""
        positions, rows = list(columns), len(lines)
        padded = pa.concat_arrays(list(columns.values()))
        if arrow.text_bytes(padded).isdigit():  # counts, which come as text in case one has a mark
            with suppress(pa.ArrowInvalid):
                counts = arrow.floats(padded.cast(pa.uint32()).cast(pa.float64())).reshape(-1, rows).T
                self.note_whole(positions, counts)
                return counts
        cells = pc.utf8_trim_whitespace(padded)
        missing = pc.is_in(cells, value_set=_MARKERS)
        if self.na.words:
            missing = pc.or_(missing, pc.is_in(pc.utf8_lower(cells), value_set=arrow.strings(self.na.words)))
        cells = arrow.without(cells, missing)
        spellings = padded.filter(missing).unique()[:_MOST_MARKERS].to_pylist()
        if len(self.markers) < _MOST_MARKERS:
            self.markers |= {spelling for spelling in spellings if len(spelling) < 100}
        raw = arrow.text_bytes(cells)
        marks = [mark for mark in ".," if mark.encode() in raw]
        dotted = pc.replace_substring(cells, ",", ".") if "," in marks else cells
        try:
            values = arrow.floats(dotted.cast(pa.float64()))
        except pa.ArrowInvalid:
            other = pc.invert(pc.match_substring_regex(cells, f"^(?:{NUMBER})$"))
            values = arrow.floats(arrow.without(dotted, other).cast(pa.float64()))
        bad = ~np.isfinite(values)
        if bad.any():
            bad &= arrow.flags(cells.is_valid())

        grid = _Grid(cells, positions, lines)
        bad = bad.reshape(-1, rows)
        if bad.any():
            self._note_texts(grid, bad)
            values = np.where(bad.ravel(), np.nan, values)
        whole = values = values.reshape(-1, rows)
        for mark in marks:
            if mark != self.mark or not all(map(self.is_settled, positions)):
                whole = np.where(self._note_mark(grid, mark, bad), np.nan, whole)
        self.note_whole(positions, whole.T)
        return values.T

    def _note_texts(self, grid: _Grid, bad: Flags) -> None:
        hit = np.flatnonzero(bad.any(axis=1))
        if not self._lenient:
            earliest = hit[np.argsort(bad[hit].argmax(axis=1), kind="stable")[:_SHOWN]].tolist()
            raise self.not_numbers([cell for column in earliest for cell in grid.first(bad, column, _SHOWN)])
        with self._lock:
            for column in hit.tolist():
                position = grid.positions[column]
                self.texts[position] += int(bad[column].sum())
                found = self.bad.get(position, []) + grid.first(bad, column, _SHOWN)
                self.bad[position] = sorted(found)[:_SHOWN]

    def _note_mark(self, grid: _Grid, mark: str, bad: Flags) -> Flags:
        """Keep the first uses of the mark, and give the cells that have it."""
        used: Flags = arrow.flags(pc.match_substring(grid.cells, mark)).reshape(bad.shape) & ~bad
        two_way = grid.matching(TWO_WAY)
        for sure, flags in ((True, used & ~two_way), (False, used & two_way)):
            for column in np.flatnonzero(flags.any(axis=1)).tolist():
                key, [cell] = (grid.positions[column], mark, sure), grid.first(flags, column)
                with self._lock:
                    self._marks[key] = min(cell, self._marks.get(key, cell))
        return used

    def check_marks(self, ignored: Collection[int] = ()) -> list[str]:
        """Refuse the file unless its numbers agree on a decimal mark. Gives notes."""
        seen: dict[tuple[str, bool], Cell] = {}
        for (position, mark, sure), cell in self._marks.items():
            if position not in ignored or not cell.line:
                seen[mark, sure] = min(cell, seen.get((mark, sure), cell))
        point, comma = (seen.get((mark, True)) or seen.get((mark, False)) for mark in ".,")
        if point and comma:
            both = series([*map(self._show, sorted([point, comma]))])
            raise InputError(
                f"The file's numbers have both points and commas: {both}.",
                "use one decimal mark, and nothing between thousands",
                place=self._place(max(point, comma)),
            )
        for (position, mark, _), cell in sorted(self._marks.items()):
            is_mixed = position in self._under_thousand and (position, mark, True) not in self._marks
            if is_mixed and position not in ignored and self._may_group(mark):
                raise self._two_way(cell, "in its column, which also has whole numbers,")
        doubtful = point or comma
        if doubtful is None or any(sure for _, sure in seen) or not self._may_group(doubtful.text):
            return []
        # Other columns may hold codes or dates, so they can raise a doubt but never settle one.
        has_comma = comma or any("," in map(_sure_mark, row) for row in self._heading.sample)
        if has_comma or self._heading.separator == ";":
            raise self._two_way(doubtful, "in the needed columns")
        # A training file's notes are published, so they give the place and never the cell.
        return [f"The point on {self._place(doubtful)} was read as a decimal point."]

    def _two_way(self, cell: Cell, where: str) -> InputError:
        return InputError(
            f"The mark in {self._show(cell)} may be a decimal mark or stand between thousands, and no other "
            f"number {where} settles it.",
            "save the file with nothing between thousands",
            "with one more decimal place",
            place=self._place(cell),
        )

    def _show(self, cell: Cell) -> str:
        where = f"on {self._heading.unit} {cell.line:,}" if cell.line else "near the top"
        column = self._heading.columns[cell.position]
        name = quote(column) if column else cell.position + 1
        return f"{quote(shorten(legible(cell.text), 30))} {where} in column {name}"

    def _place(self, cell: Cell) -> Place:
        return self._heading.place(cell.line or None, cell.position)

    def not_numbers(self, cells: Sequence[Cell], *advice: Remedy) -> InputError:
        shown = sorted(cells)[:_SHOWN]
        first = shown[0]
        if is_undecoded(first.text):
            return not_text(first.text, self._place(first))
        cause = f"A finite number is needed, but the file has {series([*map(self._show, shown)])}."
        missing = Remedy("write NA if the value is missing, or name its spelling with {}", "na_values")
        remedies: list[str | Remedy] = ["correct it", missing, "remove the row if it is not data"]
        if first.text.lstrip("\ufeff").strip('"') == self._heading.columns[first.position]:
            cause += " That row repeats the header, as when files are joined."
            remedies, advice = ["remove it"], ()
        elif first.text == UNSAVED:
            cause, remedies = f"{cause} {spellings.NOT_SAVED}", [spellings.RECALCULATE]
        elif re.fullmatch(LIMIT, first.text):
            cause += " That is a value beyond a detection limit, which is neither a number nor missing."
            remedies = ["put a number in its place, such as half a lower limit, in every file alike"]
        elif re.fullmatch(GROUPED, first.text):
            remedies = ["save the file with no separator between thousands"]
        elif re.fullmatch(WITH_UNIT, first.text) and not is_number(first.text):
            remedies = ["remove the unit or the sign, such as % or $, and leave the bare number"]
        return InputError(cause, *remedies, *advice, place=self._place(first))
