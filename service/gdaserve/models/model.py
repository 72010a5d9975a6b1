"""A fitted model: a frozen value that scores rows, and the record of how well it does."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from typing_extensions import TypedDict

from gdaserve.about import About
from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import InputError, Place, require
from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.density import Scores
from gdaserve.gaussian.discriminants import Discriminants, discriminants, pooled_whitener
from gdaserve.gaussian.explain import contributions, distance_contributions
from gdaserve.gaussian.fit.kinds import KINDS, Kind
from gdaserve.gaussian.fitting import Fit
from gdaserve.gaussian.outliers import is_atypical
from gdaserve.metrics.results import Assessment
from gdaserve.metrics.summary import Summary
from gdaserve.models.accounting import Rows
from gdaserve.models.bins import Bins, FeatureBins
from gdaserve.models.features import Encoder, Feature
from gdaserve.models.overlap import Sketch
from gdaserve.models.rules import OwnRule
from gdaserve.models.spec import Aliases
from gdaserve.phrases import quote
from gdaserve.tables.wanted import Column

NEARLY_AS_MUCH = 0.8
BY_CHANCE = 0.01


class PanelSize(TypedDict):
    features: Annotated[int, About("The size of the panel.")]
    error: Annotated[float, About("Its held-out error rate.")]
    log_loss: Annotated[float, About("Its held-out log loss.")]


class Selection(TypedDict):
    """How a panel of features was chosen."""

    folds: Annotated[int, About("The folds, each of which chose its own panel.")]
    times_chosen: Annotated[dict[str, int], About("By feature, how many of them chose it.")]
    sizes: Annotated[list[PanelSize], About("The validation by the panel's size.")]


class Scored(NamedTuple):
    scores: Scores
    log_odds: Floats
    atypical: Flags
    columns: Floats  # the rows as the density takes them


class OutOfRangeError(InputError):
    """A row is so far out that its densities overflow. The caller knows what to call that row."""

    def __init__(self, classifier: "Classifier", x: Floats, row: int) -> None:
        column = int(np.nanargmax(classifier.remoteness(x[row])))
        feature = classifier.features[column]
        cause = f"{quote(feature)} is {x[row, column]:.6g}, which is too far out to score."
        super().__init__(cause, "check the value", place=Place(column=feature))
        self.row = row


@dataclass(frozen=True, eq=False, kw_only=True)
class Classifier:
    """`counts` are the training rows of each class. A ValueError says which parts do not fit together."""

    name: str
    kind: Kind
    inputs: tuple[Feature, ...]
    classes: tuple[str, ...]
    positive: int | None
    priors: Floats
    counts: Ints | None = None
    fit: Fit
    target: str
    layout: tuple[str, ...]
    aliases: Aliases
    na_values: tuple[str, ...] = ()
    decision: OwnRule = field(default_factory=OwnRule)
    sketch: Sketch | None = None  # of the training rows
    is_partial: bool = False  # its covariance is known only along the discriminants

    def __post_init__(self) -> None:
        classes, features = len(self.classes), len(self.features)
        require(
            (len(set(self.classes)), len(set(self.features))) == (classes, features), "a name comes twice"
        )
        is_positive_valid = classes > 2 if self.positive is None else self.positive in range(classes)
        require(is_positive_valid, "no class is positive")
        is_own = self.fit.density.means.shape == (classes, len(self.encoder.coding.owners))
        require(
            is_own and len(self.fit.centres) == features, "the density is not of these classes and features"
        )
        for by_class in (self.priors, self.priors if self.counts is None else self.counts):
            is_valid = by_class.shape == (classes,) and bool((by_class > 0).all())
            require(is_valid, "the priors or the counts are not one above 0 for each class")
        require(abs(self.priors.sum() - 1) < 1e-9, "the priors do not sum to 1")
        is_by_class = all(len(each.gap_shares) in (0, len(self.classes)) for each in self.inputs)
        require(is_by_class, "a feature's gaps do not have a share for each class")
        costs = self.decision.rule(self.positive).costs
        require(costs is None or len(costs) == len(self.classes), "the costs are not one for each class")
        if KINDS[self.kind].has_discriminants:
            pooled_whitener(self.fit.density)

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.inputs)

    def __getstate__(self) -> dict[str, object]:
        """A pickle leaves out the encoder, which remembers values that callers sent."""
        return {key: value for key, value in vars(self).items() if key != "encoder"}

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.inputs, self.na_values)

    @cached_property
    def levels(self) -> list[str]:
        return [level for feature in self.inputs for level in feature.levels]

    def columns(self, type_: str) -> tuple[Column, ...]:
        return self._columns[type_]

    @cached_property
    def _columns(self) -> dict[str, tuple[Column, ...]]:
        return {
            type_: tuple(each.column for each in self.inputs if each.type == type_)
            for type_ in ("number", "text")
        }

    def discriminants(self, priors: Floats, positive: int | None) -> Discriminants | None:
        return (
            discriminants(self.fit.density, priors, positive) if KINDS[self.kind].has_discriminants else None
        )

    def class_name(self, index: int | None) -> str | None:
        return None if index is None else self.classes[index]

    def score(
        self, x: Floats, priors: Floats, unmeasured: Collection[str] = (), *, is_part: bool = False
    ) -> Scored:
        """Score the rows of `x`, as the encoder gives them, with NaN for a gap.

        The gaps of `unmeasured` features are never evidence. `is_part` says that the rows belong to a longer
        table, whose equal rows have to tie.
        """
        if self.is_partial and np.isnan(x).any():
            raise self.partial_error("Scoring a row with a missing value")
        coding = self.encoder.coding
        columns = coding.expand(
            x, [at for at in self.encoder.informative_gaps if self.features[at] in unmeasured]
        )
        scores = self.fit.density.score(columns, is_part=is_part)
        if np.count_nonzero(finite := np.isfinite(scores.log_densities)) < finite.size:
            raise OutOfRangeError(self, x, int(finite.all(axis=1).argmin()))
        atypical = is_atypical(scores, self.fit.cutoff, columns.shape[1])
        if not coding.is_plain:  # features are counted from here on, and not columns
            scores = scores._replace(observed=np.count_nonzero(~np.isnan(columns[:, coding.starts]), axis=1))
        if np.count_nonzero(far := self.fit.ranges.far(x)):
            atypical[np.flatnonzero(far) // x.shape[1]] = True  # quicker than a reduction along short rows
        return Scored(scores, log_odds(scores.log_densities, priors), atypical, columns)

    def unmeasured(self, empty: Collection[str], rows: int) -> set[str]:
        """Of the features that are `empty` in all rows of a table, those that count as not measured.

        That is all of them, unless a feature's gaps are evidence, and the rows are so few that they may well
        all lack it by chance.
        """
        return {
            feature.name
            for feature in self.inputs
            if feature.name in empty
            and not (
                feature.gap_shares and (rows == 1 or (self.priors @ feature.gap_shares) ** rows > BY_CHANCE)
            )
        }

    def partial_error(self, purpose: str) -> InputError:
        return InputError(
            f"{purpose} needs a covariance, which the estimator behind {quote(self.name)} did not keep.",
            "convert one that was fitted with store_covariance=True",
        )

    def at_fault(self, x: Floats, scored: Scored, rows: Flags) -> Flags:
        """The features that make each of the chosen `rows` atypical.

        They are its far values. If it has none, it is the combination that is odd, and they are the features
        without which it would be most nearly typical.
        """
        far = self.fit.ranges.far(x[rows])
        if (is_odd := ~far.any(axis=1)).any():
            odd = np.flatnonzero(rows)[is_odd]
            nearest = scored.scores.squared_distances[odd].argmin(axis=1)
            owed = self.encoder.coding.by_feature(
                distance_contributions(self.fit.density, scored.columns[odd], nearest)
            )
            far[is_odd] = owed >= NEARLY_AS_MUCH * owed.max(axis=1, keepdims=True)
        return far

    def contributions(self, scored: Scored, priors: Floats, target: Ints) -> tuple[Floats, Floats]:
        """Each feature's share of `target`'s log-odds, and the baseline."""
        shares, baseline = contributions(self.fit.density, scored.columns, priors, target)
        return self.encoder.coding.by_feature(shares), baseline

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
    """One that was fitted elsewhere has no `counts`, `file`, `digest`, `bins` or `validation`."""

    version: str
    source: str  # a digest of the settings and the data
    example: Floats
    description: str | None = None
    file: str | None = None
    digest: str | None = None  # of the data alone
    release: str | None = None
    bins: Mapping[str, FeatureBins] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    strengths: Mapping[str, float] = field(default_factory=dict)
    selection: Selection | None = None
    validation: Validation | None = None
    exposes_rows: bool = False  # a mixture of format 2, from which training rows can be computed

    def __post_init__(self) -> None:
        super().__post_init__()
        require(re.fullmatch("[0-9a-f]{16}", self.version) is not None, "the version is no digest")
        require(self.bins.keys() <= set(self.features), "some bins are of no feature")
        require(self.example.shape == (len(self.features),), "the example is not of these features")
        is_known = all(self.example[at] in range(len(self.inputs[at].levels)) for at in self.encoder.texts)
        require(is_known, "the example has a text that is no level")
        if isinstance(evidence := self.validation and self.validation.evidence, TestScores):
            is_whole = evidence.log_odds.shape == (len(evidence.actual), len(self.classes))
            require(
                is_whole and set(evidence.actual) <= {*range(len(self.classes))}, "a test row has no class"
            )
        elif isinstance(evidence, Sequence):
            require(len(evidence) == len(self.classes), "a class has no summary")

    @cached_property
    def all_bins(self) -> Bins:
        return Bins(self.inputs, {name: own.edges for name, own in self.bins.items()})


def rounded_example(means: Floats, fit: Fit) -> Floats:
    """A class's means, with no more digits than matter."""
    digits = 3 - np.floor(np.log10(fit.spreads)).astype(int)
    return np.array([round(mean, digit) for mean, digit in zip(means.tolist(), digits.tolist(), strict=True)])
