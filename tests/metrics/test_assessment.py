import math
from itertools import product

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from scipy.stats.contingency import relative_risk
from sklearn import metrics as oracle

from gdaserve.errors import InputError
from gdaserve.metrics.assessment import assess
from tests.metrics.cases import (
    assert_plain,
    assess_log_odds,
    assess_table,
    awkward_sample,
    limits,
    ranked,
    sample,
)

NAMES = {
    *("accuracy", "no_information_rate", "accuracy_p_value", "kappa", "mcnemar_p_value", "sensitivity"),
    *("specificity", "false_positive_rate", "ppv", "npv", "precision", "f1", "prevalence", "detection_rate"),
    *("detection_prevalence", "balanced_accuracy", "auc", "mcc", "lr_positive", "lr_negative", "brier"),
    "log_loss",
}
TABLE = [[69, 5], [6, 34]]


def test_agrees_with_scikit_learn():
    for seed in range(6):
        scores, actual = sample(seed, rows=150)
        predicted, chances = scores > 0, expit(scores)
        result = assess_log_odds(scores, actual)
        assert result["confusion"]["counts"] == oracle.confusion_matrix(actual, predicted).T.tolist()
        ratios = oracle.class_likelihood_ratios(actual, predicted)
        expected = {
            "kappa": oracle.cohen_kappa_score(actual, predicted),
            "mcc": oracle.matthews_corrcoef(actual, predicted),
            "f1": oracle.f1_score(actual, predicted),
            "balanced_accuracy": oracle.balanced_accuracy_score(actual, predicted),
            "lr_positive": ratios[0],
            "lr_negative": ratios[1],
            "auc": oracle.roc_auc_score(actual, scores),
            "brier": oracle.brier_score_loss(actual, chances),
            "log_loss": oracle.log_loss(actual, chances),
        }
        assert {name: result["metrics"][name]["value"] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.999])
@pytest.mark.parametrize("table", [TABLE, [[73, 0], [2, 39]]])
def test_every_rate_has_an_exact_interval(table, confidence):
    (tn, fn), (fp, tp) = table
    metrics = assess_table(table, confidence=confidence)["metrics"]
    for name, (hits, rows) in {
        "accuracy": (tp + tn, 114),
        "no_information_rate": (75, 114),
        "sensitivity": (tp, 39),
        "specificity": (tn, 75),
        "false_positive_rate": (fp, 75),
        "ppv": (tp, tp + fp),
        "precision": (tp, tp + fp),
        "npv": (tn, tn + fn),
        "prevalence": (39, 114),
        "detection_rate": (tp, 114),
        "detection_prevalence": (tp + fp, 114),
    }.items():
        assert limits(metrics[name]) == pytest.approx(
            (hits / rows, *binomtest(hits, rows).proportion_ci(confidence))
        )


def test_likelihood_ratios_have_the_interval_of_a_ratio_of_rates():
    metrics = assess_table(TABLE)["metrics"]
    for name, ratio in (
        ("lr_positive", relative_risk(34, 39, 6, 75)),
        ("lr_negative", relative_risk(5, 39, 69, 75)),
    ):
        assert limits(metrics[name]) == pytest.approx((ratio.relative_risk, *ratio.confidence_interval()))


def test_an_empty_cell_still_gives_an_interval():
    metrics = assess_table([[75, 0], [0, 39]], prevalence=0.5)["metrics"]
    tail = (1 - math.sqrt(0.95)) / 2
    most = (1 - tail ** (1 / 39)) / tail ** (1 / 75)
    assert limits(metrics["lr_negative"]) == pytest.approx((0, 0, most))
    assert limits(metrics["npv"]) == pytest.approx((1, 1 / (1 + most), 1))
    assert "infinite" in metrics["lr_positive"]["reason"]


def test_prevalence_changes_ppv_and_npv_only():
    plain, given = assess_table(TABLE)["metrics"], assess_table(TABLE, prevalence=0.01)["metrics"]
    assert {name for name in NAMES if plain[name] != given[name]} == {"ppv", "npv"}
    assert given["ppv"]["value"] == pytest.approx(0.0992, abs=5e-5)
    # Mercaldo, Lau and Zhou's interval on the logit scale.
    se, sp, z = 34 / 39, 69 / 75, np.array([0, -1.959963984540054, 1.959963984540054])
    ppv = math.log(se / (1 - sp) / 99) + z * math.sqrt((1 - se) / se / 39 + sp / (1 - sp) / 75)
    npv = math.log(sp / (1 - se) * 99) + z * math.sqrt(se / (1 - se) / 39 + (1 - sp) / sp / 75)
    assert limits(given["ppv"]) == pytest.approx(expit(ppv), rel=1e-12)
    assert limits(given["npv"]) == pytest.approx(expit(npv), rel=1e-12)


@pytest.mark.parametrize(("fp", "fn", "expected"), [(3, 0, 0.248213), (2, 2, 1), (3, 2, 1), (0, 0, None)])
def test_mcnemar(fp, fn, expected):
    result = assess_table([[10, fn], [fp, 10]])["metrics"]["mcnemar_p_value"]
    assert result["value"] == pytest.approx(expected, abs=1e-6)


def test_ten_rows_all_positive_and_all_right():
    result = assess_log_odds([3] * 10, [1] * 10)
    assert result["confusion"]["counts"] == [[0, 0], [0, 10]]
    assert result["metrics"]["sensitivity"]["value"] == 1
    assert result["metrics"]["specificity"] == {"value": None, "reason": "No row is negative."}
    assert result["metrics"]["auc"]["value"] is None


def test_the_first_class_can_be_the_positive_one():
    scores, actual = sample(0)
    result = assess(
        ["yes", "no"],
        (~actual).astype(np.int16),
        (scores <= 0).astype(np.int16),
        positive=0,
        confidence=0.95,
        log_odds=np.column_stack([scores, -scores]),
    )
    expected = assess_log_odds(scores, actual)
    for key in ("metrics", "calibration", "net_benefit"):
        assert result[key] == expected[key]


@pytest.mark.parametrize("confidence", [5e-324, 0.95, math.nextafter(1, 0)])
@pytest.mark.parametrize("prevalence", [None, 5e-324, 0.3, math.nextafter(1, 0)])
def test_every_small_table_has_every_metric_or_a_reason(prevalence, confidence):
    for cells in filter(any, product([0, 1, 3], repeat=4)):
        result = assess_table(np.reshape(cells, (2, 2)), prevalence=prevalence, confidence=confidence)
        assert_plain(result)
        assert set(result) == {"confusion", "metrics"}
        assert set(result["metrics"]) == NAMES
        assert tuple(result["confusion"][cell] for cell in ("tn", "fn", "fp", "tp")) == cells


def test_extreme_log_odds_give_finite_results():
    for seed in range(150):
        assert_plain(assess_log_odds(*awkward_sample(seed)))


def test_log_loss_is_not_clipped():
    assert assess_log_odds([30_000, 30_000], [0, 1])["metrics"]["log_loss"]["value"] == 15_000


def test_large_counts_do_not_overflow():
    metrics = assess_table([[400_000, 100_000], [100_000, 400_000]])["metrics"]
    assert (metrics["mcc"]["value"], metrics["kappa"]["value"]) == (0.6, 0.6)


def test_a_score_column_has_an_auc_but_no_posteriors():
    result = assess_table([[1, 1], [1, 1]], ranking=ranked([1, 2, 3, 4], [0, 1, 0, 1]))
    assert result["metrics"]["auc"]["value"] == 0.75
    assert result["metrics"]["brier"]["value"] is result["metrics"]["log_loss"]["value"] is None
    assert set(result) == {"confusion", "metrics"}


def test_net_benefit_is_counted_row_by_row():
    scores, actual = sample(1, rows=100)
    assert (scores == 0).any()  # exactly at the threshold of 0.5, so negative
    result = assess_log_odds(scores, actual)["net_benefit"]
    assert result["threshold"] == [percent / 100 for percent in range(1, 100)]
    for threshold, model, treat_all in zip(*result.values(), strict=True):
        gain = np.where(actual, 1, -threshold / (1 - threshold))
        assert (model, treat_all) == pytest.approx((gain[expit(scores) > threshold].sum() / 100, gain.mean()))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ([[0, 0], [0, 0]], {}, "no row"),
        (TABLE, {"prevalence": 1}, "below 1"),
        (
            np.ones((3, 3), dtype=int),
            {"positive": None, "prevalence": 0.1},
            "Name one with the option 'positive'",
        ),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        assess_table(table, **options)
