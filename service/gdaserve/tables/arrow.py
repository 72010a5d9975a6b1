"""Between Arrow and numpy. Arrow's `array`, `scalar` and `to_numpy` import pandas, which loads slowly."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdaserve.arrays import Flags, Floats, Ints


def strings(values: Sequence[str]) -> pa.Array:
    encoded = [value.encode() for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def mask(values: Flags) -> pa.Array:
    return pa.Array.from_buffers(
        pa.bool_(), len(values), [None, pa.py_buffer(np.packbits(values, bitorder="little"))]
    )


def without(values: pa.Array, unwanted: pa.Array) -> pa.Array:
    """`values` with null where `unwanted` is true."""
    return pc.if_else(unwanted, pa.nulls(1, values.type)[0], values)


def matrix(batch: pa.RecordBatch) -> Floats:
    """Columns of doubles as one matrix, with NaN for null."""
    values: Floats = batch.to_tensor(null_to_nan=True).to_numpy()
    return values


def floats(values: pa.Array) -> Floats:
    return matrix(pa.RecordBatch.from_arrays([values], [""]))[:, 0]


def flags(values: pa.Array) -> Flags:
    """Booleans, with false for null."""
    found: Flags = floats(values.cast(pa.float64())) == 1
    return found


def stripped(values: pa.Array) -> pa.Array:
    """Strings without their padding, and null for an empty one, in memory of their own."""
    trimmed = pc.utf8_trim_whitespace(values)
    return without(trimmed, pc.invert(pc.binary_length(trimmed).cast(pa.bool_())))


def encoded(values: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct values, and each row's index into them, or -1 for null."""
    found = values.dictionary_encode()
    return found.dictionary, np.nan_to_num(floats(found.indices.cast(pa.float64())), nan=-1).astype(np.int32)


def text_bytes(values: pa.Array) -> bytes:
    """All the text of a string array, end to end."""
    data: bytes = values.buffers()[2].to_pybytes()
    return data


def matches(data: bytes, bounds: Ints, pattern: str) -> Flags:
    """Whether each data[bounds[i]:bounds[i + 1]] holds the pattern. Other threads can run meanwhile."""
    buffers = [None, pa.py_buffer(bounds.astype(np.int64)), pa.py_buffer(data)]
    parts = pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers)
    return flags(pc.match_substring_regex(parts, pattern))


def taken(values: pa.Array, codes: Ints) -> pa.Array:
    """The reverse of `encoded`."""
    buffers = [mask(codes >= 0).buffers()[1], pa.py_buffer(codes.astype(np.int64))]
    return values.take(pa.Array.from_buffers(pa.int64(), len(codes), buffers))
