"""The family of mixtures. What every kind must do is tested with the other kinds."""

import copy
import json
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import logsumexp

from gdaserve.gaussian import calibration, mixture
from gdaserve.gaussian.clusters import Subjects
from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.kinds import density_from_data
from gdaserve.gaussian.mixture import Mixture
from gdaserve.gaussian.recipes import RECIPES, Workbench
from tests.gaussian.cases import blobs, scipy_log_densities, with_gaps


@cache
def every_member(features=3, classes=3):
    """Skewed rows, and a mixture in which every recipe has a say."""
    x, y = blobs(120 * classes, features, classes)
    x = np.exp(x / 2)
    bench = Workbench(x, y, Subjects(None), np.zeros(0, int), x.std(axis=0))
    return x, Mixture([bench.member(each) for each in RECIPES], np.full(len(RECIPES), 0.15), bench.transform)


def by_run(member, values):
    """Log densities (runs, rows, classes), by scipy."""
    logs, ends = scipy_log_densities(member.normal, values), np.cumsum(member.components.sizes)[:-1]
    pairs = zip(np.split(logs, ends, axis=1), np.split(member.weights, ends), strict=True)
    return np.array([logsumexp(run[:, :, None], axis=1, b=weights) for run, weights in pairs])


@pytest.mark.parametrize("missing", [0, 0.4])
def test_the_evidence_is_its_formula(missing):
    x, density = every_member()
    x = with_gaps(x[:5], missing)
    values, jacobians = density.transform.apply(x)
    logs = np.array([by_run(m, values if m.is_transformed else x).mean(axis=0) for m in density.members])
    against = (0.15 * 5 * np.log1p((logs.max(axis=2, keepdims=True) - logs) / 5)).sum(axis=0)
    expected = (logs[0].max(axis=1) + jacobians + against.min(axis=1))[:, None] - against
    assert_allclose(density.score(x).log_densities, expected, atol=1e-10)


@pytest.mark.parametrize("at", range(len(RECIPES)))
def test_a_missing_feature_is_integrated_out_of_every_mixture(at):
    x, density = every_member()
    member = density.members[at]
    row = (density.transform.apply(x)[0] if member.is_transformed else x)[0]
    grid = np.tile(row, (8001, 1))
    grid[:, 1] = np.linspace(-20, 20, len(grid))
    starts = np.cumsum(member.components.sizes) - member.components.sizes
    terms = np.exp(member.normal.score(grid).log_densities)[:, :, None] * member.weights
    integrals = np.trapezoid(np.add.reduceat(terms, starts, axis=1), grid[:, 1], axis=0)
    found = member.mix(member.normal.score(row[None] * [1, np.nan, 1]).log_densities)
    assert_allclose(found[0], np.log(integrals).mean(axis=0), atol=1e-9)


def test_a_marginal_is_the_density_with_the_other_columns_missing():
    x, density = every_member()
    scores = density.marginal([2, 0]).score(x[:, [2, 0]])
    assert_allclose(scores.log_densities, density.score(x * [1, np.nan, 1]).log_densities, atol=1e-10)


def test_a_row_with_nothing_measured_keeps_the_priors():
    assert_allclose(every_member()[1].score(np.full((1, 3), np.nan)).log_densities, 0, atol=1e-12)


@pytest.mark.parametrize(("features", "classes"), [(1, 2), (3, 3), (20, 2), (9, 11)])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_row_scores_and_is_explained_bitwise_the_same_in_any_batch(features, classes, missing):
    x, density = every_member(features, classes)
    x, priors = with_gaps(x[:100], missing), np.full(classes, 1 / classes)
    target = np.arange(len(x)) % classes
    whole, (shares, baseline) = density.score(x), density.contributions(x, priors, target)
    for size in (1, 2, 17, 700):
        rows = np.random.default_rng(size).integers(len(x), size=size)
        for order in "CF":
            part = density.score(np.asarray(x[rows], order=order))
            assert_array_equal(part.log_densities, whole.log_densities[rows])
            assert_array_equal(part.squared_distances, whole.squared_distances[rows])
        rows = rows[:17]
        found = density.contributions(x[rows], priors, target[rows])
        assert_array_equal(found[0], shares[rows])
        assert_array_equal(found[1], baseline[rows])


@pytest.mark.parametrize("missing", [0, 0.3])
def test_contributions_are_the_gradient_along_the_path(missing, monkeypatch):
    x, density = every_member()
    x, priors = with_gaps(x[:8], missing), np.array([0.2, 0.3, 0.5])
    reference, target = priors @ density.transform.invert(density.means), np.ones(len(x), int)
    along, expected = (np.arange(400)[:, None] + 0.5) / 400, np.zeros(x.shape)
    for row, feature in np.argwhere(~np.isnan(x)):
        path, nudge = reference + along * (x[row] - reference), 1e-6 * np.eye(3)[feature]
        up, down = (log_odds(density.score(path + by).log_densities, priors)[:, 1] for by in (nudge, -nudge))
        expected[row, feature] = (up - down).mean() / 2e-6 * (x[row] - reference)[feature]
    shares, baseline = density.contributions(x, priors, target)
    assert_allclose(shares, expected, atol=0.1)
    assert_allclose(baseline, log_odds(density.score(reference + 0 * x).log_densities, priors)[:, 1])
    monkeypatch.setattr(mixture, "PATH_STEPS", 400)
    assert_allclose(density.contributions(x, priors, target)[0], expected, atol=0.005)


def test_the_reference_itself_has_no_contributions():
    density, priors = every_member()[1], np.full(3, 1 / 3)
    reference = priors @ density.transform.invert(density.means)
    assert_allclose(density.contributions(reference[None], priors, np.array([0]))[0], 0, atol=1e-12)


def test_plain_data_gives_the_same_density():
    x, density = every_member()
    again = density_from_data(json.loads(json.dumps(density.to_data())))
    x = with_gaps(x, 0.1)
    assert_array_equal(again.score(x).log_densities, density.score(x).log_densities)
    assert again.to_data() == density.to_data()


@pytest.mark.parametrize("at", [0, 3, len(RECIPES) - 1])
@pytest.mark.parametrize("value", [None, [], [1.0], [[1.0]], [[-1.0, 1e308]], [[[1.0]]]])
def test_a_damaged_member_is_refused(at, value):
    data = every_member()[1].to_data()
    for key in set(data["parameters"]["members"][at]) - {"is_transformed"}:
        damaged = copy.deepcopy(data)
        damaged["parameters"]["members"][at][key] = value
        with pytest.raises(ValueError, match=r"mixture|covariance|variances"):
            density_from_data(damaged)


@pytest.mark.parametrize("says", [[], [1.0], [-1.0] * len(RECIPES), [np.nan] * len(RECIPES)])
def test_bad_says_are_refused(says):
    data = every_member()[1].to_data()
    data["parameters"]["says"] = says
    with pytest.raises(ValueError, match="a say"):
        density_from_data(data)


def test_the_says_have_the_least_penalised_loss():
    random, usual = np.random.default_rng(0), np.array([0.3, 0.3, 0.1, 0])
    y = random.integers(3, size=500)
    logs = random.normal(size=(500, 3, 4)) + np.eye(3)[y][:, :, None] * [1, 0.5, -1, 2]
    gaps = logs.max(axis=1, keepdims=True) - logs

    def loss(says):
        joint = np.log(np.bincount(y)) - calibration.soften(gaps) @ says
        losses = logsumexp(joint, axis=1) - joint[np.arange(500), y]
        return losses.sum() + calibration.FIRMNESS / 2 * ((says - usual) ** 2).sum()

    found = calibration.choose_says(gaps, y, np.bincount(y), usual)
    assert found[2] == 0
    assert_allclose(found, minimize(loss, usual, bounds=[(0, None)] * 4).x, atol=1e-3)
