"""Flags from schemas, so that an option has one name and one description on every front."""

import argparse
import csv
import shlex
from collections.abc import Collection
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from gdaserve.errors import GdaserveError


def as_flag(option: str, value: str | None = None) -> str:
    flag = f"--{option.replace('_', '-')}"
    return flag if value in (None, "true") else f"{flag} {shlex.quote(value or '')}"


def add_flags(parser: argparse.ArgumentParser, schema: type[BaseModel], but: Collection[str] = ()) -> None:
    """Values stay text, and the schema validates them as it does a query."""
    for name, field in schema.model_fields.items():
        if name in but:
            continue
        how: dict[str, Any] = {"action": Once, "metavar": "VALUE"}
        if field.default is True:
            how["metavar"] = "true|false"
            parser.add_argument(
                as_flag(f"no_{name}"),
                dest=name,
                action="store_const",
                const=False,
                help=f"the same as {as_flag(name)} false",
            )
        elif field.annotation in (bool, bool | None):
            how = {"action": "store_const", "const": True}
        elif _is_list(field.annotation):
            how = {"action": "extend", "type": _names, "metavar": "A,B"}
        default = f" (default: {field.default})" if type(field.default) in (int, float) else ""
        help_ = f"{field.description}{default}".replace("`", "").replace("%", "%%")
        parser.add_argument(as_flag(name), help=help_, **how)


class Once(argparse.Action):
    """argparse would keep the last of two values in silence."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        given: argparse.Namespace,
        value: object,
        flag: str | None = None,
    ) -> None:
        if getattr(given, self.dest) not in (None, value):
            raise GdaserveError(f"{flag} is given twice, with two values.", "keep one")
        setattr(given, self.dest, value)


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) is list or any(map(_is_list, get_args(annotation)[:1]))


def _names(text: str) -> list[str]:
    """A name with a comma in it goes in double quotes."""
    return [name.strip() for row in csv.reader([text], skipinitialspace=True) for name in row if name.strip()]
