"""A fit of any kind: the density, and the yardsticks for what is atypical."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.atypical import normal_cutoff
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.covariances import Tuning, normal_density
from gdaserve.gaussian.density import BLOCK_NUMBERS, Density
from gdaserve.gaussian.dummies import overall_by_feature
from gdaserve.gaussian.estimators import Progress, Task, quiet
from gdaserve.gaussian.held_out import HeldOut, cross_validate
from gdaserve.gaussian.kinds import KINDS, Kind
from gdaserve.gaussian.parallel import in_order
from gdaserve.gaussian.ranges import Ranges
from gdaserve.gaussian.refusals import Checks
from gdaserve.gaussian.tiles import chunk_rows, chunks

# A column with fewer values in the sample takes its range from all the rows that have it.
LEAST_SAMPLED = 50


@dataclass(frozen=True, eq=False)
class Fit:
    """`centres` and `spreads` are the raw mean and standard deviation of each feature's measured values."""

    density: Density
    cutoff: float
    tuning: Tuning | None
    centres: Floats
    spreads: Floats
    ranges: Ranges


def fit(
    kind: Kind,
    x: Floats,
    y: Ints,
    features: Sequence[str],
    classes: Sequence[str],
    progress: Progress = quiet,
    *,
    coding: Coding | None = None,
    groups: Ints | None = None,
    chosen_from: int = 0,
    **settings: float,
) -> tuple[Fit, Callable[[], HeldOut]]:
    """Fit the rows, or raise FitError. No priors enter, so a request may replace them.

    NaN is a gap. `groups` names each row's subject, whose rows stay in one fold.

    The second result scores these rows as if each were new. It is left to the caller, since it repeats all
    the tuning in every fold.
    """
    coding = coding or Coding([0] * len(features))
    checks, counts = Checks(kind, features, classes, coding), np.bincount(y, minlength=len(classes))
    checks.counts(counts)
    task = Task(_expanded(x, coding), y, groups, coding, counts, settings, checks, progress, chosen_from)
    estimate = KINDS[kind].estimate(task)
    moments, sample = estimate.survey
    centres, spreads = overall_by_feature(moments, coding)
    rows = sample.rows
    if moments.gaps is not None and (scarce := (~np.isnan(x[rows])).sum(axis=0) < LEAST_SAMPLED).any():
        rows = np.union1d(rows, np.flatnonzero(~np.isnan(x[:, scarce]).all(axis=1)))
    ranges = Ranges.measure(x[rows], y[rows], centres, spreads, coding.levels)
    progress("Scoring held-out rows")
    trial, cutoff = KINDS[kind].validate(task, estimate)

    def held_out() -> HeldOut:
        if estimate.retune is None:
            return trial
        # Distances under another tuning are on another scale than the cut-off, so the flags stay.
        return replace(trial, log_densities=cross_validate(task, estimate, estimate.retune, progress)[0])

    return Fit(estimate.density, cutoff, estimate.tuning, centres, spreads, ranges), held_out


def _expanded(x: Floats, coding: Coding) -> Floats:
    """`coding.expand`, in blocks that stay in the cache."""
    if not coding.has_text:
        return x
    columns = np.empty((len(x), len(coding.owners)))

    def expand(part: slice) -> None:
        columns[part] = coding.expand(x[part])

    list(in_order(expand, list(chunks(len(x), chunk_rows(columns.shape[1], BLOCK_NUMBERS // 4))), x.size))
    return columns


def fit_of_parameters(priors: Floats, means: Floats, covariances: Floats) -> Fit:
    """With no rows, the yardsticks are those of the normal densities themselves. May raise ValueError."""
    density = normal_density(means, covariances)
    centres = priors @ means
    spreads = np.sqrt(priors @ (density.variances + (means - centres) ** 2))
    ranges = Ranges.of_normals(means, density.variances, None, centres)
    return Fit(density, normal_cutoff(means.shape[1]), None, centres, spreads, ranges)
