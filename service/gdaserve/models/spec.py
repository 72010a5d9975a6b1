"""The settings of a fit, and a spec, which adds the paths of its data."""

import hashlib
import json
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from gdaserve.errors import ModelError
from gdaserve.gaussian.fit.kinds import KINDS, Estimator, Kind
from gdaserve.models.fields import (
    Codes,
    Encoding,
    FromText,
    Name,
    Names,
    PlainNumber,
    Positive,
    Priors,
    Schema,
    Share,
    complaints,
)
from gdaserve.phrases import names
from gdaserve.tables.wanted import Column

RULES = ("threshold", "threshold_log_odds", "costs", "min_sensitivity", "min_specificity")


class Aliases(Schema):
    """Other spellings, by column and by class."""

    columns: dict[str, list[Name]] = Field(default_factory=dict)
    labels: dict[str, list[Name]] = Field(default_factory=dict)

    def column(self, name: str, *, required: bool = True) -> Column:
        return Column(name, tuple(self.columns.get(name, ())), required)


class FitSettings(Schema):
    target: Name
    """The column of labels; in a file with no header, its number."""
    kind: Kind = "auto"
    """The kind of model. Without it, `auto`."""
    features: Annotated[list[Name], Field(min_length=1)] | None = None
    """The columns to use, in this order. Without it, all that hold numbers or categories."""
    exclude: Names = Field(default_factory=list)
    """Columns to leave out."""
    categorical: Names = Field(default_factory=list)
    """Columns of numbers that are really codes."""
    keep: Names = Field(default_factory=list)
    """Columns to take as they are, although they look like a leak or an id, or seem to hold codes."""
    na_values: Codes = Field(default_factory=list)
    """Further spellings or codes of "missing", in features and label, such as `-999,UNK`."""
    group: Name | None = None
    """The column that names the subject, or `none`. Without it, the fit finds which rows belong together."""
    time: Name | None = None
    """A column of dates or numbers. Each validated row is then later than the rows that its model saw."""
    informative_gaps: bool = True
    """For `auto` and `mixture`: whether a gap may itself be evidence, if training shows that it is."""
    select: Annotated[int, Field(ge=1), PlainNumber] | None = None
    """Use only this many features, chosen by the fit."""
    positive: Name | None = None
    """The class of interest. Without it, the later of two, unless that means absence."""
    priors: Priors = "estimated"
    """`estimated` (default), `equal`, or by class, as in `a:0.9,b:0.1`."""
    threshold: Share | None = None
    """The model's rule: positive when the posterior is above this."""
    threshold_log_odds: Annotated[float, PlainNumber] | None = None
    """The same cut in log-odds."""
    costs: Annotated[dict[str, Positive], FromText] | None = None
    """The model's rule: least expected cost, from the cost of getting each class wrong, as in `a:1,b:5`."""
    min_sensitivity: Share | None = None
    """Choose the model's cut so that it finds this share of new positive cases, on average."""
    min_specificity: Share | None = None
    """Choose the model's cut so that it clears this share of new negative cases, on average."""
    description: Annotated[str, Field(max_length=1000)] | None = None
    """A sentence or two for the card, the page and the report."""
    public_test: bool = False
    """The test file is public, so its rows' scores may be kept and shown."""
    allow_atypical: bool = False
    """Validate although the test file is unlike the training data."""
    encoding: Encoding | None = None
    """The data's code page, such as `cp1252`, if it is not Unicode."""
    blend: Share | None = None
    """For `rda`: the weight of the pooled covariance, from 0 to 1. Without it, tuned."""
    shrinkage: Share | None = None
    """For `rda`: how far correlations shrink, from 0 to 1. Without it, tuned."""
    aliases: Aliases = Field(default_factory=Aliases)
    """Other spellings of columns and labels."""

    @classmethod
    def checked(cls, settings: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(settings)
        except ValidationError as error:
            raise ModelError(
                f"Check the settings: {complaints(error.errors(), cls.model_fields, 'setting')}."
            ) from None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in [name for method in KINDS.values() for name in method.settings]:
            if getattr(self, name) is not None and name not in KINDS[self.kind].settings:
                takers = [kind for kind, method in KINDS.items() if name in method.settings]
                raise ValueError(f"'{name}' applies to the kind {names(takers)} only")
        if len(rules := [name for name in RULES if getattr(self, name) is not None]) > 1:
            raise ValueError(f"{names(rules)} exclude each other")
        if self.features and self.exclude:
            raise ValueError("give 'features' or 'exclude', not both")
        return self

    def estimator(self) -> Estimator:
        settings = self.model_dump(include={*KINDS[self.kind].settings}, exclude_none=True)
        return Estimator(self.kind, settings, self.select)

    @property
    def uses_gaps(self) -> bool:
        return self.informative_gaps and KINDS[self.kind].uses_gaps

    def digest(self, data_digest: str, test_digest: str | None) -> str:
        """A digest of the settings and of the files' contents. Where the files lie plays no part.

        Settings at their defaults are left out, so that a release with a new setting still knows a
        fitted file for this spec's own.
        """
        settings = self.model_dump(mode="json", exclude={"data", "test"}, exclude_defaults=True)
        text = json.dumps([settings, data_digest, test_digest], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]


class Spec(FitSettings):
    data: Path
    """The table to fit on."""
    test: Path | None = None
    """A labelled file to validate on, in place of cross-validation."""

    @model_validator(mode="after")
    def _has_test(self) -> Self:
        if self.test is None and (self.public_test or self.allow_atypical):
            raise ValueError("'public_test' and 'allow_atypical' apply to a 'test' file only")
        return self


make_spec = Spec.checked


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
