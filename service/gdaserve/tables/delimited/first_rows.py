"""What one of a file's first rows looks like, beside the rows below it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gdaserve.tables.names import is_index_name, suggests_id
from gdaserve.tables.spellings import could_be_ids, counts_up, is_fraction, is_number, is_text

_COLUMNS_JUDGED = 200
_PROSE = re.compile(r"^#|[^\W\d_]{2}(:|\s+[^\W\d_]{2})")


@dataclass(frozen=True)
class Row:
    """A row that is not blank, with stripped cells. It spans lines `line` to `last_line`."""

    line: int
    last_line: int
    cells: list[str]
    quotes_name: bool  # as R writes a row: its first cell is in quotes, but not every cell


def filled_width(cells: Sequence[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)


def usual_width(rows: Sequence[Row], preferred: int = 0, filled: bool = False) -> int:
    widths = Counter(filled_width(row.cells) if filled else len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width == preferred), default=0)


def numeric_columns(rows: Sequence[Row]) -> list[bool]:
    return [sum(map(is_number, column)) > sum(map(is_text, column)) for column in _columns(rows)]


def over_numbers(cells: Sequence[str], numeric: Sequence[bool]) -> tuple[int, int]:
    """How many texts, and how many numbers, stand above the numeric columns."""
    above = [cell for cell, is_numeric in zip(cells, numeric, strict=False) if is_numeric]
    return sum(map(is_text, above)), sum(map(is_number, above))


def is_like(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row could be data: as wide as the others, with numbers where most of theirs are."""
    if len(row.cells) != usual_width(below):
        return False
    numeric = numeric_columns(below)
    return 2 * over_numbers(row.cells, numeric)[1] > sum(numeric)


def recurs(cells: Sequence[str], below: Sequence[Row]) -> bool:
    """Whether a text of the row comes again below it, as a label does, and none stands above numbers."""
    comes_again = any(
        is_text(cell) and cell in column for cell, column in zip(cells, _columns(below), strict=False)
    )
    return comes_again and not over_numbers(cells, numeric_columns(below))[0]


def is_numbering(cells: Sequence[str], below: Sequence[Row]) -> bool:
    """Whether the row numbers the columns. Data can count up too, so a short row needs more evidence."""
    numbers = [cell for cell in cells if is_number(cell)]
    if len(numbers) < 3 or not counts_up(numbers) or recurs(cells, below):
        return False
    columns = [column for cell, column in zip(cells, _columns(below), strict=False) if is_number(cell)]
    if len(numbers) >= 12 or any(all(map(is_text, column)) for column in columns):
        return True
    return numbers[0] == "0" and 2 * sum(any(map(is_fraction, column)) for column in columns) > len(numbers)


def is_title(row: Row, width: int, numeric: Sequence[bool]) -> bool:
    """Whether a line above headerless rows is words. Anything that could be a damaged row is not."""
    cells = row.cells
    if row.line != row.last_line or any(map(is_number, cells)) or not _PROSE.search(" ".join(cells)):
        return False
    return len(cells) != width or (any(numeric[:1]) and width > 2 and not any(cells[1:]))


def has_row_names(names: Sequence[str], rows: Sequence[Row], first_is_needed: bool) -> bool:
    """Whether a field that the header lacks is R's row name, rather than a nameless or empty last one."""
    first, second, last = ([row.cells[at] for row in rows] for at in (0, 1, len(names)))
    if is_index_name(names[0]) or not could_be_ids(first):
        return False
    is_id = suggests_id(names[0])
    is_numbered = rows[0].quotes_name and all(map(str.isdecimal, first))
    if not any(last):
        # A trailing separator, unless that would make row numbers of a column that is not an id.
        return (is_numbered and not is_id) or (len(first) >= 10 and counts_up(first) and first_is_needed)
    # A few rows differ in their first cell by chance, and 17,99 under one name has a decimal comma.
    is_as_r_writes = is_numbered or (rows[0].quotes_name and len(first) > 2)
    is_counter = len(first) > 2 and counts_up(first)
    if not (is_as_r_writes or is_counter or (len(first) >= 8 and len(names) > 1)):
        return False
    # Under a name such as id, the first field is likelier that id, unless R's quotes and a second id say not.
    has_second_id = could_be_ids(second, 0.5) and (counts_up(first) or min(map(len, second)) > 3)
    return not is_id or (is_as_r_writes and has_second_id)


def _columns(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    width = usual_width(rows)
    return list(zip(*(row.cells[:_COLUMNS_JUDGED] for row in rows if len(row.cells) == width), strict=True))
