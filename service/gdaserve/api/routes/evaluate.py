"""POST /evaluate."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from gdaserve.api.bodies.uploads import with_table
from gdaserve.api.dependencies import BodyDep, CatalogDep, ServiceDep, strict_query
from gdaserve.api.openapi import table_body
from gdaserve.api.problems import BODY_ERRORS, documented
from gdaserve.api.responses import formats, respond
from gdaserve.operations.evaluate import evaluate as evaluate_file
from gdaserve.operations.options import EvaluateOptions
from gdaserve.operations.schemas import Evaluation
from gdaserve.reports.documents import of_evaluation

router = APIRouter(tags=["Classify"], dependencies=[Depends(strict_query())])


@router.post(
    "/evaluate",
    summary="Judge on a labelled table",
    response_model=Evaluation,
    responses=formats("text", "html") | documented(*BODY_ERRORS),
    openapi_extra=table_body("EvaluateRequest"),
)
async def evaluate(
    query: Annotated[EvaluateOptions, Query()], body: BodyDep, catalog: CatalogDep, service: ServiceDep
) -> Response:
    """The confusion table and its statistics, on rows that have the features and the true class.

    It judges a model; or with `score` and `threshold`, or with `predicted`, a column of the table.
    """

    def work() -> Response:
        result, options = with_table(
            body, catalog, query, partial(evaluate_file, catalog, resources=service.resources)
        )
        models = [(model.name, model.version) for model in filter(None, [result.model])]
        body.log.answered_by(models, result.evaluation["rows"])
        return respond(of_evaluation(result, options, body.file_name), body)

    await body.begin()
    return await body.on_thread(work)
