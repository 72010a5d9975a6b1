"""POST /predict."""

from contextlib import suppress
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from starlette.types import Scope

from gdaserve.api.bodies.rows import to_batches
from gdaserve.api.bodies.stream import Body
from gdaserve.api.bodies.uploads import with_table
from gdaserve.api.context import context_of
from gdaserve.api.dependencies import BodyDep, CatalogDep, ServiceDep, strict_query
from gdaserve.api.negotiation import with_accepted
from gdaserve.api.openapi import table_body
from gdaserve.api.problems import BODY_ERRORS, documented
from gdaserve.api.responses import formats, respond
from gdaserve.api.scoring import Job, plan, score
from gdaserve.errors import InputError
from gdaserve.models.catalog import Catalog
from gdaserve.operations.options import PredictOptions
from gdaserve.operations.predict import Answer, predict_file
from gdaserve.operations.schemas import PredictResponse
from gdaserve.reports.documents import of_predictions
from gdaserve.tables.json.forms import JsonRows, guess_rows, read_rows
from gdaserve.tables.json.parsing import LONG_BYTES

router = APIRouter(tags=["Classify"], dependencies=[Depends(strict_query())])


@router.post(
    "/predict",
    summary="Posteriors and class for each row",
    response_model=PredictResponse,
    responses=formats("csv") | documented(*BODY_ERRORS),
    openapi_extra=table_body("PredictRequest"),
)
async def predict(
    query: Annotated[PredictOptions, Query()], body: BodyDep, catalog: CatalogDep, service: ServiceDep
) -> Response:
    """Send rows as JSON in any of the forms below, or a file. Each row needs all of the model's `features`.

    `null` means not measured: the row is scored on the features that it has. A number may be a string.
    Predictions keep the order of the rows. Trust none that is marked `atypical`.
    """
    await body.begin()
    if body.is_json():
        return await score(service, body, partial(_read, catalog, body, query))

    def work() -> Response:
        answer, options = with_table(
            body, catalog, query, partial(predict_file, catalog, resources=service.resources, tallied=True)
        )
        model = answer.predictor.model
        body.log.answered_by([(model.name, model.version)], answer.rows)
        service.metrics.drift.add_tallies(model, answer.tallies)
        return respond(of_predictions(answer, options), body)

    return await body.on_thread(work)


def _read(catalog: Catalog, body: Body, query: PredictOptions, text: bytes) -> Job:
    if len(text) > LONG_BYTES:
        with suppress(InputError):
            if guessed := guess_rows(text):
                return job_of(catalog, body.scope, query, *guessed)
    return job_of(catalog, body.scope, query, *read_rows(text))


def job_of(
    catalog: Catalog, scope: Scope, query: PredictOptions, rows: JsonRows, given: dict[str, Any]
) -> Job:
    if rows.unwrapped:  # before the model is needed, which the row may have been meant to name
        named = catalog.models.get(query.model) if query.model else catalog.default
        needed = {*(named.features if named else ()), query.id_column or "id"}
        rows.refuse_doubts(PredictOptions.model_fields, needed, PredictOptions.takes)
    predictor, options = plan(catalog, scope, query, given)
    is_csv = with_accepted(options, context_of(scope).headers).format == "csv"
    return Job(
        predictor, to_batches(rows, predictor.model.encoder, options.id_column), _as_csv if is_csv else None
    )


def _as_csv(answer: Answer, body: Body) -> Response:
    return respond(of_predictions(answer, PredictOptions(format="csv")), body)
