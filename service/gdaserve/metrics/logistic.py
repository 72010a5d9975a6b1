"""Logistic regression of the outcome on the log-odds, for the calibration slope and intercept.

Log-odds of 30,000 are ordinary here, and plain Newton steps diverge or stall on them. So each coefficient
is found as the root of its own falling score function, inside a bracket that bisection can always shrink.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.metrics.intervals import Members, ratio_parts, variance_of
from gdaserve.metrics.ranking import BLOCK, Ranking, blocks

FARTHEST = 1e100  # log-odds are clipped here, so that their squares are finite
CERTAIN = 300  # log-odds past which p(1 − p) counts for nothing, even times FARTHEST
RUNS = 4096
LEAST_INFORMATION = 1e-8  # below this the score function is rounding error


class _Effort(NamedTuple):
    tolerance: float  # the last Newton step is taken too, so the error left is about the square of this
    passes: int


FINE, POLISH = _Effort(1e-9, 2000), _Effort(1e-5, 100)


class Estimate(NamedTuple):
    value: float
    error: float


class _Sums(NamedTuple):
    """Over all rows, with residual y − p and weight p(1 − p)."""

    residual: float
    residual_x: float
    weight: float
    weight_x: float
    weight_xx: float


def overlap(ranking: Ranking) -> tuple[int, int] | None:
    """The first and last score at which the classes mingle. With no such stretch the slope is infinite."""
    present = [ranking.positives > 0, ranking.negatives > 0]
    if not all(flags.any() for flags in present):
        return None
    firsts = [int(flags.argmax()) for flags in present]
    lasts = [len(flags) - 1 - int(flags[::-1].argmax()) for flags in present]
    mingled = firsts[0] < lasts[1] and firsts[1] < lasts[0]
    return (max(firsts), min(lasts)) if mingled else None


def fit_line(ranking: Ranking) -> tuple[Estimate | None, Estimate | None]:
    """b in logit P = a + b × log-odds, and a in logit P = a + log-odds. None where one does not exist."""
    if not all(ranking.totals()):
        return None, None
    # A long ranking is first solved in groups, which leaves a pass or two over all of it.
    stages = [(ranking, FINE)]
    if len(ranking.scores) > 2 * BLOCK:
        stages = [(_grouped(ranking), FINE), (ranking, POLISH)]

    intercept, height = None, 0.0
    for rows, effort in stages:
        intercept, height = _intercept(rows, height, effort)

    if intercept and ranking.members:
        residuals, _ = _residuals(ranking.members, _clipped(ranking.scores, FARTHEST) + intercept.value)
        intercept = _sandwich(intercept, residuals, ranking.members)

    slope, height = None, 0.0
    if mingled := overlap(ranking):
        centre = min(max(float(ranking.scores[sum(mingled) // 2]), -FARTHEST), FARTHEST)
        # From a line that is all but certain of some rows, Newton's first step would be wild.
        start = 1.0 if np.abs(ranking.scores[[0, -1]]).max() < CERTAIN else 0.0
        for rows, effort in stages:
            slope, height = _slope(rows, centre, height, slope.value if slope else start, effort)
        if slope and ranking.members:
            x = _clipped(ranking.scores, FARTHEST) - centre
            residuals, weights = _residuals(ranking.members, x * slope.value + height)
            x = x[ranking.members.places]
            slope = _sandwich(slope, residuals * (x - np.average(x, weights=weights)), ranking.members)
    return slope, intercept


def _residuals(members: Members, line: Floats) -> tuple[Floats, Floats]:
    """Each row's y − p and p(1 − p), given the fitted line at each score."""
    odds = np.exp(_clipped(line, CERTAIN))[members.places]
    return np.where(members.positive, 1, -odds) / (1 + odds), odds / np.square(1 + odds)


def _sandwich(estimate: Estimate, terms: Floats, members: Members) -> Estimate:
    """With the error that counts subjects, from each row's term of the score function."""
    parts = ratio_parts(np.bincount(members.subjects, terms), np.bincount(members.subjects))
    return Estimate(estimate.value, estimate.error**2 * len(terms) * math.sqrt(variance_of(parts)))


def _intercept(ranking: Ranking, start: float, effort: _Effort) -> tuple[Estimate | None, float]:
    """The intercept, and where the search for it ended."""

    def score(height: float) -> tuple[float, float]:
        sums = _sums(ranking, 0.0, height, 1.0)
        return sums.residual, sums.weight

    value, information = _root(score, start, 1.0, lambda _: effort.tolerance, range(effort.passes))
    return (Estimate(value, information**-0.5) if information > LEAST_INFORMATION else None), value


def _slope(
    ranking: Ranking, centre: float, height: float, start: float, effort: _Effort
) -> tuple[Estimate | None, float]:
    """The slope, by the profile likelihood, and the line's height at `centre`."""
    tolerance, steps = effort.tolerance, iter(range(effort.passes))  # both searches draw on the same steps
    sums, last = _Sums(0.0, 0.0, 0.0, 0.0, 0.0), start

    def profile_score(slope: float) -> tuple[float, float]:
        nonlocal height, last
        if sums.weight > LEAST_INFORMATION:  # turning the line about its weighted mean keeps it nearly right
            height -= (slope - last) * sums.weight_x / sums.weight
        last = slope

        def score(trial: float) -> tuple[float, float]:
            nonlocal sums
            sums = _sums(ranking, centre, trial, slope)
            return sums.residual, sums.weight

        height, weight = _root(score, height, 1.0, lambda _: tolerance, steps)
        if weight < LEAST_INFORMATION:
            return sums.residual_x, 0.0
        mean = sums.weight_x / sums.weight
        return sums.residual_x - mean * sums.residual, sums.weight_xx - mean * sums.weight_x

    unit = 1 / min(max(-float(ranking.scores[0]), float(ranking.scores[-1]), 1.0), FARTHEST)
    value, information = _root(
        profile_score, start, unit, lambda slope: tolerance * max(abs(slope), unit), steps
    )
    return (Estimate(value, information**-0.5) if information > 0 else None), height


def _root(
    score: Callable[[float], tuple[float, float]],
    at: float,
    unit: float,
    close: Callable[[float], float],
    steps: Iterable[int],
) -> tuple[float, float]:
    """Where a falling function is 0, and how steeply it falls there: 0 if Newton's steps never settle.

    Bisection is on the axis asinh(x / unit), which finds the order of magnitude first.
    """
    low, high = -FARTHEST, FARTHEST
    previous, patience = math.inf, 12
    for _ in steps:
        value, fall = score(at)
        step = value / fall if fall > 0 else math.inf
        if abs(step) <= close(at):
            return at + step, fall
        if value == 0:
            break
        low, high = (at, high) if value > 0 else (low, at)
        target = at + step
        # Steps that grow while one side is open are closing in on the order of magnitude, and are kept.
        is_open = low == -FARTHEST or high == FARTHEST
        if is_open and patience and low < target < high and abs(step) < 10 * previous:
            patience -= 1
        elif not (low < target < high and abs(step) < 0.75 * previous):
            target = unit * math.sinh((math.asinh(low / unit) + math.asinh(high / unit)) / 2)
        if not low < target < high:
            break
        at, previous = target, abs(target - at)
    return at, 0.0


def _sums(ranking: Ranking, centre: float, height: float, slope: float) -> _Sums:
    total = np.zeros(5)
    for part in blocks(len(ranking.scores)):
        x = _clipped(ranking.scores[part], FARTHEST) - centre
        line = x * slope + height
        # Both p and 1 − p keep their precision, and past CERTAIN they are exactly 0 and 1.
        within = _clipped(line, CERTAIN)
        odds = np.exp(within)
        against = 1 / (1 + odds)
        chance = odds * against
        if within is not line:
            chance *= line > -CERTAIN
            against *= line < CERTAIN
        missed, mistaken = against * ranking.positives[part], chance * ranking.negatives[part]
        residual = missed - mistaken
        weight = missed * chance + mistaken * against
        weight_x = weight * x
        total += np.add.reduce(residual), residual @ x, np.add.reduce(weight), weight @ x, weight_x @ x
    return _Sums(*total.tolist())


def _clipped(ordered: Floats, limit: float) -> Floats:
    return (
        ordered
        if max(abs(ordered[0]), abs(ordered[-1])) <= limit
        else np.minimum(np.maximum(ordered, -limit), limit)
    )


def _grouped(ranking: Ranking) -> Ranking:
    """Each class's rows in runs of neighbouring scores, every run moved to its mean."""
    # A run is short in rows and in width, so that a few rows between the classes stay where they are.
    least, most = np.arcsinh(ranking.scores[[0, -1]].clip(-1e9, 1e9))
    by_width = np.searchsorted(ranking.scores[:-1], np.sinh(np.linspace(least, most, RUNS)))
    starts = np.union1d(by_width, np.arange(RUNS) * len(ranking.scores) // RUNS)
    means, sizes = [], []
    for counts in (ranking.positives, ranking.negatives):
        weighted = _clipped(ranking.scores, FARTHEST) * counts
        rows = np.add.reduceat(counts, starts)
        means.append(np.add.reduceat(weighted, starts)[rows > 0] / rows[rows > 0])
        sizes.append(rows[rows > 0])
    scores, rows = np.concatenate(means), np.concatenate(sizes)
    order = np.argsort(scores)
    positives = np.where(order < len(means[0]), rows[order], 0)
    return Ranking(scores[order], positives, rows[order] - positives)
