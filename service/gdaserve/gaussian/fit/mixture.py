"""The kind `mixture`: its members, and how they are put together.

Three members have one normal density for each class, and are fitted to describe the rows. The others are
products of small mixtures, and are trained to classify them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.cpus import single_blas_thread
from gdaserve.gaussian.chunks import chunk_rows, chunks
from gdaserve.gaussian.conditional import ConditionalNormal
from gdaserve.gaussian.dataset import Dataset
from gdaserve.gaussian.density import Density
from gdaserve.gaussian.fit.discriminative import Training, train
from gdaserve.gaussian.fit.em import REGULARISED, expected_moments, filling_covariances
from gdaserve.gaussian.fit.moments import class_rows, has_gaps
from gdaserve.gaussian.fit.stacking import stack
from gdaserve.gaussian.pooling import Member, Pooling
from gdaserve.gaussian.transform import PowerTransform, fit_transform, standardise, varies

# Classes get covariance matrices of their own only if these hold at most so many numbers together.
MOST_COVARIANCE_NUMBERS = 500_000
SUBJECTS_PER_DIRECTION = 5
# A trained member is the mean of so many runs, which steadies it. One run is enough to find its weight.
RESTARTS = 2


@dataclass(frozen=True)
class NormalRecipe:
    """A member with one normal density for each class.

    `ridge` is added to the variances of the standardised columns. A class's own covariance borrows, for
    each column, `borrowed` rows' worth of the pooled one. With None, all classes share the pooled one.
    """

    ridge: float
    borrowed: float | None
    is_transformed: bool = True


SEPARATE = NormalRecipe(ridge=0.1, borrowed=3)
POOLED = NormalRecipe(ridge=0.02, borrowed=None)
RAW = NormalRecipe(ridge=0.003, borrowed=0.2, is_transformed=False)
SHARP = Training(
    learning_rate=0.05, weight_decay=0.035, hidden_cells=0.03, dropped_mixtures=0.1, closed_gates=0
)
SMOOTH = Training(
    learning_rate=0.1, weight_decay=0.15, hidden_cells=0.15, dropped_mixtures=0.3, closed_gates=0.3
)
# Each member's weight before any row is seen, for a complete row and for an empty one.
USUAL_WEIGHTS: dict[NormalRecipe | Training, tuple[float, float]] = {
    SEPARATE: (0.2, 0.25),
    POOLED: (0.25, 0.3),
    RAW: (0.1, 0.15),
    SHARP: (0.15, 0.1),
    SMOOTH: (0.35, 0.45),
}


def fit_mixture(data: Dataset) -> Density:
    # More threads only slow small products down, and would let their number change the result.
    with single_blas_thread():
        return _fit_stacked(data)


def _fit_stacked(data: Dataset) -> Density:
    recipes, coding = _recipes(data), data.coding
    # Each feature makes an equal share of a complete row. If it has an indicator, a gap is a value like any.
    shares = np.where(coding.has_indicator, 0, 1 / coding.widths)[coding.owners]
    shares[coding.indicators] = 1
    usual = Pooling(
        weights=np.array([USUAL_WEIGHTS[recipe] for recipe in recipes]).T,
        intercepts=np.zeros((2, data.classes)),
        shares=shares / len(coding.levels),
    )
    pooling = stack(data, lambda rows: _fit_members(rows, recipes, usual, restarts=1), usual)
    kept = [at for at in range(len(recipes)) if at == 0 or pooling.weights[:, at].any()]
    return _fit_members(
        data, [recipes[at] for at in kept], replace(pooling, weights=pooling.weights[:, kept]), RESTARTS
    )


def fit_base_model(data: Dataset) -> Density:
    """The first member alone, whose distances say which rows are atypical."""
    return _fit_members(data, _recipes(data)[:1], None, restarts=0)


def _recipes(data: Dataset) -> list[NormalRecipe | Training]:
    if data.classes * data.width**2 > MOST_COVARIANCE_NUMBERS or len(data.coding.binary) == data.width:
        return [POOLED, SHARP, SMOOTH]
    return list(USUAL_WEIGHTS)


def _fit_members(
    data: Dataset, recipes: Sequence[NormalRecipe | Training], pooling: Pooling | None, restarts: int
) -> Density:
    sample = data.sample(least=2000)
    transform = fit_transform(sample.x, sample.y, data.coding.binary)
    transformed, raw = _Standardised(data, sample, transform), _Standardised(data, sample, None)
    members = [
        transformed.trained_member(recipe, restarts)
        if isinstance(recipe, Training)
        else (transformed if recipe.is_transformed else raw).normal_member(recipe)
        for recipe in recipes
    ]
    return Density(members, transform, pooling)


class _Standardised:
    """The rows on the scale that members are fitted on, with the work on them that members share.

    Normal members need only the `sample`. A column of two values is scaled to ±1 about its mean, so that a
    rare value does not stand many standard deviations out.
    """

    def __init__(self, data: Dataset, sample: Dataset, transform: PowerTransform | None) -> None:
        self._data, self._transform = data, transform
        values = self._transformed(sample.x)
        _, self._centres, spreads = standardise(values)
        lows, highs = np.fmin.reduce(values), np.fmax.reduce(values)
        self._is_binary: Flags = ~((values > lows) & (values < highs)).any(axis=0)
        self._spreads = np.where(self._is_binary & varies(values), (highs - lows) / 2, spreads)
        self._sample = replace(sample, table=(values - self._centres) / self._spreads, rows=None)

    def _transformed(self, x: Floats) -> Floats:
        return self._transform.apply(x)[0] if self._transform else x

    def trained_member(self, training: Training, restarts: int) -> Member:
        member = train(self._all_rows, self._data, training, restarts)
        means, variances = self._centres + member.means * self._spreads, member.covariances * self._spreads**2
        return replace(member, means=_rounded(means), covariances=_rounded(variances))

    @cached_property
    def _all_rows(self) -> np.ndarray:
        x, rows = self._data.x, np.empty(self._data.x.shape, np.float32)
        for part in chunks(len(x), chunk_rows(x.shape[1])):
            # A row outside the sample may lie further out than single precision can square.
            rows[part] = np.clip((self._transformed(x[part]) - self._centres) / self._spreads, -1e3, 1e3)
        return rows

    def normal_member(self, recipe: NormalRecipe) -> Member:
        """A class's own covariance follows the location model of Olkin and Tate (1961).

        Columns of two values, and the regression of the others on them, are the same in every class. A value
        that a class has never shown then counts against it no more than its frequency in the others warrants.
        """
        means, scatters, pooled = self._moments
        ridge, binary = recipe.ridge * np.eye(len(pooled)), self._is_binary
        covariances = (pooled + ridge)[None]
        if recipe.borrowed is not None:
            numbers = np.eye(len(pooled))[:, ~binary]
            unexplained = numbers.copy()  # takes a row to its numbers, less their regression on the binaries
            unexplained[binary] = -np.linalg.solve(
                covariances[0][binary][:, binary], pooled[binary][:, ~binary]
            )
            freedoms = np.maximum(self._sample.counts - 1, 0)[:, None, None]
            excess = unexplained.T @ (scatters - freedoms * pooled) @ unexplained
            excess /= freedoms + recipe.borrowed * max(numbers.shape[1], 1)
            covariances = covariances + numbers @ excess @ numbers.T
        covariances = (covariances + covariances.mT) / 2 * np.outer(self._spreads, self._spreads)
        return Member(self._centres + means * self._spreads, covariances, recipe.is_transformed)

    @cached_property
    def _moments(self) -> tuple[Floats, Floats, Floats]:
        """The classes' means, their scatter matrices if there is room, and the pooled covariance."""
        sample = self._sample
        is_separate = sample.classes * sample.width**2 <= MOST_COVARIANCE_NUMBERS
        moments = expected_moments(sample, "separate" if is_separate else "pooled", REGULARISED)
        filling = filling_covariances(moments, REGULARISED) if has_gaps(sample.x) else None
        subjects = (
            np.arange(len(sample)) if sample.dependence.subjects is None else sample.dependence.subjects
        )
        residuals, is_small = sample.x - moments.means[sample.y], np.zeros(len(sample), bool)
        scatters, total = [], np.zeros((sample.width, sample.width))
        for k, rows in enumerate(class_rows(sample.y, sample.classes)):
            uncertainty: Floats | float = 0.0
            if filling:
                gaps = ConditionalNormal(np.isnan(residuals[rows]))
                residuals[rows], uncertainty = gaps.fill(filling[k], residuals[rows])
            scatter, is_small[rows] = private_scatter(residuals[rows], subjects[rows], 1)
            total += uncertainty + (0 if is_small[rows].any() else scatter)
            if is_separate:
                scatters.append(scatter + uncertainty)
        # Together, the small classes may have enough subjects to show all their correlations.
        total += private_scatter(residuals[is_small], subjects[is_small], len(set(sample.y[is_small])))[0]
        return moments.means, np.array(scatters), total / moments.freedom


def private_scatter(residuals: Floats, subjects: Ints, classes: int) -> tuple[Floats, bool]:
    """The scatter of rows about the means of so many `classes`, without what would give a subject away.

    A subject that alone spans some direction has the greatest leverage there is, and its row can be read
    from the covariances of that direction. Such subjects enter only the variances. If there are no more
    subjects than columns, that is all of them. Only the few leading directions are then kept, and the second
    result is true.
    """
    squares = np.einsum("ij,ij->j", residuals, residuals)
    _, owners, sizes = np.unique(subjects, return_inverse=True, return_counts=True)
    means = np.zeros((len(sizes), residuals.shape[1]))
    np.add.at(means, owners, residuals / sizes[owners, None])
    is_covered = _leverages(means) < 1 - classes / max(len(sizes), 1) - 1e-6
    is_small = 2 * np.count_nonzero(is_covered) <= len(sizes) or len(sizes) < SUBJECTS_PER_DIRECTION
    if is_small:
        _, lengths, axes = np.linalg.svd(residuals, full_matrices=False)
        root = (lengths[:, None] * axes)[: len(sizes) // SUBJECTS_PER_DIRECTION]
    else:
        root = residuals[is_covered[owners]]
        root -= root.mean(axis=0)
    scatter = root.T @ root
    np.fill_diagonal(scatter, np.maximum(squares, np.diagonal(scatter)))
    return scatter, bool(is_small)


def _leverages(rows: Floats) -> Floats:
    """The diagonal of the hat matrix of the centred rows."""
    centred = rows - rows.sum(axis=0) / max(len(rows), 1)
    values, axes = np.linalg.eigh(centred.T @ centred)
    is_spanned = values > 1e-12 * values[-1]
    whitened = centred @ (axes[:, is_spanned] / np.sqrt(values[is_spanned]))
    leverages: Floats = np.vecdot(whitened, whitened)
    return leverages


def _rounded(numbers: Floats) -> Floats:
    """To six significant digits, about as many as training had, for a smaller file."""
    scales = 10.0 ** (5 - np.floor(np.log10(np.maximum(np.abs(numbers), 1e-12))))
    rounded: Floats = np.round(numbers * scales) / scales
    return rounded
