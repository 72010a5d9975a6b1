"""Normal densities, compiled so that many of them are scored by a few matrix products.

Components are laid out as G groups of J. A row is centred once for each group, and with d as that deviation
and m as a component's offset from the same centre, its squared Mahalanobis distance is expanded:

    (d − m)ᵀ Σ⁻¹ (d − m) = dᵀ Σ⁻¹ d − 2 mᵀ Σ⁻¹ d + mᵀ Σ⁻¹ m

That serves a whole group at the price of one component, but rounding costs about eps × mᵀ Σ⁻¹ m. So where
the means lie far apart, each component is a group of its own, and m is 0.
"""

import math
from abc import ABC, abstractmethod

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.chunks import product
from gdaserve.gaussian.conditional import ConditionalNormal, Covariances

LOG_TWO_PI = math.log(2 * math.pi)
EXPANDABLE = 1e6  # the greatest mᵀ Σ⁻¹ m


class Components(ABC):
    """C normal densities on p columns.

    They are given `inputs` (versions, n, p), which hold the rows transformed and perhaps also as they came,
    with 0 in the gaps. `versions` says which of those each component is a density of.
    """

    precision_diagonals: Floats  # (C, p), or (1, p) if they are all the same
    row_multiplications: int  # for a complete row
    gap_multiplications: int  # what a row with gaps adds

    def __init__(self, means: Floats, versions: Ints, centre: Floats | None) -> None:
        """With a `centre`, all components are one group."""
        self.count = len(means)
        self._centres = means[:, None] if centre is None else centre[None, None]
        self._offsets = means.reshape(len(self._centres), -1, means.shape[1]) - self._centres
        self._versions: Ints = versions[: len(self._centres)]
        self._has_versions = bool(versions.any())
        self.width = self._centres.size + self.count  # the numbers that are worked on for one row

    @abstractmethod
    def score(self, inputs: Floats, gaps: ConditionalNormal | None) -> tuple[Floats, Floats]:
        """The squared distances (n, C), and log|2πΣ| on the columns that each row has: (n, C) or (C,)."""

    @abstractmethod
    def _group_gradients(self, deviations: Floats, weights: Floats, gaps: ConditionalNormal | None) -> Floats:
        """Σ_j w_j Σ_j⁻¹ (m_j − d) as (G, n, p), from weights (G, n, J)."""

    def gradient(self, inputs: Floats, weights: Floats, gaps: ConditionalNormal | None) -> Floats:
        """The gradient of Σ_c weight_c × log density_c with respect to the inputs, for weights (n, C)."""
        by_group = np.ascontiguousarray(weights.reshape(len(weights), len(self._centres), -1).swapaxes(0, 1))
        gradients = self._group_gradients(self._deviations(inputs), by_group, gaps)
        return np.array([gradients[self._versions == at].sum(axis=0) for at in range(len(inputs))])

    def _deviations(self, inputs: Floats) -> Floats:
        return (inputs.take(self._versions, axis=0) if self._has_versions else inputs[:1]) - self._centres


def _by_row(values: Floats) -> Floats:
    """From (G, n, J) to (n, C)."""
    return values.swapaxes(0, 1).reshape(values.shape[1], -1)


class FullComponents(Components):
    """`covariances` are a matrix for each component, or a single one for all."""

    @np.errstate(all="ignore")
    def __init__(self, means: Floats, covariances: Floats, versions: Ints) -> None:
        self.covariances = factors = Covariances(covariances)
        self._whiteners = factors.whiteners / factors.scales[:, :, None]
        centre = means.mean(axis=0)
        whitened = (means - centre) @ self._whiteners[0]
        self._lengths = np.vecdot(whitened, whitened)
        self._is_expanded = len(covariances) == 1 and bool(self._lengths.max() < EXPANDABLE)
        super().__init__(means, versions, centre if self._is_expanded else None)
        self._cross = np.ascontiguousarray(-2 * whitened.T)
        log_determinants = factors.log_determinants + 2 * np.log(factors.scales).sum(axis=1)
        self._log_volumes = np.resize(log_determinants + means.shape[1] * LOG_TWO_PI, len(means))
        self.precision_diagonals = factors.inflations / factors.scales**2
        self.row_multiplications = self._centres.size * means.shape[1] + means.size
        self.gap_multiplications = self.row_multiplications * (8 + means.shape[1] // 10)

    def score(self, inputs: Floats, gaps: ConditionalNormal | None) -> tuple[Floats, Floats]:
        if gaps is not None:
            return self._score_with_gaps(self._deviations(inputs), gaps)
        whitened = product(self._deviations(inputs), self._whiteners)
        distances = np.vecdot(whitened, whitened).T
        if self._is_expanded:
            distances = np.maximum(product(whitened[0], self._cross) + self._lengths + distances, 0.0)
        return distances, self._log_volumes

    def _score_with_gaps(self, deviations: Floats, gaps: ConditionalNormal) -> tuple[Floats, Floats]:
        offsets = self._offsets if self._is_expanded else self._offsets[:, :0]
        marginal = gaps.marginal(self.covariances, deviations, offsets)
        distances = marginal.distances.T
        if self._is_expanded:
            cross = product(marginal.solutions[0], offsets[0].T)
            distances = np.maximum(distances - 2 * cross + marginal.offset_lengths[0], 0.0)
        observed = np.count_nonzero(~gaps.missing, axis=1, keepdims=True)
        return distances, np.broadcast_to(
            marginal.log_determinants.T + observed * LOG_TWO_PI, distances.shape
        )

    def _group_gradients(self, deviations: Floats, weights: Floats, gaps: ConditionalNormal | None) -> Floats:
        directions = -deviations * weights.sum(axis=2, keepdims=True)
        if self._is_expanded:
            directions += product(weights, self._offsets)
        if gaps is not None:
            return gaps.marginal(self.covariances, directions, self._offsets[:, :0]).solutions
        return product(product(directions, self._whiteners), self._whiteners.mT)


class DiagonalComponents(Components):
    """`variances` are a row for each component. No p × p matrix is ever held."""

    @np.errstate(all="ignore")
    def __init__(self, means: Floats, variances: Floats, versions: Ints) -> None:
        # The centre lies nearest the tightest components, which have the most digits to lose.
        tightness = variances.min(axis=0) / variances
        centre = (means * (tightness / tightness.sum(axis=0))).sum(axis=0)
        lengths = ((means - centre) ** 2 / variances).sum(axis=1)
        is_expanded = lengths.max() < EXPANDABLE and not np.ptp(versions)
        super().__init__(means, versions, centre if is_expanded else None)
        self.precision_diagonals = 1 / variances
        precisions = self.precision_diagonals.reshape(self._offsets.shape)
        # The coefficients (G, p, J) of d², of d, and of 1 where a column is measured.
        self._squares = np.ascontiguousarray(precisions.mT)
        self._cross = np.ascontiguousarray(-2 * (precisions * self._offsets).mT)
        self._constants = np.ascontiguousarray((precisions * self._offsets**2).mT)
        self._lengths = self._constants.sum(axis=1, keepdims=True)
        self._log_variances = np.ascontiguousarray(np.log(variances).T + LOG_TWO_PI)
        self._log_volumes = self._log_variances.sum(axis=0)
        self.row_multiplications = 2 * means.size + 20 * self._centres.size  # passes outweigh the products
        self.gap_multiplications = 2 * self.row_multiplications

    def score(self, inputs: Floats, gaps: ConditionalNormal | None) -> tuple[Floats, Floats]:
        deviations, lengths, log_volumes = self._deviations(inputs), self._lengths, self._log_volumes
        if gaps is not None:
            observed = np.where(gaps.missing, 0.0, 1.0)
            deviations *= observed
            lengths, log_volumes = product(observed, self._constants), product(observed, self._log_variances)
        distances = product(deviations, self._cross)
        distances += lengths
        distances += product(np.square(deviations, out=deviations), self._squares)
        return _by_row(np.maximum(distances, 0.0, out=distances)), log_volumes

    def _group_gradients(self, deviations: Floats, weights: Floats, gaps: ConditionalNormal | None) -> Floats:
        gradients = product(weights, self._cross.mT) / -2 - deviations * product(weights, self._squares.mT)
        return gradients if gaps is None else np.where(gaps.missing, 0, gradients)
