import numpy as np
import pytest

from gdaserve.errors import FitError
from gdaserve.gaussian.fit import checks
from tests.gaussian.cases import KINDS, blobs, chances, estimate, fit, held_out, shares, with_gaps


def assert_regularised_kinds_fit(x, y):
    for kind in ("rda", "auto"):
        assert (chances(estimate(kind, x, y).density, x, shares(y)).argmax(axis=1) == y).mean() > 0.6


def test_collinear_in_one_class():
    x, y = blobs()
    x[y == 1, 3] = 2 * x[y == 1, 0]
    with pytest.raises(FitError, match=r"class 'c1', columns 'f0' and 'f3' are collinear.*rda or auto"):
        fit("qda", x, y)
    with pytest.raises(FitError, match=r"'c1', columns 'f0' and 'f3'.*to be tuned"):
        fit("rda", x, y, blend=0, shrinkage=0)
    assert_regularised_kinds_fit(x, y)


def test_collinear_in_every_class_whatever_the_units():
    x, y = blobs(features=6)
    x[:, 4] = 1e9 * (x[:, 0] - 3 * x[:, 2]) + 7
    with pytest.raises(FitError, match="every class, columns 'f0', 'f2' and 'f4' are collinear"):
        fit("lda", x, y)
    assert_regularised_kinds_fit(x, y)


@pytest.mark.parametrize("kind", ["qda", "naive-bayes"])
def test_constant_in_one_class(kind):
    x, y = blobs()
    x[y == 2, 1] = 0.1
    with pytest.raises(FitError, match=r"class 'c2' is constant in column 'f1'.*rda or auto"):
        fit(kind, x, y)
    assert_regularised_kinds_fit(x, y)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("column", "words"),
    [
        (lambda x, y: 0.1, "same value"),
        (lambda x, y: 0, "same value"),
        (lambda x, y: np.where(x > 0, 0.1 + 0.2, 0.3), "same value"),
        (lambda x, y: np.where(x == x.max(), 1e200, x), "too large"),
        (lambda x, y: np.sign(x) * 1.7e308, "too large"),
        (lambda x, y: x * 1e-200, "too little"),
    ],
)
def test_a_column_that_no_kind_can_use(kind, column, words):
    x, y = blobs()
    x[:, 2] = column(x[:, 2], y)
    with pytest.raises(FitError, match=words) as refusal:
        fit(kind, x, y)
    assert "column 'f2'" in str(refusal.value)


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("column", [lambda y: y, lambda y: 0.1 * y + 1e9])
def test_constant_in_every_class(column, gaps):
    x, y = blobs()
    x[:, 2] = column(y)
    x = with_gaps(x, gaps)
    for kind in ("lda", "qda", "naive-bayes"):
        with pytest.raises(FitError, match=r"constant in column 'f2'.*singular.*rda or auto"):
            fit(kind, x, y)
    for kind in ("rda", "auto"):
        assert (held_out(kind, x, y).log_densities.argmax(axis=1) == y)[~np.isnan(x[:, 2])].all()


@pytest.mark.parametrize("kind", KINDS)
def test_one_row_per_class(kind):
    with pytest.raises(FitError, match="class 'c0' has 1 row and class 'c1' has 1 row"):
        fit(kind, np.array([[1.0], [2.0]]), np.array([0, 1]))


def test_too_few_rows():
    x, y = blobs(32, 10)
    with pytest.raises(FitError, match=r"11 rows in every class for 10 features, but class 'c2' has 10 rows"):
        fit("qda", x, y)
    with pytest.raises(FitError, match="13 rows for 10 features and 3 classes, but there are 12"):
        fit("lda", *blobs(12, 10))


def test_one_class():
    with pytest.raises(FitError, match="only 'c0'"):
        fit("lda", np.array([[1.0], [2.0]]), np.array([0, 0]))


def test_too_many_numbers(monkeypatch):
    monkeypatch.setattr(checks, "MOST_NUMBERS", 100)
    with pytest.raises(FitError, match="'kind' to lda or auto"):
        fit("rda", *blobs(30, 20), blend=0.5)
    assert estimate("naive-bayes", *blobs(30, 20)).density.base.variances.shape == (3, 20)
    assert estimate("rda", *blobs(30, 20), blend=0.5, shrinkage=1).density.base.variances.shape == (3, 20)


def test_a_message_stays_small():
    x, y = blobs(features=300)
    with pytest.raises(FitError) as refusal:
        fit("auto", 0 * x, y, features=["long" * 1000] * 300)
    assert len(str(refusal.value)) < 1000
