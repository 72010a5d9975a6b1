"""From a data set to a fitted and validated model."""

import hashlib
from dataclasses import fields

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian import fitting
from gdaserve.gaussian.decisions import Rule, decide, log_odds
from gdaserve.gaussian.estimators import Progress, quiet
from gdaserve.gaussian.held_out import HeldOut
from gdaserve.metrics.assessment import assess
from gdaserve.metrics.results import CONFIDENCE
from gdaserve.models.accounting import Resources, Rows
from gdaserve.models.class_names import ClassNames, usual_positive
from gdaserve.models.data_sets import DataSet, Origin, open_for_fitting, read_data_set
from gdaserve.models.features import Feature
from gdaserve.models.labelled import Request, Scorer, read_labelled
from gdaserve.models.model import Classifier, Model, TestScores, Validation, rounded_example
from gdaserve.models.privacy import blur, summaries_of
from gdaserve.models.spec import FitSettings, Spec
from gdaserve.phrases import count
from gdaserve.stopping import thread_pool

MOST_TEST_SCORES = 200_000  # past this a fitted file keeps summaries, to stay small
REVISION = 2  # raise it when the same spec and data would give a model that answers differently
EXAMPLE_ROWS = 10_000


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
    fit, held_out = fitting.fit(
        settings.kind, table.x, table.y, table.features, table.classes, progress, **settings.of_kind()
    )
    classifier = Classifier(
        name=name,
        kind=settings.kind,
        inputs=tuple(Feature(each, aliases=settings.aliases.column(each).aliases) for each in table.features),
        classes=tuple(table.classes),
        positive=positive,
        priors=priors,
        counts=counts,
        fit=fit,
        target=table.target,
        layout=table.layout,
        aliases=settings.aliases,
    )
    if test:
        validation = _on_test(classifier, table.x, test, settings, resources)
    else:
        validation = _on_held_out(classifier, held_out(), table.y, table.unlabelled + table.incomplete)
    typical = np.flatnonzero(table.y == (counts.argmax() if positive is None else positive))[:EXAMPLE_ROWS]
    return Model(
        **{field.name: getattr(classifier, field.name) for field in fields(classifier)},
        version=hashlib.sha256(f"{source} {REVISION}".encode()).hexdigest()[:16],
        source=source,
        file=data_set.name,
        left_out=table.left_out,
        notes=table.notes,
        example=rounded_example(table.x[typical].mean(axis=0), fit),
        validation=validation,
    )


def _on_held_out(classifier: Classifier, held: HeldOut, y: Ints, skipped: int) -> Validation:
    actual = y if held.rows is None else y[held.rows]
    rows = Rows(used=len(actual), incomplete=0, skipped=skipped, atypical=int(held.atypical.sum()))
    notes = [f"{count(skipped, 'row')} had no label or lacked a feature."] if skipped else []
    odds = log_odds(held.log_densities, classifier.priors)
    return _validate(classifier, held.method, actual, odds, rows, notes)


def _on_test(
    classifier: Classifier, x: Floats, test: Origin, settings: FitSettings, resources: Resources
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
    chunks = np.array_split(x, 1 + x.size // 2_000_000)
    trained = np.concatenate([classifier.score(rows, classifier.priors).log_odds[:, 0] for rows in chunks])
    shared, notes = int(np.isin(odds[:, 0], trained).sum()), tested.notes
    if shared:
        notes.append(
            f"{shared:,} of the {count(len(odds), 'test row')} have the values of a training row. "
            "If they are the same cases, these figures flatter the model."
        )
    keep = settings.public_test and odds.size <= MOST_TEST_SCORES and not shared
    scores = TestScores(test.digest(), tested.actual, odds) if keep else None
    return _validate(classifier, "test file", tested.actual, odds, tested.rows, notes, scores)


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
