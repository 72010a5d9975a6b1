"""The converter for SPSS, Stata and SAS files, run by `converter.child`.

ReadStat is written in C and trusts the sizes that a file declares, so it stays out of the server's process.
"""

import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta
from functools import partial
from itertools import chain
from typing import IO, Any

import pyreadstat

# What a file starts with, or holds, if it declares its encoding. Old versions of SPSS give a code page of 2,
# whatever they used, so only a real one counts: 256 or more, in either byte order.
_DECLARES_ENCODING = {
    "sav": rb"\x07\0\0\0\x03\0\0\0\x04\0\0\0\x08(?:\0\0\0.{29}|.{30})[^\0]",
    "dta": rb"\A<stata_dta><header><release>(?!117)",
    "sas7bdat": rb"\A.{70}[^\0]",
}
# The display formats that pyreadstat does not know for dates by itself.
_DATES = r"%-?t?d|(MOYR|QYR|WKYR|MONYY|YYMON|(MMYY|YYMM|YYQR?)[CDNPS]?|WORDDAT[EX]|JULIAN|NLDATE)[\d.]*$"
_DATETIMES = r"%-?t[cC]|(NLDATM|[EB]8601D[XZ])[\d.]*$"
_XPORT_RECORD = 80


def convert(file: IO[bytes], kind: str, encoding: str, numbers: str, texts: str) -> Iterator[Any]:
    """The numbers of rows and columns, then the table. `encoding` is for a file that declares none.

    `numbers` and `texts` are JSON lists of the columns that a model takes as such, whatever labels they have.
    """
    is_text = dict.fromkeys(json.loads(numbers), False) | dict.fromkeys(json.loads(texts), True)
    data = file.read()
    if _is_cut_short(data, kind):
        raise EOFError
    is_declared = kind in _DECLARES_ENCODING and re.search(_DECLARES_ENCODING[kind], data, re.DOTALL)
    # Latin-1 passes each byte through, for `_decoded` to read.
    decode = str if is_declared else partial(_decoded, encoding)
    reader = getattr(pyreadstat, f"read_{kind}")
    read = partial(reader, output_format="dict", encoding=None if is_declared else "ISO-8859-1")

    _, header = read(io.BytesIO(data), metadataonly=True)
    yield header.number_rows or 0, header.number_columns
    formats = {name: shown or "" for name, shown in header.original_variable_types.items()}
    table, header = read(
        io.BytesIO(data),
        extra_date_formats=[shown for shown in formats.values() if re.match(_DATES, shown)],
        extra_datetime_formats=[shown for shown in formats.values() if re.match(_DATETIMES, shown)],
    )
    columns = [
        _cells(
            values,
            header.variable_value_labels.get(name, {}),
            formats[name],
            decode,
            is_text.get(name.casefold()),
        )
        for name, values in table.items()
    ]
    yield chain([map(decode, table)], zip(*columns, strict=True))


def _is_cut_short(data: bytes, kind: str) -> bool:
    """Where ReadStat would not notice: a transport file counts no rows, and Stata's labels come last."""
    if kind == "xport":
        return len(data) % _XPORT_RECORD > 0
    return data.startswith(b"<stata_dta>") and b"</stata_dta>" not in data


def _cells(
    values: list[Any],
    labels: Mapping[Any, str],
    shown: str,
    decode: Callable[[str], str],
    is_text: bool | None,
) -> Iterator[object]:
    codes = set(values) - {None, ""} if labels else set()
    if labels and (
        _are_categories(codes & set(labels) if is_text else codes, labels) and is_text is not False
    ):
        return map({code: decode(label) for code, label in labels.items()}.get, values, values)
    first = next((value for value in values if value is not None), None)
    if isinstance(first, str):
        return (value and decode(value) for value in values)
    if isinstance(first, date):
        return (value and value.isoformat() for value in values)
    if period := re.match("%-?t([wmqh])", shown):
        return (None if value is None else _first_day(int(value), period[1]) for value in values)
    return iter(values)


def _are_categories(codes: set[Any], labels: Mapping[Any, str]) -> bool:
    """Whether each code has a label, and they are not a scale such as "never", "2", "3", "always"."""
    used = [labels.get(code, "").strip() for code in codes]
    return all(used) and len({bool(re.fullmatch(r"[+-]?[0-9]*[.,]?[0-9]+", label)) for label in used}) == 1


def _first_day(count: int, period: str) -> date:
    """Of one of Stata's weeks, months, quarters or half-years, which count from 1960."""
    if period == "w":
        return date(1960 + count // 52, 1, 1) + timedelta(weeks=count % 52)
    years, month = divmod(count * {"m": 1, "q": 3, "h": 6}[period], 12)
    return date(1960 + years, month + 1, 1)


def _decoded(encoding: str, text: str) -> str:
    """A byte that is not text is spelled out as in a text file, and refused only where it is needed."""
    return (
        text.encode("latin-1").decode(encoding, "surrogateescape").encode(errors="backslashreplace").decode()
    )
