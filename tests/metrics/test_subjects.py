"""Intervals that count subjects: their coverage by simulation, and what they withhold."""

from collections import Counter

import numpy as np
import orjson
import pytest
from scipy.special import ndtr

from gdaserve.metrics.assessment import assess
from gdaserve.metrics.auc import area_and_variance, compare, compare_unpaired
from gdaserve.metrics.ranking import rank
from gdaserve.models.privacy import summaries_of
from tests.metrics.cases import curve_of

GAP = 1.2
RATE, AUC = ndtr(GAP / 2), ndtr(GAP / 2**0.5)
TRUTH = {"accuracy": RATE, "sensitivity": RATE, "ppv": RATE, "lr_positive": RATE / (1 - RATE), "auc": AUC}


def visits(random, people=60, mixed=False):
    """2 to 8 rows a subject, who has 70% of the variance. Both scores are true log-odds."""
    subjects = np.repeat(np.arange(people), random.integers(2, 9, people))
    positive = random.random(people)[subjects] < 0.5
    if mixed:
        positive ^= random.random(len(subjects)) < 0.25
    noise = 0.7**0.5 * random.normal(size=(2, people))[:, subjects]
    noise += 0.3**0.5 * random.normal(size=noise.shape)
    return GAP * (noise + GAP * (positive - 0.5)), positive, subjects


def judged(scores, positive, subjects):
    actual, predicted, odds = (
        positive.astype(int),
        (scores > 0).astype(int),
        np.column_stack([-scores, scores]),
    )
    return assess("ab", actual, predicted, positive=1, confidence=0.95, log_odds=odds, subjects=subjects)


def coverage(mixed, by_subject, trials=1000):
    random, held = np.random.default_rng(0), Counter()
    for _ in range(trials):
        scores, positive, subjects = visits(random, mixed=mixed)
        half = np.arange(len(subjects)) % 2 == 0 if mixed else subjects % 2 == 0
        given = subjects if by_subject else None
        result = judged(scores[0], positive, given)
        halves = [
            rank(scores[0][at], positive[at], subjects[at] if by_subject else None) for at in (half, ~half)
        ]
        found = result["metrics"] | result["calibration"]
        (found["paired"],) = compare("ab", scores, positive, 0.95, rank(scores[0], positive, given).members)
        found["unpaired"] = compare_unpaired("a", "b", *halves, 0.95)
        for name, truth in (TRUTH | {"slope": 1, "intercept": 0, "paired": 0, "unpaired": 0}).items():
            held[name] += found[name]["lower"] <= truth <= found[name]["upper"]
        held["mcnemar"] += found["mcnemar_p_value"]["value"] > 0.05
    return {name: times / trials for name, times in held.items()}


@pytest.mark.parametrize("mixed", [False, True])
def test_intervals_cover_when_they_count_subjects(mixed):
    assert all(0.92 <= share <= 0.99 for share in coverage(mixed, True).values()), coverage(mixed, True)


def test_they_do_not_when_they_count_rows():
    assert max(coverage(False, False, 200).values()) < 0.85


def test_a_row_for_each_subject_changes_nothing():
    scores, positive, _ = visits(np.random.default_rng(0))
    own = np.arange(len(positive))
    assert judged(scores[0], positive, own) == judged(scores[0], positive, None)
    plain = area_and_variance(rank(scores[0], positive))
    assert area_and_variance(rank(scores[0], positive, own)) == pytest.approx(plain)


@pytest.mark.parametrize("confidence", [0.95, 0.999999])
def test_a_handful_of_subjects_gives_numbers_or_reasons(confidence):
    random = np.random.default_rng(0)
    for _ in range(300):
        rows, classes = random.integers(1, 12), random.integers(2, 4)
        odds, actual = random.normal(size=(rows, classes)).round(), random.integers(classes, size=rows)
        result = assess(
            "abc"[:classes],
            actual,
            odds.argmax(axis=1),
            positive=1,
            confidence=confidence,
            prevalence=0.1,
            log_odds=odds,
            subjects=random.integers(3, size=rows),
        )
        assert orjson.loads(orjson.dumps(result)) == result  # NaN and infinity would come back as null
        for metric in result["metrics"].values():
            assert metric["value"] is not None or metric["reason"]
            assert "lower" not in metric or metric["lower"] <= metric["value"] <= metric["upper"]


@pytest.mark.parametrize("features", [1, 2])
def test_a_summary_keeps_the_intervals_by_subject_and_withholds_the_rest(features):
    (scores, _), positive, subjects = visits(np.random.default_rng(0))
    summary = summaries_of(positive.astype(int), np.column_stack([-scores, scores]), features, subjects)[1]
    curve, whole = curve_of(summary, scale_of="log-odds", bands=True), judged(scores, positive, subjects)
    assert curve["auc"] == whole["metrics"]["auc"]
    assert curve["calibration"]["slope"] == whole["calibration"]["slope"]
    assert "band" not in curve
    withheld = [*curve["intervals"].values(), *(each["observed"] for each in curve["calibration"]["bins"])]
    assert all("subject" in metric["reason"] and "lower" not in metric for metric in withheld)
