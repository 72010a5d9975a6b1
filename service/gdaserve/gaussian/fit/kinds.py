"""The kinds of model. Each is a function from rows to a density, with its tuning and selection inside.

A fit is given `Checks` if it may refuse the data. The fit of a fold is not, and has to make do.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from gdaserve.gaussian.dataset import Dataset
from gdaserve.gaussian.density import Density, Scores
from gdaserve.gaussian.fit.checks import WIDE, Checks, must_pool
from gdaserve.gaussian.fit.covariances import LEAST_SHRINKAGE, Tuning, is_singular, regularised, smoothed
from gdaserve.gaussian.fit.em import EXACT, REGULARISED, NoMaximumError, expected_moments
from gdaserve.gaussian.fit.mixture import fit_base_model, fit_mixture
from gdaserve.gaussian.fit.moments import Moments
from gdaserve.gaussian.fit.rda import tune
from gdaserve.gaussian.fit.selection import screened, stepwise
from gdaserve.gaussian.transform import PowerTransform, fit_transform, with_powers

LEAST_MIXTURE_ROWS = 50
# Up to so many columns, a mixture needs a row for each. Beyond, it needs proportionally more for each.
MIXTURE_COLUMNS = 256


class Estimate(NamedTuple):
    """A density of all the features, or of the chosen `features` alone.

    `refit` fits its base model to other rows with the same choices, and so gives distances on the same
    scale. It is None if there was nothing to choose.
    """

    density: Density
    tuning: Tuning | None = None
    refit: "Callable[[Dataset], Estimate] | None" = None
    features: list[int] | None = None

    def narrowed(self, data: Dataset) -> Dataset:
        return data if self.features is None else data.of_features(self.features)

    def score(self, data: Dataset) -> Scores:
        return self.density.score_finitely(self.narrowed(data).x)


def _fixed(tuning: Tuning, data: Dataset, checks: Checks | None) -> Estimate:
    """One normal density for each class, by maximum likelihood."""
    coding = data.coding
    if checks:
        checks.size(data.counts, tuning)
        checks.values(data.moments, tuning)
        checks.spread(smoothed(data.moments, coding) if tuning.shrinkage else data.moments, tuning.blend)
    rule = EXACT if checks else replace(EXACT, tolerance=1e-3, most_steps=200, refuses=False)
    try:
        moments = expected_moments(data, tuning.shape, rule)
    except NoMaximumError as error:
        assert checks
        raise checks.no_maximum(error.covariances) from None
    return Estimate(_normal(smoothed(moments, coding) if tuning.shrinkage else moments, tuning, None, checks))


def _tuned(
    data: Dataset,
    checks: Checks | None,
    blend: float | None = None,
    shrinkage: float | None = None,
    may_transform: bool = False,
) -> Estimate:
    """One normal density for each class, with the settings that are not given chosen by cross-validation."""
    if checks := checks and replace(checks, is_tuned=True):
        if blend == 0:
            checks.spread(smoothed(data.moments, data.coding), blend)
        # Tuning is free to pool, and to shrink as far as few rows need, but may well keep correlations.
        checks.size(
            data.counts, Tuning(1 if blend is None else blend, 0.5 if shrinkage is None else shrinkage)
        )
    if shrinkage != 1 and must_pool(data.counts, data.width):
        blend = 1.0
    sample = data.sample()
    candidate = fit_transform(sample.x, sample.y, data.coding.binary) if may_transform else None
    tuning = tune(data, blend, shrinkage, candidate)
    chosen = candidate if tuning.transform else None

    def at_tuning(rows: Dataset, transform: PowerTransform | None, checks: Checks | None) -> Density:
        moments = expected_moments(rows, tuning.shape, REGULARISED, transform)
        return _normal(smoothed(moments, rows.coding), tuning, transform, checks)

    def refit(rows: Dataset) -> Estimate:
        transform = chosen and with_powers(rows.x, chosen.powers, rows.coding.binary)
        return Estimate(at_tuning(rows, transform, None))

    return Estimate(at_tuning(data, chosen, checks), tuning, refit)


def _normal(
    moments: Moments, tuning: Tuning, transform: PowerTransform | None, checks: Checks | None
) -> Density:
    covariances = regularised(moments, tuning)
    if tuning.shrinkage < LEAST_SHRINKAGE and any(map(is_singular, covariances)):
        if checks:
            raise checks.collinear(covariances)
        covariances = regularised(moments, replace(tuning, shrinkage=LEAST_SHRINKAGE))
    return Density.normal(moments.means, covariances, transform)


def _mixture(data: Dataset, checks: Checks | None) -> Estimate:
    if checks:
        replace(checks, is_tuned=True).size(data.counts, Tuning(blend=1, shrinkage=0.5))
    return Estimate(fit_mixture(data), refit=lambda rows: Estimate(fit_base_model(rows)))


def suits_mixture(rows: int, columns: int) -> bool:
    return rows >= max(LEAST_MIXTURE_ROWS, columns, columns**2 / MIXTURE_COLUMNS) and columns <= WIDE


@dataclass(frozen=True)
class Method:
    """A user may fix its `settings`. `when_wide` is how it does without a matrix of all columns."""

    fit: Callable[..., Estimate]
    settings: tuple[str, ...] = ()
    has_discriminants: bool = False
    has_leave_one_out: bool = False
    uses_gaps: bool = False
    when_wide: Literal["diagonal", "screened"] | None = None


KINDS = {
    "lda": Method(
        partial(_fixed, Tuning(blend=1, shrinkage=0)), has_discriminants=True, has_leave_one_out=True
    ),
    "qda": Method(partial(_fixed, Tuning(blend=0, shrinkage=0)), has_leave_one_out=True),
    "naive-bayes": Method(partial(_fixed, Tuning(blend=0, shrinkage=1)), when_wide="diagonal"),
    "rda": Method(_tuned, settings=("blend", "shrinkage")),
    "mixture": Method(_mixture, uses_gaps=True),
    # On a table that suits a mixture, `Estimator.for_table` makes it one.
    "auto": Method(partial(_tuned, may_transform=True), uses_gaps=True, when_wide="screened"),
}

if TYPE_CHECKING:  # mypy cannot read a Literal out of a table, and pydantic can
    Kind = str
else:
    Kind = Literal[*KINDS]


@dataclass(frozen=True)
class Estimator:
    """A kind with its settings. With `select`, it first chooses so many features."""

    kind: Kind
    settings: Mapping[str, float] = field(default_factory=dict)
    select: int | None = None

    def for_table(self, data: Dataset) -> "Estimator":
        """Settles what `auto` means, so that the folds of this table are fitted as the table itself is.

        A wide table stays wide when features are chosen from it, since the best of many columns would
        flatter a mixture on the rows that chose them.
        """
        is_mixture = self.kind == "auto" and suits_mixture(len(data), data.width)
        return replace(self, kind="mixture") if is_mixture else self

    def fit(self, data: Dataset, checks: Checks | None = None) -> Estimate:
        method = KINDS[self.kind]
        is_screened = not self.select and data.width > WIDE and method.when_wide == "screened"
        if checks:
            checks.selection(self.select or 0)
            if method.when_wide != "diagonal" and not is_screened:
                checks.matrix(len(data), self.select or data.width)
            checks.columns(data.x, data.moments)
        if not (self.select or is_screened):
            return method.fit(data, checks, **self.settings)

        sample, by_spread = data.sample(), not method.has_discriminants
        chosen = sorted(
            stepwise(sample, self.select, by_spread=by_spread) if self.select else screened(sample)
        )
        chosen = chosen or [0]  # in a fold, it may be that no feature varies
        estimate = method.fit(_measured(data, chosen), checks and checks.of_features(chosen), **self.settings)
        refit = estimate.refit or partial(method.fit, checks=None)
        return estimate._replace(
            features=chosen, refit=lambda rows: refit(_measured(rows, chosen))._replace(features=chosen)
        )


def _measured(data: Dataset, features: list[int]) -> Dataset:
    """These features alone, without the rows that have none of them, unless a class would then be lost."""
    narrow = data.of_features(features)
    measured = narrow.take(np.flatnonzero(~np.isnan(narrow.x).all(axis=1)))
    return measured if len(measured) < len(narrow) and measured.counts.all() else narrow
