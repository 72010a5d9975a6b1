"""Regularised discriminant analysis (Friedman 1989): blend, shrinkage and transform by held-out log loss.

Fitting every setting in every fold would be slow. Shrinkage only moves the eigenvalues of a correlation
matrix, λ → (1 − shrinkage) λ + shrinkage, so one eigendecomposition for each blend serves all shrinkages.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gdaserve.arrays import Flags, Floats
from gdaserve.gaussian.conditional import ConditionalNormal
from gdaserve.gaussian.dataset import Dataset
from gdaserve.gaussian.fit.covariances import SINGULAR, Tuning, blended_variances, smoothed
from gdaserve.gaussian.fit.em import REGULARISED, expected_moments, filling_covariances
from gdaserve.gaussian.fit.low_rank import fill_wide
from gdaserve.gaussian.fit.moments import Moments, Shape, has_gaps, stretched_residuals
from gdaserve.gaussian.transform import PowerTransform, standardise
from gdaserve.gaussian.validation.cross_validation import cross_validate
from gdaserve.gaussian.validation.folds import make_folds

# Both run from the simplest model to the freest, and a tie goes to the first.
BLENDS = (1.0, 0.95, 0.9, 0.75, 0.5, 0.25, 0.1, 0.03, 0.0)
SHRINKAGES = (1.0, 0.9, 0.7, 0.5, 0.35, 0.2, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001, 1e-4, 0.0)
# From thorough to frugal: the folds, and the blends that are tried with correlations.
SEARCHES = (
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
# Settings are only ranked, so EM need not come close.
ROUGH_EM = replace(REGULARISED, tolerance=3e-2, most_steps=10, most_work=3e8)


@np.errstate(all="ignore")
def tune(
    data: Dataset, blend: float | None, shrinkage: float | None, transform: PowerTransform | None
) -> Tuning:
    """The best settings of those that are not given, with and without `transform` if there is one."""
    sample, shares = data.sample(), data.counts / len(data)
    versions = [standardise(sample.x, data.coding.binary)[0]]
    if transform is not None:
        versions.append(transform.apply(sample.x)[0])
    blends = BLENDS if blend is None else (blend,)
    shrinkages = np.array(SHRINKAGES if shrinkage is None else [shrinkage])
    fold_count, correlated = _affordable_search(sample, blend)
    shape = Tuning(min(correlated), shrinkages.min()).shape if has_gaps(sample.x) else "diagonal"

    def losses_of(train: Dataset, test: Dataset) -> Floats:
        fold, losses = _Fold(train, test, shares, shape), np.full((len(blends), len(shrinkages)), np.inf)
        weights = (shares / sample.counts)[test.y]  # they undo the sample's favour to rare classes
        for at, each in enumerate(blends):
            if (tried := (shrinkages == 1) | (each in correlated)).any():
                losses[at, tried] = fold.losses(each, shrinkages[tried], weights)
        return losses

    folds = make_folds(sample, fold_count)
    folds = replace(folds, used=min(folds.count, -(-SCORED_ROWS * fold_count // len(sample))))
    by_version = [replace(folds, data=replace(folds.data, table=each, rows=None)) for each in versions]
    losses = np.array([np.sum(cross_validate(each, losses_of), axis=0) for each in by_version])
    if not folds.count or not np.isfinite(losses).any():  # the rows are too few to compare any settings
        return Tuning(1.0 if blend is None else blend, 0.5 if shrinkage is None else shrinkage)
    # Settings that are the same model, as all shrinkages are for one feature, differ only by rounding.
    best = np.argwhere(losses <= losses.min() * (1 + 1e-7) + 1e-9)[0]
    return Tuning(float(blends[best[1]]), float(shrinkages[best[2]]), bool(best[0]))


def work(rows: int, features: int, classes: int, blends: tuple[float, ...], folds: int) -> float:
    """Roughly the cost of one pass of cross-validation, as a number of multiplications."""
    rank, scored = min(rows, features), min(rows, SCORED_ROWS)
    matrices = sum(1 if blend == 1 else classes for blend in blends)
    each = 10 * rank * rank * features + 2000 * rank * rank + 1e6
    return matrices * (folds * each + scored * features * (rank + 100)) + len(blends) * scored * classes * 3e3


def _affordable_search(data: Dataset, blend: float | None) -> tuple[int, tuple[float, ...]]:
    """The number of folds, and the blends that are tried with correlations."""
    # With gaps every fold runs EM, so the most thorough search is passed over.
    for folds, blends in SEARCHES[has_gaps(data.x) :]:  # the last one stands, whatever it costs
        correlated: tuple[float, ...] = blends if blend is None else (blend,)
        if work(len(data), data.width, data.classes, correlated, folds) <= MOST_WORK:
            break
    return folds, correlated


class _Fold:
    """The losses of one fold's held-out rows. `shape` is that of the moments which fill their gaps."""

    def __init__(self, train: Dataset, test: Dataset, shares: Floats, shape: Shape) -> None:
        self.rows, self.labels, self.truth = test.x, train.y, test.y
        self.wide, self.missing = len(train) < train.width, np.isnan(self.rows)
        if self.wide and shape != "diagonal":
            moments, self.residuals, model = fill_wide(train.x, train.y, train.classes)
            self.filled: list[Floats] = [model.filled(self.rows - mean) for mean in moments.means]
        else:
            moments = expected_moments(train, shape, ROUGH_EM)
            self.residuals = stretched_residuals(train.x, train.y, moments)
            self.filled = self._filled(moments) if self.missing.any() else []
        self.moments = smoothed(moments, train.coding)
        self.own: dict[int, Floats] = dict(enumerate(moments.scatters))
        self.log_shares = np.log(shares)

    def _filled(self, moments: Moments) -> list[Floats]:
        """The held-out rows less each class's mean, with the gaps as that class would fill them.

        Filling once for all settings is an approximation, which spares solving every row for each of them.
        """
        if not len(moments.scatters):
            return [np.where(self.missing, 0, self.rows - mean) for mean in moments.means]
        gaps, covariances = ConditionalNormal(self.missing), filling_covariances(moments, ROUGH_EM)
        return [
            gaps.fill(each, self.rows - mean)[0]
            for mean, each in zip(moments.means, covariances, strict=True)
        ]

    @cached_property
    def pooled(self) -> Floats:
        """Made on first use, so that a search among diagonal models holds no matrix."""
        scatters = self.moments.scatters
        scatter: Floats = scatters.sum(axis=0) if len(scatters) else self.residuals.T @ self.residuals
        return scatter / self.moments.freedom

    def losses(self, blend: float, shrinkages: Floats, weights: Floats) -> Floats:
        """For each shrinkage, the weighted sum of the rows' log losses."""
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
        return np.where(usable, np.fmin(losses, WORST_LOSS) @ weights, np.inf)

    def _independent(self, variances: Floats) -> Floats:
        """−2 log densities (classes, 1, rows) with no correlations, but for a constant."""
        means, rows = self.moments.means, np.where(self.missing, 0, self.rows)
        deviances: Floats = (1 / variances) @ (rows**2).T - 2 * (means / variances) @ rows.T
        constants = means**2 / variances + np.log(variances)
        deviances += constants.sum(axis=1, keepdims=True)
        if self.filled:
            deviances -= constants @ self.missing.T
        return deviances[:, None]

    def _correlated(self, variances: Floats, blend: float, shrinkages: Floats) -> tuple[Floats, Flags]:
        """The same as (classes, shrinkages, rows), and the shrinkages that leave no class singular."""
        classes, features = variances.shape
        deviances = np.empty((classes, len(shrinkages), len(self.rows)))
        usable = np.ones(len(shrinkages), dtype=bool)
        for group in [np.arange(classes)] if blend == 1 else np.arange(classes)[:, None]:
            scales, centre = np.sqrt(variances[group[0]]), self.moments.means[group[0]]
            values, axes = self._spectrum(group[0], blend, scales)
            spectra = (1 - shrinkages[:, None]) * values + shrinkages[:, None]
            usable &= spectra.min(axis=1, initial=1) > 100 * SINGULAR
            if len(values) < features:
                usable &= shrinkages > 100 * SINGULAR
            shrunk = _Shrunk(axes, np.maximum(spectra, SINGULAR), np.maximum(shrinkages, SINGULAR)[:, None])
            if self.filled:
                origin = np.zeros((1, features))
                found = np.concatenate([shrunk.deviances(self.filled[k] / scales, origin) for k in group])
                # Each gap takes its variance given the other features out of the determinant.
                found += np.log(shrunk.precisions() / scales**2) @ self.missing.T
            else:
                means = (self.moments.means[group] - centre) / scales
                found = shrunk.deviances((self.rows - centre) / scales, means)
            deviances[group] = found + 2 * np.log(scales).sum()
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


@dataclass(frozen=True, eq=False)
class _Shrunk:
    """Correlations at each shrinkage. `floors` are the eigenvalues where the training rows do not vary."""

    axes: Floats  # (p, rank)
    spectra: Floats  # (shrinkages, rank)
    floors: Floats  # (shrinkages, 1)

    def deviances(self, rows: Floats, means: Floats) -> Floats:
        features, rank = self.axes.shape
        turned, turned_means = rows @ self.axes, means @ self.axes
        found = _distances(turned, turned_means, 1 / self.spectra)
        found += np.log(self.spectra).sum(axis=1)[:, None]
        if rank < features:
            outside = _distances(rows, means, np.ones((1, features)))
            outside -= _distances(turned, turned_means, np.ones((1, rank)))
            found += outside / self.floors + (features - rank) * np.log(self.floors)
        return found

    def precisions(self) -> Floats:
        """The diagonals (shrinkages, p) of the inverses."""
        weights = self.axes.T**2
        outside = np.maximum(1 - weights.sum(axis=0), 0) * (len(weights) < len(self.axes))
        diagonals: Floats = (1 / self.spectra) @ weights + outside / self.floors
        return diagonals


def _distances(rows: Floats, means: Floats, weights: Floats) -> Floats:
    """Σ_j w_j (x_j − m_j)² as (means, weights, rows)."""
    cross = (means[:, None, :] * weights).reshape(len(means) * len(weights), -1) @ rows.T
    lengths = (means * means) @ weights.T
    distances: Floats = (
        weights @ (rows * rows).T - 2 * cross.reshape(*lengths.shape, -1) + lengths[:, :, None]
    )
    return distances
