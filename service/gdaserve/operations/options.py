"""The options of each operation. An option means the same wherever in a request it is given."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationError

from gdaserve.errors import InputError, Remedy, VersionError
from gdaserve.metrics.results import CONFIDENCE, Scale
from gdaserve.models.fields import (
    Codes,
    Encoding,
    FromText,
    Name,
    PlainNumber,
    Positive,
    Priors,
    Schema,
    Share,
    complaints,
    word_or_mapping,
)
from gdaserve.models.model import Model
from gdaserve.phrases import names, quote

MAX_CURVES = 64

Direction = Literal["higher", "lower"]
Plot = Literal["roc", "precision-recall", "histogram", "calibration"]
Number = Annotated[float, PlainNumber]
Inside = Annotated[float, Field(gt=0, lt=1), PlainNumber]
Renames = Annotated[dict[str, Name], FromText]
Several = Annotated[
    list[Name],
    Field(max_length=MAX_CURVES),
    BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value),
    AfterValidator(lambda values: list(dict.fromkeys(values))),
]


def given_twice(option: str) -> InputError:
    return InputError(f"The option {quote(option)} is given twice, with two values.", "keep one")


def invalid_options(problems: Sequence[Any], known: Iterable[str]) -> InputError:
    return InputError(f"Check the options: {complaints(problems, known, 'option')}.")


class Options(Schema):
    """Every option defaults to None, so that one which is given but does not apply can be refused."""

    model_config = ConfigDict(defer_build=False)  # FastAPI warns about a query model that is built late

    repeatable: ClassVar[frozenset[str]] = frozenset({"na_values", "keep"})

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise invalid_options(error.errors(), cls.model_fields) from None

    @classmethod
    def formats(cls) -> tuple[str, ...]:
        """The values of the option `format`, JSON first."""
        return get_args(get_args(cls.model_fields["format"].annotation)[0])

    @classmethod
    def takes(cls, option: str, value: Any) -> bool:
        try:
            return bool(cls.model_validate({option: value}))
        except ValidationError:
            return False

    def merged(self, pairs: Iterable[tuple[str, Any]]) -> Self:
        """With the options from another part of the request."""
        given = {name: value for name, value in self if value is not None}
        for name, value in pairs:
            if value is None and name in type(self).model_fields:
                continue
            if name in self.repeatable:
                value = [*given.get(name, ()), *(value if isinstance(value, list) else [value])]
            elif name in given and self.of({name: value}) != self.of({name: given[name]}):
                raise given_twice(name)
            given[name] = value
        return self.of(given)

    def given(self, *options: str) -> list[str]:
        return [option for option in options if getattr(self, option) is not None]

    def refuse(self, *options: str, when: str) -> None:
        if unwanted := self.given(*options):
            raise InputError(f"The option {quote(unwanted[0])} does not apply {when}.", "leave it out")

    def at_most_one(self, *options: str) -> None:
        if len(rivals := self.given(*options)) > 1:
            raise InputError(f"The options {names(rivals)} exclude each other.", "keep one")


class ModelOptions(Options):
    version: Name | None = None
    """Refuse unless this is the model's version. For several models, theirs in order, with commas."""

    def pin(self, *models: Model) -> None:
        served = ",".join(model.version for model in models)
        if self.version not in (None, served):
            raise VersionError(
                f"The version of {names([model.name for model in models])} is {served}, not "
                f"{quote(self.version or '')}.",
                "check that the model is the one that you mean",
                Remedy("go on with {}", "version", served),
                models=[model.name for model in models],
                versions=served.split(","),
            )


class ClassOptions(ModelOptions):
    priors: Priors | None = None
    """Class to probability, such as `B:0.9,M:0.1`, or `equal`, or `estimated`. Replaces the model's."""
    positive: Name | None = None
    """The class of interest. With more than two classes, that one against the rest."""


class DecisionOptions(ClassOptions):
    model: Name | None = None
    """The model's name. Without it, the default model."""
    threshold: Number | None = None
    """Positive when the positive class's posterior, or the `score`, is above this."""
    threshold_log_odds: Number | None = None
    """The same cut in log-odds, for where posteriors round to 0 or 1."""
    costs: Annotated[dict[str, Positive], FromText] | None = None
    """Class to the cost of getting that class wrong, such as `B:1,M:5`. Decides by least expected cost."""


class FileOptions(ClassOptions):
    for_files: ClassVar = ("columns", "allow_atypical", "encoding", "na_values")

    columns: Renames | None = None
    """The file's columns to the model's features, such as `V1:radius_mean`."""
    allow_atypical: bool | None = None
    """Go on although a column is off the training scale, or most rows fit no class."""
    encoding: Encoding | None = None
    """The code page of a text file that is not Unicode, such as `cp1252`."""
    na_values: Codes | None = None
    """Further spellings or codes of "missing" in the file, such as `-999,UNK`."""


class LabelOptions(FileOptions):
    target: Name | None = None
    """The label column. Without it, the model's own."""
    labels: Renames | None = None
    """The file's labels to the model's classes, such as `0:M,1:B`."""
    direction: Annotated[dict[str, Direction] | Direction, word_or_mapping("higher", "lower")] | None = None
    """Which end of a `score` is positive: `higher` (default), `lower`, or by column: `a:lower,b:higher`."""
    keep: Codes | None = None
    """Scores to take as they are, although they seem to hold a missing-value code."""
    by: Name | None = None
    """A column of at most 20 values. Adds `subgroups`, with the answer for each value's rows."""
    group: Name | None = None
    """The column that names each row's subject. Intervals and tests then count subjects, not rows."""

    def reading(self) -> dict[str, Any]:
        """These options as fields of a `labelled.Request`."""
        given = self.model_dump(
            include={"labels", "allow_atypical", "encoding", "na_values", "keep", "by"}, exclude_none=True
        )
        return given | {"renames": self.columns or {}, "group": None if self.group == "none" else self.group}

    def directions(self, scores: Sequence[str]) -> dict[str, Direction]:
        """Those that were given for a score in particular."""
        if not isinstance(self.direction, dict):
            return {scores[0]: self.direction} if self.direction and len(scores) == 1 else {}
        if unknown := [name for name in self.direction if name not in scores]:
            raise InputError(
                f"The option 'direction' names {names(unknown)}, but the scores are {names(scores)}.",
                "spell them alike",
            )
        return self.direction

    def direction_of(self, score: str) -> Direction:
        return (self.direction.get(score) if isinstance(self.direction, dict) else self.direction) or "higher"


class IntervalOptions(ClassOptions):
    confidence: Inside | None = None
    """The level of every interval. Without it, 0.95."""

    @property
    def level(self) -> float:
        return self.confidence or CONFIDENCE


class PredictOptions(FileOptions, DecisionOptions):
    id_column: Name | None = None
    """The column or key to echo as `id`. Without it, `id`, or a file's column with a like name."""
    explain: bool | None = None
    """Add log densities, distances, each feature's contribution and, for LDA, the discriminants."""
    format: Literal["json", "csv"] | None = None
    """`json`, or `csv` with a line for each row. Without it, the `Accept` header picks, or else `json`."""


class EvaluateOptions(IntervalOptions, LabelOptions, DecisionOptions):
    score: Name | None = None
    """Judge this column against `threshold`, instead of a model."""
    predicted: Name | None = None
    """Judge this column of ready-made predictions, instead of a model."""
    prevalence: Inside | None = None
    """The prevalence for PPV and NPV. Without it, the file's."""
    format: Literal["json", "text", "html"] | None = None
    """`json`, or a report as `text` or `html`. Without it, the `Accept` header picks, or else `json`."""


class CurveOptions(IntervalOptions):
    repeatable = Options.repeatable | {"model", "score"}

    model: Several | None = None
    """The models to draw and compare. Without it and without a `score`, the default model."""
    min_sensitivity: Share | None = None
    """Recommend the best threshold that is at least this sensitive."""
    min_specificity: Share | None = None
    """Recommend the best threshold that is at least this specific."""
    partial_specificity: Annotated[float, Field(ge=0, lt=1), PlainNumber] | None = None
    """The partial AUC runs from this specificity to 1. Without it, 0.9."""
    bands: bool | None = None
    """Add each curve's confidence `band`, and `intervals` for its other figures."""
    max_points: Annotated[int, Field(ge=3, le=100_000), PlainNumber] | None = None
    """The most points in a curve. Without it, 2,000."""
    axis: Scale | None = None
    """The histogram's axis. Without it, whichever suits the score."""
    format: Literal["json", "csv", "svg", "png"] | None = None
    """`json`, the points as `csv`, or a picture. Without it, the `Accept` header picks, or else `json`."""
    plot: Plot | None = None
    """The picture for `svg` and `png`. Without it, `roc`."""


class RocOptions(LabelOptions, CurveOptions):
    repeatable = CurveOptions.repeatable

    score: Several | None = None
    """Columns of the file to draw and compare, beside the models or instead of them."""


class CardOptions(ModelOptions):
    covariances: bool | None = None
    """`false` leaves out the covariances, which are most of a large model's card."""


class PlaneOptions(ModelOptions):
    x: Name | None = None
    """The feature across. Without it, the model's first."""
    y: Name | None = None
    """The feature upwards. Without it, the model's second."""
