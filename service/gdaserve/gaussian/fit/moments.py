"""Class counts, means and scatter, in one pass with no copy of the data."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.chunks import chunks, threaded_map
from gdaserve.gaussian.transform import PowerTransform

Shape = Literal["diagonal", "pooled", "separate"]

BLOCK_ROWS = 4096
# 0.1 + 0.2 and 0.3 differ, but only as two spellings of one value.
ROUNDING = 4 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums of squares and products about the class means.

    `scatters` has a matrix for each class, one for all, or none, as its Shape asked. Where there are `gaps`,
    the figures are those of the available cases, with `squares` scaled up to all of a class's rows.
    """

    counts: Ints  # (K,)
    means: Floats  # (K, p)
    squares: Floats  # (K, p)
    scatters: Floats
    gaps: Ints | None = None  # (K, p)

    @property
    def measured(self) -> Ints:
        """(K, p): the number of values."""
        return self.counts[:, None] - (np.zeros(self.means.shape, int) if self.gaps is None else self.gaps)

    @property
    def freedom(self) -> int:
        return max(int(self.counts.sum()) - len(self.counts), 1)

    @property
    def variances(self) -> Floats:
        variances: Floats = self.squares / np.maximum(self.counts - 1, 1)[:, None]
        return variances

    @property
    def flat(self) -> Flags:
        """(K, p): where a feature is constant within a class."""
        return np.sqrt(self.variances) <= ROUNDING * np.abs(self.means)

    def overall(self) -> tuple[Floats, Floats]:
        """The mean and standard deviation of all rows together."""
        if self.gaps is not None:
            measured, centres = self.measured, _centres(self.means, self.measured)
            parts = self.variances * np.maximum(measured - 1, 0) + measured * (self.means - centres) ** 2
            return centres, np.sqrt(parts.sum(axis=0) / np.maximum(measured.sum(axis=0) - 1, 1))
        rows = self.counts.sum()
        centres = self.means[0] + self.counts @ (self.means - self.means[0]) / rows
        squares = self.squares.sum(axis=0) + self.counts @ (self.means - centres) ** 2
        return centres, np.sqrt(squares / (rows - 1))


def class_rows(y: Ints, classes: int) -> list[Ints]:
    """The row numbers of each class, in order."""
    order = np.argsort(y.astype(np.min_scalar_type(classes)), kind="stable")  # a radix sort, on small types
    return np.split(order, np.cumsum(np.bincount(y, minlength=classes))[:-1])


def class_blocks(y: Ints, classes: int) -> list[tuple[int, Ints]]:
    """A class and some of its row numbers, until all rows are covered."""
    members = enumerate(class_rows(y, classes))
    return [(k, rows[part]) for k, rows in members for part in chunks(len(rows), BLOCK_ROWS)]


def has_gaps(x: Floats) -> bool:
    return bool(np.isnan(x.min()))


def stretched_residuals(x: Floats, y: Ints, moments: Moments) -> Floats:
    """Rows less their class means. Gaps are 0, and the other values are stretched to keep the variances."""
    residuals: Floats = x - moments.means[y]
    if moments.gaps is None:
        return residuals
    stretch = np.sqrt((moments.counts[:, None] - 1) / np.maximum(moments.measured - 1, 1))
    return np.where(np.isnan(x), 0, residuals * stretch[y])


@np.errstate(all="ignore")
def measure(
    x: Floats, y: Ints, classes: int, shape: Shape, transform: PowerTransform | None = None
) -> Moments:
    """Rows with gaps give no scatters, whatever the shape: those take EM."""
    if has_gaps(x):
        return _available(x, y, classes, transform)
    features = x.shape[1]

    @np.errstate(all="ignore")
    def summarise(job: tuple[int, Ints]) -> tuple[Floats, Floats]:
        block = x[job[1]] if transform is None else transform.apply(x[job[1]])[0]
        first = block[0].copy()
        block -= first  # leaves a constant column exactly 0
        mean = np.ones(len(block)) @ block / len(block)
        block -= mean
        return first + mean, np.einsum("ij,ij->j", block, block) if shape == "diagonal" else block.T @ block

    jobs = class_blocks(y, classes)
    counts = np.zeros(classes, dtype=np.int64)
    means, squares = np.zeros((2, classes, features))
    scatters = np.zeros(({"diagonal": 0, "pooled": 1, "separate": classes}[shape], features, features))
    for (k, rows), (mean, scatter) in zip(jobs, threaded_map(summarise, jobs, x.size), strict=True):
        # Chan, Golub and LeVeque's update joins two sets' scatter about their own means.
        share = len(rows) / (counts[k] + len(rows))
        shift = mean - means[k]
        if counts[k]:
            scatter += counts[k] * share * (shift * shift if shape == "diagonal" else np.outer(shift, shift))
        means[k] += share * shift
        counts[k] += len(rows)
        if shape == "diagonal":
            squares[k] += scatter
        else:
            squares[k] += np.diagonal(scatter)
            scatters[k if shape == "separate" else 0] += scatter
    return Moments(counts, means, squares, scatters)


def _available(x: Floats, y: Ints, classes: int, transform: PowerTransform | None) -> Moments:
    """Each feature on its own.

    A class with no value takes the overall mean, and one with fewer than two the pooled variance.
    """

    @np.errstate(all="ignore")
    def summarise(job: tuple[int, Ints]) -> tuple[Ints, Floats, Floats]:
        block = np.ascontiguousarray(x[job[1]] if transform is None else transform.apply(x[job[1]])[0])
        cells, top = np.flatnonzero(np.isnan(block)), np.nan_to_num(np.fmax.reduce(block))
        values = len(block) - np.bincount(cells % len(top), minlength=len(top))
        block -= top  # leaves a constant column exactly 0
        block.put(cells, 0)
        mean = np.ones(len(block)) @ block / np.maximum(values, 1)
        block -= mean
        block.put(cells, 0)
        return values, top + mean, np.einsum("ij,ij->j", block, block)

    jobs, counts = class_blocks(y, classes), np.bincount(y, minlength=classes)
    measured = np.zeros((classes, x.shape[1]), dtype=np.int64)
    means, squares = np.zeros((2, *measured.shape))
    for (k, _), (values, mean, square) in zip(jobs, threaded_map(summarise, jobs, x.size), strict=True):
        share, shift = values / np.maximum(measured[k] + values, 1), mean - means[k]
        squares[k] += square + measured[k] * share * shift * shift
        means[k] += share * shift
        measured[k] += values
    freedom = np.maximum(measured - 1, 0)
    pooled = squares.sum(axis=0) / np.maximum(freedom.sum(axis=0), 1)
    squares = np.where(freedom > 0, squares / freedom, pooled) * (counts[:, None] - 1)
    means = np.where(measured > 0, means, _centres(means, measured))
    return Moments(counts, means, squares, np.zeros((0, x.shape[1], x.shape[1])), counts[:, None] - measured)


def _centres(means: Floats, measured: Ints) -> Floats:
    first = np.take_along_axis(means, measured.argmax(axis=0)[None], axis=0)[0]
    centres: Floats = first + (measured * (means - first)).sum(axis=0) / np.maximum(measured.sum(axis=0), 1)
    return centres
