"""POST /roc and GET /roc."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from gdaserve.api.bodies.uploads import with_file
from gdaserve.api.dependencies import BodyDep, CatalogDep, ServiceDep, strict_query
from gdaserve.api.openapi import request_body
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
    summary="ROC curves on a labelled file",
    response_model=Roc,
    responses=documented(*BODY_ERRORS),
    openapi_extra=request_body(file=True),
)
async def roc(
    query: Annotated[RocOptions, Query()], body: BodyDep, catalog: CatalogDep, service: ServiceDep
) -> Response:
    work = partial(roc_of_file, catalog, resources=service.resources)
    await body.begin()
    return await body.on_thread(lambda: respond(of_roc(*with_file(body, query, work)), body))


@router.get(
    "/roc", summary="ROC curves from validation", response_model=Roc, responses=documented(*QUERY_ERRORS)
)
async def validation_roc(
    query: Annotated[CurveOptions, Query()], body: BodyDep, catalog: CatalogDep
) -> Response:
    return await body.on_thread(lambda: respond(of_roc(roc_of_validation(catalog, query), query), body))
