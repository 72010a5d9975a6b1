"""What was fitted, on what, and how well it does, for a terminal."""

from collections.abc import Mapping

from gdaserve.models.model import Model
from gdaserve.operations.cards import informative_gaps, mixtures, validation
from gdaserve.operations.schemas import CardValidation
from gdaserve.phrases import count, names, quote, series, shorten
from gdaserve.reports import text, wording


def summary(model: Model) -> str:
    if model.counts is None:
        origin, classes = "from given parameters", names(model.classes, 200)
    else:
        origin = f"on {count(int(model.counts.sum()), 'row')} of {shorten(model.file or '')}"
        classes = ", ".join(
            f"{quote(name)} {rows:,}" for name, rows in zip(model.classes, model.counts, strict=True)
        )
    lines, judged = [f"Fitted {model.kind} {origin}."], validation(model)
    if judged:
        lines += _result(judged)
    lines.append(f"Features ({len(model.features)}): {names(model.features, 12)}")
    for feature in [each for each in model.inputs if each.levels][:5]:
        lines.append(f"  {quote(feature.name)} is text: {names(feature.fitted_levels, 8)}")
    # The strengths of a model that may know nothing would only rank noise.
    is_better_than_chance = not judged or judged["metrics"]["auc"].get("lower", 1) > 0.5
    strongest = [f"{quote(name)} {share:.0%}" for name, share in model.strengths.items() if share > 0.005]
    if len(model.strengths) > 1 and strongest and is_better_than_chance:
        lines += [
            f"Strongest features: {', '.join(strongest[:8])}",
            "  These are shares of the loss without each. Correlated features stand in for each other.",
        ]
    for name, shares in list(informative_gaps(model).items())[:12]:
        least, most = min(shares, key=shares.__getitem__), max(shares, key=shares.__getitem__)
        lines.append(
            f"A gap in {quote(name)} is evidence: it is missing in {shares[most]:.1%} of {quote(most)} "
            f"and in {shares[least]:.1%} of {quote(least)} (the setting 'informative_gaps' turns this off)."
        )
    lines += left_out_lines(model.left_out)
    if "dates" in model.left_out.values() and "time" not in model.left_out.values():
        lines.append("  If new rows will be later than these, name the date in the setting 'time'.")
    positive = "none" if model.positive is None else quote(model.classes[model.positive])
    lines += [f"Classes: {classes}", f"Positive class: {positive} (the setting 'positive' chooses)"]
    if tuning := model.fit.tuning:
        transform = "a power transform" if tuning.transform else "no transform"
        lines.append(f"Settings: blend {tuning.blend:g}, shrinkage {tuning.shrinkage:g}, {transform}")
    if members := mixtures(model):
        components = count(sum(each["components"] for each in members), "component")
        lines.append(f"Mixtures: {len(members)}, with {components} in all")
    lines += model.notes
    if selection := model.selection:
        times = [f"{quote(name)} {folds}" for name, folds in selection["times_chosen"].items()]
        lines += [
            f"\nTimes chosen, in {selection['folds']} folds: {series(times, 60)}",
            "Features   Error  Log loss",
        ]
        lines += [
            f"{size['features']:8,}  {size['error']:6.1%}  {size['log_loss']:8.3f}"
            for size in selection["sizes"]
        ]
    if judged:
        lines += [f"\nValidation: {judged['method']}\n", text.render(judged)]
    return "\n".join(lines)


def _result(judged: CardValidation) -> list[str]:
    area = judged["metrics"]["auc"]
    ends = f" (95% CI {wording.interval(area, 3)})" if "lower" in area else ""
    rule = [f"Decision: {dict(wording.facts(judged))['Decision']}."] if wording.has_rule(judged) else []
    return [
        f"On new rows ({judged['method']}), the AUC is {wording.number(area['value'], 3)}{ends}.",
        wording.headline(judged)[-1],
        *rule,
        "",
    ]


def left_out_lines(left_out: Mapping[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for column, reason in left_out.items():
        by_reason.setdefault(reason, []).append(column)
    return [f"Left out ({reason}): {names(columns, 12)}" for reason, columns in by_reason.items()]
