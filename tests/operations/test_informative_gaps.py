"""Gaps that are evidence about the class."""

import numpy as np
import pandas as pd
import pytest

import gdaserve
from gdaserve.errors import AtypicalError
from gdaserve.gaussian.fit.selection import informative_gaps
from gdaserve.sklearn import GaussianClassifier
from tests.apps import running
from tests.samples import answer, csv, upload
from tests.servers import gdaserve as command


def loans(rows, seed, blank=0.15):
    """Of those with no credit score 46% default, and of the others about 12%."""
    random = np.random.default_rng(seed)
    score, is_blank = random.normal(size=rows), random.random(rows) < blank
    risk = np.where(is_blank, 0.46, 1 / (1 + np.exp(2.2 + 0.8 * score)))
    columns = {"income": random.normal(size=rows), "score": np.where(is_blank, np.nan, score)}
    return pd.DataFrame(columns).round(3).assign(label=np.where(random.random(rows) < risk, "yes", "no"))


TRAIN, NEW = loans(1200, 0), loans(3000, 1)
IS_BLANK = NEW["score"].isna()


@pytest.fixture(scope="module")
def model():
    return gdaserve.fit(TRAIN, target="label", name="loans")


def test_a_blank_gets_the_risk_of_the_blanks_and_is_named(model):
    risks = model.predict(NEW)["posterior_yes"]
    assert (risks[IS_BLANK].mean(), risks[~IS_BLANK].mean()) == pytest.approx((0.46, 0.12), abs=0.05)
    assert "A gap in 'score' is evidence: it is missing in" in str(model)
    assert model.card.informative_gaps["score"] == pytest.approx(
        TRAIN["score"].isna().groupby(TRAIN["label"]).mean().to_dict(), abs=1e-4
    )


def test_explain_names_it_and_a_single_case_is_like_its_row_in_a_file(model, tmp_path):
    model.save(tmp_path / "loans.json")
    at = int(IS_BLANK.argmax())
    with running(models=tmp_path) as client:
        in_file = answer(upload(client, "/predict", NEW, explain=True))["predictions"]
        body = {"instances": [[NEW["income"][at], None]], "explain": True}
        (alone,) = answer(client.post("/predict", json=body))["predictions"]
    assert [row.get("informative_gaps") == ["score"] for row in in_file] == IS_BLANK.tolist()
    assert (alone["missing"], alone["informative_gaps"], alone["atypical"]) == (["score"], ["score"], False)
    assert alone["contributions"]["score"] > 1
    assert alone["baseline"] + sum(alone["contributions"].values()) == pytest.approx(alone["log_odds"])
    assert in_file[at]["log_odds"] == pytest.approx(alone["log_odds"])
    assert model.predict(NEW[at : at + 1])["log_odds"].item() == pytest.approx(alone["log_odds"])


def test_a_column_that_is_empty_in_a_whole_file_is_just_not_measured(model):
    predictions = model.predict(NEW.assign(score=np.nan))
    assert predictions["posterior_yes"].mean() == pytest.approx((TRAIN["label"] == "yes").mean(), abs=0.03)
    assert "no value at all under 'score', so the model 'loans' did without" in predictions.attrs["notes"][0]
    evaluation = model.evaluate(NEW.assign(score=np.nan))
    assert abs(evaluation.calibration.intercept.value) < 0.25


def test_an_outage_of_the_column_is_refused_and_a_file_of_one_class_is_not(model):
    outage = NEW.assign(score=NEW["score"].where(NEW.index % 10 == 0))
    with pytest.raises(
        AtypicalError, match=r"'score' is missing in 9\d% of the rows, which counts as evidence"
    ):
        model.predict(outage)
    for _, rows in NEW.groupby("label"):
        assert not model.predict(rows).attrs["notes"]


def test_a_value_in_the_last_block_of_a_file_makes_the_gaps_before_it_evidence(model):
    long = pd.concat([NEW.assign(score=np.nan)] * 40 + [NEW[~IS_BLANK][:1]], ignore_index=True)
    risks = model.predict(long, allow_atypical=True)["posterior_yes"]
    assert risks[: len(NEW)][IS_BLANK].tolist() == model.predict(NEW)["posterior_yes"][IS_BLANK].tolist()
    assert risks[:-1].tolist() == risks[: len(NEW)].tolist() * 40


def test_it_can_be_turned_off_and_other_kinds_never_use_it(tmp_path):
    (tmp_path / "loans.csv").write_bytes(csv(TRAIN[:300]))
    command(
        "fit",
        tmp_path / "loans.csv",
        "--target",
        "label",
        "--informative-gaps",
        "false",
        "--out",
        tmp_path / "off.json",
    )
    for each in (gdaserve.load(tmp_path / "off.json"), gdaserve.fit(TRAIN, target="label", kind="lda")):
        assert each.card.informative_gaps is None
        assert each.predict(NEW)["posterior_yes"][IS_BLANK].mean() < 0.25


def test_a_mostly_missing_column_stays_if_its_gaps_are_evidence():
    table = loans(300, 0, blank=0.7).assign(
        other=lambda rows: rows["income"].sample(frac=0.3, random_state=0) ** 2
    )
    assert gdaserve.fit(table, target="label").card.training.left_out == {"other": "mostly missing"}
    assert gdaserve.fit(table, target="label", kind="lda").card.features == ["income"]
    kinds = gdaserve.compare(table, target="label").kinds
    assert kinds["auto"].metrics["auc"].value > kinds["lda"].metrics["auc"].value + 0.1


def test_the_scikit_learn_estimator_uses_them_too():
    estimator = GaussianClassifier().fit(TRAIN[["income", "score"]], TRAIN["label"])
    assert estimator.predict_proba(NEW[["income", "score"]])[IS_BLANK, 1].mean() == pytest.approx(
        0.46, abs=0.05
    )


def test_gaps_at_random_are_seldom_taken_for_evidence():
    random, y = np.random.default_rng(0), np.arange(300) % 3
    found = [informative_gaps(np.where(random.random((300, 20)) < 0.2, np.nan, 1), y) for _ in range(300)]
    assert np.mean(list(map(bool, found))) < 0.03
