"""What judging by subgroup adds to an answer."""

from collections.abc import Mapping
from typing import Annotated, TypeGuard

from typing_extensions import TypedDict

from gdaserve.about import About
from gdaserve.metrics.auc import compare_unpaired
from gdaserve.metrics.ranking import Ranking
from gdaserve.metrics.results import Comparison, Curve, NoCurve
from gdaserve.models.accounting import Rows
from gdaserve.models.labelled import Labelled


class SubgroupRoc(TypedDict):
    """The answer for one subgroup's rows. If they are all of one class, its curves hold nulls."""

    positive: Annotated[str, About("The class of interest.")]
    confidence: Annotated[float, About("The level of the intervals.")]
    rows: Annotated[Rows, About("The subgroup's rows.")]
    curves: Annotated[list[Curve | NoCurve], About("One for each model and score.")]
    comparisons: Annotated[list[Comparison], About("Between the curves.")]
    notes: Annotated[list[str], About("What to know about this subgroup.")]


def is_drawn(curve: Curve | NoCurve) -> TypeGuard[Curve]:
    return curve["points"] is not None


def unassigned(file: Labelled) -> int:
    return file.rows["used"] - sum(subgroup.rows["used"] for subgroup in file.subgroups.values())


def compare_subgroups(curve: str, rankings: Mapping[str, Ranking], confidence: float) -> list[Comparison]:
    """The test of one curve's AUC between the subgroups, if there are just two."""
    if len(rankings) != 2:
        return []
    (a, of_a), (b, of_b) = rankings.items()
    comparison = compare_unpaired(a, b, of_a, of_b, confidence)
    comparison["curve"] = curve
    return [comparison]


def labelled(curve: Curve, by: str, value: str) -> Curve:
    """A subgroup's curve, named to be drawn beside the others."""
    return {**curve, "name": f"{curve['name']}, {by} = {value}", "subgroup": value}
