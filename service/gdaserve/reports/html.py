"""An evaluation as one HTML file that needs nothing else and runs no script."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from gdaserve import phrases
from gdaserve.metrics.results import Confusion, Curve
from gdaserve.operations.options import Plot
from gdaserve.operations.schemas import Evaluation
from gdaserve.reports import marks, wording

# A page has no room for a wider confusion table, nor a reader patience for more histograms.
MOST_CLASSES_ACROSS = 16
MOST_PANELS = 16

_FILES = files("gdaserve.reports")
_STYLE = _FILES.joinpath("report.css").read_text(encoding="utf-8")
_DIGEST = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()

# No `frame-ancestors` or `sandbox`: browsers reject those in a meta tag.
CONTENT_SECURITY_POLICY: str = (
    f"default-src 'none'; style-src 'sha256-{_DIGEST}'; img-src data:; base-uri 'none'; form-action 'none'"
)

_ALTERNATIVES = {
    "roc": "ROC curve: sensitivity against the false positive rate",
    "precision-recall": "Precision against recall",
    "histogram": "Histogram of the scores by class, with the thresholds",
    "calibration": "Calibration: the share of positive rows against their mean posterior",
    "net-benefit": "Net benefit against the threshold",
}

_TEMPLATE = Environment(
    autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
).from_string(
    _FILES.joinpath("report.html").read_text(encoding="utf-8"),
    globals={
        "policy": CONTENT_SECURITY_POLICY,
        "style": Markup(_STYLE),
        "alternatives": _ALTERNATIVES,
        "phrases": phrases,
        "wording": wording,
    },
)


def render(evaluation: Evaluation, curves: Sequence[Curve], about: Sequence[tuple[str, str]] = ()) -> str:
    """`curves` is the positive class's, or one named after each class if none is positive, or empty.

    Those of subgroups follow.
    """
    confusion = evaluation["confusion"]
    return _TEMPLATE.render(
        evaluation=evaluation,
        curves=[curve for curve in curves if "subgroup" not in curve],
        about=about,
        level=wording.level(wording.confidence(evaluation)),
        actual=[sum(column) for column in zip(*confusion["counts"], strict=True)],
        mistakes=_mistakes(confusion) if len(confusion["classes"]) > MOST_CLASSES_ACROSS else None,
        pictures=_pictures(evaluation, curves),
        most_panels=MOST_PANELS,
    )


def _mistakes(confusion: Confusion) -> list[list[tuple[int, int]]]:
    """For each actual class, the other classes that it was taken for and how often, the commonest first."""
    return [
        sorted(
            [(taken, rows) for taken, rows in enumerate(column) if rows and taken != actual],
            key=lambda mistake: -mistake[1],
        )
        for actual, column in enumerate(zip(*confusion["counts"], strict=True))
    ]


def _pictures(evaluation: Evaluation, curves: Sequence[Curve]) -> dict[str, list[str]]:
    """The SVG images of each kind of plot, in base 64."""
    if not curves:
        return {}
    from gdaserve.reports import plots  # here, so that the policy can be read without loading matplotlib

    positive, confidence = evaluation["positive"], wording.confidence(evaluation)
    used = [marks.used(evaluation, curve) for curve in curves]
    whole = sum("subgroup" not in curve for curve in curves)  # they come first

    def draw(plot: Plot, part: slice = slice(None)) -> bytes:
        return plots.draw_curves(curves[part], plot, "svg", positive, confidence, used[part])

    pictures = {"roc": [draw("roc")], "precision-recall": [draw("precision-recall")]}
    if whole <= MOST_PANELS:  # an image each, so that they flow over pages and down a phone
        pictures["histogram"] = [draw("histogram", slice(place, place + 1)) for place in range(whole)]
    if all("calibration" in curve for curve in curves):
        pictures["calibration"] = [draw("calibration", slice(whole))]
    if positive is not None and "net_benefit" in evaluation:
        pictures["net-benefit"] = [plots.draw_net_benefit(evaluation["net_benefit"], positive, "svg")]
    return {name: [base64.b64encode(svg).decode() for svg in images] for name, images in pictures.items()}
