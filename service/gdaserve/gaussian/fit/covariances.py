"""Covariance estimates. Each is a point on one plane of blend and shrinkage."""

from dataclasses import dataclass, replace

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.conditional import correlations
from gdaserve.gaussian.fit.moments import Moments, Shape

# Correlations with an eigenvalue below this count as singular: rounding would reach the sixth digit.
SINGULAR = 1e-10
LEAST_SHRINKAGE = 1e-6  # from here up, no covariance is singular
# The share of its overall variance that a column gets if it varies only between the classes.
BETWEEN_ONLY = 0.01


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

    Where a column has no variance, the pooled one stands in for a class's, and `spare` for the pooled one.
    """
    flat = moments.flat
    pooled = np.where(flat.all(axis=0), spare, moments.squares.sum(axis=0) / moments.freedom)
    unusable = flat.all(axis=0) | (moments.counts < 2)[:, None] | (flat & (blend == 0))
    return (1 - blend) * np.where(unusable, pooled, moments.variances) + blend * pooled


def regularised(moments: Moments, tuning: Tuning) -> Floats:
    """Matrices (K, p, p), or only their diagonals (K, p) when fully shrunk. K is 1 when fully blended."""
    overall = moments.overall()[1] ** 2
    spare = np.where((moments.measured > 1).all(axis=0), BETWEEN_ONLY, 1) * np.where(overall > 0, overall, 1)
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


def is_singular(covariance: Floats) -> bool:
    try:
        np.linalg.cholesky(correlations(covariance) - SINGULAR * np.eye(len(covariance)))
    except np.linalg.LinAlgError:
        return True
    return False


def first_shares(moments: Moments, coding: Coding) -> Floats:
    """(K, p): at each dummy, the class's share of the feature's first value, which has no dummy."""
    shares = np.where(np.isin(np.arange(len(coding.owners)), coding.dummies), moments.means, 0)
    return np.clip(1 - coding.by_feature(shares)[:, coding.owners], 0, 1)


def smoothed(moments: Moments, coding: Coding) -> Moments:
    """Raise the variance of a value that is rare in a class to that of the class where it varies most.

    A variance v costs such a value 1 / 2v in log density, whereas n rows justify about log n. So no variance
    needs to be raised beyond 1 / (2 log n).
    """
    if not len(coding.dummies):
        return moments
    enough = 0.5 / np.log(moments.counts.sum() + 2)

    def lack(shares: Floats, variances: Floats) -> Floats:
        wanted = np.minimum(enough, variances.max(axis=0) + enough * np.ptp(shares, axis=0))
        lacking: Floats = np.maximum(wanted - variances, 0)
        return lacking

    at = coding.dummies
    firsts, widths = first_shares(moments, coding)[:, at], coding.levels[coding.owners[at]] - 1
    # The first value varies as the sum of the dummies does, so they share what it lacks.
    shared = lack(firsts, firsts * (1 - firsts)) / widths * (widths > 1)
    own = lack(moments.means[:, at], moments.variances[:, at])
    squares = moments.squares.copy()
    squares[:, at] += np.maximum(own, shared) * np.maximum(moments.counts - 1, 1)[:, None]
    return replace(moments, squares=squares)
