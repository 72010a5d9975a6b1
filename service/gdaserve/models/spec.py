"""A spec: what to fit, on which data."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from gdaserve.errors import ModelError
from gdaserve.gaussian.kinds import Kind
from gdaserve.models.fields import Encoding, Name, Priors, Schema, Share, complaints
from gdaserve.tables.wanted import Column


class Aliases(Schema):
    """Other spellings, by column and by class."""

    columns: dict[str, list[Name]] = Field(default_factory=dict)
    labels: dict[str, list[Name]] = Field(default_factory=dict)

    def column(self, name: str, *, required: bool = True) -> Column:
        return Column(name, tuple(self.columns.get(name, ())), required)


class Spec(Schema):
    data: Path
    target: Name
    kind: Kind = "auto"
    features: Annotated[list[Name], Field(min_length=1)] | None = None
    exclude: list[Name] = Field(default_factory=list)
    positive: Name | None = None
    priors: Priors = "estimated"
    test: Path | None = None
    public_test: bool = False
    allow_atypical: bool = False
    encoding: Encoding | None = None
    blend: Share | None = None
    shrinkage: Share | None = None
    aliases: Aliases = Field(default_factory=Aliases)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.kind != "rda" and (self.blend, self.shrinkage) != (None, None):
            raise ValueError("'blend' and 'shrinkage' apply to the kind 'rda' only")
        if self.features and self.exclude:
            raise ValueError("give 'features' or 'exclude', not both")
        if self.test is None and (self.public_test or self.allow_atypical):
            raise ValueError("'public_test' and 'allow_atypical' apply to a 'test' file only")
        return self

    def digest(self, data_digest: str, test_digest: str | None) -> str:
        """A digest of the settings and of the files' contents. Where the files lie plays no part.

        Settings at their defaults are left out, so that a release with a new setting still knows a
        fitted file for this spec's own.
        """
        settings = self.model_dump(mode="json", exclude={"data", "test"}, exclude_defaults=True)
        text = json.dumps([settings, data_digest, test_digest], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def make_spec(settings: Mapping[str, Any]) -> Spec:
    try:
        return Spec.model_validate(settings)
    except ValidationError as error:
        raise ModelError(
            f"Check the settings: {complaints(error.errors(), Spec.model_fields, 'setting')}."
        ) from None


def read_spec(path: Path) -> Spec:
    """Read a spec, with its paths taken relative to it."""
    settings = _read_toml(path)
    for key in ("data", "test"):
        if isinstance(settings.get(key), str):
            settings[key] = path.parent / settings[key]
    if isinstance(settings.get("aliases"), str):
        settings["aliases"] = _read_toml(path.parent / settings["aliases"])
    return make_spec(settings)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise ModelError(f"{path.name} is not valid TOML in UTF-8: {error}.") from None
