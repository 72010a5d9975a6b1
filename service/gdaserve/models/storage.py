"""Saving and loading a fitted file."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from pydantic import ValidationError

from gdaserve.errors import ModelError
from gdaserve.files import replacing
from gdaserve.limits import Limits
from gdaserve.models.entries import FORMAT, ModelFile
from gdaserve.models.fields import complaints
from gdaserve.models.fitted_file import from_model, to_model
from gdaserve.models.migrations import migrate
from gdaserve.models.model import Model


def save_model(model: Model, path: Path) -> None:
    content = orjson.loads(orjson.dumps(from_model(model), default=np.ndarray.tolist))
    entries = {"format": FORMAT, "checksum": checksum(content)} | content
    lines = [orjson.dumps(key) + b": " + orjson.dumps(value) for key, value in entries.items()]
    with replacing(path) as file:
        file.write(b"{\n" + b",\n".join(lines) + b"\n}\n")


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
        model = to_model(name or path.stem, ModelFile.model_validate(migrate(content, found)))
    except ValidationError as error:
        raise ModelError(
            f"It is not whole: {complaints(error.errors(), ModelFile.model_fields, 'entry')}.", "fit it again"
        ) from None
    except (ValueError, RecursionError) as error:
        raise ModelError(f"It cannot be trusted: {error}.", "copy or fit it again") from None
    for noun, items, most in (
        ("features", model.features, limits.max_features),
        ("classes", model.classes, limits.max_classes),
    ):
        if len(items) > most:
            raise ModelError(
                f"It has {len(items):,} {noun}, and the limit is {most:,} (max_{noun}).", "raise the limit"
            )
    return model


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
        elif isinstance(value, list) and set(map(type, value)) <= {int, float}:
            feed(b"#", (np.array(value, np.float64) + 0.0).astype("<f8").tobytes())  # + 0.0 makes −0 into 0
        elif isinstance(value, list):
            feed(b"[", str(len(value)).encode())
            for item in value:
                walk(item)
        elif type(value) in (int, float):
            feed(b"=", (value + 0.0).hex().encode())
        else:
            feed(b'"' if isinstance(value, str) else b"!", str(value).encode())

    walk(content)
    return digest.hexdigest()
