"""The gaps of a table with more features than rows, filled from its few strongest common factors."""

from dataclasses import dataclass, replace

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.fit.moments import Moments, measure, stretched_residuals

MOST_FACTORS = 10
STEPS = 4
LEAST_OWN_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class FactorModel:
    """Residuals / scales = factors @ loadings.T + noise, whose variances are `noise`."""

    scales: Floats
    loadings: Floats
    noise: Floats

    def filled(self, residuals: Floats) -> Floats:
        missing, (features, rank) = np.isnan(residuals), self.loadings.shape
        weighted = self.loadings / self.noise[:, None]
        products = (weighted[:, :, None] * self.loadings[:, None]).reshape(features, rank * rank)
        precisions = (~missing @ products).reshape(len(missing), rank, rank) + np.eye(rank)
        projections = np.where(missing, 0, residuals / self.scales) @ weighted
        factors = np.linalg.solve(precisions, projections[:, :, None])[:, :, 0]
        return np.where(missing, factors @ self.loadings.T * self.scales, residuals)


def fill_wide(x: Floats, y: Ints, classes: int) -> tuple[Moments, Floats, FactorModel]:
    """The moments with no scatters, the filled rows less their class means, and what filled them."""
    moments = available = measure(x, y, classes, "diagonal")
    residuals, gaps = stretched_residuals(x, y, moments), moments.counts[:, None] - moments.measured
    for _ in range(STEPS):
        model = _strongest(residuals, moments)
        if not model.loadings.size:
            break
        filled = moments.means[y] + model.filled(x - moments.means[y])
        moments = measure(filled, y, classes, "diagonal")
        uncertainty = gaps * model.noise * model.scales**2 * ~available.flat
        moments, residuals = (
            replace(moments, squares=moments.squares + uncertainty),
            filled - moments.means[y],
        )
    return moments, residuals, model


def _strongest(residuals: Floats, moments: Moments) -> FactorModel:
    """The factors that stand above Marchenko and Pastur's bound on the eigenvalues of noise."""
    flat, freedom = moments.flat.all(axis=0), moments.freedom
    scales = np.sqrt(np.where(flat, 1, moments.squares.sum(axis=0) / freedom))
    root = residuals * ~flat / scales / np.sqrt(freedom)
    values, vectors = np.linalg.eigh(root @ root.T)
    strong = np.flatnonzero(values > 1.1 * (1 + np.sqrt(len(scales) / freedom)) ** 2)[-MOST_FACTORS:]
    loadings = root.T @ vectors[:, strong]
    return FactorModel(scales, loadings, np.maximum(1 - np.vecdot(loadings, loadings), LEAST_OWN_SHARE))
