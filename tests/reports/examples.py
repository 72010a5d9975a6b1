"""Results to report on, made by the real metrics from made-up rows."""

import numpy as np
from scipy.special import logsumexp

from gdaserve.metrics.assessment import assess, curve
from gdaserve.metrics.ranking import rank

HOSTILE = [
    "<script>alert(1)</script>",
    "$x^2$ & $\\nope{",
    "_under \"double\" 'single'",
    "bell\x07 esc\x1b[31m\nline\u202e\ud800",
    "良性 😀",
    "long " * 2000 + "end",
    "]]> --> </style> {{ 7 * 7 }}",
]


def curve_of(name, scores, positive, scale_of="log-odds", **settings):
    scores = np.asarray(scores, dtype=float)
    ranking = rank(-scores if scale_of == "lower" else scores, np.asarray(positive, dtype=bool))
    defaults = {"confidence": 0.95, "max_points": 2000, "min_sensitivity": None, "min_specificity": None}
    return curve(name, ranking, scale_of=scale_of, **defaults | settings)


def rows_of(used):
    return {"used": used, "incomplete": 0, "skipped": 0, "atypical": 0}


def roc_of(*curves, positive="M"):
    rows = rows_of(curves[0]["positives"] + curves[0]["negatives"])
    shared = {"positive": positive, "confidence": 0.95, "comparisons": [], "notes": []}
    return {**shared, "rows": rows, "curves": list(curves)}


def models(names, rows=200):
    """The curves of ever better models on the same rows."""
    random = np.random.default_rng(0)
    positive = np.arange(rows) % 3 == 0
    gaps = np.linspace(1, 3, len(names))
    scores = [gap * (random.normal(size=rows) + gap * (positive - 0.5)) - np.log(2) for gap in gaps]
    return [curve_of(name, score, positive) for name, score in zip(names, scores, strict=True)]


def of_model(classes=("B", "M"), positive="M", rows=150, name="qda", stretch=1, notes=(), **basis):
    """The evaluation of a model, and its curves."""
    actual = np.arange(rows) % len(classes)
    scores = 2 * (
        np.random.default_rng(0).normal(size=(rows, len(classes))) + 2 * np.eye(len(classes))[actual]
    )
    scores *= stretch
    log_odds = np.column_stack(
        [scores[:, k] - logsumexp(np.delete(scores, k, axis=1), axis=1) for k in range(len(classes))]
    )
    index = None if positive is None else list(classes).index(positive)
    predicted = scores.argmax(axis=1)
    if "threshold" in basis:
        predicted = np.where(1 / (1 + np.exp(-log_odds[:, index])) > basis["threshold"], index, 1 - index)
    found = assess(classes, actual, predicted, positive=index, confidence=0.95, log_odds=log_odds)
    shown = dict(enumerate(classes)) if index is None else {index: name}
    curves = [curve_of(label, log_odds[:, k], actual == k) for k, label in shown.items() if k < rows > 1]
    model = {"name": name, "version": "3f2a9c1d5e7b"}
    return _evaluation(found, model, positive, rows, basis, notes), curves


def of_score(scores, actual, threshold, direction="higher", name="perimeter_se"):
    scores, actual = np.asarray(scores, dtype=float), np.asarray(actual, dtype=int)
    sign = 1 if direction == "higher" else -1
    predicted = (sign * scores > sign * threshold).astype(int)
    ranking = rank(sign * scores, actual == 1)
    found = assess(["B", "M"], actual, predicted, positive=1, confidence=0.95, ranking=ranking)
    basis = {"score": name, "direction": direction, "threshold": threshold}
    return _evaluation(found, None, "M", len(actual), basis), [curve_of(name, scores, actual, direction)]


def of_counts(counts, classes=("B", "M"), positive="M"):
    """The evaluation of ready-made predictions with this confusion table."""
    predicted, actual = np.divmod(np.repeat(np.arange(np.size(counts)), np.ravel(counts)), len(classes))
    index = None if positive is None else list(classes).index(positive)
    found = assess(classes, actual, predicted, positive=index, confidence=0.95)
    return _evaluation(found, None, positive, len(actual), {"predicted": "guess"})


def _evaluation(found, model, positive, rows, basis, notes=()):
    basis = {"target": "diagnosis", "confidence": 0.95, **basis}
    rest = {"model": model, "positive": positive, "basis": basis, "rows": rows_of(rows), "notes": list(notes)}
    return {**found, **rest}
