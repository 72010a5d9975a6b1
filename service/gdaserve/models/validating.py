"""Judging a new model, on its held-out training rows or on a test file."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.cancellation import thread_pool
from gdaserve.gaussian.dataset import Dependence
from gdaserve.gaussian.decisions import Rule, decide, leave_one_out_cuts, log_odds
from gdaserve.gaussian.fitting import Fitted
from gdaserve.metrics.assessment import assess
from gdaserve.metrics.auc import with_interval
from gdaserve.metrics.confusion import macro
from gdaserve.metrics.held_out import HeldOutScores, overfitting_factor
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
    dependence: Dependence
    folds: Ints | None
    incomplete: int
    atypical: int
    log_odds: Floats
    predicted: Ints
    apparent: HeldOutScores


def held_scores(classifier: Classifier, fitted: Fitted, table: "TrainingTable") -> HeldScores:
    """A cut that the fit is to choose is chosen away from each row that it decides.

    A row that has none of the chosen features is left out, as it would get no prediction.
    """
    held, _, atypical = fitted.validated
    is_used = ~np.all(np.isnan(table.x), axis=1)[held.rows] if table.incomplete.any() else slice(None)
    rows = held.rows[is_used]
    actual, dependence = table.y[rows], table.dependence.take(rows)
    odds, positive = log_odds(held.log_densities[is_used], classifier.priors), classifier.positive
    rule = classifier.decision.rule(positive)
    if goal := classifier.decision.goal:
        cuts = leave_one_out_cuts(odds[:, positive], actual == positive, dependence.subjects, goal)
        rule = Rule(positive, threshold_log_odds=cuts)
    return HeldScores(
        method=held.method,
        lines=table.lines[rows],
        actual=actual,
        dependence=dependence,
        folds=None if held.folds is None else held.folds[is_used],
        incomplete=int(table.incomplete[rows].sum()),
        atypical=int(atypical[is_used].sum()),
        log_odds=odds,
        predicted=decide(odds, rule),
        apparent=HeldOutScores(log_odds(fitted.apparent[0], classifier.priors), fitted.apparent[1]),
    )


def on_held_out(classifier: Classifier, scores: HeldScores, skipped: int) -> Validation:
    rows = Rows(
        used=len(scores.actual), incomplete=scores.incomplete, skipped=skipped, atypical=scores.atypical
    )
    notes = [f"{count(skipped, 'row')} had no label or nothing measured."] if skipped else []
    odds, groups = scores.log_odds, scores.dependence.groups
    validation = _validate(
        classifier, scores.method, scores.actual, odds, scores.predicted, rows, notes, groups
    )
    return _with_held_out_aucs(validation, classifier, scores)


def _with_held_out_aucs(validation: Validation, classifier: Classifier, scores: HeldScores) -> Validation:
    """The AUCs within folds, and intervals that allow for overfitting, in place of those of a test file."""
    assert not isinstance(validation.evidence, TestScores)
    groups, is_forward = scores.dependence.groups, scores.dependence.times is not None
    held = HeldOutScores(scores.log_odds, scores.actual, groups, scores.folds, is_forward)
    is_by_folds = scores.folds is not None
    assessment, summaries = validation.assessment, list(validation.evidence)
    for at, summary in enumerate(summaries):
        if not summary:
            continue
        area, variance = summary.auc, summary.variance
        if is_by_folds:
            area, within_folds = held.auc_and_variance(at)
            variance = None if variance is None else within_folds
        variance = variance and variance * overfitting_factor(area, scores.apparent.auc(at).value)
        summaries[at] = replace(summary, auc=area, variance=variance, is_by_folds=is_by_folds)
        metric = with_interval(
            area, variance, summary.ranking.totals(), CONFIDENCE, held.degrees(at), on_logit_scale=is_by_folds
        )
        if "by_class" in assessment:
            assessment["by_class"][classifier.classes[at]]["auc"] = metric
        if at == classifier.positive:
            assessment["metrics"]["auc"] = metric.copy()
    if "by_class" in assessment:
        assessment["macro"] = macro(assessment["by_class"])
        if is_by_folds and np.ptp(scores.actual):
            assessment["metrics"]["hand_till_auc"] = held.auc_metric(None, scores.apparent, CONFIDENCE)
        if classifier.positive is None:
            assessment["metrics"]["auc"] = assessment["metrics"]["hand_till_auc"].copy()
    return replace(validation, evidence=summaries)


def on_test(
    classifier: Classifier, table: "TrainingTable", test: Origin, settings: FitSettings, resources: Resources
) -> Validation:
    column = table.subject_ids and table.subject_ids.column
    seen = _shared_subjects(table, test, settings, resources)
    request = Request(
        target=classifier.aliases.column(classifier.target),
        reference_model=classifier,
        scorers=[Scorer(classifier, classifier.priors)],
        allow_atypical=settings.allow_atypical,
        is_private=not settings.public_test,
        encoding=settings.encoding,
        group=column if seen is not None and table.dependence.subjects is not None else None,
    )
    with open_for_fitting(test) as source:
        tested = read_labelled(source, request, resources)
    odds = tested.log_odds[0]
    # A row's score does not depend on what it is scored with, so equal rows show as equal scores.
    chunks = np.array_split(table.x, 1 + table.x.size // 2_000_000)
    trained = np.concatenate(
        [classifier.score(rows, classifier.priors, is_part=True).log_odds[:, 0] for rows in chunks]
    )
    shared = int(np.isin(odds[:, 0], trained).sum())
    notes = tested.notes[len(tested.overlaps) :]  # the exact count takes the place of the estimate
    if seen and column:
        notes.append(
            f"The test file shares {count(seen, 'subject')} with the training data, by "
            f"{quote(column)}. If they are the same subjects, these figures flatter the model."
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

    if not table.subject_ids:
        return None
    name = table.subject_ids.column
    texts = settings.aliases.column(table.target), Column(name, required=False)
    wanted = Wanted((), texts, layout=table.layout, classes=tuple(table.classes), encoding=settings.encoding)
    with (
        open_for_fitting(test) as source,
        open_table(source, wanted, resources.limits, resources.threads) as file,
    ):
        found = file.map(lambda block: block.texts[name].values if name in block.texts else [])
        ids = [value for values in found for value in values]
    return table.subject_ids.count_shared(ids) if ids else None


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
