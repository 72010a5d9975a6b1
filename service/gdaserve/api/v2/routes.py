"""The protocol's endpoints, as a thin transport over the same predictor as /predict."""

from importlib.metadata import version

from pydantic import ValidationError

from gdaserve.api.batcher import BATCHED_SECONDS, LOOP_SECONDS
from gdaserve.api.bodies import Body, json_too_large, small_text
from gdaserve.api.exchange import Exchange
from gdaserve.api.json_text import PIECE_BYTES, is_light, is_well_formed, parse
from gdaserve.api.replies import Reply
from gdaserve.api.routes.predict import plan
from gdaserve.api.v2.inputs import parse_request, to_matrix
from gdaserve.api.v2.outputs import OUTPUT_TYPES, shape_of, tensor_reply
from gdaserve.api.v2.schemas import (
    HEADER_LENGTH,
    InferRequest,
    ModelMetadata,
    ModelReady,
    ServerMetadata,
)
from gdaserve.arrays import Floats
from gdaserve.errors import InputError, MalformedError, UnknownModelError
from gdaserve.models.fields import complaints
from gdaserve.models.model import Model
from gdaserve.operations.predict import Answer, Instances, Part, predict_instances
from gdaserve.operations.predictor import Predictor
from gdaserve.phrases import quote

PART_NUMBERS = 50_000
# Hints to a scheduler or a codec, which standard clients send and which change no number.
_HINTS = frozenset({"binary_data_output", "content_type", "priority", "timeout"})


async def server_metadata(exchange: Exchange) -> Reply:
    return Reply.json(
        ServerMetadata(name="gdaserve", version=version("gdaserve"), extensions=["binary_tensor_data"])
    )


async def model_ready(exchange: Exchange) -> Reply:
    return Reply.json(ModelReady(name=_model(exchange).name, ready=True))


async def model_metadata(exchange: Exchange) -> Reply:
    model = _model(exchange)
    metadata: ModelMetadata = {
        "name": model.name,
        "versions": [model.version],
        "platform": "gdaserve",
        "inputs": [{"name": "features", "datatype": "FP64", "shape": [-1, len(model.features)]}],
        "outputs": [
            {"name": name, "datatype": datatype, "shape": shape_of(name, -1, model.classes)}
            for name, datatype in OUTPUT_TYPES.items()
        ],
    }
    return Reply.json(metadata)


async def infer(exchange: Exchange) -> Reply:
    model, limits = _model(exchange), exchange.service.resources.limits
    if exchange.declared_size > limits.max_json_bytes:
        raise json_too_large(limits)
    text = await small_text(exchange)
    if text is None or not is_light(_json_part(exchange, text)):
        body = Body(exchange)
        return await exchange.heavy(
            lambda: _answer(exchange, *_read(exchange, model, body.read_json(limits)))
        )
    request, predictor, x = _read(exchange, model, text)
    seconds = predictor.estimate_seconds(x)
    if seconds < BATCHED_SECONDS and 0 < len(x) <= limits.max_rows:
        predictions = await exchange.service.tensor_batcher.answer(predictor, Instances(x))
        return _reply(exchange, request, Answer(predictor, [Part(predictions, None)]))
    if seconds > LOOP_SECONDS:
        return await exchange.heavy(lambda: _answer(exchange, request, predictor, x))
    return _answer(exchange, request, predictor, x)


def _model(exchange: Exchange) -> Model:
    path = exchange.scope["path_params"]
    model = exchange.catalog.get(path["name"])
    if path.get("version", model.version) != model.version:
        raise UnknownModelError(
            f"The model {quote(model.name)} is at version {model.version}, not {quote(path['version'])}."
        )
    return model


def _json_part(exchange: Exchange, body: bytes) -> bytes:
    length = exchange.headers.get(HEADER_LENGTH.encode(), b"%d" % len(body))
    if not length.isdigit() or len(length) > 12 or int(length) > len(body):
        raise MalformedError("Inference-Header-Content-Length has to be the length of the body's JSON part.")
    return body[: int(length)]


def _read(exchange: Exchange, model: Model, body: bytes) -> tuple[InferRequest, Predictor, Floats]:
    text = _json_part(exchange, body)
    try:
        return _read_parts(exchange, model, text, memoryview(body)[len(text) :])
    except MalformedError:
        # Long data is parsed apart from the rest. Only the whole text tells what the fault is, and where.
        if not is_well_formed(text):
            parse(text)
        elif len(text) >= PIECE_BYTES:
            raise InputError("A long 'data' array holds something other than numbers or null.") from None
        raise


def _read_parts(
    exchange: Exchange, model: Model, text: bytes, binary: memoryview
) -> tuple[InferRequest, Predictor, Floats]:
    try:
        request = InferRequest.model_validate(parse_request(text))
    except ValidationError as error:
        raise InputError(f"Check the request: {complaints(error, InferRequest, 'field')}.") from None
    if request.model_name not in (None, "", model.name) or request.model_version not in (
        None,
        "",
        model.version,
    ):
        raise InputError("The body names another model or version than the path. Keep the path's.")
    options = {name: value for name, value in (request.parameters or {}).items() if name not in _HINTS}
    if options.setdefault("model", model.name) != model.name:
        raise InputError("The parameters name another model than the path. Keep the path's.")
    chosen = plan(exchange.catalog, exchange.scope["query_string"], options)
    if chosen.format or chosen.predictor.explain:
        raise InputError("The options 'format' and 'explain' do not apply to tensors. Use /predict for them.")
    return (
        request,
        chosen.predictor,
        to_matrix(request.inputs, binary, model.features),
    )


def _answer(exchange: Exchange, request: InferRequest, predictor: Predictor, x: Floats) -> Reply:
    step = 1 + PART_NUMBERS // predictor.numbers_per_row
    batches = [Instances(x[start : start + step]) for start in range(0, len(x), step)]
    answer = predict_instances(predictor, batches, exchange.service.resources.limits)
    for part in answer.parts:
        exchange.service.metrics.predictions(predictor, part.predictions)
    return _reply(exchange, request, answer)


def _reply(exchange: Exchange, request: InferRequest, answer: Answer) -> Reply:
    usually = (request.parameters or {}).get("binary_data_output") is True
    as_binary = {}
    for output in request.outputs or ():
        asked = output.parameters.binary_data if output.parameters else None
        as_binary[output.name] = usually if asked is None else asked
    as_table = (request.parameters or {}).get("content_type") == "pd"
    return tensor_reply(
        answer,
        request.id or exchange.id.decode(),
        as_binary or dict.fromkeys(OUTPUT_TYPES, usually),
        as_table,
    )
