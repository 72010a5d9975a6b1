"""Choosing features: a small panel step by step, and the promising part of a wide table."""

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.folds import deal
from gdaserve.gaussian.moments import Moments, measure, stretched_residuals

SCREENED_SIZES = (16, 64, 256)
STEPWISE_AMONG = 2000


def _standardised(moments: Moments) -> tuple[Floats, Floats]:
    """Each column's spread within classes, and (K, p) the roots of its scatter between them, in that unit."""
    centres, spreads = moments.overall()
    within = np.sqrt(moments.squares.sum(axis=0) / moments.freedom)
    scales = np.maximum(within, np.where(spreads > 0, spreads / 100, np.inf))
    return scales, np.nan_to_num(np.sqrt(moments.measured) * (moments.means - centres) / scales)


def _by_separation(moments: Moments) -> Ints:
    """The columns by how far a class stands out in them. The classes take turns, so none is neglected."""
    sizes = np.abs(_standardised(moments)[1]).round(9)
    places = np.argsort(np.argsort(-sizes, axis=1, kind="stable"), axis=1).min(axis=0)
    return np.lexsort((-sizes.max(axis=0), places))


@np.errstate(all="ignore")
def stepwise(x: Floats, y: Ints, coding: Coding, size: int, *, by_spread: bool) -> list[int]:
    """Features in the order in which each adds most to those before it, by Wilks' lambda.

    The fewer the rows for each column, the less their correlations are trusted. With `by_spread`, a feature
    also gains from varying more in one class than in another.
    """
    columns, classes = coding.expand(x), int(y.max()) + 1
    among = _by_separation(measure(columns, y, classes, "diagonal"))[: max(STEPWISE_AMONG, 20 * size)]
    columns, owners = columns[:, among], coding.owners[among]
    moments = measure(columns, y, classes, "diagonal")
    scales, between = _standardised(moments)
    within = stretched_residuals(columns, y, moments) / scales
    ridge = len(x) * np.clip(len(among) / len(x) / 2, 0.01, 4)
    scatters = [_Scatter(within, ridge), _Scatter(np.vstack([within, between]), ridge)]
    start = scatters[0].left.copy()
    # Each class's variance is drawn towards the pooled one, so that few rows or a rare value do not decide.
    ratios = (moments.squares / scales**2 + 10) / (moments.counts[:, None] + 9)
    unequal = np.log(moments.counts @ ratios / len(x)) - moments.counts @ np.log(ratios) / len(x)
    unequal = np.maximum(unequal - 4 * (classes - 1) / len(x), 0) * (by_spread & ~coding.is_text[owners])
    chosen: list[int] = []
    is_open = np.isfinite(scales)
    while len(chosen) < size and is_open.any():
        gains = np.log(scatters[1].left / scatters[0].left) + unequal / 4 * (scatters[0].left / start) ** 2
        best = int(owners[np.argmax(np.where(is_open, gains, -np.inf))])
        chosen.append(best)
        for column in np.flatnonzero(owners == best).tolist():
            is_open[column] = False
            for scatter in scatters:
                scatter.take(column)
    return chosen


class _Scatter:
    """A pivoted Cholesky factor of rootᵀ root + ridge I. `left` is the rest of its diagonal."""

    def __init__(self, root: Floats, ridge: float) -> None:
        self._root, self._ridge = root, ridge
        self._factor = np.empty((0, root.shape[1]))
        self.left: Floats = np.einsum("ij,ij->j", root, root) + ridge

    def take(self, column: int) -> None:
        row = self._root[:, column] @ self._root - self._factor[:, column] @ self._factor
        row /= np.sqrt(self.left[column])
        self._factor = np.vstack([self._factor, row])
        self.left = np.maximum(self.left - row * row, self._ridge)


@np.errstate(all="ignore")
def screened(x: Floats, y: Ints, subjects: Ints | None, coding: Coding) -> list[int]:
    """The features that separate the classes best. How many is chosen by cross-validating a diagonal LDA."""
    columns, classes = coding.expand(x), int(y.max()) + 1
    errors = np.zeros(len(SCREENED_SIZES))
    for held in deal(y, 5, subjects):
        moments = measure(columns[~held], y[~held], classes, "diagonal")
        best, scales = _by_separation(moments)[: SCREENED_SIZES[-1]], _standardised(moments)[0]
        rows = columns[:, best][held]
        terms = [np.nancumsum(((rows - mean[best]) / scales[best]) ** 2, axis=1) for mean in moments.means]
        distances = np.array(terms)[:, :, np.array(SCREENED_SIZES) - 1]
        errors += (distances.argmin(axis=0) != y[held, None]).sum(axis=0)
    # Fewer features have to be clearly better, since more can better do without some.
    size = SCREENED_SIZES[np.flatnonzero(errors <= errors.min() + np.sqrt(errors.min() + 1))[-1]]
    best = _by_separation(measure(columns, y, classes, "diagonal"))[:size]
    return list(dict.fromkeys(coding.owners[best].tolist()))
