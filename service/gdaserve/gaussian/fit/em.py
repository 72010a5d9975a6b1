"""The moments of rows with gaps, by expectation-maximisation (EM).

Each step fills the gaps with their conditional means, given the row's class and its measured values, and
measures the filled rows again. The conditional covariances of the gaps are added to the scatter.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.cancellation import checkpoint
from gdaserve.gaussian.chunks import threaded_map
from gdaserve.gaussian.conditional import ConditionalNormal, Covariances
from gdaserve.gaussian.dataset import Dataset
from gdaserve.gaussian.fit.covariances import LEAST_SHRINKAGE, is_singular
from gdaserve.gaussian.fit.low_rank import fill_wide
from gdaserve.gaussian.fit.moments import Moments, Shape, class_blocks, has_gaps, measure, stretched_residuals
from gdaserve.gaussian.transform import PowerTransform

# A table of more numbers converges on a sample, and then needs few passes over all rows.
SAMPLED_NUMBERS = 4_000_000
MOST_FULL_PASSES = 10
# Near a maximum the steps shrink. They stay above this while a covariance collapses.
SETTLED = 1e-4


class NoMaximumError(Exception):
    """The likelihood rises without limit. `covariances` are as far as EM got."""

    def __init__(self, covariances: Floats) -> None:
        self.covariances = covariances


@dataclass(frozen=True)
class StoppingRule:
    """When EM stops. `most_work` is in multiplications, so that every machine stops at the same step.

    If it `refuses`, a singular covariance raises NoMaximumError. If it `regularises`, none can arise.
    """

    tolerance: float
    most_steps: int
    most_work: float = np.inf
    regularises: bool = False
    refuses: bool = False


EXACT = StoppingRule(1e-9, 3000, refuses=True)
REGULARISED = StoppingRule(3e-3, 30, 3e9, regularises=True)


def expected_moments(
    data: Dataset, shape: Shape, rule: StoppingRule, transform: PowerTransform | None = None
) -> Moments:
    """The moments that the rows are expected to have had, given their measured values."""
    if shape == "diagonal" or not has_gaps(data.x):
        return measure(data.x, data.y, data.classes, shape, transform)
    if data.x.size > SAMPLED_NUMBERS and len(data) > 2 * len(sample := data.sample()):
        with suppress(NoMaximumError):  # only all the rows can settle that
            if _steps(sample.x, data.classes, shape, rule):
                return _from_sample(data, sample, shape, rule, transform)
    x = data.x if transform is None else transform.apply(data.x)[0]
    start, steps = _start(x, data.y, data.classes, shape), _steps(x, data.classes, shape, rule)
    return _iterate(x, data.y, start, replace(rule, most_steps=steps), None) if steps else start


def filling_covariances(moments: Moments, rule: StoppingRule) -> list[Covariances]:
    """For each class, the covariance under which its gaps are filled."""
    counts, scatters, features = moments.counts, moments.scatters, moments.means.shape[1]
    pooled = scatters.sum(axis=0) / counts.sum()
    covariances = pooled[None]
    if len(scatters) > 1:
        borrowed = features * rule.regularises  # rows' worth of the pooled covariance
        covariances = (scatters + borrowed * pooled) / (counts + borrowed)[:, None, None]
    shrinkage = 0.0 if rule.refuses else LEAST_SHRINKAGE
    if rule.regularises:
        shrinkage = np.clip((features / counts.sum()) ** 2, shrinkage, 1)
    if rule.refuses and any(map(is_singular, covariances)):
        raise NoMaximumError(covariances)
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    shrunk = covariances * (1 - shrinkage)
    np.einsum("kii->ki", shrunk)[:] = np.where(variances > 0, variances, 1)  # a constant column stands apart
    return [Covariances(each[None]) for each in shrunk] * (len(counts) // len(shrunk))


def _steps(x: Floats, classes: int, shape: Shape, rule: StoppingRule) -> int:
    """How many steps the rule affords. Under full shrinkage, they would change nothing."""
    rows, features = x.shape
    if rule.regularises and rows <= features:
        return 0
    gaps, matrices = np.isnan(x).sum(axis=1), classes if shape == "separate" else 1
    work = x.size * features + 100 * float(gaps @ gaps) + 20 * matrices * features**3
    return int(min(rule.most_steps, rule.most_work / work))


def _from_sample(
    data: Dataset, sample: Dataset, shape: Shape, rule: StoppingRule, transform: PowerTransform | None
) -> Moments:
    start = expected_moments(sample, shape, REGULARISED, transform)
    if (flat := start.flat).any():  # the other rows may vary there
        whole = measure(data.x, data.y, data.classes, "diagonal", transform)
        squares = np.where(flat, whole.variances * (start.counts[:, None] - 1), start.squares)
        start = _with_squares(replace(start, means=np.where(flat, whole.means, start.means)), squares)
    elif rule.refuses:
        start = _iterate(sample.x, sample.y, start, replace(rule, tolerance=1e-2, most_steps=20), None)
    # Steps this small are the sample's own noise, of which a pass leaves only the gaps' share.
    noise = 3 * np.sqrt(data.width / start.counts.min())
    few_passes = replace(rule, tolerance=noise, most_steps=MOST_FULL_PASSES)
    return _iterate(data.x, data.y, start, few_passes, transform)


def _start(x: Floats, y: Ints, classes: int, shape: Shape) -> Moments:
    """Unless the table is wide, each feature's available cases, and correlations weakened by the gaps."""
    if len(x) <= x.shape[1]:
        moments, filled, _ = fill_wide(x, y, classes)
    else:
        moments, filled = measure(x, y, classes, "diagonal"), None
    scatters = np.zeros((classes if shape == "separate" else 1, x.shape[1], x.shape[1]))
    for k, rows in class_blocks(y, classes):
        residuals = stretched_residuals(x[rows], y[rows], moments) if filled is None else filled[rows]
        scatters[k % len(scatters)] += residuals.T @ residuals
    return _with_squares(replace(moments, scatters=scatters), moments.squares)


def _with_squares(moments: Moments, squares: Floats) -> Moments:
    scatters = moments.scatters.copy()
    np.einsum("kii->ki", scatters)[:] = squares if len(scatters) > 1 else squares.sum(axis=0)
    return replace(moments, squares=squares, scatters=scatters)


def _iterate(
    x: Floats, y: Ints, moments: Moments, rule: StoppingRule, transform: PowerTransform | None
) -> Moments:
    """EM steps from these moments. A feature that is constant within a class stays so."""
    counts, blocks = np.bincount(y), class_blocks(y, len(moments.counts))
    varies = ~(moments.flat if len(moments.scatters) > 1 else moments.flat.all(axis=0, keepdims=True))
    varies = np.broadcast_to(varies, moments.means.shape)
    covariances, step = filling_covariances(moments, rule), np.inf

    def read(block: int) -> tuple[Floats, ConditionalNormal]:
        rows = x[blocks[block][1]]
        return rows if transform is None else transform.apply(rows)[0], ConditionalNormal(np.isnan(rows))

    rows_of = cache(read) if x.size <= SAMPLED_NUMBERS else read  # a large table is not copied

    def summarise(block: int) -> tuple[Floats, Floats]:
        k, (rows, gaps) = blocks[block][0], rows_of(block)
        residuals, uncertainty = gaps.fill(covariances[k], rows - moments.means[k])
        return np.ones(len(rows)) @ residuals, residuals.T @ residuals + uncertainty

    for _ in range(rule.most_steps):
        checkpoint()
        shifts, squares = np.zeros((2, *moments.means.shape))
        scatters = np.zeros(moments.scatters.shape)
        sums = threaded_map(summarise, range(len(blocks)), x.size)
        for (k, _), (total, scatter) in zip(blocks, sums, strict=True):
            shifts[k] += total * varies[k] / counts[k]
            scatter *= np.outer(varies[k], varies[k])
            squares[k] += np.diagonal(scatter)
            scatters[k % len(scatters)] += scatter
        for k, shift in enumerate(shifts):
            scatters[k % len(scatters)] -= counts[k] * np.outer(shift, shift)
        squares = np.maximum(squares - counts[:, None] * shifts**2, 0)
        moments = Moments(counts, moments.means + shifts, squares, scatters)
        before, covariances = covariances, filling_covariances(moments, rule)
        changes = map(_change, before[: len(scatters)], covariances)
        if (step := max(*changes, *map(_length, covariances, shifts))) < rule.tolerance:
            return moments
    if rule.refuses and rule.tolerance < SETTLED < step:
        raise NoMaximumError(moments.scatters)
    return moments


def _change(old: Covariances, new: Covariances) -> float:
    """The relative change in variance, as a root mean square over directions."""
    ratios = old.precisions[0] @ ((new.matrices[0] - old.matrices[0]) / np.outer(old.scales, old.scales))
    return float(np.sqrt(abs((ratios * ratios.T).sum()) / len(ratios)))


def _length(covariance: Covariances, shift: Floats) -> float:
    """In standard deviations, as a root mean square over directions."""
    return float(np.sqrt(np.mean((shift / covariance.scales[0] @ covariance.whiteners[0]) ** 2)))
