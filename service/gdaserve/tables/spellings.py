"""What the text of one cell looks like. The patterns suit both Python's and Arrow's regular expressions."""

import re
from collections.abc import Sequence

MISSING = ("", "na", "nan", "-nan", "n/a", "?", ".", "null", "#n/a")
NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*|,[0-9]+)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?"
# 1,234 and 1.234: the mark may be a decimal one or stand between thousands.
TWO_WAY = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_GAP = "[.,' \u00a0\u202f\u2019]"
GROUPED = "[+-]?[1-9][0-9]{0,2}(?:" + _GAP + "[0-9]{2,3})*" + _GAP + "[0-9]{3}(?:[.,][0-9]+)?"
WITH_UNIT = (
    "[+-]?[$€£]? ?[+-]?[0-9]+[.,][0-9]+ ?[A-Za-zµ°%€/]{0,6}|[+-]?[$€£] ?[+-]?[0-9][0-9.,]*|[+-]?[0-9]+ ?[%€]"
)
LIMIT = "(?:[<>]=?|[≤≥]) ?" + NUMBER  # a value beyond what an assay can measure
_MONTH = (
    "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
)
_DATE = re.compile(
    rf"(?:\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|\d\d?[- ]?{_MONTH}[- ]?\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
    rf"|{_MONTH}[- ]\d{{2,4}}|\d\d?:\d\d|(?:19|20)\d\d-[01]\d|-?\d+ days)(?:[ T:].*)?",
    re.IGNORECASE,
)
# What stands in a workbook's cell for a formula that was never calculated.
UNSAVED = "#NO SAVED VALUE"
NOT_SAVED = "It is a formula with no saved value."
RECALCULATE = "open the workbook in a spreadsheet program, recalculate it and save it"

_NUMBER = re.compile(NUMBER)


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_text(cell: str) -> bool:
    return not is_number(cell) and not is_missing(cell)


def is_date(cell: str) -> bool:
    """Or a time of day, or a duration."""
    return _DATE.fullmatch(cell) is not None


def is_fraction(cell: str) -> bool:
    return is_number(cell) and not float(cell.replace(",", ".")).is_integer()


def could_be_ids(cells: Sequence[str], distinct_share: float = 1.0) -> bool:
    return all(cells) and len(set(cells)) >= distinct_share * len(cells) and not any(map(is_fraction, cells))


def counts_up(cells: Sequence[str]) -> bool:
    """Whether the cells are 0, 1, 2, … or 1, 2, 3, …"""
    return any(all(cell == str(n) for n, cell in enumerate(cells, start)) for start in (0, 1))
