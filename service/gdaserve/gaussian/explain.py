"""Each feature's exact share of a log-odds."""

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.densities import BLOCK_NUMBERS, Densities
from gdaserve.gaussian.forms import Diagonal, Pooled
from gdaserve.gaussian.marginals import Gaps, solve_observed
from gdaserve.gaussian.tiles import chunk_rows, chunks, product


@np.errstate(all="ignore")
def contributions(densities: Densities, x: Floats, priors: Floats, target: Ints) -> tuple[Floats, Floats]:
    """Shapley values (n, p) and the baseline (n,) from which they add up to the log-odds of `target`.

    They are taken against the prior-weighted mean r. For a quadratic f, feature i gets
    (x_i − r_i) ∂_i f((x + r) / 2).
    """
    shares, baseline = np.empty(x.shape), np.empty(len(x))
    for part in chunks(len(x), chunk_rows(sum(densities.means.shape), BLOCK_NUMBERS)):
        shares[part], baseline[part] = _explain(
            densities, np.ascontiguousarray(x[part]), priors, target[part]
        )
    return shares, baseline


def _explain(densities: Densities, x: Floats, priors: Floats, target: Ints) -> tuple[Floats, Floats]:
    missing = np.isnan(x)
    reference = priors @ densities.means
    values = x if densities.transform is None else densities.transform.apply(x)[0]
    steps = np.where(missing, 0, values - reference)

    # With w the posteriors among the other classes and a the log joint densities,
    # log-odds = a_target − Σ w a + Σ w log w, which is quadratic in x once w is fixed.
    chosen = np.arange(len(x)), target
    if len(priors) == 2:
        weights = np.ones((len(x), 2))
        weights[chosen] = 0
    else:
        joint = densities.score(x).log_densities + np.log(priors)
        joint[chosen] = -np.inf
        weights = np.exp(joint - joint.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
    baseline = np.vecdot(weights, np.log(np.where(weights > 0, weights, 1)))
    signs = -weights
    signs[chosen] = 1

    form = densities.form
    at_reference = np.tile(form.complete(reference[None]) + form.log_determinants, (len(x), 1))
    broken = missing.any(axis=1)
    if broken.any():
        gaps = missing[broken]
        at_reference[broken] = np.add(*form.marginal(np.where(gaps, np.nan, reference), gaps))
    baseline += np.vecdot(signs, np.log(priors) - 0.5 * at_reference)

    offsets = densities.means - reference
    if isinstance(form, Pooled):  # the signs add up to 0, so the quadratic term drops out
        slopes = solve_observed(form.factor, Gaps(missing, (form.factor,), 1), product(signs, offsets))
    elif isinstance(form, Diagonal):
        slopes = product(signs, offsets / form.variances) - steps / 2 * product(signs, 1 / form.variances)
    else:
        pattern = Gaps(missing, form.factors, 1)
        slopes = np.zeros(x.shape)
        for sign, offset, factor in zip(signs.T, offsets, form.factors, strict=True):
            slopes += sign[:, None] * solve_observed(factor, pattern, offset - steps / 2)
    return steps * slopes + 0.0, baseline  # adding 0.0 turns −0.0 into 0.0


@np.errstate(all="ignore")
def surprises(densities: Densities, x: Floats, nearest: Ints) -> Floats:
    """(n, p): how much of each row's squared distance to the class `nearest` is owed to each feature."""
    values = x if densities.transform is None else densities.transform.apply(x)[0]
    missing = np.isnan(x)
    deviations = np.where(missing, 0, values - densities.means[nearest])
    form = densities.form
    if isinstance(form, Diagonal):
        return (deviations / form.scales[nearest]) ** 2
    result = np.empty(x.shape)
    for k in np.unique(nearest).tolist():
        factor, rows = form.factor if isinstance(form, Pooled) else form.factors[k], nearest == k
        # The distance falls by this much without the feature.
        result[rows] = product(deviations[rows] / factor.scales, factor.precision) ** 2
        result[rows] /= np.diagonal(factor.precision)
        if (rows := rows & missing.any(axis=1)).any():  # there, the feature's term of the quadratic form
            gaps = Gaps(missing[rows], (factor,), 1)
            result[rows] = deviations[rows] * solve_observed(factor, gaps, deviations[rows])
    return result
