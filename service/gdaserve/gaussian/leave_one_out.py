"""Exact leave-one-out for LDA and QDA, from the full fit.

Removing a row u = x − mean from a class of n rows takes a u uᵀ from the scatter, where a = n / (n − 1), and
leaves the row at a u from the new mean. The Sherman-Morrison formula and the determinant lemma do the rest.
"""

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.atypical import nearest
from gdaserve.gaussian.dense import Pooled
from gdaserve.gaussian.density import BLOCK_NUMBERS, FARTHEST
from gdaserve.gaussian.normal import Normal
from gdaserve.gaussian.parallel import in_order
from gdaserve.gaussian.tiles import chunk_rows, chunks

# The share of the variance in a row's direction that is kept when that row alone supplies all of it.
LEAST_KEPT = 1e-8


@np.errstate(all="ignore")
def leave_one_out(density: Normal, counts: Ints, x: Floats, y: Ints) -> tuple[Floats, Floats, Flags]:
    """Each row's log densities and nearest squared distance under the model fitted without it.

    The flags mark rows without which a covariance is singular.
    """
    classes, features = density.means.shape
    between = None
    if isinstance(density, Pooled):
        means = density.whitened_means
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
        distances = density.complete_distances(x[part])
        cells = np.arange(len(labels)) * classes + labels
        own, a = distances.take(cells), stretch[labels]
        weight = a / freedom[labels]
        kept = 1 - weight * own
        singular[part] = kept < LEAST_KEPT
        kept = np.maximum(kept, LEAST_KEPT)
        log_change = np.log(kept) - log_ratio[labels]
        if between is None:
            distances.put(cells, ratio[labels] * a * a * own / kept)
            logs = density.log_peaks - 0.5 * distances
            logs.reshape(-1)[cells] -= 0.5 * log_change
        else:
            inner = (
                distances + own[:, None] - between[labels]
            ) / 2  # (x − mean_k)ᵀ Σ⁻¹ u, by the cosine rule
            inner.put(cells, a * own)
            distances.put(cells, a * a * own)
            distances += inner * inner * (weight / kept)[:, None]
            distances *= ratio[0]
            logs = density.log_peaks - 0.5 * (distances + log_change[:, None])
        log_densities[part], least[part] = np.fmax(logs, -FARTHEST), np.fmin(nearest(distances), FARTHEST)

    list(in_order(work, list(chunks(len(x), chunk_rows(features + classes, 2 * BLOCK_NUMBERS))), x.size))
    return log_densities, least, singular
