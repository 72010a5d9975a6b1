"""What the library takes as a table and as options, and predictions as a DataFrame."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from gdaserve.arrays import Flags
from gdaserve.errors import GdaserveError, InputError, as_keyword
from gdaserve.operations.options import Options
from gdaserve.operations.predict import Answer
from gdaserve.phrases import quote
from gdaserve.reports.predictions import column_names

O = TypeVar("O", bound=Options)  # noqa: E741

Table: TypeAlias = pd.DataFrame | str | PathLike[str]


@contextmanager
def in_python() -> Iterator[None]:
    """A decorator, so that a refusal's remedy can be pasted into the call."""
    try:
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
        return np.concatenate([getattr(part, field) for part in parts])

    def listed(marked: list[Flags | None]) -> Any:
        texts, codes, start = [""], np.zeros(len(classes), np.intp), 0
        for part, cells in zip(parts, marked, strict=True):
            if cells is not None:
                rows = np.flatnonzero(cells.any(axis=1))
                codes[start + rows] = len(texts) + np.arange(len(rows))
                texts += ["|".join(compress(model.features, row)) for row in cells[rows].tolist()]
            start += len(part.classes)
        return pd.array(texts, "str").take(codes)

    ids = [
        part.ids.to_pylist()
        for part in answer.parts
        if part.ids is not None and not isinstance(part.ids, Sequence)
    ]
    classes = pd.array(model.classes, "str").take(joined("classes"), allow_fill=True)
    columns = [pd.array([id_ for some in ids for id_ in some], "str")] if ids else []
    columns += [classes, *joined("posteriors").T, joined("log_odds"), joined("atypical")]
    columns += [listed([part.missing for part in parts]), listed([part.at_fault for part in parts])]
    if answer.predictor.explain:
        columns += list(np.vstack([np.column_stack(part.explanation or ()) for part in parts]).T)
    names = column_names(answer.predictor, has_ids=bool(ids))
    frame = pd.DataFrame(dict(zip(names, columns, strict=True)), index=index, copy=False)
    frame.attrs = {"notes": answer.notes, "decision": answer.predictor.decision()}
    return frame
