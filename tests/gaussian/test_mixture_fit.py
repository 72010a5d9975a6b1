"""Fitting mixtures, in simulations whose truth is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from sklearn.linear_model import LogisticRegression

from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.fit import discriminative, stacking
from gdaserve.gaussian.fit.kinds import suits_mixture
from gdaserve.gaussian.pooling import Pooling
from tests.gaussian.cases import blobs, chances, estimate, held_out, shares, with_gaps


def chequered(rows, seed):
    """A board of 3 × 3 squares, beside two features of noise."""
    x = np.random.default_rng(seed).uniform(0, 3, (rows, 4))
    return x, x[:, :2].astype(int).sum(axis=1) % 2


@pytest.mark.parametrize(("missing", "most_error"), [(0, 0.08), (0.15, 0.15)])
def test_classes_in_several_pieces_are_learnt(missing, most_error):
    (x, y), (new, truth) = chequered(900, 0), chequered(2000, 1)
    density = estimate("auto", with_gaps(x, missing), y).density
    assert (chances(density, new, shares(y)).argmax(axis=1) != truth).mean() < most_error


def test_text_features_that_interact_are_learnt():
    x, coding = np.random.default_rng(0).integers(3, size=(1200, 6)).astype(float), Coding([3] * 6)
    y = (x[:, 0] == x[:, 1]).astype(int)
    density = estimate("auto", x[:600], y[:600], coding=coding).density
    assert (chances(density, coding.expand(x[600:]), shares(y)).argmax(axis=1) != y[600:]).mean() < 0.01


def test_posteriors_are_calibrated_on_heavy_tails():
    random = np.random.default_rng(0)
    y = random.integers(2, size=8400)
    x = random.standard_t(2, (len(y), 12)) + 0.5 * y[:, None]

    def miscalibration(kind):
        found = chances(estimate(kind, x[:400], y[:400]).density, x[400:], shares(y))
        sure, right = found.max(axis=1), found.argmax(axis=1) == y[400:]
        return np.mean([abs((sure - right)[part].mean()) for part in np.array_split(np.argsort(sure), 4)])

    assert miscalibration("auto") < 0.06
    assert miscalibration("qda") > 0.12


def risks(rows, seed, intercept):
    """Ten correlated features, some of them skewed, and each row's true risk."""
    random = np.random.default_rng(seed)
    z = 0.7 * random.normal(size=(rows, 10)) + 0.7 * random.normal(size=(rows, 1))
    risk = expit(intercept + z[:, :4] @ [1, 0.7, -0.5, 0.5] + 0.4 * z[:, 4] * z[:, 5])
    return np.hstack([np.exp(z[:, :3]), z[:, 3:]]), (random.random(rows) < risk).astype(int), risk


def calibration_slope(density, x, y, priors):
    odds = log_odds(density.score(x).log_densities, priors)[:, 1:]
    return LogisticRegression(C=np.inf).fit(odds, y).coef_[0, 0]


def test_the_posteriors_of_a_rare_class_add_up_to_its_cases():
    (x, y, trained_risk), (new, truth, risk) = risks(30_000, 0, -6.5), risks(100_000, 1, -6.5)
    density = estimate("auto", x, y).density
    assert y.mean() < 0.01
    expected = risk.sum() * y.sum() / trained_risk.sum()  # no fit can know that its cases were few by chance
    assert chances(density, new, shares(y))[:, 1].sum() == pytest.approx(expected, rel=0.08)
    assert calibration_slope(density, new, truth, shares(y)) == pytest.approx(1, abs=0.12)


def test_rows_are_calibrated_however_many_features_they_lack():
    (new, truth, _), slopes = risks(20_000, 9, -0.5), []
    for seed in range(5):  # one fit's slope varies by about 0.08, with the luck of its training labels
        x, y, _ = risks(1500, seed, -0.5)
        density = estimate("auto", x, y).density
        slopes.append(
            [calibration_slope(density, with_gaps(new, gaps), truth, shares(y)) for gaps in (0, 0.5, 0.8)]
        )
    assert np.mean(slopes, axis=0) == pytest.approx([1, 1, 1], abs=0.1)


@pytest.mark.parametrize("as_text", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_small_category_with_no_events_keeps_a_risk_of_the_usual_order(seed, as_text):
    random = np.random.default_rng(seed)
    x = np.column_stack([random.normal(size=600), np.arange(600) < 15])
    y = (random.random(600) < expit(x[:, 0] - 3)) & (x[:, 1] == 0)
    coding = Coding([0, 2 * as_text])
    density = estimate("auto", x, y.astype(int), coding=coding).density
    usual, small = chances(density, coding.expand(np.array([[0.0, 0], [0, 1]])), shares(y))[:, 1]
    assert usual / 10 < small < usual


def test_random_labels_validate_at_chance():
    tables, y = np.random.default_rng(0).normal(size=(4, 400, 10)), np.arange(400) % 2
    logs = np.array([held_out("mixture", x, y).log_densities for x in tables])
    assert (logs.argmax(axis=2) == y).mean() < 0.54
    assert np.abs(np.diff(logs)).mean() < 0.3


def test_a_subject_is_not_recognised_by_its_other_rows():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(60), 6)
    x, y = random.normal(size=(60, 6))[groups] + 0.05 * random.normal(size=(360, 6)), groups % 2
    assert (held_out("mixture", x, y).log_densities.argmax(axis=1) == y).mean() > 0.9
    logs = held_out("mixture", x, y, groups=groups).log_densities
    assert (logs.argmax(axis=1) == y).mean() < 0.65
    assert np.abs(np.diff(logs)).mean() < 1


def test_a_fit_repeats_exactly_and_is_steady_under_small_changes(monkeypatch):
    random, (x, y, _), (new, _, _) = np.random.default_rng(5), risks(600, 0, 0), risks(2000, 1, 0)

    def posteriors(rows, labels, change=np.asarray):
        return chances(estimate("mixture", change(rows), labels).density, change(new), shares(y))[:, 1]

    first, order, columns = posteriors(x, y), random.permutation(len(x)), random.permutation(10)
    assert_array_equal(posteriors(x, y), first)
    assert np.abs(posteriors(x * (1 + 1e-6 * random.normal(size=x.shape)), y) - first).mean() < 0.005
    units = np.resize([-1e-12, 1e12, -3.7, 1], 10)
    other = posteriors(x[order], y[order], lambda rows: ((rows + 5) * units)[:, columns])
    monkeypatch.setattr("gdaserve.gaussian.fit.discriminative.SEED", 1)
    monkeypatch.setattr("gdaserve.gaussian.dataset.SEED", 1)
    noise = np.abs(posteriors(x, y) - first).mean()
    assert np.abs(other - first).mean() < noise


@pytest.mark.parametrize(("rows", "features", "classes"), [(4, 1, 2), (4, 9, 2), (24, 60, 2), (14, 3, 7)])
def test_a_tiny_or_wide_table_can_be_a_mixture(rows, features, classes):
    assert np.isfinite(held_out("mixture", *blobs(rows, features, classes)).log_densities).all()


@pytest.mark.parametrize(("rows", "features", "is_mixture"), [(60, 4, True), (30, 4, False), (60, 70, False)])
def test_auto_keeps_one_normal_for_tiny_and_wide_tables(rows, features, is_mixture):
    result = estimate("auto", *blobs(rows, features))
    assert bool(result.density.pooling) == is_mixture == (result.tuning is None)


def test_no_table_is_too_long_for_a_mixture():
    assert suits_mixture(20_000_000, 2)
    assert suits_mixture(20_000, 1000)
    assert not suits_mixture(1500, 1000)


def test_the_training_gradient_is_that_of_finite_differences():
    random, (mixtures, components, columns, classes, rows) = np.random.default_rng(0), (3, 4, 5, 3, 7)
    parameters, gradient = (discriminative.Parameters(mixtures, components, columns, classes) for _ in "pg")
    parameters.flat[:] = random.normal(0, 0.7, parameters.flat.shape)
    shown, y = random.random((rows, columns)) > 0.3, np.arange(rows) % classes
    z, log_priors = random.normal(size=shown.shape) * shown, np.log([[0.2], [0.3], [0.5]])
    powers = 0.4 * (random.random((mixtures, 1, rows)) > 0.2)
    batch = discriminative.Batch(np.hstack([-z * z / 2, z, shown]), np.eye(classes)[y].T, powers)
    discriminative.log_loss_gradient(parameters, batch, log_priors, gradient)

    def loss():
        means, log_precisions, weights = (each.astype(float) for each in parameters.components())
        terms = log_precisions - np.exp(log_precisions) * (z[:, None] - means) ** 2
        logs = (shown[:, None] * terms).sum(axis=2).T.reshape(mixtures, components, 1, rows) / 2
        joint = (powers * logsumexp(logs, axis=1, b=weights[..., None])).sum(axis=0) + log_priors
        return (logsumexp(joint, axis=0) - joint[y, np.arange(rows)]).sum()

    for at, value in enumerate(parameters.flat.copy()):
        parameters.flat[at] = value + 2**-8
        above = loss()
        parameters.flat[at] = value - 2**-8
        assert gradient.flat[at] == pytest.approx((above - loss()) * 2**7, abs=5e-4)
        parameters.flat[at] = value


def test_the_pooling_has_the_least_penalised_loss():
    random, y = np.random.default_rng(0), np.arange(600) % 3
    evidence = random.normal(size=(600, 4, 3)) + np.eye(3)[y][:, None] * np.array([[1], [0.5], [-1], [2]])
    scores = stacking.MemberScores(evidence, random.random((600, 1)), y, random.uniform(0.5, 1.5, 600))
    usual = Pooling(np.array([[0.3, 0.3, 0.1, 0]] * 2), np.zeros((2, 3)), np.ones(1))
    start = np.append(usual.weights, usual.intercepts)

    def loss(numbers):
        pooling = Pooling(numbers[:8].reshape(2, 4), numbers[8:].reshape(2, 3), usual.shares)
        weights, intercepts = pooling.at(scores.completeness)
        joint = (weights * evidence).sum(axis=1) + intercepts
        losses = logsumexp(joint, axis=1) - joint[np.arange(600), y]
        return losses @ scores.row_weights + stacking.RIDGE_PENALTY / 2 * ((numbers - start) ** 2).sum()

    found = stacking.choose_pooling([scores], np.bincount(y), usual)
    best = minimize(loss, start, bounds=[(0, None)] * 8 + [(None, None)] * 6).x
    assert not found.weights[:, 2].any()
    assert_allclose(np.append(found.weights, found.intercepts), best, atol=1e-3)
