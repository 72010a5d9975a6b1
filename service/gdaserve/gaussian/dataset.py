"""Labelled rows to fit on, and seeded samples of them.

The shuffle behind every sample and fold follows from the rows' values. So it does not depend on the order of
rows or columns, nor on units.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.chunks import chunk_rows, chunks, threaded_map
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.fit.moments import Moments, class_rows, measure

SEED = 20_260_101
SAMPLE_ROWS = 20_000
SAMPLE_NUMBERS = 4_000_000
RARE_ROWS = 200
PRIOR_ROWS = 20  # by which a small class's share of gaps is drawn to the overall one


@dataclass(frozen=True, eq=False)
class Dependence:
    """How rows depend on each other. `basis` says it in words that follow "cross-validation".

    `subjects` number the people, or the sets of copies. `groups` stay in one fold: they are the subjects, or
    blocks of consecutive rows. Either is None if each row is on its own. With `times`, folds go forwards.
    """

    subjects: Ints | None = None
    groups: Ints | None = None
    times: Floats | None = None
    basis: str = ""

    def take(self, rows: Ints | Flags) -> "Dependence":
        parts: dict[str, Any] = {
            key: each[rows] for key, each in vars(self).items() if isinstance(each, np.ndarray)
        }
        return replace(self, **parts)


INDEPENDENT = Dependence()


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    """Some `rows` of a `table`, or all of them. The table holds the columns of `coding`, and NaN is a gap.

    Shuffled rows come class after class, and their groups are numbered in a shuffled order.
    """

    table: Floats
    y: Ints
    classes: int
    coding: Coding
    dependence: Dependence = INDEPENDENT
    rows: Ints | None = None
    is_shuffled: bool = False

    @classmethod
    def of(
        cls,
        x: Floats,
        y: Ints,
        classes: int,
        coding: Coding | None = None,
        dependence: Dependence = INDEPENDENT,
    ) -> Self:
        """From rows that have a number for each feature."""
        coding = coding or Coding([0] * x.shape[1])
        table = x
        if not coding.is_plain:
            table = np.empty((len(x), len(coding.owners)))
            for part in chunks(len(x), chunk_rows(table.shape[1])):
                table[part] = coding.expand(x[part])
        return cls(table=table, y=y, classes=classes, coding=coding, dependence=dependence)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def width(self) -> int:
        return len(self.coding.owners)

    @cached_property
    def x(self) -> Floats:
        return self.table if self.rows is None else self.table.take(self.rows, axis=0)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.y, minlength=self.classes)

    @cached_property
    def moments(self) -> Moments:
        """Each column's means and variances by class."""
        return measure(self.x, self.y, self.classes, "diagonal")

    @cached_property
    def evening_chances(self) -> Floats:
        """(K, features): the chance of hiding a value that makes gaps equally common in all classes.

        Training on the labels would otherwise learn from the gaps themselves. That is left to indicators.
        """
        overall = 1 - self.moments.measured.sum(axis=0) / len(self)
        gaps = self.counts[:, None] - self.moments.measured
        shares = (gaps + PRIOR_ROWS * overall) / (self.counts[:, None] + PRIOR_ROWS)
        chances = (shares.max(axis=0) - shares) / np.maximum(1 - shares, 1e-9)
        return np.where(self.coding.has_indicator, 0, chances[:, self.coding.starts])

    def take(self, positions: Ints) -> Self:
        """The rows at these positions, which have to rise if the rows are to stay shuffled."""
        return replace(
            self,
            y=self.y[positions],
            dependence=self.dependence.take(positions),
            rows=positions if self.rows is None else self.rows[positions],
        )

    def columns_of(self, features: Sequence[int]) -> Ints:
        return np.flatnonzero(np.isin(self.coding.owners, features))

    def of_features(self, features: Sequence[int]) -> Self:
        """With only these features, in their own order. Its rows are numbered afresh."""
        table = self.x.take(self.columns_of(features), axis=1)
        return replace(self, table=table, rows=None, coding=self.coding.of_features(sorted(features)))

    def shuffled(self) -> Self:
        return self if self.is_shuffled else self._shuffled

    def sample(self, size: int | None = None, least: int = RARE_ROWS) -> Self:
        """About `size` shuffled rows, or all if there are no more. A rare class gets up to `least` of them.

        Without a size, it is as many as the slower methods can afford.
        """
        size = size or max(SAMPLE_ROWS // 4, min(SAMPLE_ROWS, SAMPLE_NUMBERS // self.width))
        shuffled, counts = self.shuffled(), self.counts
        taken = np.maximum(np.round(counts * size / len(self)), max(2, min(least, size // self.classes)))
        if (taken >= counts).all():
            return shuffled
        places = np.arange(len(self)) - (np.cumsum(counts) - counts)[shuffled.y]
        return shuffled.take(np.flatnonzero(places < taken[shuffled.y]))

    @cached_property
    def _shuffled(self) -> Self:
        keys = _sort_keys(self.x, self.moments)
        if (groups := self.dependence.groups) is not None:
            groups = _renumbered(groups, keys, self.y)
        order = []
        for rows in class_rows(self.y, self.classes):
            ranked = np.argsort(keys[rows]) if groups is None else np.lexsort((groups[rows], keys[rows]))
            order.append(rows[ranked[_permutation(len(rows))]])
        dependence = replace(self.dependence, groups=groups)
        return replace(self, dependence=dependence, is_shuffled=True).take(np.concatenate(order))


def _permutation(size: int) -> Ints:
    """From a bit generator's raw stream, which numpy keeps the same in every release."""
    return np.argsort(np.random.PCG64(SEED).random_raw(size))


def _renumbered(groups: Ints, keys: Floats, y: Ints) -> Ints:
    """Each row's group, numbered in a shuffled order that follows from the groups' rows alone."""
    dense = np.unique(groups, return_inverse=True)[1]
    order = np.argsort(np.bincount(dense, np.arcsinh(keys + np.sqrt(y + 2.0))))
    numbers = np.empty_like(order)
    numbers[order] = _permutation(len(order))
    return numbers[dense]


def _sort_keys(x: Floats, moments: Moments) -> Floats:
    """A number for each row that follows from its standardised values alone.

    The linear term tells apart rows that mirror each other. Its weights come from the class means, so they
    move and change sign with their columns.
    """
    centres, spreads = moments.overall()
    spreads = np.where(spreads > 0, spreads, 1)
    weights = np.sqrt(np.arange(2, len(moments.means) + 2)) @ ((moments.means - centres) / spreads)
    # Each gap adds a number of its column's own, to tell apart rows that lack different features.
    gap_marks = np.sqrt(moments.measured.sum(axis=0) / len(x) + weights**2)

    def of_rows(part: slice) -> Floats:
        standard = np.subtract(x[part], centres, order="C")
        standard /= spreads
        cells = np.flatnonzero(np.isnan(standard))
        standard.put(cells, 0)
        keys: Floats = np.einsum("ij,ij->i", standard, standard + weights)
        return keys + np.bincount(cells // x.shape[1], gap_marks[cells % x.shape[1]], len(keys))

    return np.concatenate(list(threaded_map(of_rows, list(chunks(len(x), chunk_rows(x.shape[1]))), x.size)))
