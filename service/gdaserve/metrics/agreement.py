"""How far predictions agree with the truth over all classes, and whether that is more than chance."""

import math

import numpy as np

from gdaserve.arrays import Ints
from gdaserve.metrics.clusters import FEW_SUBJECTS, Count, degrees_of, per_subject, total
from gdaserve.metrics.confusion import Decisions, against_rest
from gdaserve.metrics.intervals import effective, rate, undefined
from gdaserve.metrics.results import CONFIDENCE, Metric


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
