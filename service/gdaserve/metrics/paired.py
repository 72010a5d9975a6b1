"""Error, AUC and log loss of several classifiers on the same rows, and their paired differences.

Each is a mean over rows, so one formula gives every variance: from the rows' influences, summed by subject.
"""

import math
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.metrics.delong import with_interval
from gdaserve.metrics.intervals import exact_limits, normal_limits
from gdaserve.metrics.results import Metric

WORST_LOSS = 1e6  # so that squares stay finite


class Estimate(NamedTuple):
    """`influences` are by subject, and add up to 0."""

    value: float
    influences: Floats

    @property
    def variance(self) -> float:
        subjects = len(self.influences)
        return float(self.influences @ self.influences) * subjects / (subjects - 1)

    def minus(self, other: "Estimate", confidence: float) -> Metric:
        return Estimate(self.value - other.value, self.influences - other.influences).normal(confidence)

    def normal(self, confidence: float, least: float = -math.inf) -> Metric:
        lower, upper = normal_limits(self.value, math.sqrt(self.variance), confidence, least)
        return {"value": self.value, "lower": lower, "upper": upper}


def estimates(log_odds: Floats, actual: Ints, subjects: Ints | None) -> dict[str, Estimate]:
    """With more than two classes, the AUC is the mean of each class's against the rest."""
    owners = np.arange(len(actual)) if subjects is None else np.unique(subjects, return_inverse=True)[1]

    def mean(values: Floats) -> Estimate:
        return Estimate(float(values.mean()), np.bincount(owners, values - values.mean()) / len(values))

    areas = [_area(scores, actual == at) for at, scores in enumerate(log_odds.T)]
    area, influences = (np.mean(part, axis=0) for part in zip(*areas, strict=True))
    losses = np.minimum(np.logaddexp(0, -log_odds[np.arange(len(actual)), actual]), WORST_LOSS)
    return {
        "error": mean((log_odds.argmax(axis=1) != actual) * 1.0),
        "auc": Estimate(float(area), np.bincount(owners, influences).astype(float)),
        "log_loss": mean(losses),
    }


def _area(scores: Floats, positive: np.ndarray) -> tuple[float, Floats]:
    placements = np.empty(len(scores))
    for own, sign in ((positive, 1), (~positive, -1)):
        others, mine = np.sort(sign * scores[~own]), sign * scores[own]
        placements[own] = (others.searchsorted(mine) + others.searchsorted(mine, "right")) / (2 * len(others))
    area = float(placements[positive].mean())
    return area, (placements - area) / np.where(positive, positive.sum(), (~positive).sum())


def with_intervals(found: dict[str, Estimate], actual: Ints, confidence: float) -> dict[str, Metric]:
    error, area = found["error"], found["auc"]
    # As many independent rows as would give this variance, but no more than there are.
    size = (
        min(len(actual), round(error.value * (1 - error.value) / error.variance) + 1)
        if error.variance
        else len(error.influences)
    )
    lower, upper = exact_limits(round(error.value * size), size, confidence)
    rarest = min(int(np.bincount(actual).min()), len(area.influences) // 2)
    return {
        "error": {"value": error.value, "lower": lower, "upper": upper},
        "auc": with_interval(area.value, area.variance, (rarest, rarest), confidence),
        "log_loss": found["log_loss"].normal(confidence, 0),
    }
