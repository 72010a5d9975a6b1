"""Statistics with their confidence intervals, or with the reason that they have none."""

import math

import numpy as np

from gdaserve.metrics.clusters import FEW_SUBJECTS, Count, degrees_of, ratio_parts, total, variance_of
from gdaserve.metrics.results import Metric


def undefined(reason: str) -> Metric:
    return {"value": None, "reason": reason}


def rate(hits: Count, rows: Count, confidence: float, reason: str = "There are no rows.") -> Metric:
    """hits / rows with its exact interval. `reason` is given when there are no rows."""
    if not total(rows):
        return undefined(reason)
    value = total(hits) / total(rows)
    if not degrees_of(rows):
        return {"value": value, "reason": FEW_SUBJECTS}
    lower, upper = exact_limits(*effective(hits, rows, confidence), confidence)
    return {"value": value, "lower": lower, "upper": upper}


def effective(hits: Count, rows: Count, confidence: float) -> tuple[float, float]:
    """The hits and rows that would tell as much if they were independent, after Korn and Graubard (1998)."""
    if isinstance(rows, int):
        return total(hits), rows
    size: float = total(rows)
    share = total(hits) / size
    if share in (0, 1):  # nothing shows how alike a subject's rows are, so they are taken to be the same
        size = size**2 / float(np.square(rows).sum())
    else:
        doubt = (_quantile(confidence, size - 1) / _quantile(confidence, degrees_of(rows))) ** 2
        size = doubt / max(variance_of(ratio_parts(hits, rows)) / (share * (1 - share)), 1 / size)
    return share * size, size


def exact_limits(hits: float, rows: float, confidence: float) -> tuple[float, float]:
    """Clopper and Pearson's interval: quantiles of two beta distributions."""
    from scipy.special import betainccinv, betaincinv

    tail = (1 - confidence) / 2
    lower = float(betaincinv(hits, rows - hits + 1, tail)) if hits else 0.0
    upper = float(betainccinv(hits + 1, rows - hits, tail)) if hits < rows else 1.0
    return lower, upper


def normal_limits(
    value: float,
    error: float,
    confidence: float,
    least: float = -math.inf,
    most: float = math.inf,
    degrees: float = math.inf,
) -> tuple[float, float]:
    """value ± z × standard error, clipped to the range that the statistic can take."""
    margin = _quantile(confidence, degrees) * error
    return max(value - margin, least), min(value + margin, most)


def two_sided(z: float, degrees: float) -> float:
    """The p-value, from Student's t if `degrees` is finite."""
    from scipy.special import stdtr

    return math.erfc(abs(z) / math.sqrt(2)) if degrees == math.inf else 2 * float(stdtr(degrees, -abs(z)))


def _quantile(confidence: float, degrees: float) -> float:
    from scipy.special import ndtri, stdtrit

    tail = (1 - confidence) / 2
    return -float(ndtri(tail) if degrees == math.inf else stdtrit(degrees, tail))
