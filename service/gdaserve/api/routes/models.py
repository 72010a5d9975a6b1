"""The list of models, a model's card, and its picture on two features."""

from collections.abc import Iterator

import orjson

from gdaserve.api.exchange import Exchange
from gdaserve.api.replies import JSON, Reply
from gdaserve.models.model import Model
from gdaserve.operations.cards import card, covariances, list_models
from gdaserve.operations.options import CardOptions, Options, PlaneOptions
from gdaserve.operations.plane import plane

LOOP_NUMBERS = 10_000  # a card with more covariances than this is heavy work


async def models(exchange: Exchange) -> Reply:
    Options.gather(exchange.query)
    return Reply.json(list_models(exchange.catalog))


async def model_card(exchange: Exchange) -> Reply:
    options = CardOptions.gather(exchange.query)
    model = exchange.catalog.get(exchange.scope["path_params"]["name"])

    def reply() -> Reply:
        return (
            Reply.json(card(model)) if options.covariances is False else Reply.long(_whole_card(model), JSON)
        )

    return reply() if model.fit.densities.covariances.size <= LOOP_NUMBERS else await exchange.heavy(reply)


def _whole_card(model: Model) -> Iterator[bytes]:
    """Row by row, so that a large card takes neither much memory nor long turns from other requests."""
    yield orjson.dumps(card(model))[:-1] + b',"covariances":{'
    for at, (name, matrix) in enumerate(covariances(model).items()):
        yield b"," * (at > 0) + orjson.dumps(name) + b":["
        yield from (b"," * (row > 0) + orjson.dumps(values.tolist()) for row, values in enumerate(matrix))
        yield b"]"
    yield b"}}"


async def model_plane(exchange: Exchange) -> Reply:
    options = PlaneOptions.gather(exchange.query)
    model = exchange.catalog.get(exchange.scope["path_params"]["name"])
    return await exchange.heavy(lambda: Reply.json(plane(model, options)))
