"""Feature selection: a small panel, the promising part of a wide table, and the gaps that are evidence."""

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.dataset import Dataset
from gdaserve.gaussian.fit.moments import Moments, class_blocks, measure, stretched_residuals
from gdaserve.gaussian.validation.cross_validation import cross_validate
from gdaserve.gaussian.validation.folds import make_folds

SCREENED_SIZES = (16, 64, 256)
STEPWISE_AMONG = 2000
LEAST_GAPS = 5  # a column needs so many gaps, and so many values, for its gaps to be tested
GAP_SIGNIFICANCE = 0.01


def _standardised(moments: Moments) -> tuple[Floats, Floats]:
    """Each column's spread within classes, and (K, p) the roots of its scatter between them, in that unit."""
    centres, spreads = moments.overall()
    within = np.sqrt(moments.squares.sum(axis=0) / moments.freedom)
    scales = np.maximum(within, np.where(spreads > 0, spreads / 100, np.inf))
    return scales, np.nan_to_num(np.sqrt(moments.measured) * (moments.means - centres) / scales)


def by_separation(moments: Moments) -> Ints:
    """The columns by how far a class stands out in them. The classes take turns, so none is neglected."""
    sizes = np.abs(_standardised(moments)[1]).round(9)
    places = np.argsort(np.argsort(-sizes, axis=1, kind="stable"), axis=1).min(axis=0)
    return np.lexsort((-sizes.max(axis=0), places))


@np.errstate(all="ignore")
def stepwise(data: Dataset, size: int, *, by_spread: bool) -> list[int]:
    """Features in the order in which each adds most to those before it, by Wilks' lambda.

    The fewer the rows for each column, the less their correlations are trusted. With `by_spread`, a feature
    also gains from varying more in one class than in another.
    """
    y, classes, coding = data.y, data.classes, data.coding
    among = by_separation(data.moments)[: max(STEPWISE_AMONG, 20 * size)]
    columns, owners = data.x[:, among], coding.owners[among]
    moments = measure(columns, y, classes, "diagonal")
    scales, between = _standardised(moments)
    within = stretched_residuals(columns, y, moments) / scales
    ridge = len(y) * np.clip(len(among) / len(y) / 2, 0.01, 4)
    scatters = [_Scatter(within, ridge), _Scatter(np.vstack([within, between]), ridge)]
    start = scatters[0].left.copy()
    # Each class's variance is drawn towards the pooled one, so that few rows or a rare value do not decide.
    ratios = (moments.squares / scales**2 + 10) / (moments.counts[:, None] + 9)
    unequal = np.log(moments.counts @ ratios / len(y)) - moments.counts @ np.log(ratios) / len(y)
    unequal = np.maximum(unequal - 4 * (classes - 1) / len(y), 0) * (
        by_spread & ~np.isin(among, coding.binary)
    )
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
def screened(data: Dataset) -> list[int]:
    """The features that separate the classes best. How many is chosen by cross-validating a diagonal LDA."""

    def errors_by_size(train: Dataset, test: Dataset) -> Ints:
        best, scales = by_separation(train.moments)[: SCREENED_SIZES[-1]], _standardised(train.moments)[0]
        rows, means = test.x[:, best], train.moments.means[:, best]
        sums = np.array([np.nancumsum(((rows - mean) / scales[best]) ** 2, axis=1) for mean in means])
        predicted = sums[:, :, np.array(SCREENED_SIZES) - 1].argmin(axis=0)
        return np.count_nonzero(predicted != test.y[:, None], axis=0)  # type: ignore[no-any-return]

    errors = sum(cross_validate(make_folds(data, 5), errors_by_size), np.zeros(len(SCREENED_SIZES)))
    # Fewer features have to be clearly better, since more can better do without some.
    size = SCREENED_SIZES[np.flatnonzero(errors <= errors.min() + np.sqrt(errors.min() + 1))[-1]]
    return list(dict.fromkeys(data.coding.owners[by_separation(data.moments)[:size]].tolist()))


def informative_gaps(x: Floats, y: Ints, groups: Ints | None = None) -> list[int]:
    """The columns whose share of gaps differs between the classes, by a G-test with Bonferroni's correction.

    The rows of one group count as a single case.
    """
    gaps = np.zeros((y.max() + 1, x.shape[1]))
    for k, rows in class_blocks(y, len(gaps)):
        gaps[k] += np.isnan(x[rows]).sum(axis=0)
    cases = len(y) if groups is None else len(np.unique(groups))
    cells = np.array([gaps, np.bincount(y)[:, None] - gaps]) * (cases / len(y))  # (2, classes, columns)
    if not len(tested := np.flatnonzero(cells.sum(axis=1).min(axis=0) >= LEAST_GAPS)):
        return []
    from scipy.special import chdtrc, rel_entr  # a server that only loads models does without scipy

    cells = cells[:, :, tested]
    expected = cells.sum(axis=0, keepdims=True) * cells.sum(axis=1, keepdims=True) / cases
    p_values = chdtrc(len(gaps) - 1, 2 * rel_entr(cells, expected).sum(axis=(0, 1)).clip(0))
    return list(tested[p_values < GAP_SIGNIFICANCE / len(tested)].tolist())
