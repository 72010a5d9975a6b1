"""The Open Inference Protocol, as a thin transport over the same predictor as /predict."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from gdaserve import __version__
from gdaserve.api.bodies.stream import Body
from gdaserve.api.dependencies import BodyDep, CatalogDep, ServiceDep, strict_query
from gdaserve.api.openapi import json_body
from gdaserve.api.problems import V2Error, documented
from gdaserve.api.responses import formats, respond
from gdaserve.api.routes.probes import health
from gdaserve.api.scoring import Job, plan, score
from gdaserve.api.v2.inputs import read_request, tensors_of, to_matrix
from gdaserve.api.v2.outputs import OUTPUT_TYPES, shape_of, tensors
from gdaserve.api.v2.schemas import (
    HEADER_LENGTH,
    InferResponse,
    ModelMetadata,
    ModelReady,
    ServerMetadata,
)
from gdaserve.errors import InputError, MalformedError, UnknownModelError
from gdaserve.models.catalog import Catalog
from gdaserve.models.model import Model
from gdaserve.operations.options import DecisionOptions
from gdaserve.operations.predict import Answer, Instances
from gdaserve.phrases import quote

PART_NUMBERS = 50_000
# Hints to a scheduler or a codec, which standard clients send and which change no number.
_HINTS = frozenset({"binary_data_output", "content_type", "headers", "priority", "timeout"})
_MODEL, _VERSION = "/v2/models/{name}", "/v2/models/{name}/versions/{version}"

router = APIRouter(tags=["Open Inference Protocol"], responses=documented(500, 503, model=V2Error))
_of_model = partial(router.get, responses=documented(400, 401, 404, model=V2Error))
_infer = partial(
    router.post,
    summary="Predict from tensors",
    response_model=InferResponse,
    responses=formats("application/octet-stream")
    | documented(400, 401, 404, 408, 409, 413, 415, model=V2Error),
    openapi_extra=json_body("InferRequest"),
    dependencies=[Depends(strict_query())],
)


async def model_at_version(request: Request, catalog: CatalogDep) -> Model:
    model = catalog.get(request.path_params["name"])
    if (wanted := request.path_params.get("version", model.version)) != model.version:
        raise UnknownModelError(
            f"The model {quote(model.name)} is at version {model.version}, not {quote(wanted)}."
        )
    return model


ModelDep = Annotated[Model, Depends(model_at_version)]


@router.get("/v2", summary="The server's name", responses=documented(401, model=V2Error))
async def v2_server() -> ServerMetadata:
    """The release, and the extensions of the protocol. There is no gRPC, and no V1 protocol."""
    return ServerMetadata(name="gdaserve", version=__version__, extensions=["binary_tensor_data"])


router.get("/v2/health/live", name="v2_health_live", summary="Is the service live?")(health)
router.get("/v2/health/ready", name="v2_health_ready", summary="Is the service ready?")(health)


@_of_model(_VERSION, name="v2_model_at_version", summary="A model's tensors")
@_of_model(_MODEL, summary="A model's tensors")
async def v2_model(model: ModelDep) -> ModelMetadata:
    """The names, types and shapes of what to send to `infer`, and of what comes back."""
    return {
        "name": model.name,
        "versions": [model.version],
        "platform": "gdaserve",
        "inputs": tensors_of(model.encoder, -1),
        "outputs": [
            {"name": name, "datatype": datatype, "shape": shape_of(name, -1, model.classes)}
            for name, datatype in OUTPUT_TYPES.items()
        ],
    }


@_of_model(f"{_VERSION}/ready", name="v2_model_ready_at_version", summary="Is a model ready?")
@_of_model(f"{_MODEL}/ready", summary="Is a model ready?")
async def v2_model_ready(model: ModelDep) -> ModelReady:
    """A model that is served is ready. Any other, or another version, is a 404."""
    return ModelReady(name=model.name, ready=True)


@_infer(f"{_VERSION}/infer", name="v2_infer_at_version")
@_infer(f"{_MODEL}/infer")
async def v2_infer(
    query: Annotated[DecisionOptions, Query()],
    body: BodyDep,
    catalog: CatalogDep,
    service: ServiceDep,
    model: ModelDep,
) -> Response:
    """The numbers of /predict, for KServe's, MLServer's and Triton's clients, in JSON or binary tensors."""
    length = body.headers.get(HEADER_LENGTH.encode())
    if length is not None and not (length.isdigit() and len(length) <= 12):
        raise _wrong_length()
    json_bytes = None if length is None else int(length)
    await body.begin()
    return await score(service, body, partial(_read, catalog, model, body, query, json_bytes), json_bytes)


def _wrong_length() -> MalformedError:
    return MalformedError("Inference-Header-Content-Length has to be the length of the body's JSON part.")


def _read(
    catalog: Catalog, model: Model, body: Body, query: DecisionOptions, json_bytes: int | None, data: bytes
) -> Job:
    if (json_bytes or 0) > len(data):
        raise _wrong_length()
    text = data[:json_bytes]
    request, long = read_request(text)
    given = {name: value for name, value in (request.parameters or {}).items() if name not in _HINTS}
    named = (
        request.model_name or model.name,
        given.setdefault("model", model.name),
        request.model_version or model.version,
    )
    if named != (model.name, model.name, model.version):
        raise InputError("The body names another model or version than the path.", "keep the path's")
    predictor, options = plan(catalog, body.scope, query, given)
    if options.format or options.explain or options.id_column:
        raise InputError(
            "The options 'format', 'explain' and 'id_column' do not apply to tensors.",
            "use /predict for them",
        )
    x = to_matrix(request.inputs, long, memoryview(data)[len(text) :], model.encoder)
    step = 1 + PART_NUMBERS // predictor.numbers_per_row

    def render(answer: Answer, body: Body) -> Response:
        document, headers = tensors(answer, request, body.log.request_id)
        return respond(document, body, headers)

    return Job(predictor, [Instances(x[start : start + step]) for start in range(0, len(x), step)], render)
