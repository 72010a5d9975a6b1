"""Models that scikit-learn has fitted. It is never imported: only the estimator's attributes are read."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.errors import ModelError
from gdaserve.gaussian.decisions import posteriors
from gdaserve.gaussian.fit.covariances import is_singular
from gdaserve.library.local import Model
from gdaserve.models.given import from_parameters
from gdaserve.tables.labels import class_name

# The spread that stands in for an unknown one, in units that change the log-odds by 1.
_UNKNOWN_SPREAD = 15


def from_sklearn(estimator: Any, features: Sequence[str] | None = None, target: str = "class") -> Model:
    """A fitted LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis or GaussianNB, with its posteriors.

    `features` names the columns of an estimator that was fitted on an array; by default x0, x1 and so on.
    """
    is_partial = False
    kind: Any
    if hasattr(estimator, "rotations_"):
        pairs = zip(estimator.rotations_, estimator.scalings_, strict=True)
        kind, priors, means = "qda", estimator.priors_, estimator.means_
        covariances = np.array([(axes * variances) @ axes.T for axes, variances in pairs])
    elif hasattr(estimator, "theta_"):
        kind, priors, means, covariances = (
            "naive-bayes",
            estimator.class_prior_,
            estimator.theta_,
            estimator.var_,
        )
    elif hasattr(estimator, "means_") and hasattr(estimator, "coef_"):
        kind, priors = "lda", estimator.priors_
        means, covariances, is_partial = _pooled(estimator)
    else:
        raise ModelError(
            f"This {type(estimator).__name__} is not a fitted LDA, QDA or GaussianNB.",
            "fit one of those on the features as they are, with no pipeline around it",
        )
    if kind != "naive-bayes":
        covariances = (covariances + covariances.mT) / 2
    names = getattr(estimator, "feature_names_in_", [f"x{at}" for at in range(means.shape[1])])
    names = list(map(str, names if features is None else features))
    classes = [class_name([str(label)]) for label in estimator.classes_]
    model = from_parameters(kind, kind, names, classes, priors, means, covariances, target)

    with warnings.catch_warnings(action="ignore"):  # about the array's lack of column names
        expected = estimator.predict_proba(between := (means + np.roll(means, 1, axis=0) * 2) / 3)
    if not np.allclose(posteriors(model.score(between, model.priors).log_odds), expected, atol=1e-4):
        raise ModelError(
            "The estimator's posteriors are not those of its parameters.", "fit it with gdaserve.fit"
        )
    return Model(replace(model, is_partial=is_partial))


def _pooled(estimator: Any) -> tuple[Floats, Floats, bool]:
    """The means, a covariance Σ with Σ coef = mean, and whether it is known only along those directions.

    The default solver keeps no covariance. In the other directions, on which no posterior of a complete row
    depends, it is then made so wide that no row is judged by it.
    """
    means, coefficients = np.asarray(estimator.means_, float), np.asarray(estimator.coef_, float)
    steps = means[1:] - means[0]
    slopes = coefficients if len(means) == 2 else coefficients[1:] - coefficients[0]
    back = steps.T @ np.linalg.pinv(slopes @ steps.T, 1e-10)
    across = np.eye(means.shape[1]) - back @ slopes
    rest = getattr(estimator, "covariance_", None)
    is_unknown = rest is None or not np.diagonal(rest).all() or is_singular(rest)
    if rest is None or is_unknown:
        units = np.minimum(1 / np.abs(slopes).max(axis=0).clip(1e-100), 1e3 * (1 + np.abs(means).max(axis=0)))
        rest = np.diag(_UNKNOWN_SPREAD * np.maximum(units, np.abs(steps).max(axis=0))) ** 2
    # The solver's rounding leaves the boundaries slightly off the midpoints, so the means move with them.
    offsets = estimator.intercept_ if len(means) == 2 else estimator.intercept_[1:] - estimator.intercept_[0]
    missed = (
        (slopes * (means[1:] + means[0]) / 2).sum(axis=1)
        + offsets
        - np.log(estimator.priors_[1:] / estimator.priors_[0])
    )
    covariance = back @ steps + across @ rest @ across.T
    return means - back @ missed.clip(-1e-4, 1e-4), covariance, bool(is_unknown and np.trace(across) > 0.5)
