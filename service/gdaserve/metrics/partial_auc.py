"""The area under a part of the ROC curve."""

import numpy as np

from gdaserve.arrays import Ints
from gdaserve.errors import InputError
from gdaserve.metrics.results import PartialAuc

HIGH_SPECIFICITY = (0.9, 1.0)
NARROWEST = 1e-4  # standardising a narrower range would magnify rounding error


def partial_area(tp: Ints, fp: Ints, specificity: tuple[float, float]) -> float:
    """The area over a range of specificity, with straight lines between the points."""
    low, high = specificity
    if not (low >= 0 and high <= 1 and high - low >= NARROWEST):
        raise InputError(
            f"The range of specificity, {low:g} to {high:g}, must rise by at least {NARROWEST:g} and lie "
            "within 0 to 1.",
            "give one like 0.9 to 1",
        )
    positives, negatives = int(tp[-1]), int(fp[-1])
    area = _area_until(tp, fp, (1 - low) * negatives) - _area_until(tp, fp, (1 - high) * negatives)
    return min(max(area / (positives * negatives), 0.0), high - low)


def standardise(area: float, specificity: tuple[float, float]) -> PartialAuc:
    """McClish's scale, on which the diagonal has 0.5 and a perfect curve 1."""
    low, high = specificity
    mean_height, diagonal_shortfall = area / (high - low), (low + high) / 2
    standardised = 1 - (1 - mean_height) / diagonal_shortfall / 2
    return {"specificity": [float(low), float(high)], "value": area, "standardised": standardised}


def _area_until(tp: Ints, fp: Ints, end: float) -> float:
    """The area, in pairs of rows, from no false positives up to `end` of them."""
    last = int(np.searchsorted(fp, int(end), side="right")) - 1
    widths = np.diff(fp[: last + 1])
    area = (int(widths @ tp[:last]) + int(widths @ tp[1 : last + 1])) / 2
    if rest := end - int(fp[last]):
        gradient = int(tp[last + 1] - tp[last]) / int(fp[last + 1] - fp[last])
        area += rest * (int(tp[last]) + gradient * rest / 2)
    return area
