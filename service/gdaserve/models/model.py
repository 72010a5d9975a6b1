"""A fitted model: a frozen value that scores rows, and the record of how well it does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import InputError
from gdaserve.gaussian.atypical import is_atypical
from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.densities import Scores
from gdaserve.gaussian.explain import surprises
from gdaserve.gaussian.fitting import Fit
from gdaserve.gaussian.kinds import Kind
from gdaserve.metrics.results import Assessment
from gdaserve.metrics.summary import Summary
from gdaserve.models.rows import Rows
from gdaserve.models.spec import Aliases
from gdaserve.phrases import quote
from gdaserve.tables.wanted import Column

NEARLY_AS_MUCH = 0.8


class Scored(NamedTuple):
    scores: Scores
    log_odds: Floats
    atypical: Flags


class OutOfRangeError(InputError):
    """A row is so far out that its densities overflow. The caller knows what to call that row."""

    def __init__(self, classifier: "Classifier", x: Floats, row: int) -> None:
        column = int(np.nanargmax(classifier.remoteness(x[row])))
        feature = quote(classifier.features[column])
        super().__init__(
            f"{feature} is {x[row, column]:.6g}, which is too far out to score. Check the value."
        )
        self.row = row

    def at(self, place: str) -> InputError:
        return InputError(f"{place}: {self}")


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier:
    name: str
    kind: Kind
    features: tuple[str, ...]
    classes: tuple[str, ...]
    positive: int | None
    priors: Floats
    counts: Ints
    fit: Fit
    target: str
    layout: tuple[str, ...]
    aliases: Aliases

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(self.aliases.column(feature) for feature in self.features)

    def class_name(self, index: int | None) -> str | None:
        return None if index is None else self.classes[index]

    def score(self, x: Floats, priors: Floats) -> Scored:
        """Score the rows of `x`, in which NaN means not measured."""
        scores = self.fit.densities.score(x)
        if not np.isfinite(scores.log_densities).all():
            raise OutOfRangeError(self, x, int(np.isfinite(scores.log_densities).all(axis=1).argmin()))
        atypical = is_atypical(scores, self.fit.cutoff, len(self.features))
        if np.count_nonzero(far := self.fit.ranges.far(x)):
            atypical |= far.any(axis=1)
        return Scored(scores, log_odds(scores.log_densities, priors), atypical)

    def at_fault(self, x: Floats, squared_distances: Floats) -> Flags:
        """The features that make each of these rows atypical.

        They are its far values. If it has none, it is the combination that is odd, and they are the features
        without which it would be most nearly typical.
        """
        far = self.fit.ranges.far(x)
        if len(odd := np.flatnonzero(~far.any(axis=1))):
            owed = surprises(self.fit.densities, x[odd], squared_distances[odd].argmin(axis=1))
            far[odd] = owed >= NEARLY_AS_MUCH * owed.max(axis=1, keepdims=True)
        return far

    def remoteness(self, x: Floats) -> Floats:
        """How many standard deviations each value lies from the training mean."""
        with np.errstate(over="ignore"):
            return np.abs(x - self.fit.centres) / self.fit.spreads


@dataclass(frozen=True, eq=False)
class TestScores:
    """The test file's log-odds, row by row. Models with the same `digest` were tested on the same file."""

    digest: str
    actual: Ints
    log_odds: Floats


@dataclass(frozen=True, eq=False)
class Validation:
    """`evidence` is what curves are drawn from: a public test file's scores, or a summary for each class.

    Scores of other rows are only ever kept as summaries, because an exact score gives its row away.
    """

    method: str
    rows: Rows
    notes: Sequence[str]
    assessment: Assessment
    evidence: TestScores | Sequence[Summary | None]


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(Classifier):
    version: str
    source: str  # a digest of the spec and the data
    file: str
    left_out: Mapping[str, str]
    notes: Sequence[str]
    example: Floats
    validation: Validation
