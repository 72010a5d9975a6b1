"""The cut that meets a goal for sensitivity or specificity on new rows, on average.

Of n cases, the k-th lowest score has a share k / (n + 1) of new cases below it, whatever their distribution.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints


class Goal(NamedTuple):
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

    def spare(self, cases: int) -> int:
        """That k. If it is 0, even the outermost case promises too little."""
        return math.floor((cases + 1) * (1 - self.share) + 1e-9)


def choose_cut(log_odds: Floats, positive: Flags, subjects: Ints | None, goal: Goal) -> float:
    """From held-out scores. It is rounded to the safe side, since an exact score would give its row away."""
    rows, place = _ranked(log_odds, positive, subjects, goal)
    return float(_beside(log_odds, rows[[place]], goal)[0])


def cuts_apart(log_odds: Floats, positive: Flags, subjects: Ints | None, goal: Goal) -> Floats:
    """For each row, the cut at the same rank among the other subjects' rows."""
    rows, place = _ranked(log_odds, positive, subjects, goal)
    owners = np.arange(len(log_odds)) if subjects is None else subjects
    own_rows = np.bincount(owners[rows[: place + 1]], minlength=owners.max() + 1)[owners]
    return _beside(log_odds, rows[np.minimum(place + own_rows, len(rows) - 1)], goal)


def _ranked(log_odds: Floats, positive: Flags, subjects: Ints | None, goal: Goal) -> tuple[Ints, int]:
    """The rows that the goal counts, the hardest first, and the place of the first that has to be right."""
    rows, cases = np.flatnonzero(goal.counted(positive)), goal.cases(positive, subjects)
    place = min(max(goal.spare(cases) - 1, 0) * len(rows) // cases, len(rows) - 1)
    return rows[np.argsort(goal.sign * log_odds[rows], kind="stable")], place


def _beside(log_odds: Floats, rows: Ints, goal: Goal) -> Floats:
    """The round cuts that just get these rows right."""
    spread = float(np.ptp(np.quantile(log_odds, [0.25, 0.75]))) or 1
    scale, scores = 10.0 ** (2 - math.floor(math.log10(min(spread, 1)))), goal.sign * log_odds[rows]
    cuts: Floats = goal.sign * np.minimum(
        (np.ceil(scores * scale) - 1) / scale, np.nextafter(scores, -np.inf)
    )
    return cuts + 0.0
