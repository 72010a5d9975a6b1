"""Data and slow, obvious oracles for the tests of the models."""

from functools import cache
from pathlib import Path

import numpy as np
from scipy.stats import multivariate_normal

from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.dataset import Dependence
from gdaserve.gaussian.decisions import log_odds, posteriors
from gdaserve.gaussian.density import Density
from gdaserve.gaussian.fit import kinds
from gdaserve.gaussian.fitting import Problem

KINDS = list(kinds.KINDS)
ONE_NORMAL = ["lda", "qda", "naive-bayes", "rda"]
SHAPES = ["separate", "pooled", "diagonal", "pooled diagonal"]
THREE = (0, 1, 4)  # radius, texture and smoothness
ALL = tuple(range(30))


@cache
def biopsies(part, columns=ALL):
    """Rows of the breast cancer data, with malignant as class 1."""
    path = Path(__file__).parents[2] / "data" / f"wdbc_{part}.csv"
    cells = np.loadtxt(path, delimiter=",", skiprows=1, dtype=str)
    x = cells[:, 1:].astype(float)[:, list(columns)]
    x.flags.writeable = False
    return x, (cells[:, 0] == "M").astype(int)


@cache
def biopsy_fit(kind, columns=ALL):
    return fit(kind, *biopsies("train", columns))


def blobs(rows=90, features=4, classes=3, seed=0):
    """Overlapping classes with correlations of their own."""
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % classes)
    x = random.normal(size=(rows, features))
    for k in range(classes):
        mixing = np.eye(features) + random.normal(size=(features, features)) / (2 * features**0.5)
        x[y == k] = x[y == k] @ mixing + random.normal(size=features)
    return x, y


def shares(y):
    return np.bincount(y) / len(y)


def problem(x, y, coding=None, groups=None, times=None, features=None):
    features, classes = (
        features or [f"f{j}" for j in range(x.shape[1])],
        [f"c{k}" for k in range(y.max() + 1)],
    )
    dependence = Dependence(groups, groups, times)
    return Problem(x, y, features, classes, coding or Coding([0] * x.shape[1]), dependence)


def estimate(kind, x, y, blend=None, shrinkage=None, **about_rows):
    """The density and its tuning alone, which is several times quicker than a validated fit."""
    return problem(x, y, **about_rows).estimate(estimator(kind, blend, shrinkage))


def estimator(kind, blend=None, shrinkage=None):
    return kinds.Estimator(kind, {"blend": blend, "shrinkage": shrinkage} if kind == "rda" else {})


def fitted(kind, x, y, blend=None, shrinkage=None, **about_rows):
    return problem(x, y, **about_rows).fit(estimator(kind, blend, shrinkage))


def fit(kind, x, y, **settings):
    return fitted(kind, x, y, **settings).fit


def held_out(kind, x, y, **settings):
    return fitted(kind, x, y, **settings).validated.held_out


def chances(densities, x, priors):
    return posteriors(log_odds(densities.score(x).log_densities, priors))


def made_up(shape, features=6, classes=3, separation=1.0, transform=None):
    random = np.random.default_rng(1)
    roots = random.normal(size=(1 if "pooled" in shape else classes, 2 * features + 2, features))
    covariances = roots.swapaxes(1, 2) @ roots / len(roots[0])
    if "diagonal" in shape:
        covariances = np.diagonal(covariances, axis1=1, axis2=2)
    return Density.normal(separation * random.normal(size=(classes, features)), covariances, transform)


def matrices(density):
    return np.array([list(rows) for rows in density.covariance_rows()])


def with_gaps(x, share, seed=2):
    return np.where(np.random.default_rng(seed).random(x.shape) < share, np.nan, x)


def scipy_log_densities(densities, x):
    """Row by row, from the normal distribution of just the features that the row has."""
    logs, covariances = np.zeros((len(x), len(densities.means))), matrices(densities)
    for i, row in enumerate(x):
        if (has := ~np.isnan(row)).any():
            for k, mean in enumerate(densities.means):
                covariance = covariances[k % len(covariances)]
                logs[i, k] = multivariate_normal.logpdf(row[has], mean[has], covariance[np.ix_(has, has)])
    return logs
