"""The converter for workbooks, run by `converter.child`.

calamine lays a sheet out as a full rectangle and copies shared strings into each cell, so a file of a few
kilobytes can ask for hundreds of gigabytes, and a failed allocation ends the process. Hence a process for
each workbook, with caps on memory and CPU seconds.
"""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any
from xml.etree import ElementTree

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

# A formula whose result is the empty text has an empty value too, but also the type "str".
_UNCALCULATED = (
    rb'<c r="([A-Z]{1,3})([0-9]{1,7})"(?![^<>]*t="str")[^<>]*>'
    rb"<f(?:[^<>]*/>|[^<>]*>[^<]*</f>)(?:<v ?/>|<v>%b</v>)?</c>"
)


def convert(file: IO[bytes], unsaved: str) -> Iterator[Any]:
    """The names of the visible sheets, then each one. `unsaved` stands for a formula with no saved value."""
    workbook = CalamineWorkbook.from_filelike(file)
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    yield names
    archive, parts, is_stale = _sheet_parts(file)
    for name in names:
        formulas = _uncalculated(archive.read(parts[name]), is_stale) if archive and name in parts else {}
        yield _rows(workbook.get_sheet_by_name(name, load_merged_cells=False), formulas, unsaved)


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


def _rows(sheet: CalamineSheet, formulas: dict[int, list[int]], unsaved: str) -> Iterator[list[Any]]:
    if not sheet.end:
        return
    last_row, last_column = sheet.end
    below = ([""] * sheet.width for _ in range(last_row, max(formulas, default=0)))
    rows: Iterator[list[Any]] = chain(sheet.iter_rows(preserve_errors=True), below)
    for number, row in enumerate(rows):
        for column in formulas.get(number, ()):
            if 0 <= last_column - column < len(row):
                row[column - last_column - 1] = unsaved
        yield row
