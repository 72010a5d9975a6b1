"""The AUC, with the variance and the tests of DeLong, DeLong and Clarke-Pearson (1988).

A row's placement is the share of the other class that it is rightly ranked against, a tie counting half.
The AUC is the mean placement of either class. Here placements are counts of half rows, so that they are
whole numbers and the AUC is one exact division. For more than two classes there is each one's AUC against
the rest, and Hand and Till's (2001) mean over pairs.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.cancellation import checkpoint
from gdaserve.metrics.intervals import (
    FEW_SUBJECTS,
    Members,
    exact_limits,
    normal_limits,
    two_sided,
    undefined,
    variance_of,
)
from gdaserve.metrics.ranking import Ranking, blocks, rank, require_both_classes, running_total, tally
from gdaserve.metrics.results import Comparison, Metric

NEEDS_BOTH = "The AUC needs both positive and negative rows."
TOO_FEW = "DeLong's variance needs at least two positive and two negative rows."


def auc(ranking: Ranking, confidence: float) -> Metric:
    """The AUC with DeLong's interval."""
    if not all(ranking.totals()):
        return undefined(NEEDS_BOTH)
    return with_interval(*area_and_variance(ranking), ranking.totals(), confidence, ranking.degrees)


def with_interval(
    area: float,
    variance: float | None,
    totals: tuple[int, int],
    confidence: float,
    degrees: float = math.inf,
    *,
    on_logit_scale: bool = False,
) -> Metric:
    """DeLong's interval is symmetric, as pROC's is.

    An AUC that is high by luck also has a small variance, so a symmetric interval errs on the flattering
    side. One that is symmetric `on_logit_scale` does not.
    """
    if variance is None:
        return {"value": area, "reason": TOO_FEW if degrees else FEW_SUBJECTS}
    error = math.sqrt(variance)
    if on_logit_scale and error and 0 < area < 1:
        logits = normal_limits(
            math.log(area / (1 - area)), error / area / (1 - area), confidence, degrees=degrees
        )
        lower, upper = ((1 + math.tanh(logit / 2)) / 2 for logit in logits)
    else:
        lower, upper = _limits(area, error, min(totals), confidence, 0.0, degrees)
    return {"value": area, "lower": lower, "upper": upper}


def _limits(
    value: float, error: float, pairs: float, confidence: float, least: float, degrees: float
) -> tuple[float, float]:
    """DeLong's limits, unless every pair of rows came out alike, which leaves them no width.

    `pairs` of those pairs share no row and so are independent. Clopper and Pearson's bound on them gives the
    share of all pairs that could come out otherwise, whatever the scores' distributions.
    """
    if error:
        return normal_limits(value, error, confidence, least, 1.0, degrees)
    pairs = min(pairs, degrees + 1)
    others = 1 - exact_limits(pairs, pairs, confidence)[0]
    return value - others * (value - least), value + others * (1 - value)


def area_and_variance(ranking: Ranking) -> tuple[float, float | None]:
    """The AUC of a ranking that has both classes, and its variance unless a class has one row or subject."""
    positives, negatives = ranking.totals()
    area, first = _mean_and_variance(ranking.positives, ranking.negatives)
    if min(positives, negatives) < 2 or not ranking.degrees:
        return area, None
    if ranking.members:
        return area, variance_of(area_parts(ranking, ranking.members))
    # Counted from below, a negative row's placement is one minus the true one, with the same variance.
    _, second = _mean_and_variance(ranking.negatives, ranking.positives)
    return area, first / (positives - 1) + second / (negatives - 1)


def area_parts(ranking: Ranking, members: Members) -> Floats:
    """Each subject's part of the AUC's error."""
    of_positives = halves_below(ranking.negatives)[members.places[members.positive]]
    return _parts(members, of_positives, halves_below(ranking.positives)[members.places[~members.positive]])


def _parts(members: Members, of_positives: Ints, of_negatives: Ints) -> Floats:
    return members.parts(of_positives / (2 * len(of_negatives)), of_negatives / (-2 * len(of_positives)))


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
    names: Sequence[str],
    scores: Sequence[Floats],
    positive: Flags,
    confidence: float,
    members: Members | None = None,
) -> list[Comparison]:
    """Test every pair of scores, all given for the same rows, for a difference in AUC."""
    if len(scores) < 2:
        return []
    placed = [(name, _placements(score, positive)) for name, score in zip(names, scores, strict=True)]
    return [
        _paired_test(a, b, of_a[0] - of_b[0], of_a[1] - of_b[1], confidence, members)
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


def untested(a: str, b: str, difference: float | None, reason: str) -> Comparison:
    return Comparison(
        a=a, b=b, difference=difference, lower=None, upper=None, z=None, p_value=None, reason=reason
    )


def _paired_test(
    a: str, b: str, of_positives: Ints, of_negatives: Ints, confidence: float, members: Members | None
) -> Comparison:
    """The test, from each row's placement under `a` minus that under `b`."""
    checkpoint()
    positives, negatives = len(of_positives), len(of_negatives)
    difference = int(of_positives.sum()) / (2 * positives * negatives)
    degrees = members.degrees if members else math.inf
    if min(positives, negatives) < 2 or not degrees:
        return untested(a, b, difference, TOO_FEW if degrees else FEW_SUBJECTS)
    error = math.sqrt(
        variance_of(_parts(members, of_positives, of_negatives))
        if members
        else of_positives.var(ddof=1) / (positives * (2 * negatives) ** 2)
        + of_negatives.var(ddof=1) / (negatives * (2 * positives) ** 2)
    )
    lower, upper = _limits(difference, error, min(positives, negatives), confidence, -1.0, degrees)
    result = Comparison(a=a, b=b, difference=difference, lower=lower, upper=upper, z=None, p_value=None)
    if difference and not error:
        result["reason"] = "The difference is the same for every row, so DeLong's variance of it is 0."
        return result
    z = difference / error if difference else 0.0
    result["z"], result["p_value"] = z, two_sided(z, degrees)
    return result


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


def multiclass_aucs(log_odds: Floats, actual: Ints, confidence: float) -> tuple[Metric, list[Metric]]:
    """Hand and Till's AUC over the classes that have rows, and each class's AUC against the rest.

    One pass for each class places every row among that class's own scores, which settles all its pairs.
    """
    sizes = np.bincount(actual, minlength=log_odds.shape[1])
    present = np.flatnonzero(sizes)
    each = [undefined(NEEDS_BOTH) for _ in sizes]
    if len(present) < 2:
        return undefined("Hand and Till's AUC needs rows of at least two classes."), each

    order = np.argsort(actual, kind="stable")
    starts = running_total(sizes[present])[:-1]
    total = 0.0
    for position, index in enumerate(present.tolist()):
        checkpoint()
        scores = log_odds[:, index][order]
        groups = np.split(scores, starts[1:])
        for group in groups:
            group.sort()  # sorted keys are found several times faster
        own, counts = tally(groups[position])
        # Slot 2i + 1 is the class's i-th distinct score, and slot 2i the gap below it.
        slots = np.searchsorted(own, scores)
        tied = own.take(slots, mode="clip") == scores
        slots *= 2
        slots += tied
        positives = np.zeros(2 * len(own) + 1, dtype=np.int64)
        positives[1::2] = counts
        negatives = np.bincount(slots, minlength=len(positives)) - positives
        each[index] = auc(Ranking(np.arange(float(len(positives))), positives, negatives), confidence)

        lost = np.add.reduceat(halves_below(positives)[slots], starts) / (2 * sizes[index] * sizes[present])
        total += float(np.delete(1 - lost, position).sum())
    return {"value": total / (len(present) * (len(present) - 1))}, each
