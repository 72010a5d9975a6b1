"""The confusion table, and the statistics that are read from it.

Those are one class's rates and likelihood ratios against the rest, the agreement over all classes, and
unweighted means over the classes.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Ints
from gdaserve.metrics.intervals import (
    FEW_SUBJECTS,
    Count,
    degrees_of,
    effective,
    exact_limits,
    normal_limits,
    per_subject,
    rate,
    ratio_parts,
    total,
    undefined,
    variance_of,
)
from gdaserve.metrics.results import CONFIDENCE, Confusion, Metric
from gdaserve.phrases import names

NO_POSITIVES = "No row is positive."
NO_NEGATIVES = "No row is negative."
NONE_CALLED_POSITIVE = "No row is predicted positive."
NONE_CALLED_NEGATIVE = "No row is predicted negative."

LARGEST_LOG = 600  # with two or three subjects, a limit can pass the largest float

AVERAGED = (
    "sensitivity",
    "specificity",
    "false_positive_rate",
    "ppv",
    "npv",
    "precision",
    "f1",
    "balanced_accuracy",
    "auc",
    "mcc",
)


class Outcomes(NamedTuple):
    """One class against the rest."""

    tp: Count
    fp: Count
    fn: Count
    tn: Count

    def totals(self) -> list[int]:
        return list(map(total, self))

    def table(self) -> Ints:
        tp, fp, fn, tn = self.totals()
        return np.array([[tn, fn], [fp, tp]])


class Decisions(NamedTuple):
    """The rows behind a table, where subjects have several."""

    actual: Ints
    predicted: Ints
    subjects: Ints


def cross_tabulate(actual: Ints, predicted: Ints, classes: int) -> Ints:
    """Rows are the predicted class and columns the actual one."""
    cells = np.multiply(predicted, classes, dtype=np.int64)  # 200 classes would overflow int16
    cells += actual
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def against_rest(table: Ints, index: int, rows: Decisions | None = None) -> Outcomes:
    """With `rows`, the counts are for each subject."""
    if rows:
        own, called = rows.actual == index, rows.predicted == index
        cells = own & called, ~own & called, own & ~called, ~own & ~called
        return Outcomes(*(per_subject(cell, rows.subjects) for cell in cells))
    tp = int(table[index, index])
    fp, fn = int(table[index].sum()) - tp, int(table[:, index].sum()) - tp
    return Outcomes(tp, fp, fn, int(table.sum()) - tp - fp - fn)


def confusion(classes: Sequence[str], table: Ints, positive: int | None) -> Confusion:
    result = Confusion(classes=list(classes), rows="predicted", columns="actual", counts=table.tolist())
    if positive is not None:
        result["tp"], result["fp"], result["fn"], result["tn"] = against_rest(table, positive).totals()
    return result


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


def likelihood_ratios(outcomes: Outcomes, confidence: float) -> dict[str, Metric]:
    tp, fp, fn, tn = outcomes

    def ratio(of_positives: Count, of_negatives: Count, never: str, kind: str) -> Metric:
        if reason := _lacking(outcomes, of_positives + of_negatives, never):
            return undefined(reason)
        if not total(of_negatives):
            return undefined(f"There are no {kind}, so the ratio is infinite.")
        return _metric(*_ratio(of_positives, tp + fn, of_negatives, fp + tn, confidence))

    return {
        "lr_positive": ratio(tp, fp, NONE_CALLED_POSITIVE, "false positives"),
        "lr_negative": ratio(fn, tn, NONE_CALLED_NEGATIVE, "true negatives"),
    }


def predictive_values(outcomes: Outcomes, prevalence: float, confidence: float) -> dict[str, Metric]:
    """PPV and NPV by Bayes' rule. The prevalence is taken as known, so only the ratio is uncertain."""
    tp, fp, fn, tn = outcomes

    def predictive(
        right: Count, own: Count, wrong: Count, other: Count, prior: float, against: float, never: str
    ) -> Metric:
        if reason := _lacking(outcomes, right + wrong, never):
            return undefined(reason)
        ratios = _ratio(wrong, other, right, own, confidence)
        value, *limits = (prior / (prior + against * ratio) for ratio in ratios)
        return _metric(value, *reversed(limits))

    return {
        "ppv": predictive(tp, tp + fn, fp, fp + tn, prevalence, 1 - prevalence, NONE_CALLED_POSITIVE),
        "npv": predictive(tn, fp + tn, fn, tp + fn, 1 - prevalence, prevalence, NONE_CALLED_NEGATIVE),
    }


def _metric(value: float, *limits: float) -> Metric:
    if not limits:
        return {"value": value, "reason": FEW_SUBJECTS}
    return {"value": value, "lower": limits[0], "upper": limits[1]}


def _lacking(outcomes: Outcomes, called: Count, never: str) -> str | None:
    if not total(outcomes.tp + outcomes.fn):
        return NO_POSITIVES
    if not total(outcomes.fp + outcomes.tn):
        return NO_NEGATIVES
    return None if total(called) else never


def _ratio(hits: Count, rows: Count, base: Count, base_rows: Count, confidence: float) -> tuple[float, ...]:
    """(hits / rows) / (base / base_rows), and any limits that it has. They are infinite if `base` is 0."""
    a, m, b, n = map(total, (hits, rows, base, base_rows))
    value, degrees = a * n / (b * m) if b else math.inf, degrees_of(rows, base_rows)
    if not degrees:
        return (value,)
    if a and b and (a < m or b < n):
        variance = (m - a) / (a * m) + (n - b) / (b * n)
        if degrees < math.inf:
            parts = ratio_parts(hits, rows) * m / a - ratio_parts(base, base_rows) * n / b
            variance = max(variance, variance_of(parts))
        lower, upper = normal_limits(0.0, math.sqrt(variance), confidence, degrees=degrees)
        if upper < LARGEST_LOG:
            return value, value * math.exp(lower), value * math.exp(upper)
    # The log method has no variance to work with. Independent rates' exact intervals at the square root of
    # the level both hold with at least the level asked for. Rates that may share subjects need Bonferroni's.
    level = math.sqrt(confidence) if degrees == math.inf else (1 + confidence) / 2
    least, most = exact_limits(*effective(hits, rows, level), level)
    base_least, base_most = exact_limits(*effective(base, base_rows, level), level)
    if b and base_least < math.exp(-LARGEST_LOG):
        return (value,)
    return value, least / base_most, most / base_least if b else math.inf


def agreement(table: Ints, confidence: float, decisions: Decisions | None = None) -> dict[str, Metric]:
    sizes = table.sum(axis=0)
    counts: list[Count] = [int(table.sum()), int(table.trace()), int(sizes.max())]
    if decisions:
        actual, predicted, subjects = decisions
        kinds = actual >= 0, actual == predicted, actual == sizes.argmax()
        counts = [per_subject(kind, subjects) for kind in kinds]
    rows, right, majority = counts
    return {
        "accuracy": rate(right, rows, confidence),
        "no_information_rate": rate(majority, rows, confidence),
        "accuracy_p_value": {
            "value": _at_least(*effective(right, rows, CONFIDENCE), total(majority) / total(rows))
        }
        if degrees_of(rows)
        else undefined(FEW_SUBJECTS),
        "kappa": _kappa(table),
        "mcnemar_p_value": _mcnemar(table, decisions),
        "mcc": mcc(table),
    }


def mcc(table: Ints) -> Metric:
    """Matthews' correlation coefficient, in Gorodkin's form for any number of classes."""
    rows, predicted, actual = int(table.sum()), table.sum(axis=1), table.sum(axis=0)
    # Python's integers: this product is of the order of rows⁴.
    spread = (rows**2 - int(predicted @ predicted)) * (rows**2 - int(actual @ actual))
    if not spread:
        return undefined("Every row is of one class, or is predicted as one class.")
    excess = rows * int(table.trace()) - int(predicted @ actual)
    return {"value": math.copysign(math.sqrt(excess**2 / spread), excess)}


def _kappa(table: Ints) -> Metric:
    rows, by_chance = int(table.sum()), int(table.sum(axis=1) @ table.sum(axis=0))
    if by_chance == rows**2:
        return undefined("Every row is of one class and is predicted as it, so chance agrees as well.")
    return {"value": (rows * int(table.trace()) - by_chance) / (rows**2 - by_chance)}


def _at_least(hits: float, rows: float, chance: float) -> float:
    """The upper tail of the binomial distribution."""
    from scipy.special import betainc

    return float(betainc(hits, rows - hits + 1, chance)) if hits else 1.0


def _mcnemar(table: Ints, decisions: Decisions | None) -> Metric:
    """Whether errors go one way as often as the other: McNemar's test, or Bowker's for more classes."""
    from scipy.special import chdtrc

    pairs = np.triu_indices(len(table), 1)
    errors, gaps = (table + table.T)[pairs], np.abs(table - table.T)[pairs]
    confused = errors > 0
    if not confused.any():
        return undefined("There are no errors to compare.")
    if len(table) == 2:
        gaps = np.maximum(gaps - 1, 0)  # the continuity correction
    if decisions:
        if len(table) > 2:
            return undefined("Bowker's test takes the rows to be independent, and subjects have several.")
        _, fp, fn, _ = against_rest(table, 1, decisions)
        errors = np.array([max(np.square(fp - fn).sum(), 1)])  # the variance of the gap, by subject
    return {"value": float(chdtrc(confused.sum(), (gaps[confused] ** 2 / errors[confused]).sum()))}


def macro(by_class: Mapping[str, Mapping[str, Metric]]) -> dict[str, Metric]:
    """Means over the classes that have rows. Leaving out one whose value is undefined would flatter."""
    present = {label: metrics for label, metrics in by_class.items() if metrics["prevalence"]["value"]}

    def mean(name: str) -> Metric:
        values = {label: metrics[name]["value"] for label, metrics in present.items()}
        if lacking := [label for label, value in values.items() if value is None]:
            return undefined(f"It is undefined for {names(lacking)}. {present[lacking[0]][name]['reason']}")
        return {"value": math.fsum(filter(None, values.values())) / len(values)}

    return {name: mean(name) for name in AVERAGED}
