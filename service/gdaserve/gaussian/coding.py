"""Features as the columns of a density.

A number is one column. A text feature has a dummy for each value but the first, as in R. A feature whose
gaps are evidence about the class has one more column, which is 1 where it is missing.
"""

from collections.abc import Collection, Sequence

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints


class Coding:
    """`levels` has each feature's number of values, or 0 for a number. Rows hold a value as its position.

    `informative_gaps` are the features that get an indicator of their gaps.
    """

    def __init__(self, levels: Sequence[int], informative_gaps: Collection[int] = ()) -> None:
        self.levels: Ints = np.array(levels, np.intp)
        self.is_text: Flags = self.levels > 0
        self.has_indicator: Flags = np.isin(np.arange(len(levels)), list(informative_gaps))
        self.widths: Ints = np.maximum(self.levels - 1, 1) + self.has_indicator
        self.starts: Ints = np.cumsum(self.widths) - self.widths  # each feature's first column
        self.owners: Ints = np.repeat(np.arange(len(levels)), self.widths)  # each column's feature
        self.indicators: Ints = (self.starts + self.widths - 1)[self.has_indicator]
        self.dummies: Ints = np.setdiff1d(np.flatnonzero(self.is_text[self.owners]), self.indicators)
        self.binary: Ints = np.union1d(self.dummies, self.indicators)
        self.is_plain = not len(self.binary)  # each feature is its own column
        self._level_counts = self.levels[self.owners[self.dummies]]
        self._dummy_levels = self.dummies - self.starts[self.owners[self.dummies]] + 1

    def of_features(self, chosen: Sequence[int]) -> "Coding":
        return Coding(self.levels[chosen].tolist(), np.flatnonzero(self.has_indicator[chosen]).tolist())

    def expand(self, x: Floats, unmeasured: Collection[int] = ()) -> Floats:
        """A value that is missing, or is past the levels, leaves all its dummies missing.

        The gaps of `unmeasured` features are no evidence, so their indicators are missing too.
        """
        if self.is_plain:
            return x
        columns = x.take(self.owners, axis=1)
        codes = columns[:, self.dummies]
        is_known = codes < self._level_counts
        columns[:, self.dummies] = np.where(is_known, codes == self._dummy_levels, np.nan)
        if len(self.indicators):
            is_ignored = np.isin(self.owners[self.indicators], list(unmeasured))
            columns[:, self.indicators] = np.where(is_ignored, np.nan, np.isnan(x[:, self.has_indicator]))
        return columns

    def by_feature(self, values: Floats) -> Floats:
        """Each feature's sum over its columns."""
        return values if self.is_plain else np.add.reduceat(values, self.starts, axis=1)
