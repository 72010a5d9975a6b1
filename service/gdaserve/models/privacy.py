"""What a model may keep of the rows that judged it. An exact score gives its row away."""

from dataclasses import replace

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.metrics.calibration import calibration, net_benefit
from gdaserve.metrics.curves import chances_of
from gdaserve.metrics.intervals import repeated, undefined
from gdaserve.metrics.ranking import rank
from gdaserve.metrics.results import CONFIDENCE, Assessment
from gdaserve.metrics.summary import Summary, summarise

# With fewer rows, the exact sums over them could be solved for each row's score.
FEW_ROWS = 8
_SUMS = (
    "auc",
    "variance",
    "average_precision",
    "partial_auc",
    "slope",
    "slope_error",
    "intercept",
    "intercept_error",
    "degrees",
)
_WITHHELD = "With so few rows, it would give their scores away."


def summaries_of(
    actual: Ints, log_odds: Floats, features: int, subjects: Ints | None = None
) -> list[Summary | None]:
    """For each class against the rest; None if either has no rows."""

    def summary(scores: Floats, is_own: Flags) -> Summary | None:
        if is_own.all() or not is_own.any():
            return None
        kept = summarise(rank(scores, is_own, repeated(subjects)))
        if features == 1:
            grouped = summarise(rank(_grouped(scores), is_own))
            kept = replace(grouped, **{name: getattr(kept, name) for name in _SUMS})
        return replace(kept, slope=None, intercept=None) if len(actual) < FEW_ROWS else kept

    return [summary(log_odds[:, at], actual == at) for at in range(log_odds.shape[1])]


def blur(
    assessment: Assessment,
    actual: Ints,
    log_odds: Floats,
    positive: int | None,
    features: int,
    subjects: Ints | None = None,
) -> None:
    if len(actual) < FEW_ROWS:
        assessment["metrics"] |= {name: undefined(_WITHHELD) for name in ("brier", "log_loss")}
    if positive is None or not (calibrated := assessment.get("calibration")):
        return
    if features == 1:
        ranking = rank(_grouped(log_odds[:, positive]), actual == positive, repeated(subjects))
        assessment["net_benefit"] = net_benefit(ranking, chances := chances_of(ranking.scores))
        calibrated["bins"] = calibration(ranking, chances, CONFIDENCE)["bins"]
    for each in calibrated["bins"]:  # the exact mean of a bin of one is that row's score
        each["predicted"] = round(each["predicted"], 2)
    if len(actual) < FEW_ROWS:
        calibrated["slope"], calibrated["intercept"] = undefined(_WITHHELD), undefined(_WITHHELD)


def _grouped(scores: Floats) -> Floats:
    """The means of neighbouring scores. With one feature, even a rounded score tells the row's value."""
    groups = np.minimum(np.arange(len(scores)) // FEW_ROWS, max(len(scores) // FEW_ROWS - 1, 0))
    groups = groups[np.searchsorted(np.sort(scores), scores)]  # equal scores stay together
    return (np.bincount(groups, scores) / np.maximum(np.bincount(groups), 1))[groups]
