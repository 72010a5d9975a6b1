"""Input tensors to a matrix."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from types import NoneType
from typing import Any

import msgspec
import numpy as np
from pydantic import TypeAdapter, ValidationError

from gdaserve.api.bodies import bulk
from gdaserve.api.v2.schemas import Data, InferRequest, InputTensor, TensorMetadata
from gdaserve.arrays import Floats
from gdaserve.cancellation import checkpoint
from gdaserve.errors import InputError, TooLargeError
from gdaserve.models.features import Encoder
from gdaserve.models.fields import complaints
from gdaserve.operations.instances import encode_column
from gdaserve.phrases import count, names, quote
from gdaserve.tables.json.parsing import (
    LONG_BYTES,
    MOST_OPENINGS,
    LongArray,
    occurrences,
    parse,
    parse_outlined,
)

_DATA: TypeAdapter[list[Any]] = TypeAdapter(Data)
_NO_NUMBERS = {"BYTES": str, "BOOL": bool}


class _TensorOutline(msgspec.Struct):
    data: msgspec.Raw = msgspec.Raw()


class _Outline(msgspec.Struct):
    inputs: list[_TensorOutline]


def read_request(text: bytes) -> tuple[InferRequest, dict[int, LongArray]]:
    """The request, and the long `data` arrays that are left out of it, by the position of their tensor."""
    if len(text) > LONG_BYTES and occurrences(text, b"{") > MOST_OPENINGS:
        raise TooLargeError(f"The JSON has over {MOST_OPENINGS:,} objects.", "send fewer tensors")
    document, long = parse_outlined(
        text, _Outline, lambda outline: [tensor.data for tensor in outline.inputs]
    )
    if type(document) is not dict:
        raise InputError("The body has to be a JSON object.", 'send one with "inputs"')
    try:
        return InferRequest.model_validate(document), long
    except ValidationError as error:
        findings = complaints(error.errors(), InferRequest.model_fields, "field")
        raise InputError(f"Check the request: {findings}.") from None


def tensors_of(encoder: Encoder, rows: int) -> list[TensorMetadata]:
    """The inputs that a model takes."""
    if not encoder.texts:
        return [{"name": "features", "datatype": "FP64", "shape": [rows, len(encoder.names)]}]
    return [
        {"name": each.name, "datatype": "BYTES" if each.levels else "FP64", "shape": [rows]}
        for each in encoder.features
    ]


def to_matrix(
    inputs: Sequence[InputTensor], long: Mapping[int, LongArray], binary: memoryview, encoder: Encoder
) -> Floats:
    features = encoder.names
    arrays: dict[str, np.ndarray] = {}
    for at, tensor in enumerate(inputs):
        if tensor.name in arrays:
            raise InputError(f"The input {quote(tensor.name)} is given twice.", "keep one")
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is not None and (tensor.data or at in long):
            raise InputError(f"The input {quote(tensor.name)} has both 'data' and binary data.", "keep one")
        values = (
            _from_json(tensor, long.get(at)) if size is None else _from_bytes(tensor, binary[:size], size)
        )
        binary = binary[size or 0 :]
        arrays[tensor.name] = values.reshape(tensor.shape)
    if binary:
        raise InputError(
            f"{count(len(binary), 'byte')} of the body belong to no input.", "check binary_data_size"
        )

    first = inputs[0]
    if len(inputs) == 1 and first.shape[1:] == [len(features)]:
        x = arrays[first.name]
        x = x if encoder.is_plain and x.dtype != object else _encoded(encoder, list(x.T))
    elif absent := [feature for feature in features if feature not in arrays]:
        raise InputError(
            f"The inputs lack {names(absent, 3)}, and {quote(first.name)} has the shape {first.shape}.",
            f"send one tensor of shape [n, {len(features)}], or one of shape [n] for each feature, by name",
        )
    elif len({arrays[name].size for name in features} | {len(arrays[name]) for name in features}) > 1:
        raise InputError("The features' tensors differ in length, or have several columns.", "give each [n]")
    else:
        x = _encoded(encoder, [arrays[feature].ravel() for feature in features])
    if np.isinf(x).any():
        row, column = np.argwhere(np.isinf(x))[0]
        raise InputError(
            f"Row {row}: {quote(features[column])} is infinite.", "send NaN if it was not measured"
        )
    return x


def _encoded(encoder: Encoder, columns: Sequence[np.ndarray]) -> Floats:
    x = np.empty((len(columns[0]), len(columns)))
    for at, column in enumerate(columns):
        checkpoint()
        if column.dtype != object and at not in encoder.texts:
            x[:, at] = encoder.na.blanked(column)
            continue
        try:
            x[:, at] = encode_column(
                encoder, at, [None if cell != cell else cell for cell in column.tolist()]
            )
        except ValueError:
            raise InputError(
                f"The feature {quote(encoder.names[at])} is a number.", "send it as FP64"
            ) from None
    return x


def _texts(tensor: InputTensor, data: memoryview, size: int) -> np.ndarray:
    """Each is UTF-8, after its length in four bytes."""
    texts, at = list[str](), 0
    while at < len(data) and len(texts) < math.prod(tensor.shape):
        start = at + 4
        at = start + int.from_bytes(data[at:start], "little")
        try:
            texts.append(str(data[start:at], "utf-8"))
        except UnicodeDecodeError:
            raise _unfilled(tensor, "is not UTF-8") from None
    if (at, len(data), len(texts)) != (size, size, math.prod(tensor.shape)):
        raise _unfilled(tensor)
    return np.array(texts, object)


def _from_bytes(tensor: InputTensor, data: memoryview, size: int) -> np.ndarray:
    if tensor.datatype == "BYTES":
        return _texts(tensor, data, size)
    dtype = np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")
    needed = math.prod(tensor.shape) * dtype.itemsize
    if not len(data) == size == needed:
        raise InputError(
            f"The input {quote(tensor.name)} needs {count(needed, 'byte')} for its shape and datatype, but "
            f"declares {size:,}, and {len(data):,} follow.",
            "check the header Inference-Header-Content-Length",
        )
    with np.errstate(invalid="ignore"):  # a signalling NaN is a missing value like any other
        return np.frombuffer(data, dtype).astype(object if tensor.datatype == "BOOL" else np.float64)


def _from_json(tensor: InputTensor, long: LongArray | None) -> np.ndarray:
    def read(piece: bytes) -> np.ndarray:
        width = tensor.shape[-1] if len(tensor.shape) == 2 and b"[" in piece[1:100] else None
        if tensor.datatype not in _NO_NUMBERS and (values := bulk.numbers(piece, width)) is not None:
            return values
        try:
            return _flat(_DATA.validate_python(parse(piece)), tensor)
        except ValidationError:
            raise _unfilled(tensor, "holds something other than single values") from None

    if tensor.data is None:
        raise InputError(f"The input {quote(tensor.name)} has no array under 'data', and no binary data.")
    values = np.concatenate(list(long.read(read))) if long else _flat(tensor.data, tensor)
    if len(values) != math.prod(tensor.shape):
        raise _unfilled(tensor)
    return values


def _flat(data: list[Any], tensor: InputTensor) -> np.ndarray:
    if data and type(data[0]) is list:
        if [*set(map(len, data))] != tensor.shape[1:]:
            raise _unfilled(tensor)
        data = list(chain.from_iterable(data))
    own = _NO_NUMBERS.get(tensor.datatype)
    if not {*([own] if own else [int, float]), NoneType}.issuperset(map(type, data)):
        allowed = f"its datatype, {tensor.datatype}," if own else "numbers"
        raise _unfilled(tensor, f"holds something other than {allowed} or null")
    try:
        return np.array(data, object if own else np.float64)
    except OverflowError:
        raise _unfilled(tensor, "holds a whole number that is too large") from None


def _unfilled(tensor: InputTensor, fault: str | None = None) -> InputError:
    return InputError(
        f"The data of the input {quote(tensor.name)} {fault or f'does not fill its shape {tensor.shape}'}.",
        "send values or null, flat or in rows of one length",
    )
