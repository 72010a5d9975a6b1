"""The entries of a fitted file. Every later release has to open what this one writes."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from gdaserve.arrays import Floats
from gdaserve.gaussian.densities import Densities
from gdaserve.gaussian.fitting import Fit, Tuning
from gdaserve.gaussian.kinds import Kind
from gdaserve.gaussian.ranges import LEVELS, Ranges
from gdaserve.gaussian.transform import PowerTransform
from gdaserve.metrics.ranking import Ranking
from gdaserve.metrics.results import Assessment
from gdaserve.metrics.summary import Summary
from gdaserve.models.fields import Schema
from gdaserve.models.model import Model, TestScores, Validation
from gdaserve.models.rows import Rows
from gdaserve.models.spec import Aliases

FORMAT = 2


class SummaryEntry(Schema):
    edges: list[float]
    positives: list[NonNegativeInt]
    negatives: list[NonNegativeInt]
    statistics: dict[str, float | None]


class TestEntry(Schema):
    digest: str
    actual: list[NonNegativeInt]
    log_odds: list[list[float]]


class ValidationEntry(Schema):
    method: str
    rows: Rows
    notes: list[str]
    assessment: Assessment
    evidence: TestEntry | list[SummaryEntry | None]


class RangesEntry(Schema):
    lows: list[list[float]]
    highs: list[list[float]]
    medians: list[float]
    fences: list[list[float]] | None


class ModelFile(Schema):
    source: str
    version: Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
    kind: Kind
    features: Annotated[list[str], Field(min_length=1)]
    classes: Annotated[list[str], Field(min_length=2)]
    positive: str | None
    priors: list[PositiveFloat]
    counts: list[PositiveInt]
    file: str
    target: str
    layout: list[str]
    left_out: dict[str, str]
    notes: list[str]
    aliases: Aliases
    tuning: Tuning | None
    cutoff: PositiveFloat
    centres: list[float]
    spreads: list[PositiveFloat]
    ranges: RangesEntry
    example: list[float]
    transform: dict[str, list[float]] | None
    means: list[list[float]]
    covariances: list[list[list[float]]] | list[list[float]]  # matrices, or only their diagonals
    validation: ValidationEntry


def from_model(model: Model) -> dict[str, Any]:
    """The entries, with arrays left as they are for the JSON writer."""
    fit, validation = model.fit, model.validation
    transform = fit.densities.transform
    evidence = validation.evidence
    covariances = fit.densities.covariances
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    diagonal = np.count_nonzero(covariances) == variances.size
    entries = {
        "positive": model.class_name(model.positive),
        "aliases": model.aliases.model_dump(),
        "tuning": fit.tuning and asdict(fit.tuning),
        "transform": transform and _arrays(transform, [field.name for field in fields(transform)]),
        **_arrays(fit, ["centres", "spreads"]),
        **_arrays(fit.densities, ["means"]),
        "covariances": np.ascontiguousarray(variances if diagonal else covariances),
        "cutoff": fit.cutoff,
        "ranges": {
            key: value if value is None else value.tolist() for key, value in vars(fit.ranges).items()
        },
        "validation": vars(validation)
        | {
            "evidence": {"digest": evidence.digest, **_arrays(evidence, ["actual", "log_odds"])}
            if isinstance(evidence, TestScores)
            else [summary and summary_entry(summary) for summary in evidence]
        },
    }
    return {key: entries[key] if key in entries else getattr(model, key) for key in ModelFile.model_fields}


def _arrays(owner: object, keys: Sequence[str]) -> dict[str, Any]:
    return {key: np.ascontiguousarray(getattr(owner, key)) for key in keys}


def summary_entry(summary: Summary) -> dict[str, Any]:
    statistics = {field.name: getattr(summary, field.name) for field in fields(summary)}
    ranking = statistics.pop("ranking")
    return {
        "edges": ranking.scores.tolist(),
        "positives": ranking.positives.tolist(),
        "negatives": ranking.negatives.tolist(),
        "statistics": statistics,
    }


def to_model(name: str, file: ModelFile) -> Model:
    """A ValueError says which entries do not fit together."""
    classes, features = len(file.classes), len(file.features)
    _require(len(set(file.features)) == features and len(set(file.classes)) == classes, "a name comes twice")
    _require(file.positive in file.classes or (file.positive is None and classes > 2), "no class is positive")
    priors = _shaped("priors", file.priors, classes)
    _require(abs(priors.sum() - 1) < 1e-9, "the priors do not sum to 1")
    transform = None
    if file.transform is not None:
        _require(set(file.transform) == {field.name for field in fields(PowerTransform)}, "bad transform")
        transform = PowerTransform(
            **{key: _shaped(key, row, features) for key, row in file.transform.items()}
        )
    matrices = 1 if len(file.covariances) == 1 else classes
    _require(file.kind != "lda" or (matrices == 1 and not transform), "an lda has one covariance")
    covariances = np.array(file.covariances)
    if covariances.shape == (matrices, features):
        covariances = covariances[:, :, None] * np.eye(features)
    densities = Densities(_shaped("means", file.means, classes, features), covariances, transform)
    return Model(
        name=name,
        version=file.version,
        source=file.source,
        kind=file.kind,
        features=tuple(file.features),
        classes=tuple(file.classes),
        positive=None if file.positive is None else file.classes.index(file.positive),
        priors=priors,
        counts=_shaped("counts", file.counts, classes).astype(np.int64),
        fit=Fit(
            densities=densities,
            cutoff=file.cutoff,
            tuning=file.tuning,
            centres=_shaped("centres", file.centres, features),
            spreads=_shaped("spreads", file.spreads, features),
            ranges=Ranges(
                _shaped("lows", file.ranges.lows, len(LEVELS), features),
                _shaped("highs", file.ranges.highs, len(LEVELS), features),
                _shaped("medians", file.ranges.medians, features),
                _shaped("fences", file.ranges.fences, 2, features) if file.ranges.fences else None,
            ),
        ),
        file=file.file,
        target=file.target,
        layout=tuple(file.layout),
        left_out=file.left_out,
        notes=file.notes,
        aliases=file.aliases,
        example=_shaped("example", file.example, features),
        validation=_validation(file.validation, classes),
    )


def _validation(entry: ValidationEntry, classes: int) -> Validation:
    evidence: TestScores | list[Summary | None]
    if isinstance(entry.evidence, TestEntry):
        actual = entry.evidence.actual
        _require(max(actual, default=classes) < classes, "a test row has no class")
        log_odds = _shaped("log_odds", entry.evidence.log_odds, len(actual), classes)
        evidence = TestScores(entry.evidence.digest, np.array(actual, np.int16), log_odds)
    else:
        _require(len(entry.evidence) == classes, "a class has no summary")
        evidence = [_summary(summary) if summary else None for summary in entry.evidence]
    return Validation(entry.method, entry.rows, entry.notes, entry.assessment, evidence)


def _summary(entry: SummaryEntry) -> Summary:
    edges = np.array(entry.edges)
    _require(bool((edges[:-1] < edges[1:]).all()), "a summary's edges are out of order")
    positives, negatives = _shaped("summary", [entry.positives, entry.negatives], 2, len(edges)).astype(
        np.int64
    )
    statistics: dict[str, Any] = entry.statistics
    try:
        return Summary(Ranking(edges, positives, negatives), **statistics)
    except TypeError:
        raise ValueError("a summary has the wrong statistics") from None


def _shaped(key: str, values: Sequence[object], *shape: int) -> Floats:
    array = np.array(values, np.float64)
    _require(array.shape == shape, f"'{key}' has the shape {array.shape}, not {shape}")
    return array


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
