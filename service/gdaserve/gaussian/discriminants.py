"""Fisher's linear discriminants of a model with one pooled covariance."""

from dataclasses import dataclass

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.errors import require
from gdaserve.gaussian.chunks import padded, product
from gdaserve.gaussian.components import FullComponents
from gdaserve.gaussian.conditional import Covariances
from gdaserve.gaussian.decisions import log_odds, posteriors
from gdaserve.gaussian.density import Density, count_gaps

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
    whitener = pooled_whitener(density)
    offsets = (density.means - priors @ density.means) @ whitener
    # The number of directions is a fact about the means, which a tiny prior must not change.
    spreads = np.linalg.svd(offsets - offsets.mean(axis=0), compute_uv=False)
    rank = np.clip(np.count_nonzero(spreads > NEGLIGIBLE * spreads[0]), 1, len(priors) - 1)
    axes = np.linalg.svd(np.sqrt(priors)[:, None] * offsets, full_matrices=False).Vh[:rank].T
    order = list(range(len(priors)))[::-1]
    places = (offsets @ axes)[order if positive is None else [positive, *order]]
    if len(priors) == 2:  # a class with nearly all of the prior sits at 0, yet is on one side of the other
        places -= places[-2:].mean(axis=0)
    deciding = (np.abs(places) > NEGLIGIBLE * np.abs(places).max(axis=0)).argmax(axis=0)
    weights = whitener @ (axes * np.where(places[deciding, np.arange(rank)] < 0, -1, 1))
    return Discriminants(weights, priors @ density.means @ weights, priors)


@np.errstate(all="ignore")
def discriminant_scores(density: Density, discriminants: Discriminants, x: Floats) -> Floats:
    """The scores (n, d). A row with missing features gets its expected scores, given the ones it has."""
    covariance, centre = _pooled_covariance(density).matrices[0], discriminants.priors @ density.means
    scores = np.empty((len(x), len(discriminants.bias)))
    for rows in density.batches(count_gaps(x)):
        some = padded(x[rows], centre)
        deviations, inputs = some - centre, density.inputs(some)
        if inputs.gaps:
            # Class k expects the row to be μ_k − Σ ∇log f_k, and the posteriors weigh the classes.
            chances = posteriors(log_odds(density.evaluate(inputs).log_densities, discriminants.priors))
            gradient = density.gradient(inputs, chances)[0]
            expected = product(chances, density.means - centre) - product(gradient, covariance)
            deviations = np.where(inputs.gaps.missing, expected, deviations)
        scores[rows] = product(deviations, discriminants.weights)[: len(scores[rows])]
    return scores


def pooled_whitener(density: Density) -> Floats:
    """The matrix that gives deviations unit covariance within the classes, or a ValueError."""
    covariance = _pooled_covariance(density)
    whitener: Floats = covariance.whiteners[0] / covariance.scales[0][:, None]
    return whitener


def _pooled_covariance(density: Density) -> Covariances:
    is_linear = density.base.form == "pooled" and not (density.transform or density.pooling)
    require(is_linear, "only a model with a pooled covariance and no transform has linear discriminants")
    components = density.components[0]
    assert isinstance(components, FullComponents)
    return components.covariances
