"""The conditional normal: Gaussian algebra on the columns that each row has.

Let o be a row's observed columns, m its missing ones, R the correlations and P their inverse. The marginal
density needs R_oo⁻¹ and log|R_oo|. They come from the block R_oo itself, or from P_mm if that is smaller:

    u_m = −P_mm⁻¹ P_mo u_o            the conditional mean, whose covariance is P_mm⁻¹
    u_oᵀ R_oo⁻¹ u_o = uᵀ P u          once the gaps of u hold that mean
    log|R_oo| = log|R| + log|P_mm|

Rows that lack equally many columns have blocks of one size, and are solved together.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.chunks import chunks, product

# A column that the others explain to within rounding has a variance inflation of about 1 / eps.
SINGULAR_INFLATION = 1e14
# A block of P loses about as many digits as the variance inflation has. Beyond this, R_oo is used.
STABLE_INFLATION = 1e7
BATCH_NUMBERS = 1 << 19
# Up to this size, arithmetic across a whole batch beats one LAPACK call for each block.
SMALL_BLOCK = 8


def correlations(covariances: Floats) -> Floats:
    scales = np.sqrt(np.diagonal(covariances, axis1=-2, axis2=-1))
    result: Floats = covariances / scales[..., None, :] / scales[..., None]
    return result


class Covariances:
    """A stack (G, p, p) of covariance matrices, factorised on their correlations so that units do not matter.

    With u = deviation / scales, the squared Mahalanobis distance is |u @ whiteners|². Raises ValueError
    unless every matrix is symmetric and positive definite.
    """

    @np.errstate(all="ignore")
    def __init__(self, matrices: Floats) -> None:
        self.matrices = matrices
        self.scales: Floats = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2))
        standard = correlations(matrices)
        if not np.abs(standard - standard.mT).max() <= 1e-12:
            raise ValueError("a covariance matrix is not symmetric")
        try:
            roots = np.asarray(np.linalg.cholesky(standard), dtype=float)
        except np.linalg.LinAlgError:
            raise ValueError("a covariance matrix is not positive definite") from None
        self.whiteners = _invert_upper(roots.mT)
        self.inflations: Floats = np.vecdot(self.whiteners, self.whiteners)  # the diagonals of P
        if not self.inflations.max() < SINGULAR_INFLATION:
            raise ValueError("a covariance matrix is not positive definite")
        self.is_stable = bool(self.inflations.max() < STABLE_INFLATION)
        self.log_determinants: Floats = 2 * np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)  # of R

    @cached_property
    def correlations(self) -> Floats:
        return correlations(self.matrices)

    @cached_property
    def precisions(self) -> Floats:
        return self.whiteners @ self.whiteners.mT


class Marginal(NamedTuple):
    """For deviations d (G, n, p) from the means of G normal densities, on the columns that each row has."""

    solutions: Floats  # Σ_oo⁻¹ d_o, with 0 in the gaps
    distances: Floats  # (G, n): d_oᵀ Σ_oo⁻¹ d_o
    log_determinants: Floats  # (G, n): log|Σ_oo|
    offset_lengths: Floats  # (G, n, J): the same distance for each of J further vectors


class _Batch(NamedTuple):
    rows: Ints
    columns: Ints  # (size, rows): the missing ones if `by_missing`, and otherwise the observed ones
    by_missing: bool


class ConditionalNormal:
    """Conditions normal densities on the cells that are not `missing`."""

    def __init__(self, missing: Flags) -> None:
        self.missing = missing
        self._counts: Ints = missing.sum(axis=1)

    def marginal(self, covariances: Covariances, deviations: Floats, offsets: Floats) -> Marginal:
        """A single covariance matrix serves all G densities. `offsets` are (G, J, p), and J may be 0."""
        scales, precisions = covariances.scales[:, None], covariances.precisions
        units, offsets = np.where(self.missing, 0, deviations / scales), offsets / scales
        gradients, offset_gradients = product(units, precisions), offsets @ precisions
        log_determinants = np.zeros(units.shape[:2])
        offset_lengths = np.zeros((*units.shape[:2], offsets.shape[1]))
        by_missing = self._counts < (units.shape[2] / 2 if covariances.is_stable else 1)
        log_determinants[:, by_missing] = covariances.log_determinants[:, None]
        offset_lengths[:, by_missing] = np.vecdot(offsets, offset_gradients)[:, None]

        direct = []
        for rows, columns, is_by_missing in self._batches(by_missing, len(units), offsets.shape[1]):
            own, others = (gradients, offset_gradients) if is_by_missing else (units, offsets)
            sides = np.concatenate([own[:, None, rows, columns], others[:, :, columns]], axis=1)
            matrices = precisions if is_by_missing else covariances.correlations
            solved, lengths, log_blocks = _solve_blocks(matrices, columns, sides)
            log_determinants[:, rows] += log_blocks
            if is_by_missing:
                units[:, rows, columns] = -solved[:, 0]
                offset_lengths[:, rows] -= lengths[:, 1:].mT
            else:
                offset_lengths[:, rows] = lengths[:, 1:].mT
                direct.append((rows, columns, solved[:, 0], lengths[:, 0]))

        # Whitening the filled rows afresh avoids the cancellation in correcting the unfilled ones.
        whitened = product(units, covariances.whiteners)
        solutions, distances = product(whitened, covariances.whiteners.mT), np.vecdot(whitened, whitened)
        for rows, columns, solution, distance in direct:
            solutions[:, rows, columns], distances[:, rows] = solution, distance
        log_determinants += 2 * np.vecdot(np.where(self.missing, 0.0, 1.0), np.log(scales))
        solutions = np.where(self.missing, 0, solutions / scales)
        return Marginal(solutions, distances, log_determinants, offset_lengths)

    def fill(self, covariance: Covariances, deviations: Floats) -> tuple[Floats, Floats]:
        """Deviations (n, p) with conditional means in their gaps, and the sum of the gaps' covariances."""
        scales, width = covariance.scales[0], deviations.shape[1]
        units = np.where(self.missing, 0, deviations / scales)
        gradients, uncertainty = units @ covariance.precisions[0], np.zeros(width * width)
        for rows, columns, _ in self._every_gap:
            identity = np.broadcast_to(
                np.eye(len(columns))[None, :, :, None], (1, len(columns), *columns.shape)
            )
            inverses = _solve_blocks(covariance.precisions, columns, identity)[0][0]
            units[rows, columns] = -np.einsum("ijr,jr->ir", inverses, gradients[rows, columns])
            np.add.at(uncertainty, (columns[:, None] * width + columns).ravel(), inverses.ravel())
        matrix = uncertainty.reshape(width, width)
        return units * scales, (matrix + matrix.T) / 2 * np.outer(scales, scales)

    @cached_property
    def _every_gap(self) -> list[_Batch]:
        """EM fills the same rows at every step, so their batches are kept."""
        return list(self._batches(np.ones(len(self.missing), bool), 1, 0))

    def _batches(self, by_missing: Flags, densities: int, offsets: int) -> Iterator[_Batch]:
        width = self.missing.shape[1]
        for count in (np.flatnonzero(np.bincount(self._counts)[1:]) + 1).tolist():
            rows = np.flatnonzero(self._counts == count)
            is_by_missing = bool(by_missing[rows[0]])
            if size := count if is_by_missing else width - count:
                cells = np.flatnonzero(self.missing[rows] == is_by_missing)
                columns = np.ascontiguousarray((cells % width).reshape(len(rows), size).T)
                for part in chunks(len(rows), 1 + BATCH_NUMBERS // (densities * size * (size + offsets + 1))):
                    yield _Batch(rows[part], columns[:, part], is_by_missing)


def _solve_blocks(matrices: Floats, columns: Ints, sides: Floats) -> tuple[Floats, Floats, Floats]:
    """Solve each row's block A of each matrix for the right-hand `sides` b, which are (G, sides, size, rows).

    Gives A⁻¹ b in the same shape, bᵀ A⁻¹ b as (G, sides, rows), and log|A| as (G, rows).
    """
    size = len(columns)
    cells = columns[:, None] * matrices.shape[-1] + columns
    flat = matrices.reshape(len(matrices), -1)
    if size > SMALL_BLOCK:
        blocks, right = flat.take(cells.transpose(2, 0, 1), axis=1), sides.transpose(0, 3, 2, 1)
        diagonals = np.linalg.cholesky(blocks).diagonal(axis1=2, axis2=3).copy()
        solved = np.linalg.solve(blocks, right).astype(np.float64, copy=False)
        lengths = np.vecdot(np.ascontiguousarray(solved.mT), np.ascontiguousarray(right.mT))
        return solved.transpose(0, 3, 2, 1), lengths.mT, 2 * np.log(diagonals).sum(axis=2)

    # Gaussian elimination, which needs no pivoting on a positive definite matrix. Columns come first.
    system = np.empty((len(sides), size + sides.shape[1], *columns.shape))
    system[:, :size], system[:, size:] = flat.take(cells, axis=1), sides
    determinants, lengths = np.ones((len(sides), columns.shape[1])), np.zeros(sides[:, :, 0].shape)
    for step in range(size):
        pivots, rest = system[:, step, step], system[:, step + 1 :]
        determinants *= pivots
        rest[:, :, step] /= pivots[:, None]
        lengths += system[:, size:, step] ** 2 * pivots[:, None]
        rest[:, :, step + 1 :] -= rest[:, :, step, None] * system[:, None, step, step + 1 :]
    for step in range(size - 1, 0, -1):
        system[:, size:, :step] -= system[:, size:, step, None] * system[:, None, step, :step]
    return system[:, size:], lengths, np.log(determinants)


def _invert_upper(upper: Floats) -> Floats:
    """Invert triangular matrices by halves, since numpy's general solver does several times the work."""
    half = upper.shape[-1] // 2
    inverse = np.zeros(upper.shape)
    if half < 32:
        inverse[:] = np.linalg.inv(upper)
    else:
        first = inverse[:, :half, :half] = _invert_upper(upper[:, :half, :half])
        second = inverse[:, half:, half:] = _invert_upper(upper[:, half:, half:])
        inverse[:, :half, half:] = -first @ upper[:, :half, half:] @ second
    return inverse
