"""Where each feature's training values lie: the yardstick for a single value, and for a whole column."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import require
from gdaserve.gaussian.fit.moments import class_rows
from gdaserve.gaussian.transform import PowerTransform, standardise, varies

LEVELS = np.arange(1, 20) / 20
_NORMAL = np.array(list(map(NormalDist().inv_cdf, LEVELS)))

# The quantiles of fewer rows would be most of their values.
QUANTILE_ROWS = 50
# A training value this many times the others' range beyond them is a typo, and sets no fence.
GROSS = 5
# The least share of a column that has to lie outside every class's distribution.
LEAST_STRAY = 0.2
# How much more may lie outside normal densities, which only roughly describe skewed values.
MISFIT = 0.2
# How often a file from the training population may stray that far by chance.
FALSE_ALARMS = 0.001
# Fewer rows may well have a narrow range.
NARROW_ROWS = 20
# The factors by which units differ. Under 10, a subgroup is as likely as another unit.
UNITS = 10 ** (np.concatenate([np.arange(-24, -3), np.arange(4, 25)]) / 4)


@dataclass(frozen=True, eq=False)
class Ranges:
    """`lows` and `highs` (levels, features) are the least and the greatest of the classes' quantiles.

    `ends` (2, features) enclose the training values, and a value outside `fences` is far from them all.
    """

    lows: Floats
    highs: Floats
    medians: Floats
    ends: Floats
    fences: Floats | None

    def __post_init__(self) -> None:
        width, fences = self.medians.size, self.ends if self.fences is None else self.fences
        is_valid = self.lows.shape == self.highs.shape == (len(LEVELS), width)
        require(
            is_valid and self.ends.shape == fences.shape == (2, width), "the ranges have the wrong shapes"
        )

    @classmethod
    def measure(cls, x: Floats, y: Ints, centres: Floats, spreads: Floats, levels: Ints) -> Self:
        """Everything is rounded outwards, and the extremes most, since they are values of single rows.

        A column with `levels` is text, and its ends and fences enclose all their positions.
        """
        ordered = np.sort(x, axis=0)
        first, median, third = _quantiles(ordered, np.array([0.25, 0.5, 0.75]))
        step = spreads * 2 ** np.floor(
            np.log2(np.where(third > first, third - first, spreads) / spreads / 30)
        )
        groups = list(map(_class_quantiles, (x, *(x[members] for members in class_rows(y, y.max() + 1)))))
        # The offset keeps the round values of counts off the steps, where a change of units could tip them.
        lows, highs = (
            np.floor((pick.reduce(groups) - centres) / step - 0.137) for pick in (np.fmin, np.fmax)
        )
        digits = (-np.floor(np.log10(step))).astype(int).tolist()
        medians = np.array(list(map(round, median.tolist(), digits)))
        ends, at = np.array([np.full(len(levels), -1.0), levels]), levels == 0
        fences = ends.copy()
        ends[:, at], fences[:, at] = _extremes(x[:, at], ordered[:, at], median[at], spreads[at])
        return cls(centres + step * lows, centres + step * (highs + 2), medians, ends, fences)

    @classmethod
    def of_normals(
        cls, means: Floats, variances: Floats, transform: PowerTransform | None, centres: Floats
    ) -> Self:
        """From a model's parameters alone. They say too little about the tails to give fences."""
        by_class = means + np.append(_NORMAL, [-4, 4])[:, None, None] * np.sqrt(variances)
        envelope = by_class.min(axis=1), by_class.max(axis=1)
        lows, highs = map(transform.invert, envelope) if transform else envelope
        return cls(lows[:-2], highs[:-2], centres, np.array([lows[-2], highs[-1]]), None)

    def far(self, x: Floats) -> Flags:
        """The cells of `x` that are outside the fences."""
        if self.fences is None:
            return np.zeros(x.shape, dtype=bool)
        outside: Flags = (x < self.fences[:1]) | (x > self.fences[1:])
        return outside

    def off_scale(self, x: Floats, trained_on: float) -> Flags:
        """The columns of `x` that are not on the training scale.

        Any mixture of the classes has its distribution between theirs, and is as wide as one of them.
        A column that is not may still be a subgroup, such as the largest tumours. It is not that either if
        most of it is beyond all training values, or if a change of unit would mend it.
        """
        # The Dvoretzky-Kiefer-Wolfowitz bound on how far rows stray by chance, in units of their noise.
        deviates = math.sqrt(math.log(2 * x.shape[1] / FALSE_ALARMS) / 2)
        if len(x) <= min(deviates**2, NARROW_ROWS - 1):  # so few could all stray
            return np.zeros(x.shape[1], dtype=bool)
        ordered, measured = np.sort(x, axis=0), _measured(x)
        own = _quantiles(ordered, LEVELS)
        narrow = (4 * _width(own) < np.minimum(_width(self.lows), _width(self.highs))) & (
            measured >= NARROW_ROWS
        )
        narrow &= (own[1] < 0) & (own[-2] > 0)  # any other column is also moved by a change of unit
        suspects: Flags = (
            narrow | (own[2:] < self.lows[:-2]).any(axis=0) | (own[:-2] > self.highs[2:]).any(axis=0)
        )
        # A change of unit keeps a column's shape, whereas a subgroup is cut from one end of it.
        with np.errstate(invalid="ignore"):
            same_shape = _shape(own) > 0.8 * np.minimum(_shape(self.lows), _shape(self.highs))
        misfit = MISFIT * (self.fences is None)
        for column in np.flatnonzero(suspects).tolist():
            values = ordered[: measured[column], column]
            noise = math.sqrt(1 / len(values) + 1 / trained_on)
            strays = self._strays(values, column, np.ones(1))[0] > max(
                LEAST_STRAY + 2 * misfit, noise * deviates
            )
            suspects[column] = (
                strays and not self.ends[0, column] <= np.median(values) <= self.ends[1, column]
            ) or (
                (strays or narrow[column])
                and same_shape[column]
                and self._strays(values, column, UNITS).min() < misfit + 0.9 * noise
                and not _is_grid(values)
            )
        return suspects

    def _strays(self, values: Floats, column: int, factors: Floats) -> Floats:
        """For each factor, the share of the sorted values times it that lies below or above every class."""
        below = np.searchsorted(values, self.lows[:, column] / factors[:, None]) / len(values) - LEVELS
        above = LEVELS - np.searchsorted(values, self.highs[:, column] / factors[:, None], "right") / len(
            values
        )
        shares: Floats = below.max(axis=1).clip(0) + above.max(axis=1).clip(0)
        return shares


def _is_grid(values: Floats) -> bool:
    """Evenly spaced values, each as often as the others, were chosen and not measured."""
    distinct, counts = np.unique(values, return_counts=True)
    return (
        len(distinct) > 4
        and np.ptp(counts) == 0
        and np.allclose(np.diff(distinct, 2), 0, atol=1e-6 * np.ptp(values))
    )


def _width(quantiles: Floats) -> Floats:
    """Of the middle 80%."""
    width: Floats = quantiles[-2] - quantiles[1]
    return width


def _shape(quantiles: Floats) -> Floats:
    """The width against the distance from 0, which no factor changes."""
    shape: Floats = _width(quantiles) / (np.abs(quantiles[-2]) + np.abs(quantiles[1]))
    return shape


def _measured(x: Floats) -> Ints:
    counts: Ints = len(x) - np.isnan(x).sum(axis=0)
    return counts


def _quantiles(ordered: Floats, levels: Floats) -> Floats:
    """Of sorted columns, whose gaps come last."""
    return np.take_along_axis(ordered, (levels[:, None] * _measured(ordered)).astype(np.intp), axis=0)


def _class_quantiles(x: Floats) -> Floats:
    """Those of a normal distribution for a column with few values, and NaN for one with none."""
    measured, (_, centres, spreads) = _measured(x), standardise(x)
    normal = centres + _NORMAL[:, None] * spreads * varies(x)
    is_normal = (measured > 0) & (measured < QUANTILE_ROWS)
    return np.where(is_normal, normal, _quantiles(np.sort(x, axis=0), LEVELS))


def _extremes(x: Floats, ordered: Floats, median: Floats, spreads: Floats) -> tuple[Floats, Floats]:
    """The ends of the range, and the fences, which lie out by a multiple of the ends' reach from the median.

    That multiple is somewhat over what the most extreme rows would have needed had they been held out,
    so that heavy tails and many features do not flag clean rows.
    """
    rows, spare = _measured(x), 1 + len(x) // 200
    inner_low, inner_high = np.take_along_axis(
        ordered, np.array([1 + rows // 200, rows - 2 - rows // 200]), 0
    )
    slack = np.where(inner_high > inner_low, GROSS * (inner_high - inner_low), np.inf)
    gross = np.count_nonzero(((x < inner_low - slack) | (x > inner_high + slack)).any(axis=1))
    slack[(gross > spare) | (rows < 20)] = np.inf  # they are no typos then, but the data's own tails
    first, last = (ordered < inner_low - slack).sum(axis=0), (ordered <= inner_high + slack).sum(axis=0) - 1
    ends = np.take_along_axis(ordered, np.array([first, last]), 0)
    seconds = np.take_along_axis(ordered, np.array([first + 1, last - 1]), 0)
    low, high = _quantiles(ordered, np.array([0.1, 0.9]))
    body = np.where(high > low, high - low, spreads)

    def reach(of: Floats) -> Floats:
        distances: Floats = np.maximum(np.abs(of - median), body / 5)
        return distances

    def outwards(distances: Floats) -> Floats:
        rounded: Floats = median + np.array([[-1], [1]]) * spreads * 2 ** (
            np.ceil(6 * np.log2(distances / spreads) + 0.137) / 6
        )
        return rounded

    # An end with no other value near it, such as the only 1 in a column of zeros, says nothing about tails.
    needed = np.abs(ends - seconds) / np.where(seconds == median, np.inf, reach(seconds))
    multiples = np.zeros(ends.shape)
    for is_long in (False, True):  # apart, so that one long tail does not widen every other fence
        alike = needed[(reach(seconds) > 1.2 * body) == is_long]
        if len(alike) >= spare:
            multiples[(reach(ends) > 1.2 * body) >= is_long] = max(
                multiples.max(), 1.3 * np.sort(alike)[-spare]
            )
    fences = outwards(reach(ends) * (1 + np.maximum(multiples, 0.5 + 25 / rows)))
    # An amount that stays well above 0 is also far out at a fraction of its least value.
    if (is_amount := seconds[0] > np.maximum(median / 4, 0)).any() and ends[0, is_amount].min() > 0:
        drop = (ends[0, is_amount] / seconds[0, is_amount]).min() ** 2
        fraction = np.minimum(1 / (1.5 + 50 / rows[is_amount]), drop)
        least = 2 ** (np.floor(6 * np.log2(ends[0, is_amount] * fraction / spreads[is_amount])) / 6)
        fences[0, is_amount] = np.maximum(fences[0, is_amount], least * spreads[is_amount])
    return outwards(reach(ends)), fences
