"""POST /predict."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from gdaserve.api.batcher import BATCHED_SECONDS, LOOP_SECONDS
from gdaserve.api.bodies import Body, json_too_large, small_text
from gdaserve.api.exchange import Exchange, query_pairs
from gdaserve.api.json_body import PredictBody
from gdaserve.api.json_text import is_light
from gdaserve.api.replies import CSV, JSON, Reply, fact_headers
from gdaserve.api.uploads import is_json, receive_upload, with_file
from gdaserve.models.folder import Catalog
from gdaserve.operations.instances import InstanceReader
from gdaserve.operations.options import PredictOptions
from gdaserve.operations.predict import Answer, Instances, predict_file, predict_instances
from gdaserve.operations.predictor import Predictor, identify
from gdaserve.reports.predictions import render_csv, render_json
from gdaserve.tables.wanted import Source

LONGEST_CACHED = 1024


class Plan(NamedTuple):
    predictor: Predictor
    reader: InstanceReader
    format: str | None


def plan(catalog: Catalog, query: bytes, options: dict[str, Any]) -> Plan:
    """Most requests repeat the options of an earlier one. They share its plan, and so can share a batch."""
    try:
        key = orjson.dumps(options)
    except orjson.JSONEncodeError:  # nested too deeply to be any option
        return _plan(catalog, query, options.items())
    if len(query) + len(key) > LONGEST_CACHED:
        return _plan(catalog, query, options.items())
    return _known_plan(catalog, query, key)


@lru_cache(maxsize=64)
def _known_plan(catalog: Catalog, query: bytes, options: bytes) -> Plan:
    return _plan(catalog, query, orjson.loads(options).items())


def _plan(catalog: Catalog, query: bytes, pairs: Iterable[tuple[str, Any]]) -> Plan:
    options = PredictOptions.gather([*query_pairs(query), *pairs])
    options.refuse("columns", "allow_atypical", "encoding", when="without a file")
    predictor = _predictor(catalog, options)
    return Plan(predictor, InstanceReader(predictor.model.features), options.format)


def _predictor(catalog: Catalog, options: PredictOptions) -> Predictor:
    return Predictor.of(catalog.get(options.model), options, explain=bool(options.explain))


async def predict(exchange: Exchange) -> Reply:
    media_type, limits = exchange.media_type, exchange.service.resources.limits
    if not media_type.endswith(b"json"):
        body = await receive_upload(exchange, PredictOptions)
    elif exchange.declared_size > limits.max_json_bytes:
        raise json_too_large(limits)
    else:
        body = None
    text = await small_text(exchange)
    if text is None or not is_json(media_type, text) or not is_light(text):
        source = body or Body(exchange)
        return await exchange.heavy(lambda: _from_stream(exchange, source))

    chosen, batches = _read(exchange, text)
    seconds = sum([chosen.predictor.estimate_seconds(batch.x) for batch in batches])
    if seconds > LOOP_SECONDS:
        return await exchange.heavy(lambda: _from_instances(exchange, chosen, batches))
    rows = len(batches[0].x)
    if (
        seconds < BATCHED_SECONDS
        and len(batches) == 1
        and chosen.format != "csv"
        and 0 < rows <= limits.max_rows
    ):
        return Reply(await exchange.service.json_batcher.answer(chosen.predictor, batches[0]))
    return _from_instances(exchange, chosen, batches)


def _read(exchange: Exchange, text: bytes) -> tuple[Plan, list[Instances]]:
    body = PredictBody(text)
    chosen = plan(exchange.catalog, exchange.scope["query_string"], body.options)
    return chosen, body.batches(chosen.reader)


def _from_instances(exchange: Exchange, chosen: Plan, batches: list[Instances]) -> Reply:
    answer = predict_instances(chosen.predictor, batches, exchange.service.resources.limits)
    return _reply(exchange, answer, chosen.format)


def _from_stream(exchange: Exchange, body: Body) -> Reply:
    resources = exchange.service.resources
    if is_json(exchange.media_type, body.peek()):
        return _from_instances(exchange, *_read(exchange, body.read_json(resources.limits)))

    def work(source: Source, options: PredictOptions) -> Answer:
        return predict_file(_predictor(exchange.catalog, options), source, options, resources)

    answer, options = with_file(exchange, body, PredictOptions, work)
    return _reply(exchange, answer, options.format)


def _reply(exchange: Exchange, answer: Answer, format_: str | None) -> Reply:
    for part in answer.parts:
        exchange.service.metrics.predictions(answer.predictor, part.predictions)
    if format_ != "csv":
        return Reply.long(render_json(answer), JSON)
    facts = fact_headers(answer.notes or [], identify(answer.predictor.model))
    return Reply.long(render_csv(answer), CSV, facts)
