"""The thresholds that plots mark: the recommended one, and the one that an evaluation used."""

import math
from dataclasses import dataclass

from gdaserve.metrics.results import Curve
from gdaserve.operations.schemas import Evaluation
from gdaserve.reports.wording import has_rule


@dataclass(frozen=True)
class Mark:
    """`cut` is in the histogram's units: log-odds for a model. It is None where no one cut decides."""

    cut: float | None
    false_positive_rate: float
    sensitivity: float
    precision: float | None
    is_set: bool = False  # by a threshold or costs, beside which no other is recommended


def recommended(curve: Curve) -> Mark:
    best = curve["best"]
    sensitivity, false_positive_rate = best["sensitivity"], 1 - best["specificity"]
    found, mistaken = sensitivity * curve["positives"], false_positive_rate * curve["negatives"]
    cut = best.get("threshold_log_odds", best["threshold"])
    return Mark(
        cut, false_positive_rate, sensitivity, found / (found + mistaken) if found + mistaken else None
    )


def used(evaluation: Evaluation, curve: Curve) -> Mark | None:
    """Where the evaluation's own decisions lie, for the positive class or the class that names `curve`."""
    if "subgroup" in curve:
        if evaluation["positive"] is None:
            return None
        evaluation = evaluation["subgroups"][curve["subgroup"]]
    if evaluation["positive"] is not None:
        metrics = evaluation["metrics"]
    else:
        metrics = evaluation.get("by_class", {}).get(curve["name"], {})
    rate, sensitivity, precision = (
        metrics[name]["value"] if name in metrics else None
        for name in ("false_positive_rate", "sensitivity", "precision")
    )
    if rate is None or sensitivity is None:
        return None
    return Mark(_cut(evaluation), rate, sensitivity, precision, has_rule(evaluation))


def _cut(evaluation: Evaluation) -> float | None:
    basis, classes = evaluation["basis"], evaluation["confusion"]["classes"]
    if "threshold_log_odds" in basis:
        return basis["threshold_log_odds"]
    if "threshold" in basis:
        threshold = basis["threshold"]
        return threshold if evaluation["model"] is None else _log(threshold) - _log(1 - threshold)
    if len(classes) > 2 or (positive := evaluation["positive"]) is None:
        return None  # the most probable of several classes can have any posterior
    costs = basis.get("costs", {})
    other = classes[1 - classes.index(positive)]
    return math.log(costs.get(other, 1)) - math.log(costs.get(positive, 1))


def _log(chance: float) -> float:
    return math.log(chance) if chance > 0 else -math.inf
