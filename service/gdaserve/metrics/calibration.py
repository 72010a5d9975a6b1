"""Whether the posteriors mean what they say: calibration, net benefit, the Brier score and the log loss."""

from itertools import pairwise

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.decisions import posteriors
from gdaserve.metrics.intervals import FEW_SUBJECTS, Count, normal_limits, per_subject, rate, undefined
from gdaserve.metrics.logistic import Estimate, fit_line
from gdaserve.metrics.ranking import LARGEST, Ranking, blocks
from gdaserve.metrics.results import Calibration, CalibrationBin, Metric, NetBenefit

TENTHS = np.arange(11) / 10
ONE_CLASS = "It needs both positive and negative rows."
NO_SLOPE = "The log-odds determine no finite slope, as when those of the classes do not overlap."
NO_INTERCEPT = "The posteriors are all so near 0 or 1 that they determine no intercept."

THRESHOLDS = np.arange(1, 100) / 100


def calibration(
    ranking: Ranking,
    chances: Floats,
    confidence: float,
    line: tuple[Estimate | None, Estimate | None] | None = None,
    edges: Floats = TENTHS,
    degrees: float | None = None,
) -> Calibration:
    """`chances` are the posteriors of the ranking's log-odds; a summary brings its `line` and `degrees`."""
    slope, intercept = line or fit_line(ranking)
    degrees = ranking.degrees if degrees is None else degrees
    both = all(ranking.totals())
    return {
        "bins": _table(ranking, chances, edges, confidence),
        "slope": _coefficient(slope, confidence, degrees, NO_SLOPE if both else ONE_CLASS),
        "intercept": _coefficient(intercept, confidence, degrees, NO_INTERCEPT if both else ONE_CLASS),
    }


def _table(ranking: Ranking, chances: Floats, edges: Floats, confidence: float) -> list[CalibrationBin]:
    """The bins that hold any rows."""
    stops = [0, *np.searchsorted(chances, edges[1:], side="right").tolist()]
    bins: list[CalibrationBin] = []
    for (start, end), (first, stop) in zip(pairwise(edges.tolist()), pairwise(stops), strict=True):
        counts = ranking.positives[first:stop] + ranking.negatives[first:stop]
        if rows := int(counts.sum()):
            mean = float(np.einsum("i,i", chances[first:stop], counts)) / rows
            share: tuple[Count, Count] = int(ranking.positives[first:stop].sum()), rows
            if members := ranking.members:
                inside = (first <= members.places) & (members.places < stop)
                share = (
                    per_subject(inside & members.positive, members.subjects),
                    per_subject(inside, members.subjects),
                )
            observed = rate(*share, confidence)
            bins.append({"start": start, "end": end, "rows": rows, "predicted": mean, "observed": observed})
    return bins


def _coefficient(estimate: Estimate | None, confidence: float, degrees: float, reason: str) -> Metric:
    if estimate is None:
        return undefined(reason)
    if not degrees:
        return {"value": estimate.value, "reason": FEW_SUBJECTS}
    lower, upper = normal_limits(estimate.value, estimate.error, confidence, degrees=degrees)
    return {"value": estimate.value, "lower": lower, "upper": upper}


def net_benefit(ranking: Ranking, chances: Floats) -> NetBenefit:
    """True positives minus false positives weighted by the threshold's odds, per row."""
    tp, fp = ranking.tallies()
    points = len(chances) - np.searchsorted(chances, THRESHOLDS, side="right")
    odds = THRESHOLDS / (1 - THRESHOLDS)
    rows = tp[-1] + fp[-1]
    return {
        "threshold": THRESHOLDS.tolist(),
        "model": ((tp[points] - fp[points] * odds) / rows).tolist(),
        "treat_all": ((tp[-1] - fp[-1] * odds) / rows).tolist(),
    }


def losses(log_odds: Floats, actual: Ints) -> dict[str, Metric]:
    """The Brier score is one class's mean squared error when there are two, and else the sum over all.

    The log loss is the mean of −ln(posterior of the true class). Taken from log-odds, it needs no clipping.
    """
    rows, classes = log_odds.shape
    squares = half_loss = 0.0
    for part in blocks(rows, classes // 2):
        block = log_odds[part]
        true = np.arange(0, block.size, classes) + actual[part]
        own = block.take(true)
        if classes == 2:
            errors = posteriors(-own)
        else:
            errors = posteriors(block.ravel())
            errors[true] -= 1
        squares += float(np.square(errors).sum())
        # Halved and divided before they are summed, so that no sum overflows.
        surprises = np.log1p(np.exp(-np.abs(own))) - np.minimum(own, 0)
        half_loss += float((surprises / (2 * rows)).sum())
    return {"brier": {"value": squares / rows}, "log_loss": {"value": min(2 * half_loss, LARGEST)}}
