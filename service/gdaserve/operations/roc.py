"""Curves for models and score columns, and their comparison: on a file, or on the models' own validation."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import InputError, Remedy
from gdaserve.gaussian.decisions import log_odds
from gdaserve.metrics.assessment import ScaleOf
from gdaserve.metrics.auc import NEEDS_BOTH, compare
from gdaserve.metrics.intervals import Members, undefined
from gdaserve.metrics.ranking import Ranking, rank
from gdaserve.metrics.results import Comparison, Curve, NoCurve
from gdaserve.metrics.summary import Summary
from gdaserve.models.accounting import Resources, Rows
from gdaserve.models.catalog import Catalog
from gdaserve.models.labelled import Labelled, Request, Scorer, read_labelled
from gdaserve.models.model import Model, TestScores, Validation
from gdaserve.operations.columns import column_of, read_columns
from gdaserve.operations.curves import backwards_note, trace
from gdaserve.operations.options import MAX_CURVES, CurveOptions, RocOptions
from gdaserve.operations.predictor import needs_positive, positive_of, priors_of
from gdaserve.operations.schemas import Roc
from gdaserve.operations.subgroups import SubgroupRoc, compare_subgroups, unassigned
from gdaserve.phrases import names, quote, shorten
from gdaserve.tables.wanted import Source


class _Entrant(NamedTuple):
    name: str
    scale_of: ScaleOf
    version: str | None = None


class _Cases(NamedTuple):
    """The rows of a file, with each entrant's scores turned so that higher means positive."""

    scores: list[Floats]
    is_positive: Flags
    subjects: Ints | None

    def only(self, rows: Ints) -> "_Cases":
        subjects = None if self.subjects is None else self.subjects[rows]
        return _Cases([score[rows] for score in self.scores], self.is_positive[rows], subjects)

    def rankings(self) -> Iterator[Ranking]:
        return (rank(score, self.is_positive, self.subjects) for score in self.scores)


def roc_of_file(catalog: Catalog, source: Source, options: RocOptions, resources: Resources) -> Roc:
    _check_format(options)
    columns = options.score or []
    if not columns:
        options.refuse("direction", when="without 'score'")
    settled = options.directions(columns)
    models = _models(catalog, options) if options.model or not columns else []
    if twins := [model.name for model in models if model.name in columns]:
        raise InputError(
            f"{quote(twins[0])} names both a model and a score.",
            Remedy("rename the column with {}", "columns"),
        )
    if models:
        positive, classes = _positive(models, options), models[0].classes
        request = Request(
            target=models[0].aliases.column(options.target or _target(models)),
            reference_model=models[0],
            scorers=[Scorer(model, priors_of(model, options)) for model in models],
            scores=[column_of(column, models[0]) for column in columns],
            **options.reading(),
        )
        file = read_labelled(source, request, resources)
        name, is_positive = classes[positive], file.actual == positive
        scores = [odds[:, positive] for odds in file.log_odds]
    else:
        judged = read_columns(catalog, source, options, resources, scores=columns)
        file, scores = judged.file, []
        name, is_positive = judged.classes[judged.positive or 0], judged.labels[0] == judged.positive
    entrants = [*map(_entrant, models), *(_Entrant(name, options.direction_of(name)) for name in columns)]
    for column, score in zip(columns, file.scores, strict=True):
        scores.append(score if options.direction_of(column) == "higher" else -score)
    _check_both(is_positive, name)
    if len(entrants) * len(file.subgroups) > MAX_CURVES:
        raise InputError(
            f"{len(entrants)} curves for each of {len(file.subgroups)} subgroups are more than the limit of "
            f"{MAX_CURVES} in all.",
            "ask for fewer at a time",
        )
    cases, curves = _Cases(scores, is_positive, file.subjects), []
    for entrant, ranking in zip(entrants, cases.rankings(), strict=True):
        curves.append(_trace(entrant, ranking, options))
    comparisons = _compare(curves, scores, is_positive, options, ranking.members)
    roc = _roc(name, file.rows, curves, comparisons, file.notes, options)
    if options.by:
        roc["by"], roc["unassigned"] = options.by, unassigned(file)
        _add_subgroups(roc, entrants, cases, file, options)
    for curve in curves:
        name, other_way = curve["name"], "higher" if curve["direction"] == "lower" else "lower"
        if name in file.overlaps:
            curve["overlap"] = file.overlaps[name]
            _withhold(roc, name, f"{quote(name)} was fitted on some of these rows, so it is not tested.")
        elif name in columns and name not in settled and curve["auc"].get("upper", 1) < 0.5:
            # A test against a score that is the wrong way round would only find that it is.
            reason = f"{quote(name)} ranks positive rows below the others, so it is not tested."
            _withhold(roc, name, f"{reason} Give it its own direction: {shorten(name)}:{other_way}.")
    return roc


def _add_subgroups(
    roc: Roc, entrants: Sequence[_Entrant], cases: _Cases, file: Labelled, options: CurveOptions
) -> None:
    roc["subgroups"], rankings = {}, {}
    for value, subgroup in file.subgroups.items():
        own = cases.only(subgroup.chosen)
        ranked = rankings[value] = list(own.rankings())
        answer = roc["subgroups"][value] = SubgroupRoc(
            positive=roc["positive"],
            confidence=options.level,
            rows=subgroup.rows,
            curves=[],
            comparisons=[],
            notes=[],
        )
        if all(ranked[0].totals()):
            curves = [
                _trace_subgroup(*pair, options, answer["notes"])
                for pair in zip(entrants, ranked, strict=True)
            ]
            answer["curves"] += curves
            answer["comparisons"] = _compare(curves, own.scores, own.is_positive, options, ranked[0].members)
        else:
            answer["curves"] += [_no_curve(whole, *ranked[0].totals()) for whole in roc["curves"]]
            roc["notes"].append(
                f"The subgroup {quote(value)} has rows of one class only, so it has no curve."
            )
    for at, entrant in enumerate(entrants):
        of_entrant = {value: ranked[at] for value, ranked in rankings.items()}
        roc["comparisons"] += compare_subgroups(entrant.name, of_entrant, options.level)


def _trace_subgroup(entrant: _Entrant, ranking: Ranking, options: CurveOptions, notes: list[str]) -> Curve:
    """A goal that the whole can meet may be out of one subgroup's reach."""
    try:
        return _trace(entrant, ranking, options)
    except InputError as error:
        notes.append(f"{error.cause} The threshold for {quote(entrant.name)} is Youden's instead.")
        return _trace(
            entrant, ranking, options.model_copy(update={"min_sensitivity": None, "min_specificity": None})
        )


def _no_curve(whole: Curve, positives: int, negatives: int) -> NoCurve:
    return NoCurve(
        name=whole["name"],
        source=whole["source"],
        direction=whole["direction"],
        positives=positives,
        negatives=negatives,
        auc=undefined(NEEDS_BOTH),
        partial_auc=None,
        average_precision=None,
        best=None,
        points=None,
        precision_recall=None,
        histogram=None,
    )


def _withhold(roc: Roc, name: str, reason: str) -> None:
    """Take back the tests between this curve and others, in the whole and in the subgroups."""
    for comparisons in (
        roc["comparisons"],
        *(part["comparisons"] for part in roc.get("subgroups", {}).values()),
    ):
        for comparison in comparisons:
            if "curve" not in comparison and name in (comparison["a"], comparison["b"]):
                comparison["lower"] = comparison["upper"] = comparison["z"] = comparison["p_value"] = None
                comparison["reason"] = reason


def roc_of_validation(catalog: Catalog, options: CurveOptions) -> Roc:
    _check_format(options)
    models = _models(catalog, options)
    positive = _positive(models, options)
    name = models[0].classes[positive]
    curves, notes, scores, tests = [], [], [], []
    validations = list(map(_validation, models))
    for model, validation in zip(models, validations, strict=True):
        evidence = validation.evidence
        source: Ranking | Summary | None
        if isinstance(evidence, TestScores):
            tests.append(evidence)
            scores.append(_under_priors(model, evidence, options)[:, positive])
            _check_both(evidence.actual == positive, name)
            source = rank(scores[-1], evidence.actual == positive)
            notes.append(f"{quote(model.name)} is judged on its test file.")
        else:
            when = f"to the validation of {quote(model.name)}, which keeps no row's own score"
            options.refuse("priors", "partial_specificity", when=when)
            source = evidence[positive]
            notes.append(f"{quote(model.name)} is judged by {validation.method}, at rounded thresholds.")
        if source is None:
            raise InputError(f"The validation of {quote(model.name)} lacks rows in or out of {quote(name)}.")
        curves.append(_trace(_entrant(model), source, options))
    comparisons = []
    if len(tests) == len(models) and all(_same_rows(test, tests[0]) for test in tests):
        comparisons = _compare(curves, scores, tests[0].actual == positive, options)
    elif len(models) > 1:
        notes.append(
            "The models have no test rows in common, so they are not compared, and 'rows' are those of the "
            "first. To compare them, judge them on one file."
        )
    return _roc(name, validations[0].rows, curves, comparisons, notes, options)


def _validation(model: Model) -> Validation:
    if model.validation is None:
        cause = f"The model {quote(model.name)} was fitted elsewhere, so it has no validation to draw."
        raise InputError(cause, "judge it on a labelled file")
    return model.validation


def _same_rows(one: TestScores, other: TestScores) -> bool:
    return one.digest == other.digest and np.array_equal(one.actual, other.actual)


def _under_priors(model: Model, test: TestScores, options: CurveOptions) -> Floats:
    if options.priors is None:
        return test.log_odds
    # A posterior over its prior is the density, but for a factor that all classes share.
    return log_odds(-np.logaddexp(0, -test.log_odds) - np.log(model.priors), priors_of(model, options))


def _check_format(options: CurveOptions) -> None:
    if options.format not in ("svg", "png"):
        options.refuse("plot", when="unless 'format' is svg or png")
    if options.format in (None, "json"):
        return
    shown = "csv" if options.format == "csv" else options.plot or "roc"
    options.refuse("partial_specificity", when="unless 'format' is json")
    if shown not in ("roc", "precision-recall") and options.bands:
        options.refuse("bands", when="to the points alone, a histogram or a calibration plot")
    if shown != "histogram":
        options.refuse("axis", when="without a histogram")
    if shown in ("csv", "calibration"):
        options.refuse("min_sensitivity", "min_specificity", when="where no threshold is recommended")
    if shown == "csv":
        options.refuse("confidence", when="to the points alone")


def _models(catalog: Catalog, options: CurveOptions) -> list[Model]:
    models = [catalog.get(name) for name in options.model] if options.model else [catalog.get(None)]
    options.pin(*models)
    for model in models:
        if model.classes != models[0].classes:
            raise InputError(
                f"The models {names([models[0].name, model.name])} differ in classes.", "ask for each alone"
            )
    return models


def _positive(models: Sequence[Model], options: CurveOptions) -> int:
    choices = {positive_of(model, options) for model in models}
    if len(choices) > 1:
        raise InputError(
            f"The models differ in their positive class, among {names(models[0].classes, 20)}.",
            Remedy("name it with {}", "positive"),
        )
    if (positive := choices.pop()) is None:
        raise needs_positive(models[0], "A ROC curve")
    return positive


def _target(models: Sequence[Model]) -> str:
    if len(targets := list(dict.fromkeys(model.target for model in models))) > 1:
        raise InputError(
            f"The models differ in their label column: {names(targets)}.",
            Remedy("name one with {}", "target"),
        )
    return targets[0]


def _check_both(is_positive: Flags, name: str) -> None:
    if is_positive.all() or not is_positive.any():
        raise InputError(
            f"{'Every' if is_positive.any() else 'No'} row is {quote(name)}, and a ROC curve needs rows both "
            "in and out of the positive class.",
            "add such rows",
            "evaluate the file instead",
        )


def _entrant(model: Model) -> _Entrant:
    return _Entrant(model.name, "log-odds", model.version)


def _trace(entrant: _Entrant, source: Ranking | Summary, options: CurveOptions) -> Curve:
    curve = trace(entrant.name, source, entrant.scale_of, options)
    if entrant.version:
        curve["version"] = entrant.version
    return curve


def _compare(
    curves: Sequence[Curve],
    scores: Sequence[Floats],
    is_positive: Flags,
    options: CurveOptions,
    members: Members | None = None,
) -> list[Comparison]:
    if len(curves) == 1:
        return []
    return compare([curve["name"] for curve in curves], scores, is_positive, options.level, members)


def _roc(
    positive: str,
    rows: Rows,
    curves: list[Curve],
    comparisons: list[Comparison],
    notes: list[str],
    options: CurveOptions,
) -> Roc:
    for curve in curves:
        scale_of: ScaleOf = "log-odds" if curve["source"] == "model" else curve["direction"]
        notes += backwards_note(curve["name"], curve["auc"], scale_of)
        if options.bands and "band" not in curve:
            notes.append(f"{quote(curve['name'])} has no band. {curve['intervals']['partial_auc']['reason']}")
    return Roc(
        positive=positive,
        confidence=options.level,
        rows=rows,
        curves=curves,
        comparisons=comparisons,
        notes=notes,
    )
