"""The points of ROC curves as CSV."""

from gdaserve.operations.schemas import Roc
from gdaserve.operations.subgroups import is_drawn
from gdaserve.reports.cells import text_cell


def render(roc: Roc) -> bytes:
    """With subgroups there is a last column for them, which is empty for the curves of the whole."""
    heading, end = (b",subgroup\n", b",\n") if "subgroups" in roc else (b"\n", b"\n")
    lines = [b"curve,threshold,threshold_log_odds,fpr,tpr" + heading]
    curves = [(curve, end) for curve in roc["curves"]]
    for value, subgroup in roc.get("subgroups", {}).items():
        curves += [(curve, b",%b\n" % text_cell(value)) for curve in subgroup["curves"] if is_drawn(curve)]
    for curve, end in curves:
        name, points = text_cell(curve["name"]), curve["points"]
        log_odds = points.get("threshold_log_odds") or [None] * len(points["fpr"])
        for point in zip(points["threshold"], log_odds, points["fpr"], points["tpr"], strict=True):
            cells = ",".join(["" if number is None else repr(number) for number in point])
            lines.append(b"%b,%b%b" % (name, cells.encode(), end))
    return b"".join(lines)
