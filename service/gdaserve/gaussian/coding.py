"""Text features as the columns of a density: a dummy for each value but the first, as in R."""

from collections.abc import Sequence

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints


class Coding:
    """`levels` has each feature's number of values, or 0 for a number. Rows hold a value as its position."""

    def __init__(self, levels: Sequence[int]) -> None:
        self.levels: Ints = np.array(levels, np.intp)
        self.is_text: Flags = self.levels > 0
        self.has_text = bool(self.is_text.any())
        widths = np.maximum(self.levels - 1, 1)
        self.starts: Ints = np.cumsum(widths) - widths  # each feature's first column
        self.owners: Ints = np.repeat(np.arange(len(widths)), widths)  # each column's feature
        self.dummies: Ints = np.flatnonzero(self.is_text[self.owners])
        self._counts = self.levels[self.owners[self.dummies]]
        self._values = self.dummies - self.starts[self.owners[self.dummies]] + 1

    def expand(self, x: Floats) -> Floats:
        """A value that is missing, or is past the levels, leaves all its dummies missing."""
        if not self.has_text:
            return x
        columns = x.take(self.owners, axis=1)
        codes = columns[:, self.dummies]
        columns[:, self.dummies] = (codes == self._values) + np.where(codes < self._counts, 0, np.nan)
        return columns

    def fold(self, shares: Floats) -> Floats:
        """Each feature's sum over its columns."""
        return np.add.reduceat(shares, self.starts, axis=1) if self.has_text else shares
