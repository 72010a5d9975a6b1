"""A model's own decision rule."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.errors import InputError, Remedy, require
from gdaserve.gaussian.decisions import Goal, Rule


@dataclass(frozen=True)
class OwnRule:
    """A threshold, a cut in log-odds or costs by class. A cut that the fit chose has its goal as well."""

    threshold: float | None = None
    threshold_log_odds: float | None = None
    costs: tuple[float, ...] | None = None
    min_sensitivity: float | None = None
    min_specificity: float | None = None

    def __post_init__(self) -> None:
        require(self.threshold is None or 0 <= self.threshold <= 1, "the threshold is no posterior")
        require(all(cost > 0 for cost in self.costs or ()), "a cost is not above 0")

    @property
    def has_cut(self) -> bool:
        return self.threshold is not None or self.threshold_log_odds is not None

    @property
    def goal(self) -> Goal | None:
        if self.min_sensitivity is not None:
            return Goal("min_sensitivity", self.min_sensitivity)
        return None if self.min_specificity is None else Goal("min_specificity", self.min_specificity)

    def rule(self, positive: int | None) -> Rule:
        return Rule(
            positive, self.threshold, self.threshold_log_odds, np.array(self.costs) if self.costs else None
        )

    def restated(
        self, positive: int | None, priors: Floats, new_positive: int | None, new_priors: Floats
    ) -> Self:
        """The same decisions under a request's class of interest. A chosen cut also moves with the priors.

        A threshold that was given is on the posterior, so other priors change what it decides.
        """
        moves = self.goal is not None and not np.array_equal(priors, new_priors)
        if positive is None or not self.has_cut or (positive == new_positive and not moves):
            return self
        if len(priors) > 2:
            raise InputError(
                "The model's own threshold holds only for its own positive class and priors.",
                Remedy("give a rule for these with {}", "threshold"),
                Remedy("with {}", "costs"),
            )
        cut = self.threshold_log_odds
        if cut is not None and moves:
            cut += math.log(
                new_priors[positive] / priors[positive] * priors[1 - positive] / new_priors[1 - positive]
            )
        if positive == new_positive:
            return type(self)(self.threshold, cut, None, self.min_sensitivity, self.min_specificity)
        threshold = None if self.threshold is None else 1 - self.threshold
        return type(self)(
            threshold, None if cut is None else -cut, None, self.min_specificity, self.min_sensitivity
        )
