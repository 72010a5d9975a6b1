"""What each column of a row contributes: to its log-odds, and to its distance from a class.

Contributions to the log-odds integrate the density's gradient along the line from a reference row, the
prior-weighted mean of the classes, to the row itself. They are Aumann-Shapley values, and with the
reference's own log-odds as the baseline they add up exactly. A column that is not measured contributes 0.
"""

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.chunks import TILE, padded
from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.density import Density, count_gaps

PATH_POINTS = TILE  # so that each row's path fills a tile


@np.errstate(all="ignore")
def contributions(density: Density, x: Floats, priors: Floats, target: Ints) -> tuple[Floats, Floats]:
    """Each column's share (n, p), and the baseline from which they add up to the log-odds of `target`."""
    integrate, points = (_by_trapezoids, PATH_POINTS) if density.pooling else (_by_midpoint, 1)
    shares, baselines = np.empty(x.shape), np.empty(len(x))
    for rows in density.batches(count_gaps(x), points):
        shares[rows], baselines[rows] = integrate(density, x[rows], priors, target[rows])
    return shares + 0.0, baselines  # adding 0.0 turns −0.0 into 0.0


def _by_midpoint(density: Density, x: Floats, priors: Floats, target: Ints) -> tuple[Floats, Floats]:
    """For one normal density in each class, on the transformed columns. These are also Shapley values.

    With a as the log joint densities and w as the row's posteriors among the other classes, the log-odds are
    a_target − Σ w a + Σ w log w. That is quadratic once w is fixed, so the gradient at the midpoint is exact.
    """
    count, inputs = len(x), density.inputs(padded(x, density.centres[0]))
    joint = np.zeros((count, 2))
    if len(priors) > 2:
        joint = np.add(density.evaluate(inputs).log_densities[:count], np.log(priors), order="C")
    signs = _odds_derivatives(joint, target)
    others = np.maximum(-signs, 0)
    entropies = -np.vecdot(others, np.log(np.where(others > 0, others, 1)))

    reference = priors @ density.means * (~inputs.gaps.missing if inputs.gaps else np.ones((TILE, 1)))
    at_reference = density.evaluate(inputs._replace(values=reference[None], log_jacobians=None)).log_densities
    if not inputs.gaps:  # every row then has the same reference
        reference, at_reference = reference[:1], at_reference[:1]
    steps = inputs.values - reference
    gradient = density.gradient(inputs._replace(values=reference + steps / 2), padded(signs))
    baselines = np.vecdot(signs, np.add(at_reference[:count], np.log(priors), order="C")) - entropies
    return (steps * gradient)[0, :count], baselines


def _by_trapezoids(density: Density, x: Floats, priors: Floats, target: Ints) -> tuple[Floats, Floats]:
    """For a mixture, along a line in the features' own units.

    The trapezoid rule shares out each step's change. What it misses is spread in proportion to those shares.
    """
    along = np.linspace(0, 1, PATH_POINTS)[:, None]
    path = (1 - along) * (priors @ density.centres) + along * x[:, None]
    inputs, targets = density.inputs(path.reshape(-1, x.shape[1])), np.repeat(target, PATH_POINTS)
    pooled = density.evaluate(inputs).pooled
    assert pooled is not None
    odds = log_odds(pooled.scores, priors)[np.arange(len(targets)), targets].reshape(len(x), -1)
    signs = _odds_derivatives(pooled.scores + np.log(priors), targets)
    gradients = density.gradient(inputs, signs, pooled).reshape(-1, *path.shape)
    values = inputs.values.reshape(gradients.shape)
    moves = values[:, :, 1:] - values[:, :, :-1]
    steps = ((gradients[:, :, 1:] + gradients[:, :, :-1]) / 2 * moves).sum(axis=0)

    sizes = np.abs(steps) + np.where(np.isnan(x), 0, 1e-200)[:, None]
    sizes /= np.maximum(sizes.sum(axis=2, keepdims=True), 1e-200)
    steps += sizes * (odds[:, 1:] - odds[:, :-1] - steps.sum(axis=2))[:, :, None]
    return np.cumsum(steps, axis=1)[:, -1], odds[:, 0]  # unlike `sum`, it adds in one order for any shape


def _odds_derivatives(joint: Floats, target: Ints) -> Floats:
    """Of the log-odds of `target`, by each log joint density: 1, or minus its posterior among the rest."""
    is_target = np.arange(joint.shape[1]) == target[:, None]
    others = np.where(is_target, -np.inf, joint)
    weights = np.exp(others - others.max(axis=1, keepdims=True))
    return np.where(is_target, 1, -weights / weights.sum(axis=1, keepdims=True))


@np.errstate(all="ignore")
def distance_contributions(density: Density, x: Floats, classes: Ints) -> Floats:
    """(n, p): how much of each row's squared distance to the given class is owed to each column.

    In a complete row that is how far the distance falls without the column. In a row with gaps it is the
    column's term of the quadratic form.
    """
    base, result = density.base_density, np.empty(x.shape)
    diagonals = np.broadcast_to(base.components[0].precision_diagonals, base.means.shape)
    for rows in base.batches(count_gaps(x)):
        own, inputs = classes[rows], base.inputs(padded(x[rows], base.centres[0]))
        gradient = base.gradient(inputs, padded(np.eye(len(base.means))[own]))[0, : len(own)]
        if inputs.gaps:
            result[rows] = gradient * (base.means[own] - inputs.values[0, : len(own)])
        else:
            result[rows] = gradient**2 / diagonals[own]
    return result
