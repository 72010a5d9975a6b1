import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.density import Density
from gdaserve.gaussian.transform import fit_transform
from tests.gaussian import cases
from tests.gaussian.cases import SHAPES, made_up, scipy_log_densities, with_gaps


def normal(*shape):
    return np.random.default_rng(3).normal(size=shape)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("features", [1, 5, 70])
@pytest.mark.parametrize("missing", [0, 0.05, 0.3, 0.9])
def test_log_densities_are_scipys(shape, features, missing):
    densities = made_up(shape, features)
    x = with_gaps(normal(12, features), missing)
    scores = densities.score(x)
    assert_allclose(scores.log_densities, scipy_log_densities(densities, x), rtol=1e-11, atol=1e-11)
    assert_array_equal(scores.observed, (~np.isnan(x)).sum(axis=1))
    peaks = [densities.score(mean + 0 * x).log_densities[:, k] for k, mean in enumerate(densities.means)]
    assert_allclose(scores.squared_distances, 2 * (np.transpose(peaks) - scores.log_densities), atol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("missing", [0, 0.3])
def test_classes_far_apart_keep_their_digits(shape, missing):
    densities = made_up(shape, separation=1e6)
    x = with_gaps(densities.means[np.arange(12) % 3] + normal(12, 6), missing)
    assert_allclose(densities.score(x).log_densities, scipy_log_densities(densities, x), rtol=1e-8)


def test_a_tight_class_beside_a_broad_one_keeps_its_digits():
    densities = Density.normal(np.array([[0.0], [1e6]]), np.array([[[1e-24]], [[1e12]]]))
    assert densities.score(np.array([[2e-12]])).squared_distances[0, 0] == pytest.approx(4)


@pytest.mark.parametrize("kind", ["lda", "qda", "naive-bayes"])
@pytest.mark.parametrize("gone", [[3], [0, 2, 20], list(range(10)), list(range(2, 30))])
def test_a_missing_feature_is_a_model_fitted_without_it(kind, gone):
    kept = tuple(column for column in cases.ALL if column not in gone)
    x = cases.biopsies("test")[0].copy()
    x[:, gone] = np.nan
    expected = cases.biopsy_fit(kind, kept).density.score(x[:, kept]).log_densities
    assert_allclose(cases.biopsy_fit(kind).density.score(x).log_densities, expected, rtol=1e-9, atol=1e-9)


def test_marginals_stay_exact_when_nearly_collinear_features_are_missing():
    x, y = cases.blobs(features=8)
    x[:, 1] = x[:, 0] + 1e-4 * normal(len(x))
    full, reduced = cases.estimate("qda", x, y).density, cases.estimate("qda", x[:, 2:], y).density
    x[:, :2] = np.nan
    assert_allclose(full.score(x).log_densities, reduced.score(x[:, 2:]).log_densities, rtol=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("features", "classes", "separation"), [(1, 2, 1), (3, 2, 1), (30, 2, 1), (30, 3, 1e4), (97, 11, 1)]
)
@pytest.mark.parametrize(("missing", "transformed"), [(0, False), (0.1, False), (0.1, True), (0.7, True)])
def test_a_row_scores_bitwise_the_same_in_any_batch(
    shape, features, classes, separation, missing, transformed
):
    transform = fit_transform(np.exp(normal(40, features)), np.arange(40) % 2) if transformed else None
    densities = made_up(shape, features, classes, separation, transform)
    x = with_gaps(normal(150, features), missing)
    priors = np.full(classes, 1 / classes)
    whole = densities.score(x)
    odds = log_odds(whole.log_densities, priors)
    random = np.random.default_rng(4)
    for size in (1, 1, 1, 2, 7, 16, 17, 33, 1200 if features < 97 else 70):
        rows = random.integers(len(x), size=size)
        for order in "CF":
            part = densities.score(np.asarray(x[rows], order=order), is_part=True)
            assert_array_equal(part.log_densities, whole.log_densities[rows])
            assert_array_equal(part.squared_distances, whole.squared_distances[rows])
            assert_array_equal(log_odds(part.log_densities, priors), odds[rows])
    for row in range(5):  # alone, a row is scored without padding
        assert_allclose(densities.score(x[[row]]).log_densities, whole.log_densities[[row]], rtol=1e-12)


def test_threads_and_blocks_change_nothing():
    densities, x = made_up("separate", 30), with_gaps(normal(20_000, 30), 0.01)
    with ThreadPoolExecutor(4) as pool:
        parts = [scores.log_densities for scores in pool.map(densities.score, np.array_split(x, 23))]
    assert_array_equal(np.concatenate(parts), densities.score(x).log_densities)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_marginal_is_the_density_with_the_other_columns_missing(shape):
    density = made_up(shape, transform=fit_transform(np.exp(normal(40, 6)), np.arange(40) % 2))
    x = normal(12, 6)
    x[:, [0, 2, 3]] = np.nan
    scores = density.marginal([5, 1, 4]).score(x[:, [5, 1, 4]])
    assert_allclose(scores.log_densities, density.score(x).log_densities, rtol=1e-11)


def test_no_rows():
    assert made_up("pooled").score(np.empty((0, 6))).log_densities.shape == (0, 3)


@pytest.mark.parametrize("kind", cases.KINDS)
@pytest.mark.parametrize("value", [1e200, -1e200, 1.7e308])
def test_an_overflowing_row_is_not_finite_and_spoils_no_other(kind, value):
    densities = cases.biopsy_fit(kind, cases.THREE).density
    x = cases.biopsies("test", cases.THREE)[0][:4].copy()
    clean = densities.score(x).log_densities
    x[:2, 0], x[1, 1] = value, np.nan
    logs = densities.score(x).log_densities
    assert not np.isfinite(logs[:2]).any()
    assert_array_equal(logs[2:], clean[2:])


def test_a_far_row_in_lda_is_right_or_not_finite():
    densities = Density.normal(np.array([[-1.0, 0], [1.0, 0]]), np.eye(2)[None])
    far = 1.2345 * 10.0 ** np.arange(150)
    for x in (np.column_stack([far, 0 * far]), np.column_stack([1 + 0 * far, far])):
        odds = log_odds(densities.score(x).log_densities, np.array([0.5, 0.5]))[:, 1]
        finite = np.isfinite(odds)
        assert finite[:7].all()
        assert_allclose(odds[finite], 2 * x[finite, 0], rtol=2e-3)


@pytest.mark.parametrize(
    ("covariance", "words"),
    [
        ([[1, 0.5], [0.4, 1]], "symmetric"),
        ([[1, 1], [1, 1]], "positive definite"),
        ([[1, 2], [2, 1]], "positive definite"),
        ([[1, 0], [0, 0]], "positive definite"),
        ([[-1, 0], [0, 1]], "positive definite"),
        ([[1, 0], [0, np.nan]], "finite"),
        ([[1]], "2×2"),
    ],
)
@pytest.mark.parametrize("matrices", [1, 2])
def test_a_bad_covariance_is_refused(covariance, words, matrices):
    with pytest.raises(ValueError, match=words):
        Density.normal(np.eye(2), np.array([covariance] * matrices, dtype=float))


def test_the_models_need_no_scipy():
    modules = ", ".join(f"gdaserve.gaussian.{name}" for name in ("fitting", "explain", "discriminants"))
    code = f"import sys, {modules}; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
