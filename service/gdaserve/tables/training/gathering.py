"""One pass over a training table, keeping what is needed to choose its columns and rows afterwards."""

from collections.abc import Callable, Container, Iterable, Sequence

import numpy as np

from gdaserve.arrays import Flags
from gdaserve.tables.numerals import Numerals
from gdaserve.tables.plan import Format, Piece, Plan
from gdaserve.tables.spellings import is_number, is_text
from gdaserve.tables.summary_rows import naming_columns
from gdaserve.tables.training.class_codes import ClassCollector
from gdaserve.tables.training.matrix import GrowingMatrix
from gdaserve.tables.wanted import Texts

_PROGRESS_ROWS = 250_000


def plan_for(
    table: Format, label_at: int, read: Sequence[int], classes: Sequence[str], lenient: bool
) -> tuple[Plan, list[int]]:
    """The plan, and those of the columns to `read` that are worth storing, which come first in it."""
    first = {at: table.first_cells(at) for at in read}
    # A column that starts with text is never a feature: it ends up left out, or refused for that text.
    wordy = {at for at in read if lenient and any(map(is_text, first[at]))}
    bare = {at for at in read if first[at] and not any(map(is_number, first[at]))}
    stored = [at for at in read if at not in wordy]
    texts = [label_at, *naming_columns(table, None, stored)]
    numerals = Numerals(table, stored, lenient)
    return Plan([*stored, *wordy], texts, numerals, frozenset(wordy | bare), classes), stored


class Gathered:
    """Every row's line, class code and stored numbers. Columns go by their positions in the table."""

    def __init__(
        self,
        pieces: Iterable[tuple[Piece, Texts, Flags]],
        plan: Plan,
        stored: Sequence[int],
        classes: ClassCollector,
        progress: Callable[[str], None],
    ) -> None:
        """Each piece comes with its labels, and with where its numbers are missing."""
        self.numerals, self.classes = plan.numerals, classes
        self.stored = {at: index for index, at in enumerate(stored)}  # to the columns of the matrix
        self.matrix = GrowingMatrix(len(stored))
        codes, lines, filled = [], [], np.zeros(len(plan.numbers), dtype=np.int64)
        for piece, labels, missing in pieces:
            codes.append(classes.add(labels))
            lines.append(piece.lines)
            filled += len(missing) - (missing.sum(axis=0) if missing.any() else 0)
            before = self.matrix.append(piece.numbers[:, : len(stored)])
            if (before + len(missing)) // _PROGRESS_ROWS > before // _PROGRESS_ROWS:
                progress(f"Read {before + len(missing):,} rows")
        self.codes, self.lines = np.concatenate(codes), np.concatenate(lines)
        self.labelled: Flags = self.codes >= 0
        self.filled = dict(zip(plan.numbers, filled.tolist(), strict=True))  # how many numbers each has

    def constant(self, rows: Flags) -> list[int]:
        positions = list(self.stored)
        return [positions[index] for index in self.matrix.constant(rows)]

    def complete(self, left_out: Container[int]) -> Flags:
        """The rows that have a label, and a value in each column that is not left out."""
        gappy = [at for at in self.stored if at not in left_out and self.filled[at] < len(self.codes)]
        return self.labelled & self.matrix.complete([self.stored[at] for at in gappy])
