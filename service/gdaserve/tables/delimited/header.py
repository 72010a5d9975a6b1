"""Finding the separator and the header line from the names that are needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gdaserve.cancellation import checkpoint
from gdaserve.errors import InputError, Place
from gdaserve.limits import Limits
from gdaserve.phrases import count, quote
from gdaserve.tables.delimited import first_rows
from gdaserve.tables.delimited.first_rows import Row, filled_width, is_like, numeric_columns, usual_width
from gdaserve.tables.matching.by_name import Recogniser
from gdaserve.tables.matching.by_position import is_positional
from gdaserve.tables.plan import check_columns, empty_file
from gdaserve.tables.spellings import is_number, is_text
from gdaserve.tables.wanted import Wanted

# How many rows to look at: few settle most files, and more get past a long preamble.
_DEPTHS = (16, 250)
_SAMPLE_ROWS = 16
# So many numbers that are all names of the model's columns are no accident.
_MANY_NAMES = 12


@dataclass(frozen=True)
class Header:
    """How a table starts. `names` is None without a header, and has '' for a column with no name."""

    separator: str
    names: list[str] | None
    width: int
    first_line: int
    sample: list[list[str]]
    notes: list[str]


class HeaderFinder:
    def __init__(
        self, wanted: Wanted, limits: Limits, rows_by: Callable[[str, int], list[Row]], unit: str
    ) -> None:
        """`rows_by` gives so many of the first rows, split by a separator."""
        self._wanted, self._limits, self._rows_by, self._unit = wanted, limits, rows_by, unit
        self.separator = ""  # known once a header is chosen, even if it is then refused
        self._names = Recogniser(wanted.columns, wanted.renames)
        self._text_names = Recogniser(wanted.texts, wanted.renames)
        self._is_positional = bool(wanted.layout and is_positional(wanted.layout))

    def find(self, separators: Sequence[str]) -> Header:
        """The likeliest separator comes first."""
        best: tuple[tuple[int, bool, int], str, list[Row], int] | None = None
        for depth in _DEPTHS:
            splits = {}
            for separator in separators:
                rows = splits[separator] = self._rows_by(separator, depth)
                # Near the end of a partial view there are too few rows left to judge a header by.
                for at in range(len(rows) if len(rows) < depth else depth // 2):
                    checkpoint()
                    cells, below = rows[at].cells, rows[at + 1 : at + _SAMPLE_ROWS]
                    if len(cells) > self._limits.max_columns or not (known := self._known(rows, at)):
                        continue
                    rank = (known, self._fits(cells, below), sum(map(bool, cells)))
                    if rank[:2] == (self._names.needed, True) and _names_all(cells, below):
                        return self._headed(separator, rows, at)
                    if best is None or rank > best[0]:
                        best = (rank, separator, rows, at)
            if all(len(rows) < depth for rows in splits.values()):
                break
        separator = max(splits, key=lambda separator: _regularity(splits[separator]))
        if best:
            (_, fits, _), chosen, rows, at = best
            # Split at its spaces, 'final outcome code' seems to hold a name. The rows show otherwise.
            widths = [len(row.cells) for row in splits[separator] if row.line == rows[at].line]
            if fits or chosen == separator or widths == [1] or widths != [usual_width(splits[separator])]:
                return self._headed(chosen, rows, at)
        return self._unrecognised(separator, splits[separator])

    def _known(self, rows: list[Row], at: int) -> int:
        """How many needed names a row holds. A row of data holds none, though a cell may equal a name."""
        cells = rows[at].cells
        # In joined files the header comes again, which must not make it look like data.
        below = [row for row in rows[at + 1 : at + _SAMPLE_ROWS] if row.cells != cells]
        known = self._names.count(cells)
        words = [cell for cell in cells if not is_number(cell)] if known else cells
        if len(words) == len(cells):
            return known
        texts, numbers = first_rows.over_numbers(cells, numeric_columns(below))
        named_in_words = self._names.count(words)
        if named_in_words > 1 or (named_in_words and texts):
            return known

        # The names may be numbers, such as wavelengths. Or this is data, with a label B beside a feature b.
        if first_rows.recurs(cells, below) or any(
            is_like(row, rows[at:][:_SAMPLE_ROWS]) for row in rows[:at]
        ):
            return 0
        if (
            (texts > numbers and not at)
            or first_rows.is_numbering(cells, below)
            or self._text_names.count(words)
        ):
            return known
        if self._is_positional:
            return known if known == self._names.needed >= _MANY_NAMES else 0
        named = len(set(cells).intersection(self._wanted.layout or ()))
        return known if named >= min(self._names.needed, _MANY_NAMES) and 2 * named >= len(cells) else 0

    def _fits(self, cells: list[str], below: list[Row]) -> bool:
        if not below:
            return True
        width = usual_width(below)
        if len(cells) == 1 and width == 2:
            return self._has_row_names(cells, below, width)
        return filled_width(cells) <= width and usual_width(below, filled=True) <= len(cells) + 1

    def _has_row_names(self, names: list[str], below: list[Row], width: int) -> bool:
        rows = [row for row in below if len(row.cells) == width]
        return first_rows.has_row_names(names, rows, first_is_needed=bool(self._names.count(names[:1])))

    def _unrecognised(self, separator: str, rows: list[Row]) -> Header:
        """No line has a needed name: there is no header, or one whose names will be reported as wrong."""
        if not rows:
            raise empty_file()
        width, numeric = usual_width(rows[-_SAMPLE_ROWS:]), numeric_columns(rows[1:][-_SAMPLE_ROWS:] or rows)
        check_columns(max(width, len(rows[0].cells)), self._limits)
        for at, row in enumerate(rows):
            if len(row.cells) < width - 1 or 2 * sum(map(bool, row.cells)) <= width:
                continue
            texts, numbers = first_rows.over_numbers(row.cells, numeric)
            is_words = not any(numeric) and all(map(is_text, filter(None, row.cells)))
            if (
                texts > numbers
                or is_words
                or first_rows.is_numbering(row.cells, rows[at + 1 : at + _SAMPLE_ROWS])
            ):
                return self._headed(separator, rows, at)
            break
        titles = 0
        while titles < len(rows) - 1 and first_rows.is_title(rows[titles], width, numeric):
            titles += 1
        sample = [row.cells for row in rows[titles:] if len(row.cells) == width]
        return Header(separator, None, width, rows[titles].line, sample, _skipped(titles, "the table"))

    def _headed(self, separator: str, rows: list[Row], at: int) -> Header:
        header, below = rows[at], rows[at + 1 :]
        names, self.separator = header.cells, separator
        width = usual_width(below[:_SAMPLE_ROWS], len(names)) or len(names)
        if separator == " " and names[0] == "#" and len(names) == width + 1:  # as numpy.savetxt writes it
            names = names[1:]
        named = filled_width(names)
        check_columns(max(width, named), self._limits)
        self._check_above(rows[:at], header, below[:_SAMPLE_ROWS])
        sample = [row.cells for row in below if len(row.cells) == width]
        notes = _skipped(at, "the header")

        has_nameless_values = bool(sample) and named < width and all(row[named] for row in sample)
        is_one_short = width == len(names) + 1 == named + 1
        if is_one_short and has_nameless_values and not below[0].quotes_name:
            below = self._rows_by(separator, _DEPTHS[-1])[at + 1 :]  # a few cells may be distinct by chance
        if is_one_short and self._has_row_names(names, below, width):
            names = ["", *names]
            notes.append("Rows have one field more than the header, so the first was read as the row's name.")
        elif width < named or (width > len(names) and has_nameless_values):
            line = next(row.line for row in below if len(row.cells) == width)
            raise InputError(
                f"Line {line:,} has {count(width, 'field')}, but the header on line {header.line:,} has "
                f"{count(named, 'name')}.",
                "give every column one name, and quote cells holding the separator",
                place=Place(line, unit=self._unit),
            )
        elif has_nameless_values and self._has_row_names(names[:named], below, width):
            raise InputError(
                f"Column {named + 1:,} has values but no name, and {quote(names[0])} stands above what look "
                "like row names, so the header may be one column too far left.",
                "give every column its name",
                place=Place(header.line, unit=self._unit),
            )
        return Header(separator, names[:width], width, header.last_line + 1, sample, notes)

    def _check_above(self, above: list[Row], header: Row, below: list[Row]) -> None:
        for row in above:
            if is_like(row, below):
                raise InputError(
                    f"Line {row.line:,} looks like a row of data, but stands above the header on line "
                    f"{header.line:,}.",
                    "move the header to the top",
                    "remove that line",
                    place=Place(row.line, unit=self._unit),
                )
        if self._is_positional and "0" in header.cells[:2]:
            raise InputError(
                f"Line {header.line:,} numbers the columns from 0, but the model numbers them from 1.",
                "remove that line",
                place=Place(header.line, unit=self._unit),
            )


def _names_all(cells: list[str], below: list[Row]) -> bool:
    """Whether every column with values, but for an index, has a name. Export details fall short of that."""
    named = filled_width(cells)
    past = named + (named == len(cells))
    return named > 1 and all(cells[1:named]) and not any(any(row.cells[past:]) for row in below)


def _regularity(rows: list[Row]) -> tuple[float, bool]:
    """With no names to go by, the separator is the one that yields most numbers, or else splits the rows."""
    cells = [cell for row in rows[-_SAMPLE_ROWS:] for cell in row.cells[:200] if cell]
    return sum(map(is_number, cells)) / max(len(cells), 1), usual_width(rows) > 1


def _skipped(lines: int, what: str) -> list[str]:
    return [f"Skipped {count(lines, 'line')} above {what}."] if lines else []
