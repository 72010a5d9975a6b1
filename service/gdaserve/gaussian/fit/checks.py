"""Data that cannot be fitted as asked: the class, the columns and the remedy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import FitError, Remedy
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.conditional import correlations
from gdaserve.gaussian.dataset import Dataset
from gdaserve.gaussian.fit.covariances import SINGULAR, Tuning, first_shares
from gdaserve.gaussian.fit.moments import ROUNDING, Moments, class_rows
from gdaserve.gaussian.transform import varies
from gdaserve.gaussian.validation.folds import make_folds
from gdaserve.phrases import count, names, quote, series

# Variances between these can be squared, inverted and summed without leaving the range of a float.
LEAST_SPREAD, MOST_SPREAD = 1e-140, 1e140
# The most numbers in a model's covariances, unless the data itself is larger: 400 MB.
MOST_NUMBERS = 50_000_000
WIDE = 2000  # a table with more columns is wide


@dataclass(frozen=True)
class Checks:
    """The checks on one fit, which raise FitError in the user's own names."""

    kind: str
    features: Sequence[str]
    classes: Sequence[str]
    coding: Coding
    is_tuned: bool = False

    def of_features(self, chosen: list[int]) -> "Checks":
        return replace(
            self, features=[self.features[at] for at in chosen], coding=self.coding.of_features(chosen)
        )

    def selection(self, size: int) -> None:
        if size > len(self.features):
            cause = f"'select' is {size:,}, but the table has only {count(len(self.features), 'feature')}."
            raise FitError(cause, "ask for fewer")

    def matrix(self, rows: int, width: int) -> None:
        """A wide table, for a kind that needs a covariance matrix."""
        if width > WIDE and (rows <= width or width**2 > MOST_NUMBERS):
            raise FitError(
                f"{count(width, 'feature')} on {count(rows, 'row')} are too many for a covariance matrix.",
                Remedy("set {} to auto or naive-bayes", "kind"),
                Remedy(f"choose at most {WIDE:,} with {{}}", "select"),
            )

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
        features, rows, classes = len(self.coding.owners), int(counts.sum()), len(counts)
        few = counts <= features
        if tuning.shrinkage == 0 and tuning.blend == 0 and few.any():
            raise FitError(
                f"{self._subject} needs at least {features + 1:,} rows in every class for "
                f"{self._width}, but {self._sizes(counts, few)}.",
                self._regularise,
                "add rows",
                "use fewer features",
            )
        if tuning.shrinkage == 0 and rows - classes < features:
            raise FitError(
                f"{self._subject} needs at least {features + classes:,} rows for "
                f"{self._width} and {classes:,} classes, but there are {rows:,}.",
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
        if (empty := moments.measured.sum(axis=0) < 2).any():
            raise FitError(f"Fewer than 2 rows have a value in {self._columns(empty)}.", self._exclude(empty))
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
            tiny[column] = varies(x[:, column])
        if tiny.any():
            raise FitError(
                f"The values in {self._columns(tiny)} differ by too little to square.",
                "rescale to a smaller unit",
            )
        if (constant := spreads <= ROUNDING * np.abs(centres)).any():
            raise FitError(
                f"Every row has the same value in {self._columns(constant)}, which says nothing about "
                "the class.",
                self._exclude(constant),
            )

    def folds(self, data: Dataset) -> None:
        """Rows that depend on each other so much that none can be held out."""
        if data.dependence.times is not None and not make_folds(data, 2).count:
            raise FitError(
                "Validating forwards needs a time before which every class has two rows, and there is none.",
                Remedy("check the column that {} names", "time"),
                "merge or remove the classes that come only late",
            )
        for label, rows in zip(self.classes, class_rows(data.y, data.classes), strict=True):
            if (
                data.dependence.times is None
                and data.dependence.groups is not None
                and not np.ptp(data.dependence.groups[rows])
            ):
                raise FitError(
                    f"The rows of class {quote(label)} are all from one subject, so the model cannot be "
                    "validated on a subject that it has not seen.",
                    "add subjects, merge or remove such classes",
                    "check the column that names the subjects",
                )

    def values(self, moments: Moments, tuning: Tuning) -> None:
        """Too few values between the gaps, or a text value that a class lacks, where nothing is tuned."""
        width, measured = len(self.coding.owners), moments.measured
        least = {"pooled": 1, "diagonal": 2, "separate": width + 1}[tuning.shape]
        for label, few in zip(self.classes, measured < least, strict=True):
            if few.any():
                raise FitError(
                    f"{self._subject} needs at least {count(least, 'value')} of each feature in every class, "
                    f"but class {quote(label)} has fewer in {self._columns(few)}.",
                    self._regularise,
                    self._exclude(few),
                )
        if tuning.shape == "pooled" and (few := measured.sum(axis=0) < width + len(measured)).any():
            raise FitError(
                f"{self._subject} needs at least {width + len(measured):,} values of each feature for "
                f"{self._width} and {len(measured):,} classes, but there are fewer in {self._columns(few)}.",
                self._regularise,
                self._exclude(few),
            )
        absent = np.minimum(moments.means, first_shares(moments, self.coding)) < 0.5 / measured
        for label, lacks in zip(self.classes, absent & self.coding.is_text[self.coding.owners], strict=True):
            if tuning.shape == "separate" and lacks.any():
                raise FitError(
                    f"{self._subject} needs every value of a text feature in every class, but class "
                    f"{quote(label)} lacks a value of {self._columns(lacks)}.",
                    self._regularise,
                    self._exclude(lacks),
                )

    def spread(self, moments: Moments, blend: float) -> None:
        """No variance within the classes, or within one of them if nothing is blended in."""
        if (flat := np.logical_and.reduce(moments.flat)).any():
            raise FitError(
                f"{self._subject} needs every feature to vary within the classes, but every class is "
                f"constant in {self._columns(flat)}, so the covariance is singular.",
                self._regularise,
                self._exclude(flat),
            )
        for label, flat in zip(self.classes, moments.flat, strict=True):
            if blend == 0 and flat.any():
                raise FitError(
                    f"{self._subject} needs every feature to vary within every class, but class "
                    f"{quote(label)} is constant in {self._columns(flat)}.",
                    self._regularise,
                    self._exclude(flat),
                )

    def collinear(self, covariances: Floats) -> FitError:
        where, involved = self._weakest(covariances, 1e-6)
        is_one = len(self._names(involved)) == 1
        return FitError(
            f"Within {where}, {'the values of ' * is_one}{self._columns(involved)} are collinear: one "
            f"follows from the rest, so {self._subject} cannot invert the covariance.",
            self._regularise,
            self._exclude(involved) if is_one else "exclude one of them",
        )

    def no_maximum(self, covariances: Floats) -> FitError:
        where, involved = self._weakest(covariances, 1e-5)
        return FitError(
            f"Within {where}, {self._columns(involved)} are collinear, or too few rows have them together, "
            f"so {self._subject} cannot estimate the covariance.",
            self._regularise,
            "exclude one that follows from the others, or has many gaps",
        )

    def _weakest(self, covariances: Floats, least_loading: float) -> tuple[str, Flags]:
        """The first singular class, or else the nearest to it, and the columns that make it so."""
        spectra = [np.linalg.eigh(correlations(covariance)) for covariance in covariances]
        k = int(np.argmin([max(values[0], SINGULAR) for values, _ in spectra]))
        values, vectors = spectra[k]
        loadings = (vectors[:, values <= max(SINGULAR, values[0])] ** 2).sum(axis=1)
        where = "every class" if len(covariances) == 1 else f"class {quote(self.classes[k])}"
        return where, loadings > least_loading * loadings.max()

    @property
    def _width(self) -> str:
        width = len(self.coding.owners)
        return count(width, "feature") + " (counting text as its dummies)" * (width > len(self.features))

    @property
    def _subject(self) -> str:
        return f"{self.kind} with these settings" if self.is_tuned else self.kind

    @property
    def _regularise(self) -> Remedy:
        if self.is_tuned:
            return Remedy("leave the blend and the shrinkage to be tuned")
        return Remedy("set {} to rda or auto", "kind")

    def _names(self, chosen: Flags) -> list[str]:
        return [self.features[at] for at in np.unique(self.coding.owners[chosen]).tolist()]

    def _exclude(self, chosen: Flags) -> str:
        return "exclude those columns" if len(self._names(chosen)) > 1 else "exclude that column"

    def _columns(self, chosen: Flags) -> str:
        found = self._names(chosen)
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
