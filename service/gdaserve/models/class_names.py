"""Classes as a user names them: the positive one, and priors and costs by class."""

from collections.abc import Mapping, Sequence

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import InputError, Remedy
from gdaserve.phrases import names, quote
from gdaserve.tables.labels import LabelMatcher

PRIORS_TOLERANCE = 1e-5  # enough for thirds written with six decimals


def usual_positive(classes: Sequence[str]) -> int | None:
    """The later of two, as in R's glm: 1, M, yes, true. Only a plus sign sorts before its opposite."""
    if len(classes) != 2:
        return None
    return 0 if classes[0].replace("+", "-") == classes[1] else 1


class ClassNames:
    """Finds classes by their names or aliases, whatever the case and padding."""

    def __init__(self, classes: Sequence[str], aliases: Mapping[str, Sequence[str]]) -> None:
        self._classes = classes
        self._matcher = LabelMatcher(classes, aliases, {})

    def index(self, name: str, option: str) -> int:
        found = self._matcher.find(name)
        if found is None or found < 0:
            raise InputError(
                f"{quote(option)} names {quote(name)}, which is not a class. "
                f"The classes are {names(self._classes, 20)}.",
                "choose one of them",
            )
        return found

    def vector(self, by_class: Mapping[str, float], option: str) -> Floats:
        """A number for every class, in the classes' order."""
        values: dict[int, float] = {}
        for name, value in by_class.items():
            index = self.index(name, option)
            if index in values:
                raise InputError(f"{quote(option)} names the class {quote(name)} twice.", "keep one")
            values[index] = value
        if absent := [name for index, name in enumerate(self._classes) if index not in values]:
            raise InputError(f"{quote(option)} has no value for {names(absent)}.", "give one for every class")
        return np.array([values[index] for index in range(len(values))])

    def priors(self, given: Mapping[str, float] | str, counts: Ints | None) -> Floats:
        if given == "equal":
            weights = np.ones(len(self._classes))
        elif isinstance(given, str):
            if counts is None:
                cause = "The model was fitted elsewhere, so it has no training rows to estimate priors from."
                raise InputError(cause, Remedy("give each class's with {}", "priors"), "keep the model's own")
            weights = counts.astype(np.float64)
        else:
            weights = self.vector(given, "priors")
            if abs((total := sum(given.values())) - 1) > PRIORS_TOLERANCE:
                raise InputError(f"'priors' sum to {total:.6g}.", "make them sum to 1")
        return weights / float(weights.sum())
