"""A matrix that is gathered and then trimmed in place, so that a training file is in memory only once."""

from collections.abc import Iterator, Sequence

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.cancellation import checkpoint

_STEP_CELLS = 1 << 17
_RESERVED_CELLS = 1 << 25


class GrowingMatrix:
    """Resizing moves the memory, so no view of it may be kept across `append` or `take`."""

    def __init__(self, width: int) -> None:
        # Untouched memory costs nothing, and numpy gets huge pages for it, which it does not on resizing.
        self._store = np.empty((_RESERVED_CELLS // max(width, 1), width))
        self._values = self._store[:0]

    def append(self, rows: Floats, columns: Sequence[int]) -> int:
        """Add rows that fill the rising `columns`, and give the number that came before them."""
        before, width = len(self._values), self._values.shape[1]
        if before + len(rows) > len(self._store):  # this moves pages, and does not copy them
            self._store.resize((before + len(rows), width), refcheck=False)
        self._values = self._store[: before + len(rows)]
        self._values[before:, slice(None) if len(columns) == width else columns] = rows
        return before

    def column(self, index: int) -> Floats:
        return self._values[:, index]

    def cells(self, rows: Ints, columns: Sequence[int]) -> Floats:
        cells: Floats = self._values[np.ix_(rows, np.array(columns, np.intp))]
        return cells

    def measured(self, columns: Sequence[int]) -> Ints:
        """How many of `columns` each row has a value in."""
        chosen = np.isin(np.arange(self._values.shape[1]), columns).astype(np.float32)
        gaps = [np.isnan(self._values[step]).astype(np.float32) @ chosen for step in self._steps()]
        return len(columns) - np.concatenate(gaps).astype(np.intp)

    def constant(self, rows: Flags) -> list[int]:
        """The columns that have at most one value in `rows`."""
        columns = np.arange(self._values.shape[1])
        low = high = np.full(len(columns), np.nan)
        for step in self._steps():
            if not len(columns):
                break
            part = self._values[step][:, columns][rows[step]]
            low = np.fmin(low, np.fmin.reduce(part, axis=0, initial=np.nan))
            high = np.fmax(high, np.fmax.reduce(part, axis=0, initial=np.nan))
            same = ~(low < high)
            columns, low, high = columns[same], low[same], high[same]
        return list(columns.tolist())

    def take(self, rows: Flags, columns: Sequence[int]) -> Floats:
        """Give up the matrix, reduced to `rows` and the rising `columns`."""
        if not rows.all() or len(columns) < self._values.shape[1]:
            flat, end = self._values.reshape(-1), 0
            for step in self._steps():
                part = self._values[step].take(columns, axis=1)[rows[step]]
                flat[end : end + part.size] = part.reshape(-1)
                end += part.size
        self._store.resize((int(rows.sum()), len(columns)), refcheck=False)
        self._values = self._store
        return self._values

    def _steps(self) -> Iterator[slice]:
        rows, width = self._values.shape
        step = max(_STEP_CELLS // max(width, 1), 1)
        for start in range(0, rows, step):
            checkpoint()
            yield slice(start, start + step)
