"""A per-feature power transform that makes skewed features more nearly normal."""

from dataclasses import astuple, dataclass, fields
from functools import cached_property

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints

# Yeo-Johnson treats the two sides alike about a power of 1, which changes nothing.
WIDEST_POWER = 3.0
POWERS = 1 + np.array(sorted(np.arange(-WIDEST_POWER, WIDEST_POWER + 0.1, 0.25), key=abs))
# No standardised value of n rows exceeds √n, so a wider range is not from any training set.
WIDEST_RANGE = 1e6
NO_DUMMIES: Ints = np.zeros(0, np.intp)


@dataclass(frozen=True, eq=False)
class PowerTransform:
    """Yeo-Johnson of (x − centres) / spreads, between `lows` and `highs` in those standardised units.

    A power below 0 squeezes the whole right tail under a bound, and even its tangent at the end of the range
    can be nearly flat. So beyond the range the slope climbs back to 1, and what is far out stays far out.
    """

    centres: Floats
    spreads: Floats
    powers: Floats
    lows: Floats
    highs: Floats

    def __post_init__(self) -> None:
        for field in fields(self):
            values = getattr(self, field.name)
            if values.ndim != 1 or values.shape != self.centres.shape or not np.isfinite(values).all():
                raise ValueError(f"the transform's {field.name} must be one finite number for each feature")
        if (self.spreads <= 0).any():
            raise ValueError("the transform's spreads must be above 0")
        if (np.abs(self.powers - 1) > WIDEST_POWER).any():
            raise ValueError(f"the transform's powers must be within {WIDEST_POWER:g} of 1")
        if (self.lows >= self.highs).any() or np.abs([self.lows, self.highs]).max() > WIDEST_RANGE:
            raise ValueError(
                f"the transform's lows must be below its highs, and both within ±{WIDEST_RANGE:g}"
            )

    def apply(self, x: Floats) -> tuple[Floats, Floats]:
        """The transformed rows, and each row's log Jacobian over the features that it has."""
        standard = np.subtract(x, self.centres, order="C")
        standard /= self.spreads
        inside = np.minimum(np.maximum(standard, self.lows), self.highs)
        signs, logs = np.copysign(1.0, inside), np.log1p(np.abs(inside))
        log_slopes = signs * self._bends
        values = _yeo_johnson(signs, logs, log_slopes)
        log_slopes *= logs
        log_slopes -= self._log_spreads
        if np.count_nonzero(is_outside := standard != inside):  # beyond the range, or not measured
            cells = np.flatnonzero(is_outside)
            columns = cells % len(self.powers)
            excess = standard.take(cells) - inside.take(cells)
            edge = np.exp(log_slopes.take(cells) + self._log_spreads[columns])
            climb = np.maximum(1 - edge, 0)
            width = (self.highs - self.lows)[columns]
            reach = np.abs(excess) / width
            rise = np.copysign(width * (reach - np.log1p(reach)), excess)
            values.reshape(-1)[cells] += edge * excess + climb * rise
            beyond = np.log(edge + climb * reach / (1 + reach)) - self._log_spreads[columns]
            log_slopes.put(cells, np.where(np.isnan(excess), 0, beyond))
        return values, np.add.reduce(log_slopes, axis=1)

    @cached_property
    def _bends(self) -> Floats:
        return self.powers - 1

    @cached_property
    def _log_spreads(self) -> Floats:
        return np.log(self.spreads)

    def of_columns(self, columns: list[int]) -> "PowerTransform":
        return PowerTransform(*(values[columns] for values in astuple(self)))

    def invert(self, values: Floats) -> Floats:
        """By bisection, as the transform rises throughout."""
        found = np.broadcast_to(self.centres, values.shape)
        for halvings in range(-12, 30):
            found = found + np.sign(values - self.apply(found)[0]) * self.spreads / 2.0**halvings
        return found


def varies(x: Floats) -> Flags:
    """The columns that have two different values."""
    differ: Flags = np.fmax.reduce(x) > np.fmin.reduce(x)
    return differ


def standardise(x: Floats, dummies: Ints = NO_DUMMIES) -> tuple[Floats, Floats, Floats]:
    """The standardised rows, with their centres and spreads.

    A constant feature keeps its unit, and a dummy stays 0 or 1.
    """
    missing = np.isnan(x)
    measured = np.maximum(len(x) - missing.sum(axis=0), 1)
    centres = np.where(missing, 0, x).sum(axis=0) / measured
    spreads = np.sqrt((np.where(missing, 0, x - centres) ** 2).sum(axis=0) / measured)
    spreads[~varies(x) | (spreads == 0)] = 1
    centres[dummies], spreads[dummies] = 0, 1
    return (x - centres) / spreads, centres, spreads


def fit_transform(x: Floats, y: Ints, dummies: Ints = NO_DUMMIES) -> PowerTransform:
    """Choose each feature's power from a grid, by the likelihood of normal classes with a common variance."""
    standard = standardise(x)[0]
    # Any power maps two values to two values, and its likelihood would only reward the Jacobian.
    free = ((standard > np.fmin.reduce(standard)) & (standard < np.fmax.reduce(standard))).any(axis=0)
    shaped = standard[np.argsort(y, kind="stable")][:, free]
    counts = np.bincount(y)
    starts = np.cumsum(counts) - counts
    gaps = np.nonzero(np.isnan(shaped))
    measured = np.add.reduceat(~np.isnan(shaped), starts, dtype=np.intp)
    shaped[gaps] = 0
    signs, logs = np.copysign(1.0, shaped), np.log(1 + np.abs(shaped))
    # The mean log slope, for each unit of power above 1.
    tilt = (signs * logs).sum(axis=0) / measured.sum(axis=0)
    likelihoods = []
    for power in POWERS:
        values = _yeo_johnson(signs, logs, signs * (power - 1))
        values -= np.repeat(np.add.reduceat(values, starts) / np.maximum(measured, 1), counts, axis=0)
        values[gaps] = 0
        variances = np.einsum("ij,ij->j", values, values) / measured.sum(axis=0)
        likelihoods.append((power - 1) * tilt - np.log(variances + 1e-20) / 2)
    powers = np.ones(len(free))
    # Rounding must not break a tie, which goes to the power nearest 1.
    powers[free] = POWERS[np.argmax(likelihoods >= np.max(likelihoods, axis=0) - 1e-9, axis=0)]
    return with_powers(x, powers, dummies)


def with_powers(x: Floats, powers: Floats, dummies: Ints = NO_DUMMIES) -> PowerTransform:
    """The transform with these powers, on the centre, spread and range of these rows."""
    standard, centres, spreads = standardise(x, dummies)
    # Outwards to half a standard deviation, since the exact ends are values of single training rows.
    lows = (np.ceil(2 * np.fmin.reduce(standard, initial=0)) - 1) / 2
    highs = (np.floor(2 * np.fmax.reduce(standard, initial=0)) + 1) / 2
    return PowerTransform(centres, spreads, powers, lows, highs)


def _yeo_johnson(signs: Floats, logs: Floats, bends: Floats) -> Floats:
    """±((1 + |z|)^q − 1) / q from log(1 + |z|) and q − 1, where q is the power, or 2 − power below 0."""
    exponents = bends + 1
    exponents += 1e-100  # moves only q = 0, where it yields the limit, log(1 + |z|)
    values = exponents * logs
    np.expm1(values, out=values)
    values /= exponents
    values *= signs
    return values
