"""From log densities to log-odds, posteriors and classes, and the cut that meets a goal."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints


@dataclass(frozen=True, eq=False)
class Rule:
    """How a class is chosen. A threshold needs `positive`; `costs[k]` is the cost of missing class k.

    In validation, each row may have a cut in log-odds of its own.
    """

    positive: int | None = None
    threshold: float | None = None
    threshold_log_odds: float | Floats | None = None
    costs: Floats | None = None

    def __post_init__(self) -> None:
        if self.positive is None and (self.threshold is not None or self.threshold_log_odds is not None):
            raise ValueError("a threshold needs a positive class")


@lru_cache(maxsize=64)
def _prior_odds(first: float, second: float) -> Floats:
    logs = np.log([[first, second]])
    odds: Floats = logs - logs[:, ::-1]
    return odds


@np.errstate(all="ignore")
def log_odds(log_densities: Floats, priors: Floats) -> Floats:
    """The log-odds (n, K) of each class against the rest."""
    if len(priors) == 2:
        odds: Floats = np.subtract(log_densities, log_densities[:, ::-1], order="C")
        odds += _prior_odds(*priors.tolist())
        return odds
    log_priors, odds = np.log(priors), np.empty(log_densities.shape)
    joint = np.add(log_densities, log_priors, order="C")
    best = np.arange(len(joint)), joint.argmax(axis=1)
    joint -= joint[best][:, None]
    # The best class is kept out of the sum, where it would swamp the others, and its rest is scaled by the
    # runner-up, so that it cannot underflow.
    joint[best] = -np.inf
    second = joint.max(axis=1, keepdims=True)
    shares = np.exp(joint - second)
    rest = shares.sum(axis=1, keepdims=True)
    np.subtract(joint, np.log1p((rest - shares) * np.exp(second)), out=odds)
    lead = 0.0 - (second + np.log(rest))
    odds[best] = lead[:, 0]
    np.copyto(odds, lead, where=joint == 0)  # classes that tie for best get the very same odds
    return odds


@np.errstate(all="ignore")
def posteriors(log_odds: Floats) -> Floats:
    """The logistic function. Each step is monotone, so a higher log-odds never has a lower posterior."""
    flat = np.ascontiguousarray(log_odds, dtype=np.float64)
    result: Floats = np.reciprocal(np.exp(-flat) + 1.0)
    if np.count_nonzero(result) < result.size:  # exp overflows a little before the posterior underflows
        np.exp(flat, out=result, where=result == 0)
    return result if log_odds.ndim else result.reshape(())


@np.errstate(all="ignore")
def decision_function(log_odds: Floats, rule: Rule) -> Floats:
    """Smooth figures whose greatest is the class that the rule takes, for drawing its boundaries."""
    if rule.costs is not None:  # the least expected cost is the greatest cost × posterior
        return np.log(rule.costs) - np.logaddexp(0, -log_odds)
    cut = rule.threshold_log_odds
    if rule.threshold is not None:
        cut = np.clip(np.log(rule.threshold) - np.log1p(-rule.threshold), -1e6, 1e6)
    if cut is None or rule.positive is None:
        return log_odds
    found = log_odds.copy()
    found[:, rule.positive] += np.delete(log_odds, rule.positive, axis=1).max(axis=1) - cut
    return found


def decide(log_odds: Floats, rule: Rule) -> Ints:
    """Each row's class. An exact tie goes against the positive class, then to the first class."""
    worth = log_odds if rule.costs is None else decision_function(log_odds, rule)
    positive = rule.positive
    if positive is None:
        best: Ints = worth.argmax(axis=1)
        return best
    if log_odds.shape[1] == 2:
        rival: Ints | int = 1 - positive
        rival_worth = worth[:, rival]
    else:
        others = worth.copy()
        others[:, positive] = -np.inf
        rival, rival_worth = others.argmax(axis=1), others.max(axis=1)
    if rule.threshold is not None:
        wins = posteriors(log_odds[:, positive]) > rule.threshold
    elif rule.threshold_log_odds is not None:
        wins = log_odds[:, positive] > rule.threshold_log_odds
    elif rule.costs is not None and log_odds.shape[1] == 2:
        # On the log-odds themselves, costs that just offset the priors leave a tie exact.
        wins = log_odds[:, positive] > np.log(rule.costs[rival]) - np.log(rule.costs[positive])
    else:
        wins = worth[:, positive] > rival_worth
    return np.where(wins, positive, rival)


class Goal(NamedTuple):
    """A sensitivity or specificity to reach on new rows, on average.

    Of n cases, the k-th lowest score has a share k / (n + 1) of new cases below it, whatever their
    distribution.
    """

    name: Literal["min_sensitivity", "min_specificity"]
    share: float

    @property
    def sign(self) -> int:
        return 1 if self.name == "min_sensitivity" else -1

    def counted(self, positive: Flags) -> Flags:
        return positive if self.sign > 0 else ~positive

    def cases(self, positive: Flags, subjects: Ints | None) -> int:
        counted = self.counted(positive)
        return int(counted.sum()) if subjects is None else len(np.unique(subjects[counted]))

    def rank(self, cases: int) -> int:
        """The rank k of the order statistic that is used as the cut, or 0 if there are too few cases."""
        return math.floor((cases + 1) * (1 - self.share) + 1e-9)


def choose_cut(log_odds: Floats, positive: Flags, subjects: Ints | None, goal: Goal) -> float:
    """From held-out scores. It is rounded to the safe side, since an exact score would give its row away."""
    rows, place = _hardest_first(log_odds, positive, subjects, goal)
    return float(_rounded_cuts(log_odds, rows[[place]], goal)[0])


def leave_one_out_cuts(log_odds: Floats, positive: Flags, subjects: Ints | None, goal: Goal) -> Floats:
    """For each row, the cut at the same rank among the other subjects' rows."""
    rows, place = _hardest_first(log_odds, positive, subjects, goal)
    owners = np.arange(len(log_odds)) if subjects is None else subjects
    own_rows = np.bincount(owners[rows[: place + 1]], minlength=owners.max() + 1)[owners]
    return _rounded_cuts(log_odds, rows[np.minimum(place + own_rows, len(rows) - 1)], goal)


def _hardest_first(log_odds: Floats, positive: Flags, subjects: Ints | None, goal: Goal) -> tuple[Ints, int]:
    """The rows that the goal counts, the hardest first, and the place of the first that has to be right."""
    rows, cases = np.flatnonzero(goal.counted(positive)), goal.cases(positive, subjects)
    place = min(max(goal.rank(cases) - 1, 0) * len(rows) // cases, len(rows) - 1)
    return rows[np.argsort(goal.sign * log_odds[rows], kind="stable")], place


def _rounded_cuts(log_odds: Floats, rows: Ints, goal: Goal) -> Floats:
    """The round cuts that just get these rows right."""
    spread = float(np.ptp(np.quantile(log_odds, [0.25, 0.75]))) or 1
    scale, scores = 10.0 ** (2 - math.floor(math.log10(min(spread, 1)))), goal.sign * log_odds[rows]
    cuts: Floats = goal.sign * np.minimum(
        (np.ceil(scores * scale) - 1) / scale, np.nextafter(scores, -np.inf)
    )
    return cuts + 0.0
