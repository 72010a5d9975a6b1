"""An evaluation for a terminal, in the order of caret's `confusionMatrix`."""

import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from gdaserve.metrics.results import Confusion, Metric
from gdaserve.operations.schemas import Evaluation, Roc
from gdaserve.phrases import count, quote, shorten
from gdaserve.reports import wording

WIDTH = 100
# A blank line comes before each of these.
_GROUPS = {"kappa", "sensitivity", "auc"}


def render(evaluation: Evaluation) -> str:
    level = wording.level(wording.confidence(evaluation))
    parts = [
        [f"Confusion matrix and statistics: {wording.subject(evaluation)}"],
        [line for sentence in wording.headline(evaluation) for line in wrap(sentence)],
        _pairs(wording.facts(evaluation)),
        _confusion(evaluation["confusion"]),
        _statistics(evaluation, level),
    ]
    if by_class := evaluation.get("by_class"):
        parts.append(_by_class(by_class, evaluation.get("macro")))
        parts.append(bullets(wording.reasons(by_class)))
    if "subgroups" in evaluation:
        titles, cells = wording.subgroup_table(evaluation)
        stub = [shorten(name) for name in (evaluation["basis"]["by"], *cells)]
        parts.append(
            [
                f"Subgroups, with {level} intervals",
                "",
                *table(stub, [*zip(titles, *cells.values(), strict=True)]),
            ]
        )
        parts.append(bullets(wording.subgroup_remarks(evaluation)))
    return joined(parts, wording.remaining_notes(evaluation))


def render_roc(roc: Roc) -> str:
    level, rows = wording.level(roc["confidence"]), count(roc["rows"]["used"], "row")
    lines = []
    for curve in roc["curves"]:
        auc, best = curve["auc"], curve["best"]
        cut = "" if best["threshold"] is None else f" at {wording.exact(best['threshold'])}"
        lines.append(
            f"{quote(curve['name'])}: AUC {_with_ends(auc, level)}; "
            f"sensitivity {wording.number(best['sensitivity'])} and "
            f"specificity {wording.number(best['specificity'])}{cut}."
        )
        for name, metric in curve.get("intervals", {}).items():
            lines.append(f"{quote(curve['name'])}, {name.replace('_', ' ')}: {_with_ends(metric, level)}.")
    for value, subgroup in roc.get("subgroups", {}).items():
        where = f"where {quote(roc['by'])} is {quote(value)}"
        lines += [
            f"{quote(each['name'])} {where}: AUC {_with_ends(each['auc'], level)}."
            for each in subgroup["curves"]
        ]
    lines += [wording.compared(pair, level) for pair in roc["comparisons"]]
    return joined(
        [[f"ROC curves on {rows}, with {quote(roc['positive'])} positive"], bullets(lines)], roc["notes"]
    )


def _with_ends(metric: Metric, level: str) -> str:
    return f"{wording.number(metric['value'])} ({level} CI {wording.interval(metric) or 'undefined'})"


def joined(parts: list[list[str]], notes: Sequence[str]) -> str:
    if notes:
        parts.append(["Notes", *bullets([wording.printable(note) for note in notes])])
    return "\n\n".join("\n".join(line.rstrip() for line in part) for part in parts if part) + "\n"


def _confusion(confusion: Confusion) -> list[str]:
    sides, tops = wording.headings(confusion["classes"])
    rows = [[*row, sum(row)] for row in confusion["counts"]]
    rows.append([sum(column) for column in zip(*rows, strict=True)])
    stub = ["Prediction", *sides, "Total"]
    columns = [
        [top, *(f"{cell:,}" for cell in cells)] for top, *cells in zip([*tops, "Total"], *rows, strict=True)
    ]
    return [" " * (max(map(_width, stub)) + 2) + "Reference (actual)", *table(stub, columns)]


def _statistics(evaluation: Evaluation, level: str) -> list[str]:
    metrics, pairs = evaluation["metrics"] | wording.calibration_line(evaluation), []
    for statistic in wording.statistics(metrics):
        if statistic.name in _GROUPS:
            pairs.append(("", ""))
        metric = metrics[statistic.name]
        ends = wording.interval(metric)
        remark = (f"({level} CI {ends}) " if ends else "") + wording.printable(metric.get("reason", ""))
        pairs.append((statistic.label, f"{wording.reading(statistic.name, metric)}  {remark}"))
    return _pairs(pairs)


def _by_class(by_class: dict[str, dict[str, Metric]], macro: dict[str, Metric] | None) -> list[str]:
    statistics = wording.statistics(*by_class.values())
    groups = list(zip(wording.headings(list(by_class))[1], by_class.values(), strict=True))
    if macro:
        groups.insert(0, ("Macro average", macro))
    columns = [
        [top, *(wording.reading(s.name, metrics[s.name]) if s.name in metrics else "" for s in statistics)]
        for top, metrics in groups
    ]
    stub = ["Class", *(statistic.label for statistic in statistics)]
    return ["Statistics by class, each against the rest", "", *table(stub, columns)]


def table(stub: Sequence[str], columns: Sequence[Sequence[str]]) -> Iterator[str]:
    """Columns that do not fit go on in another block below, as R prints a matrix."""
    margin = max(map(_width, stub))
    blocks: list[list[list[str]]] = [[]]
    used = margin
    for column in columns:
        width = max(map(_width, column)) + 2
        if blocks[-1] and used + width > WIDTH:
            blocks.append([])
            used = margin
        blocks[-1].append([_padding(cell, width) + cell for cell in column])
        used += width
    for place, block in enumerate(blocks):
        if place:
            yield ""
        for name, *cells in zip(stub, *block, strict=True):
            yield name + _padding(name, margin) + "".join(cells)


def _pairs(pairs: Sequence[tuple[str, str]]) -> list[str]:
    margin = max(len(label) for label, _ in pairs)
    return [line for label, text in pairs for line in wrap(text, f"{label:>{margin}} : ") or [""]]


def bullets(texts: Sequence[str]) -> list[str]:
    return [line for text in texts for line in wrap(text, "- ")]


def wrap(text: str, lead: str = "") -> list[str]:
    return textwrap.wrap(
        text, WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
    )


def _padding(text: str, width: int) -> str:
    return " " * (width - _width(text))


def _width(text: str) -> int:
    """The cells that `text` takes in a terminal: two for an ideograph, none for an accent."""
    if text.isascii():
        return len(text)
    spacing = [char for char in text if unicodedata.category(char) not in ("Mn", "Me")]
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in spacing)
