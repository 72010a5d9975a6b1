"""How many of a file's rows a model was fitted on, from a count sketch (Charikar et al. 2002).

Each distinct training row adds its sign, +1 or −1 by its hash, to one of a few counters. A row's sign times
its counter is then 1 on average if it was among them, and 0 if not. Four rows or more share a counter, so
the noise for one row is at least twice that signal, and the sketch cannot tell whether one person was in the
data. But the slope of these counters on those of a whole file does measure the share of its rows.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gdaserve.arrays import Floats, Ints, row_hashes
from gdaserve.errors import require
from gdaserve.gaussian.chunks import chunk_rows, chunks

Hashes = NDArray[np.uint64]

ROWS_PER_COUNTER, LEAST_COUNTERS, MOST_COUNTERS = 4, 10, 1 << 15
# Fewer rows than this are never judged, so that no answer is about a few people.
LEAST_ROWS = 20
# An overlap is reported if it is so many standard errors above 0, and is rounded to this step.
LEAST_Z, STEP = 3.3, 0.05


@dataclass(frozen=True, eq=False)
class Sketch:
    """`chance` is the share of new rows that would equal a training row anyway, as in a short checklist."""

    counters: Ints
    chance: float

    def __post_init__(self) -> None:
        require(
            self.counters.ndim == 1 and self.counters.size > 1 and 0 <= self.chance < 1, "it has no sketch"
        )

    def overlap(self, hashes: Hashes) -> float | None:
        """The estimated share of these rows that the model was fitted on, if it is clearly above 0."""
        if len(distinct := np.unique(hashes)) < LEAST_ROWS:
            return None
        own = _counters(distinct, len(self.counters))
        length = max(float(own @ own), 1)
        slope = float(own @ self.counters) / length
        residuals = self.counters - slope * own
        error = math.sqrt(residuals @ residuals / (len(own) - 1) / length)
        share = min(round(STEP * round((slope - self.chance) / (1 - self.chance) / STEP), 2), 1.0)
        return share if slope - self.chance > LEAST_Z * error and share else None


def sketch_of(x: Floats, subjects: Ints | None) -> Sketch | None:
    """None if the rows are too few, or if most are equal to others by chance."""
    hashes = np.concatenate([hashes_of(x[part]) for part in chunks(len(x), chunk_rows(x.shape[1]))])
    # Equal rows of one subject are copies, and say nothing about chance.
    cases = (
        hashes
        if subjects is None
        else hashes[np.unique(hashes + subjects.astype(np.uint64), return_index=True)[1]]
    )
    distinct, counts = np.unique(cases, return_counts=True)
    chance = 1 - np.count_nonzero(counts == 1) / len(cases)  # Good and Turing's estimate
    if (size := min(len(distinct) // ROWS_PER_COUNTER, MOST_COUNTERS)) < LEAST_COUNTERS or chance > 0.5:
        return None
    return Sketch(_counters(distinct, size).astype(np.int64), round(chance, 3))


@np.errstate(over="ignore")
def hashes_of(x: Floats) -> Hashes:
    """In single precision, so that a row keeps its hash when another program saves the file again."""
    return row_hashes(x.astype(np.float32).astype(np.float64))


def _counters(hashes: Hashes, size: int) -> Floats:
    mixed = (hashes ^ hashes >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)  # its high bits are well mixed
    bits = (mixed >> np.uint64(32)).astype(np.int64)
    return np.bincount(bits // 2 % size, bits % 2 * 2 - 1.0, size).astype(float)
