"""Which columns of a training table are no features, and why."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.errors import FitError
from gdaserve.phrases import names
from gdaserve.stopping import checkpoint
from gdaserve.tables.matching.by_name import match_names
from gdaserve.tables.matching.heading import Heading
from gdaserve.tables.names import columns_error, is_id_name, is_index_name, suggests_id
from gdaserve.tables.training.gathering import Gathered
from gdaserve.tables.undecoded import explaining_names
from gdaserve.tables.wanted import Column

# Names that programs and people give to a row number, but that a measurement could have too.
_COUNTER_NAME = re.compile(
    r"X(\.\d+)?|\.\.\.\d+|#|(?i:index|idx|level_0|row|obs|case|record|serial|no|nr|num|number|(row|s|sl|sr)\W?_?\s?no)\.?"
)
# With fewer rows, counting up or never repeating can be chance.
_ENOUGH_ROWS = 20


def excluded(heading: Heading, exclude: Sequence[str], needed: Sequence[Column]) -> dict[int, str]:
    with explaining_names(heading.raw_names):
        reasons = dict.fromkeys(_positions(heading, exclude), "excluded")
    uses = Counter([*(heading.found[column.name] for column in needed), *reasons])
    if twice := [heading.columns[at] for at, times in uses.items() if times > 1]:
        raise FitError(
            f"The target, the features and the excluded columns name {names(twice)} more than once.",
            "give each column one role",
        )
    return reasons


def _positions(heading: Heading, exclude: Sequence[str]) -> list[int]:
    repeated = {name for name in exclude if heading.columns.count(name) > 1}
    found = match_names(
        heading.columns, [Column(name, required=False) for name in exclude if name not in repeated]
    )
    if unknown := [name for name in exclude if name not in found and name not in repeated]:
        raise columns_error(
            f"The file has no column {names(unknown)} to exclude. "
            f"Its columns are {names(heading.columns, 12)}.",
            unknown,
            heading.columns,
        )
    return [*found.values(), *(at for at, name in enumerate(heading.columns) if name in repeated)]


def left_out_by_name(heading: Heading) -> dict[int, str]:
    """The columns that need not be read to know that they are no measurements."""
    return {
        at: "id" if is_id_name(name) else "index"
        for at, name in enumerate(heading.columns)
        if at not in heading.found.values() and name and (is_id_name(name) or is_index_name(name))
    }


def left_out_by_content(heading: Heading, data: Gathered) -> dict[int, str]:
    constant = set(data.constant(data.labelled))
    reasons = {
        at: _reason(heading, data, at) or ("constant" if at in constant else None) for at in data.filled
    }
    if mistyped := [at for at, why in reasons.items() if why == "mistyped"]:
        raise data.numerals.refuse_texts(mistyped)
    return {at: why for at, why in reasons.items() if why}


def _reason(heading: Heading, data: Gathered, at: int) -> str | None:
    checkpoint()
    filled, texts, labelled = data.filled[at], data.numerals.texts[at], data.labelled
    if not filled and not texts:
        return "empty"
    is_stored, has_gaps = at in data.stored, filled < len(labelled)
    values = data.matrix.column(data.stored[at]) if is_stored else np.array([np.nan])
    # The gap of an empty row must not hide that a column counts up.
    present = values[labelled | ~np.isnan(values)] if is_stored and has_gaps else values
    if identity := _identifies(heading.columns[at], present, at == 0, heading.has_header):
        return identity
    if texts or not is_stored:
        is_mostly_numbers = texts and 2 * (filled + data.numerals.near_numbers[at]) >= filled + texts
        return "mistyped" if is_mostly_numbers else "text"
    return "mostly missing" if has_gaps and 2 * np.isnan(values[labelled]).sum() > labelled.sum() else None


def _identifies(name: str, values: Floats, is_first: bool, has_header: bool) -> str | None:
    """'id' or 'index' if the column is one. `values` has NaN where a cell is missing or text."""
    top = values[:100]
    if np.any(top % 1 > 0) or np.any(values % 1 > 0):
        return None if name else "unnamed"
    if not name:
        return "index"
    if suggests_id(name):
        return "id"

    is_hinted, is_long = _COUNTER_NAME.fullmatch(name) is not None, len(values) >= _ENOUGH_ROWS
    if (
        values[0] in (0, 1)
        and (is_hinted or is_long)
        and np.all(np.diff(top) == 1)
        and np.all(np.diff(values) == 1)
    ):
        return "index" if has_header else "id"
    if not (is_long and (is_hinted or is_first)) or not np.all(values >= 0):
        return None
    distinct = len(np.unique(values))
    is_shuffled_counter = distinct == len(values) and values.max() <= len(values)
    if has_header:
        return "index" if is_shuffled_counter or (is_hinted and distinct == len(values)) else None
    # Amounts of money can be as large as serial numbers, but are mostly round.
    is_serial = distinct >= 0.9 * len(values) and np.median(values) >= 1e5 and np.mean(values % 10 == 0) < 0.4
    return "id" if is_shuffled_counter or is_serial else None
