"""Statistics with their confidence intervals, or with the reason that they have none.

A subject may have several rows, which need not be independent. A statistic's error is then split into a part
for each subject. Subjects are independent, so its variance is the sum of the parts' squares.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.metrics.results import Metric

Count = int | Ints  # of rows: in all, or for each subject

FEW_SUBJECTS = "An interval or a test needs the rows of at least two subjects, in each class that it uses."


@dataclass(frozen=True, eq=False)
class Members:
    """The rows behind a ranking: each one's place among its scores, its class and its subject."""

    places: Ints
    positive: Flags
    subjects: Ints

    @cached_property
    def rows(self) -> tuple[Ints, Ints]:
        """Each subject's positive and negative rows."""
        return per_subject(self.positive, self.subjects), per_subject(~self.positive, self.subjects)

    @property
    def degrees(self) -> float:
        return degrees_of(*self.rows)

    def parts(self, of_positives: Floats, of_negatives: Floats) -> Floats:
        """Of the error in the sum of two means, one over each class's rows, after Obuchowski (1997)."""
        first, second = (
            ratio_parts(np.bincount(self.subjects[chosen], values - values[0], len(rows)), rows)
            for values, chosen, rows in zip(
                (of_positives, of_negatives), (self.positive, ~self.positive), self.rows, strict=True
            )
        )
        return first + second


def repeated(subjects: Ints | None) -> Ints | None:
    """The subjects' numbers, or None if no subject has two rows."""
    return subjects if subjects is not None and np.bincount(subjects, minlength=1).max() > 1 else None


def per_subject(chosen: Flags, subjects: Ints) -> Ints:
    return np.bincount(subjects[chosen], minlength=int(subjects.max()) + 1)


def total(count: Count) -> int:
    return count if isinstance(count, int) else int(count.sum())


def degrees_of(*counts: Count) -> float:
    """Of freedom: the subjects behind the scarcest of these counts, less one. Infinite without subjects."""
    return min(math.inf if isinstance(count, int) else int(np.count_nonzero(count)) - 1 for count in counts)


def ratio_parts(sums: Count | Floats, rows: Count) -> Floats:
    """Each subject's part of the error in Σ sums / Σ rows."""
    parts: Floats = (np.asarray(sums) - np.sum(sums) / total(rows) * rows) / total(rows)
    return parts * math.sqrt(1 + 1 / max(degrees_of(rows), 1))


def variance_of(parts: Floats) -> float:
    return float(np.square(parts).sum())


def undefined(reason: str) -> Metric:
    return {"value": None, "reason": reason}


def rate(hits: Count, rows: Count, confidence: float, reason: str = "There are no rows.") -> Metric:
    """hits / rows with its exact interval. `reason` is given when there are no rows."""
    if not total(rows):
        return undefined(reason)
    value = total(hits) / total(rows)
    if not degrees_of(rows):
        return {"value": value, "reason": FEW_SUBJECTS}
    lower, upper = exact_limits(*effective(hits, rows, confidence), confidence)
    return {"value": value, "lower": lower, "upper": upper}


def effective(hits: Count, rows: Count, confidence: float) -> tuple[float, float]:
    """The hits and rows that would tell as much if they were independent, after Korn and Graubard (1998)."""
    if isinstance(rows, int):
        return total(hits), rows
    size: float = total(rows)
    share = total(hits) / size
    if share in (0, 1):  # nothing shows how alike a subject's rows are, so they are taken to be the same
        size = size**2 / float(np.square(rows).sum())
    else:
        doubt = (_quantile(confidence, size - 1) / _quantile(confidence, degrees_of(rows))) ** 2
        size = doubt / max(variance_of(ratio_parts(hits, rows)) / (share * (1 - share)), 1 / size)
    return share * size, size


def exact_limits(hits: float, rows: float, confidence: float) -> tuple[float, float]:
    """Clopper and Pearson's interval: quantiles of two beta distributions."""
    from scipy.special import betainccinv, betaincinv

    tail = (1 - confidence) / 2
    lower = float(betaincinv(hits, rows - hits + 1, tail)) if hits else 0.0
    upper = float(betainccinv(hits + 1, rows - hits, tail)) if hits < rows else 1.0
    return lower, upper


def normal_limits(
    value: float,
    error: float,
    confidence: float,
    least: float = -math.inf,
    most: float = math.inf,
    degrees: float = math.inf,
) -> tuple[float, float]:
    """value ± z × standard error, clipped to the range that the statistic can take."""
    margin = _quantile(confidence, degrees) * error
    return max(value - margin, least), min(value + margin, most)


def two_sided(z: float, degrees: float) -> float:
    """The p-value, from Student's t if `degrees` is finite."""
    from scipy.special import stdtr

    return math.erfc(abs(z) / math.sqrt(2)) if degrees == math.inf else 2 * float(stdtr(degrees, -abs(z)))


def _quantile(confidence: float, degrees: float) -> float:
    from scipy.special import ndtri, stdtrit

    tail = (1 - confidence) / 2
    return -float(ndtri(tail) if degrees == math.inf else stdtrit(degrees, tail))
