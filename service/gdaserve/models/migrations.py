"""Bringing the entries of a fitted file from each released format to the next."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from gdaserve.gaussian.ranges import Ranges
from gdaserve.gaussian.transform import PowerTransform
from gdaserve.metrics.auc import with_interval
from gdaserve.metrics.results import CONFIDENCE
from gdaserve.metrics.summary import Summary
from gdaserve.models.privacy import blur, summaries_of

Entries = dict[str, Any]

# Of data/wdbc_test.csv, the one test file that format 1 can be known to have had in public.
_PUBLIC_TEST = "7de8f68c74692929f1e807034f584f8fda24ba18f34b4c34fe1d2cdfd0798b0d"


def migrate(entries: Entries, format_: int) -> Entries:
    """A ValueError if the entries are not those of that format."""
    try:
        for step in _STEPS[format_ - 1 :]:
            entries = step(entries)
    except (KeyError, IndexError, TypeError, AttributeError):
        raise ValueError(f"its entries are not those of format {format_}") from None
    return entries


def _from_1(old: Entries) -> Entries:
    """Format 1 has no ranges, keeps private test rows' scores, and may quote a cell in a note."""
    validation = old["validation"]
    if isinstance(test := validation["evidence"], dict) and test["digest"] != _PUBLIC_TEST:
        actual, log_odds, width = np.array(test["actual"]), np.array(test["log_odds"]), len(old["features"])
        summaries = summaries_of(actual, log_odds, width)
        validation["evidence"] = [summary and _summary_of_2(summary) for summary in summaries]
        positive = None if old["positive"] is None else old["classes"].index(old["positive"])
        blur(validation["assessment"], actual, log_odds, positive, width)
    _widen_aucs(validation["assessment"], old["positive"])
    for notes in (old["notes"], validation["notes"]):
        notes[:] = [re.sub(r"^The point in '.*?' ", "The point ", note) for note in notes]
    aliases = old["aliases"]["columns"]
    features = [
        {"name": name, "type": "number", "aliases": aliases.pop(name, [])} for name in old["features"]
    ]
    new = {
        "source": old["version"],
        "features": features,
        "ranges": _ranges(old),
        "density": _density_of_1(old),
    }
    return {key: old[key] for key in old.keys() - {"means", "covariances", "transform"}} | new


def _summary_of_2(summary: Summary) -> Entries:
    statistics, ranking = {**vars(summary)}, summary.ranking
    del statistics["ranking"]
    counts = {"positives": ranking.positives.tolist(), "negatives": ranking.negatives.tolist()}
    return {"edges": ranking.scores.tolist(), **counts, "statistics": statistics}


def _ranges(old: Entries) -> Entries:
    covariances = np.array(old["covariances"], float)
    variances = covariances if covariances.ndim == 2 else np.diagonal(covariances, axis1=1, axis2=2)
    transform = old["transform"] and PowerTransform(**{k: np.array(v) for k, v in old["transform"].items()})
    with np.errstate(all="ignore"):
        ranges = Ranges.of_normals(np.array(old["means"]), variances, transform, np.array(old["centres"]))
    return {key: value if value is None else value.tolist() for key, value in vars(ranges).items()}


def _density_of_1(old: Entries) -> Entries:
    """Format 1 has a covariance for each class or one for all, and only the diagonals if the rest is 0."""
    stored = old["covariances"]
    is_diagonal = not isinstance(stored[0][0], list)
    if is_diagonal and (len(stored) > 1 or old["tuning"]):
        family, spread = "diagonal", {"variances": stored}
    else:  # an LDA needs its matrix even if that is diagonal, as it is for one feature
        family = "pooled" if len(stored) == 1 else "separate"
        spread = {"covariances": [np.diag(stored[0]).tolist()] if is_diagonal else stored}
    return {"type": family, "transform": old["transform"], "parameters": {"means": old["means"], **spread}}


def _widen_aucs(assessment: Entries, positive: str | None) -> None:
    """Format 1 gives an AUC with no variance an interval of no width."""
    confusion = assessment["confusion"]
    rows = dict(zip(confusion["classes"], np.sum(confusion["counts"], axis=0).tolist(), strict=True))
    for name, metrics in [(positive, assessment["metrics"]), *assessment.get("by_class", {}).items()]:
        if name and "lower" in (auc := metrics["auc"]) and auc["lower"] == auc["upper"]:
            totals = rows[name], sum(rows.values()) - rows[name]
            metrics["auc"] = with_interval(auc["value"], 0, totals, CONFIDENCE)


def _from_2(old: Entries) -> Entries:
    """Format 2 has the entries of `fit` at the top, names the positive class, and has other summaries."""
    fit = {key: old.pop(key) for key in ("density", "cutoff", "tuning", "centres", "spreads")}
    if ranges := old.pop("ranges"):
        fit["ranges"] = ranges
    old["exposes_rows"] = fit["density"]["type"] == "mixture"
    fit["density"] = _density_of_2(fit["density"])
    old["aliases"]["columns"] |= {
        each["name"]: each["aliases"] for each in old["features"] if each["aliases"]
    }
    if old["validation"] and isinstance(summaries := old["validation"]["evidence"], list):
        for summary in filter(None, summaries):
            counts = {key: summary.pop(key) for key in ("positives", "negatives")}
            summary |= {"ranking": {"scores": summary.pop("edges"), **counts}, **summary.pop("statistics")}
    return old | {"fit": fit, "positive": old["positive"] and old["classes"].index(old["positive"])}


def _density_of_2(old: Entries) -> Entries:
    """Format 2 has a type of density for each form of covariance, and one for mixtures."""
    parameters = old["parameters"]
    if old["type"] != "mixture":
        covariances = parameters["variances" if old["type"] == "diagonal" else "covariances"]
        return {
            "members": [{"means": parameters["means"], "covariances": covariances}],
            "transform": old["transform"],
        }
    pairs = zip(map(_member_of_2, parameters["members"]), parameters["says"], strict=True)
    members, weights = zip(*sorted(pairs, key=lambda pair: "mixtures" in pair[0]), strict=True)
    classes, width = np.shape(members[0]["means"])
    pooling = {"weights": [weights] * 2, "intercepts": [[0] * classes] * 2, "shares": [1 / width] * width}
    return {"members": members, "transform": old["transform"], "pooling": pooling}


@np.errstate(all="ignore")
def _member_of_2(old: Entries) -> Entries:
    """Its components are of standardised columns, and have counts of rows in place of weights.

    A covariance matrix is given as its lower triangle, and the member's score is the mean over its mixtures.
    """
    centres, spreads, counts = (np.array(old[key], float) for key in ("centres", "spreads", "counts"))
    if "triangles" in old:
        rows, columns = np.tril_indices(len(centres))
        covariances = np.empty(
            (len(triangles := np.array(old["triangles"], float)), len(centres), len(centres))
        )
        covariances[:, rows, columns] = covariances[:, columns, rows] = triangles
        covariances *= np.outer(spreads, spreads)
    else:
        covariances = np.array(old["variances"], float) * spreads**2
    means, sizes = centres + np.array(old["means"], float) * spreads, np.array(old["sizes"], np.intp)
    member = {
        "means": means.tolist(),
        "covariances": covariances.tolist(),
        "is_transformed": old["is_transformed"],
    }
    if sizes.sum() != len(counts):
        raise ValueError("a mixture's sizes must count its components")
    weights = counts / np.repeat(np.add.reduceat(counts, np.cumsum(sizes) - sizes), sizes, axis=0)
    if np.array_equal(weights, np.eye(counts.shape[1])):
        return member
    return member | {
        "mixtures": {"sizes": sizes.tolist(), "weights": weights.tolist(), "power": 1 / len(sizes)}
    }


_STEPS: list[Callable[[Entries], Entries]] = [_from_1, _from_2]
