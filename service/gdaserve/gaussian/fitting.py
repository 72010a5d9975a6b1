"""A fit of any kind: the density, its validation, and the yardsticks for what is atypical."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import require
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.dataset import INDEPENDENT, Dataset, Dependence
from gdaserve.gaussian.density import Density
from gdaserve.gaussian.fit.checks import WIDE, Checks
from gdaserve.gaussian.fit.covariances import Tuning
from gdaserve.gaussian.fit.kinds import Estimate, Estimator
from gdaserve.gaussian.outliers import normal_cutoff
from gdaserve.gaussian.ranges import Ranges
from gdaserve.gaussian.validation.cross_validation import Progress, quiet
from gdaserve.gaussian.validation.held_out import Validated, apparent_scores, validate
from gdaserve.phrases import count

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

    def __post_init__(self) -> None:
        shapes = {self.centres.shape, self.spreads.shape, self.ranges.medians.shape}
        require(shapes == {(self.centres.size,)}, "the centres, spreads and ranges are of different features")
        require(self.cutoff > 0 and bool((self.spreads > 0).all()), "a spread or the cut-off is not above 0")


class Fitted(NamedTuple):
    """`features` are those of the problem that the fit uses. `apparent` scores rows that it has seen."""

    fit: Fit
    features: list[int]
    validated: Validated
    apparent: tuple[Floats, Ints]


@dataclass(frozen=True, eq=False)
class Problem:
    """Rows with a number for each feature, their classes, and the names by which a refusal calls them.

    NaN is a gap.
    """

    x: Floats
    y: Ints
    features: Sequence[str]
    classes: Sequence[str]
    coding: Coding
    dependence: Dependence = INDEPENDENT

    @cached_property
    def data(self) -> Dataset:
        return Dataset.of(self.x, self.y, len(self.classes), self.coding, self.dependence)

    def estimate(self, estimator: Estimator) -> Estimate:
        """The density alone, or a FitError. No priors enter, so a request may replace them."""
        checks = Checks(estimator.kind, self.features, self.classes, self.coding)
        checks.counts(np.bincount(self.y, minlength=len(self.classes)))
        checks.folds(self.data)
        return estimator.for_table(self.data).fit(self.data, checks)

    def fit(self, estimator: Estimator, progress: Progress = quiet, *, by_folds: bool = False) -> Fitted:
        """Fit and validate. `by_folds` rules out leave-one-out."""
        progress(f"Fitting {estimator.kind} to {count(len(self.y), 'row')}")
        estimate, data = self.estimate(estimator), self.data
        features = estimate.features or list(range(len(self.features)))
        x = self.x if estimate.features is None else self.x.take(features, axis=1)
        plain = data if x is data.table else Dataset.of(x, self.y, data.classes)
        centres, spreads = plain.moments.overall()
        coding = self.coding.of_features(features)
        if len(features) > WIDE and not estimate.density.pooling:
            ranges = wide_ranges(estimate.density, centres, coding)
        else:
            rows = _rows_for_ranges(x, data)
            ranges = Ranges.measure(x[rows], self.y[rows], centres, spreads, coding.levels)
        validated = validate(estimator.for_table(data), estimate, data, progress, by_folds=by_folds)
        fit = Fit(estimate.density, validated.cutoff, estimate.tuning, centres, spreads, ranges)
        return Fitted(fit, features, validated, apparent_scores(estimate, data))

    def of_features(self, chosen: list[int]) -> "Problem":
        features, coding = [self.features[at] for at in chosen], self.coding.of_features(chosen)
        return replace(self, x=self.x.take(chosen, axis=1), features=features, coding=coding)


def _rows_for_ranges(x: Floats, data: Dataset) -> Ints:
    rows = data.sample().rows
    assert rows is not None
    if len(rows) < len(x) and (is_scarce := (~np.isnan(x[rows])).sum(axis=0) < LEAST_SAMPLED).any():
        return np.union1d(rows, np.flatnonzero(~np.isnan(x[:, is_scarce]).all(axis=1)))
    return rows


def wide_ranges(density: Density, centres: Floats, coding: Coding) -> Ranges:
    """From the parameters, since the classes' quantiles would be most of a wide model's file."""
    require(density.means.shape[1] == len(coding.owners), "the ranges do not follow from this density")
    transform = density.transform and density.transform.of_columns(coding.starts.tolist())
    means, variances = density.means[:, coding.starts], density.base.variances[:, coding.starts]
    return Ranges.of_normals(means, variances, transform, centres)


def fit_of_parameters(priors: Floats, means: Floats, covariances: Floats) -> Fit:
    """With no rows, the yardsticks are those of the normal densities themselves. May raise ValueError."""
    density = Density.normal(means, covariances)
    centres, variances = priors @ means, density.base.variances
    spreads = np.sqrt(priors @ (variances + (means - centres) ** 2))
    ranges = Ranges.of_normals(means, variances, None, centres)
    return Fit(density, normal_cutoff(means.shape[1]), None, centres, spreads, ranges)
