"""Everything that predictions, scores and true classes say about a classifier, put together."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.cancellation import checkpoint
from gdaserve.errors import InputError, Remedy
from gdaserve.gaussian.decisions import posteriors
from gdaserve.metrics.auc import auc, multiclass_aucs, with_interval
from gdaserve.metrics.bootstrap import add_bands
from gdaserve.metrics.calibration import TENTHS, calibration, losses, net_benefit
from gdaserve.metrics.confusion import (
    Decisions,
    Outcomes,
    against_rest,
    agreement,
    confusion,
    cross_tabulate,
    likelihood_ratios,
    macro,
    mcc,
    predictive_values,
    rates,
)
from gdaserve.metrics.curves import (
    HIGH_SPECIFICITY,
    average_precision,
    best_point,
    chances_of,
    even_edges,
    histogram,
    midpoints,
    natural_scale,
    partial_area,
    posterior_cuts,
    precision_recall,
    standardise,
    thin,
)
from gdaserve.metrics.intervals import repeated, undefined
from gdaserve.metrics.ranking import Ranking, rank, require_both_classes
from gdaserve.metrics.results import Assessment, Best, Calibration, Curve, Histogram, Metric, Points, Scale
from gdaserve.metrics.summary import NO_SUBJECTS, Summary, edge_below, grid

NO_SCORES = "It needs scores, and ready-made predictions have none."
NO_POSTERIORS = "It needs posteriors, which only a model gives."

ScaleOf = Literal["log-odds", "higher", "lower"]


def assess(
    classes: Sequence[str],
    actual: Ints,
    predicted: Ints,
    *,
    positive: int | None,
    confidence: float,
    prevalence: float | None = None,
    log_odds: Floats | None = None,
    ranking: Ranking | None = None,
    subjects: Ints | None = None,
) -> Assessment:
    """Judge `predicted` against `actual`, which both index `classes`.

    `log_odds` (rows × classes, each class against the rest) comes from a model. `ranking` is the positive
    class's: that of a score column, or the model's own if the caller has it already. `subjects` numbers
    each row's subject from 0, for the intervals and tests; a `ranking` has to be made with them too.
    """
    _check(len(actual), positive, prevalence)
    table = cross_tabulate(actual, predicted, len(classes))
    subjects = repeated(subjects)
    decisions = None if subjects is None else Decisions(actual, predicted, subjects)
    metrics = agreement(table, confidence, decisions)
    result = Assessment(confusion=confusion(classes, table, positive), metrics=metrics)

    if positive is not None:
        if ranking is None and log_odds is not None:
            ranking = rank(log_odds[:, positive], actual == positive, subjects)
        outcomes = against_rest(table, positive, decisions)
        metrics |= rates(outcomes, confidence) | likelihood_ratios(outcomes, confidence)
        if prevalence is not None:
            metrics |= predictive_values(outcomes, prevalence, confidence)
        metrics["auc"] = undefined(NO_SCORES) if ranking is None else auc(ranking, confidence)
        if ranking is not None and log_odds is not None:
            chances = chances_of(ranking.scores)
            result["calibration"] = calibration(ranking, chances, confidence)
            result["net_benefit"] = net_benefit(ranking, chances)

    if len(classes) > 2:
        if log_odds is None:
            overall, each = undefined(NO_POSTERIORS), [undefined(NO_POSTERIORS) for _ in classes]
            if positive is not None and ranking is not None:
                each[positive] = metrics["auc"].copy()
        else:
            overall, each = multiclass_aucs(log_odds, actual, confidence)
            if subjects is not None:
                each = [
                    auc(rank(odds, actual == at, subjects), confidence) for at, odds in enumerate(log_odds.T)
                ]
        metrics.setdefault("auc", overall.copy())
        metrics["hand_till_auc"] = overall
        result["by_class"] = {
            label: _of_class(against_rest(table, index, decisions), each[index], confidence)
            for index, label in enumerate(classes)
        }
        result["macro"] = macro(result["by_class"])

    if log_odds is None:
        metrics |= {"brier": undefined(NO_POSTERIORS), "log_loss": undefined(NO_POSTERIORS)}
    else:
        metrics |= losses(log_odds, actual)
    return result


def _of_class(outcomes: Outcomes, area: Metric, confidence: float) -> dict[str, Metric]:
    checkpoint()
    return {
        **rates(outcomes, confidence),
        **likelihood_ratios(outcomes, confidence),
        "auc": area,
        "mcc": mcc(outcomes.table()),
    }


def _check(rows: int, positive: int | None, prevalence: float | None) -> None:
    if not rows:
        raise InputError("There is no row to judge.", "give rows that have a label")
    if prevalence is not None and positive is None:
        raise InputError("A prevalence is that of one class.", Remedy("name one with {}", "positive"))
    if prevalence is not None and not 0 < prevalence < 1:
        raise InputError(f"The prevalence is {prevalence:g}.", "give a share above 0 and below 1")


def curve(
    name: str,
    source: Ranking | Summary,
    *,
    scale_of: ScaleOf,
    confidence: float,
    max_points: int,
    min_sensitivity: float | None,
    min_specificity: float | None,
    specificity_range: tuple[float, float] = HIGH_SPECIFICITY,
    axis: Scale | None = None,
    bands: bool = False,
) -> Curve:
    """The curve of a model's log-odds, or of a column in which higher or lower means positive.

    For "lower", `source` ranks the negated column, and the result is in the column's own units.
    """
    ranking = source.ranking if isinstance(source, Summary) else source
    positives, negatives = ranking.totals()
    require_both_classes(positives, negatives)
    bars = _histogram(source, scale_of, axis)

    tp, fp = ranking.tallies()
    chosen, rule = best_point(tp, fp, min_sensitivity, min_specificity)
    shown = thin(tp, fp, chosen, max_points)
    if isinstance(source, Summary):
        _require_kept(specificity_range)
        degrees = math.inf if source.degrees is None else source.degrees
        area = with_interval(
            source.auc,
            source.variance,
            (positives, negatives),
            confidence,
            degrees,
            on_logit_scale=source.is_by_folds,
        )
        partial, precision = source.partial_auc, source.average_precision
        if min_sensitivity is not None or min_specificity is not None:
            rule += "; chosen from the rounded cuts that the model keeps"
    else:
        area = auc(ranking, confidence)
        partial, precision = partial_area(tp, fp, specificity_range), average_precision(tp, fp)
    tp, fp = tp[shown], fp[shown]

    cuts = _cuts(source, shown[:-1])
    at = int(np.searchsorted(shown, chosen))
    thresholds = _listed(0.0 - cuts if scale_of == "lower" else cuts)
    points = Points(threshold=thresholds, fpr=(fp / negatives).tolist(), tpr=(tp / positives).tolist())
    best = Best(
        threshold=thresholds[at],
        sensitivity=int(tp[at]) / positives,
        specificity=(negatives - int(fp[at])) / negatives,
        rule=rule,
    )
    result = Curve(
        name=name,
        source="model" if scale_of == "log-odds" else "column",
        direction="lower" if scale_of == "lower" else "higher",
        positives=positives,
        negatives=negatives,
        auc=area,
        partial_auc=standardise(partial, specificity_range),
        average_precision=precision,
        best=best,
        points=points,
        precision_recall=precision_recall(tp, fp),
        histogram=bars,
    )
    if scale_of == "log-odds":
        as_posteriors, result["calibration"] = _of_posteriors(source, shown[:-1], cuts, confidence)
        points["threshold_log_odds"], points["threshold"] = thresholds, _listed(as_posteriors)
        best["threshold_log_odds"], best["threshold"] = thresholds[at], points["threshold"][at]
    if bands:
        add_bands(result, source, chosen, confidence)
    return result


def _cuts(source: Ranking | Summary, points: Ints) -> Floats:
    return source.gaps(points)[1] if isinstance(source, Summary) else midpoints(source.scores, points)


def _listed(cuts: Floats) -> list[float | None]:
    """The thresholds, and none for the last point: the rows give no number below their lowest score."""
    return [*(None if math.isnan(cut) else cut for cut in cuts.tolist()), None]


def _of_posteriors(
    source: Ranking | Summary, points: Ints, cuts: Floats, confidence: float
) -> tuple[Floats, Calibration]:
    """What only a model has: its cuts as posteriors, and its calibration."""
    if isinstance(source, Ranking):
        chances = chances_of(source.scores)
        return posterior_cuts(chances, points, cuts), calibration(source, chances, confidence)
    # Bins that end on the grid have exact counts. A row's posterior is taken from the middle of its cell.
    edges = TENTHS.copy()
    edges[1:-1] = posteriors(np.log(TENTHS[1:-1] / (1 - TENTHS[1:-1])).round(1))
    scores = source.ranking.scores
    chances = posteriors(edge_below(scores) / 2 + scores / 2)
    bins = calibration(source.ranking, chances, confidence, source.line(), edges, source.degrees)
    if source.degrees is not None:
        for each in bins["bins"]:
            each["observed"] = {"value": each["observed"]["value"], "reason": NO_SUBJECTS}
    return source.posterior_cuts(points), bins


def _histogram(source: Ranking | Summary, scale_of: ScaleOf, axis: Scale | None) -> Histogram:
    ranking = source.ranking if isinstance(source, Summary) else source
    if scale_of == "lower":
        ranking = ranking.mirrored()
    scale = axis or natural_scale(ranking, log_odds=scale_of == "log-odds")
    least, most = ranking.scores[[0, -1]].tolist()
    if isinstance(source, Ranking):
        return histogram(ranking, even_edges(least, most, scale), scale)
    # Only edges of the grid have exact counts.
    edges = even_edges(float(edge_below(ranking.scores)[0]), most, scale)
    return histogram(ranking, np.unique(grid()[np.searchsorted(grid(), edges)]), scale)


def _require_kept(specificity_range: tuple[float, float]) -> None:
    if tuple(specificity_range) != HIGH_SPECIFICITY:
        raise InputError(
            "A fitted model keeps its partial AUC for specificity 0.9 to 1 only.",
            "for another range, give a file",
        )
