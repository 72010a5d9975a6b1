"""Field types that specs, the command line and request options have in common."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WrapValidator,
)

from gdaserve.phrases import count, names, nearest, quote, shorten
from gdaserve.tables.names import unique_keys


class Schema(BaseModel):
    # Validators are built on first use, which keeps them out of the start-up time.
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True, use_attribute_docstrings=True
    )


def _mapping(value: object) -> object:
    """Read text such as `B:0.9,M:0.1`, or a JSON object given as text."""
    if not isinstance(value, str):  # in Python, labels and columns may be numbers
        items = getattr(value, "items", None)
        return unique_keys([(_number_as_text(key), item) for key, item in items()]) if items else value
    if value.lstrip().startswith("{"):
        try:
            return json.loads(value, object_pairs_hook=unique_keys)
        except (json.JSONDecodeError, RecursionError):
            raise ValueError("it starts like a JSON object, but is not one") from None
    parts = [part.rpartition(":") for part in value.split(",")]
    if not all(colon for _, colon, _ in parts):
        raise ValueError("write it as name:value,name:value or as a JSON object")
    return unique_keys([(key.strip(), item.strip()) for key, _, item in parts])


def _plain_number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it should be a number, not true or false")
    if isinstance(value, str) and "_" in value:  # Python would read 0_1 as 1
        raise ValueError("it should be a number, with no underscore")
    return value


def _number_as_text(value: object) -> object:
    return str(value) if isinstance(value, int | float | np.number | np.bool) else value


def word_or_mapping(*words: str) -> WrapValidator:
    def validate(value: object, handler: Callable[[object], object]) -> object:
        if isinstance(value, str) and value.strip().lower() in words:
            return value.strip().lower()
        if isinstance(value, str) and ":" not in value:
            raise ValueError(f"write {names(words).replace(' and ', ' or ')}, or name:value,name:value")
        return handler(_mapping(value))

    return WrapValidator(validate)


def _text_encoding(name: str) -> str:
    try:
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        raise ValueError("it is no known encoding of text, as cp1252 and shift_jis are") from None
    return name


PlainNumber = BeforeValidator(_plain_number)
FromText = BeforeValidator(_mapping)

Name = Annotated[str, Field(min_length=1), BeforeValidator(_number_as_text)]


def _listed(value: object) -> object:
    """One name, or text such as `-999,UNK`, in place of a list."""
    parts = value if isinstance(value, list | tuple) else [value] if np.isscalar(value) else None
    if parts is None:
        return value
    return [
        each
        for part in parts
        for each in (part.split(",") if isinstance(part, str) else [part])
        if each != ""
    ]


Codes = Annotated[list[Name], Field(max_length=100), BeforeValidator(_listed)]
Names = Annotated[list[Name], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Share = Annotated[float, Field(ge=0, le=1), PlainNumber]
Positive = Annotated[float, Field(gt=0), PlainNumber]
Encoding = Annotated[str, Field(max_length=40), AfterValidator(_text_encoding)]
Priors = Annotated[dict[str, Positive] | Literal["equal", "estimated"], word_or_mapping("equal", "estimated")]


def complaints(problems: Sequence[Any], known: Iterable[str], noun: str) -> str:
    """Pydantic's findings as one short sentence. `noun` is what the `known` fields are to the user."""
    found: dict[object, str] = {}
    for problem in problems[:50]:
        place = [
            str(step) for step in problem["loc"] if not str(step).endswith("]")
        ]  # drop unions' member names
        subject = quote(".".join(place))
        if problem["type"] == "extra_forbidden":
            text = f"{subject} is not a known {noun}"
            if len(place) == 1:
                close = nearest(place[0], known)
                text += (
                    f" (did you mean {quote(close)}?)"
                    if close
                    else f" (those are {names(list(known), 20) or 'none'})"
                )
        elif problem["type"] == "missing":
            text = f"the {noun} {subject} is missing"
        else:
            reason = shorten(problem["msg"].removeprefix("Value error, ").replace("Input", "it", 1), 200)
            text = f"the {noun} {subject} is not valid: {reason}" if place else reason
        found.setdefault(tuple(place[:1]), text)
    shown = list(found.values())[:3]
    rest = len(found) - len(shown)
    return "; ".join(shown) + (f"; and {count(rest, 'more fault')}" if rest else "")
