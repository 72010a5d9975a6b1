"""The error, the AUC and the log loss of held-out scores, and paired differences between classifiers.

Each fold has a model of its own, and holding a row out tilts that model against the row's class. Pooling
the scores of all folds would therefore understate the AUC. So only rows of the same fold are compared, and
only those of different subjects, since two rows of one subject are easier to tell apart.

Every figure is a mean, so one formula gives every variance: from the rows' influences, summed by subject.
For the AUC that is DeLong's variance. It ignores that each row also helped to fit the other folds' models,
which up to doubles the variance, as far as those models have learnt noise. So it is multiplied by 1 plus
Efron and Tibshirani's (1997) relative overfitting rate.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.metrics.auc import NEEDS_BOTH, with_interval
from gdaserve.metrics.intervals import exact_limits, normal_limits, undefined
from gdaserve.metrics.results import Metric

LARGEST_LOSS = 1e6  # so that squares stay finite


class Average(NamedTuple):
    """`influences` are by subject, and add up to 0."""

    value: float
    influences: Floats

    @property
    def variance(self) -> float:
        subjects = len(self.influences)
        return float(self.influences @ self.influences) * subjects / max(subjects - 1, 1)

    def minus(self, other: "Average", confidence: float) -> Metric:
        return Average(self.value - other.value, self.influences - other.influences).normal(confidence)

    def normal(self, confidence: float, least: float = -math.inf) -> Metric:
        lower, upper = normal_limits(self.value, math.sqrt(self.variance), confidence, least)
        return {"value": self.value, "lower": lower, "upper": upper}


@dataclass(frozen=True, eq=False)
class HeldOutScores:
    """Log-odds (rows, classes), with each row's class, subject and fold. Without folds, all rows are one."""

    log_odds: Floats
    actual: Ints
    subjects: Ints | None = None
    folds: Ints | None = None
    is_forward: bool = False  # the folds are periods of time

    @cached_property
    def _owners(self) -> Ints:
        return (
            np.arange(len(self.actual))
            if self.subjects is None
            else np.unique(self.subjects, return_inverse=True)[1]
        )

    def error(self) -> Average:
        return self._mean((self.log_odds.argmax(axis=1) != self.actual) * 1.0)

    def log_loss(self) -> Average:
        own = self.log_odds[np.arange(len(self.actual)), self.actual]
        return self._mean(np.minimum(np.logaddexp(0, -own), LARGEST_LOSS))

    def _mean(self, values: Floats) -> Average:
        return Average(float(values.mean()), np.bincount(self._owners, values - values.mean()) / len(values))

    def auc(self, positive: int | None) -> Average:
        """Of the positive class against the rest. Without one it is Hand and Till's mean over pairs."""
        if positive is not None:
            return self._area(positive, np.ones(len(self.actual)))
        counts = np.bincount(self.actual)
        areas = [self._area(k, 1 / counts[self.actual]) for k in np.flatnonzero(counts).tolist()]
        return Average(
            float(np.mean([each.value for each in areas])),
            np.mean([each.influences for each in areas], axis=0),
        )

    def _area(self, positive: int, weights: Floats) -> Average:
        """The weighted share of the pairs that are ranked rightly, a tie counting half.

        If no fold has a pair to compare, all rows count as one fold.
        """
        is_positive = self.actual == positive
        ranks = np.unique(self.log_odds[:, positive], return_inverse=True)[1]
        right = pairs = np.zeros(len(ranks))
        if self.folds is not None:
            right, pairs = _placements(ranks, is_positive, weights, self.folds)
            if self.subjects is not None and not self.is_forward:
                right, pairs = (right, pairs) - _placements(ranks, is_positive, weights, self._owners)
        if not pairs.max() > 1e-6 * weights.min() ** 2:
            right, pairs = _placements(ranks, is_positive, weights, np.zeros_like(ranks))
        total = pairs[is_positive].sum() or 1.0
        area = float(np.clip(right[is_positive].sum() / total, 0, 1).round(14))
        influence = np.bincount(self._owners, (right - area * pairs) / total)
        return Average(area, influence.astype(float).round(14))

    def auc_and_variance(self, positive: int | None) -> tuple[float, float]:
        """Forwards in time, the variance is that of the next period's AUC, which includes the drift."""
        area = self.auc(positive)
        if not self.is_forward or self.folds is None:
            return area.value, area.variance
        # Both rows of a pair lie in one period, which doubles that period's influence.
        drift = max(replace(self, subjects=self.folds).auc(positive).variance / 4 - area.variance, 0)
        return area.value, area.variance + (len(np.unique(self.folds)) + 1) * drift

    def degrees(self, positive: int | None) -> float:
        """Of freedom: the subjects of the rarer side, less one. Infinite without subjects."""
        if self.is_forward and self.folds is not None and np.ptp(self.folds):
            return min(replace(self, is_forward=False).degrees(positive), len(np.unique(self.folds)) - 1)
        if self.subjects is None:
            return math.inf
        sides = [slice(None)] if positive is None else [self.actual == positive, self.actual != positive]
        return min(len(np.unique(self.subjects[side])) for side in sides) - 1

    def error_metric(self, confidence: float) -> Metric:
        """Exact limits, for as many independent rows as would give this variance."""
        error = self.error()
        size = len(error.influences)
        if error.variance:
            size = min(len(self.actual), round(error.value * (1 - error.value) / error.variance) + 1)
        lower, upper = exact_limits(round(error.value * size), size, confidence)
        return {"value": error.value, "lower": lower, "upper": upper}

    def auc_metric(self, positive: int | None, apparent: "HeldOutScores", confidence: float) -> Metric:
        """`apparent` are the final model's scores of rows that it was fitted on."""
        counts = np.bincount(self.actual, minlength=self.log_odds.shape[1])
        rows = int(counts[counts > 0].min() if positive is None else counts[positive])
        if not 0 < rows < len(self.actual):
            return undefined(NEEDS_BOTH)
        area, variance = self.auc_and_variance(positive)
        variance *= overfitting_factor(area, apparent.auc(positive).value)
        degrees, totals = self.degrees(positive), (rows, len(self.actual) - rows)
        return with_interval(
            area,
            variance if degrees and min(totals) > 1 else None,
            totals,
            confidence,
            degrees,
            on_logit_scale=True,
        )


def _placements(ranks: Ints, is_positive: Flags, weights: Floats, strata: Ints) -> Floats:
    """(2, rows): the weight of each row's pairs within its stratum that are ranked rightly, and of all."""
    cells, places = np.unique(strata.astype(np.int64) * len(ranks) + ranks, return_inverse=True)
    firsts, ends = (np.searchsorted(cells, (strata.astype(np.int64) + step) * len(ranks)) for step in (0, 1))
    result = np.empty((2, len(ranks)))
    for own, is_better_above in ((is_positive, True), (~is_positive, False)):
        others = np.append(0, np.cumsum(np.bincount(places, weights * ~own)))  # below each cell
        below = (others[places] + others[places + 1]) / 2 - others[firsts]
        total = others[ends] - others[firsts]
        result[:, own] = (weights * np.array([below if is_better_above else total - below, total]))[:, own]
    return result


def overfitting_factor(held_out: float, apparent: float) -> float:
    """1 plus the share of the apparent AUC's lead over chance that is lost on held-out rows."""
    return 2.0 if held_out <= 0.5 else 1 + max(apparent - held_out, 0) / max(apparent - 0.5, 1e-9)
