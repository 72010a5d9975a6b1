"""Data that cannot be fitted as asked: the class, the columns and the remedy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import FitError, Remedy
from gdaserve.gaussian.covariances import SINGULAR, Tuning, is_singular
from gdaserve.gaussian.factor import correlations
from gdaserve.gaussian.moments import ROUNDING, Moments
from gdaserve.phrases import count, names, quote, series

# Variances between these can be squared, inverted and summed without leaving the range of a float.
LEAST_SPREAD, MOST_SPREAD = 1e-140, 1e140
# The most numbers in a model's covariances, unless the data itself is larger: 400 MB.
MOST_NUMBERS = 50_000_000


@dataclass(frozen=True)
class Checks:
    """The checks on one fit, which raise FitError in the user's own names."""

    kind: str
    features: Sequence[str]
    classes: Sequence[str]
    is_tuned: bool = False

    def counts(self, counts: Ints) -> None:
        if len(self.classes) < 2:
            found = f"only {names(self.classes)}" if self.classes else "none"
            raise FitError(
                f"A model needs two or more classes, and the data has {found}.", "check the target column"
            )
        if not self.features:
            raise FitError(
                "A model needs at least one feature, and the data has none.", "add a numeric column"
            )
        if (counts < 2).any():
            raise FitError(
                f"Every class needs at least 2 rows to vary, but {self._sizes(counts, counts < 2)}.",
                "add rows, merge or remove such classes",
                "check that the target column holds classes",
            )

    def size(self, counts: Ints, tuning: Tuning) -> None:
        """Too few rows for the covariances, or too many numbers in them."""
        features, rows, classes = len(self.features), int(counts.sum()), len(counts)
        few = counts <= features
        if tuning.shrinkage == 0 and tuning.blend == 0 and few.any():
            raise FitError(
                f"{self._subject} needs at least {features + 1:,} rows in every class for "
                f"{count(features, 'feature')}, but {self._sizes(counts, few)}.",
                self._regularise,
                "add rows",
                "use fewer features",
            )
        if tuning.shrinkage == 0 and rows - classes < features:
            raise FitError(
                f"{self._subject} needs at least {features + classes:,} rows for "
                f"{count(features, 'feature')} and {classes:,} classes, but there are {rows:,}.",
                self._regularise,
                "add rows",
                "use fewer features",
            )
        if tuning.shape == "separate" and must_pool(counts, features):
            raise FitError(
                f"A covariance matrix for each of {classes:,} classes on {features:,} features is more than "
                f"{MOST_NUMBERS:,} numbers.",
                Remedy("set {} to lda or auto, which can share one", "kind"),
                "use fewer features",
            )

    @np.errstate(all="ignore")
    def columns(self, x: Floats, moments: Moments) -> None:
        """Features that no kind can use."""
        centres, spreads = moments.overall()
        if (huge := ~(spreads < MOST_SPREAD)).any():
            raise FitError(
                f"The values in {self._columns(huge)} are too large to square.",
                "correct them",
                "rescale to a larger unit",
            )
        flat = moments.flat
        tiny = np.count_nonzero(~flat & (moments.variances < LEAST_SPREAD**2), axis=0) > 0
        for column in np.flatnonzero(spreads < LEAST_SPREAD):
            tiny[column] = np.ptp(x[:, column]) > 0
        if tiny.any():
            raise FitError(
                f"The values in {self._columns(tiny)} differ by too little to square.",
                "rescale to a smaller unit",
            )
        if (constant := spreads <= ROUNDING * np.abs(centres)).any():
            raise FitError(
                f"Every row has the same value in {self._columns(constant)}, which says nothing about "
                "the class.",
                _exclude(constant),
            )
        if (leaks := np.count_nonzero(~flat, axis=0) == 0).any():
            raise FitError(
                f"The value in {self._columns(leaks)} is constant within every class and differs "
                "between them, so it is likely a leak: a copy of the label.",
                _exclude(leaks),
            )

    def spread(self, moments: Moments) -> None:
        """A class with no variance of its own, where nothing is blended in."""
        for label, flat in zip(self.classes, moments.flat, strict=True):
            if flat.any():
                raise FitError(
                    f"{self._subject} needs every feature to vary within every class, but class "
                    f"{quote(label)} is constant in {self._columns(flat)}.",
                    self._regularise,
                    _exclude(flat),
                )

    def rank(self, covariances: Floats) -> None:
        for label, covariance in zip(self.classes, covariances, strict=False):
            if is_singular(covariance):
                values, vectors = np.linalg.eigh(correlations(covariance))
                loadings = (vectors[:, values <= max(SINGULAR, values[0])] ** 2).sum(axis=1)
                involved = loadings > 1e-6 * loadings.max()
                where = "every class" if len(covariances) == 1 else f"class {quote(label)}"
                raise FitError(
                    f"Within {where}, {self._columns(involved)} are collinear: one follows from the rest, so "
                    f"{self._subject} cannot invert the covariance.",
                    self._regularise,
                    "exclude one of them",
                )

    @property
    def _subject(self) -> str:
        return f"{self.kind} with these settings" if self.is_tuned else self.kind

    @property
    def _regularise(self) -> Remedy:
        if self.is_tuned:
            return Remedy("leave the blend and the shrinkage to be tuned")
        return Remedy("set {} to rda or auto", "kind")

    def _columns(self, chosen: Flags) -> str:
        found = [self.features[column] for column in np.flatnonzero(chosen).tolist()]
        return f"column{'s' * (len(found) > 1)} {names(found, 8)}"

    def _sizes(self, counts: Ints, chosen: Flags) -> str:
        return series(
            [
                f"class {quote(self.classes[k])} has {count(int(counts[k]), 'row')}"
                for k in np.flatnonzero(chosen).tolist()
            ]
        )


def must_pool(counts: Ints, features: int) -> bool:
    """Whether a matrix for each class would be too many numbers."""
    return len(counts) * features**2 > max(MOST_NUMBERS, int(counts.sum()) * features)


def _exclude(chosen: Flags) -> str:
    return "exclude those columns" if chosen.sum() > 1 else "exclude that column"
