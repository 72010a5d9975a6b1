import json

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import gdaserve
from gdaserve.errors import InputError
from gdaserve.gaussian.fit.kinds import KINDS
from gdaserve.metrics.auc import auc, compare, multiclass_aucs
from gdaserve.metrics.held_out import HeldOutScores
from gdaserve.metrics.ranking import rank
from tests.samples import blobs, csv
from tests.servers import gdaserve as command


def test_the_simplest_good_kind_is_recommended_and_a_refusal_has_its_reason(tmp_path):
    random = np.random.default_rng(0)
    table = blobs(2, 12, rows=150)[:160]
    table.iloc[:, :12] = random.normal(size=(160, 12)) + 1.2 * (table[["label"]] == "c1").to_numpy() * (
        np.arange(12) < 3
    )
    result = gdaserve.compare(table, target="label")
    assert list(result.kinds) == list(KINDS)
    assert "at least 13 rows in every class" in result.kinds["qda"].reason
    assert result.kinds[result.best].differences["log_loss"].value == 0
    (tmp_path / "t.csv").write_bytes(csv(table))
    assert command("compare", tmp_path / "t.csv", "--target", "label").stdout == str(result)
    as_json = json.loads(
        command("compare", tmp_path / "t.csv", "--target", "label", "--format", "json").stdout
    )
    assert as_json["recommended"] == result.recommended


def test_qda_is_recommended_where_the_spreads_differ():
    table = blobs(2, 3, rows=200)
    table.iloc[:, :3] = np.random.default_rng(0).normal(size=(400, 3)) * np.repeat([1, 3], 200)[:, None]
    result = gdaserve.compare(table, target="label")
    assert (result.recommended, result.kinds["lda"].differences["error"].lower > 0.2) == ("qda", True)


def test_a_setting_with_no_bearing_is_refused():
    with pytest.raises(InputError, match="'kind' does not apply"):
        gdaserve.compare(blobs(), target="label", kind="lda")


def test_the_intervals_of_the_auc_are_delongs_on_the_logit_scale():
    actual = np.arange(400) % 2
    scores = np.random.default_rng(0).normal(actual, size=(2, 400)).round(1)
    first, second = (HeldOutScores(np.column_stack([-each, each]), actual) for each in scores)
    delong = auc(rank(scores[0], actual == 1), 0.95)
    area = delong["value"]
    expected = {key: expit(logit(area) + (end - area) / area / (1 - area)) for key, end in delong.items()}
    assert first.auc_metric(1, first, 0.95) == pytest.approx(expected, abs=2e-4)
    (paired,) = compare("ab", list(scores), actual == 1, 0.95)
    assert first.auc(1).minus(second.auc(1), 0.95)["lower"] == pytest.approx(paired["lower"], abs=2e-4)


def test_repeating_each_row_narrows_no_interval():
    actual = np.arange(60) % 2
    score = np.random.default_rng(0).normal(actual - 0.5)
    odds, rows = np.column_stack([-score, score]), np.arange(240) // 4
    once, repeated = (
        [each.error().variance, each.auc(1).variance, each.log_loss().variance]
        for each in (HeldOutScores(odds, actual), HeldOutScores(odds[rows], actual[rows], rows))
    )
    assert repeated == pytest.approx(once)


def test_only_rows_of_one_fold_are_compared():
    actual, folds = np.arange(120) % 3, np.arange(120) // 30
    odds = np.random.default_rng(0).normal(np.eye(3)[actual]).round(1) + 5 * folds[:, None]
    scores, parts = HeldOutScores(odds, actual, folds=folds), [folds == fold for fold in range(4)]
    assert scores.auc(1).value == pytest.approx(
        np.mean([roc_auc_score(actual[part] == 1, odds[part, 1]) for part in parts])
    )
    pairwise = [multiclass_aucs(odds[part], actual[part], 0.95)[0]["value"] for part in parts]
    assert scores.auc(None).value == pytest.approx(np.mean(pairwise))


@pytest.mark.parametrize("settings", [{}, {"positive": "c1"}])
def test_compare_and_fit_mean_the_same_by_the_auc_of_many_classes(settings):
    table = blobs(4, rows=40)[25:]
    compared = gdaserve.compare(table, target="label", select=3, **settings).kinds["lda"].metrics["auc"]
    fitted = gdaserve.fit(table, target="label", kind="lda", select=3, **settings).card.validation.metrics[
        "auc"
    ]
    assert dict(compared) == pytest.approx(dict(fitted))
