"""POST /roc and GET /roc."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from gdaserve.api.bodies.stream import Body
from gdaserve.api.bodies.uploads import with_table
from gdaserve.api.dependencies import BodyDep, CatalogDep, ServiceDep, strict_query
from gdaserve.api.negotiation import with_accepted
from gdaserve.api.openapi import table_body
from gdaserve.api.problems import BODY_ERRORS, QUERY_ERRORS, documented
from gdaserve.api.responses import formats, respond
from gdaserve.operations.options import CurveOptions, RocOptions
from gdaserve.operations.roc import roc_of_file, roc_of_validation
from gdaserve.operations.schemas import Roc
from gdaserve.reports.documents import of_roc

router = APIRouter(
    tags=["Classify"],
    dependencies=[Depends(strict_query(CurveOptions.repeatable))],
    responses=formats("csv", "svg", "png"),
)


@router.post(
    "/roc",
    summary="ROC curves on a labelled table",
    response_model=Roc,
    responses=documented(*BODY_ERRORS),
    openapi_extra=table_body("RocRequest"),
)
async def roc(
    query: Annotated[RocOptions, Query()], body: BodyDep, catalog: CatalogDep, service: ServiceDep
) -> Response:
    """Curves, areas and a recommended threshold, on rows that have the true class.

    Give `model` or `score` several times to compare them by DeLong's test.
    """
    work = partial(roc_of_file, catalog, resources=service.resources)
    await body.begin()
    return await body.on_thread(lambda: _respond(*with_table(body, catalog, query, work), body))


@router.get(
    "/roc", summary="ROC curves from validation", response_model=Roc, responses=documented(*QUERY_ERRORS)
)
async def validation_roc(
    query: Annotated[CurveOptions, Query()], body: BodyDep, catalog: CatalogDep
) -> Response:
    """The curves of the models' own cross-validation or test file. No table is needed."""
    options = with_accepted(query, body.headers)
    return await body.on_thread(lambda: _respond(roc_of_validation(catalog, options), options, body))


def _respond(roc: Roc, options: CurveOptions, body: Body) -> Response:
    models = [(curve["name"], curve["version"]) for curve in roc["curves"] if "version" in curve]
    body.log.answered_by(models, roc["rows"] if body.scope["method"] == "POST" else None)
    return respond(of_roc(roc, options), body, {"vary": "Accept"})
