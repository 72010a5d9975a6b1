"""Fisher's linear discriminants of a model with one pooled covariance."""

from dataclasses import dataclass

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.gaussian.decisions import log_odds, posteriors
from gdaserve.gaussian.dense import Pooled
from gdaserve.gaussian.density import BLOCK_NUMBERS, Density
from gdaserve.gaussian.marginals import Gaps, solve_observed
from gdaserve.gaussian.tiles import chunk_rows, chunks, product

NEGLIGIBLE = 1e-8


@dataclass(frozen=True, eq=False)
class Discriminants:
    """score = x @ weights − bias, with unit variance within classes and mean 0 under `priors`."""

    weights: Floats  # (features, discriminants)
    bias: Floats
    priors: Floats


def discriminants(density: Density, priors: Floats, positive: int | None) -> Discriminants:
    """The directions that separate the class means, best first.

    Each rises towards the positive class. If there is none, or it sits at 0, the last class off 0 decides.
    """
    pooled = as_pooled(density)
    offsets = pooled.whitened_means - priors @ pooled.whitened_means
    # The number of directions is a fact about the means, which a tiny prior must not change.
    spreads = np.linalg.svd(offsets - offsets.mean(axis=0), compute_uv=False)
    rank = np.clip(np.count_nonzero(spreads > NEGLIGIBLE * spreads[0]), 1, len(priors) - 1)
    axes = np.linalg.svd(np.sqrt(priors)[:, None] * offsets, full_matrices=False).Vh[:rank].T
    order = list(range(len(priors)))[::-1]
    places = (offsets @ axes)[order if positive is None else [positive, *order]]
    if len(priors) == 2:  # a class with nearly all of the prior sits at 0, yet is on one side of the other
        places -= places[-2:].mean(axis=0)
    deciding = (np.abs(places) > NEGLIGIBLE * np.abs(places).max(axis=0)).argmax(axis=0)
    weights = pooled.whitener @ (axes * np.where(places[deciding, np.arange(rank)] < 0, -1, 1))
    return Discriminants(weights, priors @ density.means @ weights, priors)


@np.errstate(all="ignore")
def discriminant_scores(density: Density, discriminants: Discriminants, x: Floats) -> Floats:
    """The scores (n, d). A row with missing features gets its expected scores, given the ones it has."""
    factor = as_pooled(density).factor
    centre = discriminants.priors @ density.means
    scores = np.empty((len(x), len(discriminants.bias)))
    for part in chunks(len(x), chunk_rows(sum(density.means.shape), BLOCK_NUMBERS)):
        deviations = np.subtract(x[part], centre, order="C")
        broken = np.isnan(deviations).any(axis=1)
        if broken.any():
            # Each class's conditional mean is linear in its mean, so mixing the means first is exact.
            rows = deviations[broken]
            odds = log_odds(density.score(x[part][broken]).log_densities, discriminants.priors)
            mixed = product(posteriors(odds), density.means - centre)
            gaps = Gaps(np.isnan(rows), (factor,), 1)
            expected = mixed + product(solve_observed(factor, gaps, rows - mixed), factor.covariance)
            deviations[broken] = np.where(gaps.missing, expected, rows)
        scores[part] = product(deviations, discriminants.weights)
    return scores


def as_pooled(density: Density) -> Pooled:
    if not isinstance(density, Pooled) or density.transform is not None:
        raise ValueError("only a model with a pooled covariance and no transform has linear discriminants")
    return density
