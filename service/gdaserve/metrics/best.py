"""The point of a ROC curve to recommend."""

import numpy as np

from gdaserve.arrays import Ints
from gdaserve.errors import InputError

YOUDEN = "largest sensitivity + specificity (Youden)"


def best_point(
    tp: Ints, fp: Ints, min_sensitivity: float | None = None, min_specificity: float | None = None
) -> tuple[int, str]:
    """The index of the best point, and the rule that chose it.

    The last point, which calls every row positive, has no threshold and is never chosen.
    """
    positives, negatives = int(tp[-1]), int(fp[-1])
    # Sensitivity rises and specificity falls along the curve, so the constraints leave one stretch of it.
    # They are tested on the rates as they are reported, so that 9 of 10 meets 0.9.
    start, stop = 0, len(tp) - 1
    limits = []
    if min_sensitivity is not None:
        start = int(np.count_nonzero(tp[:-1] / positives < min_sensitivity))
        limits.append(f"sensitivity at least {min_sensitivity}")
    if min_specificity is not None:
        stop = int(np.count_nonzero((negatives - fp[:-1]) / negatives >= min_specificity))
        limits.append(f"specificity at least {min_specificity}")
    wanted = " and ".join(limits)
    if start >= stop:
        where = "short of calling every row positive" if stop == len(tp) - 1 else "at that specificity"
        raise InputError(
            f"No threshold gives {wanted}: {where}, the highest sensitivity is "
            f"{int(tp[max(stop - 1, 0)]) / positives}.",
            "ask for less",
        )
    if len(limits) == 1 and min_sensitivity is not None:
        last = min(int(np.searchsorted(fp, fp[start], side="right")), stop) - 1
        return last, f"highest specificity with {wanted}; among equals, the most sensitive"
    if len(limits) == 1:
        first = int(np.searchsorted(tp, tp[stop - 1]))
        return first, f"highest sensitivity with {wanted}; among equals, the most specific"
    # Youden's index times both totals is a whole number, so equally good cuts are exactly equal.
    index = tp[start:stop] * negatives
    index -= fp[start:stop] * positives
    rule = f"{YOUDEN} with {wanted}" if limits else YOUDEN
    return start + int(index.argmax()), f"{rule}; among equals, the most specific"
