"""A pandas DataFrame, read as its CSV would be, except that numbers never pass through text."""

import hashlib
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gdaserve.arrays import Floats, Ints
from gdaserve.cancellation import checkpoint
from gdaserve.errors import Remedy
from gdaserve.limits import Limits
from gdaserve.tables import arrow, typed_columns
from gdaserve.tables.matching.by_name import match_names
from gdaserve.tables.matching.by_position import is_positional
from gdaserve.tables.names import columns_error, is_id_name, is_index_name
from gdaserve.tables.plan import Format, Job, Piece, Plan, check_columns, empty_file
from gdaserve.tables.training.identities import names_subject
from gdaserve.tables.wanted import Block, Wanted

_STRINGS = pd.StringDtype("pyarrow", na_value=np.nan)
_FIRST_ROWS = 15  # as many as are looked at below the header of a text file


class Frame:
    """A DataFrame as a `Source`. It is neither copied nor changed, and may be read any number of times."""

    def __init__(self, data_frame: Any) -> None:
        self._data = data_frame
        self._names = [_name(label) for label in data_frame.columns.tolist()]
        named = {_name(label): level for level, label in enumerate(data_frame.index.names)}
        self._levels = {name: level for name, level in named.items() if name and name not in self._names}

    def open(self, wanted: Wanted, limits: Limits) -> "_FrameFormat":
        check_columns(len(self._names), limits)
        if not self._names and not self._levels:
            raise empty_file()
        if "0" in self._names[:2] and wanted.layout and is_positional(wanted.layout) and not wanted.renames:
            cause = "The columns are numbered from 0, but the model numbers them from 1."
            raise columns_error(cause, [], self._names, "rename them", Remedy("map them with {}", "columns"))
        levels = list(self._levels)
        if levels:
            found = match_names([*self._names, *levels], wanted.columns, wanted.renames, wanted.layout or ())
            levels = [
                name
                for at, name in enumerate(levels, len(self._names))
                if at in found.values() or (not wanted.is_typed and names_subject(name))
            ]
        return _FrameFormat(self._with_levels(levels), [*self._names, *levels], wanted)

    def digest(self) -> str:
        """SHA-256 of the names and values, with those of the named index levels, since they can be read."""
        data = self._with_levels(list(self._levels))
        digest = hashlib.sha256(b"%d rows" % len(data))
        for name, (_, column) in zip([*self._names, *self._levels], data.items(), strict=True):
            cells = _cells(column)
            digest.update(b"%d:%b" % (len(name.encode()), name.encode()))
            if pa.types.is_floating(cells.type):
                values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
                digest.update(b"floats" + np.where(np.isnan(values), np.nan, values).astype("<f8").tobytes())
            else:
                texts = pa.concat_arrays([cells.cast(pa.large_string()).fill_null("")])
                digest.update(b"texts" + pc.binary_length(texts).to_numpy().astype("<i8").tobytes())
                digest.update(arrow.text_bytes(texts))
        return digest.hexdigest()

    def to_parquet(self) -> bytes:
        """For a service, which then reads the same names and values."""
        import pyarrow.parquet as pq

        columns = [_cells(column) for _, column in self._with_levels(list(self._levels)).items()]
        pq.write_table(pa.table(columns, [*self._names, *self._levels]), file := pa.BufferOutputStream())
        content: bytes = file.getvalue().to_pybytes()
        return content

    def _with_levels(self, names: list[str]) -> Any:
        if not names:
            return self._data
        data = self._data.set_axis(range(len(self._names)), axis=1)  # a new frame on the same memory
        for at, name in enumerate(names, len(self._names)):
            data[at] = data.index.get_level_values(self._levels[name])
        return data


class _FrameFormat(Format):
    def __init__(self, data: Any, names: list[str], wanted: Wanted) -> None:
        super().__init__(names, wanted)
        self._data = data

    @cached_property
    def categorical(self) -> list[int]:  # type: ignore[override]
        return [at for at, dtype in enumerate(self._dtypes) if isinstance(dtype, pd.CategoricalDtype)]

    @cached_property
    def _dtypes(self) -> list[Any]:
        return list(self._data.dtypes.tolist())

    @cached_property
    def _head(self) -> list[list[Any]]:
        return list(self._data.iloc[:_FIRST_ROWS].to_numpy(object).T.tolist())

    def first_cells(self, position: int) -> list[str]:
        if not self.may_hold_words(position):  # a fit asks for every column, and pandas is slow to give one
            return ["" if pd.isna(cell) else str(cell).removesuffix(".0") for cell in self._head[position]]
        cells = typed_columns.as_text(_cells(self._data.iloc[:_FIRST_ROWS, position]))
        return [(cell or "").strip() for cell in cells.to_pylist()]

    def may_hold_words(self, position: int) -> bool:
        return not _is_numeric(self._dtypes[position])

    def jobs(self, plan: Plan) -> Iterator[Job]:
        """Only this thread touches the frame, since pandas makes no promise to others."""
        dtypes = self._dtypes
        numeric = [at for at in plan.numbers if _is_numeric(dtypes[at]) or dtypes[at].kind == "b"]
        others = {}
        for at in {*plan.numbers}.difference(numeric).union(plan.texts):
            checkpoint()
            others[at] = _cells(self._data.iloc[:, at])
        step = typed_columns.batch_rows(len(numeric) + len(others))
        for start in range(0, len(self._data), step):
            rows = self._data if len(self._data) <= step else self._data.iloc[start : start + step]
            # One call for all numeric columns: pandas takes far longer to hand out a column than a short row.
            values = rows.take(numeric, axis=1).to_numpy(np.float64, na_value=np.nan)
            cells = {at: column[start : start + step] for at, column in others.items()}
            lines = np.arange(start + 1, start + len(rows) + 1)
            yield len(rows), partial(_piece, values, numeric, cells, lines, plan)


def plain_block(data: Any, features: tuple[str, ...]) -> Block | None:
    """A short frame of just these columns, all finite numbers or NaN, has nothing to find or to convert."""
    if not 0 < len(data) <= typed_columns.batch_rows(len(features)) or data.index.names != [None]:
        return None
    if tuple(data.columns.tolist()) != features or (values := data.to_numpy()).dtype.kind not in "fiu":
        return None
    numbers = np.array(values, np.float64, order="C")
    if np.count_nonzero(np.isinf(numbers)) or _has_id(features):
        return None
    return Block(numbers, {}, None, lambda rows: [row + 1 for row in rows])


@lru_cache(maxsize=16)
def _has_id(names: tuple[str, ...]) -> bool:
    return any(is_id_name(name) or is_index_name(name) for name in names)


def text_column(values: tuple[str, ...], codes: Ints) -> Any:
    """pandas strings: those `values`, and a missing one for -1. Its own `take` is slow on a few rows."""
    taken = pc.call_function("array_take", [_with_null(values), pa.array(codes + 1)])
    return pd.arrays.ArrowStringArray(taken, dtype=_STRINGS)


@lru_cache(maxsize=16)
def _with_null(values: tuple[str, ...]) -> pa.Array:
    return pa.array([None, *values], pa.large_string())


def _piece(values: Floats, numeric: list[int], cells: dict[int, pa.Array], lines: Ints, plan: Plan) -> Piece:
    # A slice holds on to the text of the whole column, and a copy only to its own.
    cells = {at: pa.concat_arrays([column]) for at, column in cells.items()}
    if len(numeric) == len(plan.numbers) and not np.isinf(values).any():
        numbers = np.array(values, order="C")  # never a view of the caller's frame
    else:
        columns = cells | {at: pa.array(column) for at, column in zip(numeric, values.T, strict=True)}
        numbers = typed_columns.as_numbers(columns, lines, plan)
    return Piece(numbers, {at: typed_columns.as_text(cells[at]) for at in plan.texts}, lines)


def _is_numeric(dtype: Any) -> bool:
    """Whether it is a float or an integer that Arrow takes. The rare others are read through their text."""
    if isinstance(dtype, np.dtype):
        return dtype.kind in "fiu" and dtype.isnative and dtype.itemsize <= 8
    return dtype.kind in "fiu" and not isinstance(dtype, pd.SparseDtype)


def _cells(column: Any) -> pa.Array:
    """A Series or an Index as Arrow numbers, or else as the text that `to_csv` writes."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.array.codes
        return _cells(column.dtype.categories).take(pa.array(codes, mask=codes < 0))
    if _is_numeric(column.dtype):
        cells = _joined(pa.array(column.array, from_pandas=True))
        may_hold_nan = cells.type in (pa.float32(), pa.float64())  # Arrow-backed floats have NaN besides NA
        return arrow.without(cells, pc.is_nan(cells)) if may_hold_nan else cells
    if column.dtype.kind in "mM":
        column = column.astype(str).where(column.notna())
    if isinstance(column.dtype, pd.StringDtype) and column.dtype.storage == "pyarrow":
        return _joined(pa.array(column.array))
    pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pa.array([None if is_missing else _text(cell) for cell, is_missing in pairs], pa.large_string())


def _joined(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _text(cell: object) -> str:
    text = str(float(cell) if isinstance(cell, np.floating) else cell)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()  # see `undecoded`


def _name(label: object) -> str:
    if isinstance(label, tuple):  # from a MultiIndex
        return " ".join(filter(None, map(_name, label)))
    return "" if pd.isna(label) else _text(label).strip()
