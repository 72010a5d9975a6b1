"""The program that runs a converter under caps: child.py MEMORY SECONDS CONVERTER [ARGUMENT ...]

A converter is a Python file whose `convert(file, *arguments)` yields a description of the file, and then the
rows of each table in it. Neither it nor this program imports gdaserve, so as to start quickly.

The file is the standard input. The output is marshalled values: the description, then each table as chunks of
comma-separated text ending in b"". None means that the file cannot be read, and a sudden end that a cap was
passed.
"""

import marshal
import math
import runpy
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson

_CHUNK = 1 << 16


def _cap(memory: int, seconds: int) -> None:
    if sys.platform != "win32":
        import resource

        caps = {resource.RLIMIT_CORE: 0, resource.RLIMIT_AS: memory, resource.RLIMIT_CPU: seconds}
        for kind, cap in caps.items():
            with suppress(ValueError):  # a lower cap is already in force
                resource.setrlimit(kind, (cap, cap))


def _send(value: Any) -> None:
    sys.stdout.buffer.write(marshal.dumps(value))
    sys.stdout.buffer.flush()


def _run(converter: str, *arguments: str) -> None:
    try:
        output = runpy.run_path(converter)["convert"](sys.stdin.buffer, *arguments)
        _send(next(output))
        for rows in output:
            for chunk in _chunks(rows):
                _send(chunk)
            _send(b"")
    except BaseException as error:  # a panic in calamine is no Exception
        if not isinstance(error, MemoryError) and "limit exceeded" not in str(error):
            _send(None)


def _chunks(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    text = bytearray()
    for row in rows:
        cells = [cell if type(cell) is float and cell % 1 > 0 else _spelled(cell) for cell in row]
        # A JSON array without its brackets: orjson writes exact floats several times faster than csv does.
        text += (orjson.dumps(cells)[1:-1] or b'""') + b"\n"
        if len(text) > _CHUNK:
            yield bytes(text)
            text.clear()
    if text:
        yield bytes(text)


def _spelled(cell: object) -> float | orjson.Fragment:
    if type(cell) is int:
        return cell
    if isinstance(cell, float) and math.isfinite(cell):
        return int(cell) if abs(cell) < 1e16 else cell  # an id of 7 is stored as a float, but is not 7.0
    text = "" if cell is None else str(getattr(cell, "value", cell))  # a sheet's #DIV/0! has it in `value`
    text = text.replace("\r", "").replace("\n", " ")  # so that line numbers are the table's rows
    return orjson.Fragment(text and '"' + text.replace('"', '""') + '"')


if __name__ == "__main__":
    _cap(int(sys.argv[1]), int(sys.argv[2]))
    _run(*sys.argv[3:])
