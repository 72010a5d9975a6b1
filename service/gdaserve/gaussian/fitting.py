"""A fit of any kind: the density, and the yardsticks for what is atypical."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.atypical import normal_cutoff
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.covariances import Tuning, normal_density
from gdaserve.gaussian.density import Density
from gdaserve.gaussian.estimators import Progress, Task, quiet
from gdaserve.gaussian.held_out import HeldOut, cross_validate
from gdaserve.gaussian.kinds import KINDS, Kind
from gdaserve.gaussian.ranges import Ranges
from gdaserve.gaussian.refusals import Checks


@dataclass(frozen=True, eq=False)
class Fit:
    """`centres` and `spreads` are the raw means and standard deviations of all rows."""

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
    **settings: float,
) -> tuple[Fit, Callable[[], HeldOut]]:
    """Fit complete rows, or raise FitError. No priors enter, so a request may replace them.

    The second result scores these rows as if each were new. It is left to the caller, since it repeats all
    the tuning in every fold.
    """
    coding = coding or Coding([0] * len(features))
    given, x, features = x, coding.expand(x), [features[at] for at in coding.owners]
    checks, counts = Checks(kind, features, classes), np.bincount(y, minlength=len(classes))
    checks.counts(counts)
    task = Task(x, y, counts, settings, checks, progress)
    estimate = KINDS[kind].estimate(task)
    moments, sample = estimate.survey
    centres, spreads = (given.mean(axis=0), given.std(axis=0)) if coding.has_text else moments.overall()
    ranges = Ranges.measure(given[sample.rows], y[sample.rows], centres, spreads)
    progress("Scoring held-out rows")
    trial, cutoff = KINDS[kind].validate(task, estimate)

    def held_out() -> HeldOut:
        if estimate.retune is None:
            return trial
        # Distances under another tuning are on another scale than the cut-off, so the flags stay.
        return replace(trial, log_densities=cross_validate(x, y, sample, estimate.retune, progress)[0])

    return Fit(estimate.density, cutoff, estimate.tuning, centres, spreads, ranges), held_out


def fit_of_parameters(priors: Floats, means: Floats, covariances: Floats) -> Fit:
    """With no rows, the yardsticks are those of the normal densities themselves. May raise ValueError."""
    density = normal_density(means, covariances)
    centres = priors @ means
    spreads = np.sqrt(priors @ (density.variances + (means - centres) ** 2))
    ranges = Ranges.of_normals(means, density.variances, None, centres)
    return Fit(density, normal_cutoff(means.shape[1]), None, centres, spreads, ranges)
