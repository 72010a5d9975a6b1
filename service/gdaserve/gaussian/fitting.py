"""Fitting a model, and scoring its training rows as if each were new."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.atypical import choose_cutoff, nearest
from gdaserve.gaussian.covariances import PLAIN, Tuning, estimate, is_singular
from gdaserve.gaussian.densities import Densities
from gdaserve.gaussian.folds import Sample, deal, draw
from gdaserve.gaussian.kinds import Kind
from gdaserve.gaussian.leave_one_out import FARTHEST, leave_one_out
from gdaserve.gaussian.moments import Moments, measure
from gdaserve.gaussian.ranges import Ranges
from gdaserve.gaussian.refusals import Checks, must_pool
from gdaserve.gaussian.transform import PowerTransform, fit_transform, with_powers
from gdaserve.gaussian.tuning import BLENDS, MOST_WORK, Search, tune, work
from gdaserve.phrases import count

__all__ = ["Fit", "HeldOut", "Tuning", "fit", "held_out"]

Progress = Callable[[str], None]

MOST_REFITS = 20
SAMPLE_ROWS = 20_000
SAMPLE_NUMBERS = 4_000_000
HELD_OUT_NUMBERS = 50_000_000


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Training rows, each scored by a model that did not see it. `rows` is None for all of them in order."""

    log_densities: Floats
    rows: Ints | None
    atypical: Flags
    method: str


@dataclass(frozen=True, eq=False)
class Fit:
    """`centres` and `spreads` are the raw means and standard deviations of all rows.

    `trial` is the held-out pass that set the cut-off, on the rows of `sample`. It kept the tuning fixed.
    Both serve `held_out` only, and a model that was loaded has neither.
    """

    densities: Densities
    cutoff: float
    tuning: Tuning | None
    centres: Floats
    spreads: Floats
    ranges: Ranges
    trial: HeldOut | None = None
    sample: Sample | None = None


def _quiet(message: str) -> None:
    """Report no progress."""


def fit(
    kind: Kind,
    x: Floats,
    y: Ints,
    *,
    features: Sequence[str],
    classes: Sequence[str],
    priors: Floats,
    progress: Progress = _quiet,
    blend: float | None = None,
    shrinkage: float | None = None,
) -> Fit:
    """Fit complete rows, or raise FitError. The priors enter no estimate, so a request may replace them."""
    checks = Checks(kind, features, classes)
    counts = np.bincount(y, minlength=len(classes))
    checks.counts(counts)
    checks.settings(priors, blend, shrinkage)
    tuning, transform, sample = PLAIN.get(kind), None, None
    if tuning is not None:
        checks.size(counts, tuning)
    progress(f"Measuring {count(len(x), 'row')}")
    moments = measure(x, y, len(classes), "diagonal" if tuning is None else tuning.shape)
    checks.columns(x, moments)
    centres, spreads = moments.overall()
    if blend == 0 or (tuning is not None and tuning.blend == 0):
        checks.spread(moments)
    drawn = draw(x, y, moments, max(SAMPLE_ROWS // 4, min(SAMPLE_ROWS, SAMPLE_NUMBERS // len(features))))
    ranges = Ranges.measure(x[drawn.rows], y[drawn.rows], centres, spreads)
    if kind not in ("lda", "qda"):
        sample = drawn
    if tuning is None and sample is not None:
        checks.size(
            counts, Tuning(1 if blend is None else blend, 1 if shrinkage is None else shrinkage, False)
        )
        progress(f"Tuning on {count(len(sample.rows), 'row')}")
        search = _search(counts, len(features), blend, shrinkage)
        tuning, transform = _choose(kind, x[sample.rows], y[sample.rows], search)
        moments = measure(x, y, len(classes), tuning.shape, transform)
    tuning = tuning or PLAIN[kind]
    covariances = estimate(moments, tuning, _spare(spreads, transform))
    if tuning.shrinkage < 1e-6:
        checks.rank(covariances)
    densities = Densities(moments.means, covariances, transform)

    progress("Scoring held-out rows")
    if sample is None:
        trial, cutoff = _leave_one_out(densities, moments, tuning, x, y)
    else:
        logs, distances, rows, method = _cross_validate(
            x,
            y,
            sample,
            spreads,
            lambda rows, _: (tuning, transform and with_powers(rows, transform.powers)),
            _quiet,
        )
        cutoff = choose_cutoff(distances, len(features))
        trial = HeldOut(logs, rows, distances > cutoff, method)
    return Fit(densities, cutoff, None if kind in PLAIN else tuning, centres, spreads, ranges, trial, sample)


def held_out(
    kind: Kind,
    x: Floats,
    y: Ints,
    fit: Fit,
    *,
    features: Sequence[str],
    classes: Sequence[str],
    priors: Floats,
    progress: Progress = _quiet,
    blend: float | None = None,
    shrinkage: float | None = None,
) -> HeldOut:
    """Score the rows that `fit` was given: by leave-one-out, or by cross-validation around all the tuning."""
    Checks(kind, features, classes).settings(priors, blend, shrinkage)
    if fit.trial is None:
        raise ValueError("held_out needs the very Fit that fit returned")
    if fit.tuning is None or fit.sample is None or (kind == "rda" and None not in (blend, shrinkage)):
        return fit.trial
    search = _search(np.bincount(y), len(features), blend, shrinkage)
    logs, *_ = _cross_validate(
        x, y, fit.sample, fit.spreads, lambda rows, labels: _choose(kind, rows, labels, search), progress
    )
    # Distances under another tuning are on another scale than the cut-off, so the flags stay.
    return replace(fit.trial, log_densities=logs)


def _search(counts: Ints, features: int, blend: float | None, shrinkage: float | None) -> Search:
    return Search(1.0 if must_pool(counts, features) else blend, shrinkage, counts / counts.sum())


def _choose(kind: Kind, x: Floats, y: Ints, search: Search) -> tuple[Tuning, PowerTransform | None]:
    transform = fit_transform(x, y) if kind == "auto" else None
    tuning = tune(x, y, search, transform)
    return tuning, transform if tuning.transform else None


def _leave_one_out(
    densities: Densities, moments: Moments, tuning: Tuning, x: Floats, y: Ints
) -> tuple[HeldOut, float]:
    method, rows, whole = "leave-one-out", None, (x, y)
    if len(x) * len(moments.counts) > max(HELD_OUT_NUMBERS, x.size):
        sample = draw(x, y, moments, HELD_OUT_NUMBERS // len(moments.counts))
        rows = np.sort(sample.rows[sample.fair])
        x, y = x[rows], y[rows]
        method += _sampled(rows)
    logs, distances, singular = leave_one_out(densities, moments.counts, x, y)
    floored = np.flatnonzero(singular).tolist()
    # A gross outlier supplies so nearly all the variance that the closed form has no digits for the rest.
    for row in floored.copy() if len(floored) <= MOST_REFITS else ():
        others = np.arange(len(whole[0])) != (row if rows is None else rows[row])
        rest = measure(whole[0][others], whole[1][others], len(moments.counts), tuning.shape)
        covariances = estimate(rest, tuning, np.zeros(x.shape[1]))
        if np.diagonal(covariances, axis1=1, axis2=2).all() and not any(map(is_singular, covariances)):
            scores = Densities(rest.means, covariances).score(x[row : row + 1])
            if np.isfinite(scores.log_densities).all():
                logs[row] = np.fmax(scores.log_densities[0], -FARTHEST)
                floored.remove(row)
    if floored:
        method += f", with a variance floor for {count(len(floored), 'row')} that cannot be spared"
    cutoff = choose_cutoff(np.zeros(len(x)) if singular.all() else distances[~singular], x.shape[1])
    return HeldOut(logs, rows, distances > cutoff, method), cutoff


def _cross_validate(
    x: Floats,
    y: Ints,
    sample: Sample,
    spreads: Floats,
    choose: Callable[[Floats, Ints], tuple[Tuning, PowerTransform | None]],
    progress: Progress,
) -> tuple[Floats, Floats, Ints | None, str]:
    """Log densities, nearest squared distances, the rows that they belong to, and the method's name."""
    pool, labels = x[sample.rows], y[sample.rows]
    classes = int(labels.max()) + 1
    folds = deal(labels, 10 if work(len(pool), x.shape[1], classes, BLENDS, 10) < MOST_WORK / 8 else 5)
    logs, distances = np.empty((len(pool), classes)), np.empty(len(pool))
    for number, held in enumerate(folds, 1):
        progress(f"Cross-validating, fold {number} of {len(folds)}")
        train = pool[~held], labels[~held]
        tuning, transform = choose(*train)
        moments = measure(*train, classes, tuning.shape, transform)
        spare = _spare(spreads, transform)
        covariances = estimate(moments, tuning, spare)
        if tuning.shrinkage < 1e-6 and any(map(is_singular, covariances)):
            covariances = estimate(moments, replace(tuning, shrinkage=1e-6), spare)
        logs[held], distances[held] = _score_all(Densities(moments.means, covariances, transform), pool[held])
    order = np.flatnonzero(sample.fair)[np.argsort(sample.rows[sample.fair])]
    rows = None if len(order) == len(x) else sample.rows[order]
    return logs[order], distances[order], rows, f"{len(folds)}-fold cross-validation{_sampled(rows)}"


@np.errstate(all="ignore")
def _score_all(densities: Densities, x: Floats) -> tuple[Floats, Floats]:
    """Finite log densities and nearest distances even for a wild row, which validation may not leave out."""
    values, log_jacobians = densities.transform.apply(x) if densities.transform else (x, np.zeros(len(x)))
    distances = np.fmin(densities.complete_distances(values), FARTHEST)
    return densities.log_peaks - 0.5 * distances + log_jacobians[:, None], nearest(distances)


def _spare(spreads: Floats, transform: PowerTransform | None) -> Floats:
    """The variances of all rows together, roughly, in the space where the model lives."""
    return spreads**2 if transform is None else np.ones(len(spreads))


def _sampled(rows: Ints | None) -> str:
    return "" if rows is None else f" on a stratified sample of {count(len(rows), 'row')}"
