"""Fitting, predicting and judging in this process. Options are those of the service, as keyword arguments."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from gdaserve.errors import InputError, Remedy, in_file
from gdaserve.library import objects
from gdaserve.library.tabular import Table, as_frame, checked_options, in_python, predictions_frame
from gdaserve.models import model as fitted
from gdaserve.models.accounting import Resources
from gdaserve.models.catalog import Catalog, open_model
from gdaserve.models.data_sets import Origin, read_data_set
from gdaserve.models.file import save_model
from gdaserve.models.spec import FitSettings
from gdaserve.models.training import fit_model
from gdaserve.operations.cards import card
from gdaserve.operations.compare import compare as compare_kinds
from gdaserve.operations.evaluate import evaluate as evaluate_file
from gdaserve.operations.options import CurveOptions, EvaluateOptions, PredictOptions, RocOptions
from gdaserve.operations.predict import answer_blocks, predict_file, score_block
from gdaserve.operations.predictor import Predictor
from gdaserve.operations.roc import roc_of_file, roc_of_validation
from gdaserve.reports.fitted import summary
from gdaserve.reports.held_out import write_scores
from gdaserve.reports.wording import about
from gdaserve.tables.frames import Frame, plain_block

_RESOURCES = Resources()
_NO_OPTIONS = PredictOptions()


class Model:
    """A fitted classifier. `print` gives its summary and its validation."""

    def __init__(self, model: fitted.Model) -> None:
        self._model = model

    @cached_property
    def card(self) -> objects.Card:
        return objects.Card(**card(self._model))

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor.of(self._model, _NO_OPTIONS)

    @in_python()
    def predict(self, table: Table, **options: Any) -> pd.DataFrame:
        """A row for each row of `table`, on its index. The notes of the answer are in `attrs["notes"]`."""
        frame = as_frame(table, self._model.features)
        plain = not (options or isinstance(frame, Path)) and self._model.encoder.is_plain
        if block := plain and plain_block(frame, self._model.features):
            scored = score_block(self._predictor, block, block.numbers)
            answer = answer_blocks(self._predictor, [scored], _NO_OPTIONS, _RESOURCES.limits)
        else:
            with _origin(frame).open() as source:
                answer = predict_file(
                    _catalog(self), source, checked_options(PredictOptions, options), _RESOURCES
                )
        return predictions_frame(answer, None if isinstance(frame, Path) else frame.index)

    def evaluate(self, table: Table, **options: Any) -> objects.Evaluation:
        return evaluate(table, self, **options)

    def roc(self, table: Table | None = None, **options: Any) -> objects.Roc:
        """Without a table, the curve of the model's own validation."""
        return roc(table, self, **options)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted file, which `load` opens and `gdaserve serve` serves."""
        with in_file(Path(path)):
            save_model(self._model, Path(path))

    def __repr__(self) -> str:
        model = self._model
        return f"<gdaserve.Model {model.name!r}: {model.kind}, version {model.version}>"

    def __str__(self) -> str:
        return summary(self._model)

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))


@in_python()
def fit(
    table: Table,
    *,
    test: Table | None = None,
    name: str | None = None,
    scores: str | PathLike[str] | None = None,
    **settings: Any,
) -> Model:
    """Fit a DataFrame or a file, with the settings of a spec. Without a `name`, it takes its kind's.

    `scores` is a file to write the rows' held-out predictions to, as CSV.
    """
    if scores and any(
        isinstance(each, str | PathLike) and Path(each).resolve() == Path(scores).resolve()
        for each in (table, test)
    ):
        raise InputError(f"'scores' is {scores}, which this fit needs.", "name another file")
    on_scores = partial(write_scores, Path(scores)) if scores else None
    checked = FitSettings.checked(settings)
    data_set = read_data_set(_origin(as_frame(table)), checked, _RESOURCES)
    tested = None if test is None else _origin(as_frame(test))
    return Model(fit_model(name or checked.kind, data_set, checked, tested, _RESOURCES, on_scores=on_scores))


@in_python()
def compare(table: Table, **settings: Any) -> objects.Comparison:
    """Validate every kind on the same folds, with those settings of a fit that choose rows and features."""
    return objects.Comparison(
        **compare_kinds(_origin(as_frame(table)), FitSettings.checked(settings), _RESOURCES)
    )


def load(path: str | PathLike[str]) -> Model:
    """A fitted file, a spec, or a built-in model by its name."""
    return Model(open_model(str(path), _RESOURCES))


@in_python()
def evaluate(table: Table, model: Model | None = None, **options: Any) -> objects.Evaluation:
    """Judge a model, or a column named by `score` or `predicted`."""
    checked = checked_options(EvaluateOptions, options)
    if model is None and not checked.given("score", "predicted"):
        raise _nothing_to_judge()
    with _origin(frame := as_frame(table)).open() as source:
        answer, curves, judged = evaluate_file(_catalog(model), source, checked, _RESOURCES)
    file = frame.name if isinstance(frame, Path) else None
    return objects.Evaluation.of(answer, curves, about(card(judged) if judged else None, file, checked))


@in_python()
def roc(table: Table | None, model: Model | Sequence[Model] = (), **options: Any) -> objects.Roc:
    """Draw and compare the curves of models, and of the columns named by `score`."""
    models = [model] if isinstance(model, Model) else model
    catalog = _catalog(*models)
    if not models and options.get("score") is None:
        raise _nothing_to_judge()
    named = {"model": list(catalog.models) or None}
    if table is None:
        return objects.Roc(**roc_of_validation(catalog, checked_options(CurveOptions, options, **named)))
    with _origin(as_frame(table)).open() as source:
        checked = checked_options(RocOptions, options, **named)
        return objects.Roc(**roc_of_file(catalog, source, checked, _RESOURCES))


def _nothing_to_judge() -> InputError:
    return InputError("There is nothing to judge.", "give a model", Remedy("name a column with {}", "score"))


def _catalog(*models: Model | None) -> Catalog:
    if not all(isinstance(each, Model | None) for each in models):
        raise InputError("A model has to be a gdaserve.Model.", "open it with gdaserve.load")
    named: dict[str, fitted.Model] = {}
    for at, model in enumerate([each._model for each in models if each], 1):
        name = f"{model.name}-{at}" if model.name in named else model.name
        named[name] = model if name == model.name else replace(model, name=name)
    return Catalog.of(list(named.values()))


def _origin(table: pd.DataFrame | Path) -> Origin:
    if isinstance(table, Path):
        return Origin.of_path(table)
    frame = Frame(table)
    return Origin("a DataFrame", lambda: nullcontext(frame), frame.digest)
