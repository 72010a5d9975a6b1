"""Judging a new model, on its held-out training rows or on a test file."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.decisions import Rule, decide, leave_one_out_cuts, log_odds
from gdaserve.gaussian.validation.held_out import Validated
from gdaserve.metrics.assessment import assess
from gdaserve.metrics.results import CONFIDENCE
from gdaserve.models.accounting import Resources, Rows
from gdaserve.models.data_sets import Origin, open_for_fitting
from gdaserve.models.labelled import Request, Scorer, read_labelled
from gdaserve.models.model import (
    Classifier,
    TestScores,
    Validation,
)
from gdaserve.models.privacy import blur, summaries_of
from gdaserve.models.spec import FitSettings
from gdaserve.phrases import count, quote
from gdaserve.stopping import thread_pool
from gdaserve.tables.wanted import Column, Wanted

if TYPE_CHECKING:
    from gdaserve.tables.training import TrainingTable

MOST_TEST_SCORES = 200_000  # past this a fitted file keeps summaries, to stay small


class HeldScores(NamedTuple):
    """The training rows that were scored as if new. `predicted` follows the model's rule.

    `folds` are from 1, or None in leave-one-out.
    """

    method: str
    lines: Ints
    actual: Ints
    subjects: Ints | None
    folds: Ints | None
    incomplete: int
    atypical: int
    log_odds: Floats
    predicted: Ints


def held_scores(classifier: Classifier, validated: Validated, table: "TrainingTable") -> HeldScores:
    """A cut that the fit is to choose is chosen away from each row that it decides.

    A row that has none of the chosen features is left out, as it would get no prediction.
    """
    held, groups = validated.held_out, table.subjects.groups
    is_used = ~np.all(np.isnan(table.x), axis=1)[held.rows] if table.incomplete.any() else slice(None)
    rows = held.rows[is_used]
    actual, subjects = table.y[rows], None if groups is None else groups[rows]
    odds, positive = log_odds(held.log_densities[is_used], classifier.priors), classifier.positive
    rule = classifier.decision.rule(positive)
    if goal := classifier.decision.goal:
        cuts = leave_one_out_cuts(odds[:, positive], actual == positive, subjects, goal)
        rule = Rule(positive, threshold_log_odds=cuts)
    return HeldScores(
        method=held.method + " by subject" * (subjects is not None),
        lines=table.lines[rows],
        actual=actual,
        subjects=subjects,
        folds=None if held.folds is None else held.folds[is_used],
        incomplete=int(table.incomplete[rows].sum()),
        atypical=int(validated.atypical[is_used].sum()),
        log_odds=odds,
        predicted=decide(odds, rule),
    )


def on_held_out(classifier: Classifier, scores: HeldScores, skipped: int) -> Validation:
    rows = Rows(
        used=len(scores.actual), incomplete=scores.incomplete, skipped=skipped, atypical=scores.atypical
    )
    notes = [f"{count(skipped, 'row')} had no label or nothing measured."] if skipped else []
    odds, method = scores.log_odds, scores.method
    return _validate(classifier, method, scores.actual, odds, scores.predicted, rows, notes, scores.subjects)


def on_test(
    classifier: Classifier, table: "TrainingTable", test: Origin, settings: FitSettings, resources: Resources
) -> Validation:
    seen = _shared_subjects(table, test, settings, resources) if table.subjects.column else None
    request = Request(
        target=classifier.aliases.column(classifier.target),
        guide=classifier,
        scorers=[Scorer(classifier, classifier.priors)],
        allow_atypical=settings.allow_atypical,
        is_private=not settings.public_test,
        encoding=settings.encoding,
        group=table.subjects.column if seen is not None and table.subjects.groups is not None else None,
    )
    with open_for_fitting(test) as source:
        tested = read_labelled(source, request, resources)
    odds = tested.log_odds[0]
    # A row's score does not depend on what it is scored with, so equal rows show as equal scores.
    chunks = np.array_split(table.x, 1 + table.x.size // 2_000_000)
    trained = np.concatenate(
        [classifier.score(rows, classifier.priors, is_part=True).log_odds[:, 0] for rows in chunks]
    )
    shared, notes = int(np.isin(odds[:, 0], trained).sum()), tested.notes
    if seen and table.subjects.column:
        notes.append(
            f"The test file shares {count(seen, 'subject')} with the training data, by "
            f"{quote(table.subjects.column)}. If they are the same subjects, these figures flatter the model."
        )
    if shared:
        notes.append(
            f"{shared:,} of the {count(len(odds), 'test row')} have the values of a training row. "
            "If they are the same cases, these figures flatter the model."
        )
    keep = settings.public_test and odds.size <= MOST_TEST_SCORES and not shared and not request.group
    scores = TestScores(test.digest(), tested.actual, odds) if keep else None
    predicted = decide(odds, classifier.decision.rule(classifier.positive))
    return _validate(
        classifier, "test file", tested.actual, odds, predicted, tested.rows, notes, tested.subjects, scores
    )


def _shared_subjects(
    table: "TrainingTable", test: Origin, settings: FitSettings, resources: Resources
) -> int | None:
    """None if the test file does not name its subjects."""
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
        ids = [value for values in found for value in values]
    return count_shared(table.subjects, ids) if ids else None


def _validate(
    classifier: Classifier,
    method: str,
    actual: Ints,
    odds: Floats,
    predicted: Ints,
    rows: Rows,
    notes: list[str],
    subjects: Ints | None,
    scores: TestScores | None = None,
) -> Validation:
    positive, features = classifier.positive, len(classifier.features)
    with thread_pool(1) as beside:
        coming = beside.submit(lambda: scores or summaries_of(actual, odds, features, subjects))
        assessment = assess(
            classifier.classes,
            actual,
            predicted,
            positive=positive,
            confidence=CONFIDENCE,
            log_odds=odds,
            subjects=subjects,
        )
    if not scores:
        blur(assessment, actual, odds, positive, features, subjects)
    return Validation(method, rows, notes, assessment, coming.result())
