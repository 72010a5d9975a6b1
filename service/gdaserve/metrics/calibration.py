"""Whether the posteriors mean what they say."""

from itertools import pairwise

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.metrics.clusters import FEW_SUBJECTS, Count, per_subject
from gdaserve.metrics.intervals import normal_limits, rate, undefined
from gdaserve.metrics.logistic import Estimate, fit_line
from gdaserve.metrics.ranking import Ranking
from gdaserve.metrics.results import Calibration, CalibrationBin, Metric

TENTHS = np.arange(11) / 10
ONE_CLASS = "It needs both positive and negative rows."
NO_SLOPE = "The log-odds determine no finite slope, as when those of the classes do not overlap."
NO_INTERCEPT = "The posteriors are all so near 0 or 1 that they determine no intercept."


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
