"""The counts of each class at each score: the one routine under every curve."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.cancellation import checkpoint
from gdaserve.errors import InputError, Remedy
from gdaserve.gaussian.chunks import chunks
from gdaserve.metrics.intervals import Members

# Small enough that a formula's temporaries stay in the cache, and that BLAS starts no threads.
BLOCK = 8192
LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The distinct scores, ascending, and how many rows of each class have each. Higher means positive.

    With `members`, every interval that is made from it counts subjects.
    """

    scores: Floats
    positives: Ints
    negatives: Ints
    members: Members | None = None

    @property
    def degrees(self) -> float:
        return self.members.degrees if self.members else math.inf

    def totals(self) -> tuple[int, int]:
        """The numbers of positive and of negative rows."""
        return int(self.positives.sum()), int(self.negatives.sum())

    def tallies(self) -> tuple[Ints, Ints]:
        """True and false positives at each point of the ROC curve.

        Point j calls the rows with the j highest scores positive, so there is one more point than scores.
        """
        return running_total(self.positives[::-1]), running_total(self.negatives[::-1])

    def mirrored(self) -> "Ranking":
        """The ranking of the negated scores."""
        return Ranking(0.0 - self.scores[::-1], self.positives[::-1], self.negatives[::-1])


def rank(scores: Floats, positive: Flags, subjects: Ints | None = None) -> Ranking:
    """Count the positive and the other rows at each distinct score."""
    checkpoint()
    distinct, rows = tally(np.sort(scores))
    if len(distinct) and not np.isfinite(distinct[[0, -1]]).all():  # NaN sorts last
        raise InputError("A score is not a finite number.", "remove or correct the rows that have one")
    # Sorting values is several times faster than argsort. Only the rarer class has to be looked up.
    mostly_positive = 2 * np.count_nonzero(positive) > len(scores)
    rarer = np.compress(~positive if mostly_positive else positive, scores)
    rarer.sort()
    counts = np.bincount(np.searchsorted(distinct, rarer), minlength=len(distinct))
    rows -= counts
    positives, negatives = (rows, counts) if mostly_positive else (counts, rows)
    if subjects is None:
        return Ranking(distinct, positives, negatives)
    checkpoint()
    places = np.unique(scores, return_inverse=True)[1]
    return Ranking(distinct, positives, negatives, Members(places, positive, subjects))


def tally(ordered: Floats) -> tuple[Floats, Ints]:
    """The distinct values of a sorted array, and how often each occurs."""
    first = np.ones(len(ordered) + 1, dtype=np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:-1])
    if first.all():
        return ordered, np.ones(len(ordered), dtype=np.int64)
    starts = np.flatnonzero(first)
    return ordered[starts[:-1]], np.diff(starts)


def running_total(counts: Ints) -> Ints:
    """Element j is the sum of the first j counts."""
    totals = np.zeros(len(counts) + 1, dtype=np.int64)
    np.cumsum(counts, out=totals[1:])
    return totals


def blocks(length: int, width: int = 1) -> Iterator[slice]:
    """Slices that cover `length` rows, for sums that would otherwise need whole-array temporaries."""
    return chunks(length, max(BLOCK // width, 1))


def require_both_classes(positives: int, negatives: int) -> None:
    if not (positives and negatives):
        raise InputError(
            f"A ROC curve needs both classes, but the rows are {positives:,} positive and {negatives:,} "
            "negative.",
            "give rows of both",
            Remedy("check {}", "positive"),
            Remedy("check {}", "labels"),
        )
