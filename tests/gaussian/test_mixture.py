"""Scoring and explaining a density of several members. What every kind must do is tested with the others."""

import copy
import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from gdaserve.gaussian import explain
from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.density import Density
from gdaserve.gaussian.explain import contributions
from gdaserve.gaussian.pooling import Member, Mixtures, Pooling
from gdaserve.gaussian.transform import fit_transform
from gdaserve.models.file import from_plain, to_plain
from tests.gaussian.cases import blobs, made_up, scipy_log_densities, with_gaps


@cache
def every_form(features=3, classes=3):
    """Skewed rows, and a density with a member of each form that a fit or an older file can have."""
    x, y = blobs(120 * classes, features, classes)
    x, random = np.exp(x / 2), np.random.default_rng(0)

    def mixed(shape, sizes, power):
        normals = made_up(shape, features, sum(sizes)).base
        weights = np.vstack([random.dirichlet(np.ones(size), classes).T for size in sizes])
        return replace(normals, mixtures=Mixtures(np.array(sizes), weights, power), softness=20.0)

    members = [made_up(shape, features, classes).base for shape in ("separate", "pooled")]
    members.append(Member(np.exp(members[0].means / 2), members[0].covariances, is_transformed=False))
    members += [mixed("separate", [5], 1), mixed("diagonal", [4, 2, 7], 0.3), mixed("diagonal", [3, 3], 0.5)]
    shares = np.full(features, 1 / features)
    pooling = Pooling(random.uniform(0.1, 0.3, (2, 6)), random.normal(0, 0.1, (2, classes)), shares)
    return x, Density(members, fit_transform(x, y), pooling)


def member_scores(member, values):
    """By scipy."""
    logs = scipy_log_densities(Density.normal(member.means, member.covariances), values)
    if not member.mixtures:
        return logs
    ends = np.cumsum(member.mixtures.sizes)[:-1]
    pairs = zip(np.split(logs, ends, axis=1), np.split(member.mixtures.weights, ends), strict=True)
    return member.mixtures.power * sum(
        logsumexp(own[:, :, None], axis=1, b=weights) for own, weights in pairs
    )


@pytest.mark.parametrize("missing", [0, 0.4])
def test_the_pooled_scores_are_their_formula(missing):
    x, density = every_form()
    x = with_gaps(x[:5], missing)
    values, jacobians = density.transform.apply(x)
    logs = [member_scores(each, values if each.is_transformed else x) for each in density.members]
    measured = (~np.isnan(x)).mean(axis=1, keepdims=True)
    ends = np.hstack([measured, 1 - measured])
    scores = ends @ density.pooling.intercepts
    for own, member, weights in zip(logs, density.members, (ends @ density.pooling.weights).T, strict=True):
        shortfalls = own.max(axis=1, keepdims=True) - own
        scores -= weights[:, None] * member.softness * np.log1p(shortfalls / member.softness)
    expected = (logs[0].max(axis=1) + jacobians - scores.max(axis=1))[:, None] + scores
    assert_allclose(density.score(x).log_densities, expected, atol=1e-10)


def test_a_pool_of_normal_members_alone_scores_and_explains_many_rows():
    base = every_form()[1].base
    density = Density([base], pooling=Pooling(np.ones((2, 1)), np.zeros((2, 3)), np.full(3, 1 / 3)))
    x, priors = np.random.default_rng(0).normal(size=(100, 3)), np.full(3, 1 / 3)
    one_by_one = [density.score(row[None]).log_densities[0] for row in x]
    assert_allclose(density.score(x).log_densities, one_by_one)
    parts, baselines = contributions(density, x, priors, np.zeros(100, int))
    assert_allclose(parts.sum(axis=1) + baselines, log_odds(np.array(one_by_one), priors)[:, 0], atol=1e-9)


def test_a_marginal_is_the_density_with_the_other_columns_missing():
    x, density = every_form()
    scores = density.marginal([2, 0]).score(x[:, [2, 0]])
    assert_allclose(scores.log_densities, density.score(x * [1, np.nan, 1]).log_densities, atol=1e-10)


def test_a_row_with_nothing_measured_has_only_the_intercepts():
    density = every_form()[1]
    logs = density.score(np.full((1, 3), np.nan)).log_densities[0]
    assert_allclose(logs, density.pooling.intercepts[1] - density.pooling.intercepts[1].max(), atol=1e-12)


@pytest.mark.parametrize(("features", "classes"), [(1, 2), (3, 3), (20, 2), (9, 11)])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_row_scores_and_is_explained_bitwise_the_same_in_any_batch(features, classes, missing):
    x, density = every_form(features, classes)
    x, priors = with_gaps(x[:100], missing), np.full(classes, 1 / classes)
    target = np.arange(len(x)) % classes
    whole, (shares, baseline) = density.score(x), contributions(density, x, priors, target)
    for size in (1, 2, 17, 700):
        rows = np.random.default_rng(size).integers(len(x), size=size)
        for order in "CF":
            part = density.score(np.asarray(x[rows], order=order), is_part=True)
            assert_array_equal(part.log_densities, whole.log_densities[rows])
            assert_array_equal(part.squared_distances, whole.squared_distances[rows])
        rows = rows[:17]
        found = contributions(density, x[rows], priors, target[rows])
        assert_array_equal(found[0], shares[rows])
        assert_array_equal(found[1], baseline[rows])
    assert_allclose(density.score(x[:1]).log_densities, whole.log_densities[:1], rtol=1e-12)


@pytest.mark.parametrize("form", ["mixture", "separate", "pooled", "diagonal"])
@pytest.mark.parametrize("missing", [0, 0.3, 0.8])
def test_the_gradient_is_that_of_finite_differences(form, missing):
    x, density = every_form(12)
    density = density if form == "mixture" else made_up(form, 12)
    inputs, signs = density.inputs(with_gaps(x[:8], missing)), np.tile([0.7, -1, 0.3], (8, 1))
    gradient = density.gradient(inputs, signs, density.evaluate(inputs).pooled)
    for version, column in np.ndindex(len(gradient), 12):
        nudge = np.zeros(gradient.shape)
        nudge[version, :, column] = 1e-6
        up, down = (density.evaluate(inputs._replace(values=inputs.values + by)) for by in (nudge, -nudge))
        expected = np.vecdot(signs, up.log_densities - down.log_densities) / 2e-6
        assert_allclose(gradient[version, :, column], expected, atol=1e-6)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_contributions_are_the_gradient_along_the_path(missing, monkeypatch):
    x, density = every_form()
    x, priors = with_gaps(x[:8], missing), np.array([0.2, 0.3, 0.5])
    reference, target = priors @ density.transform.invert(density.means), np.ones(len(x), int)
    along, expected = (np.arange(400)[:, None] + 0.5) / 400, np.zeros(x.shape)
    for row, feature in np.argwhere(~np.isnan(x)):
        path, nudge = reference + along * (x[row] - reference), 1e-6 * np.eye(3)[feature]
        up, down = (log_odds(density.score(path + by).log_densities, priors)[:, 1] for by in (nudge, -nudge))
        expected[row, feature] = (up - down).mean() / 2e-6 * (x[row] - reference)[feature]
    shares, baseline = contributions(density, x, priors, target)
    assert_allclose(shares, expected, atol=0.1)
    assert_allclose(baseline, log_odds(density.score(reference + 0 * x).log_densities, priors)[:, 1])
    monkeypatch.setattr(explain, "PATH_POINTS", 400)
    assert_allclose(contributions(density, x, priors, target)[0], expected, atol=0.005)


def test_the_reference_itself_has_no_contributions():
    density, priors = every_form()[1], np.full(3, 1 / 3)
    reference = priors @ density.transform.invert(density.means)
    assert_allclose(contributions(density, reference[None], priors, np.array([0]))[0], 0, atol=1e-12)


def test_plain_data_gives_the_same_density():
    x, density = every_form()
    again = from_plain(json.loads(json.dumps(to_plain(density))), Density)
    x = with_gaps(x, 0.1)
    assert_array_equal(again.score(x).log_densities, density.score(x).log_densities)
    assert to_plain(again) == to_plain(density)


@pytest.mark.parametrize("value", [None, [], [1.0], [[1.0]], [[-1.0, 1e308]], [[[1.0]]], -1.0])
@pytest.mark.parametrize(
    "path",
    [
        *(("members", at, key) for at in (0, 3, 5) for key in ("means", "covariances", "softness")),
        *(("members", 4, "mixtures", key) for key in ("sizes", "weights", "power")),
        *(("pooling", key) for key in ("weights", "intercepts", "shares")),
        ("pooling",),
    ],
    ids=str,
)
def test_a_damaged_part_is_refused(path, value):
    part = damaged = copy.deepcopy(to_plain(every_form()[1]))
    for step in path[:-1]:
        part = part[step]
    part[path[-1]] = value
    with pytest.raises(ValueError, match=r"mixture|covariance|means|numbers|Expected"):
        from_plain(damaged, Density)


@pytest.mark.parametrize("weight", [-1.0, np.nan, 1e9])
def test_bad_weights_are_refused(weight):
    density = every_form()[1]
    with pytest.raises(ValueError, match="weights from 0"):
        Density(density.members, density.transform, replace(density.pooling, weights=np.full((2, 6), weight)))
