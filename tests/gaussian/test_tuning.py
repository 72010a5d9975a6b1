import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.fit import checks, kinds, rda
from tests.gaussian.cases import biopsies, blobs, chances, estimate, held_out, problem, shares


@pytest.mark.parametrize("features", [4, 50])
@pytest.mark.parametrize("blend", [0, 0.4, 1])
@pytest.mark.parametrize("shrinkages", [[0.01, 0.5, 1], [1]])
def test_the_losses_of_a_fold_are_those_of_real_fits(features, blend, shrinkages):
    x, y = blobs(45, features)
    held = np.arange(45) < 12
    expected = []
    for shrinkage in shrinkages:
        densities = estimate("rda", x[~held], y[~held], blend=blend, shrinkage=shrinkage).density
        right = chances(densities, x[held], shares(y))[np.arange(12), y[held]]
        expected.append(-np.log(np.maximum(right, np.exp(-rda.WORST_LOSS))).sum() / 45)
    train, test = (problem(x, y).data.take(np.flatnonzero(rows)) for rows in (~held, held))
    found = rda._Fold(train, test, shares(y), "diagonal").losses(
        blend, np.array(shrinkages, float), np.full(12, 1 / 45)
    )
    assert_allclose(found, expected, rtol=1e-7, atol=1e-12)


@pytest.fixture
def one_normal(monkeypatch):
    """`auto` as it is on a table that does not suit mixtures."""
    monkeypatch.setattr(kinds, "LEAST_MIXTURE_ROWS", np.inf)


@pytest.mark.usefixtures("one_normal")
def test_auto_finds_the_shape_of_the_data():
    x, y = blobs(900)
    plain = estimate("auto", x, y).tuning
    assert max(plain.blend, plain.shrinkage) <= 0.1
    assert estimate("auto", np.exp(x), y).tuning.transform
    assert not estimate("rda", np.exp(x), y).tuning.transform
    independent = np.random.default_rng(0).normal(size=(90, 40)) + 0.4 * y[:90, None]
    simple = estimate("auto", independent, y[:90]).tuning
    assert min(simple.blend, simple.shrinkage) >= 0.7


def test_a_given_setting_is_kept_and_the_other_tuned():
    x, y = blobs(900)
    assert estimate("rda", x, y, shrinkage=0.15).tuning.shrinkage == 0.15
    assert estimate("rda", x, y, shrinkage=0.15).tuning.blend <= 0.25
    assert estimate("rda", x, y, blend=0.33).tuning.blend == 0.33


@pytest.mark.usefixtures("one_normal")
def test_the_most_frugal_search_still_fits_well(monkeypatch):
    monkeypatch.setattr(rda, "MOST_WORK", 0)
    x, y = biopsies("test")
    densities = estimate("auto", *biopsies("train")).density
    assert (chances(densities, x, shares(y)).argmax(axis=1) != y).sum() <= 5


def test_too_many_numbers_make_auto_pool(monkeypatch):
    monkeypatch.setattr(checks, "MOST_NUMBERS", 100)
    assert len(estimate("auto", *blobs(30, 20)).density.covariance_rows()) == 1


def test_auto_meets_its_goal_on_the_biopsies():
    x, y = map(np.concatenate, zip(biopsies("train"), biopsies("test"), strict=True))
    right = log_odds(held_out("auto", x, y).log_densities, shares(y))[np.arange(len(y)), y]
    assert (right <= 0).mean() <= 0.026
    assert np.logaddexp(0, -right).mean() <= 0.085
