"""A program that turns the workbook on its standard input into comma-separated text, sheet by sheet.

calamine lays a sheet out as a full rectangle and copies shared strings into each cell, so a file of a few
kilobytes can ask for hundreds of gigabytes, and a failed allocation ends the process. Hence a process for
each workbook, with caps on memory and CPU seconds. It imports nothing of gdaserve, so as to start quickly.

It writes marshalled values: the names of the visible sheets, then each sheet as chunks ending in b"".
None means that the file cannot be read, and a sudden end that a cap was passed.
"""

import marshal
import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import IO
from xml.etree import ElementTree

import orjson
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

_CHUNK = 1 << 16
# A formula whose result is the empty text has an empty value too, but also the type "str".
_UNCALCULATED = (
    rb'<c r="([A-Z]{1,3})([0-9]{1,7})"(?![^<>]*t="str")[^<>]*>'
    rb"<f(?:[^<>]*/>|[^<>]*>[^<]*</f>)(?:<v ?/>|<v>%b</v>)?</c>"
)


def _cap(memory: int, seconds: int) -> None:
    if sys.platform != "win32":
        import resource

        caps = {resource.RLIMIT_CORE: 0, resource.RLIMIT_AS: memory, resource.RLIMIT_CPU: seconds}
        for kind, cap in caps.items():
            with suppress(ValueError):  # a lower cap is already in force
                resource.setrlimit(kind, (cap, cap))


def _send(value: list[str] | bytes | None) -> None:
    sys.stdout.buffer.write(marshal.dumps(value))
    sys.stdout.buffer.flush()


def _convert(file: IO[bytes], unsaved: str) -> None:
    """`unsaved` is written for a formula with no saved value."""
    try:
        workbook = CalamineWorkbook.from_filelike(file)
        names = [
            sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        _send(names)
        archive, parts, is_stale = _sheet_parts(file)
        for name in names:
            formulas = _uncalculated(archive.read(parts[name]), is_stale) if archive and name in parts else {}
            for chunk in _chunks(
                workbook.get_sheet_by_name(name, load_merged_cells=False), formulas, unsaved
            ):
                _send(chunk)
            _send(b"")
    except BaseException as error:  # a panic in calamine is no Exception
        if not isinstance(error, MemoryError) and "limit exceeded" not in str(error):
            _send(None)


def _sheet_parts(file: IO[bytes]) -> tuple[zipfile.ZipFile | None, dict[str, str], bool]:
    """An xlsx file, the member that holds each sheet, and whether it asks to be recalculated when opened.

    calamine does not tell which cells are formulas.
    """
    try:
        archive = zipfile.ZipFile(file)
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    except (zipfile.BadZipFile, KeyError, ElementTree.ParseError):
        return None, {}, False
    members = set(archive.namelist())
    paths = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/xl/") for link in links}
    parts = {
        sheet.get("name", ""): paths[link]
        for sheet in book.iterfind("{*}sheets/*")
        for key, link in sheet.items()
        if key.endswith("}id") and paths.get(link) in members
    }
    is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    return archive, parts, is_stale


def _uncalculated(xml: bytes, is_stale: bool) -> dict[int, list[int]]:
    """The columns, by row, of the formulas with no saved value. Both count from 0."""
    found = defaultdict(list)
    # A program that cannot calculate, such as XlsxWriter, saves 0 and leaves the rest to the spreadsheet.
    for cell in re.finditer(_UNCALCULATED % (b"0?" if is_stale else b""), xml) if b"</f>" in xml else ():
        column = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(cell[1][::-1]))
        found[int(cell[2]) - 1].append(column - 1)
    return found


def _chunks(sheet: CalamineSheet, formulas: dict[int, list[int]], unsaved: str) -> Iterator[bytes]:
    if not sheet.end:
        return
    text, (last_row, last_column) = bytearray(), sheet.end
    below = ([""] * sheet.width for _ in range(last_row, max(formulas, default=0)))
    rows: Iterator[Sequence[object]] = chain(sheet.iter_rows(preserve_errors=True), below)
    for number, row in enumerate(rows):
        cells = [cell if type(cell) is float and cell % 1 else _spelled(cell) for cell in row]
        for column in formulas.get(number, ()):
            if 0 <= last_column - column < len(cells):
                cells[column - last_column - 1] = _spelled(unsaved)
        # A JSON array without its brackets: orjson writes exact floats several times faster than csv does.
        text += (orjson.dumps(cells)[1:-1] or b'""') + b"\n"
        if len(text) > _CHUNK:
            yield bytes(text)
            text.clear()
    if text:
        yield bytes(text)


def _spelled(cell: object) -> float | orjson.Fragment:
    if isinstance(cell, float):
        return int(cell) if abs(cell) < 1e16 else cell  # a sheet has no integers, but an id of 7 is not 7.0
    text = cell.value if isinstance(cell, CellError) else str(cell)
    text = text.replace("\r", "").replace("\n", " ")  # so that line numbers are the sheet's rows
    return orjson.Fragment(text and '"' + text.replace('"', '""') + '"')


if __name__ == "__main__":
    _cap(int(sys.argv[1]), int(sys.argv[2]))
    _convert(sys.stdin.buffer, sys.argv[3])
