"""Standard errors when a subject has several rows, which need not be independent.

A statistic's error is split into a part for each subject. Subjects are independent, so its variance is the
sum of the parts' squares.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints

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
