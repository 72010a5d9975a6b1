import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from gdaserve.errors import FitError
from gdaserve.gaussian import dataset
from gdaserve.gaussian.fit import em
from tests.gaussian.cases import (
    ONE_NORMAL,
    biopsies,
    blobs,
    estimate,
    fit,
    fitted,
    held_out,
    matrices,
    with_gaps,
)


def gappy(rows=90, features=4, classes=3, share=0.2):
    x, y = blobs(rows, features, classes)
    x = with_gaps(x, share)
    kept = ~np.isnan(x).all(axis=1)
    return x[kept], y[kept]


def maximum_likelihood(x, y, covariances):
    """Two classes and three features, by a general optimiser."""
    cases = np.column_stack([y, ~np.isnan(x)])
    patterns = [(c[0], c[1:] > 0, x[(cases == c).all(axis=1)]) for c in np.unique(cases, axis=0)]

    def unpack(numbers):
        roots = np.zeros((covariances, 3, 3))
        roots[:, *np.tril_indices(3)] = numbers[6:].reshape(-1, 6)
        return numbers[:6].reshape(2, 3), roots @ roots.mT

    def loss(numbers):
        means, sigmas = unpack(numbers)
        return -sum(
            multivariate_normal.logpdf(
                rows[:, has], means[k, has], sigmas[k % covariances][has][:, has]
            ).sum()
            for k, has, rows in patterns
        )

    means = [np.nanmean(x[y == k], axis=0) for k in range(2)]
    start = np.append(means, [np.eye(3)[np.tril_indices(3)]] * covariances)
    return unpack(minimize(loss, start, method="L-BFGS-B", options={"ftol": 1e-14}).x)


@pytest.mark.parametrize("kind", ["lda", "qda"])
def test_the_fit_is_the_maximum_of_the_likelihood(kind):
    x, y = gappy(120, 3, 2)
    means, covariances = maximum_likelihood(x, y, 1 if kind == "lda" else 2)
    counts = np.bincount(y)[:, None, None]
    density = estimate(kind, x, y).density
    assert_allclose(density.means, means, atol=2e-5)
    rescaling = len(y) / (len(y) - 2) if kind == "lda" else counts / (counts - 1)
    assert_allclose(matrices(density), covariances * rescaling, atol=2e-5)


@pytest.mark.parametrize("rows", [90, 30_000])
def test_naive_bayes_and_the_yardsticks_use_the_available_cases(rows):
    x, y = gappy(rows)
    result = fit("naive-bayes", x, y)
    assert_allclose(result.density.means, [np.nanmean(x[y == k], axis=0) for k in range(3)])
    assert_allclose(result.density.base.variances, [np.nanvar(x[y == k], axis=0, ddof=1) for k in range(3)])
    assert_allclose([result.centres, result.spreads], [np.nanmean(x, axis=0), np.nanstd(x, axis=0, ddof=1)])
    assert np.isfinite([result.ranges.lows, result.ranges.highs]).all()
    assert np.isfinite(result.ranges.fences).all()
    assert not result.ranges.far(x).any()
    assert not result.ranges.off_scale(x, len(x)).any()


@pytest.mark.parametrize("kind", ONE_NORMAL)
@pytest.mark.parametrize("is_grouped", [False, True])
def test_order_units_and_the_subjects_numbers_change_nothing(kind, is_grouped):
    x, y = gappy(120, share=0.1)
    x, random = np.exp(x / 2), np.random.default_rng(5)
    rows, columns, groups = random.permutation(len(x)), random.permutation(4), np.arange(len(x)) // 3
    units = np.array([1e-12, 1e12, -3.7, 1])
    other = np.asfortranarray(((x + np.array([5, -40, 0, 1e5])) * units)[rows][:, columns])
    other.flags.writeable = False
    found = []
    for table, labels, subjects in ((x, y, groups), (other, y[rows], 7 * (99 - groups[rows]))):
        result, _, validated, _ = fitted(kind, table, labels, groups=subjects if is_grouped else None)
        logs = np.array([result.density.score(table).log_densities, validated.held_out.log_densities])
        found.append((result.tuning, result.cutoff, np.diff(logs)))
    assert found[0][:2] == found[1][:2]
    assert_allclose(found[0][2][:, rows], found[1][2], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("kind", ["lda", "qda"])
def test_a_fold_is_scored_by_a_fit_to_the_other_rows(kind):
    x, y = gappy(200, 3, 2)
    held = held_out(kind, x, y)
    assert held.method == "10-fold cross-validation"
    fold = np.flatnonzero(held.folds == 1)
    others = estimate(kind, np.delete(x, fold, axis=0), np.delete(y, fold)).density
    assert_allclose(held.log_densities[fold], others.score(x[fold]).log_densities, rtol=5e-3)


@pytest.mark.parametrize("values", [0, 1, 2])
def test_a_class_with_hardly_a_value_in_a_column(values):
    x, y = blobs()
    x[np.flatnonzero(y == 1)[values:], 2] = np.nan
    for kind, least in {"lda": 1, "naive-bayes": 2, "qda": 5, "rda": 0, "auto": 0}.items():
        if values < least:
            with pytest.raises(FitError, match=rf"{least} value.*'c1' has fewer in column 'f2'.*rda or auto"):
                fit(kind, x, y)
        else:
            assert np.isfinite(held_out(kind, x, y).log_densities).all()


@pytest.mark.parametrize("kind", ["lda", "qda"])
@pytest.mark.parametrize("sampled_numbers", [0, 10**6])
def test_a_likelihood_with_no_maximum_is_refused(kind, sampled_numbers, monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 1000)
    monkeypatch.setattr(em, "SAMPLED_NUMBERS", sampled_numbers)
    x, y = gappy(3000, share=0.05)
    x[:, 3] = with_gaps(x[:, 0] + x[:, 1], 0.05, seed=3)
    with pytest.raises(
        FitError,
        match=r"columns 'f0', 'f1'.* and 'f3' are collinear, or too few rows have them together.*rda or auto",
    ):
        fit(kind, x, y)


@pytest.mark.parametrize("kind", ["rda", "auto"])
@pytest.mark.parametrize(("rows", "features", "classes"), [(6, 9, 2), (14, 3, 7), (40, 30, 2), (40, 300, 2)])
def test_tiny_and_wide_tables_are_fitted_and_validated(kind, rows, features, classes):
    x, y = blobs(rows, features, classes)
    x[2:, 1:] = with_gaps(x[2:, 1:], 0.4)
    assert np.isfinite(held_out(kind, x, y).log_densities).all()


@pytest.mark.parametrize("kind", ["lda", "qda", "rda"])
def test_a_large_table_starts_from_its_sample_and_ends_near_the_same_fit(kind, monkeypatch):
    x, y = gappy(20_000, share=0.05)
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 3000)
    exact = estimate(kind, x, y).density
    monkeypatch.setattr(em, "SAMPLED_NUMBERS", 0)
    quick = estimate(kind, x, y).density
    assert_allclose(quick.means, exact.means, atol=0.005)
    assert_allclose(matrices(quick), matrices(exact), atol=0.01)


def test_a_feature_that_is_constant_in_the_sample_alone_keeps_its_variance(monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(em, "SAMPLED_NUMBERS", 0)
    x, y = gappy(20_000, share=0.05)
    x[:, 0] = np.arange(len(x)) < 2
    assert_allclose(estimate("lda", x, y).density.base.variances[0, 0], x[:, 0].var(), rtol=0.01)


def test_a_wide_table_keeps_its_strong_correlations():
    random, y = np.random.default_rng(0), np.arange(60) % 2
    x = (
        random.normal(size=(60, 200))
        + 10 * random.normal(size=(60, 1))
        + np.outer(y, random.normal(size=200) / 2)
    )
    assert (held_out("rda", with_gaps(x, 0.2), y).log_densities.argmax(axis=1) != y).mean() < 0.1


def test_a_column_that_the_sample_misses_still_has_its_range(monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 100)
    x, y = blobs(10_000)
    x[30:, 0] = np.nan
    assert not fit("auto", x, y).ranges.far(x)[:, 0].any()


def test_auto_meets_its_goal_on_biopsies_with_a_fifth_blanked():
    x, y = map(np.concatenate, zip(biopsies("train"), biopsies("test"), strict=True))
    logs = [held_out("auto", with_gaps(x, 0.2, seed), y).log_densities for seed in range(2)]
    assert ((logs + np.log(np.bincount(y))).argmax(axis=2) != y).mean() < 0.04
