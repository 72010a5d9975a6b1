"""The sizes in a Parquet file's page headers. Arrow allocates by these, whatever the file's index says."""

import os
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from gdaserve.cancellation import checkpoint

_DEEPEST = 4
# Types of Thrift's compact protocol. A page header has no others.
_FLAGS, _INTEGERS, _BYTES, _STRUCT = (1, 2), (4, 5, 6), 8, 12
# Fields of PageHeader. Each kind of page has a struct of its own, whose first field counts its values.
_UNPACKED, _PACKED, _DATA, _DICTIONARY, _DATA_V2 = 2, 3, 5, 7, 8
# Encodings of text. With the second, each value may repeat nearly all of the one before it.
_DELTA_LENGTHS, _DELTA_PREFIXES = 6, 7


class Page(NamedTuple):
    size: int  # the memory that it needs
    rows: int  # how many rows share that memory
    is_delta: bool  # Arrow cannot read such text as a dictionary
    repeats: bool  # whether each row, written out, can be as large as the page


def read_pages(file: IO[bytes], start: int, values: int) -> Iterator[Page]:
    """The pages of a column chunk. Raises OSError, as Arrow does, for damage."""
    file.seek(start)
    while values > 0:
        header = _struct(file, _DEEPEST)
        try:
            rows = header.get(_DATA, header.get(_DATA_V2, {1: 0}))[1]
            encoding = header[_DATA][2] if _DATA in header else header.get(_DATA_V2, {4: 0})[4]
            size = max(header[_UNPACKED], 8 * header.get(_DICTIONARY, {1: 0})[1])
            file.seek(header[_PACKED], os.SEEK_CUR)
            sharing, values = min(rows or values, values), values - rows
        except (KeyError, TypeError):
            raise OSError("a page header lacks its sizes") from None
        repeats = _DICTIONARY in header or encoding == _DELTA_PREFIXES
        yield Page(size, sharing, encoding in (_DELTA_LENGTHS, _DELTA_PREFIXES), repeats)


def _struct(file: IO[bytes], depth: int) -> dict[int, Any]:
    fields: dict[int, Any] = {}
    field = 0
    while byte := _byte(file):
        checkpoint()
        step, kind = divmod(byte, 16)
        field = field + step if step else _integer(file)
        if kind in _INTEGERS:
            fields[field] = _integer(file)
        elif kind == _BYTES:
            file.seek(_varint(file), os.SEEK_CUR)
        elif kind == _STRUCT and depth:
            fields[field] = _struct(file, depth - 1)
        elif kind not in _FLAGS:
            raise OSError("a page header has an unknown field")
    return fields


def _integer(file: IO[bytes]) -> int:
    value, is_negative = divmod(_varint(file), 2)
    if is_negative:  # only a checksum may be; as a size, it now passes every limit
        return 1 << 40
    return value


def _varint(file: IO[bytes]) -> int:
    value = 0
    for shift in range(0, 42, 7):
        value |= ((byte := _byte(file)) & 127) << shift
        if byte < 128:
            return value
    raise OSError("a page header has a number that is too large")


def _byte(file: IO[bytes]) -> int:
    if byte := file.read(1):
        return byte[0]
    raise OSError("a page header is cut short")
