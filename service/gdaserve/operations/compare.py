"""Every kind of model, validated on the same folds."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from gdaserve.arrays import Floats
from gdaserve.errors import FitError, InputError
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.fit.kinds import KINDS, Estimator
from gdaserve.gaussian.fitting import Problem
from gdaserve.gaussian.validation.cross_validation import Progress, quiet
from gdaserve.gaussian.validation.folds import Folds
from gdaserve.gaussian.validation.held_out import HeldOut, apparent_scores, hold_out, validation_folds
from gdaserve.metrics.held_out import Average, HeldOutScores
from gdaserve.metrics.results import CONFIDENCE, Metric
from gdaserve.models.accounting import Resources
from gdaserve.models.data_sets import Origin, read_data_set
from gdaserve.models.spec import RULES, FitSettings
from gdaserve.models.training import prepare
from gdaserve.phrases import quote

if TYPE_CHECKING:
    from gdaserve.tables.training import TrainingTable

# The settings of a fit that have no bearing on a comparison.
NOT_COMPARED = ("kind", "blend", "shrinkage", "description", "public_test", "allow_atypical", *RULES)
CLOSE = 0.1  # a log loss within this share of the best one


class KindResult(TypedDict):
    """`differences` are this kind's figures less the best one's. `reason` says why it cannot be fitted."""

    metrics: NotRequired[dict[str, Metric]]
    differences: NotRequired[dict[str, Metric]]
    reason: NotRequired[str]


class KindComparison(TypedDict):
    """`best` has the least log loss, and `recommended` is the simplest kind that does about as well."""

    method: str
    rows: int
    confidence: float
    kinds: dict[str, KindResult]
    best: str
    recommended: str
    recommendation: str
    left_out: dict[str, str]
    notes: list[str]


def compare(
    origin: Origin, settings: FitSettings, resources: Resources, progress: Progress = quiet
) -> KindComparison:
    if unwanted := [name for name in NOT_COMPARED if name in settings.model_fields_set]:
        raise InputError(f"The setting {quote(unwanted[0])} does not apply to a comparison.", "leave it out")
    table = read_data_set(origin, settings, resources, progress).table
    problem, _, positive, priors = prepare(table, settings)
    folds, without_gaps = validation_folds(problem.data), _without_gap_evidence(problem, table)
    found: dict[str, _Validated] = {}
    refusals = {}
    for kind, method in KINDS.items():
        own, estimator = (
            problem if method.uses_gaps else without_gaps,
            Estimator(kind, select=settings.select),
        )
        progress(f"Cross-validating {kind}")
        try:
            meant = estimator.for_table(own.data).kind
            found[kind] = found.get(meant) or _validate(own, estimator, folds, positive, priors)
        except FitError as error:
            refusals[kind] = error
    if not found:
        raise refusals["auto"]

    best = min(found, key=lambda kind: found[kind].averages["log_loss"].value)
    kinds: dict[str, KindResult] = {}
    for kind in KINDS:
        if kind in refusals:
            kinds[kind] = {"reason": refusals[kind].cause}
        else:
            averages, of_best = found[kind].averages, found[best].averages
            differences = {name: each.minus(of_best[name], CONFIDENCE) for name, each in averages.items()}
            kinds[kind] = {"metrics": found[kind].metrics, "differences": differences}
    recommended = next(
        kind for kind in found if _is_close(kinds[kind]["differences"], of_best["log_loss"].value)
    )
    why = (
        "it has the least log loss"
        if recommended == best
        else f"it is simpler than {best}, and does about as well"
    )
    is_chance = kinds[recommended]["metrics"]["auc"].get("lower", 0) <= 0.5
    return {
        "method": found[best].held.method,
        "rows": len(found[best].held.rows),
        "confidence": CONFIDENCE,
        "kinds": kinds,
        "best": best,
        "recommended": recommended,
        "recommendation": f"Use {recommended}: {why}."
        + " But its AUC may be no better than chance." * is_chance,
        "left_out": table.left_out,
        "notes": table.notes,
    }


class _Validated(NamedTuple):
    held: HeldOut
    averages: dict[str, Average]
    metrics: dict[str, Metric]


def _validate(
    problem: Problem, estimator: Estimator, folds: Folds, positive: int | None, priors: Floats
) -> _Validated:
    """On these folds, whatever the problem's columns. It refuses what a fit would refuse."""
    data = problem.data
    log_densities, actual = apparent_scores(problem.estimate(estimator), data)
    apparent = HeldOutScores(log_odds(log_densities, priors), actual)
    folds = replace(folds, data=replace(folds.data, table=data.table, coding=data.coding))
    held = hold_out(estimator.for_table(data).fit, folds)
    dependence, odds = problem.dependence.take(held.rows), log_odds(held.log_densities, priors)
    scores = HeldOutScores(
        odds, problem.y[held.rows], dependence.groups, held.folds, dependence.times is not None
    )
    averages = {"error": scores.error(), "auc": scores.auc(positive), "log_loss": scores.log_loss()}
    metrics = {
        "error": scores.error_metric(CONFIDENCE),
        "auc": scores.auc_metric(positive, apparent, CONFIDENCE),
        "log_loss": averages["log_loss"].normal(CONFIDENCE, 0),
    }
    return _Validated(held, averages, metrics)


def _without_gap_evidence(problem: Problem, table: "TrainingTable") -> Problem:
    """The problem as a fit would give it to a kind for which a gap is never evidence."""
    from gdaserve.tables.training.selection import is_mostly_missing

    if not len(problem.coding.indicators):
        return problem
    is_kept = ~is_mostly_missing(problem.x) | np.isin(table.features, table.vouched)
    plain = replace(problem, coding=Coding(problem.coding.levels.tolist()))
    return plain.of_features(np.flatnonzero(is_kept).tolist())


def _is_close(differences: dict[str, Metric], least_loss: float) -> bool:
    loss = differences["log_loss"]
    is_worse = loss["lower"] > 0 or differences["error"]["lower"] > 0 or differences["auc"]["upper"] < 0
    return not is_worse and (loss["value"] or 0) <= CLOSE * least_loss
