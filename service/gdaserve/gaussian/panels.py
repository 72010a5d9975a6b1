"""A fit on some of the features. They are chosen again in every fold, which keeps the validation honest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import FitError, Remedy
from gdaserve.gaussian import fitting
from gdaserve.gaussian.atypical import is_atypical
from gdaserve.gaussian.choosing import screened, stepwise
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.density import Density
from gdaserve.gaussian.estimators import SAMPLE_NUMBERS, SAMPLE_ROWS, Progress, Task, quiet
from gdaserve.gaussian.folds import Sample, deal, draw, split
from gdaserve.gaussian.held_out import HeldOut
from gdaserve.gaussian.kinds import KINDS, Kind
from gdaserve.gaussian.moments import measure
from gdaserve.gaussian.normal import Normal
from gdaserve.gaussian.ranges import Ranges
from gdaserve.gaussian.refusals import MOST_NUMBERS, Checks
from gdaserve.gaussian.transform import varies
from gdaserve.phrases import count

WIDE = 2000  # more columns than this
FOLDS = 5
OTHER_SIZES = (1, 2, 3, 5, 10, 20, 50)


class Trial(NamedTuple):
    """Held-out rows, their log densities by the panel's size, their
    folds, and how many of those chose each feature."""

    rows: Ints
    log_densities: dict[int, Floats]
    fold_of: Ints
    times: Ints
    folds: int


class Panel(NamedTuple):
    """`chosen` are the fit's features, in the table's order. `trial` is there if a size was asked for."""

    chosen: list[int]
    fit: fitting.Fit
    held_out: Callable[[], HeldOut]
    trial: Trial | None = None


class Problem(NamedTuple):
    """What `fitting.fit` takes."""

    kind: Kind
    x: Floats
    y: Ints
    features: Sequence[str]
    classes: Sequence[str]
    coding: Coding
    groups: Ints | None
    settings: Mapping[str, Any]
    chosen_from: int = 0

    def on(self, chosen: list[int]) -> "Problem":
        features, coding = [self.features[at] for at in chosen], Coding(self.coding.levels[chosen].tolist())
        x, width = self.x.take(chosen, axis=1), len(self.coding.owners)
        return self._replace(x=x, features=features, coding=coding, chosen_from=width)

    def of_rows(self, rows: Ints) -> "Problem":
        groups = None if self.groups is None else self.groups[rows]
        return self._replace(x=self.x[rows], y=self.y[rows], groups=groups)

    def measured(self) -> tuple["Problem", Ints]:
        """Without the rows that have none of its features, and the numbers of the others."""
        rows = np.flatnonzero(~np.isnan(self.x).all(axis=1))
        return self if len(rows) == len(self.x) else self.of_rows(rows), rows

    def fit(self, progress: Progress) -> tuple[fitting.Fit, Callable[[], HeldOut]]:
        given = self.kind, self.x, self.y, self.features, self.classes, progress
        return fitting.fit(
            *given, coding=self.coding, groups=self.groups, chosen_from=self.chosen_from, **self.settings
        )

    def log_densities(self, rows: Floats) -> Floats:
        """Under the fit to a fold, which is never refused: what its own kind cannot fit is regularised."""
        x, rows = self.coding.expand(self.x), self.coding.expand(rows)
        try:
            return self._density(x).score_finitely(rows)[0]
        except FitError:
            if not (usable := varies(x)).any():
                return np.zeros((len(rows), len(self.classes)))
            names = [self.features[at] for at in self.coding.owners[usable]]
            plain = self._replace(kind="rda", features=names, coding=Coding([0] * len(names)), settings={})
            return plain._density(x.compress(usable, axis=1)).score_finitely(rows[:, usable])[0]

    def _density(self, columns: Floats) -> Density:
        counts = np.bincount(self.y, minlength=len(self.classes))
        checks = Checks(self.kind, self.features, self.classes, self.coding)
        task = Task(
            columns, self.y, self.groups, self.coding, counts, self.settings, checks, quiet, self.chosen_from
        )
        return KINDS[self.kind].estimate(task).density


def fit_panel(problem: Problem, size: int | None, progress: Progress = quiet) -> Panel:
    """On `size` features; without one, on all, unless the table is wide and the kind screens it."""
    if not _chooses(problem, size):
        fit, validate = problem.fit(progress)
        if len(problem.features) > WIDE:
            fit = replace(fit, ranges=wide_ranges(fit.density, fit.centres, problem.coding))
        return Panel(list(range(len(problem.features))), fit, validate)

    pool, sample = _pool(problem)
    progress("Choosing features")
    chosen = sorted(_choose(pool, size))
    final, kept = problem.on(chosen).measured()
    fit = final.fit(progress)[0]
    trial = None if size is None else _try(pool, sample, size, _sizes(size, len(pool.features)), progress)

    def held_out() -> HeldOut:
        tried = trial or _try(pool, sample, None, [0], progress)
        has_some = np.isin(tried.rows, kept)
        scored, logs = tried.rows[has_some], tried.log_densities[size or 0][has_some]
        columns = final.coding.expand(problem.x[scored][:, chosen])
        by_subject = "" if pool.groups is None else " by subject"
        method = f"{tried.folds}-fold cross-validation{by_subject}, with the features chosen in each fold"
        atypical = is_atypical(fit.density.score(columns), fit.cutoff, columns.shape[1])
        return HeldOut(logs, scored, atypical, method, tried.fold_of[has_some])

    return Panel(chosen, fit, held_out, trial)


def on_shared_folds(problem: Problem, size: int | None, progress: Progress) -> Trial:
    """At that one size. The rows and folds are the same for every kind. Raises what a fit would raise."""
    chooses, (pool, sample) = _chooses(problem, size), _pool(problem)
    whole = pool.on(sorted(_choose(pool, size))).measured()[0] if chooses else pool
    whole._density(whole.coding.expand(whole.x))
    return _try(pool, sample, size, [size or 0], progress)


def _chooses(problem: Problem, size: int | None) -> bool:
    """Whether the fit is on some of the features only."""
    width, when_wide = len(problem.coding.owners), KINDS[problem.kind].when_wide
    if size is not None and size > len(problem.features):
        cause = f"'select' is {size:,}, but the table has only {count(len(problem.features), 'feature')}."
        raise FitError(cause, "ask for fewer")
    if (size or width) > WIDE and when_wide != "diagonal" and (size or when_wide is None):
        _check_matrix(problem, size or width)
    return size is not None or (width > WIDE and when_wide == "screened")


def _pool(problem: Problem) -> tuple[Problem, Sample]:
    """The rows to choose and validate on: all of them, unless there are very many."""
    checks = Checks(problem.kind, problem.features, problem.classes, problem.coding)
    checks.counts(np.bincount(problem.y, minlength=len(problem.classes)))
    moments = measure(problem.x, problem.y, len(problem.classes), "diagonal")
    rows = max(SAMPLE_ROWS // 10, min(SAMPLE_ROWS, SAMPLE_NUMBERS // len(problem.coding.owners)))
    sample = draw(problem.x, problem.y, moments, rows, problem.groups)
    pool = problem.of_rows(sample.rows)._replace(groups=sample.subjects)
    if pool.groups is not None:
        checks.subjects(pool.y, pool.groups)
    return pool, sample


def wide_ranges(density: Density, centres: Floats, coding: Coding) -> Ranges:
    """From the parameters, since the classes' quantiles would be most of a wide model's file."""
    if not isinstance(density, Normal) or density.means.shape[1] != len(coding.owners):
        raise ValueError("the ranges do not follow from this density")
    transform = density.transform and density.transform.of_columns(coding.starts.tolist())
    return Ranges.of_normals(
        density.means[:, coding.starts], density.variances[:, coding.starts], transform, centres
    )


def _check_matrix(problem: Problem, width: int) -> None:
    if len(problem.x) <= width or width**2 > MOST_NUMBERS:
        raise FitError(
            f"{count(width, 'feature')} on {count(len(problem.x), 'row')} are too many for a "
            "covariance matrix.",
            Remedy("set {} to auto or naive-bayes", "kind"),
            Remedy(f"choose at most {WIDE:,} with {{}}", "select"),
        )


def _choose(problem: Problem, size: int | None) -> list[int]:
    if size is None:
        return screened(problem.x, problem.y, problem.groups, problem.coding)
    by_spread = not KINDS[problem.kind].has_discriminants
    return stepwise(problem.x, problem.y, problem.coding, size, by_spread=by_spread)


def _sizes(size: int, features: int) -> list[int]:
    """`size`, and a few others up to twice that."""
    most = min(2 * size, features, max(size, WIDE))
    return sorted({*[each for each in OTHER_SIZES if each < size][-4:], size, most})


def _try(pool: Problem, sample: Sample, size: int | None, sizes: list[int], progress: Progress) -> Trial:
    """Without a `size`, the one that the kind takes by itself is called 0."""
    folds = deal(pool.y, FOLDS, pool.groups)
    logs = {each: np.empty((len(pool.y), len(pool.classes))) for each in sizes}
    times, fold_of = np.zeros(len(pool.features), np.intp), np.zeros(len(pool.y), np.intp)
    for number, held in enumerate(folds, 1):
        progress(f"Cross-validating {pool.kind}, fold {number} of {len(folds)}")
        train, scored = pool.of_rows(np.flatnonzero(~held)), split(pool.x, held)[1]
        order = _choose(train, sizes[-1] or None) if _chooses(pool, size) else list(range(len(times)))
        fold_of[held] = number
        times[order[:size]] += 1
        for each, found in logs.items():
            chosen = sorted(order[: each or None])
            found[held] = train.on(chosen).measured()[0].log_densities(scored[:, chosen])
    fair = np.flatnonzero(sample.fair)[np.argsort(sample.rows[sample.fair])]
    return Trial(
        sample.rows[fair],
        {each: found[fair] for each, found in logs.items()},
        fold_of[fair],
        times,
        len(folds),
    )
