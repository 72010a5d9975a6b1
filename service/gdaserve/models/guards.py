"""Columns that would flatter or distort a result: leaks of the label, and codes for "missing"."""

import math
import re
from collections.abc import Collection, Sequence

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import FitError, InputError, Place, Remedy
from gdaserve.gaussian.fit.moments import class_rows
from gdaserve.gaussian.fitting import Fit
from gdaserve.models.features import Feature
from gdaserve.phrases import count, names, quote, series

CHANCE = 1e-6
FAR = 1.5  # times the range of the column's other values
_CODE = re.compile(r"-[1-9]|9|-?(9+[6-9]|88+|77+|666+)(\.9+)?")
WILD_SHARE = 0.7
_FIRST_ROWS = 50


def refuse_codes(x: Floats, columns: Sequence[str], passed: Collection[str]) -> None:
    """Refuse a value such as -999 that comes more than once, far from all the others in its column."""
    lows, highs = np.fmin.reduce(x).tolist(), np.fmax.reduce(x).tolist()
    for name, column, low, high in zip(columns, x.T, lows, highs, strict=True):
        if name in passed or not (_is_code(low) or _is_code(high)):
            continue
        values, rows = np.unique(column[~np.isnan(column)], return_counts=True)
        if (far := _far_codes(values)).any() and rows[far].sum() > 1:
            codes = [f"{value:.15g}" for value in values[far]]
            raise InputError(
                f"The column {quote(name)} has {' and '.join(codes)} in {count(int(rows[far].sum()), 'row')},"
                " far from all its other values, so that looks like a code.",
                Remedy("if it means missing, say so with {}", "na_values", ",".join(codes)),
                Remedy("if it is a measurement, say so with {}", "keep", name),
                place=Place(column=name),
            )


def wild_cells(x: Floats, fit: Fit, features: Sequence[Feature], lines: Ints) -> list[str]:
    """A note on the cells that supply most of their column's variance, and so drown its other values."""
    reach = np.maximum(np.fmax.reduce(x) - fit.centres, fit.centres - np.fmin.reduce(x)) / fit.spreads
    found = [
        f"{quote(features[at].name)} on line {lines[np.nanargmax(np.abs(x[:, at] - fit.centres[at]))]:,}"
        for at in np.flatnonzero(reach**2 > max(WILD_SHARE * len(x), 25)).tolist()
        if not features[at].levels
    ]
    return (
        [f"One value supplies most of its column's variance, so check it: {series(found)}."] if found else []
    )


def _is_code(value: float) -> bool:
    return _CODE.fullmatch(f"{value:.15g}") is not None


def _far_codes(values: Floats) -> Flags:
    """Of a column's sorted distinct values. Several codes may lie at an end, as 998 and 999 do."""
    for below, above in [(few - high, high) for few in range(1, 5) for high in range(few + 1)][::-1]:
        rest = values[below : max(len(values) - above, 0)]
        far = np.ones(len(values), bool)
        far[below : len(values) - above] = False
        if len(rest) < 2 or not all(map(_is_code, values[far].tolist())):
            continue
        gap = FAR * np.ptp(rest)
        # Below amounts that are never negative, -999 is far however large they grow.
        is_below = (
            not below or rest[0] - values[below - 1] > gap or (rest[0] >= 0 and values[below - 1] <= -7)
        )
        if is_below and (not above or values[-above] - rest[-1] > gap):
            return far
    return np.zeros(len(values), bool)


def refuse_leaks(
    x: Floats, y: Ints, groups: Ints | None, is_text: Flags, features: Sequence[str], passed: Collection[str]
) -> None:
    """Refuse a feature that by itself tells all the classes apart, in too many cases for chance."""
    members = class_rows(y, y.max() + 1)
    if len(members) < 2:
        return
    first = [x[rows[:_FIRST_ROWS]] for rows in members]
    suspects = is_text | _are_apart(
        np.array([np.fmin.reduce(each) for each in first]), np.array([np.fmax.reduce(each) for each in first])
    )
    is_coded = np.array([text or _could_be_codes(column) for text, column in zip(is_text, x.T, strict=True)])
    suspects |= is_coded
    leaks = []
    for at in np.flatnonzero(suspects).tolist():
        if features[at] not in passed and _log_chance(
            x[:, at], y, groups, is_coded[at], is_text[at]
        ) < math.log(CHANCE / len(features)):
            leaks.append(features[at])
    if leaks:
        listed = leaks[0] if len(leaks) == 1 else None
        raise FitError(
            f"{names(leaks, 8)} {'each tell' if len(leaks) > 1 else 'alone tells'} all the classes apart, so "
            "it is likely a leak: something that was derived from the label, or recorded after it.",
            Remedy("leave it out with {}", "exclude", listed),
            Remedy("if it will be known when predicting, say so with {}", "keep", listed),
            Remedy("if it names the subject, say so with {}", "group", listed),
            features=leaks,
        )


def _could_be_codes(column: Floats) -> bool:
    """Whole numbers that fill their range, as the numbers of subjects do."""
    if column[0] % 1 > 0:
        return False
    values = np.unique((top := column[:2000])[~np.isnan(top)])
    return len(values) >= 10 and not (values % 1).any() and bool(np.ptp(values) < 1.5 * len(values))


def _are_apart(lows: Floats, highs: Floats) -> Flags:
    """For each column, whether no two classes' ranges meet. A class with no value meets none."""
    order = np.argsort(lows, axis=0)
    meet = np.take_along_axis(lows, order, 0)[1:] <= np.take_along_axis(highs, order, 0)[:-1]
    apart: Flags = np.count_nonzero(meet, axis=0) == 0
    return apart


def _log_chance(column: Floats, y: Ints, groups: Ints | None, is_coded: bool, is_text: bool) -> float:
    """That shuffled labels would be told apart by the column as these are; 0 if they are not."""
    classes, measured = int(y.max()) + 1, ~np.isnan(column)
    top = np.flatnonzero(measured[:2000])
    if len(set(zip(column[top].tolist(), y[top].tolist(), strict=True))) > len(set(column[top].tolist())):
        return 0  # a value has two classes
    column, y = column[measured], y[measured]
    # A subject counts once for each class that it has.
    cases = slice(None) if groups is None else np.unique(groups[measured] * classes + y, return_index=True)[1]
    counts = np.bincount(y[cases], minlength=classes)
    if not counts.all():
        return 0
    chance = 0.0
    if is_coded:
        codes = column.astype(np.intp) if is_text else np.unique(column, return_inverse=True)[1]
        if np.count_nonzero(np.bincount(codes * classes + y)) > np.count_nonzero(np.bincount(codes)):
            return 0
        sizes = np.bincount(codes[cases])
        logs = np.log(counts / counts.sum())[:, None] * sizes[sizes > 0]
        chance = float(np.logaddexp.reduce(logs, axis=0).sum())
    ranges = np.array([[column[rows].min(), column[rows].max()] for rows in class_rows(y, classes)])
    if is_text or not _are_apart(ranges[:, :1], ranges[:, 1:])[0]:
        return chance
    orders = sum(math.lgamma(size + 1) for size in [classes, *counts.tolist()])
    return orders - math.lgamma(counts.sum() + 1)
