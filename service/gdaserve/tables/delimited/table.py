"""Delimited text: the first lines settle the separator and the header, and Arrow parses the rest."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from gdaserve.arrays import Flags, Ints
from gdaserve.errors import InputError, MalformedError, Place, Remedy
from gdaserve.limits import MIB, Limits
from gdaserve.phrases import count, quote
from gdaserve.tables import arrow
from gdaserve.tables.delimited.first_rows import Row
from gdaserve.tables.delimited.header import Header, HeaderFinder
from gdaserve.tables.delimited.records import (
    CR,
    LF,
    SPACE,
    TAB,
    Bytes,
    Records,
    among,
    cut_records,
    line_too_long,
    split_cells,
    stray_quote,
)
from gdaserve.tables.plan import Format, Job, Piece, Plan
from gdaserve.tables.spellings import is_number, is_text
from gdaserve.tables.streams import SUPPORTED
from gdaserve.tables.undecoded import legible
from gdaserve.tables.wanted import ByteSource, Wanted

BLOCK_BYTES = 2 * MIB
HEAD_BYTES = 1 << 16
SEPARATORS = "\t;|, "

_HEAD_LINES = 2000
_STRAY_ZEROS = 3  # more zero bytes than this at its start mark a file that is not text
_SIEVE_WORDS = 40
_DOUBLE, _STRING = pa.float64(), pa.string()


class Delimited(Format):
    def __init__(
        self,
        text: ByteSource,
        wanted: Wanted,
        limits: Limits,
        separators: str = SEPARATORS,
        unit: str = "line",
    ) -> None:
        self._text, self._limits = text, limits
        lines, rest = _head(text, limits)
        header = _find_header(lines, rest, text, wanted, limits, separators, unit)
        super().__init__(header.names, wanted, header.width, header.sample, header.separator, unit)
        self._width = header.width
        # With neither header nor title, empty rows at the top are cases, unless they are a sheet's margin.
        self._first_line = (
            1 if header.names is None and not header.notes and unit == "line" else header.first_line
        )
        self._start = b"".join([*lines[self._first_line - 1 :], rest])
        self._names = [str(position) for position in range(header.width)]
        self._surplus = range(len(self.columns), header.width)  # trailing separators; must stay empty
        self.notes[:0] = header.notes

    def jobs(self, plan: Plan) -> Iterator[Job]:
        # Arrow pays for each column of each block, so wide files get larger blocks.
        block_bytes = BLOCK_BYTES * min(1 + self._width // 400, 4)
        blocks = cut_records(
            self._text,
            self._start,
            self._first_line,
            self.separator,
            self._width,
            block_bytes,
            self._limits,
            self._note_padding,
        )
        return ((len(records.all_lines), partial(self._piece, records, plan)) for records in blocks)

    def _note_padding(self, rows: int, line: int) -> None:
        self.notes.append(f"Ignored {count(rows, 'empty row')} at the end, from {self.unit} {line:,}.")

    def _piece(self, records: Records, plan: Plan) -> Piece:
        """The parsed rows, with the empty ones in their places."""
        if len(records.lines) == len(records.all_lines):
            return self._parse(records, plan)
        numbers = np.full((len(records.all_lines), len(plan.numbers)), np.nan)
        texts = dict.fromkeys(plan.texts, pa.nulls(len(numbers), _STRING))
        if len(records.lines):
            piece, filled = self._parse(records, plan), np.isin(records.all_lines, records.lines)
            numbers[filled] = piece.numbers
            mask = arrow.mask(filled)
            texts = {at: pc.replace_with_mask(texts[at], mask, piece.texts[at]) for at in texts}
        return Piece(numbers, texts, records.all_lines)

    def _parse(self, records: Records, plan: Plan) -> Piece:
        names = [self.columns[at] for at in plan.numbers]
        # A name that is a word is refused where a number is needed, which costs nothing.
        if self.has_header and not (names and all(map(is_text, names))):
            self._check_repeated_header(records)
        self._check_broken_rows(records, [at for at in plan.numbers if at not in plan.loose])
        table = self._table(self._tidied(records), records, plan)
        if table is None or any(len(arrow.stripped(table[str(at)]).drop_null()) for at in self._surplus):
            table = self._table(self._evened(records), records, plan)
        if table is None or table.num_rows != len(records.lines):
            place = Place(int(records.lines[0]), unit=self.unit)
            raise MalformedError(
                f"The rows from {place} on cannot be told apart.", "check their quotes", place=place
            )
        kinds = dict(zip(map(int, table.schema.names), table.schema.types, strict=True))
        direct = [at for at, kind in kinds.items() if kind == _DOUBLE]
        values = arrow.matrix(table.select(range(len(direct)))) if direct else np.empty((len(table), 0))
        if np.isinf(values).any():  # read again as text, for the message
            return self._parse(records, replace(plan, loose=frozenset(plan.numbers)))
        if not self._has_marks(records):
            plan.numerals.note_whole(direct, values)

        if rest := {at: table[str(at)] for at in plan.numbers if kinds[at] != _DOUBLE}:
            converted = plan.numerals.convert(rest, records.lines)
            values = np.hstack([values, converted]) if direct else converted
        order = {at: index for index, at in enumerate([*direct, *rest])}
        if list(order) != list(plan.numbers):
            values = values.take([order[at] for at in plan.numbers], axis=1)
        return Piece(values, {at: table[str(at)] for at in plan.texts}, records.lines)

    def _table(self, data: Bytes, records: Records, plan: Plan) -> pa.RecordBatch | None:
        """The plan's columns, those that Arrow could convert first. None if a row has the wrong length."""
        as_text = {str(at): _STRING for at in (*plan.texts, *plan.loose, *self._surplus)}
        direct = [str(at) for at in plan.numbers if str(at) not in as_text]
        # Until a column is known to have a decimal mark, only whole numbers may be converted directly.
        if self._has_marks(records):
            as_text |= {at: _STRING for at in direct if not plan.numerals.is_settled(int(at))}
            direct = [at for at in direct if at not in as_text]
        for kind in (_DOUBLE, _STRING) if direct else (_STRING,):
            types = dict.fromkeys(direct, kind) | as_text
            with suppress(pa.ArrowInvalid):
                table = pyarrow.csv.read_csv(
                    pa.BufferReader(pa.py_buffer(data)),
                    pyarrow.csv.ReadOptions(
                        column_names=self._names, use_threads=False, block_size=len(data) + 1
                    ),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.separator, newlines_in_values=len(records.broken) > 0
                    ),
                    pyarrow.csv.ConvertOptions(
                        column_types=types or {"0": _STRING},
                        include_columns=list(types) or ["0"],
                        null_values=list(plan.numerals.markers),
                        decimal_point=plan.numerals.mark or ".",
                        check_utf8=False,
                    ),
                )
                return table.combine_chunks().to_batches()[0]
        return None

    def _has_marks(self, records: Records) -> bool:
        return b"." in records.data or (b'"' if self.separator == "," else b",") in records.data

    def _tidied(self, records: Records) -> Bytes:
        """The rows without the spaces that Arrow would misread: around quotes, or repeated as a separator."""
        start, end = records.bounds[[0, -1]]
        array = np.frombuffer(records.data, np.uint8)[start:end]
        if self.separator != " " and not records.padded:
            return array
        quotes = records.quotes[(start <= records.quotes) & (records.quotes < end)] - start
        spaces = among(array, SPACE, TAB) if self.separator == " " else array == SPACE
        if len(quotes):
            spaces &= np.repeat(
                np.arange(len(quotes) + 1) % 2 == 0, np.diff(quotes, prepend=0, append=len(array))
            )
        if self.separator != " ":
            return array[~_runs_touching(spaces, np.concatenate([quotes[::2] - 1, quotes[1::2] + 1]))]
        if b"\t" in records.data:
            array = np.where(spaces, np.uint8(SPACE), array)
        ends = among(array, LF, CR)
        extra = spaces & np.roll(spaces | ends, 1)
        if extra.any():
            array, spaces, ends = array[~extra], spaces[~extra], ends[~extra]
        trailing = spaces & np.roll(ends, -1)
        return array[~trailing] if trailing.any() else array

    def _evened(self, records: Records) -> Bytes:
        """Refuse a row of the wrong length, unless it differs only in separators at its end."""
        named = len(self.columns)
        while named > 1 and not self.columns[named - 1]:
            named -= 1
        rows = [records.cells(row, self.separator) for row in range(len(records.lines))]
        # If the last column may be empty, a cell too many or too few looks just like a trailing separator.
        is_safe = all(row[named - 1].strip() for row in rows if len(row) >= named)
        for at, (line, row) in enumerate(zip(records.lines, rows, strict=True)):
            free = len(self.columns) if len(row) == self._width else named
            if (len(row) != self._width and not is_safe) or len(row) < named or "".join(row[free:]).strip():
                _check_escapes(int(line), records.text(at).encode())
                expected = named if len(row) == self._width else self._width
                cause = (
                    f"{self.unit.capitalize()} {line:,} has {count(len(row), 'field')}, but the table has "
                    f"{count(expected, 'column')}."
                )
                remedies = ["give every row a field for each column, and quote cells that hold the separator"]
                if len(row) < named and (len(row) == 1 or not any(map(is_number, row))):
                    cause += f" It reads {quote(legible(self.separator.join(row)))}."
                    remedies = [
                        "if that is a footer or a remark, remove it",
                        "give it a field for each column",
                    ]
                raise InputError(cause, *remedies, place=Place(int(line), unit=self.unit))
        evened = io.StringIO()
        writer = csv.writer(evened, delimiter=self.separator)
        for row in rows:
            writer.writerow((row + [""] * self._width)[: self._width])
        return np.frombuffer(evened.getvalue().encode(), np.uint8)

    def _check_repeated_header(self, records: Records) -> None:
        """Refuse a row that is spelled like the header in every column. Arrow pre-filters the rows."""
        names = list(filter(None, self.columns))
        words, gap = re.findall("[0-9A-Za-z]+", " ".join(names)), "[^0-9A-Za-z]*"
        sieve = gap.join(["^", *words[:_SIEVE_WORDS], "$" * (len(words) <= _SIEVE_WORDS)])
        for row in np.flatnonzero(arrow.matches(records.data, records.bounds, sieve)).tolist():
            cells = records.cells(row, self.separator)
            if list(filter(None, map(str.strip, cells))) == names:
                place = Place(int(records.lines[row]), unit=self.unit)
                remedies = ["remove it", "if it is a case, add a column of ids to tell it from the header"]
                raise InputError(
                    f"{str(place).capitalize()} repeats the header, as when files are joined.",
                    *remedies[: 1 if any(map(is_text, names)) else 2],
                    place=place,
                )

    def _check_broken_rows(self, records: Records, numbers: list[int]) -> None:
        """Two stray quotes make a valid cell of the rows between them. Such a cell's lines are whole rows."""

        def is_whole_row(line: str) -> bool:
            cells = line.split(None if self.separator == " " else self.separator)
            if len(cells) < max(self._width, 2):
                return False
            ends = numbers[:1] + numbers[-1:]
            return not all(is_text(cells[at].strip()) for at in ends) if ends else len(cells) == self._width

        for row in records.broken.tolist():
            if sum(map(is_whole_row, records.text(row).replace('"', "").splitlines())) > 1:
                raise stray_quote(
                    int(records.lines[row]),
                    "takes the rows after it into one cell",
                    records.text(row).encode(),
                )


def _check_escapes(line: int, text: bytes) -> None:
    """For a row that does not fit: before a separator, R's escaped quote passes for the end of a cell."""
    if b'\\"' in text:
        raise stray_quote(line, "ends a cell too early", text)


def _runs_touching(flags: Flags, positions: Ints) -> Flags:
    """The runs of true values that include one of `positions`."""
    runs = np.cumsum(~flags, dtype=np.int32)
    touched = np.zeros(runs[-1] + 1, dtype=bool)
    touched[runs[positions[flags[positions]]]] = True
    return flags & touched[runs]


def _head(text: ByteSource, limits: Limits) -> tuple[list[bytes], bytes]:
    """The first whole lines, several however wide the table, and what was read past them."""
    data, lines = b"", list[bytes]()
    while more := text.read(max(HEAD_BYTES, len(data))):
        data += more
        lines = data.splitlines(keepends=True)[:_HEAD_LINES]
        for number, line in enumerate(lines if len(data) > limits.max_line_bytes else (), 1):
            if len(line) > limits.max_line_bytes + 2:
                raise line_too_long(number, limits)
        if len(lines) == _HEAD_LINES or (
            len(data) >= HEAD_BYTES and len(lines) > (30 if len(data) < MIB else 4)
        ):
            del lines[-1]  # it may go on
            break
    return lines, data[sum(map(len, lines)) :]


def _first_rows(lines: list[bytes], separator: str, most: int) -> list[Row]:
    rows: list[Row] = []
    line = 1
    for last_line, cells in split_cells(map(bytes.decode, lines), separator):
        if any(stripped := list(map(str.strip, cells))):
            raw = lines[line - 1]
            quotes_name = raw.startswith(b'"') and raw.count(b'"') < 2 * sum(map(bool, stripped))
            rows.append(Row(line, last_line, stripped, quotes_name))
        if len(rows) == most:
            break
        line = last_line + 1
    return rows


def _find_header(
    lines: list[bytes],
    rest: bytes,
    text: ByteSource,
    wanted: Wanted,
    limits: Limits,
    separators: str,
    unit: str,
) -> Header:
    if lines and lines[0].lstrip().startswith((b'{"', b"[{", b"<?xml", b"<!", b"<html", b"%PDF")):
        raise MalformedError("The file is JSON, markup or a document, not a table.", SUPPORTED)
    head = b"".join(lines)
    if head.count(0, 0, 1 << 14) > _STRAY_ZEROS:
        wide = Remedy("if it is UTF-16 with no byte-order mark, say so with {}", "encoding", "utf-16-le")
        raise MalformedError(
            "The file holds NUL bytes, so it is not a table in a known format.", SUPPORTED, wide
        )
    # A file of one column has no separator. One that it does not hold then leaves its lines whole.
    used = sorted(separators, key=lambda separator: separator.encode() not in head)
    used = used[: 1 + sum(separator.encode() in head for separator in separators)]
    finder = HeaderFinder(wanted, limits, partial(_first_rows, lines), unit)
    try:
        return finder.find(used)
    except InputError:
        if finder.separator and b'"' in head:  # if a stray quote is why the rows do not fit, this says so
            blocks = cut_records(text, head + rest, 1, finder.separator, 2, limits.max_line_bytes, limits)
            list(islice(blocks, 2))
            for number, line in enumerate(lines[:20], 1):
                _check_escapes(number, line)
        raise
