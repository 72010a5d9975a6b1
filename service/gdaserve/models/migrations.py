"""Bringing the entries of a fitted file from each released format to the next."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from gdaserve.gaussian.ranges import Ranges
from gdaserve.gaussian.transform import PowerTransform
from gdaserve.metrics.delong import with_interval
from gdaserve.metrics.results import CONFIDENCE
from gdaserve.models.fitted_file import summary_entry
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
        validation["evidence"] = [summary and summary_entry(summary) for summary in summaries]
        positive = None if old["positive"] is None else old["classes"].index(old["positive"])
        blur(validation["assessment"], actual, log_odds, positive, width)
    _widen_aucs(validation["assessment"], old["positive"])
    for notes in (old["notes"], validation["notes"]):
        notes[:] = [re.sub(r"^The point in '.*?' ", "The point ", note) for note in notes]
    aliases = old["aliases"]["columns"]
    features = [
        {"name": name, "type": "number", "aliases": aliases.pop(name, [])} for name in old["features"]
    ]
    new = {"source": old["version"], "features": features, "ranges": _ranges(old), "density": _density(old)}
    return {key: old[key] for key in old.keys() - {"means", "covariances", "transform"}} | new


def _ranges(old: Entries) -> Entries:
    covariances = np.array(old["covariances"], float)
    variances = covariances if covariances.ndim == 2 else np.diagonal(covariances, axis1=1, axis2=2)
    transform = old["transform"] and PowerTransform(**{k: np.array(v) for k, v in old["transform"].items()})
    with np.errstate(all="ignore"):
        ranges = Ranges.of_normals(np.array(old["means"]), variances, transform, np.array(old["centres"]))
    return {key: value if value is None else value.tolist() for key, value in vars(ranges).items()}


def _density(old: Entries) -> Entries:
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


_STEPS: list[Callable[[Entries], Entries]] = [_from_1]
