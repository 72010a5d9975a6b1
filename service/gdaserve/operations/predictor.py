"""A model under one request's options, and the predictions that it makes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import InputError, Remedy
from gdaserve.gaussian.decisions import Rule, decide, posteriors
from gdaserve.gaussian.density import Cost
from gdaserve.gaussian.discriminants import Discriminants, discriminant_scores
from gdaserve.models.class_names import ClassNames
from gdaserve.models.model import Model, OutOfRangeError, Scored
from gdaserve.models.rules import OwnRule
from gdaserve.operations.options import ClassOptions, DecisionOptions
from gdaserve.operations.schemas import Basis, Decision, ModelId
from gdaserve.phrases import names, quote


class Explanation(NamedTuple):
    log_densities: Floats
    distances: Floats
    contributions: Floats
    baseline: Floats
    discriminants: Floats


class Predictions(NamedTuple):
    """Column by column, for a block of rows.

    A row with nothing measured has the class −1, and NaN for its numbers. `missing`, `at_fault`,
    `pooled` and `informative_gaps` mark features, and are None where no row has any.
    """

    classes: Ints
    posteriors: Floats
    log_odds: Floats
    atypical: Flags
    missing: Flags | None
    at_fault: Flags | None
    pooled: Flags | None
    informative_gaps: Flags | None
    explanation: Explanation | None

    def take(self, rows: slice) -> "Predictions":
        return Predictions(
            self.classes[rows],
            self.posteriors[rows],
            self.log_odds[rows],
            self.atypical[rows],
            None if self.missing is None else self.missing[rows],
            None if self.at_fault is None else self.at_fault[rows],
            None if self.pooled is None else self.pooled[rows],
            None if self.informative_gaps is None else self.informative_gaps[rows],
            self.explanation and Explanation(*(column[rows] for column in self.explanation)),
        )

    def incomplete_rows(self) -> int:
        return 0 if self.missing is None else int(np.count_nonzero(self.missing.any(axis=1)))


def identify(model: Model) -> ModelId:
    return {"name": model.name, "version": model.version}


def priors_of(model: Model, options: ClassOptions) -> Floats:
    if options.priors is None:
        return model.priors
    return ClassNames(model.classes, model.aliases.labels).priors(options.priors, model.counts)


def positive_of(model: Model, options: ClassOptions) -> int | None:
    if options.positive is None:
        return model.positive
    return ClassNames(model.classes, model.aliases.labels).index(options.positive, "positive")


def needs_positive(model: Model, purpose: str) -> InputError:
    return InputError(
        f"{purpose} needs a class of interest, and the model {quote(model.name)} has none among "
        f"{names(model.classes, 20)}.",
        Remedy("name one with {}", "positive"),
    )


@dataclass(frozen=True, eq=False)
class Predictor:
    model: Model
    priors: Floats
    rule: Rule
    explain: bool = False
    own: OwnRule | None = None  # the model's rule, if that is the one in force

    @classmethod
    def of(cls, model: Model, options: DecisionOptions, *, explain: bool = False) -> Self:
        options.pin(model)
        options.at_most_one("threshold", "threshold_log_odds", "costs")
        positive, priors = positive_of(model, options), priors_of(model, options)
        if not options.given("threshold", "threshold_log_odds", "costs"):
            own = model.decision.restated(model.positive, model.priors, positive, priors)
            return cls(model, priors, own.rule(positive), explain, own)
        if positive is None and options.given("threshold", "threshold_log_odds"):
            raise needs_positive(model, "A threshold")
        if options.threshold is not None and not 0 <= options.threshold <= 1:
            raise InputError(
                f"The option 'threshold' is {options.threshold:.6g}, but a posterior is between 0 and 1.",
                Remedy("for a cut in log-odds, use {}", "threshold_log_odds"),
            )
        costs = None
        if options.costs is not None:
            costs = ClassNames(model.classes, model.aliases.labels).vector(options.costs, "costs")
        rule = Rule(positive, options.threshold, options.threshold_log_odds, costs)
        return cls(model, priors, rule, explain)

    def basis(self) -> Basis:
        """The priors and the rule in force."""
        basis, decision = Basis(priors=self._by_class(self.priors)), self.decision()
        for key in ("threshold", "threshold_log_odds", "costs"):
            if decision and getattr(self.rule, key) is not None:
                basis[key] = decision[key]
        if decision and self.own:
            basis["decision"] = decision
        return basis

    def decision(self) -> Decision | None:
        """None for the most probable class."""
        rule, decision = self.rule, Decision(source="model" if self.own else "request")
        if rule.costs is not None:
            decision["costs"] = self._by_class(rule.costs)
        elif rule.threshold is not None:
            decision["threshold"] = rule.threshold
            if 0 < rule.threshold < 1:
                decision["threshold_log_odds"] = math.log(rule.threshold) - math.log1p(-rule.threshold)
        elif rule.threshold_log_odds is not None:
            decision["threshold"] = float(posteriors(np.array(rule.threshold_log_odds)))
            decision["threshold_log_odds"] = float(rule.threshold_log_odds)
        else:
            return None
        if self.own and (goal := self.own.goal):
            decision[goal.name] = goal.share
        return decision

    def _by_class(self, values: Floats) -> dict[str, float]:
        return dict(zip(self.model.classes, values.tolist(), strict=True))

    @cached_property
    def discriminants(self) -> Discriminants | None:
        return self.model.discriminants(self.priors, self.rule.positive)

    @cached_property
    def numbers_per_row(self) -> int:
        classes = len(self.model.classes)
        return classes + 2 + self.explain * (3 * classes + len(self.model.features))

    def estimate_seconds(self, x: Floats) -> float:
        """Roughly how long scoring and writing the rows of `x` takes, besides the `cost` of a call."""
        _, per_row, per_gap, _ = self.cost
        seconds = len(x) * per_row
        if len(x) * per_gap > 1e-5 and np.isnan(x).any():
            seconds += len(x) * per_gap
        return seconds

    @cached_property
    def cost(self) -> Cost:
        cost, writing = self.model.fit.density.cost(), self.numbers_per_row * 1.2e-7
        return cost._replace(per_row=cost.per_row * (1 + cost.explaining * self.explain) + writing)

    def predict(self, x: Floats) -> Predictions:
        return self.conclude(x, self.model.score(x, self.priors))

    def conclude(self, x: Floats, scored: Scored) -> Predictions:
        classes = decide(scored.log_odds, self.rule)
        positive = self.rule.positive
        if positive is None:
            log_odds = scored.log_odds[np.arange(len(x)), classes]
        else:
            log_odds = scored.log_odds[:, positive].copy()
        missing = at_fault = informative = None
        if np.count_nonzero(atypical := scored.atypical):
            at_fault = np.zeros(x.shape, dtype=bool)
            at_fault[atypical] = self.model.at_fault(x, scored, atypical)
        chances = posteriors(scored.log_odds)
        explanation = self._explain(x, scored, classes) if self.explain else None
        if scored.scores.has_gaps:
            missing, unmeasured = np.isnan(x), scored.scores.observed == 0
            classes[unmeasured] = -1
            for numbers in (chances, log_odds, *(explanation or ())):
                numbers[unmeasured] = np.nan
            if self.explain and len((coding := self.model.encoder.coding).indicators):
                informative = np.zeros(x.shape, dtype=bool)
                informative[:, coding.has_indicator] = scored.columns[:, coding.indicators] == 1
        return Predictions(
            classes,
            chances,
            log_odds,
            atypical,
            missing,
            at_fault,
            self.model.encoder.pooled(x),
            informative,
            explanation,
        )

    def _explain(self, x: Floats, scored: Scored, classes: Ints) -> Explanation:
        density = self.model.fit.density
        target = classes if self.rule.positive is None else np.full(len(x), self.rule.positive)
        shares, baseline = self.model.contributions(scored, self.priors, target)
        if not (finite := np.isfinite(shares).all(axis=1) & np.isfinite(baseline)).all():
            raise OutOfRangeError(self.model, x, int(finite.argmin()))
        lines = self.discriminants
        return Explanation(
            scored.scores.log_densities,
            np.sqrt(scored.scores.squared_distances),
            shares,
            baseline,
            np.empty((len(x), 0)) if lines is None else discriminant_scores(density, lines, scored.columns),
        )
