"""Workbooks: the first visible sheet that has the needed columns is read as delimited text."""

import marshal
import os
import subprocess
import sys
import zipfile
from concurrent.futures import wait
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from gdaserve.errors import ColumnsError, InputError, MalformedError, TooLargeError
from gdaserve.limits import MIB, Limits
from gdaserve.phrases import names, quote
from gdaserve.stopping import checkpoint, thread_pool
from gdaserve.tables.delimited.table import Delimited
from gdaserve.tables.spellings import UNSAVED
from gdaserve.tables.streams import SUPPORTED, Stream, too_large
from gdaserve.tables.wanted import Wanted

_PROGRAM = Path(__file__).with_name("to_csv.py")
_UNPACKED = "workbook, once unpacked,"
_UNREADABLE = "The file is not a workbook, or is damaged or protected by a password."


def open_workbook(file: IO[bytes], wanted: Wanted, limits: Limits, stack: ExitStack) -> Delimited:
    unpacked = _unpacked_size(file)
    if unpacked > limits.max_workbook_bytes:
        raise too_large(_UNPACKED, limits.max_workbook_bytes)
    sheets = _Sheets(file, unpacked, stack)
    text = Stream(sheets, limits.max_workbook_bytes, _UNPACKED)
    refusals: list[InputError] = []
    for name in sheets.names:
        try:
            table = Delimited(text, wanted, limits, separators=",", unit="row")
        except (TooLargeError, MalformedError):
            raise
        except InputError as refusal:
            refusals.append(refusal)
            while text.read(MIB):
                pass
            text.resume()
            continue
        if others := [other for other in sheets.names if other != name]:
            table.notes.insert(0, f"Read the sheet {quote(name)}, and not {names(others)}.")
        return table
    if not refusals:
        raise InputError("The workbook has no visible sheet.", "show the one that holds the table")
    closest = min(range(len(refusals)), key=lambda at: _distance(refusals[at]))
    error = refusals[closest]
    error.cause = f"In the sheet {quote(sheets.names[closest])}: {error.cause}"
    raise error


def _distance(refusal: InputError) -> tuple[int, int]:
    """The sheet to complain about is the one that lacks fewest columns, and then the widest."""
    if isinstance(refusal, ColumnsError):
        return len(refusal.facts["missing"]), -len(refusal.facts["columns"])
    return sys.maxsize, 0


def _unpacked_size(file: IO[bytes]) -> int:
    """The size that the file declares. One that declares too little meets the caps that follow from it."""
    if file.read(2) != b"PK":
        return file.seek(0, 2)
    try:
        with zipfile.ZipFile(file) as archive:
            return sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        raise MalformedError(_UNREADABLE, SUPPORTED) from None


class _Sheets:
    """The output of the `to_csv` program, as a source that ends after each sheet."""

    def __init__(self, file: IO[bytes], unpacked: int, stack: ExitStack) -> None:
        memory, seconds = 256 * MIB + 6 * unpacked, 5 + unpacked // MIB
        os.lseek(file.fileno(), 0, os.SEEK_SET)  # the file's own seek may move only within its buffer
        process = subprocess.Popen(
            [sys.executable, "-P", _PROGRAM, str(memory), str(seconds), UNSAVED],
            stdin=file,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"RUST_BACKTRACE": "0"},  # a backtrace needs the memory that has run out
            start_new_session=True,  # a signal to the server's group must not cut a request short
        )
        self._output: Any = stack.enter_context(process).stdout
        self._listener = stack.enter_context(thread_pool(1))  # so that this thread is free to stop
        stack.callback(process.kill)
        self.names: list[str] = self._receive()

    def read(self, size: int, /) -> bytes:
        chunk: bytes = self._receive()
        return chunk

    def _receive(self) -> Any:
        message = self._listener.submit(marshal.load, self._output)
        while not wait([message], timeout=0.1).done:
            checkpoint()
        try:
            value = message.result()
        except EOFError:
            raise TooLargeError(
                "The workbook takes far more memory or time than its size accounts for.",
                "delete any cells far outside the table",
                "save the sheet as CSV",
            ) from None
        if value is None:
            raise MalformedError(_UNREADABLE, SUPPORTED)
        return value
