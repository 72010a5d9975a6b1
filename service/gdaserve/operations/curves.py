"""One curve under a request's options."""

from collections.abc import Mapping

from gdaserve.metrics.assessment import ScaleOf, curve
from gdaserve.metrics.curves import HIGH_SPECIFICITY
from gdaserve.metrics.ranking import Ranking
from gdaserve.metrics.results import Curve, Metric
from gdaserve.metrics.summary import Summary
from gdaserve.operations.options import CurveOptions
from gdaserve.phrases import names, quote


def trace(name: str, source: Ranking | Summary, scale_of: ScaleOf, options: CurveOptions) -> Curve:
    start = options.partial_specificity
    return curve(
        name,
        source,
        scale_of=scale_of,
        confidence=options.level,
        max_points=options.max_points or 2000,
        min_sensitivity=options.min_sensitivity,
        min_specificity=options.min_specificity,
        specificity_range=HIGH_SPECIFICITY if start is None else (start, 1.0),
        axis=options.axis,
        bands=bool(options.bands),
    )


def backwards_note(name: str, auc: Metric, scale_of: ScaleOf) -> list[str]:
    """A score that ranks the wrong way round is reported as it is, never flipped."""
    if auc["value"] is None or auc["value"] >= 0.5:
        return []
    remedy = {
        "log-odds": "Check the labels.",
        "higher": "If lower values mean positive, give it the direction 'lower'.",
        "lower": "If higher values mean positive, give it the direction 'higher'.",
    }[scale_of]
    return [f"{quote(name)} has an AUC below 0.5: it ranks positive rows below the others. {remedy}"]


def confused_note(by_class: Mapping[str, Mapping[str, Metric]]) -> list[str]:
    """Among several classes, two that have changed labels need not pull the overall AUC below 0.5."""
    backwards = [name for name, metrics in by_class.items() if metrics["auc"].get("upper", 1) < 0.5]
    if not backwards:
        return []
    return [f"The AUC against the rest is clearly below 0.5 for {names(backwards)}. Check the labels."]
