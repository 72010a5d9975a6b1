"""Cells of rows that are mostly of one class, found by cutting on one feature at a time."""

from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.clusters import LEAST_SUBJECTS, Draws, Subjects

ROUNDS = 14
BINS = 25
BINS_PER_SPREAD = 3.7137  # not round, so that the values of counts and flags stay off the edges
TRIED_SHARE = 0.5
# A cut that gains less than this share of the round's best waits for a later round.
WORTHWHILE = 0.2


class Cells(NamedTuple):
    of_rows: Ints
    cut_on: Flags  # (cells, p): the features that bound each cell
    gains: Floats  # (p,): the entropy that the cuts on each feature removed


class Cutter:
    """Cuts standardised rows into cells, differently each time."""

    def __init__(self, z: Floats, y: Ints, subjects: Subjects, draws: Draws) -> None:
        self.y, self.subjects, self.draws, self.classes = y, subjects, draws, int(y.max()) + 1
        steps = np.clip(np.rint(z.T * BINS_PER_SPREAD), -(BINS // 2), BINS // 2).astype(np.intp, order="C")
        steps += BINS // 2
        taken = np.zeros((len(steps), BINS), np.intp)
        np.put_along_axis(taken, steps, 1, axis=1)
        self.bins = np.take_along_axis(taken.cumsum(axis=1) - 1, steps, axis=1)
        self.width = max(int(self.bins.max()) + 1, 2)
        # Features are drawn in an order that follows from their values, and not from their places.
        self.order = np.argsort(np.abs(draws.uniform(len(z)) @ z).round(5), kind="stable")

    def cut(self, most: int) -> Cells:
        features, rows = self.bins.shape
        weights = 0.1 - np.log1p(-self.draws.uniform(rows))
        of_rows, cut_on, gains = np.zeros(rows, np.intp), np.zeros((1, features), bool), np.zeros(features)
        for _ in range(ROUNDS):
            drawn = np.argsort(self.draws.uniform(features))[: int(np.ceil(TRIED_SHARE * features))]
            cells = len(cut_on)
            gain, feature, edge = self._best_cuts(of_rows, cells, self.order[drawn], weights)
            above = self.bins[feature[of_rows], np.arange(rows)] > edge[of_rows]
            sides = self.subjects.count(2 * of_rows + above, 2 * cells).reshape(cells, 2)
            gain[sides.min(axis=1) < LEAST_SUBJECTS] = 0
            chosen = np.argsort(-gain)[: most - cells]
            chosen = chosen[gain[chosen] > max(WORTHWHILE * gain.max(), 1e-6)]
            cut_on[chosen, feature[chosen]] = True
            np.add.at(gains, feature[chosen], gain[chosen])
            upper = np.arange(cells)
            upper[chosen] = cells + np.arange(len(chosen))
            of_rows, cut_on = np.where(above, upper[of_rows], of_rows), np.vstack([cut_on, cut_on[chosen]])
            if len(cut_on) == most:
                break
        return Cells(of_rows, cut_on, gains)

    def _best_cuts(
        self, of_rows: Ints, cells: int, tried: Ints, weights: Floats
    ) -> tuple[Floats, Ints, Ints]:
        """For each cell: the gain of its best cut, the feature, and the last bin below the cut."""
        gain, feature, edge = np.zeros(cells), np.zeros(cells, np.intp), np.zeros(cells, np.intp)
        counts = np.bincount(of_rows * self.classes + self.y, minlength=cells * self.classes).reshape(
            cells, -1
        )
        is_open = (counts.sum(axis=1) >= 2 * LEAST_SUBJECTS) & (np.count_nonzero(counts, axis=1) > 1)
        if not is_open.any():
            return gain, feature, edge
        rows = np.flatnonzero(is_open[of_rows])
        shape = self.width, int(is_open.sum()), len(tried)
        size = int(np.prod(shape))
        places = self.bins[tried][:, rows] * (size // self.width)
        places += (is_open.cumsum() - 1)[of_rows[rows]] * len(tried) + np.arange(len(tried))[:, None]
        sizes = np.bincount(places.ravel(), minlength=size).reshape(shape).cumsum(axis=0)
        places += self.y[rows] * size
        binned = np.bincount(places.ravel(), np.tile(weights[rows], len(tried)), self.classes * size)
        below: Floats = np.cumsum(binned.reshape(-1, *shape), axis=1, dtype=np.float64)
        left = _entropy(below)
        gains = left[-1] - left - _entropy(below[:, -1:] - below)
        gains *= np.minimum(sizes, sizes[-1] - sizes) >= LEAST_SUBJECTS
        # Two features may part a cell's rows alike, and then the first to be drawn wins.
        best = (gains.max(axis=0) * (1 - 1e-7 * np.arange(len(tried)))).argmax(axis=1)
        along = gains[:, np.arange(len(best)), best]
        gain[is_open], feature[is_open], edge[is_open] = along.max(axis=0), tried[best], along.argmax(axis=0)
        return gain, feature, edge


def _entropy(counts: Floats) -> Floats:
    """Of the classes along the first axis, times their total."""
    totals = counts.sum(axis=0)
    entropy: Floats = totals * np.log(totals + 1e-300) - (counts * np.log(counts + 1e-300)).sum(axis=0)
    return entropy
