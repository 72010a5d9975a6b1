from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import yeojohnson

from gdaserve.gaussian.density import Density
from gdaserve.gaussian.transform import PowerTransform, fit_transform

POWERS = [-2, -0.5, 0, 1e-9, 1, 2, 4]


def single(power):
    return PowerTransform(*(np.array([value], dtype=float) for value in (10, 2, power, -3, 5)))


@pytest.mark.parametrize("power", POWERS)
def test_inside_the_range_it_is_yeo_johnson(power):
    standard = np.linspace(-3, 5, 33)
    assert_allclose(single(power).apply(10 + 2 * standard[:, None])[0][:, 0], yeojohnson(standard, power))


@pytest.mark.parametrize("power", POWERS)
def test_the_jacobian_is_the_slope(power):
    x, step = np.linspace(-100, 100, 402)[:, None], 1e-5
    transform = single(power)
    slopes = (transform.apply(x + step)[0] - transform.apply(x - step)[0]) / (2 * step)
    assert_allclose(np.exp(transform.apply(x)[1]), slopes[:, 0], rtol=1e-5)


@pytest.mark.parametrize("power", POWERS)
def test_far_values_stay_far_and_finite(power):
    standard = np.array([-1e300, -1e20, -100, 100, 1e20, 1e300])
    values, log_jacobians = single(power).apply(10 + 2 * standard[:, None])
    assert np.isfinite([values[:, 0], log_jacobians]).all()
    assert (values[:, 0] / standard > 0.5).all()


def test_densities_integrate_to_one_in_raw_units():
    densities = Density.normal(np.array([[0.0], [1.0]]), np.array([[[0.3]], [[1.0]]]), single(-1))
    x = np.linspace(-30, 120, 150_001)
    assert_allclose(np.trapezoid(np.exp(densities.score(x[:, None]).log_densities), x, axis=0), 1, rtol=1e-5)


def test_a_missing_value_stays_missing_and_has_no_jacobian():
    values, log_jacobians = single(0.5).apply(np.array([[np.nan]]))
    assert np.isnan(values[0, 0])
    assert log_jacobians[0] == 0


def test_powers_mend_skew_and_leave_the_rest():
    random = np.random.default_rng(0)
    y = (random.random(4000) < 0.2).astype(int)
    skewed = random.gamma(2, size=4000)
    x = np.column_stack([skewed, -skewed, random.normal(size=4000) + 5 * y, skewed > 5, 0 * y])
    powers = fit_transform(x, y).powers
    assert powers[0] < 0.5
    assert_array_equal(powers[1:], [2 - powers[0], 1, 1, 1])


@pytest.mark.parametrize(
    "change",
    [
        {"spreads": [0]},
        {"powers": [9]},
        {"lows": [6]},
        {"highs": [1e99]},
        {"centres": [np.nan]},
        {"lows": [0, 0]},
    ],
)
def test_invalid_values_are_refused(change):
    with pytest.raises(ValueError, match="transform's"):
        replace(single(1), **{name: np.array(values, dtype=float) for name, values in change.items()})
