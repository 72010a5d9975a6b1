"""Rows that are copies of others, as in an oversampled file, and not merely equal by chance."""

import math

import numpy as np

from gdaserve.arrays import Floats, Ints, row_hashes
from gdaserve.gaussian.fit.moments import class_rows
from gdaserve.tables.training.gathering import Gathered

CHANCE = 1e-4
CORRELATED = 10  # how many times more often rows may be equal than if their columns were independent
_STEP_CELLS = 1 << 18


def find_copies(data: Gathered, rows: Ints, columns: list[int]) -> Ints | None:
    """For each row the first that it equals, in the classes where more are equal than chance allows."""
    classes, suspects = data.codes[rows], np.arange(len(rows))
    for some in (columns[:4], columns):  # a few columns clear most rows
        step = max(1, _STEP_CELLS // len(some))
        parts = np.split(rows[suspects], range(step, len(suspects), step))
        hashes = np.concatenate([row_hashes(data.matrix.cells(part, some)) for part in parts])
        hashes += classes[suspects].astype(np.uint64)
        ordered = np.sort(hashes)
        again = np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])
        if not again.any():
            return None
        suspects, hashes = suspects[again], hashes[again]
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    firsts = np.arange(len(rows))
    firsts[suspects] = suspects[first][inverse]
    for members in class_rows(classes, classes.max() + 1):
        originals = members[firsts[members] == members]
        if surplus := len(members) - len(originals):
            sample = data.matrix.cells(rows[originals[:: 1 + len(originals) // 2000]], columns)
            ties = len(members) ** 2 / 2 * math.prod(map(_chance_of_a_tie, sample.T))
            expected = CORRELATED * ties + 1e-300
            log_bound = surplus * (1 + math.log(expected) - math.log(surplus)) - expected  # Chernoff's
            if surplus <= expected or log_bound > math.log(CHANCE):
                firsts[members] = members
    return firsts if (firsts != np.arange(len(rows))).any() else None


def _chance_of_a_tie(column: Floats) -> float:
    """From the ties between different rows, or else from how finely the values are written."""
    values, counts = np.unique(column, return_counts=True)
    values = values[~np.isnan(values)]
    fineness = np.diff(values).min() / np.ptp(values) if len(values) > 1 else 1.0
    return float(max(counts @ (counts - 1) / max(len(column) * (len(column) - 1), 1), fineness))
