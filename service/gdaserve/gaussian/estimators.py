"""From rows to normal densities, at a fixed blend and shrinkage or at tuned ones."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.covariances import Tuning, estimate, is_singular, normal_density
from gdaserve.gaussian.density import Density
from gdaserve.gaussian.folds import Sample, draw
from gdaserve.gaussian.moments import Moments, Shape, measure
from gdaserve.gaussian.refusals import Checks, must_pool
from gdaserve.gaussian.transform import PowerTransform, fit_transform, with_powers
from gdaserve.gaussian.tuning import Search, tune
from gdaserve.phrases import count

Progress = Callable[[str], None]
Refit = Callable[[Floats, Ints], Density]

SAMPLE_ROWS = 20_000
SAMPLE_NUMBERS = 4_000_000
LEAST_SHRINKAGE = 1e-6  # from here up, no covariance is singular


def quiet(message: str) -> None:
    """Report no progress."""


class Survey(NamedTuple):
    """A first pass over the raw rows, and a sample of them for the work that cannot use all."""

    moments: Moments
    sample: Sample


@dataclass(frozen=True, eq=False)
class Task:
    """Complete rows to fit, and the settings that the user has fixed."""

    x: Floats
    y: Ints
    counts: Ints
    settings: Mapping[str, float]
    checks: Checks
    progress: Progress

    def survey(self, shape: Shape) -> Survey:
        self.progress(f"Measuring {count(len(self.x), 'row')}")
        moments = measure(self.x, self.y, len(self.counts), shape)
        self.checks.columns(self.x, moments)
        size = max(SAMPLE_ROWS // 4, min(SAMPLE_ROWS, SAMPLE_NUMBERS // self.x.shape[1]))
        return Survey(moments, draw(self.x, self.y, moments, size))


class Estimate(NamedTuple):
    """`refit` fits a fold at the same settings. `retune`, if any were tuned, chooses them again as well."""

    density: Density
    survey: Survey
    refit: Refit
    tuning: Tuning | None = None
    retune: Refit | None = None


def fixed(tuning: Tuning, task: Task) -> Estimate:
    task.checks.size(task.counts, tuning)
    survey = task.survey(tuning.shape)
    if tuning.blend == 0:
        task.checks.spread(survey.moments)
    density = _final(survey.moments, survey, tuning, None, task.checks)
    return Estimate(density, survey, lambda x, y: _of_fold(x, y, survey, tuning, None))


def tuned(task: Task, *, may_transform: bool) -> Estimate:
    blend, shrinkage = task.settings.get("blend"), task.settings.get("shrinkage")
    checks, counts = replace(task.checks, is_tuned=True), task.counts
    survey = task.survey("diagonal")
    if blend == 0:
        checks.spread(survey.moments)
    # Tuning is free to pool, and to shrink as far as few rows need, but may well keep correlations.
    checks.size(counts, Tuning(1 if blend is None else blend, 0.5 if shrinkage is None else shrinkage))
    pools = shrinkage != 1 and must_pool(counts, task.x.shape[1])
    search = Search(1.0 if pools else blend, shrinkage, counts / counts.sum())

    def choose(x: Floats, y: Ints) -> tuple[Tuning, PowerTransform | None]:
        candidate = fit_transform(x, y) if may_transform else None
        chosen = tune(x, y, search, candidate)
        return chosen, candidate if chosen.transform else None

    task.progress(f"Tuning on {count(len(survey.sample.rows), 'row')}")
    tuning, transform = choose(task.x[survey.sample.rows], task.y[survey.sample.rows])
    moments = measure(task.x, task.y, len(counts), tuning.shape, transform)
    return Estimate(
        _final(moments, survey, tuning, transform, checks),
        survey,
        lambda x, y: _of_fold(x, y, survey, tuning, transform and with_powers(x, transform.powers)),
        tuning,
        (lambda x, y: _of_fold(x, y, survey, *choose(x, y))) if None in (blend, shrinkage) else None,
    )


def _final(
    moments: Moments, survey: Survey, tuning: Tuning, transform: PowerTransform | None, checks: Checks
) -> Density:
    covariances = estimate(moments, tuning, _spare(survey, transform))
    if tuning.shrinkage < LEAST_SHRINKAGE:
        checks.rank(covariances)
    return normal_density(moments.means, covariances, transform)


def _of_fold(x: Floats, y: Ints, survey: Survey, tuning: Tuning, transform: PowerTransform | None) -> Density:
    """A fold is never refused: the whole data was fit to use."""
    moments = measure(x, y, len(survey.moments.counts), tuning.shape, transform)
    spare = _spare(survey, transform)
    covariances = estimate(moments, tuning, spare)
    if tuning.shrinkage < LEAST_SHRINKAGE and any(map(is_singular, covariances)):
        covariances = estimate(moments, replace(tuning, shrinkage=LEAST_SHRINKAGE), spare)
    return normal_density(moments.means, covariances, transform)


def _spare(survey: Survey, transform: PowerTransform | None) -> Floats:
    """The variances of all rows together, roughly, in the space where the model lives."""
    spreads = survey.moments.overall()[1]
    return spreads**2 if transform is None else np.ones(len(spreads))
