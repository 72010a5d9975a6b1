"""Covariance estimates. Each is a point on one plane of blend and shrinkage."""

from dataclasses import dataclass

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.gaussian.dense import Pooled, Separate
from gdaserve.gaussian.diagonal import Diagonal
from gdaserve.gaussian.factor import correlations
from gdaserve.gaussian.moments import Moments, Shape
from gdaserve.gaussian.normal import Normal
from gdaserve.gaussian.transform import PowerTransform

# Correlations with an eigenvalue below this count as singular: rounding would reach the sixth digit.
SINGULAR = 1e-10
LEAST_SHRINKAGE = 1e-6  # from here up, no covariance is singular


@dataclass(frozen=True)
class Tuning:
    """Σ_k = (1 − shrinkage) B_k + shrinkage diag(B_k), where B_k = (1 − blend) S_k + blend S_pooled."""

    blend: float
    shrinkage: float
    transform: bool = False

    @property
    def shape(self) -> Shape:
        return "diagonal" if self.shrinkage == 1 else "pooled" if self.blend == 1 else "separate"


def blended_variances(moments: Moments, blend: float, spare: Floats) -> Floats:
    """The diagonals (K, p) of B_k.

    A fold of cross-validation can leave a feature with no variance, where the whole data had some. The pooled
    variance then stands in for a class's, and `spare` for the pooled one.
    """
    flat = moments.flat
    pooled = np.where(flat.all(axis=0), spare, moments.squares.sum(axis=0) / moments.freedom)
    unusable = flat.all(axis=0) | (moments.counts < 2)[:, None] | (flat & (blend == 0))
    return (1 - blend) * np.where(unusable, pooled, moments.variances) + blend * pooled


def estimate(moments: Moments, tuning: Tuning, spare: Floats) -> Floats:
    """Matrices (K, p, p), or only their diagonals (K, p) when fully shrunk. K is 1 when fully blended."""
    variances = blended_variances(moments, tuning.blend, spare)[: 1 if tuning.blend == 1 else None]
    if tuning.shrinkage == 1:
        return variances
    covariances = np.empty((*variances.shape, variances.shape[1]))
    pooled = moments.scatters.sum(axis=0) / moments.freedom
    for k, covariance in enumerate(covariances):
        own = moments.scatters[k] / (moments.counts[k] - 1) if moments.counts[k] > 1 else pooled
        covariance[:] = (1 - tuning.shrinkage) * ((1 - tuning.blend) * own + tuning.blend * pooled)
        np.fill_diagonal(covariance, variances[k])
    return covariances


def normal_density(means: Floats, covariances: Floats, transform: PowerTransform | None = None) -> Normal:
    """The cheapest family for covariances in any of the shapes that `estimate` gives."""
    if covariances.ndim == 2:
        return Diagonal(means, covariances, transform)
    if len(covariances) == 1:
        return Pooled(means, covariances, transform)
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    # As with a single feature, every entry off the diagonals may be 0.
    if variances.shape == means.shape and np.count_nonzero(covariances) == np.count_nonzero(variances):
        return Diagonal(means, variances.copy(), transform)
    return Separate(means, covariances, transform)


def is_singular(covariance: Floats) -> bool:
    try:
        np.linalg.cholesky(correlations(covariance) - SINGULAR * np.eye(len(covariance)))
    except np.linalg.LinAlgError:
        return True
    return False
