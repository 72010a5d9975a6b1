"""A result in the format that was asked for, ready for any front to send or write."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import orjson

from gdaserve.operations.cards import card
from gdaserve.operations.evaluate import Evaluated
from gdaserve.operations.options import CurveOptions, EvaluateOptions, PredictOptions
from gdaserve.operations.predict import Answer
from gdaserve.operations.predictor import identify
from gdaserve.operations.schemas import Decision, ModelId, Roc
from gdaserve.reports import points, predictions, text, wording

MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "text": "text/plain",
    "html": "text/html",
    "svg": "image/svg+xml",
    "png": "image/png",
}


class Document(NamedTuple):
    """`render` gives it in chunks. The other fields are what its format has no place for."""

    media_type: str
    render: Callable[[], Iterable[bytes]]
    model: ModelId | None = None
    notes: Sequence[str] = ()
    decision: Decision | None = None


def as_json(content: object) -> Document:
    return Document(MEDIA_TYPES["json"], lambda: [orjson.dumps(content)])


def of_predictions(answer: Answer, options: PredictOptions) -> Document:
    if options.format != "csv":
        return Document(MEDIA_TYPES["json"], partial(predictions.render_json, answer))
    model = identify(answer.predictor.model)
    return Document(
        MEDIA_TYPES["csv"],
        partial(predictions.render_csv, answer),
        model,
        answer.notes or answer.pooled_note(),
        answer.predictor.decision(),
    )


def of_evaluation(evaluated: Evaluated, options: EvaluateOptions, file: str | None = None) -> Document:
    evaluation = evaluated.evaluation
    if options.format == "text":
        return Document(MEDIA_TYPES["text"], lambda: [text.render(evaluation).encode()], evaluation["model"])
    if options.format == "html":
        from gdaserve.reports import html  # Jinja and matplotlib load with the first picture

        about = wording.about(card(evaluated.model) if evaluated.model else None, file, options)
        return Document(
            MEDIA_TYPES["html"],
            lambda: [html.render(evaluation, evaluated.curves(), about).encode()],
            evaluation["model"],
        )
    return as_json(evaluation)


def of_roc(roc: Roc, options: CurveOptions) -> Document:
    if options.format == "csv":
        return Document(MEDIA_TYPES["csv"], lambda: [points.render(roc)], notes=roc["notes"])
    if options.format == "svg" or options.format == "png":
        from gdaserve.reports.plots import draw

        picture = draw(roc, options.plot or "roc", options.format)
        return Document(MEDIA_TYPES[options.format], lambda: [picture], notes=roc["notes"])
    return as_json(roc)
