"""From a spec to a fitted and validated model."""

import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import FitError, InputError, in_file
from gdaserve.gaussian import fitting
from gdaserve.gaussian.decisions import Rule, decide, log_odds
from gdaserve.metrics.assessment import assess
from gdaserve.metrics.results import CONFIDENCE
from gdaserve.models.classes import ClassNames
from gdaserve.models.labelled import Request, Scorer, read_labelled
from gdaserve.models.model import Classifier, Model, TestScores, Validation
from gdaserve.models.privacy import blurred, summaries_of
from gdaserve.models.rows import Resources, Rows
from gdaserve.models.spec import Spec
from gdaserve.phrases import count

MOST_TEST_SCORES = 200_000  # past this a fitted file keeps summaries, to stay small
REVISION = 2  # raise it when the same spec and data would give a model that answers differently
EXAMPLE_ROWS = 10_000


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_of(spec: Spec) -> str:
    return spec.digest(file_digest(spec.data), file_digest(spec.test) if spec.test else None)


def train(name: str, spec: Spec, resources: Resources, progress: fitting.Progress = lambda _: None) -> Model:
    from gdaserve.tables.training import read_training  # loading fitted models needs no pyarrow

    for path in filter(None, [spec.data, spec.test]):
        if path.exists() and not path.is_file():
            raise FitError(f"{path} is not a plain file. Name a file, not a folder or a pipe.")
    with ThreadPoolExecutor(1) as beside, _reading(spec.data) as file:
        coming = beside.submit(source_of, spec)
        table = read_training(
            file,
            target=spec.aliases.column(spec.target),
            features=[spec.aliases.column(feature) for feature in spec.features] if spec.features else None,
            exclude=spec.exclude,
            label_aliases=spec.aliases.labels,
            encoding=spec.encoding,
            limits=resources.limits,
            threads=resources.threads,
            progress=progress,
        )
    source = coming.result()  # an absent test file is reported before the long part
    counts = np.bincount(table.y, minlength=len(table.classes))
    class_names = ClassNames(table.classes, spec.aliases.labels)
    positive = _usual_positive(table.classes)
    if spec.positive is not None:
        positive = class_names.index(spec.positive, "positive")
    priors = class_names.priors(spec.priors, counts)
    settings: dict[str, Any] = {
        "features": table.features,
        "classes": table.classes,
        "priors": priors,
        "progress": progress,
        "blend": spec.blend,
        "shrinkage": spec.shrinkage,
    }
    fit = fitting.fit(spec.kind, table.x, table.y, **settings)
    classifier = Classifier(
        name=name,
        kind=spec.kind,
        features=tuple(table.features),
        classes=tuple(table.classes),
        positive=positive,
        priors=priors,
        counts=counts,
        fit=replace(fit, trial=None, sample=None),  # a model keeps nothing of single training rows
        target=table.target,
        layout=table.layout,
        aliases=spec.aliases,
    )
    if spec.test:
        validation = _test(classifier, table.x, spec.test, spec, resources)
    else:
        held = fitting.held_out(spec.kind, table.x, table.y, fit, **settings)
        actual = table.y if held.rows is None else table.y[held.rows]
        skipped = table.unlabelled + table.incomplete
        rows = Rows(used=len(actual), incomplete=0, skipped=skipped, atypical=int(held.atypical.sum()))
        notes = [f"{count(skipped, 'row')} had no label or lacked a feature."] if skipped else []
        validation = _validate(
            classifier, held.method, actual, log_odds(held.log_densities, priors), rows, notes
        )
    return Model(
        **{field.name: getattr(classifier, field.name) for field in fields(classifier)},
        version=hashlib.sha256(f"{source} {REVISION}".encode()).hexdigest()[:16],
        source=source,
        file=spec.data.name,
        left_out=table.left_out,
        notes=table.notes,
        example=_example(classifier, table.x, table.y),
        validation=validation,
    )


def _usual_positive(classes: Sequence[str]) -> int | None:
    """The later of two, as in R's glm: 1, M, yes, true. Only a plus sign sorts before its opposite."""
    if len(classes) != 2:
        return None
    return 0 if classes[0].replace("+", "-") == classes[1] else 1


@contextmanager
def _reading(path: Path) -> Iterator[BinaryIO]:
    """Open a data file, and put its name to whatever is wrong with it."""
    try:
        with in_file(path), path.open("rb") as file:
            yield file
    except InputError as error:  # the reader also offers options that only a request has
        error.remedies = [each for each in error.remedies if each.option in (None, *Spec.model_fields)]
        raise


def _test(classifier: Classifier, x: Floats, path: Path, spec: Spec, resources: Resources) -> Validation:
    request = Request(
        target=classifier.aliases.column(classifier.target),
        guide=classifier,
        scorers=[Scorer(classifier, classifier.priors)],
        allow_atypical=spec.allow_atypical,
        is_private=not spec.public_test,
        encoding=spec.encoding,
    )
    with _reading(path) as file:
        tested = read_labelled(file, request, resources)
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
    keep = spec.public_test and odds.size <= MOST_TEST_SCORES and not shared
    scores = TestScores(file_digest(path), tested.actual, odds) if keep else None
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
    positive = classifier.positive
    with ThreadPoolExecutor(1) as beside:
        coming = beside.submit(lambda: scores or summaries_of(actual, odds))
        predicted = decide(odds, Rule(positive))
        assessment = assess(
            classifier.classes, actual, predicted, positive=positive, confidence=CONFIDENCE, log_odds=odds
        )
    return Validation(method, rows, notes, assessment if scores else blurred(assessment), coming.result())


def _example(classifier: Classifier, x: Floats, y: Ints) -> Floats:
    """The mean of the positive class, or of the largest, with no more digits than matter."""
    chosen = classifier.counts.argmax() if classifier.positive is None else classifier.positive
    means = x[np.flatnonzero(y == chosen)[:EXAMPLE_ROWS]].mean(axis=0)
    digits = 3 - np.floor(np.log10(classifier.fit.spreads)).astype(int)
    return np.array([round(mean, digit) for mean, digit in zip(means.tolist(), digits.tolist(), strict=True)])
