"""What is read off a ranking: a ROC curve's thresholds, best point and partial area, precision, histograms.

A threshold reproduces its point when a row has to be strictly above it.
"""

from itertools import pairwise

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import InputError, Remedy
from gdaserve.gaussian.decisions import posteriors
from gdaserve.metrics.ranking import LARGEST, Ranking, blocks
from gdaserve.metrics.results import Histogram, PartialAuc, PrecisionRecall, Scale

YOUDEN = "largest sensitivity + specificity (Youden)"

HIGH_SPECIFICITY = (0.9, 1.0)
NARROWEST = 1e-4  # standardising a narrower range would magnify rounding error

BINS = 40


def midpoints(scores: Floats, points: Ints) -> Floats:
    """For each point but the curve's last, a cut halfway between the scores on either side of it.

    The first point has no score above it, and gets the highest score.
    """
    below = scores[::-1][points]
    above = scores[::-1][np.maximum(points - 1, 0)]
    # Halving first cannot overflow. Between neighbouring floats only the lower one separates them.
    middle = below / 2 + above / 2
    return np.where((below <= middle) & (middle < above), middle, below) + 0.0


def posterior_cuts(chances: Floats, points: Ints, cuts: Floats) -> Floats:
    """The log-odds `cuts` as posteriors; NaN where rounding has merged the posteriors on either side.

    `chances` are the posteriors of the ranking's scores, and `points` rise from 0.
    """
    # Rounding need not keep neighbours in order, so every score on each side is consulted.
    descending = chances[::-1]
    below = np.maximum.accumulate(np.maximum.reduceat(descending, points)[::-1])[::-1]
    above = np.append(np.inf, np.minimum.accumulate(np.minimum.reduceat(descending, points))[:-1])
    same = posteriors(cuts)
    return np.where(below < above, np.where((below <= same) & (same < above), same, below), np.nan)


def chances_of(log_odds: Floats) -> Floats:
    """The posteriors of many log-odds, without temporaries of their size."""
    chances = np.empty(len(log_odds))
    for part in blocks(len(log_odds)):
        chances[part] = posteriors(log_odds[part])
    return chances


def best_point(
    tp: Ints, fp: Ints, min_sensitivity: float | None = None, min_specificity: float | None = None
) -> tuple[int, str]:
    """The index of the best point, and the rule that chose it.

    The last point, which calls every row positive, has no threshold and is never chosen.
    """
    positives, negatives = int(tp[-1]), int(fp[-1])
    # Sensitivity rises and specificity falls along the curve, so the constraints leave one stretch of it.
    # They are tested on the rates as they are reported, so that 9 of 10 meets 0.9.
    start, stop = 0, len(tp) - 1
    limits = []
    if min_sensitivity is not None:
        start = int(np.count_nonzero(tp[:-1] / positives < min_sensitivity))
        limits.append(f"sensitivity at least {min_sensitivity}")
    if min_specificity is not None:
        stop = int(np.count_nonzero((negatives - fp[:-1]) / negatives >= min_specificity))
        limits.append(f"specificity at least {min_specificity}")
    wanted = " and ".join(limits)
    if start >= stop:
        where = "short of calling every row positive" if stop == len(tp) - 1 else "at that specificity"
        raise InputError(
            f"No threshold gives {wanted}: {where}, the highest sensitivity is "
            f"{int(tp[max(stop - 1, 0)]) / positives}.",
            "ask for less",
        )
    if len(limits) == 1 and min_sensitivity is not None:
        last = min(int(np.searchsorted(fp, fp[start], side="right")), stop) - 1
        return last, f"highest specificity with {wanted}; among equals, the most sensitive"
    if len(limits) == 1:
        first = int(np.searchsorted(tp, tp[stop - 1]))
        return first, f"highest sensitivity with {wanted}; among equals, the most specific"
    # Youden's index times both totals is a whole number, so equally good cuts are exactly equal.
    index = tp[start:stop] * negatives
    index -= fp[start:stop] * positives
    rule = f"{YOUDEN} with {wanted}" if limits else YOUDEN
    return start + int(index.argmax()), f"{rule}; among equals, the most specific"


def thin(tp: Ints, fp: Ints, best: int, max_points: int) -> Ints:
    """The indices of at most `max_points` points: both ends, the best, and others evenly along the curve."""
    if len(tp) <= max_points:
        return np.arange(len(tp))
    if max_points < 3:
        raise InputError(
            "A curve keeps both ends and its best point.", Remedy("set {} to 3 or more", "max_points")
        )
    # Distance along the curve is tpr + fpr, here times both totals.
    distance = tp * int(fp[-1])
    distance += fp * int(tp[-1])
    marks = np.linspace(0, distance[-1], max_points - 1)[1:-1].astype(np.int64)
    after = np.searchsorted(distance, marks, side="right")
    # Taking the nearer neighbour keeps both ends of a long step, such as a large tie makes.
    nearest = after - (marks - distance[after - 1] < distance[after] - marks)
    return np.unique(np.concatenate([[0, best, len(tp) - 1], nearest]))


def partial_area(tp: Ints, fp: Ints, specificity: tuple[float, float]) -> float:
    """The area over a range of specificity, with straight lines between the points."""
    low, high = specificity
    if not (low >= 0 and high <= 1 and high - low >= NARROWEST):
        raise InputError(
            f"The range of specificity, {low:g} to {high:g}, must rise by at least {NARROWEST:g} and lie "
            "within 0 to 1.",
            "give one like 0.9 to 1",
        )
    positives, negatives = int(tp[-1]), int(fp[-1])
    area = _area_until(tp, fp, (1 - low) * negatives) - _area_until(tp, fp, (1 - high) * negatives)
    return min(max(area / (positives * negatives), 0.0), high - low)


def standardise(area: float, specificity: tuple[float, float]) -> PartialAuc:
    """McClish's scale, on which the diagonal has 0.5 and a perfect curve 1."""
    low, high = specificity
    mean_height, diagonal_shortfall = area / (high - low), (low + high) / 2
    standardised = 1 - (1 - mean_height) / diagonal_shortfall / 2
    return {"specificity": [float(low), float(high)], "value": area, "standardised": standardised}


def _area_until(tp: Ints, fp: Ints, end: float) -> float:
    """The area, in pairs of rows, from no false positives up to `end` of them."""
    last = int(np.searchsorted(fp, int(end), side="right")) - 1
    widths = np.diff(fp[: last + 1])
    area = (int(widths @ tp[:last]) + int(widths @ tp[1 : last + 1])) / 2
    if rest := end - int(fp[last]):
        gradient = int(tp[last + 1] - tp[last]) / int(fp[last + 1] - fp[last])
        area += rest * (int(tp[last]) + gradient * rest / 2)
    return area


def precision_recall(tp: Ints, fp: Ints) -> PrecisionRecall:
    """The curve at each ROC point but the first, which calls no row positive and so has no precision."""
    return {"recall": (tp[1:] / tp[-1]).tolist(), "precision": (tp[1:] / (tp[1:] + fp[1:])).tolist()}


def average_precision(tp: Ints, fp: Ints) -> float:
    """Each point's precision weighted by the recall that it adds. Interpolating would flatter the curve."""
    before, hits, misses = tp[:-1], tp[1:], fp[1:]
    total = sum(
        float(np.dot(hits[part] / (hits[part] + misses[part]), hits[part] - before[part]))
        for part in blocks(len(hits))
    )
    return total / int(tp[-1])


def natural_scale(ranking: Ranking, log_odds: bool) -> Scale:
    """The axis on which a long tail does not squeeze most rows into a few bins."""
    rows = np.cumsum(ranking.positives + ranking.negatives)
    quartiles = np.searchsorted(rows, [-(-int(rows[-1]) * quarter // 4) for quarter in (1, 2, 3)])
    least, first, median, third, most = ranking.scores[[0, *quartiles, -1]].tolist()
    if log_odds:
        return "symlog" if most - least > max(10 * (third - first), 20) or most - least > 200 else "linear"
    return "log" if least > 0 and most - median > 5 * (median - least) else "linear"


def even_edges(least: float, most: float, scale: Scale) -> Floats:
    """Edges from `least` to `most`, equally far apart on the axis; fewer where floats run out."""
    if scale == "log" and least <= 0:
        raise InputError(
            f"A log axis needs scores above 0, but they go down to {least:g}.", "use a linear or symlog axis"
        )
    if least == most:
        ends = (least - least / 2, least * 2) if least else (-0.5, 0.5)
        least, most = max(min(ends), -LARGEST), min(max(ends), LARGEST)
    share = np.arange(1, BINS) / BINS
    with np.errstate(over="ignore"):  # rounding can pass the largest float, and is clipped
        if scale == "log":
            inner = np.exp(np.log(least) * (1 - share) + np.log(most) * share)
        elif scale == "symlog":
            inner = np.sinh(np.arcsinh(least) * (1 - share) + np.arcsinh(most) * share)
        else:
            inner = least * (1 - share) + most * share
    return np.unique(np.concatenate([[least, most], inner.clip(least, most)]))


def histogram(ranking: Ranking, edges: Floats, scale: Scale) -> Histogram:
    """A bin holds the scores above its lower edge and up to its upper one; the first holds both edges."""
    stops = np.searchsorted(ranking.scores, edges[1:-1], side="right").tolist()

    def binned(counts: Ints) -> list[int]:
        return [int(np.add.reduce(counts[start:stop])) for start, stop in pairwise([0, *stops, None])]

    return {
        "scale": scale,
        "edges": edges.tolist(),
        "positives": binned(ranking.positives),
        "negatives": binned(ranking.negatives),
    }
