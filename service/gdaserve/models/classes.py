"""Classes as a user names them: the positive one, and priors and costs by class."""

from collections.abc import Mapping, Sequence

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import InputError
from gdaserve.phrases import names, quote
from gdaserve.tables.labels import LabelMatcher

PRIORS_TOLERANCE = 1e-5  # enough for thirds written with six decimals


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
                f"Choose from {names(self._classes, 20)}."
            )
        return found

    def vector(self, by_class: Mapping[str, float], option: str) -> Floats:
        """A number for every class, in the classes' order."""
        values: dict[int, float] = {}
        for name, value in by_class.items():
            index = self.index(name, option)
            if index in values:
                raise InputError(f"{quote(option)} names the class {quote(name)} twice. Keep one.")
            values[index] = value
        if absent := [name for index, name in enumerate(self._classes) if index not in values]:
            raise InputError(f"{quote(option)} has no value for {names(absent)}. Give one for every class.")
        return np.array([values[index] for index in range(len(values))])

    def priors(self, given: Mapping[str, float] | str, counts: Ints) -> Floats:
        if isinstance(given, str):
            weights = np.ones(len(counts)) if given == "equal" else counts.astype(np.float64)
        else:
            weights = self.vector(given, "priors")
            if abs((total := sum(given.values())) - 1) > PRIORS_TOLERANCE:
                raise InputError(f"'priors' sum to {total:.6g}. They have to sum to 1.")
        return weights / float(weights.sum())
