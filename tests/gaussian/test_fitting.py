import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from gdaserve.gaussian.decisions import Rule, decide, log_odds
from gdaserve.gaussian.density import Density
from gdaserve.gaussian.fit.covariances import Tuning
from tests.gaussian import cases
from tests.gaussian.cases import (
    ALL,
    KINDS,
    ONE_NORMAL,
    THREE,
    biopsies,
    biopsy_fit,
    blobs,
    chances,
    estimate,
    fit,
    fitted,
    held_out,
    shares,
)

ESTIMATED, EQUAL = np.array([282, 173]) / 455, np.array([0.5, 0.5])


@pytest.mark.parametrize(
    ("kind", "columns", "priors", "threshold", "table"),
    [
        ("qda", THREE, EQUAL, None, [69, 6, 5, 34]),
        ("qda", THREE, ESTIMATED, None, [71, 4, 5, 34]),
        ("qda", THREE, ESTIMATED, 0.2, [66, 9, 3, 36]),
        ("lda", THREE, EQUAL, None, [71, 4, 5, 34]),
        ("qda", ALL, ESTIMATED, None, [73, 2, 0, 39]),
    ],
)
def test_the_published_tables(kind, columns, priors, threshold, table):
    x, y = biopsies("test", columns)
    odds = log_odds(biopsy_fit(kind, columns).density.score(x).log_densities, priors)
    assert np.bincount(2 * y + decide(odds, Rule(1, threshold)), minlength=4).tolist() == table


def test_the_published_posteriors():
    x = biopsies("test", THREE)[0]
    lda, qda = (biopsy_fit(kind, THREE).density for kind in ("lda", "qda"))
    benign = [0.02071516, 0.00151207, 0.16857792, 0.43011029, 0.99985628]
    assert_allclose(chances(lda, x[:5], EQUAL)[:, 0], benign, atol=1e-8)
    assert_allclose(chances(qda, x[:1], ESTIMATED)[0, 0], 2.242842306e-04, rtol=1e-9)
    assert_allclose(chances(qda, x[:1] * [1, np.nan, 1], ESTIMATED)[0, 0], 2.445813183e-05, rtol=1e-9)
    assert_allclose(chances(qda, x[:1], np.array([0.99, 0.01]))[0, 0], 0.01344160539, rtol=1e-9)


@pytest.mark.parametrize("kind", ["lda", "qda", "naive-bayes", "rda"])
def test_six_rows_by_hand(kind):
    densities = estimate(kind, np.array([[-2.0], [-1], [0], [0], [1], [2]]), np.repeat([0, 1], 3)).density
    found = chances(densities, np.array([[1.0], [0.0]]), EQUAL)[:, 1]
    assert found[0] == pytest.approx(0.880797, abs=1e-6)
    assert found[1] == 0.5


@pytest.mark.parametrize(
    ("kind", "peer", "divisors"),
    [
        ("lda", LinearDiscriminantAnalysis(solver="lsqr"), 87 / 90),
        ("qda", QuadraticDiscriminantAnalysis(), 29 / 30),
        ("naive-bayes", GaussianNB(var_smoothing=0), 29 / 30),
    ],
)
def test_scikit_learn_differs_only_by_its_divisor(kind, peer, divisors):
    x, y = blobs()
    ours = estimate(kind, x, y).density
    rescaled = Density.normal(ours.means, cases.matrices(ours) * divisors)
    assert_allclose(chances(rescaled, x, shares(y)), peer.fit(x, y).predict_proba(x), atol=1e-11)


@pytest.mark.parametrize(("blend", "shrinkage"), [(0, 0), (0.3, 0.2), (1, 0.5), (0.5, 1), (1, 1)])
@pytest.mark.parametrize("rows", [91, 30_001])
def test_rda_is_its_formula(blend, shrinkage, rows):
    x, y = blobs(rows)
    x += 1e6
    own = np.array([np.cov(x[y == k].T) for k in range(3)])
    blended = (1 - blend) * own + blend * np.average(own, axis=0, weights=np.bincount(y) - 1)
    expected = (1 - shrinkage) * blended + shrinkage * blended * np.eye(4)
    result = fit("rda", x, y, blend=blend, shrinkage=shrinkage)
    assert_allclose(cases.matrices(result.density), expected[: 1 if blend == 1 else 3], atol=1e-9)
    assert_allclose([result.centres, result.spreads], [x.mean(axis=0), x.std(axis=0, ddof=1)], rtol=1e-9)
    assert result.tuning == Tuning(blend, shrinkage, False)


@pytest.mark.parametrize("kind", ONE_NORMAL)
@pytest.mark.parametrize("style", ["skewed", "discrete"])
def test_order_and_units_change_nothing(kind, style):
    x, y = blobs(60)
    x = np.exp(x) if style == "skewed" else np.round(x)
    random = np.random.default_rng(5)
    rows, columns = random.permutation(len(x)), random.permutation(4)
    units = np.array([1e-12, 1e12, -3.7, 1])
    other = np.asfortranarray(((x + np.array([5, -40, 0, 1e5])) * units)[rows][:, columns])
    other.flags.writeable = False
    first, second = fit(kind, x, y), fit(kind, other, y[rows])
    assert (first.tuning, first.cutoff) == (second.tuning, second.cutoff)
    priors = shares(y)
    assert_allclose(
        chances(second.density, other, priors), chances(first.density, x, priors)[rows], atol=1e-8
    )
    right = []
    for table, labels in ((x, y), (other, y[rows])):
        held = held_out(kind, table, labels)
        right.append(np.sort(log_odds(held.log_densities, priors)[np.arange(len(y)), labels]))
    assert_allclose(*right, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("wild", [1e7, 1e20, 1e100])
def test_a_wild_training_value_leaves_everything_finite(kind, wild):
    x, y = blobs(40, classes=2)
    x[0, 0] = wild
    held, _, atypical = fitted(kind, x, y).validated
    assert np.isfinite(log_odds(held.log_densities, shares(y))).all()
    assert atypical[0]


@pytest.mark.parametrize("kind", ["rda", "auto"])
@pytest.mark.parametrize(
    ("rows", "features", "classes"), [(4, 1, 2), (4, 9, 2), (6, 3, 3), (24, 60, 2), (14, 3, 7)]
)
def test_tiny_and_wide_tables_are_fitted_and_validated(kind, rows, features, classes):
    held = held_out(kind, *blobs(rows, features, classes))
    assert held.log_densities.shape == (rows, classes)
    assert np.isfinite(held.log_densities).all()


@pytest.mark.parametrize("kind", ["lda", "naive-bayes", "rda", "auto"])
def test_a_feature_that_only_a_few_rows_vary_is_validated(kind):
    x, y = blobs(40, classes=2)
    x[:, 0] = 0
    x[y.argmax(), 0] = 1
    x[y.argmin(), 0] = kind == "naive-bayes"
    assert np.abs(log_odds(held_out(kind, x, y).log_densities, shares(y))).max() < 1e9


def test_a_large_fit_makes_no_copy_of_the_data():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(400_000, 30)), random.integers(2, size=400_000)
    tracemalloc.start()
    try:
        held = held_out("qda", x, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < x.nbytes / 3
    for row in (0, 399_999):
        refit = estimate("qda", np.delete(x, row, axis=0), np.delete(y, row))
        assert_allclose(held.log_densities[row], refit.density.score(x[[row]]).log_densities[0], rtol=1e-11)
