import numpy as np
import pytest
from scipy.stats import chi2

from gdaserve.gaussian.density import Scores
from gdaserve.gaussian.outliers import choose_cutoff, is_atypical
from tests.gaussian.cases import ALL, KINDS, THREE, biopsies, biopsy_fit, blobs, fit, with_gaps


def flagged(result, x):
    return is_atypical(result.density.score(x), result.cutoff, x.shape[1]).mean()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("columns", [THREE, ALL])
def test_clean_biopsies_pass_and_wrong_ones_do_not(kind, columns):
    result, x = biopsy_fit(kind, columns), biopsies("test", columns)[0]
    for missing in (0, 0.05, 0.5):
        assert flagged(result, with_gaps(x, missing)) < 0.02
    for column in (0, 1, 2):
        assert flagged(result, x * np.where(np.arange(len(columns)) == column, 10, 1)) > 0.98
    assert flagged(result, (x - x.mean(axis=0)) / x.std(axis=0)) > 0.95
    assert flagged(result, np.roll(x, 1, axis=1)) == 1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_twenty_training_rows(kind, seed):
    x, y = biopsies("train", THREE)
    random = np.random.default_rng(seed)
    rows = np.concatenate([random.choice(np.flatnonzero(y == k), 10, replace=False) for k in (0, 1)])
    result = fit(kind, x[rows], y[rows])
    assert flagged(result, x) < 0.08
    assert flagged(result, x * [10, 1, 1]) > 0.95


@pytest.mark.parametrize("kind", ["naive-bayes", "rda", "auto"])
def test_more_features_than_rows(kind):
    x, y = blobs(300, 80, 2)
    result = fit(kind, x[:30], y[:30])
    assert flagged(result, x[30:]) < 0.02
    assert flagged(result, 3 * x[30:]) > 0.95


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [20, 100])
def test_gross_outliers_in_training_do_not_blind_it(kind, rows):
    x, y = (values[-rows:].copy() for values in biopsies("train", THREE))
    x[0, 0], x[1, 1] = 1e3, 1e5
    assert flagged(fit(kind, x, y), biopsies("test", THREE)[0] * [1, 1, 100]) == 1


@pytest.mark.parametrize("observed", [1, 3, 15, 30])
def test_the_cutoff_follows_the_number_of_measured_features(observed):
    distances = chi2.isf(1e-4, observed) * np.array([[0.95, 9], [9, 1.15]])
    scores = Scores(-distances / 2, distances, np.full(2, observed), observed < 30)
    assert is_atypical(scores, chi2.isf(1e-4, 30), 30).tolist() == [False, True]


def test_a_heavy_tail_sets_the_cutoff_but_is_rounded():
    assert choose_cutoff(np.array([3.0] * 97 + [123.456] * 3), 3) == 130
