"""Predictions as JSON or CSV.

Building a dict for each row would cost more than the mathematics. So all numbers are written in one call,
and each row is one template filled with them.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import orjson

from gdaserve.arrays import Flags
from gdaserve.operations.predict import Answer
from gdaserve.operations.predictor import Predictions, Predictor, identify
from gdaserve.reports.cells import text_cell

CHUNK_NUMBERS = 20_000  # about a millisecond's work, so other threads never wait long

_FLAGS = np.array([b"false", b"true"], object)


def _slots(keys: Sequence[str]) -> bytes:
    return b"{" + b",".join(orjson.dumps(key).replace(b"%", b"%%") + b":%b" for key in keys) + b"}"


def _cells(
    labels: Any, predictions: Predictions, null: bytes
) -> tuple[list[bytes], list[list[bytes]], list[bytes]]:
    """The classes, the number columns and the atypical flags, each as a list of text by row."""
    matrix = np.concatenate([predictions.posteriors, predictions.log_odds[:, None]], axis=1)
    if predictions.explanation:
        matrix = np.column_stack([matrix, *predictions.explanation])
    text = orjson.dumps(matrix.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    cells = (text if predictions.missing is None else text.replace(b"null", null)).split(b",")
    width = matrix.shape[1]
    return (
        labels.take(predictions.classes).tolist(),
        [cells[column::width] for column in range(width)],
        _FLAGS.take(predictions.atypical).tolist(),
    )


def _listed(marked: Flags, features: Sequence[Any], write: Callable[[list[Any]], bytes]) -> list[bytes]:
    """For each row, its marked features as `write` gives them, or nothing."""
    by_row: dict[int, list[Any]] = {}
    rows, columns = np.divmod(np.flatnonzero(marked), len(features))
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        by_row.setdefault(row, []).append(features[column])
    cells = [b""] * len(marked)
    for row, listed in by_row.items():
        cells[row] = write(listed)
    return cells


def _discriminant_count(predictor: Predictor) -> int:
    return len(predictor.discriminants.bias) if predictor.explain and predictor.discriminants else 0


class JsonWriter:
    def __init__(self, predictor: Predictor) -> None:
        model = predictor.model
        self._features = model.features
        self._labels = np.array([orjson.dumps(name) for name in (*model.classes, None)], object)
        self._split = len(model.classes) + 1
        self.head: dict[str, object] = {
            "model": identify(model),
            "positive": model.class_name(predictor.rule.positive),
        }
        if decision := predictor.decision():
            self.head["decision"] = decision
        self.opening = self.open(self.head)
        by_class = _slots(model.classes)
        self._start = b'"class":%b,"posteriors":' + by_class + b',"log_odds":%b,"atypical":%b'
        self._end = b"}"
        nothing = dict.fromkeys(["class", "posteriors", "log_odds"])
        self._unmeasured = nothing | {"atypical": False, "missing": model.features}
        if predictor.explain:
            lines = b",".join([b"%b"] * _discriminant_count(predictor))
            self._end = b"".join(
                [
                    *(b',"log_densities":', by_class, b',"distances":', by_class),
                    *(b',"contributions":', _slots(model.features), b',"baseline":%b'),
                    b',"discriminants":[' + lines + b"]}" if lines else b"}",
                ]
            )

    @staticmethod
    def open(head: object) -> bytes:
        return orjson.dumps(head)[:-1] + b',"predictions":['

    def rows(self, predictions: Predictions, ids: Sequence[object] | None) -> list[bytes]:
        labels, numbers, flags = _cells(self._labels, predictions, b"null")
        template, columns = self._start, [labels, *numbers[: self._split], flags]
        if ids is not None:
            template = b"%b" + template
            columns.insert(0, [b"" if id_ is None else b'"id":%b,' % orjson.dumps(id_) for id_ in ids])
        for key, marked in (
            (b',"atypical_features":', predictions.at_fault),
            (b',"missing":', predictions.missing),
            (b',"pooled":', predictions.pooled),
            (b',"informative_gaps":', predictions.informative_gaps),
        ):
            if marked is not None:
                template += b"%b"
                columns.append(
                    [cell and key + cell for cell in _listed(marked, self._features, orjson.dumps)]
                )
        fill = (b"{" + template + self._end).__mod__
        rows = list(map(fill, zip(*columns, *numbers[self._split :], strict=True)))
        for row in () if predictions.missing is None else np.flatnonzero(predictions.classes < 0).tolist():
            named = {} if ids is None or ids[row] is None else {"id": ids[row]}
            rows[row] = orjson.dumps(named | self._unmeasured)
        return rows

    def whole(self, rows: Sequence[bytes]) -> bytes:
        return b"%b%b]}" % (self.opening, b",".join(rows))


_writers: WeakKeyDictionary[Predictor, JsonWriter] = WeakKeyDictionary()  # weak, so that old models can go


def json_writer(predictor: Predictor) -> JsonWriter:
    return _writers.get(predictor) or _writers.setdefault(predictor, JsonWriter(predictor))


def render_json(answer: Answer) -> Iterator[bytes]:
    writer = json_writer(answer.predictor)
    account = {} if answer.rows is None else {"rows": answer.rows, "notes": answer.notes}
    before = writer.open(writer.head | account)
    separator = b""
    for predictions, ids in _chunks(answer):
        yield before + separator + b",".join(writer.rows(predictions, ids))
        before, separator = b"", b","
    yield before + b"]}"


def column_names(predictor: Predictor, has_ids: bool) -> list[str]:
    model = predictor.model
    names = ["id"] * has_ids + ["class", *(f"posterior_{name}" for name in model.classes)]
    names += ["log_odds", "atypical", "missing", "atypical_features"]
    if predictor.explain:
        names += [f"{what}_{name}" for what in ("log_density", "distance") for name in model.classes]
        names += [*(f"contribution_{feature}" for feature in model.features), "baseline"]
        names += [f"LD{number + 1}" for number in range(_discriminant_count(predictor))]
    return names


def render_csv(answer: Answer) -> Iterator[bytes]:
    """The columns are the same for every row; `id` is there if any row has one."""
    model = answer.predictor.model
    has_ids = any(part.ids is not None for part in answer.parts)
    split = len(model.classes) + 1
    yield b",".join(map(text_cell, column_names(answer.predictor, has_ids))) + b"\r\n"
    class_cells = np.array([text_cell(name) for name in (*model.classes, "")], object)
    for predictions, ids in _chunks(answer):
        labels, numbers, flags = _cells(class_cells, predictions, b"")
        blank = [b""] * len(labels)
        lists = [
            blank if marked is None else _listed(marked, model.features, lambda row: text_cell("|".join(row)))
            for marked in (predictions.missing, predictions.at_fault)
        ]
        columns = [labels, *numbers[:split], flags, *lists, *numbers[split:]]
        if has_ids:
            columns.insert(
                0, blank if ids is None else [b"" if id_ is None else text_cell(str(id_)) for id_ in ids]
            )
        yield b"\r\n".join(map(b",".join, zip(*columns, strict=True))) + b"\r\n"


def _chunks(answer: Answer) -> Iterator[tuple[Predictions, Sequence[object] | None]]:
    step = max(1, CHUNK_NUMBERS // answer.predictor.numbers_per_row)
    for part in answer.parts:
        ids = part.ids if part.ids is None or isinstance(part.ids, Sequence) else part.ids.to_pylist()
        for start in range(0, len(part.predictions.classes), step):
            rows = slice(start, start + step)
            yield part.predictions.take(rows), None if ids is None else ids[rows]
