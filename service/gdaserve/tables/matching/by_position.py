"""Placing the columns of a file that has no header, by the layout of the training file."""

import re
from collections.abc import Sequence

from gdaserve.errors import Remedy
from gdaserve.phrases import count, names, quote
from gdaserve.tables.matching.by_name import match_names
from gdaserve.tables.names import columns_error, suggests_id
from gdaserve.tables.spellings import could_be_ids, counts_up, is_fraction, is_text
from gdaserve.tables.wanted import Column, Wanted

ID = "id"

_ENOUGH_ROWS = 8
_LONG_CODE = re.compile(r"\d.|.\d")


def is_positional(layout: Sequence[str]) -> bool:
    """Whether the layout is that of a training file with no header."""
    return all(name in (ID, str(position)) for position, name in enumerate(layout, 1))


def place(width: int, sample: Sequence[Sequence[str]], wanted: Wanted) -> tuple[list[str], dict[str, int]]:
    """The names of the file's columns, and the position of each wanted one."""
    columns = wanted.columns
    layout, numbers = wanted.layout or (), [str(position) for position in range(1, width + 1)]
    by_number = [
        Column(column.name, required=False)
        for column in columns
        if column.name not in layout or column.name in wanted.renames.values() or not column.name.isdigit()
    ]
    found = match_names(numbers, by_number, wanted.renames, distinct=layout)
    rest = [column for column in columns if column.name not in found]
    missing = [column.name for column in rest if column.required]

    readings = _readings(width, sample, wanted)
    places = [match_names(reading, rest, distinct=layout) for reading in readings] if missing else []
    if places and all(other == places[0] for other in places):
        taken = {position for name, position in found.items() if name in layout}
        taken |= {at for at, number in enumerate(numbers) if wanted.renames.get(number) in layout}
        if clashes := [name for name, position in places[0].items() if position in taken and name in layout]:
            raise columns_error(
                f"The position of {names(clashes)} is mapped to another name.",
                clashes,
                numbers,
                Remedy("map every needed column with {}", "columns"),
            )
        return readings[0], found | places[0]
    if not missing:
        return (readings[0] if len(readings) == 1 else numbers), found

    if places:
        problem = f"its {width:,} columns may start with an id or may include {quote(wanted.target or '')}"
    elif layout:
        problem = f"its {count(width, 'column')} are not laid out as the training file's {len(layout):,}"
    else:
        problem = f"its columns are named by position, from 1 to {width:,}"
    raise columns_error(
        f"The file has no column for {names(missing)}: it has no header, and {problem}.",
        missing,
        numbers,
        "add a header line",
        Remedy("map positions with {}", "columns"),
    )


def _readings(width: int, sample: Sequence[Sequence[str]], wanted: Wanted) -> list[list[str]]:
    """The layouts that the rows could have: with or without an id, and the label if that is not needed."""
    if not wanted.layout or not sample:
        return []
    bases = [list(wanted.layout[_starts_with_id(wanted) :])]
    if wanted.target in bases[0] and not any(column.required for column in wanted.texts):
        bases.append([name for name in bases[0] if name != wanted.target])
    layouts = [[*start, *base] for start in ([ID], []) for base in bases]

    columns = list(zip(*sample, strict=True))
    filled = max((at for at, column in enumerate(columns, 1) if any(column)), default=0)
    for used in sorted({len(layout) for layout in layouts if filled <= len(layout) <= width}):
        readings = [
            layout for layout in layouts if len(layout) == used and _is_possible(layout, columns, wanted)
        ]
        if len(readings) > 1:
            readings = _likelier(readings, columns, wanted)
        if readings:
            return readings
    return []


def _is_possible(layout: list[str], columns: Sequence[Sequence[str]], wanted: Wanted) -> bool:
    if not layout:
        return False
    if layout[0] == ID and not could_be_ids([cell for cell in columns[0] if cell] or [""], 0.5):
        return False
    labels = set(columns[layout.index(wanted.target)]) if wanted.target in layout else set()
    is_measurement = any(map(is_fraction, labels)) and 2 * len(labels) > len(columns[0])
    return not is_measurement


def _likelier(readings: list[list[str]], columns: Sequence[Sequence[str]], wanted: Wanted) -> list[list[str]]:
    """Choose between an id with no label and a label with no id. Both are kept if the cells do not tell."""
    with_id, with_label = readings
    first = columns[0]
    if len(set(first)) < 0.8 * len(first):
        return [with_label]
    if with_label[0] == wanted.target:  # the features are in the same places, so only the echo is at stake
        return [with_id if counts_up(first[:3]) or any(map(_LONG_CODE.search, first)) else with_label]
    numbers = {column.name for column in wanted.numbers}
    for reading, other in ((with_label, with_id), (with_id, with_label)):
        if any(
            name in numbers and all(map(is_text, cells)) for name, cells in zip(other, columns, strict=False)
        ):
            return [reading]
    is_rising = all(map(str.isdecimal, first)) and list(first) == sorted(first, key=lambda n: (len(n), n))
    if len(first) >= _ENOUGH_ROWS and not is_rising and max(map(len, first)) < 5:
        return [with_label]
    is_serial = min(map(len, first)) >= 5 or (is_rising and len(first) >= _ENOUGH_ROWS)
    return [with_id] if is_serial and _starts_with_id(wanted) else readings


def _starts_with_id(wanted: Wanted) -> bool:
    first = wanted.layout[0] if wanted.layout else ""
    is_used = first == wanted.target or any(column.name == first for column in wanted.columns)
    return not is_used and suggests_id(first)
