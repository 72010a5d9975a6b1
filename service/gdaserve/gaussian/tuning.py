"""The choice of blend, shrinkage and transform, by cross-validated log loss."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.covariances import SINGULAR, Tuning, blended_variances
from gdaserve.gaussian.folds import deal
from gdaserve.gaussian.moments import measure
from gdaserve.gaussian.transform import PowerTransform, standardise

# Both run from the simplest model to the freest, and a tie goes to the first.
BLENDS = (1.0, 0.95, 0.9, 0.75, 0.5, 0.25, 0.1, 0.03, 0.0)
SHRINKAGES = (1.0, 0.9, 0.7, 0.5, 0.35, 0.2, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001, 1e-4, 0.0)
# From thorough to frugal: the folds, and the blends that are tried with correlations.
PLANS = (
    (10, BLENDS),
    (5, BLENDS),
    (5, (1.0, 0.75, 0.25, 0.03)),
    (3, (1.0, 0.5, 0.1)),
    (3, (1.0, 0.25)),
    (3, (1.0,)),
)
# In multiplications, not in seconds, so that every machine makes the same choice.
MOST_WORK = 2e10
SCORED_ROWS = 4000
# One wild row must not outweigh all the others.
WORST_LOSS = 15.0


@dataclass(frozen=True, eq=False)
class Search:
    """What is fixed, and the classes' shares of the whole data."""

    blend: float | None
    shrinkage: float | None
    shares: Floats


@np.errstate(all="ignore")
def tune(x: Floats, y: Ints, search: Search, transform: PowerTransform | None) -> Tuning:
    """The best settings for a Sample's rows, with and without `transform` if there is one."""
    spaces = [standardise(x)[0]]
    if transform is not None:
        spaces.append(transform.apply(x)[0])
    blends = BLENDS if search.blend is None else (search.blend,)
    shrinkages = np.array(SHRINKAGES if search.shrinkage is None else [search.shrinkage])
    folds, correlated = _plan(y, x.shape[1], search)
    losses = np.zeros((len(spaces), len(blends), len(shrinkages)))
    for (index, space), held in product(enumerate(spaces), folds):
        fold = _Fold(space, y, held, search.shares)
        for place, blend in enumerate(blends):
            tried = (shrinkages == 1) | (blend in correlated)
            losses[index, place, ~tried] = np.inf
            if tried.any():
                losses[index, place, tried] += fold.losses(blend, shrinkages[tried])
    if not folds or not np.isfinite(losses).any():
        return _cautious(search)
    # Settings that are the same model, as all shrinkages are for one feature, differ only by rounding.
    best = np.argwhere(losses <= losses.min() * (1 + 1e-7) + 1e-9)[0]
    return Tuning(float(blends[best[1]]), float(shrinkages[best[2]]), bool(best[0]))


def _cautious(search: Search) -> Tuning:
    """Settings for when the rows are too few to compare any."""
    return Tuning(
        1.0 if search.blend is None else search.blend,
        0.5 if search.shrinkage is None else search.shrinkage,
        False,
    )


def work(rows: int, features: int, classes: int, blends: tuple[float, ...], folds: int) -> float:
    """Roughly the cost of one pass of cross-validation, as a number of multiplications."""
    rank, scored = min(rows, features), min(rows, SCORED_ROWS)
    matrices = sum(1 if blend == 1 else classes for blend in blends)
    each = 10 * rank * rank * features + 2000 * rank * rank + 1e6
    return matrices * (folds * each + scored * features * (rank + 100)) + len(blends) * scored * classes * 3e3


def _plan(y: Ints, features: int, search: Search) -> tuple[list[Flags], tuple[float, ...]]:
    for folds, blends in PLANS:  # the last plan stands, whatever it costs
        correlated: tuple[float, ...] = blends if search.blend is None else (search.blend,)
        if work(len(y), features, len(search.shares), correlated, folds) <= MOST_WORK:
            break
    return deal(y, folds)[: -(-SCORED_ROWS * folds // len(y))], correlated


class _Fold:
    """One split. An eigendecomposition of each blended correlation matrix serves every shrinkage."""

    def __init__(self, x: Floats, y: Ints, held: Flags, shares: Floats) -> None:
        train, self.labels = x[~held], y[~held]
        self.wide = len(train) < x.shape[1]
        self.moments = measure(train, self.labels, len(shares), "diagonal")
        self.residuals = train - self.moments.means[self.labels]
        self.own: dict[int, Floats] = {}
        self.rows, self.truth = x[held], y[held]
        self.log_shares = np.log(shares)
        self.weights = (shares / np.bincount(y))[self.truth]  # undoes the Sample's favour to rare classes

    @cached_property
    def pooled(self) -> Floats:
        """Made on first use, so that a search among diagonal models holds no matrix."""
        return self.residuals.T @ self.residuals / self.moments.freedom

    def losses(self, blend: float, shrinkages: Floats) -> Floats:
        moments = self.moments
        if blend == 0 and (moments.flat & ~moments.flat.all(axis=0)).any():
            return np.full(len(shrinkages), np.inf)
        variances = blended_variances(moments, blend, np.ones(self.rows.shape[1]))
        if (shrinkages == 1).all():
            deviances, usable = self._independent(variances), np.ones(1, dtype=bool)
        else:
            deviances, usable = self._correlated(variances, blend, shrinkages)
        joint = self.log_shares[:, None, None] - deviances / 2
        joint -= joint.max(axis=0)
        own = joint[self.truth, :, np.arange(len(self.truth))].T
        losses = np.log(np.exp(np.maximum(joint, -50)).sum(axis=0)) - own
        return np.where(usable, np.fmin(losses, WORST_LOSS) @ self.weights, np.inf)

    def _independent(self, variances: Floats) -> Floats:
        """−2 log densities (classes, 1, rows) with no correlations, but for a constant."""
        means = self.moments.means
        deviances: Floats = (1 / variances) @ (self.rows**2).T - 2 * (means / variances) @ self.rows.T
        deviances += (means**2 / variances + np.log(variances)).sum(axis=1, keepdims=True)
        return deviances[:, None]

    def _correlated(self, variances: Floats, blend: float, shrinkages: Floats) -> tuple[Floats, Flags]:
        """The same as (classes, shrinkages, rows), and the shrinkages that leave no class singular."""
        classes, features = variances.shape
        deviances = np.empty((classes, len(shrinkages), len(self.rows)))
        usable = np.ones(len(shrinkages), dtype=bool)
        for group in [np.arange(classes)] if blend == 1 else np.arange(classes)[:, None]:
            scales, centre = np.sqrt(variances[group[0]]), self.moments.means[group[0]]
            rows, means = (self.rows - centre) / scales, (self.moments.means[group] - centre) / scales
            values, axes = self._spectrum(group[0], blend, scales)
            spectra = (1 - shrinkages[:, None]) * values + shrinkages[:, None]
            usable &= spectra.min(axis=1, initial=1) > 100 * SINGULAR
            spectra = np.maximum(spectra, SINGULAR)
            turned, turned_means = rows @ axes, means @ axes
            found = _distances(turned, turned_means, 1 / spectra)
            found += np.log(spectra).sum(axis=1)[:, None] + 2 * np.log(scales).sum()
            if unseen := features - len(values):  # directions in which the training rows do not vary
                usable &= shrinkages > 100 * SINGULAR
                floor = np.maximum(shrinkages, SINGULAR)[:, None]
                outside = _distances(rows, means, np.ones((1, features)))
                outside -= _distances(turned, turned_means, np.ones((1, len(values))))
                found += outside / floor + unseen * np.log(floor)
            deviances[group] = found
        return deviances, usable

    def _spectrum(self, k: int, blend: float, scales: Floats) -> tuple[Floats, Floats]:
        """The eigenvalues and eigenvectors of class k's blended correlations; if wide, only those above 0."""
        members, rows = self.labels == k, self.moments.counts[k]
        own_weight, blend = ((1 - blend) / (rows - 1), blend) if rows > 1 else (0.0, 1.0)
        if self.wide:
            weights = blend / self.moments.freedom + own_weight * members
            root = self.residuals * np.sqrt(weights)[:, None] / scales
            values, vectors = np.linalg.eigh(root @ root.T)
            kept = values > SINGULAR
            return values[kept], root.T @ (vectors[:, kept] / np.sqrt(values[kept]))
        if k not in self.own:
            residuals = self.residuals[members]
            self.own[k] = residuals.T @ residuals
        correlation = (own_weight * self.own[k] + blend * self.pooled) / scales / scales[:, None]
        np.fill_diagonal(correlation, 1)
        values, vectors = np.linalg.eigh(correlation)
        return values, vectors


def _distances(rows: Floats, means: Floats, weights: Floats) -> Floats:
    """Σ_j w_j (x_j − m_j)² as (means, weights, rows)."""
    cross = (means[:, None, :] * weights).reshape(len(means) * len(weights), -1) @ rows.T
    lengths = (means * means) @ weights.T
    distances: Floats = (
        weights @ (rows * rows).T - 2 * cross.reshape(*lengths.shape, -1) + lengths[:, :, None]
    )
    return distances
