from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.explain import contributions
from tests.gaussian import cases


@pytest.mark.parametrize("kind", cases.KINDS)
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("missing", [0, 0.1, 0.8])
def test_contributions_add_up_to_the_log_odds(kind, classes, missing):
    if classes == 2:
        densities, x = cases.biopsy_fit(kind).density, cases.biopsies("test")[0]
    else:
        x, y = cases.blobs(classes=4)
        densities, x = cases.estimate(kind, np.exp(x), y).density, np.exp(2 * x)
    x, target = cases.with_gaps(x, missing), np.arange(len(x)) % classes
    priors = np.random.default_rng(0).dirichlet(np.ones(classes))
    shares, baseline = contributions(densities, x, priors, target)
    odds = log_odds(densities.score(x).log_densities, priors)[np.arange(len(x)), target]
    assert_allclose(baseline + shares.sum(axis=1), odds, rtol=1e-9, atol=1e-8)
    assert (shares[np.isnan(x)] == 0).all()
    alone = contributions(densities, x[7:8], priors, target[7:8])
    assert_array_equal(alone[0][0], shares[7])
    assert alone[1][0] == baseline[7]


@pytest.mark.parametrize("shape", cases.SHAPES)
@pytest.mark.parametrize("row", [[1.0, -2, 0.5, 3], [1.0, np.nan, 0.5, 3]])
def test_contributions_are_shapley_values(shape, row):
    densities, priors, row = cases.made_up(shape, 4, 2), np.array([0.3, 0.7]), np.array(row)
    gains = np.zeros(4)
    for order in permutations(range(4)):
        path = np.tile(priors @ densities.means + 0 * row, (5, 1))
        for step, feature in enumerate(order, 1):
            path[step:, feature] = row[feature]
        odds = log_odds(densities.score(path).log_densities, priors)[:, 1]
        gains[list(order)] += np.diff(odds) / 24
    shares, baseline = contributions(densities, row[None], priors, np.array([1]))
    assert_allclose(shares[0], gains, atol=1e-12)
    assert baseline[0] == pytest.approx(odds[0])
