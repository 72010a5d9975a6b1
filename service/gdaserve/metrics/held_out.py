"""The error, the AUC and the log loss of held-out scores, and paired differences between classifiers.

Each fold has a model of its own, and holding a row out tilts that model against the row's class. Pooling
the scores of all folds would therefore understate the AUC. So only rows of the same fold are compared.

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

from gdaserve.arrays import Floats, Ints
from gdaserve.metrics.auc import NEEDS_BOTH, with_interval
from gdaserve.metrics.intervals import exact_limits, normal_limits, undefined
from gdaserve.metrics.results import Metric

WORST_LOSS = 1e6  # so that squares stay finite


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
        return self._mean(np.minimum(np.logaddexp(0, -own), WORST_LOSS))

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
        """The weighted share of the pairs within folds that are ranked rightly, a tie counting half.

        If no fold has rows of both kinds, all rows count as one fold.
        """
        is_positive, scores = self.actual == positive, self.log_odds[:, positive]
        folds = self.folds
        if folds is None or not np.intersect1d(folds[is_positive], folds[~is_positive]).size:
            folds = np.zeros(len(scores), np.intp)
        pairs, right = np.zeros((2, len(scores)))
        for fold in np.unique(folds).tolist():
            rows = np.flatnonzero(folds == fold)
            places, own = np.unique(scores[rows], return_inverse=True)[1], is_positive[rows]
            positives, negatives = (np.bincount(places, weights[rows] * chosen) for chosen in (own, ~own))
            below, above = (
                np.cumsum(negatives) - negatives / 2,
                positives.sum() - np.cumsum(positives) + positives / 2,
            )
            pairs[rows] = weights[rows] * np.where(own, negatives.sum(), positives.sum())
            right[rows] = weights[rows] * np.where(own, below[places], above[places])
        total = pairs[is_positive].sum() or 1.0
        area = min(float(right[is_positive].sum() / total), 1.0)
        influences = np.bincount(self._owners, (right - area * pairs) / total)
        # That counts a pair twice if both its rows are one subject's.
        positives, negatives = (
            np.bincount(self._owners, weights * side) for side in (is_positive, ~is_positive)
        )
        inside = np.minimum(positives * negatives / np.maximum(np.bincount(self._owners, pairs), 1e-300), 0.5)
        return Average(area, influences * (1 - inside))

    def auc_and_variance(self, positive: int | None) -> tuple[float, float]:
        """Forwards in time, the variance is that of the next period's AUC, which includes the drift."""
        area = self.auc(positive)
        if not self.is_forward or self.folds is None:
            return area.value, area.variance
        by_period = replace(self, subjects=self.folds).auc(positive)
        drift = max(by_period.variance - area.variance, 0)
        return area.value, area.variance + (len(by_period.influences) + 1) * drift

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
            area, variance if degrees and min(totals) > 1 else None, totals, confidence, degrees
        )


def overfitting_factor(held_out: float, apparent: float) -> float:
    """1 plus the share of the apparent AUC's lead over chance that is lost on held-out rows."""
    return 2.0 if held_out <= 0.5 else 1 + max(apparent - held_out, 0) / max(apparent - 0.5, 1e-9)
