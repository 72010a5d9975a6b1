"""The AUC, with the variance and the paired test of DeLong, DeLong and Clarke-Pearson (1988).

A row's placement is the share of the other class that it is rightly ranked against, a tie counting half.
The AUC is the mean placement of either class. Here placements are counts of half rows, so that they are
whole numbers and the AUC is one exact division.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.metrics.intervals import exact_limits, normal_limits, undefined
from gdaserve.metrics.ranking import Ranking, blocks, rank, require_both_classes
from gdaserve.metrics.results import Comparison, Metric
from gdaserve.stopping import checkpoint

NEEDS_BOTH = "The AUC needs both positive and negative rows."
TOO_FEW = "DeLong's variance needs at least two positive and two negative rows."


def auc(ranking: Ranking, confidence: float) -> Metric:
    """The AUC with DeLong's interval."""
    if not all(ranking.totals()):
        return undefined(NEEDS_BOTH)
    return with_interval(*area_and_variance(ranking), ranking.totals(), confidence)


def with_interval(area: float, variance: float | None, totals: tuple[int, int], confidence: float) -> Metric:
    if variance is None:
        return {"value": area, "reason": TOO_FEW}
    lower, upper = _limits(area, math.sqrt(variance), min(totals), confidence, 0.0)
    return {"value": area, "lower": lower, "upper": upper}


def _limits(value: float, error: float, pairs: int, confidence: float, least: float) -> tuple[float, float]:
    """DeLong's limits, unless every pair of rows came out alike, which leaves them no width.

    `pairs` of those pairs share no row and so are independent. Clopper and Pearson's bound on them gives the
    share of all pairs that could come out otherwise, whatever the scores' distributions.
    """
    if error:
        return normal_limits(value, error, confidence, least, 1.0)
    others = 1 - exact_limits(pairs, pairs, confidence)[0]
    return value - others * (value - least), value + others * (1 - value)


def area_and_variance(ranking: Ranking) -> tuple[float, float | None]:
    """The AUC of a ranking that has both classes, and its variance unless a class has a single row."""
    positives, negatives = ranking.totals()
    area, first = _mean_and_variance(ranking.positives, ranking.negatives)
    if min(positives, negatives) < 2:
        return area, None
    # Counted from below, a negative row's placement is one minus the true one, with the same variance.
    _, second = _mean_and_variance(ranking.negatives, ranking.positives)
    return area, first / (positives - 1) + second / (negatives - 1)


def halves_below(counts: Ints) -> Ints:
    """At each score, twice the rows below it plus the rows at it."""
    halves = np.cumsum(counts, dtype=np.int64)
    halves *= 2
    halves -= counts
    return halves


def _mean_and_variance(own: Ints, other: Ints) -> tuple[float, float]:
    """Of the placements of one class; the variance divides by its number of rows."""
    halves = halves_below(other)
    rows, most = int(own.sum()), 2 * int(other.sum())
    total = int(own @ halves)
    squares = sum(float(np.square(halves[part] - total / rows) @ own[part]) for part in blocks(len(own)))
    return total / (rows * most), squares / (rows * most**2)


def compare(
    names: Sequence[str], scores: Sequence[Floats], positive: Flags, confidence: float
) -> list[Comparison]:
    """Test every pair of scores, all given for the same rows, for a difference in AUC."""
    if len(scores) < 2:
        return []
    placed = [(name, _placements(score, positive)) for name, score in zip(names, scores, strict=True)]
    return [
        _paired_test(a, b, of_a[0] - of_b[0], of_a[1] - of_b[1], confidence)
        for (a, of_a), (b, of_b) in combinations(placed, 2)
    ]


def _placements(scores: Floats, positive: Flags) -> tuple[Ints, Ints]:
    """Those of the positive rows and those of the negative rows, each in the rows' own order."""
    ranking = rank(scores, positive)
    require_both_classes(*ranking.totals())

    def place(rows: Flags, own: Ints, other: Ints) -> Ints:
        checkpoint()
        order = np.argsort(np.compress(rows, scores))
        placements = np.empty_like(order)
        placements[order] = np.repeat(halves_below(other), own)
        return placements

    return (
        place(positive, ranking.positives, ranking.negatives),
        place(~positive, ranking.negatives, ranking.positives),
    )


def _paired_test(a: str, b: str, of_positives: Ints, of_negatives: Ints, confidence: float) -> Comparison:
    """The test, from each row's placement under `a` minus that under `b`."""
    checkpoint()
    positives, negatives = len(of_positives), len(of_negatives)
    difference = int(of_positives.sum()) / (2 * positives * negatives)
    result = Comparison(a=a, b=b, difference=difference, lower=None, upper=None, z=None, p_value=None)
    if min(positives, negatives) < 2:
        result["reason"] = TOO_FEW
        return result
    error = math.sqrt(
        of_positives.var(ddof=1) / (positives * (2 * negatives) ** 2)
        + of_negatives.var(ddof=1) / (negatives * (2 * positives) ** 2)
    )
    result["lower"], result["upper"] = _limits(difference, error, min(positives, negatives), confidence, -1.0)
    if difference and not error:
        result["reason"] = "The difference is the same for every row, so DeLong's variance of it is 0."
        return result
    z = difference / error if difference else 0.0
    result["z"], result["p_value"] = z, math.erfc(abs(z) / math.sqrt(2))
    return result
