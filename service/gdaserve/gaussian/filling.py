"""What a normal density expects of a row's gaps, given its measured values.

With P the inverse of the covariance, the gaps m have covariance P_mm⁻¹ and mean −P_mm⁻¹ P_mo u_o.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.gaussian.marginals import BATCH_NUMBERS
from gdaserve.gaussian.tiles import chunks

# Up to this size, arithmetic across a long batch beats one LAPACK call for each block.
SWEPT_SIZE = 12


@dataclass(frozen=True, eq=False)
class Filler:
    """A covariance and its inverse, in the features' own units."""

    covariance: Floats
    precision: Floats

    @classmethod
    def of(cls, covariance: Floats, shrinkage: float) -> Self:
        """A feature with no variance stands apart from the others."""
        variances = np.diagonal(covariance)
        scales = np.sqrt(np.where(variances > 0, variances, 1))
        units = np.outer(scales, scales)
        correlation = covariance / units * (1 - shrinkage)
        np.fill_diagonal(correlation, 1)
        return cls(correlation * units, np.linalg.inv(correlation) / units)

    def change(self, other: "Filler") -> float:
        """The relative change in variance, as a root mean square over directions."""
        ratios = self.precision @ (other.covariance - self.covariance)
        return float(np.sqrt(abs((ratios * ratios.T).sum()) / len(ratios)))

    def length(self, shift: Floats) -> float:
        """In standard deviations, as a root mean square over directions."""
        return float(np.sqrt(abs(shift @ self.precision @ shift) / len(shift)))


class Block:
    """Rows, with those that lack equally many features in batches."""

    def __init__(self, x: Floats) -> None:
        self.x, self.cells = x, np.flatnonzero(np.isnan(x))
        counts = np.bincount(self.cells // x.shape[1], minlength=len(x))
        starts = np.cumsum(counts) - counts
        self.batches = []
        for size in (np.flatnonzero(np.bincount(counts)[1:]) + 1).tolist():
            firsts = starts[counts == size]
            for part in chunks(len(firsts), 1 + BATCH_NUMBERS // size**2):
                cells = self.cells[firsts[part] + np.arange(size)[:, None]]
                self.batches.append((cells, cells % x.shape[1]))

    def filled(self, mean: Floats, filler: Filler) -> tuple[Floats, Floats]:
        """The rows less `mean` with their gaps filled, and the sum of the gaps' covariances."""
        residuals = np.subtract(self.x, mean, order="C")
        residuals.put(self.cells, 0)
        gradients = residuals @ filler.precision
        uncertainty = np.zeros(filler.precision.size)
        for cells, columns in self.batches:
            pairs = columns[:, None] * len(mean) + columns
            covariances = _inverses(filler.precision.take(pairs))
            residuals.put(cells, -np.einsum("ijr,jr->ir", covariances, gradients.take(cells)))
            np.add.at(uncertainty, pairs.ravel(), covariances.ravel())
        matrix = uncertainty.reshape(filler.precision.shape)
        return residuals, (matrix + matrix.T) / 2


def _inverses(blocks: Floats) -> Floats:
    """Of positive definite blocks (size, size, rows), which it may overwrite."""
    size, _, rows = blocks.shape
    if size > SWEPT_SIZE or rows < 4 * size:
        return np.linalg.inv(blocks.transpose(2, 0, 1)).astype(np.float64, copy=False).transpose(1, 2, 0)
    for step in range(size):  # Gauss-Jordan elimination in place
        column = blocks[:, step].copy()
        blocks[:, step] = 0
        blocks[step, step] = 1
        row = blocks[step] / column[step]
        blocks -= column[:, None] * row
        blocks[step] = row
    return blocks
