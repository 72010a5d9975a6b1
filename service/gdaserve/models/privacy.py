"""What a model may keep of the rows that judged it. An exact score gives its row away."""

from copy import deepcopy
from dataclasses import replace

from gdaserve.arrays import Floats, Ints
from gdaserve.metrics.intervals import undefined
from gdaserve.metrics.ranking import rank
from gdaserve.metrics.results import Assessment
from gdaserve.metrics.summary import Summary, summarise

# With fewer rows, the exact sums over them could be solved for each row's score.
FEW_ROWS = 8
_WITHHELD = "With so few rows, it would give their scores away."


def summaries_of(actual: Ints, log_odds: Floats) -> list[Summary | None]:
    """For each class against the rest; None if either has no rows."""
    rankings = (rank(log_odds[:, at], actual == at) for at in range(log_odds.shape[1]))
    summaries = [summarise(ranking) if all(ranking.totals()) else None for ranking in rankings]
    if len(actual) < FEW_ROWS:
        return [summary and replace(summary, slope=None, intercept=None) for summary in summaries]
    return summaries


def blurred(assessment: Assessment) -> Assessment:
    assessment = deepcopy(assessment)
    few = sum(map(sum, assessment["confusion"]["counts"])) < FEW_ROWS
    if few:
        assessment["metrics"] |= {name: undefined(_WITHHELD) for name in ("brier", "log_loss")}
    if calibration := assessment.get("calibration"):
        for each in calibration["bins"]:  # the exact mean of a bin of one is that row's score
            each["predicted"] = round(each["predicted"], 2)
        if few:
            calibration["slope"], calibration["intercept"] = undefined(_WITHHELD), undefined(_WITHHELD)
    return assessment
