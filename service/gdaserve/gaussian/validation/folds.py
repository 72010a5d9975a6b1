"""Folds that follow the data: stratified, with each group's rows together, or forwards in time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.dataset import Dataset

NEVER = -1  # the fold of a row that is only ever fitted on
# The largest groups are placed one by one. The others are small enough to go to the folds in turn.
PLACED_GROUPS = 500


@dataclass(frozen=True, eq=False)
class Folds:
    """Each row of `data` has one of the `numbers` below `count`, or NEVER. The first `used` folds are run."""

    data: Dataset
    numbers: Ints
    count: int
    used: int

    def __iter__(self) -> Iterator[tuple[Dataset, Dataset]]:
        """The rows to fit on and the rows to score, fold by fold."""
        for fold in range(self.used):
            is_fitted = self.numbers != fold if self.data.dependence.times is None else self.numbers < fold
            yield (
                self.data.take(np.flatnonzero(is_fitted)),
                self.data.take(np.flatnonzero(self.numbers == fold)),
            )

    def until(self, cases: int, of_each_class: int, owners: Ints | None) -> Self:
        """Only as many folds as it takes to score so many cases. The rows of each of the `owners` are one.

        In time, every fold counts.
        """
        data = self.data
        firsts = slice(None) if owners is None else np.unique(owners, return_index=True)[1]
        scored = np.zeros((self.count + 1, data.classes), np.intp)  # NEVER lands in the last row
        np.add.at(scored, (self.numbers[firsts], data.y[firsts]), 1)
        scored = scored[:-1].cumsum(axis=0)
        is_short = (scored.sum(axis=1) < cases) | (scored.min(axis=1) < of_each_class)
        return (
            self
            if data.dependence.times is not None
            else replace(self, used=min(int(is_short.sum()) + 1, self.count))
        )


def make_folds(data: Dataset, count: int) -> Folds:
    """There may be fewer folds than asked for, and even none. Every fold leaves each class some rows."""
    data = data.shuffled()
    if data.dependence.times is not None:
        numbers = _forward_folds(data.dependence.times, data.y, data.classes, count)
    elif data.dependence.groups is not None:
        dense = np.unique(data.dependence.groups, return_inverse=True)[1]
        sizes = np.bincount(dense * data.classes + data.y, minlength=(dense.max() + 1) * data.classes)
        numbers = _group_folds(sizes.reshape(-1, data.classes), count)[dense]
    else:
        numbers = np.where(data.counts[data.y] > 1, np.arange(len(data)) % count, NEVER)
    filled = np.flatnonzero(np.bincount(numbers - NEVER)[1:])
    return Folds(
        data, np.where(numbers == NEVER, NEVER, np.searchsorted(filled, numbers)), len(filled), len(filled)
    )


def _forward_folds(times: Floats, y: Ints, classes: int, count: int) -> Ints:
    """The later half of the rows in consecutive periods. Rows of one time stay together.

    A period is scored only once every class has two earlier rows.
    """
    ordered = np.sort(times)
    starts = np.unique(ordered[(len(times) * (count + np.arange(count)) // (2 * count))])
    if starts[0] == ordered[0]:  # most rows have the first time, so the later times are the periods
        starts = np.union1d(starts[1:], ordered[ordered > ordered[0]][:1])
    is_ready = [np.bincount(y[times < start], minlength=classes).min() >= 2 for start in starts]
    return np.searchsorted(starts[np.array(is_ready, bool)], times, side="right") - 1


def _group_folds(sizes: Ints, count: int) -> Ints:
    """Each group's fold, from its number of rows in each class. A group with a whole class is in none."""
    totals = sizes.sum(axis=0)
    shares = sizes / totals
    # A fold that holds out one class alone weakens only that class, and so scores worse than chance.
    count = min(count, max(2, np.sort(np.count_nonzero(sizes, axis=0))[-2]))
    order = np.argsort(-shares.max(axis=1), kind="stable")
    order = order[(sizes[order] < totals).all(axis=1)]
    large, small = order[:PLACED_GROUPS], order[PLACED_GROUPS:]
    numbers, held = np.full(len(sizes), NEVER), np.zeros((count, len(totals)), dtype=np.intp)
    for group in large:
        crowding = held @ (shares[group] / totals)
        crowding[(held + sizes[group] == totals).any(axis=1)] = np.inf  # would leave a class no rows
        if np.isinf(crowding).all():
            held, crowding = np.vstack([held, 0 * totals]), np.append(crowding, 0)
        numbers[group] = np.argmax(crowding <= crowding.min() * (1 + 1e-9))
        held[numbers[group]] += sizes[group]
    numbers[small[np.argsort(shares[small].argmax(axis=1), kind="stable")]] = np.arange(len(small)) % count
    return numbers
