"""Posteriors, discriminants and leave-one-out against MASS."""

import json
from pathlib import Path

import numpy as np
import pytest

import gdaserve
from gdaserve.gaussian.decisions import posteriors
from gdaserve.gaussian.discriminants import discriminant_scores, discriminants
from tests.reference.fitted import CASES, MODELS, expected, model, split


def assert_same_posteriors(log_odds, theirs):
    """Sixteen rows are kept in full; each class's sum stands for the others."""
    ours = posteriors(log_odds)
    np.testing.assert_allclose(ours[theirs["rows"]], theirs["posteriors"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(ours[theirs["rows"]], theirs["posteriors"], rtol=1e-7, atol=1e-300)
    np.testing.assert_allclose(ours.sum(axis=0), theirs["posterior_sums"], rtol=0, atol=1e-9)


def test_there_are_cases_of_two_classes_and_of_more():
    assert {len(expected(case)["classes"]) for case in CASES} == {2, 3, 5}


@pytest.mark.parametrize(("case", "kind"), MODELS)
def test_posteriors(case, kind):
    assert_same_posteriors(model(case, kind).log_odds(split(case)[1]), expected(case)[kind])


@pytest.mark.parametrize(("case", "kind"), MODELS)
def test_leave_one_out_equals_refitting(case, kind):
    ours, theirs = model(case, kind), expected(case)[kind]["left_out"]
    assert_same_posteriors(ours.left_out, theirs)
    assert (ours.left_out.argmax(axis=1) == ours.y(ours.train)).sum() == theirs["right"]


@pytest.mark.parametrize("case", CASES)
def test_discriminants_up_to_their_signs(case):
    ours, theirs = model(case, "lda"), expected(case)["lda"]
    axes = discriminants(ours.fit.density, ours.priors, ours.positive)
    scores = discriminant_scores(ours.fit.density, axes, ours.x(split(case)[1]))[theirs["rows"]]
    signs = np.sign((scores * theirs["discriminants"]).sum(axis=0))
    np.testing.assert_allclose(scores * signs, theirs["discriminants"], rtol=0, atol=1e-9)
    np.testing.assert_allclose((axes.weights * signs).T, theirs["weights"], rtol=1e-8)


@pytest.mark.parametrize("kind", ["lda", "qda"])
def test_a_formula_with_factors(kind):
    here = Path(__file__).parent
    rows, theirs = here / "data/factors.csv", json.loads((here / "factors.json").read_text())[kind]
    ours = gdaserve.fit(rows, target="class", kind=kind, categorical="stage")
    np.testing.assert_allclose(
        ours.predict(rows).filter(like="posterior_")[:16], theirs["posteriors"], rtol=0, atol=1e-9
    )
    assert np.trace(ours.card.validation.confusion.counts) == theirs["right"]
