"""JSON instances to a matrix. `PredictRequest` says what is valid, and this words what is not."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from gdaserve.errors import InputError
from gdaserve.operations.predict import Instances
from gdaserve.operations.schemas import InstanceList, Values
from gdaserve.phrases import count, names, nearest, quote, shorten

FAULTS_NAMED = 4

_INSTANCES, _VALUES = TypeAdapter(InstanceList).validator, TypeAdapter(Values).validator


def read_instances(instances: Any, features: Sequence[str], first: int = 0) -> Instances:
    """`first` is the position of these among the request's instances."""
    try:
        return _read(instances, features)
    except (KeyError, ValueError):
        if type(instances) is not list:
            raise InputError(
                'The body needs "instances": an array with an object or an array for each row.'
            ) from None
    found = (fault for at, row in enumerate(instances, first) for fault in _faults(row, at, features))
    faults = list(islice(found, FAULTS_NAMED + 1))
    more = " There are more faults." * (len(faults) > FAULTS_NAMED)
    raise InputError(
        " ".join(faults[:FAULTS_NAMED]) + more,
        "send each instance as an object or an array, with a number or null for each feature",
    )


def _read(instances: Any, features: Sequence[str]) -> Instances:
    rows: list[Any] = _INSTANCES.validate_python(instances)
    ids = None
    if dict in map(type, rows):
        ids = [row.get("id") if type(row) is dict else None for row in rows]
        rows = [
            _VALUES.validate_python([row[name] for name in features]) if type(row) is dict else row
            for row in rows
        ]
    x = np.array(rows, np.float64).reshape(len(rows), len(features))
    return Instances(x, ids if ids and ids.count(None) < len(ids) else None)


def _faults(instance: Any, at: int, features: Sequence[str]) -> Iterator[str]:
    place = f"instances[{at}]"
    if type(instance) is dict:
        if absent := [feature for feature in features if feature not in instance]:
            close = nearest(absent[0], islice(instance.keys() - set(features), 2000))
            guess = f" Is {quote(close)} meant for {quote(absent[0])}?" if close else ""
            yield f"{place} lacks {names(absent, 3)}.{guess}"
            return
        try:
            _INSTANCES.validate_python([instance])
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
        for feature, value in zip(features, instance, strict=True):
            try:
                _VALUES.validate_python([value])
            except ValidationError:
                yield f"{place}: {quote(feature)} is {_show(value)}."


def _show(value: object) -> str:
    if isinstance(value, list | dict):
        return "an array" if isinstance(value, list) else "an object"
    if isinstance(value, str):
        return f"the text {quote(value)}"
    return "null" if value is None else shorten(str(value).lower())
