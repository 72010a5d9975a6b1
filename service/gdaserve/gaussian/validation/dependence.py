"""Whether rows that have something in common also resemble each other, which would flatter a validation.

One statistic serves every candidate, be it a shared value in some column or a place in the file. Take pairs
of rows of one class that are mates in that way, and as many pairs that are not. With d² as the squared
distance between two rows' ranks,

    resemblance = 1 − mean d² of the mates / mean d² of the others

estimates the intraclass correlation, or the autocorrelation. It is 0 for independent rows, and near 1 for
replicates. The others are random pairs, unless the candidate is a number that the features may follow. They
are then pairs with nearby values, so that a trend is not taken for a resemblance.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.dataset import SEED
from gdaserve.gaussian.fit.moments import class_rows

# A long table is judged by so many runs of consecutive rows, and a wide one by so many columns.
RUNS, RUN_ROWS, MOST_COLUMNS = 100, 100, 100
LEAST_PAIRS, MOST_PAIRS = 8, 2000
LEAST_Z = 3.5
SORTED_STEPS = 12  # with fewer steps from row to row, a column could keep rising by chance
BLOCKS = 10

Cells = Callable[[Ints], Floats]  # gives some rows of the table, with at most MOST_COLUMNS of its features


class Pairs(NamedTuple):
    first: Ints
    second: Ints

    def where(self, chosen: Flags) -> "Pairs":
        return Pairs(self.first[chosen], self.second[chosen])


class Neighbours:
    """The ranks of some `rows` of a table. Values, groups and positions are given for those rows alone."""

    def __init__(self, cells: Cells, y: Ints) -> None:
        self.rows: Ints = np.arange(len(y))
        if len(y) > RUNS * RUN_ROWS:
            self.rows = (np.arange(RUNS)[:, None] * len(y) // RUNS + np.arange(RUN_ROWS)).ravel()
        self._ranks, self._y = _ranks(cells(self.rows)), y[self.rows]
        self._random = np.random.default_rng(SEED)
        self._shuffle = self._random.permutation(len(self.rows))

    def by_value(self, values: Floats, groups: Ints, feature: int | None = None, *, is_number: bool) -> float:
        """The resemblance of rows with equal `values`, beyond that within the `groups` that are known.

        If the values are those of a `feature`, that is left out of the distances.
        """
        pairs = self._consecutive(np.lexsort((self._shuffle, values, self._y)), groups)
        pairs = pairs.where(~np.isnan(values[pairs.first] + values[pairs.second]))
        is_equal = values[pairs.first] == values[pairs.second]
        mates = pairs.where(is_equal)
        others = pairs.where(~is_equal) if is_number else self._strangers(mates)
        return _resemblance(self._ranks, mates, others, np.arange(self._ranks.shape[1]) != feature)

    def in_order(self, positions: Floats, groups: Ints) -> float:
        """The resemblance of rows that follow each other in their class, beyond that within the `groups`."""
        order = np.lexsort((positions, self._y))
        mates, is_key = self._consecutive(order, groups), self._sort_keys(order)
        if not is_key.any():
            return _resemblance(self._ranks, mates, self._strangers(mates), ~is_key)
        lag = int(np.clip(len(order) / (self._y.max() + 1) / 20, 3, 50))
        return _resemblance(self._detrended(is_key), mates, self._consecutive(order, groups, lag), ~is_key)

    def _detrended(self, is_key: Flags) -> Floats:
        """The ranks, less their regression on the sort keys within each class."""
        residuals = self._ranks.copy()
        for rows in class_rows(self._y, self._y.max() + 1):
            keys = np.column_stack([np.ones(len(rows)), self._ranks[rows][:, is_key]])
            residuals[rows] -= keys @ np.linalg.lstsq(keys, self._ranks[rows])[0]
        return residuals

    def _consecutive(self, order: Ints, groups: Ints, lag: int = 1) -> Pairs:
        first, second = order[:-lag], order[lag:]
        return Pairs(first, second).where(
            (self._y[first] == self._y[second]) & (groups[first] != groups[second])
        )

    def _strangers(self, mates: Pairs) -> Pairs:
        """For each pair, its first row and a random one of the same class."""
        counts, classes = np.bincount(self._y), self._y[mates.first]
        places = (np.cumsum(counts) - counts)[classes] + self._random.integers(counts[classes])
        return Pairs(mates.first, np.argsort(self._y, kind="stable")[places])

    def _sort_keys(self, order: Ints) -> Flags:
        """The columns by which each class is sorted, and those that then sort the rows which tie."""
        steps = np.diff(self._ranks[order], axis=0)[np.diff(self._y[order]) == 0]
        is_key = np.zeros(steps.shape[1], bool)
        while len(steps) >= SORTED_STEPS:
            rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
            # A key may turn a few times: at its gaps, or if it is a text with an order of its own.
            is_found = (np.minimum(rises, falls) <= len(steps) // 40) & (np.maximum(rises, falls) > 0)
            if not is_found.any():
                break
            is_key |= is_found
            steps = steps[~steps[:, is_found].any(axis=1)]
        return is_key


def _resemblance(ranks: Floats, mates: Pairs, others: Pairs, columns: Flags) -> float:
    """0 unless the mates are nearer than chance explains. Copies of a row are not counted."""
    near, far = (_distances(ranks, pairs, columns) for pairs in (mates, others))
    if min(len(near), len(far)) < LEAST_PAIRS:
        return 0.0
    # The test is on logarithms, which the odd wild pair does not sway.
    lead = np.log(far).mean() - np.log(near).mean()
    error = np.sqrt(np.log(near).var(ddof=1) / len(near) + np.log(far).var(ddof=1) / len(far))
    return max(float(1 - near.mean() / far.mean()), 0.0) if lead > LEAST_Z * error else 0.0


def _distances(ranks: Floats, pairs: Pairs, columns: Flags) -> Floats:
    step = 1 + len(pairs.first) // MOST_PAIRS
    distances: Floats = np.square(ranks[pairs.first[::step]] - ranks[pairs.second[::step]]) @ columns
    return distances[distances > np.finfo(float).eps]


def _ranks(x: Floats) -> Floats:
    """From 0 to 1, with ties at their mean rank and gaps in the middle."""
    ranks = np.full(x.shape, 0.5)
    for at, column in enumerate(x.T):
        is_measured = ~np.isnan(column)
        _, places, counts = np.unique(column[is_measured], return_inverse=True, return_counts=True)
        ranks[is_measured, at] = ((np.cumsum(counts) - counts / 2) / max(counts.sum(), 1))[places]
    return ranks


def consecutive_blocks(cells: Cells, y: Ints, positions: Floats) -> Ints:
    """Each row's block of consecutive rows.

    If the classes come one after the other, each is cut on its own, and a block has a stretch of each.
    """
    blocks = _cut(cells, [np.arange(len(y))], positions)
    classes = y.max() + 1
    is_present = np.bincount(blocks * classes + y, minlength=BLOCKS * classes).reshape(BLOCKS, classes) > 0
    is_mixed = (is_present.sum(axis=0) > 0.7 * BLOCKS).all()
    return blocks if is_mixed else _cut(cells, class_rows(y, classes), positions)


def _cut(cells: Cells, strata: list[Ints], positions: Floats) -> Ints:
    """Each boundary moves to the largest jump between two rows near it, where one subject may end."""
    blocks = np.empty(len(positions), np.intp)
    for members in strata:
        rows = members[np.argsort(positions[members], kind="stable")]
        reach, starts = min(len(rows) // (2 * BLOCKS), RUN_ROWS), np.arange(1, BLOCKS) * len(rows) // BLOCKS
        if reach:
            near = starts[:, None] + np.arange(-reach, reach + 1)
            ranks = _ranks(cells(rows[near.ravel()])).reshape(*near.shape, -1)
            starts += np.square(np.diff(ranks, axis=1)).sum(axis=2).argmax(axis=1) + 1 - reach
        blocks[rows] = np.searchsorted(starts, np.arange(len(rows)), side="right")
    return blocks
