"""Predictions as output tensors."""

import struct
from collections.abc import Iterator, Sequence
from itertools import chain, compress

import numpy as np
import orjson

from gdaserve.api.v2.schemas import HEADER_LENGTH, InferRequest, InferResponse, OutputName, OutputTensor
from gdaserve.models.model import Model
from gdaserve.operations.predict import Answer
from gdaserve.operations.predictor import Predictions
from gdaserve.reports.documents import MEDIA_TYPES, Document

OUTPUT_TYPES: dict[OutputName, str] = {
    "class": "BYTES",
    "posteriors": "FP64",
    "log_odds": "FP64",
    "atypical": "BOOL",
}


def shape_of(name: OutputName, rows: int, classes: Sequence[str]) -> list[int]:
    return [rows, len(classes)] if name == "posteriors" else [rows]


def _wanted(request: InferRequest) -> dict[OutputName, bool]:
    """The outputs, and whether each is to be binary."""
    usually = (request.parameters or {}).get("binary_data_output") is True
    wanted = {}
    for output in request.outputs or ():
        asked = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = usually if asked is None else asked
    return wanted or dict.fromkeys(OUTPUT_TYPES, usually)


def tensors(answer: Answer, request: InferRequest, request_id: str) -> tuple[Document, dict[str, str]]:
    """The answer, and its headers."""
    as_binary = _wanted(request)
    # MLServer's pandas codec makes a column of each tensor, so it needs the posteriors class by class.
    as_table = (request.parameters or {}).get("content_type") == "pd"
    model = answer.predictor.model
    parts = [part.predictions for part in answer.parts]
    rows = sum([len(part.classes) for part in parts])
    response: InferResponse = {
        "model_name": model.name,
        "model_version": model.version,
        "id": request.id or request_id,
        "parameters": {
            "classes": orjson.dumps(model.classes).decode(),
            "incomplete_rows": sum([part.incomplete_rows() for part in parts]),
        },
        "outputs": [],
    }
    outputs: list[tuple[OutputTensor, list[np.ndarray]]] = []
    blobs = []
    for name, binary in as_binary.items():
        columns = {str(name): [_values(name, part, model) for part in parts]}
        if as_table and name == "posteriors":
            columns = {
                f"posterior_{label}": [part.posteriors[:, at] for part in parts]
                for at, label in enumerate(model.classes)
            }
        for title, pieces in columns.items():
            shape = [rows, 1] if as_table else shape_of(name, rows, model.classes)
            tensor = OutputTensor(name=title, datatype=OUTPUT_TYPES.get(name, "BYTES"), shape=shape)
            if binary:
                blobs += (packed := list(map(_bytes, pieces)))
                tensor["parameters"] = {"binary_data_size": sum(map(len, packed))}
            outputs.append((tensor, pieces))
    if decision := answer.predictor.decision():
        response["parameters"]["decision"] = orjson.dumps(decision).decode()
    if note := answer.pooled_note():
        response["parameters"]["note"] = note[0]
    if as_table:
        response["parameters"]["content_type"] = "pd"

    def head() -> Iterator[bytes]:
        yield orjson.dumps(response).removesuffix(b"]}")
        for at, (tensor, pieces) in enumerate(outputs):
            if "parameters" in tensor:
                yield b"," * (at > 0) + orjson.dumps(tensor)
            else:
                yield b"," * (at > 0) + orjson.dumps(tensor)[:-1] + b',"data":['
                yield from (b"," * (number > 0) + _json(piece)[1:-1] for number, piece in enumerate(pieces))
                yield b"]}"
        yield b"]}"

    if not any(as_binary.values()):
        return Document(MEDIA_TYPES["json"], head), {}
    text = list(head())
    headers = {HEADER_LENGTH: str(sum(map(len, text)))}
    return Document("application/octet-stream", lambda: chain(text, blobs)), headers


def _values(name: OutputName, part: Predictions, model: Model) -> np.ndarray:
    if name == "class":
        return np.array([*model.classes, None], object)[part.classes]
    if name == "atypical_features":
        texts = np.full(len(part.classes), "", object)
        if part.at_fault is not None:
            texts[part.atypical] = [
                "|".join(compress(model.features, row)) for row in part.at_fault[part.atypical]
            ]
        return texts
    values: np.ndarray = getattr(part, name)
    return values


def _bytes(values: np.ndarray) -> bytes:
    if values.dtype != object:
        return values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    texts = values.tolist()
    encoded = {text: (text or "").encode() for text in set(texts)}
    packed = {text: struct.pack("<I", len(data)) + data for text, data in encoded.items()}
    return b"".join(map(packed.__getitem__, texts))


def _json(values: np.ndarray) -> bytes:
    flat = values.tolist() if values.dtype == object else values.ravel()
    return orjson.dumps(flat, option=orjson.OPT_SERIALIZE_NUMPY)
