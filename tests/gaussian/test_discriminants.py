import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from gdaserve.gaussian.density import Density
from gdaserve.gaussian.discriminants import discriminant_scores, discriminants
from tests.gaussian import cases


def test_the_published_weights_and_scores():
    densities = cases.biopsy_fit("lda", cases.THREE).density
    axes = discriminants(densities, np.array([0.5, 0.5]), 1)
    assert_allclose(axes.weights[:, 0], [0.3593405243, 0.1225361368, 38.4264426786], rtol=1e-9)
    assert_allclose(axes.bias, [11.50198967], rtol=1e-9)
    scores = discriminant_scores(densities, axes, cases.biopsies("test", cases.THREE)[0][:5])
    assert_allclose(scores[:, 0], [1.4003700, 2.3579802, 0.5795256, 0.1021966, -3.2131453], atol=1e-7)


@pytest.mark.parametrize(("features", "classes"), [(5, 2), (5, 4), (2, 6)])
@pytest.mark.parametrize("positive", [None, 0, 1])
def test_conventions_and_scikit_learns_directions(features, classes, positive):
    x, y = cases.blobs(101, features, classes)
    densities, priors = cases.estimate("lda", x, y).density, cases.shares(y)
    axes = discriminants(densities, priors, positive)
    count = min(features, classes - 1)
    assert_allclose(axes.weights.T @ densities.base.covariances[0] @ axes.weights, np.eye(count), atol=1e-12)
    places = discriminant_scores(densities, axes, densities.means)
    assert_allclose(priors @ places, 0, atol=1e-12)
    assert (places[-1 if positive is None else positive] > 0).all()
    scores, theirs = (
        discriminant_scores(densities, axes, x),
        LinearDiscriminantAnalysis().fit(x, y).transform(x),
    )
    assert_allclose(scores, x @ axes.weights - axes.bias, atol=1e-12)
    assert_allclose(np.abs(scores / scores.std(axis=0)), np.abs(theirs / theirs.std(axis=0)), atol=1e-9)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("prior", [1e-12, 1 - 1e-12])
def test_extreme_priors_keep_the_sign(positive, prior):
    densities = Density.normal(np.array([[0.0], [1.0]]), np.ones((1, 1, 1)))
    assert discriminants(densities, np.array([prior, 1 - prior]), positive).weights[0, 0] == 2 * positive - 1


def test_means_on_a_line_have_one_discriminant():
    densities = Density.normal(np.array([[0.0, 0], [1, 1], [2, 2]]), np.eye(2)[None])
    assert_allclose(discriminants(densities, np.full(3, 1 / 3), 1).weights, [[0.5**0.5], [0.5**0.5]])


def test_missing_features_give_the_conditional_expectation():
    densities, priors = cases.made_up("pooled"), np.array([0.2, 0.3, 0.5])
    axes, covariance = discriminants(densities, priors, None), densities.base.covariances[0]
    x = cases.with_gaps(np.random.default_rng(0).normal(size=(30, 6)), 0.4)
    x[0] = np.nan
    filled = x.copy()
    for row, weights in zip(filled, cases.chances(densities, x, priors), strict=True):
        has = ~np.isnan(row)
        slopes = np.linalg.solve(covariance[np.ix_(has, has)], covariance[has])
        row[:] = weights @ (densities.means + (row - densities.means)[:, has] @ slopes)
    assert_allclose(discriminant_scores(densities, axes, x), filled @ axes.weights - axes.bias, atol=1e-11)


def test_a_quadratic_model_has_none():
    with pytest.raises(ValueError, match="pooled"):
        discriminants(cases.made_up("separate"), np.full(3, 1 / 3), None)
