"""Rows that came in a JSON or tensor body, and where they are scored: in a batch, at once, or on a thread."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
from fastapi import Response
from starlette.types import Scope

from gdaserve.api.batcher import BATCHED_SECONDS, LOOP_SECONDS
from gdaserve.api.bodies.stream import Body
from gdaserve.api.context import context_of
from gdaserve.api.responses import respond
from gdaserve.api.service import Service
from gdaserve.limits import Limits
from gdaserve.models.catalog import Catalog
from gdaserve.operations.options import DecisionOptions, PredictOptions
from gdaserve.operations.predict import Answer, Instances, Part, predict_instances, predictor_for
from gdaserve.operations.predictor import Predictor
from gdaserve.reports.documents import MEDIA_TYPES, of_predictions
from gdaserve.tables.json.parsing import is_light

MOST_PLANS, LONGEST_PLAN = 64, 1024


class Plan(NamedTuple):
    predictor: Predictor
    options: PredictOptions


class Job(NamedTuple):
    """Without `render`, the answer is that of /predict in JSON."""

    predictor: Predictor
    batches: list[Instances]
    render: Callable[[Answer, Body], Response] | None


_plans: WeakKeyDictionary[Catalog, dict[tuple[bytes, bytes], Plan]] = WeakKeyDictionary()


def plan(catalog: Catalog, scope: Scope, query: DecisionOptions, given: Mapping[str, Any]) -> Plan:
    """Most requests repeat the options of an earlier one. They share its plan, and so can share a batch."""
    plans = _plans.get(catalog) or _plans.setdefault(catalog, {})
    key = scope["query_string"], msgspec.json.encode(given) if given else b""
    if not (known := plans.get(key)):
        options = PredictOptions.of(dict(query)).merged(given.items())
        options.refuse(*PredictOptions.for_files, when="without a file")
        known = Plan(predictor_for(catalog, options), options)
        if len(plans) >= MOST_PLANS:
            plans.clear()
        if sum(map(len, key)) <= LONGEST_PLAN:
            plans[key] = known
    log, model = context_of(scope).log, known.predictor.model
    log.model, log.version = model.name, model.version
    return known


def is_batched(job: Job, limits: Limits) -> bool:
    """Whether its rows are so few that the cost of a call is most of their cost."""
    predictor, batches, _ = job
    return (
        len(batches) == 1
        and 0 < len(batches[0].x) <= limits.max_rows
        and predictor.estimate_seconds(batches[0].x) <= BATCHED_SECONDS
        and predictor.cost.per_call <= LOOP_SECONDS
    )


async def score(
    service: Service, body: Body, read: Callable[[bytes], Job], json_bytes: int | None = None
) -> Response:
    """`read` the body, which has been begun. Its first `json_bytes` are JSON, or else all of it."""
    limits = service.resources.limits

    def finish(job: Job) -> Response:
        answer = predict_instances(job.predictor, job.batches, limits)
        body.log.rows = sum([len(batch.x) for batch in job.batches])
        for batch, part in zip(job.batches, answer.parts, strict=True):
            service.metrics.drift.add(job.predictor.model, batch.x, part.predictions)
        return (
            job.render(answer, body)
            if job.render
            else respond(of_predictions(answer, PredictOptions()), body)
        )

    if not (
        body.is_received and len(body.start) <= limits.max_json_bytes and is_light(body.start[:json_bytes])
    ):
        return await body.on_thread(lambda: finish(read(body.read_json())))
    job = predictor, batches, render = read(body.start)
    if not is_batched(job, limits):
        seconds = predictor.cost.per_call + sum(predictor.estimate_seconds(batch.x) for batch in batches)
        return finish(job) if seconds <= LOOP_SECONDS else await body.on_thread(lambda: finish(job))
    batch, rows = await service.batcher.score(predictor, batches[0])
    body.log.rows = rows.stop - rows.start
    if render:
        return render(Answer(predictor, [Part(batch.predictions.take(rows), batches[0].ids)]), body)
    return Response(batch.as_json(rows), media_type=MEDIA_TYPES["json"])
