import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gdaserve.errors import FitError
from gdaserve.gaussian.coding import Coding
from tests.gaussian.cases import KINDS, blobs, estimate, fit, held_out, matrices, with_gaps

CODING = Coding([0, 4, 0, 2])


def mixed(rows=300, gaps=0.0):
    x, y = blobs(rows, classes=2)
    random = np.random.default_rng(1)
    x[:, 1], x[:, 3] = random.integers(4, size=rows), random.random(rows) < 0.3 + 0.3 * y
    x[:, 1:] = with_gaps(x[:, 1:], gaps)
    return x, y


@pytest.mark.parametrize("kind", ["lda", "qda"])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_lda_and_qda_take_dummies_as_they_are(kind, gaps):
    x, y = mixed(gaps=gaps)
    coded, plain = estimate(kind, x, y, coding=CODING).density, estimate(kind, CODING.expand(x), y).density
    assert_array_equal(coded.means, plain.means)
    assert_array_equal(matrices(coded), matrices(plain))


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_yardsticks_have_a_column_for_each_feature(gaps):
    x, y = mixed(gaps=gaps)
    result, numbers = fit("lda", x, y, coding=CODING), fit("lda", x[:, ::2], y)
    assert_allclose([result.centres, result.spreads], [np.nanmean(x, axis=0), np.nanstd(x, axis=0, ddof=1)])
    assert_allclose(result.ranges.fences[:, ::2], numbers.ranges.fences)
    assert not result.ranges.far(x)[:, 1::2].any()


@pytest.mark.parametrize("kind", KINDS)
def test_text_alone(kind):
    x, y = mixed()
    assert np.isfinite(held_out(kind, x[:, 1::2], y, coding=Coding([4, 2])).log_densities).all()


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("value", [0, 2])
def test_a_value_that_a_class_lacks(value, gaps):
    x, y = mixed(1000, gaps)
    x[(y == 1) & (x[:, 1] == value), 1] = 3
    with pytest.raises(FitError, match=r"class 'c1' lacks a value of column 'f1'\. .*exclude that column"):
        fit("qda", x, y, coding=CODING)
    pair = CODING.expand(np.array([[0, value, 0, 1], [0, 1, 0, 1]], dtype=float))
    for kind, settings in [("naive-bayes", {}), ("auto", {}), ("rda", {"blend": 0, "shrinkage": 0})]:
        odds = np.diff(estimate(kind, x, y, coding=CODING, **settings).density.score(pair).log_densities)[
            :, 0
        ]
        assert abs(odds[1] - odds[0]) < 2 * np.log(len(y))
        # The first value has no dummy, so its absence shows only in the correlations.
        assert odds[1] > odds[0] or (kind, value) == ("naive-bayes", 0)


def test_a_dummy_is_not_transformed():
    x, y = mixed(gaps=0.1)
    x[:, ::2] = np.exp(x[:, ::2])
    transform, columns = estimate("auto", x, y, coding=CODING).density.transform, CODING.expand(x)
    assert_allclose(transform.apply(columns)[0][:, CODING.dummies], columns[:, CODING.dummies], atol=1e-15)
