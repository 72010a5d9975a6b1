"""Input tensors to a matrix."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from pydantic import TypeAdapter, ValidationError

from gdaserve.api.bodies import bulk
from gdaserve.api.bodies.parsing import LONG_BYTES, MOST_OPENINGS, LongArray, occurrences, parse, parse_object
from gdaserve.api.v2.schemas import Data, InferRequest, InputTensor
from gdaserve.arrays import Floats
from gdaserve.errors import InputError, TooLargeError
from gdaserve.models.fields import complaints
from gdaserve.phrases import count, names, quote

_DATA: TypeAdapter[list[Any]] = TypeAdapter(Data)


class _TensorOutline(msgspec.Struct):
    data: msgspec.Raw = msgspec.Raw()


class _Outline(msgspec.Struct):
    inputs: list[_TensorOutline]


def read_request(text: bytes) -> tuple[InferRequest, dict[int, LongArray]]:
    """The request, and the long `data` arrays that are left out of it, by the position of their tensor."""
    if len(text) > LONG_BYTES and occurrences(text, b"{") > MOST_OPENINGS:
        raise TooLargeError(f"The JSON has over {MOST_OPENINGS:,} objects.", "send fewer tensors")
    document, long = parse_object(text, _Outline, lambda outline: [tensor.data for tensor in outline.inputs])
    try:
        return InferRequest.model_validate(document), long
    except ValidationError as error:
        findings = complaints(error.errors(), InferRequest.model_fields, "field")
        raise InputError(f"Check the request: {findings}.") from None


def to_matrix(
    inputs: Sequence[InputTensor], long: Mapping[int, LongArray], binary: memoryview, features: Sequence[str]
) -> Floats:
    arrays: dict[str, Floats] = {}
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
    elif absent := [feature for feature in features if feature not in arrays]:
        raise InputError(
            f"The inputs lack {names(absent, 3)}, and {quote(first.name)} has the shape {first.shape}.",
            f"send one tensor of shape [n, {len(features)}], or one of shape [n] for each feature, by name",
        )
    elif len({arrays[name].size for name in features} | {len(arrays[name]) for name in features}) > 1:
        raise InputError("The features' tensors differ in length, or have several columns.", "give each [n]")
    else:
        x = np.column_stack([arrays[feature] for feature in features])
    if np.isinf(x).any():
        row, column = np.argwhere(np.isinf(x))[0]
        raise InputError(
            f"Row {row}: {quote(features[column])} is infinite.", "send NaN if it was not measured"
        )
    return x


def _from_bytes(tensor: InputTensor, data: memoryview, size: int) -> Floats:
    dtype = np.dtype(tensor.datatype.lower().replace("fp", "float")).newbyteorder("<")
    needed = math.prod(tensor.shape) * dtype.itemsize
    if not len(data) == size == needed:
        raise InputError(
            f"The input {quote(tensor.name)} needs {count(needed, 'byte')} for its shape and datatype, but "
            f"declares {size:,}, and {len(data):,} follow.",
            "check the header Inference-Header-Content-Length",
        )
    with np.errstate(invalid="ignore"):  # a signalling NaN is a missing value like any other
        return np.frombuffer(data, dtype).astype(np.float64)


def _from_json(tensor: InputTensor, long: LongArray | None) -> Floats:
    def read(piece: bytes) -> Floats:
        width = tensor.shape[-1] if len(tensor.shape) == 2 and b"[" in piece[1:100] else None
        if (values := bulk.numbers(piece, width)) is not None:
            return values
        try:
            return _flat(_DATA.validate_python(parse(piece)), tensor)
        except ValidationError:
            raise _unfilled(tensor, "holds something other than numbers or null") from None

    if tensor.data is None:
        raise InputError(f"The input {quote(tensor.name)} has no array under 'data', and no binary data.")
    values = np.concatenate(list(long.read(read))) if long else _flat(tensor.data, tensor)
    if len(values) != math.prod(tensor.shape):
        raise _unfilled(tensor)
    return values


def _flat(data: list[Any], tensor: InputTensor) -> Floats:
    if data and type(data[0]) is list:
        if [*set(map(len, data))] != tensor.shape[1:]:
            raise _unfilled(tensor)
        data = list(chain.from_iterable(data))
    return np.array(data, np.float64)


def _unfilled(tensor: InputTensor, fault: str | None = None) -> InputError:
    return InputError(
        f"The data of the input {quote(tensor.name)} {fault or f'does not fill its shape {tensor.shape}'}.",
        "send numbers or null, flat or in rows of one length",
    )
