"""A comparison of the kinds, for a terminal."""

from gdaserve.metrics.results import Metric
from gdaserve.operations.compare import KindComparison
from gdaserve.phrases import count
from gdaserve.reports import text, wording
from gdaserve.reports.fitted import left_out_lines

_TITLES = {"error": "Error", "auc": "AUC", "log_loss": "Log loss"}


def render(comparison: KindComparison) -> str:
    best, kinds = comparison["best"], comparison["kinds"]
    stub, columns = ["Kind"], [[title] for title in _TITLES.values()]
    for kind, result in kinds.items():
        if "metrics" in result:
            stub += [kind] if kind == best else [kind, f"  less {best}"]
            for name, column in zip(_TITLES, columns, strict=True):
                column.append(_cell(result["metrics"][name], ""))
                column += [] if kind == best else [_cell(result["differences"][name], "+")]
    refusals = [
        f"{kind} cannot be fitted. {each['reason']}" for kind, each in kinds.items() if "reason" in each
    ]
    level = wording.level(comparison["confidence"])
    title = f"{count(comparison['rows'], 'row')}, {comparison['method']}, with {level} intervals"
    parts = [
        [title],
        list(text.table(stub, columns)),
        text.bullets(refusals),
        text.wrap(comparison["recommendation"]),
    ]
    return text.joined(parts, [*left_out_lines(comparison["left_out"]), *comparison["notes"]])


def _cell(metric: Metric, sign: str) -> str:
    if "lower" not in metric:
        return wording.number(metric["value"], 3)
    value, lower, upper = (f"{metric[key]:{sign}.3f}" for key in ("value", "lower", "upper"))
    return f"{value} ({lower} to {upper})"
