"""The words and figures that the text report, the HTML report and the plots have in common."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files

from gdaserve.metrics.results import CONFIDENCE, Comparison, Metric
from gdaserve.models.labelled import overlap_warning
from gdaserve.operations.options import LabelOptions
from gdaserve.operations.schemas import Basis, Card, Decision, Evaluation
from gdaserve.phrases import count, names, quote, series, shorten

# Class names head the columns if each of them, and all together, take no more characters than this.
LONGEST_HEADING = 14
LONGEST_HEADINGS = 64
MOST_NINES = 6
RARE = 0.2  # with fewer positive rows than this, accuracy says little
_SECOND_NAMES = {"precision": "ppv", "hand_till_auc": "auc"}


@dataclass(frozen=True)
class Statistic:
    name: str
    label: str
    meaning: str


STATISTICS = tuple(
    Statistic(name, **words)
    for name, words in json.loads(files("gdaserve").joinpath("web/statistics.json").read_bytes()).items()
)


def statistics(*groups: Mapping[str, Metric]) -> list[Statistic]:
    """The statistics that any of `groups` has, in display order, and none under a second name."""
    present = set().union(*groups)
    for second, first in _SECOND_NAMES.items():
        if all(group.get(second) == group.get(first) for group in groups):
            present.discard(second)
    return [statistic for statistic in STATISTICS if statistic.name in present]


def number(value: float | None, places: int = 4) -> str:
    """A figure for reading. Rounding never makes it look like 0 or 1. `web/numbers.js` rounds alike."""
    if value is None:
        return "undefined"
    if value and not 10.0 ** (1 - places) <= abs(value) < 1e6:
        return f"{value:.{places - 1}g}" if abs(value) < 1 else f"{value:.{places - 1}e}"
    while abs(value) < 1 and abs(round(value, places)) == 1:
        if places >= MOST_NINES:
            return f"{'> ' if value > 0 else '< -'}0.{'9' * MOST_NINES}"
        places += 1
    return f"{value + 0.0:.{places}f}"  # adding 0.0 drops the sign of -0.0


def percent(part: int, whole: int) -> str:
    """Only all is 100%, and only none is 0%."""
    text = f"{part / whole:.0%}"
    return {"0%": "under 1%", "100%": "over 99%"}.get(text, text) if 0 < part < whole else text


def _posterior(chance: float) -> str:
    """Of a finite cut in log-odds, so below 1 even where the float is not."""
    return f"{chance:.4g}" if chance < 0.9999 else number(min(chance, math.nextafter(1, 0)))


def reading(name: str, metric: Metric) -> str:
    """A statistic's value. A p-value of 0 has only underflowed."""
    return "< 1e-300" if name.endswith("p_value") and metric["value"] == 0 else number(metric["value"])


def interval(metric: Metric, places: int = 4) -> str:
    if "lower" not in metric or "upper" not in metric:
        return ""
    return f"{number(metric['lower'], places)} to {number(metric['upper'], places)}"


def exact(value: float) -> str:
    """A setting in full, so that typing it back gives the same answer."""
    return repr(float(value)).removesuffix(".0")


def level(confidence: float) -> str:
    return f"{100 * confidence:.12g}%"


def confidence(evaluation: Evaluation) -> float:
    return evaluation["basis"].get("confidence", CONFIDENCE)


def printable(text: str) -> str:
    """All of `text`, with its control characters spelled out."""
    return shorten(text, len(text))


def headings(classes: list[str]) -> tuple[list[str], list[str]]:
    """What to call the classes beside rows and above columns. Names too long for that are numbered."""
    shown = [shorten(name) for name in classes]
    lengths = [len(name) for name in shown]
    if max(lengths) <= 4 or (max(lengths) <= LONGEST_HEADING and sum(lengths) <= LONGEST_HEADINGS):
        return shown, shown
    numbers = [f"[{place}]" for place in range(1, len(shown) + 1)]
    return [f"{place} {name}" for place, name in zip(numbers, shown, strict=True)], numbers


def reasons(by_class: Mapping[str, Mapping[str, Metric]]) -> list[str]:
    """Why figures of single classes are undefined, said once for all the classes that share the cause."""
    causes: dict[tuple[str, str], list[str]] = {}
    for statistic in STATISTICS:
        for name, metrics in by_class.items():
            if statistic.name in metrics and (reason := metrics[statistic.name].get("reason")):
                causes.setdefault((statistic.label, reason), []).append(quote(name))
    return [f"{label} of {series(who)}: {printable(reason)}" for (label, reason), who in causes.items()]


def calibration_line(evaluation: Evaluation) -> dict[str, Metric]:
    """The slope and the intercept, under their names as statistics."""
    if calibration := evaluation.get("calibration"):
        return {"calibration_slope": calibration["slope"], "calibration_intercept": calibration["intercept"]}
    return {}


def subject(evaluation: Evaluation) -> str:
    """What was judged."""
    basis = evaluation["basis"]
    if model := evaluation["model"]:
        return f"model {quote(model['name'])}"
    if "score" in basis:
        return f"score column {quote(basis['score'])}"
    return f"predictions in column {quote(basis['predicted'])}"


def facts(evaluation: Evaluation) -> list[tuple[str, str]]:
    """The version, the rows and the settings behind the figures."""
    basis, rows, model = evaluation["basis"], evaluation["rows"], evaluation["model"]
    among = [f"{rows[key]:,} {key}" for key in ("incomplete", "atypical") if rows[key]]
    used = f"{rows['used']:,} used" + (f" ({', '.join(among)})" if among else "")
    positive = evaluation["positive"]
    lines = {
        "Version": model and shorten(model["version"], 100),
        "Rows": f"{used}, {rows['skipped']:,} skipped",
        "Label column": "target" in basis and quote(basis["target"]),
        "Intervals": "group" in basis
        and basis["group"] != "none"
        and f"count subjects, by {quote(basis['group'])}",
        "Positive class": positive is not None and quote(positive),
        "Decision": _rule(basis, of_model=model is not None),
        "Priors": _by_class(basis.get("priors", {})),
        "Costs": _by_class(basis.get("costs", {})),
        "Given prevalence": "prevalence" in basis and f"{exact(basis['prevalence'])}, for predictive values",
    }
    return [(label, text) for label, text in lines.items() if text]


def about(card: Card | None, file: str | None, options: LabelOptions) -> list[tuple[str, str]]:
    """What a report needs to stand alone."""

    def mapped(pairs: Mapping[str, str] | None) -> str:
        return series([f"{quote(old)} as {quote(new)}" for old, new in (pairs or {}).items()], 100)

    rows = card and card["training"]["rows"]
    lines = {
        "Description": card and printable(card.get("description", "")),
        "Kind": card and card["kind"],
        "Features": card and names(card["features"], 100),
        "Fitted on": rows and count(rows, "row"),
        "Judged file": file and shorten(file, 200),
        "Columns read": mapped(options.columns),
        "Labels read": mapped(options.labels),
        "Taken as missing": names(options.na_values or (), 100),
        "Date": f"{datetime.now(UTC):%Y-%m-%d}",
    }
    return [(label, text) for label, text in lines.items() if text]


def has_rule(evaluation: Evaluation) -> bool:
    """Whether a threshold or costs are in force."""
    return not evaluation["basis"].keys().isdisjoint(("threshold", "threshold_log_odds", "costs"))


def headline(evaluation: Evaluation) -> list[str]:
    """The result in a sentence that suits the question, after any warning that it cannot be trusted."""
    confusion, area = evaluation["confusion"], evaluation["metrics"].get("auc", {"value": None})["value"]
    sentences = []
    if (model := evaluation["model"]) and "overlap" in evaluation:
        sentences.append(overlap_warning(model["name"], evaluation["overlap"]))
    if area is not None and area < 0.5:
        sentences.append(
            f"The AUC is {area:.3f}, below the 0.5 of guessing. That usually means that the labels "
            "are swapped, or that a score points the other way."
            if "method" not in evaluation
            else f"The AUC is {area:.3f}, no better than the 0.5 of guessing."
        )
    tp, fn, fp, tn = (
        confusion.get("tp", 0),
        confusion.get("fn", 0),
        confusion.get("fp", 0),
        confusion.get("tn", 0),
    )
    if not (tp + fn and fp + tn and (has_rule(evaluation) or tp + fn < RARE * (tp + fn + fp + tn))):
        return [*sentences, against_majority(evaluation)]
    cases = f"{count(tp + fn, 'case')} of {quote(evaluation['positive'] or '')}"
    found = f"Found {tp:,} of {cases} ({percent(tp, tp + fn)})"
    alarms = f"{count(fp, 'false alarm')} among the {count(fp + tn, 'other')} ({percent(fp, fp + tn)})"
    return [*sentences, f"{found} and missed {fn:,}, with {alarms}."]


def remaining_notes(evaluation: Evaluation) -> list[str]:
    """Those that the headline has not given."""
    return [note for note in evaluation["notes"] if note not in headline(evaluation)]


def subgroup_table(evaluation: Evaluation) -> tuple[list[str], dict[str, list[str]]]:
    """The titles of the columns, and the cells by subgroup."""
    chosen = ("accuracy", "auc") if evaluation["positive"] is None else ("sensitivity", "specificity", "auc")
    labels = {statistic.name: statistic.label for statistic in STATISTICS}

    def cell(metric: Metric) -> str:
        return (
            f"{number(metric['value'], 3)} ({ends})"
            if (ends := interval(metric, 3))
            else number(metric["value"], 3)
        )

    cells = {
        value: [f"{each['rows']['used']:,}", *(cell(each["metrics"][name]) for name in chosen)]
        for value, each in evaluation["subgroups"].items()
    }
    return ["Rows", *(labels[name] for name in chosen)], cells


def subgroup_remarks(evaluation: Evaluation) -> list[str]:
    remarks = [compared(pair, level(confidence(evaluation))) for pair in evaluation["comparisons"]]
    if rows := evaluation["unassigned"]:
        remarks.append(f"In no subgroup, for want of a value: {count(rows, 'row')}.")
    return remarks


def compared(pair: Comparison, level_: str) -> str:
    of = f" for {quote(pair['curve'])}" if "curve" in pair else ""
    ends = (
        "" if pair["lower"] is None else f" ({level_} CI {number(pair['lower'])} to {number(pair['upper'])})"
    )
    test = pair.get("reason") or f"DeLong's p-value is {reading('p_value', {'value': pair['p_value']})}."
    return f"AUC{of}, {quote(pair['a'])} minus {quote(pair['b'])}: {number(pair['difference'])}{ends}. {test}"


def against_majority(evaluation: Evaluation) -> str:
    """How the classifier compares with always answering the most common class."""
    confusion, metrics = evaluation["confusion"], evaluation["metrics"]
    actual = [sum(column) for column in zip(*confusion["counts"], strict=True)]
    right = sum(row[place] for place, row in enumerate(confusion["counts"]))
    majority = confusion["classes"][actual.index(max(actual))]
    text = (
        f"Right on {right:,} of {count(sum(actual), 'row')}. "
        f"Always answering {quote(majority)} would be right on {max(actual):,}."
    )
    if right <= max(actual):
        return f"{text} The classifier is no more accurate than that."
    test = metrics["accuracy_p_value"]
    if test["value"] is None:
        return text
    verdict = (
        "is more than chance explains" if test["value"] < 1 - confidence(evaluation) else "may be chance"
    )
    return f"{text} The lead {verdict} (p-value {reading('accuracy_p_value', test)})."


def decision(rule: Decision | Basis) -> str:
    """A model's rule. A cut is given in full as it was set, and rounded on its other scale."""
    if "costs" in rule:
        return "the class of least expected cost"
    posterior, odds = rule.get("threshold"), rule.get("threshold_log_odds")
    if odds is not None and (posterior is None or len(exact(odds)) < len(exact(posterior))):
        chance = 1 / (1 + math.exp(min(-odds, 700)))
        return f"positive when the log-odds are above {exact(odds)} (a posterior of {_posterior(chance)})"
    if posterior is None:
        return "the most probable class"
    other = f" (log-odds of {math.log(posterior / (1 - posterior)):.4g})" if 0 < posterior < 1 else ""
    return f"positive when the posterior is above {exact(posterior)}{other}"


def _rule(basis: Basis, of_model: bool) -> str | None:
    if not of_model:
        side = "below" if basis.get("direction") == "lower" else "above"
        return (
            f"positive when the score is {side} {exact(basis['threshold'])}" if "threshold" in basis else None
        )
    if (own := basis.get("decision")) is None:
        return decision(basis)
    goals = {"sensitivity": own.get("min_sensitivity"), "specificity": own.get("min_specificity")}
    chosen = "".join(f", chosen for a {name} of {goal:g}" for name, goal in goals.items() if goal is not None)
    return f"{decision(basis)}; the model's own rule{chosen}"


def _by_class(values: Mapping[str, float]) -> str:
    return series([f"{quote(name)} {value:.4g}" for name, value in values.items()], 12)
