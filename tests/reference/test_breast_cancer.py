"""Figures for the breast cancer data, as R prints them."""

import numpy as np
import pandas as pd
import pytest

from gdaserve.gaussian.decisions import posteriors
from gdaserve.gaussian.discriminants import discriminant_scores, discriminants
from gdaserve.metrics.assessment import assess
from gdaserve.metrics.auc import auc, compare
from gdaserve.metrics.ranking import rank
from tests.metrics.cases import curve_of, limits
from tests.reference.fitted import THREE, Fitted, table

TRAIN, TEST = table("data/wdbc_train.csv"), table("data/wdbc_test.csv")
ALL = pd.concat([TRAIN, TEST])
THIRTY = list(TRAIN.columns[1:])
MALIGNANT = (ALL["diagnosis"] == "M").to_numpy()
EQUAL = [0.5, 0.5]


def printed(expected):
    return pytest.approx(expected, rel=2e-7)


def cells(result):
    return tuple(result["confusion"][cell] for cell in ("tn", "fp", "fn", "tp"))


@pytest.mark.parametrize(
    ("kind", "features", "priors", "counts", "kappa", "area"),
    [
        ("qda", THREE, EQUAL, (69, 6, 5, 34), 0.7869521, (0.9743590, 0.9502103, 0.9985077)),
        ("qda", THREE, None, (71, 4, 5, 34), 0.8235294, (0.9743590, 0.9502103, 0.9985077)),
        ("lda", THREE, EQUAL, (71, 4, 5, 34), 0.8235294, (0.9764103, 0.9542154, 0.9986051)),
        ("qda", THIRTY, None, (73, 2, 0, 39), 0.9614995, (0.9955556, 0.9866183, 1)),
    ],
)
def test_the_classifiers_on_the_test_rows(kind, features, priors, counts, kappa, area):
    result = Fitted(kind, TRAIN, features, "M", priors).assess(TEST)
    assert cells(result) == counts
    assert result["metrics"]["kappa"]["value"] == printed(kappa)
    assert limits(result["metrics"]["auc"]) == printed(area)


def test_qda_at_a_threshold_of_one_fifth():
    assert cells(Fitted("qda", TRAIN, THREE, "M").assess(TEST, threshold=0.2)) == (66, 9, 3, 36)


def test_the_linear_discriminant_rises_towards_malignant():
    lda = Fitted("lda", TRAIN, THREE, "M", EQUAL)
    axes = discriminants(lda.fit.density, lda.priors, lda.positive)
    assert [*axes.weights[:, 0], *axes.bias] == printed(
        [0.3593405243, 0.1225361368, 38.4264426786, 11.50198967]
    )
    scores = discriminant_scores(lda.fit.density, axes, lda.x(TEST[:5]))[:, 0]
    assert scores == pytest.approx([1.4003700, 2.3579802, 0.5795256, 0.1021966, -3.2131453], abs=1e-7)


def test_qda_against_lda():
    models = Fitted("qda", TRAIN, THREE, "M"), Fitted("lda", TRAIN, THREE, "M", EQUAL)
    (result,) = compare("ab", [each.log_odds(TEST)[:, 1] for each in models], MALIGNANT[len(TRAIN) :], 0.95)
    assert (result["z"], result["p_value"]) == printed((-0.8344275857, 0.4040400778))


@pytest.mark.parametrize(
    ("kind", "features", "right"),
    [("lda", THREE, 526), ("qda", THREE, 525), ("lda", THIRTY, 545), ("qda", THIRTY, 544)],
)
def test_leave_one_out_on_all_rows(kind, features, right):
    assert (Fitted(kind, ALL, features, "M").left_out.argmax(axis=1) == MALIGNANT).sum() == right


def test_ranking_on_log_odds_keeps_what_saturated_posteriors_lose():
    qda = Fitted("qda", ALL, THIRTY, "M")
    assert qda.assess(ALL)["metrics"]["auc"]["value"] == pytest.approx(0.99630, abs=5e-6)
    rounded = auc(rank(posteriors(qda.log_odds(ALL)[:, 1]), MALIGNANT), 0.95)
    assert rounded["value"] == pytest.approx(0.99535, abs=5e-6)


def test_one_feature_above_a_threshold():
    predicted = (ALL["perimeter_se"] > 3).to_numpy(dtype=np.int16)
    result = assess(["B", "M"], MALIGNANT.astype(np.int16), predicted, positive=1, confidence=0.95)
    assert cells(result) == (318, 39, 72, 140)
    expected = {
        "accuracy": 0.8049209,
        "no_information_rate": 0.6274165,
        "sensitivity": 0.6603774,
        "specificity": 0.8907563,
        "precision": 0.7821229,
        "f1": 0.7161125,
        "mcnemar_p_value": 0.002387033,
    }
    assert {name: result["metrics"][name]["value"] for name in expected} == printed(expected)


def test_the_curve_of_one_feature():
    scores = [ALL[name].to_numpy() for name in ("perimeter_se", "radius_mean")]
    result = curve_of(rank(scores[0], MALIGNANT))
    best, partial = result["best"], result["partial_auc"]
    assert limits(result["auc"]) == printed((0.8763939538, 0.8472250568, 0.9055628508))
    assert (best["threshold"], best["sensitivity"], best["specificity"]) == pytest.approx(
        (2.762, 0.745283, 0.871148)
    )
    assert (partial["value"], partial["standardised"]) == printed((0.05057079, 0.73984629))
    assert result["histogram"]["scale"] == "log"
    (paired,) = compare("ab", scores, MALIGNANT, 0.95)
    assert (paired["z"], paired["p_value"]) == printed((-4.041135779, 5.319295e-05))
