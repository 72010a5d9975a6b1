"""Exact leave-one-out for LDA and QDA, from the full fit.

Removing a row u = x − mean from a class of n rows takes a u uᵀ from the scatter, where a = n / (n − 1), and
leaves the row at a u from the new mean. The Sherman-Morrison formula and the determinant lemma do the rest.
"""

from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.chunks import CHUNK_NUMBERS, chunk_rows, chunks, threaded_map
from gdaserve.gaussian.dataset import Dataset
from gdaserve.gaussian.density import FARTHEST, Density
from gdaserve.gaussian.discriminants import pooled_whitener
from gdaserve.gaussian.fit.covariances import Tuning, is_singular, regularised
from gdaserve.gaussian.fit.moments import measure
from gdaserve.gaussian.outliers import nearest

# The share of the variance in a row's direction that is kept when that row alone supplies all of it.
LEAST_KEPT = 1e-8
MOST_REFITS = 20


class LeftOut(NamedTuple):
    log_densities: Floats
    distances: Floats  # squared, to the nearest class
    is_singular: Flags  # the rows for which the closed form has no digits left
    floored: int  # how many of those got a variance floor, since no refit could do without them


def leave_one_out(density: Density, data: Dataset, scored: Dataset) -> LeftOut:
    """Score some rows of `data`, each under the model that is fitted to all the others."""
    log_densities, distances, singular = _closed_form(density, data.counts, scored.x, scored.y)
    floored = np.flatnonzero(singular).tolist()
    tuning = Tuning(blend=density.base.form == "pooled", shrinkage=0)
    # A gross outlier supplies so nearly all the variance that the closed form has no digits for the rest.
    for at in floored.copy() if len(floored) <= MOST_REFITS else ():
        exact = _by_refitting(data, at if scored.rows is None else scored.rows[at], tuning)
        if np.isfinite(exact).all():
            log_densities[at] = np.fmax(exact, -FARTHEST)
            floored.remove(at)
    return LeftOut(log_densities, distances, singular, len(floored))


def _by_refitting(data: Dataset, row: int, tuning: Tuning) -> Floats:
    """A row's log densities under a fit to all the others, or NaN if that is singular."""
    others = np.arange(len(data)) != row
    rest = measure(data.x[others], data.y[others], data.classes, tuning.shape)
    is_flat = rest.flat.all(axis=0) if tuning.shape == "pooled" else rest.flat
    if is_flat.any() or any(map(is_singular, covariances := regularised(rest, tuning))):
        return np.full(data.classes, np.nan)
    return Density.normal(rest.means, covariances).score(data.x[row : row + 1]).log_densities.ravel()


@np.errstate(all="ignore")
def _closed_form(density: Density, counts: Ints, x: Floats, y: Ints) -> tuple[Floats, Floats, Flags]:
    classes, features = density.means.shape
    log_peaks = np.diagonal(density.score(density.means).log_densities)
    between = None  # the squared distances between the means, if the covariance is pooled
    if density.base.form == "pooled":
        means = (density.means - density.means.mean(axis=0)) @ pooled_whitener(density)
        between = np.array([((means - mean) ** 2).sum(axis=1) for mean in means])
    freedom = np.full(classes, counts.sum() - classes) if between is not None else counts - 1
    stretch = counts / (counts - 1)
    ratio = np.maximum(freedom - 1, LEAST_KEPT) / freedom
    log_ratio = features * np.log(ratio)
    log_densities, least = np.empty((len(x), classes)), np.empty(len(x))
    singular = np.empty(len(x), dtype=bool)

    @np.errstate(all="ignore")
    def work(part: slice) -> None:
        labels = y[part]
        distances = density.score_finitely(x[part]).squared_distances
        cells = np.arange(len(labels)) * classes + labels
        own, a = distances.take(cells), stretch[labels]
        weight = a / freedom[labels]
        kept = 1 - weight * own
        singular[part] = kept < LEAST_KEPT
        kept = np.maximum(kept, LEAST_KEPT)
        log_change = np.log(kept) - log_ratio[labels]
        if between is None:
            distances.put(cells, ratio[labels] * a * a * own / kept)
            logs = log_peaks - 0.5 * distances
            logs.reshape(-1)[cells] -= 0.5 * log_change
        else:
            # (x − mean_k)ᵀ Σ⁻¹ u, by the cosine rule
            inner = (distances + own[:, None] - between[labels]) / 2
            inner.put(cells, a * own)
            distances.put(cells, a * a * own)
            distances += inner * inner * (weight / kept)[:, None]
            distances *= ratio[0]
            logs = log_peaks - 0.5 * (distances + log_change[:, None])
        log_densities[part], least[part] = np.fmax(logs, -FARTHEST), np.fmin(nearest(distances), FARTHEST)

    list(threaded_map(work, list(chunks(len(x), chunk_rows(features + classes, 4 * CHUNK_NUMBERS))), x.size))
    return log_densities, least, singular
