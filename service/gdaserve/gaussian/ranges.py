"""Where each feature's training values lie: the yardstick for a single value, and for a whole column."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.moments import class_rows
from gdaserve.gaussian.transform import PowerTransform

LEVELS = np.array([0.005, 0.025, *np.arange(1, 20) / 20, 0.975, 0.995])
QUARTILE, MEDIAN = 6, 11  # places in LEVELS

# A training value this many times the others' range beyond them is a slip, and sets no fence.
GROSS = 5
# The share of a column that has to lie outside every class's distribution.
LEAST_STRAY = 0.5
# How often a file from the training population may be refused by chance.
FALSE_ALARMS = 0.001
# A subgroup's median seldom differs from its class's by more than this factor; another unit does.
OTHER_UNIT = 3


@dataclass(frozen=True, eq=False)
class Ranges:
    """`lows` and `highs` (levels, features) are the least and the greatest of the classes' quantiles.

    A value outside `fences` (2, features) is far from all that training saw.
    """

    lows: Floats
    highs: Floats
    medians: Floats
    fences: Floats | None

    @classmethod
    def measure(cls, x: Floats, y: Ints, centres: Floats, spreads: Floats) -> Self:
        """Everything is rounded to a grid, since an exact quantile is the value of a training row."""
        ordered = np.sort(x, axis=0)
        first, median, third = _quantiles(ordered, np.array([0.25, 0.5, 0.75]))
        width = np.where(third > first, third - first, spreads)
        step = spreads * 2 ** np.floor(np.log2(width / spreads / 30))
        by_class = [_quantiles(np.sort(x[rows], axis=0), LEVELS) for rows in class_rows(y, y.max() + 1)]
        floor, ceiling = _fences(x, ordered, median)

        def down(values: Floats) -> Floats:
            rounded: Floats = centres + step * (np.ceil((values - centres) / step - 0.137) - 1)
            return rounded

        return cls(
            down(np.min(by_class, axis=0)),
            down(np.max(by_class, axis=0)) + 2 * step,
            down(median) + step,
            np.array([down(floor), down(ceiling) + 2 * step]),
        )

    @classmethod
    def of_normals(
        cls, means: Floats, variances: Floats, transform: PowerTransform | None, centres: Floats
    ) -> Self:
        """From a model's parameters alone. They say too little about the tails to give fences."""
        normal = np.array(list(map(NormalDist().inv_cdf, LEVELS)))
        by_class = means + normal[:, None, None] * np.sqrt(variances)
        ends = by_class.min(axis=1), by_class.max(axis=1)
        lows, highs = map(transform.invert, ends) if transform else ends
        return cls(lows, highs, centres, None)

    def far(self, x: Floats) -> Flags:
        """The cells of `x` that are outside the fences."""
        if self.fences is None:
            return np.zeros(x.shape, dtype=bool)
        outside: Flags = (x < self.fences[0]) | (x > self.fences[1])
        return outside

    def off_scale(self, x: Floats, trained_on: float) -> Flags:
        """The columns of `x` that are not on the training scale.

        Any mixture of the classes has its distribution between theirs. A column that strays far outside them
        may still be a subgroup, such as the largest tumours. It is not if its median is beyond the bulk of
        every class, or is a multiple or a fraction of theirs.
        """
        ordered = np.sort(x, axis=0)
        measured = len(x) - np.isnan(x).sum(axis=0)
        rows = np.maximum(measured, 1)
        first, median, third = _quantiles(ordered, np.array([0.25, 0.5, 0.75]), rows)
        outside = (median < self.lows[0]) | (median > self.highs[-1])
        is_amount = (self.lows[QUARTILE] > 0) & (third > first)  # and neither a difference nor a code
        outside |= is_amount & (
            (OTHER_UNIT * median < self.lows[MEDIAN]) | (median > OTHER_UNIT * self.highs[MEDIAN])
        )
        # The Dvoretzky-Kiefer-Wolfowitz bound on how far so few rows stray by chance.
        chance = np.sqrt(math.log(2 * x.shape[1] / FALSE_ALARMS) * (1 / rows + 1 / trained_on) / 2)
        for column in np.flatnonzero(outside).tolist():
            values = ordered[: measured[column], column]
            below = np.searchsorted(values, self.lows[:, column]) / len(values) - LEVELS
            above = LEVELS - np.searchsorted(values, self.highs[:, column], side="right") / len(values)
            outside[column] = max(below.max(), above.max()) > max(LEAST_STRAY, chance[column])
        result: Flags = outside
        return result


def _quantiles(ordered: Floats, levels: Floats, rows: Ints | None = None) -> Floats:
    """Of sorted columns, of which only the first `rows` count."""
    places = levels[:, None] * (np.full(ordered.shape[1], len(ordered)) if rows is None else rows)
    return np.take_along_axis(ordered, places.astype(np.intp), axis=0)


def _fences(x: Floats, ordered: Floats, median: Floats) -> tuple[Floats, Floats]:
    """Each end of the range, moved outwards by a multiple of its distance from the median.

    The multiple is somewhat over what the most extreme rows would have needed had they been held out, so
    that heavy tails and many features do not flag clean rows.
    """
    rows, spare = len(ordered), 1 + len(ordered) // 200
    inner_low, inner_high = ordered[spare], ordered[-1 - spare]
    slack = np.where(inner_high > inner_low, GROSS * (inner_high - inner_low), np.inf)
    gross = np.count_nonzero(((x < inner_low - slack) | (x > inner_high + slack)).any(axis=1))
    if gross > spare or rows < 20:  # they are no slips then, but the data's own tails
        slack[:] = np.inf
    first = (ordered < inner_low - slack).sum(axis=0)
    last = rows - 1 - (ordered > inner_high + slack).sum(axis=0)
    ends, seconds = np.take_along_axis(ordered, np.array([first, last, first + 1, last - 1]), 0).reshape(
        2, 2, -1
    )

    def reach(of: Floats) -> Floats:
        distances: Floats = np.maximum(np.abs(of - median), (ends[1] - ends[0]) / 10)
        return distances

    # An end with no other value near it, such as the only 1 in a column of zeros, says nothing about tails.
    needed = np.abs(ends - seconds) / np.where(seconds == median, np.inf, reach(seconds))
    multiple = max(0.5 + 25 / rows, 1.3 * np.sort(needed, axis=None)[-min(spare, needed.size)])
    margins = multiple * reach(ends)
    return ends[0] - margins[0], ends[1] + margins[1]
