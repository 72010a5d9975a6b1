"""Seeded k-means, with a floor under the size of a cluster."""

from dataclasses import dataclass

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints

LEAST_SUBJECTS = 5
ROUNDS = 5


class Draws:
    """Random numbers from a bit generator's raw stream, which numpy keeps the same in every release."""

    def __init__(self, seed: int) -> None:
        self._bits = np.random.PCG64(seed)

    def uniform(self, size: int) -> Floats:
        return (self._bits.random_raw(size) >> np.uint64(11)) / 2.0**53

    def weights(self, rows: int) -> Floats:
        """Weights about 1. With equal ones, two sets that differ by a row would give that row away."""
        return 0.5 + self.uniform(rows)


@dataclass(frozen=True, eq=False)
class Subjects:
    """Whose each row is. With no `groups`, every row is a subject of its own."""

    groups: Ints | None

    def of(self, rows: Ints | Flags) -> "Subjects":
        return self if self.groups is None else Subjects(self.groups[rows])

    def total(self, rows: int) -> int:
        return rows if self.groups is None else len(np.unique(self.groups))

    def count(self, parts: Ints, size: int) -> Ints:
        """How many subjects each of `size` parts has, given each row's part."""
        if self.groups is not None:
            parts = np.unique(self.groups * size + parts) % size
        return np.bincount(parts, minlength=size)


def cluster(z: Floats, most: int, subjects: Subjects, draws: Draws) -> Ints:
    """Each row's cluster, numbered from 0. None is under the floor, unless all rows together are."""
    most = min(most, subjects.total(len(z)) // (2 * LEAST_SUBJECTS))
    if most < 2:
        return np.zeros(len(z), np.intp)
    # Counts and dummies often lie just as far from two rows, and rounding would then choose between them.
    nudges = (draws.uniform(most * len(z)).reshape(most, -1) - 0.5) @ z / (100 * len(z) ** 0.5)
    centres, weights = z[np.argsort(draws.uniform(len(z)))[:most]] + nudges, draws.weights(len(z))
    for _ in range(ROUNDS):
        shares = np.eye(len(centres))[_distances(z, centres).argmin(axis=1)].T * weights
        shares = shares[shares.any(axis=1)]
        centres = shares @ z / shares.sum(axis=1, keepdims=True)
    while True:
        clusters: Ints = _distances(z, centres).argmin(axis=1)
        sizes = subjects.count(clusters, len(centres))
        if sizes.min() >= LEAST_SUBJECTS:
            return clusters
        centres = np.delete(centres, sizes.argmin(), axis=0)


def _distances(z: Floats, centres: Floats) -> Floats:
    """Squared, but for each row's own squared length."""
    distances: Floats = np.vecdot(centres, centres) - z @ (2 * centres.T)
    return distances
