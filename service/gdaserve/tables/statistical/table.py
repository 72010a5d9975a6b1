"""The table in an SPSS, Stata or SAS file is read as delimited text."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from gdaserve.errors import MalformedError, TooLargeError
from gdaserve.limits import Limits
from gdaserve.tables.converter.process import Converter
from gdaserve.tables.delimited.table import Delimited
from gdaserve.tables.plan import check_columns, check_rows
from gdaserve.tables.streams import Stream, too_large
from gdaserve.tables.wanted import Column, Wanted

_PROGRAM = Path(__file__).with_name("to_csv.py")
_LONGEST_ARGUMENT = 15_000
_AS_CSV = "export the table as CSV"


def check_installed(package: str) -> None:
    if not find_spec("pyreadstat"):
        raise MalformedError(
            f"Reading {package} files needs pyreadstat, which is not installed.",
            'install it beside gdaserve with pip install "gdaserve[formats]"',
            _AS_CSV,
        )


def open_statistical(
    file: IO[bytes], package: str, kind: str, wanted: Wanted, limits: Limits, stack: ExitStack
) -> Delimited:
    most, unpacked = limits.max_workbook_bytes, f"{package} file, once unpacked,"
    typed = (wanted.numbers if wanted.is_typed else (), wanted.categories)
    converter = Converter(
        [_PROGRAM, kind, wanted.encoding or "utf-8", *(_names(each, wanted) for each in typed)],
        file,
        most,  # only the converter can tell how large a compressed file is
        stack,
        unreadable=MalformedError(
            f"The {package} file is cut short or damaged.", "save it again and send all of it", _AS_CSV
        ),
        past_caps=TooLargeError(
            f"The {package} file is damaged, or takes more memory or time than the limits allow.",
            "send it in smaller parts",
            _AS_CSV,
        ),
    )
    rows, columns = converter.description
    check_rows(rows, limits)
    check_columns(columns, limits)
    if 8 * rows * columns > most:
        raise too_large(unpacked, most)
    return Delimited(Stream(converter, most, unpacked), wanted, limits, separators=",", unit="row")


def _names(columns: Sequence[Column], wanted: Wanted) -> str:
    """What the file may call these columns, as an argument for the converter."""
    names = {name for column in columns for name in (column.name, *column.aliases)}
    names |= {old for old, new in wanted.renames.items() if new in names}
    listed = json.dumps([name.casefold() for name in names])
    return listed if len(listed) < _LONGEST_ARGUMENT else "[]"
