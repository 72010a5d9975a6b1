"""Judge a model, a score against a threshold, or ready-made predictions, on a labelled file."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import InputError, Remedy
from gdaserve.gaussian.decisions import decide
from gdaserve.metrics.assessment import ScaleOf, assess
from gdaserve.metrics.ranking import Ranking, rank
from gdaserve.metrics.results import Curve
from gdaserve.models.accounting import Resources, Rows
from gdaserve.models.catalog import Catalog
from gdaserve.models.labelled import Labelled, Request, Scorer, read_labelled
from gdaserve.models.model import Model
from gdaserve.operations.columns import read_columns
from gdaserve.operations.curves import backwards_note, confused_note, trace
from gdaserve.operations.options import MAX_CURVES, CurveOptions, EvaluateOptions
from gdaserve.operations.predictor import Predictor, identify, needs_positive
from gdaserve.operations.schemas import Basis, Evaluation
from gdaserve.operations.subgroups import compare_subgroups, labelled, unassigned
from gdaserve.phrases import names
from gdaserve.tables.wanted import Source


class Evaluated(NamedTuple):
    """`curves` makes those for the pictures of a report, and `model` is what that report describes.

    The subgroups' curves come after those of the whole, and each has its `subgroup`.
    """

    evaluation: Evaluation
    curves: Callable[[], list[Curve]]
    model: Model | None = None


class _Cases(NamedTuple):
    """The rows to judge. `scores` rank the positive class, under `name`."""

    classes: Sequence[str]
    positive: int | None
    actual: Ints
    predicted: Ints
    subjects: Ints | None
    name: str
    scale_of: ScaleOf
    scores: Floats | None
    log_odds: Floats | None = None

    def only(self, rows: Ints) -> "_Cases":
        taken: dict[str, Any] = {
            key: each[rows] for key, each in self._asdict().items() if isinstance(each, np.ndarray)
        }
        return self._replace(**taken)

    def ranking(self) -> Ranking | None:
        return None if self.scores is None else rank(self.scores, self.actual == self.positive, self.subjects)


_Drawn = dict[str | None, tuple[_Cases, Ranking | None]]  # the whole under None, then each subgroup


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
        reference_model=model,
        scorers=[Scorer(model, predictor.priors)],
        **options.reading(),
    )
    file = read_labelled(source, request, resources)
    log_odds = file.log_odds[0]
    scores = None if positive is None else log_odds[:, positive]
    predicted = decide(log_odds, predictor.rule)
    cases = _Cases(
        model.classes,
        positive,
        file.actual,
        predicted,
        file.subjects,
        model.name,
        "log-odds",
        scores,
        log_odds,
    )
    basis = _basis(options, request.target.name)
    basis |= predictor.basis()
    return _judge(cases, file, basis, options, model)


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
    classes, positive, file = list(judged.classes), judged.positive, judged.file
    basis = _basis(options, judged.target)
    direction = options.direction_of(options.score or "")
    score = None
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
        score = sign * file.scores[0]
        judged.labels.append(np.where(score > sign * options.threshold, positive, 1 - positive))
    actual, predicted = judged.labels
    cases = _Cases(classes, positive, actual, predicted, file.subjects, options.score or "", direction, score)
    return _judge(cases, file, basis, options)


def _judge(
    cases: _Cases, file: Labelled, basis: Basis, options: EvaluateOptions, model: Model | None = None
) -> Evaluated:
    def answer(cases: _Cases, ranking: Ranking | None, rows: Rows, notes: list[str]) -> Evaluation:
        assessment = assess(
            cases.classes,
            cases.actual,
            cases.predicted,
            positive=cases.positive,
            confidence=options.level,
            prevalence=options.prevalence,
            log_odds=cases.log_odds,
            ranking=ranking,
            subjects=cases.subjects,
        )
        if model and "by_class" in assessment:
            notes += confused_note(assessment["by_class"])
        elif model or options.score:
            notes += backwards_note(cases.name, assessment["metrics"]["auc"], cases.scale_of)
        return {
            "model": identify(model) if model else None,
            "positive": None if cases.positive is None else cases.classes[cases.positive],
            "basis": basis,
            "rows": rows,
            **assessment,  # type: ignore[typeddict-item]
            "notes": notes,
        }

    ranking = cases.ranking()
    evaluation = answer(cases, ranking, file.rows, file.notes)
    if model and model.name in file.overlaps:
        evaluation["overlap"] = file.overlaps[model.name]
    drawn: _Drawn = {None: (cases, ranking)}
    if options.by:
        subgroups, rankings = {}, {}
        for value, subgroup in file.subgroups.items():
            own = cases.only(subgroup.chosen)
            drawn[value] = own, (ranking := own.ranking())
            subgroups[value] = answer(own, ranking, subgroup.rows, [])
            if ranking:
                rankings[value] = ranking
        evaluation["subgroups"], evaluation["unassigned"] = subgroups, unassigned(file)
        evaluation["comparisons"] = compare_subgroups(cases.name, rankings, options.level)
    return Evaluated(evaluation, partial(_curves, drawn, options), model)


def _basis(options: EvaluateOptions, target: str) -> Basis:
    basis = Basis(target=target, confidence=options.level)
    for key in ("score", "predicted", "threshold", "threshold_log_odds", "prevalence", "by", "group"):
        if (value := getattr(options, key)) is not None:
            basis[key] = value
    return basis


def _curves(drawn: _Drawn, options: EvaluateOptions) -> list[Curve]:
    """Without a positive class a model has a curve for each class, and its subgroups only if they are few."""
    settings, curves = CurveOptions(confidence=options.confidence), list[Curve]()
    for value, (cases, ranking) in drawn.items():
        rankings = {cases.name: ranking} if ranking else {}
        has_room = value is None or len(drawn) * len(cases.classes) <= MAX_CURVES
        if not ranking and cases.log_odds is not None and has_room:
            rankings = {
                name: rank(cases.log_odds[:, at], cases.actual == at, cases.subjects)
                for at, name in enumerate(cases.classes)
            }
        own = [
            trace(name, each, cases.scale_of, settings)
            for name, each in rankings.items()
            if all(each.totals())
        ]
        curves += own if value is None else [labelled(curve, options.by or "", value) for curve in own]
    return curves
