"""What the service says about its models."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache

from gdaserve.arrays import Floats
from gdaserve.metrics.results import CONFIDENCE
from gdaserve.models.catalog import Catalog, builtin
from gdaserve.models.data_sets import Origin
from gdaserve.models.model import Model, TestScores
from gdaserve.operations.options import DecisionOptions
from gdaserve.operations.predictor import Predictor, identify
from gdaserve.operations.schemas import Card, CardValidation, Chosen, MixtureMember, ModelList, ModelSummary

SAMPLE_FILE = "wdbc_test.csv"


def list_models(catalog: Catalog) -> ModelList:
    default = catalog.default.name if catalog.default else None
    return {"default": default, "models": [_summary(model) for model in catalog.models.values()]}


def covariance_rows(model: Model) -> Iterator[tuple[str, Iterator[Floats]]]:
    """The card's `covariances`: each matrix's name and its rows, which a diagonal model makes as they go."""
    matrices = [] if model.is_partial else model.fit.density.covariance_rows()
    return zip(model.classes if len(matrices) > 1 else ["pooled"], matrices, strict=False)


def card(model: Model) -> Card:
    """All but the covariances, which can run to millions of numbers."""
    density, counts = model.fit.density, model.counts
    columns = [name for feature in model.inputs for name in feature.density_columns]

    def by_feature(values: Floats) -> dict[str, float]:
        return dict(zip(columns, values.tolist(), strict=True))

    result: Card = {
        **_summary(model),  # type: ignore[typeddict-item]  # mypy wants the optional keys in here too
        "priors": _priors(model),
        "means": dict(zip(model.classes, map(by_feature, density.means), strict=True)),
        "atypical_distance": model.fit.cutoff**0.5,
        "training": {
            "file": model.file,
            "digest": model.digest,
            "release": model.release,
            "target": model.target,
            "rows": None if counts is None else int(counts.sum()),
            "counts": None if counts is None else dict(zip(model.classes, counts.tolist(), strict=True)),
            "left_out": dict(model.left_out),
            "notes": list(model.notes),
        },
        "validation": validation(model),
        "usual": _usual(model),
        "example": model.encoder.shown(model.example),
    }
    if model.encoder.texts:
        result["levels"] = {each.name: list(each.levels) for each in model.inputs if each.levels}
        result["pooled"] = [each.name for each in model.inputs if each.pool]
    if gaps := informative_gaps(model):
        result["informative_gaps"] = gaps
    if model.na_values:
        result["na_values"] = list(model.na_values)
    if decision := Predictor.of(model, DecisionOptions()).decision():
        result["decision"] = decision
    if model.selection:
        result["selection"] = model.selection
    if model.strengths:
        result["strengths"] = dict(model.strengths)
    if lines := model.discriminants(model.priors, model.positive):
        result["discriminants"] = [
            {"weights": by_feature(weights), "bias": bias}
            for weights, bias in zip(lines.weights.T, lines.bias.tolist(), strict=True)
        ]
    if tuning := model.fit.tuning:
        result["tuning"] = Chosen(blend=tuning.blend, shrinkage=tuning.shrinkage, transform=tuning.transform)
    if members := mixtures(model):
        result["mixtures"] = members
    if density.transform:
        result["transform"] = {key: by_feature(values) for key, values in asdict(density.transform).items()}
    evidence = model.validation and model.validation.evidence
    if isinstance(evidence, TestScores) and evidence.digest == _sample_digest():
        result["sample_file"] = f"static/{SAMPLE_FILE}"
    return result


def mixtures(model: Model) -> list[MixtureMember]:
    """The members that have a weight, if the model is a mixture."""
    if not (pooling := model.fit.density.pooling):
        return []
    return [
        MixtureMember(
            components=len(each.means), covariances=each.form, transform=each.is_transformed, say=weights[0]
        )
        for each, weights in zip(model.fit.density.members, pooling.weights.T.tolist(), strict=True)
        if any(weights)
    ]


def informative_gaps(model: Model) -> dict[str, dict[str, float]]:
    features = [model.inputs[at] for at in model.encoder.informative_gaps]
    return {each.name: dict(zip(model.classes, each.gap_shares, strict=True)) for each in features}


def validation(model: Model) -> CardValidation | None:
    if model.validation is None:
        return None
    result: CardValidation = {
        "method": model.validation.method,
        "model": identify(model),
        "positive": model.class_name(model.positive),
        "basis": {
            "target": model.target,
            "confidence": CONFIDENCE,
            **Predictor.of(model, DecisionOptions()).basis(),
        },
        "rows": model.validation.rows,
        **model.validation.assessment,  # type: ignore[typeddict-item]
        "notes": list(model.validation.notes),
    }
    return result


def _summary(model: Model) -> ModelSummary:
    return {
        **identify(model),
        "kind": model.kind,
        "features": list(model.features),
        "classes": list(model.classes),
        "positive": model.class_name(model.positive),
        **({"description": model.description} if model.description else {}),  # type: ignore[typeddict-item]
    }


def _usual(model: Model) -> dict[str, list[float]]:
    """For each number, the range that holds the middle 90% of every class, in round figures."""
    usual, ranges = {}, model.fit.ranges
    for feature, low, high in zip(
        model.inputs, ranges.lows[0].tolist(), ranges.highs[-1].tolist(), strict=True
    ):
        if not (feature.levels or model.is_partial) and 0 < high - low < math.inf:
            digits = 1 - math.floor(math.log10(high - low))
            # The quantiles were rounded outwards, which would give an amount a negative end.
            usual[feature.name] = [0.0 if -high / 15 < low <= 0 else round(low, digits), round(high, digits)]
    return usual


def _priors(model: Model) -> dict[str, float]:
    return dict(zip(model.classes, model.priors.tolist(), strict=True))


@cache
def _sample_digest() -> str:
    return Origin.of_path(builtin("data") / SAMPLE_FILE).digest()
