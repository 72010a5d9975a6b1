"""Likelihood ratios, and the predictive values that they give at a stated prevalence."""

import math

from gdaserve.metrics.clusters import FEW_SUBJECTS, Count, degrees_of, ratio_parts, total, variance_of
from gdaserve.metrics.confusion import Outcomes
from gdaserve.metrics.intervals import effective, exact_limits, normal_limits, undefined
from gdaserve.metrics.rates import NO_NEGATIVES, NO_POSITIVES, NONE_CALLED_NEGATIVE, NONE_CALLED_POSITIVE
from gdaserve.metrics.results import Metric

LARGEST_LOG = 600  # with two or three subjects, a limit can pass the largest float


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
