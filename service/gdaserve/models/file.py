"""The fitted file: a Model's fields as JSON, with a format number and a checksum.

The dataclasses behind a Model are the file's schema, and check their own values. Every later release has to
open what this one writes, so a change to their fields needs a new format and a step in `migrations.py`.
"""

import hashlib
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import orjson

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import ModelError, require
from gdaserve.files import replacing
from gdaserve.gaussian.density import Density
from gdaserve.gaussian.fit.checks import WIDE
from gdaserve.gaussian.fitting import wide_ranges
from gdaserve.gaussian.pooling import Member, Pooling
from gdaserve.gaussian.transform import PowerTransform
from gdaserve.limits import Limits
from gdaserve.logs import logger
from gdaserve.models.features import Encoder, Feature
from gdaserve.models.migrations import Entries, migrate
from gdaserve.models.model import Model
from gdaserve.models.spec import Aliases
from gdaserve.phrases import names, quote, shorten

FORMAT = 3


@dataclass
class _DensityParameters:
    """What a Density is compiled from."""

    members: list[Member]
    transform: PowerTransform | None = None
    pooling: Pooling | None = None


def to_plain(value: object) -> Any:
    """A model, or any part of one, as dicts, lists and numbers."""

    def encode(part: object) -> object:
        if isinstance(part, Density):
            return _DensityParameters(list(part.members), part.transform, part.pooling)
        if isinstance(part, Aliases):
            return part.model_dump()
        assert isinstance(part, np.ndarray | np.generic)
        return part.tolist()

    return msgspec.to_builtins(value, enc_hook=encode)


def from_plain(plain: object, type_: Any) -> Any:
    """The reverse of `to_plain`. A ValueError says what is wrong, and where."""

    def decode(wanted: Any, part: Any) -> object:
        if wanted is Density:
            return (
                part if isinstance(part, Density) else Density(**vars(from_plain(part, _DensityParameters)))
            )
        if wanted is Aliases:
            return Aliases.model_validate(part)
        array = np.array(part)
        require(
            array.ndim > 0 and array.dtype.kind in ("i" if wanted == Ints else "if"), "numbers are needed"
        )
        return array.astype(np.float64) if wanted == Floats else array

    value = msgspec.convert(plain, type_, dec_hook=decode)
    _refuse_unknown_keys(plain, value)
    return value


def _refuse_unknown_keys(plain: object, value: object) -> None:
    """msgspec passes over them in a dataclass, but a model that lost an entry would not be whole."""
    if is_dataclass(value) and isinstance(plain, dict):
        unknown = plain.keys() - {field.name for field in fields(value)}
        require(not unknown, f"it has unknown entries, {names(sorted(unknown))}")
        for key, part in plain.items():
            _refuse_unknown_keys(part, getattr(value, key))
    elif isinstance(value, list | tuple) and isinstance(plain, list):
        for part, item in zip(plain, value, strict=True):
            _refuse_unknown_keys(part, item)


def save_model(model: Model, path: Path) -> None:
    is_wide = len(model.features) > WIDE and model.fit.ranges.fences is None
    entries = to_plain(model)
    del entries["name"]  # it is the file's
    entries["features"] = entries.pop("inputs")
    if is_wide:  # its ranges follow from its density, and would be most of the file
        del entries["fit"]["ranges"]
    entries = orjson.loads(orjson.dumps(entries))
    entries = {"format": FORMAT, "checksum": checksum(entries)} | entries
    lines = [orjson.dumps(key) + b": " + orjson.dumps(value) for key, value in entries.items()]
    with replacing(path) as file:
        file.write(b"{\n" + b",\n".join(lines) + b"\n}\n")


def _model_of(name: str, entries: Entries) -> Model:
    entries["inputs"] = from_plain(entries.pop("features", None), tuple[Feature, ...])
    if isinstance(fit := entries.get("fit"), dict) and "ranges" not in fit:
        fit["density"], centres = (
            from_plain(fit.get("density"), Density),
            from_plain(fit.get("centres"), Floats),
        )
        fit["ranges"] = wide_ranges(fit["density"], centres, Encoder(entries["inputs"], ()).coding)
    model: Model = from_plain(entries | {"name": name}, Model)
    return model


def load_model(path: Path, limits: Limits, name: str | None = None) -> Model:
    """Load a fitted file, checked in full. The model is named after the file."""
    try:
        content = orjson.loads(path.read_bytes())
    except orjson.JSONDecodeError as error:
        raise ModelError(f"It is cut short or is not JSON ({error}).", "copy or fit it again") from None
    found = content.pop("format", None) if isinstance(content, dict) else None
    if type(found) is not int or found < 1:
        raise ModelError("It is not a fitted model: it has no 'format' number.", "move it out of the folder")
    if found > FORMAT:
        raise ModelError(f"It has format {found}, and this release reads up to {FORMAT}.", "upgrade gdaserve")
    try:
        if content.pop("checksum", None) != checksum(content):
            raise ValueError("its checksum does not match, so it was edited or damaged")
        model = _model_of(name or path.stem, migrate(content, found))
    except (ValueError, RecursionError) as error:
        raise ModelError(
            f"It cannot be trusted: {shorten(str(error), 300)}.", "copy or fit it again"
        ) from None
    for noun, items, most in (
        ("features", model.features, limits.max_features),
        ("classes", model.classes, limits.max_classes),
    ):
        if len(items) > most:
            raise ModelError(
                f"It has {len(items):,} {noun}, and the limit is {most:,} (max_{noun}).", "raise the limit"
            )
    if model.exposes_rows:
        _warn_once(model.name, model.version)
    return model


@cache
def _warn_once(name: str, version: str) -> None:
    logger.warning(
        "the model %s is a mixture of format 2, from whose file training rows can be computed: "
        "fit it again before you share the file",
        quote(name),
        extra={"facts": {"model": name, "version": version}},
    )


def checksum(content: object) -> str:
    """SHA-256 of the values, not of their spelling: indenting a file or changing its line ends is no edit."""
    digest = hashlib.sha256()

    def feed(tag: bytes, data: bytes) -> None:
        digest.update(tag + len(data).to_bytes(8, "little"))
        digest.update(data)

    def walk(value: Any) -> None:
        if isinstance(value, dict):
            feed(b"{", str(len(value)).encode())
            for key in sorted(value):
                walk(key)
                walk(value[key])
        elif isinstance(value, list | tuple) and set(map(type, value)) <= {int, float}:
            feed(b"#", (np.array(value, np.float64) + 0.0).astype("<f8").tobytes())  # + 0.0 makes −0 into 0
        elif isinstance(value, list | tuple):
            feed(b"[", str(len(value)).encode())
            for item in value:
                walk(item)
        elif type(value) in (int, float):
            feed(b"=", (value + 0.0).hex().encode())
        else:
            feed(b'"' if isinstance(value, str) else b"!", str(value).encode())

    walk(content)
    return digest.hexdigest()
