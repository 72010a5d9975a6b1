"""Folds that follow the data: stratified, with each group's rows together, or forwards in time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.dataset import SEED, Dataset, Dependence

NEVER = -1  # the fold of a row that is never scored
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
            is_scored = self.numbers == fold
            is_fitted = _fitted_on(is_scored, self.data.dependence)
            yield self.data.take(np.flatnonzero(is_fitted)), self.data.take(np.flatnonzero(is_scored))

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
        numbers = _forward_folds(data, data.dependence.times, count)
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


def _fitted_on(is_scored: Flags, dependence: Dependence) -> Flags:
    """All other rows. Forwards in time, it is the earlier rows of other subjects."""
    times, subjects = dependence.times, dependence.subjects
    if times is None:
        return ~is_scored
    is_earlier: Flags = times < times[is_scored].min()
    return is_earlier if subjects is None else is_earlier & ~np.isin(subjects, subjects[is_scored])


def _forward_folds(data: Dataset, times: Floats, count: int) -> Ints:
    """The later half of the rows in consecutive periods. Rows of one time stay together.

    A subject is scored in only one of its periods, so that the other periods' models can learn from it. A
    period is scored only if every class has two rows to fit on.
    """
    ordered = np.sort(times)
    starts = np.unique(ordered[(len(times) * (count + np.arange(count)) // (2 * count))])
    if starts[0] == ordered[0]:  # most rows have the first time, so the later times are the periods
        starts = np.union1d(starts[1:], ordered[ordered > ordered[0]][:1])
    numbers = np.searchsorted(starts, times, side="right") - 1
    if (subjects := data.dependence.subjects) is not None:
        # A random row chooses its subject's period. With a single period, an early row may choose none.
        rows = np.random.default_rng(SEED).permutation(
            np.flatnonzero((numbers != NEVER) | (len(starts) == 1))
        )
        _, firsts, owners = np.unique(subjects[rows], return_index=True, return_inverse=True)
        numbers[rows[numbers[rows] != numbers[rows[firsts]][owners]]] = NEVER
    for period in np.unique(numbers[numbers != NEVER]):
        is_fitted = _fitted_on(numbers == period, data.dependence)
        if np.bincount(data.y[is_fitted], minlength=data.classes).min() < 2:
            numbers[numbers == period] = NEVER
    return numbers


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
