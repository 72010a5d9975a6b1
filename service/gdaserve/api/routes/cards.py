"""The list of models, a model's card, and its picture on two features."""

from collections.abc import Iterator
from typing import Annotated

import orjson
from fastapi import APIRouter, Depends, Query, Response

from gdaserve.api.dependencies import BodyDep, CatalogDep, ModelDep, strict_query
from gdaserve.api.problems import QUERY_ERRORS, documented
from gdaserve.api.responses import respond
from gdaserve.models.model import Model
from gdaserve.operations import cards
from gdaserve.operations.options import CardOptions, Options, PlaneOptions
from gdaserve.operations.plane import plane
from gdaserve.operations.schemas import Card, ModelList, Plane
from gdaserve.reports.documents import MEDIA_TYPES, Document, as_json

LOOP_NUMBERS = 10_000  # a card with more covariances than this is heavy work

router = APIRouter(
    tags=["Models"], dependencies=[Depends(strict_query())], responses=documented(*QUERY_ERRORS)
)


@router.get("/models", summary="The models being served")
async def list_models(_: Annotated[Options, Query()], catalog: CatalogDep) -> ModelList:
    """Start here: each model's name and version, the features that it needs, and its classes."""
    return cards.list_models(catalog)


@router.get("/models/{name}", summary="One model's card", response_model=Card)
async def get_model(query: Annotated[CardOptions, Query()], model: ModelDep, body: BodyDep) -> Response:
    """Its parameters, what it was fitted on, how well it did in validation, and an example row."""
    query.pin(model)
    body.log.answered_by([(model.name, model.version)])

    def work() -> Response:
        if query.covariances is False:
            return respond(as_json(cards.card(model)), body)
        return respond(Document(MEDIA_TYPES["json"], lambda: _whole_card(model)), body)

    is_small = len(model.classes) * len(model.features) ** 2 <= LOOP_NUMBERS
    return work() if is_small else await body.on_thread(work)


def _whole_card(model: Model) -> Iterator[bytes]:
    """Row by row, so that a large card takes neither much memory nor long turns from other requests."""
    yield orjson.dumps(cards.card(model))[:-1] + b',"covariances":{'
    for at, (name, matrix) in enumerate(cards.covariance_rows(model)):
        yield b"," * (at > 0) + orjson.dumps(name) + b":["
        yield from (b"," * (row > 0) + orjson.dumps(values.tolist()) for row, values in enumerate(matrix))
        yield b"]"
    yield b"}}"


@router.get("/models/{name}/plane", summary="A model on two features", response_model=Plane)
async def get_plane(query: Annotated[PlaneOptions, Query()], model: ModelDep, body: BodyDep) -> Response:
    """The shapes with which to draw the classes and the decision boundary."""
    query.pin(model)
    body.log.answered_by([(model.name, model.version)])
    return await body.on_thread(lambda: respond(as_json(plane(model, query)), body))
