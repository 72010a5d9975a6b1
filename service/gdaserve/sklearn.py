"""A scikit-learn estimator, for pipelines, grid searches and cross-validation."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gdaserve.arrays import Floats
from gdaserve.errors import GdaserveError
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.decisions import log_odds, posteriors
from gdaserve.gaussian.fit.kinds import Kind
from gdaserve.gaussian.fit.selection import informative_gaps
from gdaserve.gaussian.fitting import Problem
from gdaserve.models.class_names import ClassNames
from gdaserve.models.spec import FitSettings


class GaussianClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The classifier of `gdaserve.fit`, with its settings. Every column that varies is a feature."""

    def __init__(
        self,
        kind: Kind = "auto",
        *,
        priors: Mapping[Any, float] | Sequence[float] | str = "estimated",
        blend: float | None = None,
        shrinkage: float | None = None,
        informative_gaps: bool = True,
    ) -> None:
        self.kind = kind
        self.priors = priors
        self.blend = blend
        self.shrinkage = shrinkage
        self.informative_gaps = informative_gaps

    def fit(self, X: Any, y: Any) -> Self:  # noqa: N803
        x, y = validate_data(
            self, X, y, dtype=np.float64, order="C", ensure_min_samples=2, ensure_all_finite="allow-nan"
        )
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        classes = list(map(str, self.classes_))
        self._used = np.flatnonzero(np.fmax.reduce(x) > np.fmin.reduce(x))
        rows = ~np.isnan(x[:, self._used]).all(axis=1) | (not len(self._used))
        x, codes = x[rows], codes[rows]
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(x.shape[1])])
        try:
            given = self.get_params() | {"target": "y"}
            if isinstance(self.priors, list | tuple | np.ndarray):  # in the order of `classes_`
                given["priors"] = dict(zip(classes, self.priors, strict=True))
            settings = FitSettings.checked(given)
            self.priors_ = ClassNames(classes, {}).priors(
                settings.priors, np.bincount(codes, minlength=len(classes))
            )
            x, features = x[:, self._used], [names[at] for at in self._used]
            self._coding = Coding(
                [0] * len(features), informative_gaps(x, codes) if settings.uses_gaps else ()
            )
            estimate = Problem(x, codes, features, classes, self._coding).estimate(settings.estimator())
        except GdaserveError as error:
            raise ValueError(str(error)) from error  # which is what scikit-learn's tools expect
        if estimate.features:
            self._used, self._coding = (
                self._used[estimate.features],
                self._coding.of_features(estimate.features),
            )
        self._density = estimate.density
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _log_odds(self, table: Any) -> Floats:
        check_is_fitted(self)
        x = validate_data(self, table, dtype=np.float64, reset=False, ensure_all_finite="allow-nan")
        scores = self._density.score_finitely(self._coding.expand(x[:, self._used]))
        return log_odds(scores.log_densities, self.priors_)

    def predict(self, X: Any) -> Any:  # noqa: N803
        best = self._log_odds(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:  # noqa: N803
        return posteriors(self._log_odds(X))

    def predict_log_proba(self, X: Any) -> Floats:  # noqa: N803
        return -np.logaddexp(0, -self._log_odds(X))

    def decision_function(self, X: Any) -> Floats:  # noqa: N803
        """The log-odds of each class against the rest; with two classes, those of the second alone."""
        odds = self._log_odds(X)
        return odds[:, 1] if len(self.classes_) == 2 else odds
