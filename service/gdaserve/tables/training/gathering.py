"""One pass over a training table, keeping what is needed to choose its columns and rows afterwards."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gdaserve.arrays import Flags, Ints
from gdaserve.tables import arrow
from gdaserve.tables.labels import NaValues
from gdaserve.tables.numerals import Numerals
from gdaserve.tables.plan import Format, Piece, Plan
from gdaserve.tables.spellings import is_number
from gdaserve.tables.summary_rows import naming_columns
from gdaserve.tables.text_columns import read_labels
from gdaserve.tables.training.class_codes import ClassCollector
from gdaserve.tables.training.matrix import GrowingMatrix
from gdaserve.tables.wanted import Texts

MOST_VALUES = 5000  # a column with more in one block holds no categories, and the rest of it is not kept
_PROGRESS_ROWS = 250_000


class LateText(Exception):  # noqa: N818
    """Columns that were being read as numbers may be categories, so the table has to be read again."""

    def __init__(self, positions: Collection[int]) -> None:
        self.positions = positions


class TextColumn:
    """A column's distinct cells, and each row's index into them or -1. It may hold only the first rows."""

    def __init__(self) -> None:
        self.is_whole = True
        self._values: list[pa.Array] = []
        self._codes: list[Ints] = []

    def add(self, values: pa.Array, codes: Ints) -> None:
        if self.is_whole:
            self._values.append(values)
            self._codes.append(codes)
            self.is_whole = len(values) <= MOST_VALUES

    def finish(self) -> None:
        self.values, merged = arrow.encoded(pa.concat_arrays(self._values))
        parts = np.split(merged, np.cumsum(list(map(len, self._values)))[:-1])
        self.codes = np.concatenate(
            [np.append(part, np.int64(-1))[codes] for part, codes in zip(parts, self._codes, strict=True)]
        )
        del self._values, self._codes


class IdCells:
    """Every row of a column that may name subjects or times. Its blocks' dictionaries are never merged."""

    def __init__(self) -> None:
        self._values: list[pa.Array] = []
        self._codes: list[Ints] = []
        self._count = 0

    def add(self, values: pa.Array, codes: Ints) -> None:
        self._values.append(values)
        self._codes.append(np.where(codes < 0, -1, codes + self._count))
        self._count += len(values)

    def finish(self) -> None:
        self._values, self._codes = [pa.concat_arrays(self._values)], [np.concatenate(self._codes)]

    def cells(self, rows: Ints) -> pa.Array:
        return arrow.taken(self._values[0], self._codes[0][rows])


class _Parsed(NamedTuple):
    piece: Piece
    labels: Texts
    filled: Ints
    texts: dict[int, tuple[pa.Array, Ints]]


class Gathered:
    """Every row's line, class code, numbers and texts. Columns go by their positions in the table.

    The matrix has a column for each that is `read`. The `text_columns` get their codes later.
    """

    def __init__(
        self,
        table: Format,
        label_at: int,
        read: Sequence[int],
        text_columns: Collection[int],
        ids: Collection[int],
        classes: ClassCollector,
        na: NaValues,
    ) -> None:
        self._table, self._label_at, self.classes = table, label_at, classes
        self.stored = {at: index for index, at in enumerate(read)}
        self.matrix = GrowingMatrix(len(read))
        self.texts = {at: TextColumn() for at in text_columns}
        self.ids = {at: IdCells() for at in ids}
        numbers = [at for at in read if at not in text_columns]
        self.numerals = Numerals(table, numbers, na, lenient=True)
        bare = {at for at in numbers if (first := table.first_cells(at)) and not any(map(is_number, first))}
        naming = [label_at, *naming_columns(table, None, numbers)]
        self.plan = Plan(
            numbers, [*naming, *self.texts | self.ids], self.numerals, naming, frozenset(bare), classes.named
        )

    def parse(self, piece: Piece) -> _Parsed:
        """The part that runs on any thread."""
        missing = np.isnan(piece.numbers)
        filled = len(missing) - (
            missing.sum(axis=0) if missing.any() else np.zeros(missing.shape[1], np.intp)
        )
        texts = {at: arrow.encoded(arrow.stripped(piece.texts[at])) for at in {*self.texts, *self.ids}}
        return _Parsed(piece, read_labels(self._table, piece, self._label_at), filled, texts)

    def gather(self, pieces: Iterable[_Parsed], progress: Callable[[str], None]) -> None:
        codes, lines, numbers = [], [], self.plan.numbers
        self.filled = dict.fromkeys(numbers, 0)  # how many values each has
        columns: list[tuple[int, TextColumn | IdCells]] = [*self.texts.items(), *self.ids.items()]
        for piece, labels, filled, texts in pieces:
            codes.append(self.classes.add(labels))
            lines.append(piece.lines)
            for at, more in zip(numbers, filled.tolist(), strict=True):
                self.filled[at] += more
            for at, column in columns:
                column.add(*texts[at])
            if late := [at for at, cells in list(self.numerals.texts.items()) if cells > self.filled[at]]:
                raise LateText(late)
            before = self.matrix.append(piece.numbers, [self.stored[at] for at in numbers])
            if (before + len(piece.lines)) // _PROGRESS_ROWS > before // _PROGRESS_ROWS:
                progress(f"Read {before + len(piece.lines):,} rows")
        for _, column in columns:
            column.finish()
        self.codes, self.lines = np.concatenate(codes), np.concatenate(lines)
        self.labelled: Flags = self.codes >= 0

    def columns(self, positions: Iterable[int]) -> list[int]:
        return [self.stored[at] for at in positions]
