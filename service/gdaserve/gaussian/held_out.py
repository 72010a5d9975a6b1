"""Scoring the training rows as if each were new."""

from dataclasses import dataclass

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.atypical import choose_cutoff, cutoff_shares, nearest
from gdaserve.gaussian.covariances import Tuning, estimate, is_singular, normal_density
from gdaserve.gaussian.dense import Pooled
from gdaserve.gaussian.density import FARTHEST
from gdaserve.gaussian.estimators import Estimate, Progress, Refit, Task, quiet
from gdaserve.gaussian.folds import deal, draw, split
from gdaserve.gaussian.leave_one_out import leave_one_out
from gdaserve.gaussian.moments import has_gaps, measure
from gdaserve.gaussian.normal import Normal
from gdaserve.gaussian.tuning import BLENDS, MOST_WORK, work
from gdaserve.phrases import count

MOST_REFITS = 20
HELD_OUT_NUMBERS = 50_000_000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Training rows, each scored by a model that did not see it. `rows` is None for all of them in order."""

    log_densities: Floats
    rows: Ints | None
    atypical: Flags
    method: str
    folds: Ints | None = None  # each row's, from 1; None if each was left out alone


def by_leave_one_out(task: Task, fitted: Estimate) -> tuple[HeldOut, float]:
    """For normal densities with no shrinkage, which have a closed form if rows are whole and independent."""
    if task.groups is not None or fitted.survey.moments.gaps is not None:
        return by_folds(task, fitted)
    assert isinstance(fitted.density, Normal)
    x, y, rows = task.x, task.y, None
    if len(x) * len(task.counts) > max(HELD_OUT_NUMBERS, x.size):
        sample = draw(x, y, fitted.survey.moments, HELD_OUT_NUMBERS // len(task.counts))
        rows = np.sort(sample.rows[sample.fair])
        x, y = x[rows], y[rows]
    logs, distances, singular = leave_one_out(fitted.density, task.counts, x, y)
    floored = np.flatnonzero(singular).tolist()
    tuning = Tuning(blend=isinstance(fitted.density, Pooled), shrinkage=0)
    # A gross outlier supplies so nearly all the variance that the closed form has no digits for the rest.
    for row in floored.copy() if len(floored) <= MOST_REFITS else ():
        if np.isfinite(exact := _without(task, row if rows is None else rows[row], tuning)).all():
            logs[row] = np.fmax(exact, -FARTHEST)
            floored.remove(row)
    method = f"leave-one-out{_sampled(rows)}"
    if floored:
        method += f", with a variance floor for {count(len(floored), 'row')} that cannot be spared"
    cutoff = choose_cutoff(np.zeros(len(x)) if singular.all() else distances[~singular], x.shape[1])
    return HeldOut(logs, rows, distances > cutoff, method), cutoff


def _without(task: Task, row: int, tuning: Tuning) -> Floats:
    """A row's log densities under a fit to all the others, or NaN if that is singular."""
    others = np.arange(len(task.x)) != row
    rest = measure(task.x[others], task.y[others], len(task.counts), tuning.shape)
    covariances = estimate(rest, tuning, np.zeros(task.x.shape[1]))
    if not np.diagonal(covariances, axis1=1, axis2=2).all() or any(map(is_singular, covariances)):
        return np.full(len(task.counts), np.nan)
    return normal_density(rest.means, covariances).score(task.x[row : row + 1]).log_densities.ravel()


def by_folds(task: Task, fitted: Estimate) -> tuple[HeldOut, float]:
    """For any density."""
    logs, distances, rows, method, folds = cross_validate(task, fitted, fitted.refit, quiet)
    cutoff = choose_cutoff(distances, task.x.shape[1])
    return HeldOut(logs, rows, distances > cutoff, method, folds), cutoff


def cross_validate(
    task: Task, fitted: Estimate, refit: Refit, progress: Progress
) -> tuple[Floats, Floats, Ints | None, str, Ints]:
    """Log densities, nearest squared distances, their rows, the method's name and the rows' folds.

    The distance of a row with gaps is scaled up to all the features.
    """
    sample = fitted.survey.sample
    pool, labels, subjects = task.x[sample.rows], task.y[sample.rows], sample.subjects
    classes, features = len(task.counts), pool.shape[1]
    is_light = work(len(pool), features, classes, BLENDS, 10) < MOST_WORK / 8
    is_light &= not (has_gaps(pool) and len(pool) < len(task.x))  # EM runs in every fold
    if subjects is not None:
        task.checks.subjects(labels, subjects)
    folds = deal(labels, fitted.most_folds if is_light else 5, subjects)
    logs, distances = np.empty((len(pool), classes)), np.empty(len(pool))
    for number, held in enumerate(folds, 1):
        progress(f"Cross-validating, fold {number} of {len(folds)}")
        train, scored = split(pool, held)
        density = refit(train, labels[~held], None if subjects is None else subjects[~held])
        logs[held], found = density.score_finitely(scored)
        distances[held] = nearest(found) / cutoff_shares(features - np.isnan(scored).sum(axis=1), features)
    order = np.flatnonzero(sample.fair)[np.argsort(sample.rows[sample.fair])]
    rows = None if len(order) == len(task.x) else sample.rows[order]
    method = f"{len(folds)}-fold cross-validation{'' if subjects is None else ' by subject'}{_sampled(rows)}"
    return logs[order], distances[order], rows, method, 1 + np.argmax(folds, axis=0)[order]


def _sampled(rows: Ints | None) -> str:
    return "" if rows is None else f" on a stratified sample of {count(len(rows), 'row')}"
