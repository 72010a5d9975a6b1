"""Which points of a long ROC curve to show."""

import numpy as np

from gdaserve.arrays import Ints
from gdaserve.errors import InputError, Remedy


def thin(tp: Ints, fp: Ints, best: int, max_points: int) -> Ints:
    """The indices of at most `max_points` points: both ends, the best, and others evenly along the curve."""
    if len(tp) <= max_points:
        return np.arange(len(tp))
    if max_points < 3:
        raise InputError(
            "A curve keeps both ends and its best point.", Remedy("set {} to 3 or more", "max_points")
        )
    # Distance along the curve is tpr + fpr, here times both totals.
    distance = tp * int(fp[-1])
    distance += fp * int(tp[-1])
    marks = np.linspace(0, distance[-1], max_points - 1)[1:-1].astype(np.int64)
    after = np.searchsorted(distance, marks, side="right")
    # Taking the nearer neighbour keeps both ends of a long step, such as a large tie makes.
    nearest = after - (marks - distance[after - 1] < distance[after] - marks)
    return np.unique(np.concatenate([[0, best, len(tp) - 1], nearest]))
