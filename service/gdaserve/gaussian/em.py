"""The moments of rows with gaps, by expectation-maximisation (EM)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.covariances import LEAST_SHRINKAGE, is_singular
from gdaserve.gaussian.filling import Block, Filler
from gdaserve.gaussian.moments import Moments, Shape, class_blocks, has_gaps, measure, stretched_residuals
from gdaserve.gaussian.parallel import in_order
from gdaserve.gaussian.transform import PowerTransform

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
    counts = np.bincount(y, minlength=classes)
    if sample is not None and x.size > SAMPLED_NUMBERS and len(x) > 2 * len(sample):
        start = expected(x[sample], y[sample], classes, shape, REGULARISED, transform)
        if not start.flat.any():
            # Steps this small are the sample's own noise, of which a pass leaves only the gaps' share.
            noise = 3 * np.sqrt(x.shape[1] / start.counts.min())
            passes = replace(effort, tolerance=noise, most_steps=MOST_FULL_PASSES)
            blocks = [(k, rows, None) for k, rows in class_blocks(y, classes)]
            return _iterate(x, blocks, counts, start, passes, transform)
    x = x if transform is None else transform.apply(x)[0]
    start = _unfilled(x, y, classes, shape)
    gaps, features = np.isnan(x).sum(axis=1), x.shape[1]
    work = x.size * features + 100 * float(gaps @ gaps) + 20 * len(start.scatters) * features**3
    steps = int(min(effort.most_steps, effort.most_work / work))
    if not steps or (effort.regularises and len(x) <= features):
        return start
    kept: list[tuple[int, Ints, Block | None]] = [
        (k, rows, Block(x[rows])) for k, rows in class_blocks(y, classes)
    ]
    return _iterate(x, kept, counts, start, replace(effort, most_steps=steps), None)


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


def _unfilled(x: Floats, y: Ints, classes: int, shape: Shape) -> Moments:
    """Where EM starts: each feature's available cases, and correlations weakened by the gaps."""
    moments = measure(x, y, classes, "diagonal")
    scatters = np.zeros((classes if shape == "separate" else 1, x.shape[1], x.shape[1]))
    for k, rows in class_blocks(y, classes):
        residuals = stretched_residuals(x[rows], y[rows], moments)
        scatters[k % len(scatters)] += residuals.T @ residuals
    diagonals = moments.squares if shape == "separate" else moments.squares.sum(axis=0)
    np.einsum("kii->ki", scatters)[:] = diagonals
    return replace(moments, scatters=scatters)


def _iterate(
    x: Floats,
    blocks: Sequence[tuple[int, Ints, Block | None]],
    counts: Ints,
    moments: Moments,
    effort: Effort,
    transform: PowerTransform | None,
) -> Moments:
    """A block that is not kept is made afresh in each pass, which spares a copy of a large table."""
    varies = ~(moments.flat if len(moments.scatters) > 1 else moments.flat.all(axis=0, keepdims=True))
    varies = np.broadcast_to(varies, moments.means.shape)
    models, step = fillers(moments, effort), np.inf

    def summarise(job: tuple[int, Ints, Block | None]) -> tuple[Floats, Floats]:
        k, rows, block = job
        block = block or Block(x[rows] if transform is None else transform.apply(x[rows])[0])
        residuals, uncertainty = block.filled(moments.means[k], models[k])
        return np.ones(len(rows)) @ residuals, residuals.T @ residuals + uncertainty

    for _ in range(effort.most_steps):
        shifts, squares = np.zeros((2, *moments.means.shape))
        scatters = np.zeros(moments.scatters.shape)
        for (k, _, _), (total, scatter) in zip(blocks, in_order(summarise, blocks, x.size), strict=True):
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
