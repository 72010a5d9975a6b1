"""Classes as a user names them: the positive one, and priors and costs by class."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import InputError, Remedy
from gdaserve.phrases import names, quote
from gdaserve.tables.labels import LabelMatcher
from gdaserve.tables.names import words

PRIORS_TOLERANCE = 1e-5  # enough for thirds written with six decimals


_ABSENCE = re.compile(
    r"(healthy |normal )?(controls?|ctrl|hc|cn|wt)|wild ?type|stable"
    r"|healthy|normal|well|benign|negative|neg|absent|absence|false"
    r"|placebo|alive|living|survived|survivor|censored|ok|legit(imate)?|genuine|ham"
    r"|(no|not|without)( .*)?|non.*|.* free"
)


def usual_positive(classes: Sequence[str]) -> int | None:
    """The later of two, as in R's glm: 1, M, yes, true. The earlier if only the later one means absence."""
    if len(classes) != 2:
        return None
    first, second = (re.sub(r"^\d+ (?=\D)", "", " ".join(words(name))) for name in classes)
    is_absent = _means_absence(second, first) and not _means_absence(first, second)
    return 0 if is_absent or classes[0].replace("+", "-") == classes[1] else 1


def _means_absence(name: str, other: str) -> bool:
    negations = [prefix + other.replace(" ", "") for prefix in ("no", "not", "non", "un")]
    is_negation = name.replace(" ", "") in negations and not _ABSENCE.fullmatch(other)
    return is_negation or _ABSENCE.fullmatch(name) is not None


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
