"""Columns that name a row or a subject, and measure nothing."""

import re

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.tables.names import LONGEST_FOLDED, suggests_id, words

# Names that programs and people give to a row number, but that a measurement could have too.
_COUNTER_NAME = re.compile(
    r"X(\.\d+)?|\.\.\.\d+|#|(?i:index|idx|level_0|row|obs|case|record|serial|no|nr|num|number|(row|s|sl|sr)\W?_?\s?no)\.?"
)
_SUBJECT_NAME = re.compile(
    r"(patient|subject|subj|participant|person|individual|respondent|donor|animal|mouse|rat)"
    r"( ?(code|num|nr|name|key|id))?"
    r"|(p|pt|pat|usubj|study|r|e)id|patno|seqn"
)
_SERIAL_NAME = re.compile(r".*(num|number|nbr|code|key|serial| no| nr)")
_AMOUNT_NAME = re.compile(
    r"count|price|cost|amount|income|salary|wage|revenue|sales|value|total|population|balance|size|weight"
    r"|\bage|year|dose|score",
    re.I,
)
# With fewer rows, counting up or never repeating can be chance.
_ENOUGH_ROWS = 20
FEWEST_SUBJECTS = 4


def names_subject(name: str) -> bool:
    return suggests_id(name) or _SUBJECT_NAME.fullmatch(" ".join(words(name[:LONGEST_FOLDED]))) is not None


def names_amount(name: str) -> bool:
    return _AMOUNT_NAME.search(name) is not None


def identity(name: str, values: Floats, is_first: bool, has_header: bool) -> str | None:
    """'id', 'index' or 'dates' if the column is such. `values` has NaN where a cell is missing or text."""
    top = values[:1000][~np.isnan(values[:1000])]
    if np.any(top % 1 > 0):
        return None if name else "unnamed"
    year, month, day = top // 10_000, top // 100 % 100, top % 100
    if len(top) >= _ENOUGH_ROWS and np.all(
        (abs(year - 2000) < 100) & (abs(month - 6.5) < 6) & (abs(day - 16) < 16)
    ):
        return "dates"
    if name and not names_subject(name) and len(np.unique(top)) < 0.9 * len(top):
        return None
    values = values[~np.isnan(values)]
    if np.any(values % 1 > 0):
        return None if name else "unnamed"
    if not name:
        return "index"
    distinct = len(np.unique(values))
    if suggests_id(name) or (names_subject(name) and distinct >= FEWEST_SUBJECTS):
        return "id"

    is_hinted, is_long = _COUNTER_NAME.fullmatch(name) is not None, len(values) >= _ENOUGH_ROWS
    if (is_hinted or is_long) and len(values) and values[0] in (0, 1) and np.all(np.diff(values) == 1):
        return "index" if has_header else "id"
    if not is_long or values.min() < 0:
        return None
    # Amounts of money can be as large as serial numbers, but are mostly round.
    is_long_code = np.median(values) >= 1e5 and np.mean(values % 10 == 0) < 0.4
    if is_first and not has_header and is_long_code:
        return "id"
    if distinct < len(values):
        return None
    if is_hinted or (is_first and values.max() <= len(values)):
        return "index" if has_header else "id"
    return "id" if _is_serial(name, values, bool(is_long_code)) else None


def _is_serial(name: str, values: Floats, is_long_code: bool) -> bool:
    """For whole numbers that are all different."""
    if names_amount(name):
        return False
    ordered = np.sort(values)
    # Measurements that lay this close together would have had a dozen ties.
    is_crowded = np.sum(2 / (ordered[4:] - ordered[:-4])) > 12
    is_even = np.abs((ordered - ordered[0]) / np.ptp(ordered) - np.linspace(0, 1, len(values))).max() < 0.15
    is_issued_in_turn = is_even and (np.diff(values) > 0).all()
    has_prefix = is_long_code and np.ptp(ordered) < 0.1 * ordered[0]
    is_phone = is_long_code and ordered[0] >= 1e9 and len(f"{ordered[0]:.0f}") == len(f"{ordered[-1]:.0f}")
    is_named = _SERIAL_NAME.fullmatch(" ".join(words(name[:LONGEST_FOLDED]))) is not None
    return bool(is_crowded or is_issued_in_turn or has_prefix or is_phone or (is_named and is_long_code))
