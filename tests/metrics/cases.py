"""Seeded scores, and short ways to call the two entry points."""

import math

import numpy as np

from gdaserve.gaussian.decisions import posteriors
from gdaserve.metrics.assessment import assess, curve
from gdaserve.metrics.ranking import LARGEST, rank

AWKWARD = [
    *(-LARGEST, -1e308, -1e200, -30_000.0, -745.0, -40.0, -1.0, -5e-324, -0.0),
    *(0.0, 5e-324, 1e-323, 1e-17, 1.0, math.nextafter(1, 2), 36.0, 36.1, 40.0, 30_000.0, 1e308, LARGEST),
]


def sample(seed, rows=None):
    """Scores and outcomes with at least two rows of each class. Odd seeds have many ties."""
    random = np.random.default_rng(seed)
    rows = rows or int(random.integers(8, 120))
    positive = random.random(rows) < random.uniform(0.1, 0.9)
    positive[:4] = True, True, False, False
    scores = random.normal(positive * random.uniform(-0.5, 3), 1.5)
    return (scores.round() if seed % 2 else scores), positive


def awkward_sample(seed):
    """Scores from the ends of the range of floats, neighbouring floats, and saturated posteriors."""
    random = np.random.default_rng(seed)
    scores = random.choice(random.choice(AWKWARD, random.integers(1, 9)), random.integers(2, 30))
    positive = random.random(len(scores)) < 0.5
    positive[:2] = True, False
    return scores, positive


def ranked(scores, labels):
    return rank(np.array(scores, dtype=float), np.array(labels, dtype=bool))


def curve_of(source, **options):
    defaults = {"scale_of": "higher", "confidence": 0.95, "max_points": 2000}
    return curve("score", source, **{**defaults, "min_sensitivity": None, "min_specificity": None, **options})


def assess_table(counts, positive=1, confidence=0.95, **options):
    """Ready-made predictions with this table of predicted (rows) against actual (columns)."""
    size = len(counts)
    predicted, actual = np.divmod(np.repeat(np.arange(size**2), np.ravel(counts)), size)
    classes = [f"c{index}" for index in range(size)]
    actual, predicted = actual.astype(np.int16), predicted.astype(np.int16)
    return assess(classes, actual, predicted, positive=positive, confidence=confidence, **options)


def assess_log_odds(scores, positive):
    scores = np.array(scores, dtype=float)
    actual, predicted = np.array(positive, dtype=np.int16), (posteriors(scores) > 0.5).astype(np.int16)
    log_odds = np.column_stack([-scores, scores])
    return assess(["no", "yes"], actual, predicted, positive=1, confidence=0.95, log_odds=log_odds)


def pair_count_auc(scores, positive):
    above, below = scores[positive][:, None], scores[~positive]
    return ((above > below).sum() + (above == below).sum() / 2) / (above.size * below.size)


def limits(metric):
    return metric["value"], metric["lower"], metric["upper"]


def assert_plain(result):
    """Only JSON's types, no NaN or infinity, a reason for each null value, and intervals around theirs."""
    assert type(result) in (dict, list, str, int, float, type(None))
    if isinstance(result, float):
        assert math.isfinite(result)
    if isinstance(result, dict):
        if "value" in result and result["value"] is None:
            assert result["reason"].endswith(".")
        if "value" in result and "lower" in result:
            assert result["lower"] <= result["value"] <= result["upper"]
        result = list(result.values())
    if isinstance(result, list):
        for item in result:
            assert_plain(item)
