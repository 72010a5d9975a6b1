import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.validation import held_out as validation
from tests.gaussian.cases import (
    ALL,
    THREE,
    biopsies,
    blobs,
    estimate,
    estimator,
    held_out,
    problem,
    shares,
    with_gaps,
)


def all_biopsies(columns):
    return map(np.concatenate, zip(biopsies("train", columns), biopsies("test", columns), strict=True))


def refitted(kind, x, y, held, **settings):
    return (
        estimate(kind, np.delete(x, held, axis=0), np.delete(y, held), **settings)
        .density.score(x[held])
        .log_densities
    )


@pytest.mark.parametrize("kind", ["lda", "qda"])
@pytest.mark.parametrize("classes", [2, 4])
def test_leave_one_out_equals_refitting(kind, classes):
    x, y = blobs(43, classes=classes)
    held = held_out(kind, x, y)
    assert (held.method, held.rows.tolist()) == ("leave-one-out", list(range(43)))
    assert_allclose(held.log_densities, np.vstack([refitted(kind, x, y, [i]) for i in range(43)]), rtol=1e-10)


@pytest.mark.parametrize(
    ("kind", "columns", "right"),
    [("lda", THREE, 526), ("qda", THREE, 525), ("lda", ALL, 545), ("qda", ALL, 544)],
)
def test_leave_one_out_on_the_biopsies(kind, columns, right):
    x, y = all_biopsies(columns)
    logs = held_out(kind, x, y).log_densities
    assert (log_odds(logs, shares(y)).argmax(axis=1) == y).sum() == right
    farthest = np.argsort(logs.max(axis=1))[:3]
    assert_allclose(logs[farthest], np.vstack([refitted(kind, x, y, [i]) for i in farthest]), rtol=1e-8)


def test_rows_that_a_covariance_needs_are_counted_wrong_and_named_in_the_method():
    x, y = blobs(10, classes=2)
    held = held_out("qda", x, y)
    assert np.isfinite(held.log_densities).all()
    assert "variance floor for 10 rows" in held.method
    assert (held.log_densities.argmax(axis=1) != y).all()


@pytest.mark.parametrize(
    ("kind", "size", "folds"), [("naive-bayes", 60, 10), ("rda", 60, 10), ("auto", 40, 10), ("auto", 60, 5)]
)
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_a_fold_is_scored_by_a_model_that_did_not_see_it(kind, size, folds, gaps):
    x, y = blobs(size, classes=2)
    x, messages = np.exp(x), []
    x[:, 1:] = with_gaps(x[:, 1:], gaps)
    held = problem(x, y).fit(estimator(kind), messages.append).validated.held_out
    assert (held.method, held.rows.tolist()) == (f"{folds}-fold cross-validation", list(range(size)))
    assert sum("Cross-validating" in message for message in messages) == folds
    first, *others = np.flatnonzero(held.folds == 1)
    if kind == "naive-bayes":
        assert_allclose(held.log_densities[[first, *others]], refitted(kind, x, y, [first, *others]))
        return
    # Doubling a row can move that row's own scores, but not those of the others in its fold.
    data = problem(x, y).data
    same_folds = validation.validation_folds(data, folds)
    x[first] *= 2
    again = validation.hold_out(estimator(kind).for_table(data).fit, same_folds)
    assert_array_equal(again.log_densities[others], held.log_densities[others])
    assert (again.log_densities != held.log_densities).any(axis=1).sum() == len(x) - len(others)


@pytest.mark.parametrize(("rare_rows", "scored"), [(5000, 2000), (1000, 4000), (200, 10_000)])
def test_large_data_is_validated_until_every_class_has_enough_cases(monkeypatch, rare_rows, scored):
    monkeypatch.setattr(validation, "ENOUGH_CASES", 500)
    monkeypatch.setattr(validation, "ENOUGH_OF_A_CLASS", 400)
    x, y = blobs(10_000, classes=2)
    y[np.flatnonzero(y)[rare_rows:]] = 0
    held = held_out("rda", x, y)
    sampled = f" on a stratified sample of {scored:,} rows" * (scored < len(y))
    assert held.method == f"5-fold cross-validation{sampled}"
    assert_allclose(np.bincount(y[held.rows]), scored * shares(y), atol=0.5)
    assert len(set(held.rows)) == len(held.log_densities) == scored
    seen = estimate("rda", x, y).density.score(x[held.rows]).log_densities
    assert np.corrcoef(seen[:, 0], held.log_densities[:, 0])[0, 1] > 0.95


def test_leave_one_out_of_too_many_numbers_is_on_a_sample(monkeypatch):
    x, y = blobs(300, features=2)
    whole = held_out("lda", x, y)
    monkeypatch.setattr(validation, "HELD_OUT_NUMBERS", 90)
    held = held_out("lda", x, y)
    assert held.method == "leave-one-out on a stratified sample of 30 rows"
    assert_array_equal(held.log_densities, whole.log_densities[held.rows])
