"""The rates of one class against the rest."""

from gdaserve.metrics.confusion import Outcomes
from gdaserve.metrics.intervals import rate, undefined
from gdaserve.metrics.results import Metric

NO_POSITIVES = "No row is positive."
NO_NEGATIVES = "No row is negative."
NONE_CALLED_POSITIVE = "No row is predicted positive."
NONE_CALLED_NEGATIVE = "No row is predicted negative."


def rates(outcomes: Outcomes, confidence: float) -> dict[str, Metric]:
    tp, fp, fn, tn = outcomes
    rows, positives, negatives = tp + fp + fn + tn, tp + fn, fp + tn
    precision = rate(tp, tp + fp, confidence, NONE_CALLED_POSITIVE)
    return {
        "sensitivity": rate(tp, positives, confidence, NO_POSITIVES),
        "specificity": rate(tn, negatives, confidence, NO_NEGATIVES),
        "false_positive_rate": rate(fp, negatives, confidence, NO_NEGATIVES),
        "ppv": precision.copy(),
        "npv": rate(tn, tn + fn, confidence, NONE_CALLED_NEGATIVE),
        "precision": precision,
        "f1": _f1(*outcomes.totals()[:3]),
        "prevalence": rate(positives, rows, confidence),
        "detection_rate": rate(tp, rows, confidence),
        "detection_prevalence": rate(tp + fp, rows, confidence),
        "balanced_accuracy": _balanced_accuracy(*outcomes.totals()),
    }


def _f1(tp: int, fp: int, fn: int) -> Metric:
    if not tp + fp + fn:
        return undefined("No row is positive or predicted positive.")
    return {"value": 2 * tp / (2 * tp + fp + fn)}


def _balanced_accuracy(tp: int, fp: int, fn: int, tn: int) -> Metric:
    if not (tp + fn and fp + tn):
        return undefined(NO_NEGATIVES if tp + fn else NO_POSITIVES)
    return {"value": (tp / (tp + fn) + tn / (fp + tn)) / 2}
