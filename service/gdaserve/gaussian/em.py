"""The moments of rows with gaps, by expectation-maximisation (EM)."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.covariances import LEAST_SHRINKAGE, is_singular
from gdaserve.gaussian.filling import Block, Filler
from gdaserve.gaussian.low_rank import fill_wide
from gdaserve.gaussian.moments import Moments, Shape, class_blocks, has_gaps, measure, stretched_residuals
from gdaserve.gaussian.parallel import in_order
from gdaserve.gaussian.transform import PowerTransform
from gdaserve.stopping import checkpoint

# A table of more numbers converges on its sample, and then needs few passes over all rows.
SAMPLED_NUMBERS = 4_000_000
MOST_FULL_PASSES = 10
# Near a maximum the steps shrink. They stay above this while a covariance collapses.
SETTLED = 1e-4


class NoMaximumError(Exception):
    """The likelihood rises without limit. `covariances` are as far as EM got."""

    def __init__(self, covariances: Floats) -> None:
        self.covariances = covariances


@dataclass(frozen=True)
class Effort:
    """How EM runs. `most_work` is in multiplications, so that every machine stops at the same step."""

    tolerance: float
    most_steps: int
    most_work: float = np.inf
    regularises: bool = False
    refuses: bool = False


EXACT = Effort(1e-9, 3000, refuses=True)
EXACT_SAMPLE = Effort(1e-2, 20, refuses=True)
EXACT_FOLD = Effort(1e-3, 200)
REGULARISED = Effort(3e-3, 30, 3e9, regularises=True)
TUNING_FOLD = Effort(3e-2, 10, 3e8, regularises=True)


def expected(
    x: Floats,
    y: Ints,
    classes: int,
    shape: Shape,
    effort: Effort,
    transform: PowerTransform | None = None,
    sample: Ints | None = None,
) -> Moments:
    """The moments that the rows are expected to have had, given their measured values."""
    if shape == "diagonal" or not has_gaps(x):
        return measure(x, y, classes, shape, transform)
    is_large = sample is not None and x.size > SAMPLED_NUMBERS and len(x) > 2 * len(sample)
    if sample is not None and is_large and _steps(x[sample], classes, shape, effort):
        with suppress(NoMaximumError):  # only all the rows can settle that
            return _from_sample(x, y, classes, shape, effort, transform, sample)
    x = x if transform is None else transform.apply(x)[0]
    start, steps = _start(x, y, classes, shape), _steps(x, classes, shape, effort)
    return _iterate(x, y, start, replace(effort, most_steps=steps), None) if steps else start


def fillers(moments: Moments, effort: Effort) -> list[Filler]:
    """For each class, the normal density under which its gaps are filled."""
    counts, scatters, features = moments.counts, moments.scatters, moments.means.shape[1]
    pooled = scatters.sum(axis=0) / counts.sum()
    covariances = pooled[None]
    if len(scatters) > 1:
        borrowed = features * effort.regularises  # rows' worth of the pooled covariance
        covariances = (scatters + borrowed * pooled) / (counts + borrowed)[:, None, None]
    shrinkage = 0.0 if effort.refuses else LEAST_SHRINKAGE
    if effort.regularises:
        shrinkage = np.clip((features / counts.sum()) ** 2, shrinkage, 1)
    if effort.refuses and any(map(is_singular, covariances)):
        raise NoMaximumError(covariances)
    return [Filler.of(each, shrinkage) for each in covariances] * (len(counts) // len(covariances))


def _steps(x: Floats, classes: int, shape: Shape, effort: Effort) -> int:
    """How many steps the effort affords. Under full shrinkage, they would change nothing."""
    rows, features = x.shape
    gaps, matrices = np.isnan(x).sum(axis=1), classes if shape == "separate" else 1
    work = x.size * features + 100 * float(gaps @ gaps) + 20 * matrices * features**3
    return (
        0 if effort.regularises and rows <= features else int(min(effort.most_steps, effort.most_work / work))
    )


def _from_sample(
    x: Floats,
    y: Ints,
    classes: int,
    shape: Shape,
    effort: Effort,
    transform: PowerTransform | None,
    sample: Ints,
) -> Moments:
    drawn = x[sample]
    start = expected(drawn, y[sample], classes, shape, REGULARISED, transform)
    if (flat := start.flat).any():  # the other rows may vary there
        whole = measure(x, y, classes, "diagonal", transform)
        squares = np.where(flat, whole.variances * (start.counts[:, None] - 1), start.squares)
        start = _with_squares(replace(start, means=np.where(flat, whole.means, start.means)), squares)
    elif effort.refuses:
        start = _iterate(drawn, y[sample], start, EXACT_SAMPLE, None)
    # Steps this small are the sample's own noise, of which a pass leaves only the gaps' share.
    noise = 3 * np.sqrt(x.shape[1] / start.counts.min())
    return _iterate(x, y, start, replace(effort, tolerance=noise, most_steps=MOST_FULL_PASSES), transform)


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
    x: Floats, y: Ints, moments: Moments, effort: Effort, transform: PowerTransform | None
) -> Moments:
    """EM steps from these moments. A feature that is constant within a class stays so."""
    counts, jobs = np.bincount(y), class_blocks(y, len(moments.counts))
    varies = ~(moments.flat if len(moments.scatters) > 1 else moments.flat.all(axis=0, keepdims=True))
    varies = np.broadcast_to(varies, moments.means.shape)
    models, step = fillers(moments, effort), np.inf

    def block(job: int) -> Block:
        return Block(x[jobs[job][1]] if transform is None else transform.apply(x[jobs[job][1]])[0])

    block_of = cache(block) if x.size <= SAMPLED_NUMBERS else block  # a large table is not copied

    def summarise(job: int) -> tuple[Floats, Floats]:
        k, rows = jobs[job]
        residuals, uncertainty = block_of(job).filled(moments.means[k], models[k])
        return np.ones(len(rows)) @ residuals, residuals.T @ residuals + uncertainty

    for _ in range(effort.most_steps):
        checkpoint()
        shifts, squares = np.zeros((2, *moments.means.shape))
        scatters = np.zeros(moments.scatters.shape)
        for (k, _), (total, scatter) in zip(jobs, in_order(summarise, range(len(jobs)), x.size), strict=True):
            shifts[k] += total * varies[k] / counts[k]
            scatter *= np.outer(varies[k], varies[k])
            squares[k] += np.diagonal(scatter)
            scatters[k % len(scatters)] += scatter
        for k, shift in enumerate(shifts):
            scatters[k % len(scatters)] -= counts[k] * np.outer(shift, shift)
        squares = np.maximum(squares - counts[:, None] * shifts**2, 0)
        moments = Moments(counts, moments.means + shifts, squares, scatters)
        before, models = models, fillers(moments, effort)
        steps = [old.change(new) for old, new in zip(before[: len(scatters)], models, strict=False)]
        step = max(*steps, *(model.length(shift) for model, shift in zip(models, shifts, strict=True)))
        if step < effort.tolerance:
            return moments
    if effort.refuses and effort.tolerance < SETTLED < step:
        raise NoMaximumError(moments.scatters)
    return moments
