"""A column of dates or numbers, as the order of its rows in time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdaserve.arrays import Floats
from gdaserve.tables import arrow

# Two digits are tried first for the year, since %Y would take 99 for the year 99.
_DATES = [
    date.replace("%Y", year)
    for year in ("%y", "%Y")
    for date in (
        *(f"%d{mark}%m{mark}%Y" for mark in "/.-"),
        *(f"%m{mark}%d{mark}%Y" for mark in "/-"),
        *("%d-%b-%Y", "%d %b %Y", "%d%b%Y", "%b %d, %Y", "%b %d %Y", "%b %Y", "%b-%Y", "%m/%Y"),
    )
] + ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m"]
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def time_ranks(values: pa.Array) -> Floats:
    """The rank in time of each of these distinct texts. A ValueError says why they have no one order."""
    for type_ in (pa.float64(), pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        try:
            return _ranks(pc.replace_substring(values, ",", ".").cast(type_))
        except pa.ArrowInvalid:
            continue
    readings = [_ranks(dates) for format_ in _DATES if (dates := _parsed(values, format_)) is not None]
    if any(not np.array_equal(each, readings[0]) for each in readings):
        raise ValueError("its dates may have the day or the month first")
    if readings:
        return readings[0]
    # Periods such as 2024-Q1 and 2024W05 sort as they are written.
    shapes = pc.replace_substring_regex(values, r"\d", "0").unique().to_pylist()
    if len(shapes) == 1 and shapes[0].startswith("0000"):
        return _ranks(values)
    raise ValueError("it does not hold only numbers, or only dates of one form")


def _parsed(values: pa.Array, format_: str) -> pa.Array | None:
    for some in (values[:20], values):  # a few values rule out most formats
        dates = pc.coalesce(
            *(pc.strptime(some, format_ + clock, "s", error_is_null=True) for clock in _CLOCKS)
        )
        if dates.null_count:
            return None
    return dates


def _ranks(values: pa.Array) -> Floats:
    return arrow.floats(pc.rank(values, tiebreaker="dense").cast(pa.float64()))
