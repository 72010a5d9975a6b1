"""A curve's confidence band, and the intervals of the figures that are read off it."""

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.metrics.bootstrap import cell_edges, resamples
from gdaserve.metrics.clusters import FEW_SUBJECTS, Count, per_subject
from gdaserve.metrics.intervals import rate
from gdaserve.metrics.partial_auc import partial_area, standardise
from gdaserve.metrics.precision_recall import average_precision
from gdaserve.metrics.ranking import Ranking
from gdaserve.metrics.results import Curve, Metric
from gdaserve.metrics.summary import NO_SUBJECTS, Summary

PERCENTS = np.arange(101)
TOO_FEW = "The bootstrap needs at least two positive and two negative rows."
NO_SPREAD = "Every resample gives the same value, so the bootstrap has no interval for it."


def add_bands(curve: Curve, source: Ranking | Summary, best: int, confidence: float) -> None:
    """Give the curve `intervals`, and a `band` if it can have one. `best` is its recommended point."""
    ranking, partial = source.ranking if isinstance(source, Summary) else source, curve["partial_auc"]
    values = {
        "sensitivity": curve["best"]["sensitivity"],
        "specificity": curve["best"]["specificity"],
        "partial_auc": partial["value"],
        "standardised_partial_auc": partial["standardised"],
        "average_precision": curve["average_precision"],
    }
    if reason := _obstacle(source, ranking):
        curve["intervals"] = {name: {"value": value, "reason": reason} for name, value in values.items()}
        return
    specificity = partial["specificity"][0], partial["specificity"][1]

    def statistics(tp: Ints, fp: Ints) -> Floats:
        areas = partial_area(tp, fp, specificity), average_precision(tp, fp)
        return np.concatenate([areas, _heights(tp, fp)])

    tp, fp = ranking.tallies()
    edges = cell_edges(tp, fp)
    drawn = np.array([statistics(*resample) for resample in resamples(ranking, edges)])
    limits = np.quantile(drawn, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    # Merging scores into cells moves each statistic a little, and its limits with it.
    exact = np.concatenate([[values["partial_auc"], values["average_precision"]], _heights(tp, fp)])
    lower, upper = (limits + (exact - statistics(tp[edges], fp[edges]))).clip(0, 1).tolist()
    curve["band"] = {"fpr": (PERCENTS / 100).tolist(), "lower": lower[2:], "upper": upper[2:]}

    areas = [min(end[0], specificity[1] - specificity[0]) for end in (lower, upper)]
    ends = {
        "partial_auc": areas,
        "standardised_partial_auc": [standardise(area, specificity)["standardised"] for area in areas],
        "average_precision": [lower[1], upper[1]],
    }
    curve["intervals"] = _at_point(ranking, best, confidence) | {
        name: _metric(values[name], *pair) for name, pair in ends.items()
    }


def _obstacle(source: Ranking | Summary, ranking: Ranking) -> str | None:
    if isinstance(source, Summary) and source.degrees is not None:
        return NO_SUBJECTS
    if ranking.degrees < 1:
        return FEW_SUBJECTS
    return TOO_FEW if min(ranking.totals()) < 2 else None


def _heights(tp: Ints, fp: Ints) -> Floats:
    """The sensitivity at each false positive rate; where the curve rises straight up, the highest."""
    heights: Floats = np.interp(PERCENTS * fp[-1] / 100, fp, tp) / tp[-1]
    return heights


def _at_point(ranking: Ranking, point: int, confidence: float) -> dict[str, Metric]:
    cut = len(ranking.scores) - point
    right: list[Count] = [int(ranking.positives[cut:].sum()), int(ranking.negatives[:cut].sum())]
    rows: tuple[Count, Count] = ranking.totals()
    if members := ranking.members:
        called, positive, rows = members.places >= cut, members.positive, members.rows
        right = [per_subject(chosen, members.subjects) for chosen in (called & positive, ~called & ~positive)]
    return {
        "sensitivity": rate(right[0], rows[0], confidence),
        "specificity": rate(right[1], rows[1], confidence),
    }


def _metric(value: float, lower: float, upper: float) -> Metric:
    if upper - lower < 1e-12:
        return {"value": value, "reason": NO_SPREAD}
    return {"value": value, "lower": lower, "upper": upper}
