"""JSON instances to a matrix. `PredictRequest` says what is valid, and this words what is not."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from gdaserve.arrays import Floats
from gdaserve.errors import InputError
from gdaserve.models.features import Encoder
from gdaserve.operations.predict import Instances
from gdaserve.operations.schemas import Cells, InstanceList, Values
from gdaserve.phrases import count, names, nearest, quote, shorten
from gdaserve.tables.labels import label_key

FAULTS_NAMED = 4

_VALUES, _CELLS = TypeAdapter(Values).validator, TypeAdapter(Cells).validator
# A model of numbers alone takes a narrower form of the schema, which is quicker to check.
_NUMERIC, _MIXED = TypeAdapter(InstanceList[Values]).validator, TypeAdapter(InstanceList[Cells]).validator


def read_instances(instances: Any, encoder: Encoder, first: int = 0) -> Instances:
    """`first` is the position of these among the request's instances."""
    try:
        return _read(instances, encoder)
    except (KeyError, ValueError, InputError):
        if type(instances) is not list:
            raise InputError(
                'The body needs "instances": an array with an object or an array for each row.'
            ) from None
    found = (fault for at, row in enumerate(instances, first) for fault in _faults(row, at, encoder))
    faults = list(islice(found, FAULTS_NAMED + 1))
    more = " There are more faults." * (len(faults) > FAULTS_NAMED)
    value = "a value" if encoder.texts else "a number"
    raise InputError(
        " ".join(faults[:FAULTS_NAMED]) + more,
        f"send each instance as an object or an array, with {value} or null for each feature",
    )


def _read(instances: Any, encoder: Encoder) -> Instances:
    whole, single = (_NUMERIC, _VALUES) if encoder.is_plain else (_MIXED, _CELLS)
    rows, features, ids = whole.validate_python(instances), encoder.names, None
    if dict in map(type, rows):
        ids = [row.get("id") if type(row) is dict else None for row in rows]
        rows = [
            single.validate_python([row[name] for name in features]) if type(row) is dict else row
            for row in rows
        ]
    if encoder.is_plain or not rows:
        x = np.array(rows, np.float64).reshape(len(rows), len(features))
    else:
        columns = zip(range(len(features)), zip(*rows, strict=True), strict=True)
        x = np.column_stack([encode_column(encoder, at, cells) for at, cells in columns])
    return Instances(x, ids if ids and ids.count(None) < len(ids) else None)


def encode_column(encoder: Encoder, at: int, cells: Sequence[Any]) -> Floats:
    """A ValueError if a number is needed and is not there, and an InputError for a text that is unknown."""
    if at in encoder.texts:
        return np.array([encoder.code(at, cell) for cell in cells], np.float64)
    words = encoder.na.words
    cells = [None if words and type(cell) is str and label_key(cell) in words else cell for cell in cells]
    return encoder.na.blanked(np.array(_VALUES.validate_python(cells), np.float64))


def _faults(instance: Any, at: int, encoder: Encoder) -> Iterator[str]:
    place, features = f"instances[{at}]", encoder.names
    if type(instance) is dict:
        if absent := [feature for feature in features if feature not in instance]:
            close = nearest(absent[0], islice(instance.keys() - set(features), 2000))
            guess = f" Is {quote(close)} meant for {quote(absent[0])}?" if close else ""
            yield f"{place} lacks {names(absent, 3)}.{guess}"
            return
        try:
            _MIXED.validate_python([instance])
        except ValidationError:
            yield f"{place} has an 'id' that cannot be echoed exactly, as a string would be."
        instance = [instance[feature] for feature in features]
    if type(instance) is not list:
        yield f"{place} is {_show(instance)}."
    elif len(instance) != len(features):
        yield (
            f"{place} has {count(len(instance), 'value')}, but the model has "
            f"{count(len(features), 'feature')}: {names(features, 3)}, in that order."
        )
    else:
        for column, value in enumerate(instance):
            try:
                if column in encoder.texts or type(value) is not float or not math.isfinite(value):
                    encode_column(encoder, column, _CELLS.validate_python([value]))
            except ValidationError:
                yield f"{place}: {quote(features[column])} is {_show(value)}."
            except InputError as error:
                yield f"{place}: {error.cause}"


def _show(value: object) -> str:
    if isinstance(value, list | dict):
        return "an array" if isinstance(value, list) else "an object"
    if isinstance(value, str):
        return f"the text {quote(value)}"
    return "null" if value is None else shorten(str(value).lower())
