"""The cut that meets a goal for sensitivity or specificity on new rows, on average.

Of n cases, the k-th lowest score has a share k / (n + 1) of new cases below it, whatever their distribution.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.folds import deal

FOLDS = 10


class Goal(NamedTuple):
    name: Literal["min_sensitivity", "min_specificity"]
    share: float

    def counted(self, positive: Flags) -> Flags:
        return positive if self.name == "min_sensitivity" else ~positive

    def cases(self, positive: Flags, subjects: Ints | None) -> int:
        counted = self.counted(positive)
        return int(counted.sum()) if subjects is None else len(np.unique(subjects[counted]))

    def spare(self, cases: int) -> int:
        """That k. If it is 0, even the outermost case promises too little."""
        return math.floor((cases + 1) * (1 - self.share) + 1e-9)


def choose_cut(log_odds: Floats, positive: Flags, subjects: Ints | None, goal: Goal) -> float:
    """From held-out scores. It is rounded to the safe side, since an exact score would give its row away."""
    sign = 1 if goal.name == "min_sensitivity" else -1
    scores, cases = np.sort(sign * log_odds[goal.counted(positive)]), goal.cases(positive, subjects)
    kept = float(scores[min(max(goal.spare(cases) - 1, 0) * len(scores) // cases, len(scores) - 1)])
    spread = float(np.ptp(np.quantile(log_odds, [0.25, 0.75]))) or 1
    digits = 2 - math.floor(math.log10(min(spread, 1)))
    below = round((math.ceil(kept * 10.0**digits) - 1) / 10.0**digits, digits)
    return sign * min(below, math.nextafter(kept, -math.inf)) + 0.0


def cuts_apart(log_odds: Floats, positive: Flags, subjects: Ints | None, goal: Goal) -> Floats:
    """For each row, the cut that is chosen without its fold."""
    cuts = np.full(len(log_odds), choose_cut(log_odds, positive, subjects, goal))
    order = np.lexsort((log_odds, positive))  # so that the folds do not depend on the order of the rows
    for held in deal(positive[order].astype(np.intp), FOLDS, None if subjects is None else subjects[order]):
        rest = order[~held]
        others = None if subjects is None else subjects[rest]
        cuts[order[held]] = choose_cut(log_odds[rest], positive[rest], others, goal)
    return cuts
