"""Validation: every training row is scored by a model that did not see it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.dataset import Dataset
from gdaserve.gaussian.fit.kinds import KINDS, Estimate, Estimator
from gdaserve.gaussian.fit.moments import has_gaps
from gdaserve.gaussian.fit.rda import BLENDS, MOST_WORK, work
from gdaserve.gaussian.outliers import choose_cutoff, nearest_distances
from gdaserve.gaussian.validation.cross_validation import Progress, cross_validate, quiet
from gdaserve.gaussian.validation.folds import NEVER, Folds, make_folds
from gdaserve.gaussian.validation.importance import loss_increases
from gdaserve.gaussian.validation.leave_one_out import leave_one_out
from gdaserve.phrases import count

FOLDS, LIGHT_FOLDS = 5, 10
# Once so many cases have been held out, in all and of each class, further folds add little.
ENOUGH_CASES, ENOUGH_OF_A_CLASS = 20_000, 2000
HELD_OUT_NUMBERS = 50_000_000  # the most log densities that are kept


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The scores of some `rows` of the table, in its order. `folds` are from 1, or None in leave-one-out."""

    rows: Ints
    log_densities: Floats
    distances: Floats  # squared, to the nearest class, and scaled up to all columns where there are gaps
    folds: Ints | None
    method: str
    importances: Floats  # by feature; 0 unless they were asked for
    times_chosen: Ints  # by feature: the folds whose model used it


class Validated(NamedTuple):
    """`cutoff` is the squared distance beyond which a row is atypical, and `atypical` flags held-out rows."""

    held_out: HeldOut
    cutoff: float
    atypical: Flags


def apparent_scores(estimate: Estimate, data: Dataset) -> tuple[Floats, Ints]:
    """The log densities and the classes of some rows that the estimate was fitted on."""
    sample = data.sample(2 * ENOUGH_OF_A_CLASS, least=ENOUGH_OF_A_CLASS)
    return estimate.score(sample).log_densities, sample.y


def validation_folds(data: Dataset, fold_count: int = FOLDS) -> Folds:
    """The AUC compares rows of different groups, so groups of several classes go at least two to a fold."""
    if (groups := data.dependence.groups) is not None and data.dependence.times is None:
        distinct = len(np.unique(groups))
        if len(np.unique(groups * data.classes + data.y)) > distinct:
            fold_count = min(fold_count, max(distinct // 2, 2))
    folds = make_folds(data, fold_count)
    return folds.until(ENOUGH_CASES, ENOUGH_OF_A_CLASS, folds.data.dependence.groups)


def validate(
    estimator: Estimator,
    estimate: Estimate,
    data: Dataset,
    progress: Progress = quiet,
    *,
    by_folds: bool = False,
) -> Validated:
    """Validate the `estimate` that the `estimator` made of all the data.

    LDA and QDA have a closed form for leave-one-out, if the rows are whole and independent.
    """
    is_independent = data.dependence.groups is None and data.dependence.times is None
    is_exact = KINDS[estimator.kind].has_leave_one_out and estimate.features is None and is_independent
    if is_exact and not (by_folds or has_gaps(data.x)):
        return _by_leave_one_out(estimator, estimate, data)
    is_light = work(len(data), data.width, data.classes, BLENDS, LIGHT_FOLDS) < MOST_WORK / 8
    is_light &= len(data) <= ENOUGH_CASES and not (estimate.density.pooling or estimate.features)
    folds = validation_folds(data, LIGHT_FOLDS if is_light else FOLDS)
    held = hold_out(estimator.fit, folds, progress, with_importances=True)
    # Distances under another fold's tuning or features are on another scale than the model's own.
    distances = hold_out(estimate.refit, folds).distances if estimate.refit else held.distances
    cutoff = choose_cutoff(distances, estimate.density.means.shape[1])
    return Validated(held, cutoff, distances > cutoff)


def hold_out(
    fit: Callable[[Dataset], Estimate],
    folds: Folds,
    progress: Progress = quiet,
    *,
    with_importances: bool = False,
) -> HeldOut:
    data, features = folds.data, len(folds.data.coding.levels)
    is_scored = (folds.numbers != NEVER) & (folds.numbers < folds.used)
    step = 1 + int(is_scored.sum()) * data.classes // max(HELD_OUT_NUMBERS, len(data) * data.width)
    importances, times_chosen = np.zeros(features), np.zeros(features, np.intp)

    def judge(train: Dataset, test: Dataset) -> tuple[Floats, Floats]:
        estimate = fit(train)
        used = estimate.features or slice(None)
        times_chosen[used] += 1
        if with_importances:
            rows = estimate.narrowed(train), estimate.narrowed(test)
            importances[used] += loss_increases(estimate.density, *rows, folds.used)
        scores = estimate.score(test.take(np.arange(0, len(test), step)) if step > 1 else test)
        return scores.log_densities, nearest_distances(scores, estimate.density.means.shape[1])

    log_densities, distances = map(np.concatenate, zip(*cross_validate(folds, judge, progress), strict=True))
    places = np.concatenate([np.flatnonzero(folds.numbers == fold)[::step] for fold in range(folds.used)])
    assert data.rows is not None
    order = np.argsort(data.rows[places])
    places = places[order]
    method = f"{folds.count}-fold cross-validation{data.dependence.basis}"
    if folds.used < folds.count or step > 1:
        method += _on_sample(len(places))
    return HeldOut(
        data.rows[places],
        log_densities[order],
        distances[order],
        folds.numbers[places] + 1,
        method,
        importances,
        times_chosen,
    )


def _by_leave_one_out(estimator: Estimator, estimate: Estimate, data: Dataset) -> Validated:
    # Importance needs a model in hand, which the closed form never makes.
    by_folds = hold_out(estimator.fit, make_folds(data.sample(), FOLDS), with_importances=True)
    scored, method = data, "leave-one-out"
    if len(data) * data.classes > max(HELD_OUT_NUMBERS, data.x.size):
        sample = data.sample(HELD_OUT_NUMBERS // data.classes, least=0)
        assert sample.rows is not None
        scored, method = data.take(np.sort(sample.rows)), method + _on_sample(len(sample))
    left_out = leave_one_out(estimate.density, data, scored)
    if left_out.floored:
        method += f", with a variance floor for {count(left_out.floored, 'row')} that cannot be spared"
    regular = left_out.distances[~left_out.is_singular]
    cutoff = choose_cutoff(regular if len(regular) else np.zeros(len(scored)), data.width)
    held = replace(
        by_folds,
        rows=np.arange(len(data)) if scored.rows is None else scored.rows,
        log_densities=left_out.log_densities,
        distances=left_out.distances,
        folds=None,
        method=method,
    )
    return Validated(held, cutoff, left_out.distances > cutoff)


def _on_sample(rows: int) -> str:
    return f" on a stratified sample of {count(rows, 'row')}"
