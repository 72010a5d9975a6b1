"""Workbooks: the first visible sheet that has the needed columns is read as delimited text."""

import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from gdaserve.errors import ColumnsError, InputError, MalformedError, TooLargeError
from gdaserve.limits import MIB, Limits
from gdaserve.phrases import names, quote
from gdaserve.tables.converter.process import Converter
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
    sheets = Converter(
        [_PROGRAM, UNSAVED],
        file,
        unpacked,
        stack,
        unreadable=MalformedError(_UNREADABLE, SUPPORTED),
        past_caps=TooLargeError(
            "The workbook takes far more memory or time than its size accounts for.",
            "delete any cells far outside the table",
            "save the sheet as CSV",
        ),
    )
    visible: list[str] = sheets.description
    text = Stream(sheets, limits.max_workbook_bytes, _UNPACKED)
    refusals: list[InputError] = []
    for name in visible:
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
        if others := [other for other in visible if other != name]:
            table.notes.insert(0, f"Read the sheet {quote(name)}, and not {names(others)}.")
        return table
    if not refusals:
        raise InputError("The workbook has no visible sheet.", "show the one that holds the table")
    closest = min(range(len(refusals)), key=lambda at: _distance(refusals[at]))
    error = refusals[closest]
    error.cause = f"In the sheet {quote(visible[closest])}: {error.cause}"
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
