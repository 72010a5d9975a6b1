"""What the library takes as a table and as options, and predictions as a DataFrame."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate, compress, pairwise
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from gdaserve.cpus import single_blas_thread
from gdaserve.errors import GdaserveError, InputError, as_keyword
from gdaserve.operations.options import Options
from gdaserve.operations.predict import Answer
from gdaserve.phrases import quote
from gdaserve.reports.predictions import column_names
from gdaserve.tables.frames import text_column

O = TypeVar("O", bound=Options)  # noqa: E741

Table: TypeAlias = pd.DataFrame | str | PathLike[str]


@contextmanager
def in_python() -> Iterator[None]:
    """A decorator: BLAS gets one thread, and a refusal's remedy can be pasted into the call."""
    try:
        with single_blas_thread():
            yield
    except GdaserveError as error:
        error.spelling = as_keyword
        raise


def as_frame(table: Any, features: Sequence[str] | None = None) -> pd.DataFrame | Path:
    """A path, or whatever pandas makes a table of. An array's columns are the `features`, in order."""
    if isinstance(table, str | PathLike):
        return Path(table)
    if isinstance(table, pd.DataFrame):
        return table
    no_table = InputError(f"A {type(table).__name__} is no table.", "give a DataFrame or a path")
    if hasattr(table, "read"):
        raise no_table
    if hasattr(table, "to_pandas"):  # as from Arrow or Polars
        return table.to_pandas()
    if isinstance(table, pd.Series):
        is_one_row = [str(table.name)] != list(features or ())
    else:
        cells = table.values() if isinstance(table, Mapping) else table
        is_one_row = isinstance(cells, Iterable) and all(map(pd.api.types.is_scalar, cells))
        is_one_row &= isinstance(table, Mapping) or len(features or ()) > 1
    try:
        frame = pd.DataFrame([table] if is_one_row else table)
    except (ValueError, TypeError):
        raise no_table from None
    if features and isinstance(frame.columns, pd.RangeIndex) and frame.shape[1] == len(features):
        frame.columns = list(features)
    return frame


def checked_options(schema: type[O], options: Mapping[str, Any], **settled: Any) -> O:
    """The model is the object that was called, and the result's own methods give its formats."""
    if unwanted := options.keys() & {"model", "format", "plot"}:
        raise InputError(f"The option {quote(min(unwanted))} does not apply in Python.", "leave it out")
    return schema.of({**options, **settled})


def predictions_frame(answer: Answer, index: pd.Index | None) -> pd.DataFrame:
    """With the columns of the CSV answer."""
    model, parts = answer.predictor.model, [part.predictions for part in answer.parts]

    def joined(field: str) -> Any:
        arrays = [getattr(part, field) for part in parts]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    def listed(field: str) -> Any:
        """Each row's marked features. Rows that have the same ones share their text."""
        known: dict[bytes, int] = {}
        texts, codes, start = {"": 0}, np.zeros(len(classes), np.intp), 0
        for part in parts:
            if (cells := getattr(part, field)) is not None:
                rows = np.flatnonzero(np.bincount(np.flatnonzero(cells) // cells.shape[1]))
                patterns = (
                    np.ascontiguousarray(cells[rows]).view(f"V{cells.shape[1]}").ravel().tolist()
                )  # a byte for each feature
                for pattern in set(patterns) - known.keys():
                    known[pattern] = texts.setdefault("|".join(compress(model.features, pattern)), len(texts))
                codes[start + rows] = list(map(known.__getitem__, patterns))
            start += len(part.classes)
        return text_column(tuple(texts), codes)

    ids = [
        part.ids.to_pylist()
        for part in answer.parts
        if part.ids is not None and not isinstance(part.ids, Sequence)
    ]
    classes = joined("classes")
    # As pandas holds them: a column of text, or columns of one type as the rows of an array.
    blocks = [pd.array([id_ for some in ids for id_ in some], "str")] if ids else []
    blocks += [text_column(model.classes, classes), joined("posteriors").T, joined("log_odds")[None]]
    blocks += [joined("atypical")[None], listed("missing"), listed("at_fault")]
    if answer.predictor.explain:
        blocks.append(np.vstack([np.column_stack(part.explanation or ()) for part in parts]).T)
    ends = accumulate([len(block) if block.ndim == 2 else 1 for block in blocks], initial=0)
    frame = create_dataframe_from_blocks(
        [(block, np.arange(*place)) for block, place in zip(blocks, pairwise(ends), strict=True)],
        pd.RangeIndex(len(classes)) if index is None else index.view(),
        _column_index(*column_names(answer.predictor, has_ids=bool(ids))).view(),
    )
    frame.attrs = {"notes": answer.notes, "decision": answer.predictor.decision()}
    return frame


@lru_cache(maxsize=16)
def _column_index(*names: str) -> pd.Index:
    return pd.Index(names)
