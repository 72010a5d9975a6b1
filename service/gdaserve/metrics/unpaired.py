"""DeLong's test of one score's AUC in two sets of rows, with Welch's degrees of freedom, as in pROC."""

import math

import numpy as np

from gdaserve.metrics.clusters import FEW_SUBJECTS, variance_of
from gdaserve.metrics.delong import NEEDS_BOTH, TOO_FEW, area_and_variance, area_parts, untested
from gdaserve.metrics.intervals import normal_limits, two_sided
from gdaserve.metrics.ranking import Ranking
from gdaserve.metrics.results import Comparison


def compare_unpaired(a: str, b: str, of_a: Ranking, of_b: Ranking, confidence: float) -> Comparison:
    if not all((*of_a.totals(), *of_b.totals())):
        return untested(a, b, None, NEEDS_BOTH)
    (area_a, variance_a), (area_b, variance_b) = area_and_variance(of_a), area_and_variance(of_b)
    difference = area_a - area_b
    if variance_a is None or variance_b is None:
        return untested(a, b, difference, FEW_SUBJECTS if of_a.members else TOO_FEW)
    variance = apart = variance_a + variance_b
    if of_a.members and of_b.members:  # a subject may have rows in both
        parts = area_parts(of_a, of_a.members), -area_parts(of_b, of_b.members)
        subjects = np.concatenate([np.arange(len(each)) for each in parts])
        variance = variance_of(np.bincount(subjects, np.concatenate(parts)).astype(np.float64))
    if not variance:
        return untested(a, b, difference, "DeLong's variance of the difference is 0.")
    degrees = apart**2 / (variance_a**2 / _degrees(of_a) + variance_b**2 / _degrees(of_b))
    error = math.sqrt(variance)
    lower, upper = normal_limits(difference, error, confidence, -1.0, 1.0, degrees)
    z = difference / error
    return Comparison(
        a=a, b=b, difference=difference, lower=lower, upper=upper, z=z, p_value=two_sided(z, degrees)
    )


def _degrees(ranking: Ranking) -> float:
    return ranking.degrees if ranking.members else sum(ranking.totals()) - 1
