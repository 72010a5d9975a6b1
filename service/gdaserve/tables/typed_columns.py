"""Columns that come with a type, as in Parquet and DataFrames, to numbers and to text."""

from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdaserve.arrays import Floats, Ints
from gdaserve.cancellation import checkpoint
from gdaserve.tables import arrow
from gdaserve.tables.plan import Plan

_BATCH_CELLS = 1 << 18


def batch_rows(columns: int) -> int:
    return min(max(_BATCH_CELLS // max(columns, 1), 1024), 1 << 15)


def as_numbers(
    columns: Mapping[int, pa.Array], lines: Ints, plan: Plan, kind: Callable[[int], str] = str
) -> Floats:
    """The plan's numbers. Other types and infinities go by way of text, to be judged as in a text file.

    `kind` names the type at a position, to stand for cells that cannot be spelled.
    """
    numbers = np.empty((len(plan.numbers), len(lines)))
    for index, at in enumerate(plan.numbers):
        checkpoint()
        values = columns[at]
        is_numeric = pa.types.is_floating(values.type) or pa.types.is_integer(values.type)
        if is_numeric:
            numbers[index] = arrow.floats(values.cast(pa.float64(), safe=False))
        if not is_numeric or np.isinf(numbers[index]).any():
            try:
                strings = values.cast(pa.string())
                strings.validate(full=True)
            except pa.ArrowException:  # each cell then counts as text that is no number
                strings = arrow.strings([kind(at)] * len(values))
            numbers[index] = plan.numerals.convert({at: strings}, lines)[:, 0]
    return numbers.T


def as_text(values: pa.Array) -> pa.Array:
    """Ids or labels as people write them. pandas stores whole numbers as floats once one is missing."""
    if values.type == pa.uuid():
        return arrow.strings([str(value or "") for value in values.to_pylist()])
    strings = values.cast(pa.string())
    strings.validate(full=True)
    if pa.types.is_floating(values.type):
        floats = values.cast(pa.float64())
        whole = floats.cast(pa.int64(), safe=False)
        is_whole = pc.equal(whole.cast(pa.float64(), safe=False), floats)
        return pc.if_else(is_whole, whole.cast(pa.string()), strings)
    if pa.types.is_decimal(values.type):  # Arrow pads to the column's scale: 7.000, and 0E-10 for zero
        return pc.replace_substring_regex(strings, r"\.0+$|(\.\d*[1-9])0+$|^(0)E.*", r"\1\2")
    return strings
