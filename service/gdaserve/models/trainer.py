"""From a data set to a fitted and validated model."""

import hashlib
from dataclasses import fields, replace
from typing import TYPE_CHECKING

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.decisions import Rule, decide, log_odds
from gdaserve.gaussian.estimators import Progress, quiet
from gdaserve.gaussian.held_out import HeldOut
from gdaserve.gaussian.panels import Problem, Trial, fit_panel
from gdaserve.metrics.assessment import assess
from gdaserve.metrics.results import CONFIDENCE
from gdaserve.models.accounting import Resources, Rows
from gdaserve.models.class_names import ClassNames, usual_positive
from gdaserve.models.data_sets import DataSet, Origin, open_for_fitting, read_data_set
from gdaserve.models.features import Encoder, Feature
from gdaserve.models.guards import refuse_codes, refuse_leaks
from gdaserve.models.labelled import Request, Scorer, read_labelled
from gdaserve.models.model import (
    Classifier,
    Model,
    PanelSize,
    Selection,
    TestScores,
    Validation,
    rounded_example,
)
from gdaserve.models.privacy import blur, summaries_of
from gdaserve.models.spec import FitSettings, Spec
from gdaserve.phrases import count, quote
from gdaserve.stopping import thread_pool
from gdaserve.tables.wanted import Column, Wanted

if TYPE_CHECKING:
    from gdaserve.tables.training import TrainingTable

MOST_TEST_SCORES = 200_000  # past this a fitted file keeps summaries, to stay small
REVISION = 2  # raise it when the same spec and data would give a model that answers differently
EXAMPLE_ROWS = 10_000
EXPLAINED_NUMBERS = 20_000


def source_of(spec: Spec) -> str:
    data = Origin.of_path(spec.data).digest()
    return spec.digest(data, Origin.of_path(spec.test).digest() if spec.test else None)


def train(name: str, spec: Spec, resources: Resources, progress: Progress = quiet) -> Model:
    test = Origin.of_path(spec.test) if spec.test else None
    data_set = read_data_set(Origin.of_path(spec.data), spec, resources, progress)
    return fit_model(name, data_set, spec, test, resources, progress)


def fit_model(
    name: str,
    data_set: DataSet,
    settings: FitSettings,
    test: Origin | None,
    resources: Resources,
    progress: Progress = quiet,
) -> Model:
    """Validated on `test`, or without one on the data set's own held-out rows."""
    table = data_set.table
    source = settings.digest(data_set.digest, test.digest() if test else None)  # an absent file fails early
    counts = np.bincount(table.y, minlength=len(table.classes))
    class_names, named = ClassNames(table.classes, settings.aliases.labels), settings.positive
    positive = usual_positive(table.classes) if named is None else class_names.index(named, "positive")
    priors = class_names.priors(settings.priors, counts)
    inputs = tuple(_feature(each, table, settings) for each in table.features)
    coding, groups = Encoder(inputs, ()).coding, table.subjects.groups
    refuse_codes(table.x, table.features, {*settings.keep, *table.levels})
    refuse_leaks(table.x, table.y, groups, coding.is_text, table.features, table.vouched)
    problem = Problem(
        settings.kind, table.x, table.y, table.features, table.classes, coding, groups, settings.of_kind()
    )
    chosen, fit, held_out, trial = fit_panel(problem, settings.select, progress)
    if len(chosen) < len(inputs):
        inputs, table = tuple(inputs[at] for at in chosen), _narrowed(table, chosen)
        counts = np.bincount(table.y[~np.isnan(table.x).all(axis=1)], minlength=len(counts))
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
    )
    if test:
        validation = _on_test(classifier, table, test, settings, resources)
    else:
        validation = _on_held_out(classifier, held_out(), table)
    typical = np.flatnonzero(table.y == (counts.argmax() if positive is None else positive))[:EXAMPLE_ROWS]
    return Model(
        **{field.name: getattr(classifier, field.name) for field in fields(classifier)},
        version=hashlib.sha256(f"{source} {REVISION}".encode()).hexdigest()[:16],
        source=source,
        file=data_set.name,
        left_out=table.left_out,
        notes=table.notes,
        example=_example(classifier, table.x[typical]),
        strengths=_strengths(classifier, table),
        selection=trial and _selection(trial, problem, chosen, priors),
        validation=validation,
    )


def _feature(name: str, table: "TrainingTable", settings: FitSettings) -> Feature:
    aliases = settings.aliases.column(name).aliases
    return (
        Feature(name, "text", aliases, *table.levels[name])
        if name in table.levels
        else Feature(name, "number", aliases)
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


def _selection(trial: Trial, problem: Problem, chosen: list[int], priors: Floats) -> Selection:
    actual, sizes = problem.y[trial.rows], []
    for size, logs in trial.log_densities.items():
        odds = log_odds(logs, priors)
        losses = np.logaddexp(0, -odds[np.arange(len(actual)), actual])
        error = np.mean(odds.argmax(axis=1) != actual)
        sizes.append(
            PanelSize(features=size, error=round(float(error), 4), log_loss=round(float(losses.mean()), 3))
        )
    seen = sorted({*chosen, *np.flatnonzero(trial.times).tolist()}, key=lambda at: (-trial.times[at], at))
    times = {problem.features[at]: int(trial.times[at]) for at in seen}
    return Selection(folds=trial.folds, times_chosen=times, sizes=sizes)


def _example(classifier: Classifier, x: Floats) -> Floats:
    """The means of these rows, and their commonest texts."""
    measured = np.count_nonzero(~np.isnan(x), axis=0)
    means = np.where(measured, np.nansum(x, axis=0) / np.maximum(measured, 1), classifier.fit.centres)
    example = rounded_example(means, classifier.fit)
    for at in classifier.encoder.texts:
        example[at] = np.count_nonzero(
            x[:, at, None] == range(len(classifier.inputs[at].levels)), axis=0
        ).argmax()
    return example


def _strengths(classifier: Classifier, table: "TrainingTable") -> dict[str, float]:
    """Each feature's share of the evidence for the rows' own classes, the strongest first."""
    rows = slice(None, None, 1 + len(table.y) // max(100, EXPLAINED_NUMBERS // len(table.features)))
    shares = np.nan_to_num(
        classifier.contributions(table.x[rows], classifier.priors, table.y[rows])[0], posinf=0, neginf=0
    )
    sizes = np.abs(shares)
    sizes = np.minimum(sizes, np.quantile(sizes, 0.95, axis=0, method="higher")).mean(
        axis=0
    )  # no row may decide
    sizes = (sizes / (sizes.sum() or 1)).round(3)
    return {table.features[at]: float(sizes[at]) for at in np.argsort(-sizes, kind="stable").tolist()}


def _on_held_out(classifier: Classifier, held: HeldOut, table: "TrainingTable") -> Validation:
    chosen, skipped = slice(None) if held.rows is None else held.rows, table.skipped
    actual, incomplete = table.y[chosen], int(table.incomplete[chosen].sum())
    rows = Rows(used=len(actual), incomplete=incomplete, skipped=skipped, atypical=int(held.atypical.sum()))
    notes = [f"{count(skipped, 'row')} had no label or nothing measured."] if skipped else []
    odds = log_odds(held.log_densities, classifier.priors)
    return _validate(classifier, held.method, actual, odds, rows, notes)


def _on_test(
    classifier: Classifier, table: "TrainingTable", test: Origin, settings: FitSettings, resources: Resources
) -> Validation:
    request = Request(
        target=classifier.aliases.column(classifier.target),
        guide=classifier,
        scorers=[Scorer(classifier, classifier.priors)],
        allow_atypical=settings.allow_atypical,
        is_private=not settings.public_test,
        encoding=settings.encoding,
    )
    with open_for_fitting(test) as source:
        tested = read_labelled(source, request, resources)
    odds = tested.log_odds[0]
    # A row's score does not depend on what it is scored with, so equal rows show as equal scores.
    chunks = np.array_split(table.x, 1 + table.x.size // 2_000_000)
    trained = np.concatenate([classifier.score(rows, classifier.priors).log_odds[:, 0] for rows in chunks])
    shared, notes = int(np.isin(odds[:, 0], trained).sum()), tested.notes
    if table.subjects.column and (seen := _shared_subjects(table, test, settings, resources)):
        notes.append(
            f"The test file shares {count(seen, 'subject')} with the training data, by "
            f"{quote(table.subjects.column)}. If they are the same subjects, these figures flatter the model."
        )
    if shared:
        notes.append(
            f"{shared:,} of the {count(len(odds), 'test row')} have the values of a training row. "
            "If they are the same cases, these figures flatter the model."
        )
    keep = settings.public_test and odds.size <= MOST_TEST_SCORES and not shared
    scores = TestScores(test.digest(), tested.actual, odds) if keep else None
    return _validate(classifier, "test file", tested.actual, odds, tested.rows, notes, scores)


def _shared_subjects(
    table: "TrainingTable", test: Origin, settings: FitSettings, resources: Resources
) -> int:
    from gdaserve.tables.reader import open_table
    from gdaserve.tables.training.subjects import count_shared

    name = table.subjects.column or ""
    texts = settings.aliases.column(table.target), Column(name, required=False)
    wanted = Wanted((), texts, layout=table.layout, classes=tuple(table.classes), encoding=settings.encoding)
    with (
        open_for_fitting(test) as source,
        open_table(source, wanted, resources.limits, resources.threads) as file,
    ):
        found = file.map(lambda block: block.texts[name].values if name in block.texts else [])
        return count_shared(table.subjects, [value for values in found for value in values])


def _validate(
    classifier: Classifier,
    method: str,
    actual: Ints,
    odds: Floats,
    rows: Rows,
    notes: list[str],
    scores: TestScores | None = None,
) -> Validation:
    positive, features = classifier.positive, len(classifier.features)
    with thread_pool(1) as beside:
        coming = beside.submit(lambda: scores or summaries_of(actual, odds, features))
        predicted = decide(odds, Rule(positive))
        assessment = assess(
            classifier.classes, actual, predicted, positive=positive, confidence=CONFIDENCE, log_odds=odds
        )
    if not scores:
        blur(assessment, actual, odds, positive, features)
    return Validation(method, rows, notes, assessment, coming.result())
