"""Fitting mixtures: what they learn, what they keep of a row, and when `auto` uses them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdaserve.gaussian import mixing
from gdaserve.gaussian.cells import Cutter
from gdaserve.gaussian.clusters import LEAST_SUBJECTS, Draws, Subjects, cluster
from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.completion import completed
from gdaserve.gaussian.mixture import Mixture
from gdaserve.gaussian.recipes import RECIPES, Workbench
from tests.gaussian.cases import blobs, chances, fit, held_out, shares, with_gaps


def chequered(rows, seed):
    """A board of 3 × 3 squares, beside two features of noise."""
    x = np.random.default_rng(seed).uniform(0, 3, (rows, 4))
    return x, x[:, :2].astype(int).sum(axis=1) % 2


def members(x, y, groups=None):
    bench = Workbench(x, y, Subjects(groups), np.zeros(0, int), x.std(axis=0))
    return [bench.member(recipe) for recipe in RECIPES]


@pytest.mark.parametrize(("missing", "most_error"), [(0, 0.08), (0.15, 0.15)])
def test_classes_in_several_pieces_are_learnt(missing, most_error):
    (x, y), (new, truth) = chequered(900, 0), chequered(2000, 1)
    density = fit("auto", with_gaps(x, missing), y).density
    assert (chances(density, new, shares(y)).argmax(axis=1) != truth).mean() < most_error


def test_text_features_that_interact_are_learnt():
    x, coding = np.random.default_rng(0).integers(3, size=(1200, 6)).astype(float), Coding([3] * 6)
    y = (x[:, 0] == x[:, 1]).astype(int)
    density = fit("auto", x[:600], y[:600], coding=coding).density
    assert (chances(density, coding.expand(x[600:]), shares(y)).argmax(axis=1) != y[600:]).mean() < 0.01


def test_posteriors_are_calibrated_on_heavy_tails():
    random = np.random.default_rng(0)
    y = random.integers(2, size=8400)
    x = random.standard_t(2, (len(y), 12)) + 0.5 * y[:, None]

    def miscalibration(kind):
        found = chances(fit(kind, x[:400], y[:400]).density, x[400:], shares(y))
        sure, right = found.max(axis=1), found.argmax(axis=1) == y[400:]
        return np.mean([abs((sure - right)[part].mean()) for part in np.array_split(np.argsort(sure), 4)])

    assert miscalibration("auto") < 0.06
    assert miscalibration("qda") > 0.12


def test_random_labels_validate_at_chance():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(400, 10)), np.arange(400) % 2
    logs = held_out("mixture", x, y).log_densities
    assert (logs.argmax(axis=1) == y).mean() < 0.56
    assert np.abs(np.diff(logs)).mean() < 0.3


def test_a_subject_is_not_recognised_by_its_other_rows():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(60), 6)
    x, y = random.normal(size=(60, 6))[groups] + 0.05 * random.normal(size=(360, 6)), groups % 2
    assert (held_out("mixture", x, y).log_densities.argmax(axis=1) == y).mean() > 0.9
    logs = held_out("mixture", x, y, groups=groups).log_densities
    assert (logs.argmax(axis=1) == y).mean() < 0.65
    assert np.abs(np.diff(logs)).mean() < 1


@pytest.mark.parametrize("style", ["skewed", "discrete", "gaps", "subjects", "rare flag"])
def test_order_and_units_change_nothing_with_many_components(style):
    random, (x, y) = np.random.default_rng(5), chequered(300, 0)
    x = {"discrete": np.round(2 * x), "gaps": with_gaps(x, 0.1)}.get(style, np.exp(x))
    if style == "rare flag":
        x[:, 1] = np.arange(len(x)) == 0
    groups = np.arange(len(x)) // 2 if style == "subjects" else None
    rows, columns = random.permutation(len(x)), random.permutation(4)
    other = ((x + np.array([5, -40, 0, 1e3])) * [-1e-12, 1e12, -3.7, 1])[rows][:, columns]
    first = fit("mixture", x, y, groups=groups).density
    second = fit("mixture", other, y[rows], groups=None if groups is None else 999 - groups[rows]).density
    assert max(len(member.weights) for member in first.members) > 20
    assert_allclose(chances(second, other, shares(y)), chances(first, x, shares(y))[rows], atol=1e-8)


@pytest.mark.parametrize("rows_each", [1, 7])
def test_no_cluster_or_cell_is_under_the_floor(rows_each):
    random, groups = np.random.default_rng(0), np.repeat(np.arange(120), rows_each)
    z = random.standard_t(2, (120, 3))[groups] + 0.01 * random.normal(size=(len(groups), 3))
    subjects = Subjects(groups if rows_each > 1 else None)
    cells = Cutter(z, groups % 2, subjects, Draws(0)).cut(100)
    for parts in (cluster(z, 100, subjects, Draws(0)), cells.of_rows):
        assert parts.max() > 3
        assert min(len(set(groups[parts == part])) for part in range(parts.max() + 1)) >= LEAST_SUBJECTS


def test_no_row_is_a_component_or_the_difference_of_two():
    x, y = blobs(120, classes=2)
    values = fit("mixture", x, y).density.transform.apply(x)[0][:, None]
    for member in members(x, y)[3:-1]:
        sums = member.normal.means * member.components.counts.sum(axis=1, keepdims=True)
        guesses = np.vstack([member.normal.means, (sums[:, None] - sums).reshape(-1, 4)])
        assert np.abs(values - guesses).max(axis=2).min() > 0.005


def test_the_scatter_of_a_class_under_the_floor_is_not_kept():
    x, y = blobs(60, classes=2)
    x, y = np.vstack([x, np.eye(4)[:1], -np.eye(4)[:1]]), np.append(y, [2, 2])
    turned = np.vstack([x[:-2], np.eye(4)[1:2], -np.eye(4)[1:2]])
    first, second = (members(each, y)[2].normal for each in (x, turned))
    assert_allclose(first.covariances, second.covariances, atol=1e-3)


def test_drawn_gaps_keep_the_variances_and_correlations():
    z = np.random.default_rng(0).multivariate_normal([0, 0, 0], 0.3 * np.eye(3) + 0.7, 6000)
    gapped = with_gaps(z, 0.3)
    filled = completed(gapped, np.arange(len(z)) % 2)
    assert (filled == gapped)[~np.isnan(gapped)].all()
    assert_allclose(np.cov(filled.T), np.cov(z.T), atol=0.05)


@pytest.mark.parametrize(("rows", "features", "classes"), [(4, 1, 2), (4, 9, 2), (24, 60, 2), (14, 3, 7)])
def test_a_tiny_or_wide_table_can_be_a_mixture(rows, features, classes):
    assert np.isfinite(held_out("mixture", *blobs(rows, features, classes)).log_densities).all()


@pytest.mark.parametrize(
    ("rows", "features", "settings", "is_mixture"),
    [
        (60, 4, {}, True),
        (30, 4, {}, False),
        (60, 70, {}, False),
        (60, 4, {"chosen_from": 5000}, False),
        (mixing.MOST_ROWS + 1, 2, {}, False),
    ],
)
def test_auto_keeps_one_normal_for_tiny_wide_and_huge_tables(rows, features, settings, is_mixture):
    result = fit("auto", *blobs(rows, features), **settings)
    assert isinstance(result.density, Mixture) == is_mixture == (result.tuning is None)
