"""From a data set to a fitted and validated model."""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gdaserve import __version__
from gdaserve.arrays import Floats, row_hashes
from gdaserve.errors import FitError, Remedy
from gdaserve.gaussian.decisions import choose_cut, log_odds
from gdaserve.gaussian.fit.checks import WIDE
from gdaserve.gaussian.fit.kinds import Estimator
from gdaserve.gaussian.fit.selection import informative_gaps
from gdaserve.gaussian.fitting import Fitted, Problem
from gdaserve.gaussian.validation.cross_validation import Progress, quiet
from gdaserve.gaussian.validation.held_out import hold_out, validation_folds
from gdaserve.metrics.held_out import HeldOutScores
from gdaserve.models.accounting import Resources
from gdaserve.models.bins import training_bins
from gdaserve.models.class_names import ClassNames, usual_positive
from gdaserve.models.data_sets import DataSet, Origin, read_data_set
from gdaserve.models.features import Encoder, Feature
from gdaserve.models.file import checksum, to_plain
from gdaserve.models.guards import refuse_codes, refuse_leaks, wild_cells
from gdaserve.models.model import Classifier, Model, PanelSize, Selection, rounded_example
from gdaserve.models.overlap import sketch_of
from gdaserve.models.rules import OwnRule
from gdaserve.models.spec import RULES, FitSettings, Spec
from gdaserve.models.validating import HeldScores, held_scores, on_held_out, on_test
from gdaserve.phrases import count, names
from gdaserve.tables.wanted import NO_GROUP

if TYPE_CHECKING:
    from gdaserve.tables.training import TrainingTable

REVISION = 5  # raise it when the same spec and data would give a model that answers differently
EXAMPLE_ROWS = 10_000
MANY_TIES = 0.01  # of all pairs of rows
OTHER_PANEL_SIZES = (1, 2, 3, 5, 10, 20, 50)

OnScores = Callable[[Classifier, HeldScores], None]


class Prepared(NamedTuple):
    problem: Problem
    inputs: tuple[Feature, ...]
    positive: int | None
    priors: Floats


def source_of(spec: Spec) -> str:
    data = Origin.of_path(spec.data).digest()
    return spec.digest(data, Origin.of_path(spec.test).digest() if spec.test else None)


def train(
    name: str, spec: Spec, resources: Resources, progress: Progress = quiet, on_scores: OnScores | None = None
) -> Model:
    test = Origin.of_path(spec.test) if spec.test else None
    data_set = read_data_set(Origin.of_path(spec.data), spec, resources, progress)
    return fit_model(name, data_set, spec, test, resources, progress, on_scores)


def prepare(table: "TrainingTable", settings: FitSettings) -> Prepared:
    """What every kind is fitted on, once the guards have passed it."""
    class_names, named = ClassNames(table.classes, settings.aliases.labels), settings.positive
    positive = usual_positive(table.classes) if named is None else class_names.index(named, "positive")
    priors = class_names.priors(settings.priors, np.bincount(table.y, minlength=len(table.classes)))
    subjects = table.dependence.subjects
    with_gaps = informative_gaps(table.x, table.y, subjects) if settings.uses_gaps else []
    inputs = tuple(_feature(at, table, settings, at in with_gaps) for at in range(len(table.features)))
    coding = Encoder(inputs, ()).coding
    refuse_codes(table.x, table.features, {*settings.keep, *table.levels})
    refuse_leaks(table.x, table.y, subjects, coding.is_text, table.features, table.vouched)
    return Prepared(
        Problem(table.x, table.y, table.features, table.classes, coding, table.dependence),
        inputs,
        positive,
        priors,
    )


def fit_model(
    name: str,
    data_set: DataSet,
    settings: FitSettings,
    test: Origin | None,
    resources: Resources,
    progress: Progress = quiet,
    on_scores: OnScores | None = None,
) -> Model:
    """Validated on `test`, or without one on the data set's own held-out rows, which `on_scores` is given."""
    table = data_set.table
    source = settings.digest(data_set.digest, test.digest() if test else None)  # an absent file fails early
    problem, inputs, positive, priors = prepare(table, settings)
    decision, rows = _own_rule(settings, table.classes, positive), table.y
    by_folds = settings.group != NO_GROUP and _has_many_ties(table.x)
    fit, chosen, validated, _ = fitted = problem.fit(settings.estimator(), progress, by_folds=by_folds)
    if len(chosen) < len(inputs):
        inputs, table = tuple(inputs[at] for at in chosen), _narrowed(table, chosen)
        rows = table.y[~np.isnan(table.x).all(axis=1)]
    counts = np.bincount(rows, minlength=len(table.classes))
    classifier = Classifier(
        name=name,
        kind=settings.kind,
        inputs=inputs,
        classes=tuple(table.classes),
        positive=positive,
        priors=priors,
        counts=counts,
        fit=fit,
        target=table.target,
        layout=table.layout,
        aliases=settings.aliases,
        na_values=tuple(settings.na_values),
        decision=decision,
        sketch=sketch_of(table.x, table.dependence.subjects),
    )
    notes = table.notes + wild_cells(table.x, fit, inputs, table.lines)
    scores = held_scores(classifier, fitted, table)
    classifier, notes = _with_cut(classifier, scores, notes)
    if on_scores:
        on_scores(classifier, scores)
    if test:
        validation = on_test(classifier, table, test, settings, resources)
    else:
        validation = on_held_out(classifier, scores, table.skipped)
    typical = np.flatnonzero(table.y == (counts.argmax() if positive is None else positive))[:EXAMPLE_ROWS]
    return Model(
        **{field.name: getattr(classifier, field.name) for field in fields(classifier)},
        version=_version(source, classifier),
        source=source,
        file=data_set.name,
        digest=data_set.digest,
        release=__version__,
        left_out=table.left_out,
        notes=notes,
        description=settings.description,
        example=_example(classifier, table.x[typical]),
        strengths=(strengths := _strengths(classifier, validated.held_out.importances[chosen])),
        bins=training_bins(inputs, table.x, strengths),
        selection=_selection(problem, settings.estimator(), fitted, priors, progress),
        validation=validation,
    )


def _has_many_ties(x: Floats) -> bool:
    """Leave-one-out ranks every pair of equal rows of two classes wrongly, so such a table needs folds."""
    counts = np.unique(row_hashes(x[:: 1 + len(x) // 1000]), return_counts=True)[1]
    return bool(counts @ (counts - 1) > MANY_TIES * counts.sum() ** 2 and counts.sum() > 2 * len(counts))


def _own_rule(settings: FitSettings, classes: list[str], positive: int | None) -> OwnRule:
    if settings.costs is not None:
        return OwnRule(
            costs=tuple(ClassNames(classes, settings.aliases.labels).vector(settings.costs, "costs").tolist())
        )
    rule = OwnRule(**settings.model_dump(include={*RULES}))
    if positive is None and len(classes) > 2 and rule != OwnRule():
        raise FitError(
            f"A threshold needs a class of interest among {names(classes, 20)}.",
            Remedy("name one with {}", "positive"),
        )
    return rule


def _with_cut(classifier: Classifier, scores: HeldScores, notes: list[str]) -> tuple[Classifier, list[str]]:
    if not (goal := classifier.decision.goal):
        return classifier, notes
    is_positive = scores.actual == classifier.positive
    cut = choose_cut(scores.log_odds[:, classifier.positive], is_positive, scores.dependence.subjects, goal)
    settled: dict[str, Any] = {"threshold_log_odds": cut}
    if not goal.rank(cases := goal.cases(is_positive, scores.dependence.subjects)):
        settled[goal.name] = promised = math.floor(1000 * cases / (cases + 1)) / 1000
        what = goal.name.removeprefix("min_")
        notes = [
            *notes,
            f"{count(cases, 'case')} are too few to promise a {what} of {goal.share:g}. The cut lies "
            f"beyond them all, which promises {promised:g} on average.",
        ]
    return replace(classifier, decision=replace(classifier.decision, **settled)), notes


def _feature(at: int, table: "TrainingTable", settings: FitSettings, has_informative_gaps: bool) -> Feature:
    name = table.features[at]
    feature = Feature(name, "number", settings.aliases.column(name).aliases)
    if levels := table.levels.get(name):
        feature = replace(feature, type="text", levels=levels.names, pool=levels.pool)
    if has_informative_gaps:
        shares = np.bincount(table.y, np.isnan(table.x[:, at])) / np.bincount(table.y)
        feature = replace(feature, gap_shares=tuple(shares.round(4).tolist()))
    return feature


def _version(source: str, classifier: Classifier) -> str:
    """A mixture's training amplifies rounding, so its parameters count: processors may differ in them."""
    density = classifier.fit.density
    return checksum([source, REVISION, density.pooling and to_plain(density)])[:16]


def _example(classifier: Classifier, x: Floats) -> Floats:
    """The means of these rows, and their commonest texts."""
    measured = np.count_nonzero(~np.isnan(x), axis=0)
    means = np.where(measured, np.nansum(x, axis=0) / np.maximum(measured, 1), classifier.fit.centres)
    example = rounded_example(means, classifier.fit)
    for at in classifier.encoder.texts:
        is_level = x[:, at, None] == range(len(classifier.inputs[at].levels))
        example[at] = np.count_nonzero(is_level, axis=0).argmax()
    return example


def _strengths(classifier: Classifier, importances: Floats) -> dict[str, float]:
    """Each feature's share of the importances, the strongest first. One that does harm has none."""
    gains = np.maximum(importances, 0)
    shares = (gains / (gains.sum() or 1)).round(3)
    return {classifier.features[at]: float(shares[at]) for at in np.argsort(-importances, kind="stable")}


def _selection(
    problem: Problem, estimator: Estimator, fitted: Fitted, priors: Floats, progress: Progress
) -> Selection | None:
    """How often each feature was chosen, and the validation of a few other sizes up to twice this one."""
    if not (size := estimator.select):
        return None
    smaller = [each for each in OTHER_PANEL_SIZES if each < size][-4:]
    estimator, folds = estimator.for_table(problem.data), validation_folds(problem.data)
    own, sizes = fitted.validated.held_out, []
    for each in sorted({*smaller, size, min(2 * size, len(problem.features), max(size, WIDE))}):
        progress(f"Cross-validating a panel of {count(each, 'feature')}")
        held = own if each == size else hold_out(replace(estimator, select=each).fit, folds)
        scores = HeldOutScores(log_odds(held.log_densities, priors), problem.y[held.rows])
        error, loss = scores.error().value, scores.log_loss().value
        sizes.append(PanelSize(features=each, error=round(error, 4), log_loss=round(loss, 3)))
    times = own.times_chosen
    seen = sorted({*fitted.features, *np.flatnonzero(times).tolist()}, key=lambda at: (-times[at], at))
    return Selection(
        folds=folds.used, times_chosen={problem.features[at]: int(times[at]) for at in seen}, sizes=sizes
    )


def _narrowed(table: "TrainingTable", chosen: list[int]) -> "TrainingTable":
    x, features = table.x.take(chosen, axis=1), [table.features[at] for at in chosen]
    unused = set(table.features).difference(features)
    left_out = table.left_out | {name: "not selected" for name in table.features if name in unused}
    skipped = table.skipped + int(np.isnan(x).all(axis=1).sum())
    return replace(
        table,
        x=x,
        features=features,
        left_out=left_out,
        incomplete=np.count_nonzero(np.isnan(x), axis=1) > 0,
        skipped=skipped,
    )
