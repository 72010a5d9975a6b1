"""Outliers: rows that fit no class. The answers call them atypical."""

import math
from functools import reduce

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.density import Scores

NORMAL_TAIL = 3.719  # the standard normal's 99.99th percentile
GROSS = 10


def is_atypical(scores: Scores, cutoff: float, features: int) -> Flags:
    """Whether even the nearest class is beyond the cut-off, which shrinks for a row with fewer features."""
    limits: Floats | float = cutoff
    if scores.has_gaps:
        limits = cutoff * cutoff_shares(scores.observed, features)
    return ~(nearest(scores.squared_distances) <= limits)


def nearest_distances(scores: Scores, features: int) -> Floats:
    """Each row's squared distance to the nearest class, scaled up to all the features if it has gaps."""
    return nearest(scores.squared_distances) / cutoff_shares(scores.observed, features)


def cutoff_shares(observed: Ints, features: int) -> Floats:
    """How much of the cut-off applies to rows with so many measured features."""
    fewer = _chi_square(np.maximum(observed, 1), NORMAL_TAIL) / _chi_square(features, NORMAL_TAIL)
    return np.where(observed == features, 1, fewer)


def nearest(squared_distances: Floats) -> Floats:
    # numpy reduces a short last axis slowly, row by row.
    few = squared_distances.shape[1] <= 4
    least: Floats = reduce(np.minimum, squared_distances.T) if few else squared_distances.min(axis=1)
    return least


def normal_cutoff(features: int) -> float:
    """The squared distance that one row in 10,000 of a normal class is beyond."""
    return float(_chi_square(features, NORMAL_TAIL))


def choose_cutoff(distances: Floats, features: int) -> float:
    """The cut-off, from held-out squared distances to the nearest class.

    Their 99th percentile follows heavy tails. It says little about a few rows, and would flag 1% of
    perfectly normal ones, so a normal tail scaled to their median is the floor. A ceiling keeps gross
    outliers from setting it.
    """
    rows = len(distances)
    ranks = [(rows - 1) // 2, (rows - 1) * 9 // 10, math.ceil((rows - 1) * 0.99)]
    median, ninetieth, top = np.partition(distances, ranks)[ranks]
    scale = max(1.0, median / float(_chi_square(features, 0)))
    floor = scale * normal_cutoff(features) * (1 + 10 / rows)
    cutoff = min(max(top, floor), GROSS * max(ninetieth, floor))
    # Two digits, rounded up, reveal no training row's own distance.
    exponent = math.floor(math.log10(cutoff)) - 1
    return float(f"{math.floor(cutoff / 10.0**exponent) + 1}e{exponent}")


def _chi_square(freedom: Ints | int, normal_quantile: float) -> Floats:
    """Wilson and Hilferty's approximation to a quantile of the chi-square distribution."""
    variance = 2 / (9 * np.asarray(freedom, dtype=float))
    root = 1 - variance + normal_quantile * np.sqrt(variance)
    quantile: Floats = freedom * root * root * root
    return quantile
