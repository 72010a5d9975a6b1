"""Judge a model, a score against a threshold, or ready-made predictions, on a labelled file."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import InputError, Remedy
from gdaserve.gaussian.decisions import decide
from gdaserve.metrics.assessment import assess
from gdaserve.metrics.curve import ScaleOf
from gdaserve.metrics.ranking import Ranking, rank
from gdaserve.metrics.results import Curve
from gdaserve.models.accounting import Resources
from gdaserve.models.folder import Catalog
from gdaserve.models.labelled import Request, Scorer, read_labelled
from gdaserve.models.model import Model
from gdaserve.operations.columns import read_columns
from gdaserve.operations.curves import backwards_note, trace
from gdaserve.operations.options import CurveOptions, EvaluateOptions
from gdaserve.operations.predictor import Predictor, identify, needs_positive
from gdaserve.operations.schemas import Basis, Evaluation
from gdaserve.phrases import names
from gdaserve.tables.wanted import Source


class Evaluated(NamedTuple):
    """`curves` makes those for the pictures of a report, and `model` is what that report describes."""

    evaluation: Evaluation
    curves: Callable[[], list[Curve]]
    model: Model | None = None


def evaluate(catalog: Catalog, source: Source, options: EvaluateOptions, resources: Resources) -> Evaluated:
    options.at_most_one("model", "score", "predicted")
    if options.score is None:
        options.refuse("direction", "keep", when="without 'score'")
    if options.given("score", "predicted"):
        return _judge_column(catalog, source, options, resources)
    return _judge_model(catalog, source, options, resources)


def _judge_model(
    catalog: Catalog, source: Source, options: EvaluateOptions, resources: Resources
) -> Evaluated:
    model = catalog.get(options.model)
    predictor = Predictor.of(model, options)
    positive = predictor.rule.positive
    if positive is None and options.prevalence is not None:
        raise needs_positive(model, "A prevalence")
    request = Request(
        target=model.aliases.column(options.target or model.target),
        guide=model,
        scorers=[Scorer(model, predictor.priors)],
        **options.reading(),
    )
    file = read_labelled(source, request, resources)
    log_odds = file.log_odds[0]
    ranking = None if positive is None else rank(log_odds[:, positive], file.actual == positive)
    assessment = assess(
        model.classes,
        file.actual,
        decide(log_odds, predictor.rule),
        positive=positive,
        confidence=options.level,
        prevalence=options.prevalence,
        log_odds=log_odds,
        ranking=ranking,
    )

    basis = _basis(options, request.target.name)
    basis |= predictor.basis()
    evaluation: Evaluation = {
        "model": identify(model),
        "positive": model.class_name(positive),
        "basis": basis,
        "rows": file.rows,
        **assessment,
        "notes": file.notes,
    }
    if ranking is None:
        return Evaluated(
            evaluation, partial(_curves_by_class, model.classes, log_odds, file.actual, options), model
        )
    return Evaluated(evaluation, partial(_curves, {model.name: ranking}, "log-odds", options), model)


def _judge_column(
    catalog: Catalog, source: Source, options: EvaluateOptions, resources: Resources
) -> Evaluated:
    options.refuse("threshold_log_odds", "costs", when="without a model")
    if options.predicted:
        options.refuse("threshold", when="to ready-made predictions")
    elif options.threshold is None:
        raise InputError(
            "A score is judged against a threshold, and its ROC curve recommends one.",
            Remedy("give it with {}", "threshold"),
        )
    scores = [options.score] if options.score else []
    options.directions(scores)
    judged = read_columns(catalog, source, options, resources, scores=scores, predicted=options.predicted)
    classes, positive, notes = list(judged.classes), judged.positive, judged.file.notes
    basis = _basis(options, judged.target)
    direction = options.direction_of(options.score or "")
    rankings = {}
    if positive is None and options.prevalence is not None:
        raise InputError(
            f"A prevalence needs a class of interest among {names(classes, 20)}.",
            Remedy("name one with {}", "positive"),
        )
    if positive is not None and len(classes) != 2 and (options.score or len(classes) == 1):
        judged.labels[:] = [(column == positive).astype(np.int16) for column in judged.labels]
        classes, positive = [f"not {classes[positive]}", classes[positive]], 1
    if options.score and options.threshold is not None and positive is not None:
        basis["direction"] = direction
        sign = 1 if direction == "higher" else -1
        score = sign * judged.file.scores[0]
        judged.labels.append(np.where(score > sign * options.threshold, positive, 1 - positive))
        rankings[options.score] = rank(score, judged.labels[0] == positive)
    assessment = assess(
        classes,
        *judged.labels,
        positive=positive,
        confidence=options.level,
        prevalence=options.prevalence,
        ranking=next(iter(rankings.values()), None),
    )
    evaluation: Evaluation = {
        "model": None,
        "positive": None if positive is None else classes[positive],
        "basis": basis,
        "rows": judged.file.rows,
        **assessment,
        "notes": notes,
    }
    if options.score:
        notes += backwards_note(options.score, assessment["metrics"]["auc"], direction)
    return Evaluated(evaluation, partial(_curves, rankings, direction, options))


def _basis(options: EvaluateOptions, target: str) -> Basis:
    basis = Basis(target=target, confidence=options.level)
    for key in ("score", "predicted", "threshold", "threshold_log_odds", "prevalence"):
        if (value := getattr(options, key)) is not None:
            basis[key] = value
    return basis


def _curves(rankings: Mapping[str, Ranking], scale_of: ScaleOf, options: EvaluateOptions) -> list[Curve]:
    drawn = CurveOptions(confidence=options.confidence)
    return [
        trace(name, ranking, scale_of, drawn) for name, ranking in rankings.items() if all(ranking.totals())
    ]


def _curves_by_class(
    classes: tuple[str, ...], log_odds: Floats, actual: Ints, options: EvaluateOptions
) -> list[Curve]:
    rankings = {name: rank(log_odds[:, at], actual == at) for at, name in enumerate(classes)}
    return _curves(rankings, "log-odds", options)
