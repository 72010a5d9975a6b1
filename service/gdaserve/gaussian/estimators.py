"""From rows to normal densities, at a fixed blend and shrinkage or at tuned ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.covariances import LEAST_SHRINKAGE, Tuning, estimate, is_singular, normal_density
from gdaserve.gaussian.density import Density
from gdaserve.gaussian.dummies import smoothed
from gdaserve.gaussian.em import EXACT, EXACT_FOLD, REGULARISED, NoMaximumError, expected
from gdaserve.gaussian.folds import Sample, draw
from gdaserve.gaussian.moments import Moments, Shape, measure
from gdaserve.gaussian.refusals import Checks, must_pool
from gdaserve.gaussian.transform import PowerTransform, fit_transform, with_powers
from gdaserve.gaussian.tuning import Search, tune
from gdaserve.phrases import count

Progress = Callable[[str], None]
Refit = Callable[[Floats, Ints, Ints | None], Density]  # of rows, their classes and their subjects

SAMPLE_ROWS = 20_000
SAMPLE_NUMBERS = 4_000_000
# The share of its overall variance that a feature gets if it varies only between classes.
BETWEEN_ONLY = 0.01


def quiet(message: str) -> None:
    """Report no progress."""


class Survey(NamedTuple):
    """A first pass over the raw rows, and a sample of them for the work that cannot use all."""

    moments: Moments
    sample: Sample


@dataclass(frozen=True, eq=False)
class Task:
    """Rows to fit, with their text as dummies, and the settings that the user has fixed."""

    x: Floats
    y: Ints
    groups: Ints | None
    coding: Coding
    counts: Ints
    settings: Mapping[str, float]
    checks: Checks
    progress: Progress
    chosen_from: int = 0  # the columns of the table, if these are only the best of them

    def survey(self, shape: Shape) -> Survey:
        self.progress(f"Measuring {count(len(self.x), 'row')}")
        moments = measure(self.x, self.y, len(self.counts), shape)
        self.checks.columns(self.x, moments)
        size = max(SAMPLE_ROWS // 4, min(SAMPLE_ROWS, SAMPLE_NUMBERS // self.x.shape[1]))
        return Survey(moments, draw(self.x, self.y, moments, size, self.groups))


class Estimate(NamedTuple):
    """`refit` fits a fold at the same settings. `retune`, if any were tuned, chooses them again as well.

    Where there is a `retune`, only the distances of `refit` are used.
    """

    density: Density
    survey: Survey
    refit: Refit
    tuning: Tuning | None = None
    retune: Refit | None = None
    most_folds: int = 10


def fixed(tuning: Tuning, task: Task) -> Estimate:
    task.checks.size(task.counts, tuning)
    survey = task.survey(tuning.shape)
    moments, coding = survey.moments, task.coding if tuning.shrinkage else None
    task.checks.values(moments, tuning)
    task.checks.spread(smoothed(moments, coding), tuning.blend)
    if moments.gaps is not None and tuning.shape != "diagonal":
        task.progress("Estimating around the gaps")
        try:
            moments = expected(
                task.x, task.y, len(task.counts), tuning.shape, EXACT, None, survey.sample.rows
            )
        except NoMaximumError as error:
            raise task.checks.no_maximum(error.covariances) from None
    density = _final(smoothed(moments, coding), survey, tuning, None, task.checks)

    def refit(x: Floats, y: Ints, subjects: Ints | None) -> Density:
        moments = expected(x, y, len(task.counts), tuning.shape, EXACT_FOLD)
        return _of_fold(smoothed(moments, coding), survey, tuning, None)

    return Estimate(density, survey, refit)


def tuned(task: Task, *, may_transform: bool) -> Estimate:
    blend, shrinkage = task.settings.get("blend"), task.settings.get("shrinkage")
    checks, counts, coding = replace(task.checks, is_tuned=True), task.counts, task.coding
    survey = task.survey("diagonal")
    if blend == 0:
        checks.spread(smoothed(survey.moments, coding), blend)
    # Tuning is free to pool, and to shrink as far as few rows need, but may well keep correlations.
    checks.size(counts, Tuning(1 if blend is None else blend, 0.5 if shrinkage is None else shrinkage))
    pools = shrinkage != 1 and must_pool(counts, task.x.shape[1])
    search = Search(1.0 if pools else blend, shrinkage, counts / counts.sum(), coding)

    def choose(x: Floats, y: Ints, subjects: Ints | None) -> tuple[Tuning, PowerTransform | None]:
        candidate = fit_transform(x, y, coding.dummies) if may_transform else None
        chosen = tune(x, y, subjects, search, candidate)
        return chosen, candidate if chosen.transform else None

    def of_fold(x: Floats, y: Ints, tuning: Tuning, transform: PowerTransform | None) -> Density:
        moments = expected(x, y, len(counts), tuning.shape, REGULARISED, transform)
        return _of_fold(smoothed(moments, coding), survey, tuning, transform)

    def refit(x: Floats, y: Ints, subjects: Ints | None) -> Density:
        return of_fold(x, y, tuning, transform and with_powers(x, transform.powers, coding.dummies))

    def retune(x: Floats, y: Ints, subjects: Ints | None) -> Density:
        return of_fold(x, y, *choose(x, y, subjects))

    rows = survey.sample.rows
    task.progress(f"Tuning on {count(len(rows), 'row')}")
    tuning, transform = choose(task.x[rows], task.y[rows], survey.sample.subjects)
    moments = expected(task.x, task.y, len(counts), tuning.shape, REGULARISED, transform, rows)
    density = _final(smoothed(moments, coding), survey, tuning, transform, checks)
    return Estimate(density, survey, refit, tuning, retune if None in (blend, shrinkage) else None)


def _final(
    moments: Moments, survey: Survey, tuning: Tuning, transform: PowerTransform | None, checks: Checks
) -> Density:
    covariances = estimate(moments, tuning, _spare(survey, transform))
    if tuning.shrinkage < LEAST_SHRINKAGE:
        checks.rank(covariances)
    return normal_density(moments.means, covariances, transform)


def _of_fold(moments: Moments, survey: Survey, tuning: Tuning, transform: PowerTransform | None) -> Density:
    """A fold is never refused: the whole data was fit to use."""
    spare = _spare(survey, transform)
    covariances = estimate(moments, tuning, spare)
    if tuning.shrinkage < LEAST_SHRINKAGE and any(map(is_singular, covariances)):
        covariances = estimate(moments, replace(tuning, shrinkage=LEAST_SHRINKAGE), spare)
    return normal_density(moments.means, covariances, transform)


def _spare(survey: Survey, transform: PowerTransform | None) -> Floats:
    """The variances of all rows together, roughly, in the space where the model lives."""
    moments = survey.moments
    is_fixed = moments.flat.all(axis=0) & (moments.measured > 1).all(axis=0)
    variances = moments.overall()[1] ** 2 if transform is None else 1
    return np.where(is_fixed, BETWEEN_ONLY, 1) * variances
