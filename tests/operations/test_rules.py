"""A model's own decision rule, on every front."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from scipy.stats import norm

import gdaserve
from gdaserve.cli.main import main
from gdaserve.errors import GdaserveError
from gdaserve.gaussian.decisions import Goal, choose_cut, leave_one_out_cuts
from tests.apps import running
from tests.samples import TEST, TEST_PATH, THREE, TRAIN, TRAIN_PATH, answer, blobs, frame_of, upload

RULES = [
    {"threshold": 0.1},
    {"threshold_log_odds": -2.5},
    {"costs": {"B": 1, "M": 9}},
    {"min_sensitivity": 0.97},
]


def fit(**settings):
    return gdaserve.fit(TRAIN, target="diagnosis", kind="lda", features=THREE, **settings)


@pytest.mark.parametrize("rule", RULES)
def test_every_front_decides_by_it_and_names_it(tmp_path, capfd, rule):
    fit(**rule).save(path := tmp_path / "m.json")
    decision = gdaserve.load(path).card.decision.model_dump()
    assert decision.items() >= (rule | {"source": "model"}).items()
    given = {"threshold_log_odds": decision["threshold_log_odds"]} if "min_sensitivity" in rule else rule
    expected, plain = list(fit().predict(TEST, **given)["class"]), list(fit().predict(TEST)["class"])
    assert expected != plain
    assert list(gdaserve.load(path).predict(TEST)["class"]) == expected
    assert main(["predict", str(TEST_PATH), "--model", str(path), "--out", str(tmp_path / "p.csv")]) == 0
    assert (list(pd.read_csv(tmp_path / "p.csv")["class"]), "Decision: " in capfd.readouterr().err) == (
        expected,
        True,
    )
    rows = TEST[THREE].to_numpy().tolist()
    with running(models=tmp_path) as client:
        result = answer(client.post("/predict", json={"instances": rows}))
        assert ([each["class"] for each in result["predictions"]], result["decision"]) == (expected, decision)
        as_csv = upload(client, "/predict", TEST, format="csv")
        assert (list(frame_of(as_csv)["class"]), json.loads(as_csv.headers["x-decision"])) == (
            expected,
            decision,
        )
        tensor = {"name": "x", "datatype": "FP64", "shape": [len(rows), 3], "data": rows}
        assert (
            answer(client.post("/v2/models/m/infer", json={"inputs": [tensor]}))["outputs"][0]["data"]
            == expected
        )
        judged = answer(upload(client, "/evaluate", TEST))
        assert (sum(judged["confusion"]["counts"][1]), judged["basis"]["decision"]) == (
            expected.count("M"),
            decision,
        )
        overridden = answer(upload(client, "/predict", TEST, threshold=0.5))
        assert ([each["class"] for each in overridden["predictions"]], overridden["decision"]["source"]) == (
            plain,
            "request",
        )


@pytest.mark.parametrize(
    "options", [{"priors": "equal"}, {"positive": "B"}, {"positive": "B", "priors": "B:0.99,M:0.01"}]
)
def test_a_chosen_cut_decides_the_same_under_other_priors_or_positive(options):
    model = fit(min_sensitivity=0.97)
    assert model.predict(TEST, **options)["class"].equals(model.predict(TEST)["class"])


@pytest.mark.parametrize("name", ["min_sensitivity", "min_specificity"])
@pytest.mark.parametrize(("cases", "share"), [(19, 0.9), (33, 0.85), (200, 0.95)])
def test_the_goal_is_met_on_new_rows_on_average(name, cases, share):
    random, goal = np.random.default_rng(0), Goal(name, share)
    positive = np.arange(2 * cases) < cases
    cuts = np.array([choose_cut(random.normal(positive), positive, None, goal) for _ in range(2000)])
    achieved = norm.sf(cuts - 1) if name == "min_sensitivity" else norm.cdf(cuts)
    assert share - 0.004 < achieved.mean() < share + 1 / (cases + 1) + 0.004


def test_with_repeated_rows_the_subjects_count():
    random, subjects, goal = np.random.default_rng(0), np.arange(200) // 5, Goal("min_sensitivity", 0.9)
    positive = subjects < 20
    cuts = [
        choose_cut(random.normal(size=40)[subjects] + positive, positive, subjects, goal) for _ in range(2000)
    ]
    assert norm.sf(np.array(cuts) - 1).mean() == pytest.approx(19 / 21, abs=0.006)


def test_a_row_has_no_say_in_the_cut_that_judges_it():
    scores, positive = np.arange(40.0), np.arange(40) >= 20
    cuts = leave_one_out_cuts(scores, positive, None, Goal("min_sensitivity", 0.99))
    assert list(np.flatnonzero(positive & (scores <= cuts))) == [20]


def test_the_validation_describes_the_stored_cut():
    random, goal, positive = np.random.default_rng(0), Goal("min_sensitivity", 0.9), np.arange(220) < 20
    said, true = [], []
    for scores in random.normal(1.5 * positive, size=(1000, 220)):
        called, cut = (
            scores > leave_one_out_cuts(scores, positive, None, goal),
            choose_cut(scores, positive, None, goal),
        )
        said.append([called[positive].mean(), called[~positive].mean()])
        true.append(norm.sf([cut - 1.5, cut]))
    assert np.mean(said, axis=0) == pytest.approx(np.mean(true, axis=0), abs=0.01)


def test_ties_do_not_turn_the_auc_of_a_checklist_round():
    table = pd.DataFrame(
        {"smoker": np.repeat([True, False, True, False], [30, 29, 44, 86]), "low": np.arange(189) < 59}
    )
    model = gdaserve.fit(table, target="low", kind="lda")
    assert model.card.validation.metrics["auc"].value == pytest.approx(
        model.evaluate(table).metrics["auc"].value, abs=0.005
    )


@pytest.mark.parametrize("rule", RULES)
def test_the_plane_is_drawn_by_the_rule(tmp_path, rule):
    (model := fit(**rule)).save(tmp_path / "m.json")
    with running(models=tmp_path) as client:
        (ring,) = answer(client.get("/models/m/plane"))["classes"]["M"]["region"]
    points = TEST[THREE].assign(smoothness_mean=None).query("9 < radius_mean < 22 and 12 < texture_mean < 28")
    assert list(Path(ring).contains_points(points[THREE[:2]])) == list(model.predict(points)["class"] == "M")


def test_too_few_cases_are_said_to_be():
    few = gdaserve.fit(blobs(2, rows=12), target="label", kind="lda", min_sensitivity=0.95)
    assert "chosen for a sensitivity of 0.923" in few.evaluate(blobs(2)).to_html()
    notes = gdaserve.fit(
        blobs(2, rows=12), target="label", kind="lda", min_sensitivity=0.95
    ).card.training.notes
    assert "12 cases are too few to promise a sensitivity of 0.95" in notes[-1]


@pytest.mark.parametrize("settings", [{"kind": "lda"}, {"kind": "rda"}, {"kind": "lda", "select": 2}])
def test_the_held_out_predictions_are_those_of_the_validation(tmp_path, settings):
    model = gdaserve.fit(
        TRAIN_PATH, target="diagnosis", min_sensitivity=0.97, scores=tmp_path / "s.csv", **settings
    )
    scores, validation = pd.read_csv(tmp_path / "s.csv"), model.card.validation
    assert (list(scores["line"]), list(scores["label"])) == (list(TRAIN.index + 2), list(TRAIN["diagnosis"]))
    assert pd.crosstab(scores["class"], scores["label"]).to_numpy().tolist() == validation.confusion.counts
    assert validation.metrics["sensitivity"].value == pytest.approx(0.97, abs=0.015)
    folds = len(TRAIN) if validation.method == "leave-one-out" else int(validation.method.partition("-")[0])
    assert scores["fold"].nunique() == folds


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fit(threshold=0.2, min_sensitivity=0.9), "exclude each other"),
        (lambda: fit(costs={"M": 2}), "no value for 'B'"),
        (lambda: gdaserve.fit(blobs(), target="label", kind="lda", threshold=0.2), "class of interest"),
        (
            lambda: gdaserve.fit(blobs(), target="label", kind="lda", threshold=0.2, positive="c0").predict(
                blobs(), positive="c1"
            ),
            "own positive class",
        ),
        (lambda: gdaserve.fit(TRAIN_PATH, target="diagnosis", scores=TRAIN_PATH), "which this fit needs"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(GdaserveError, match=cause):
        call()


def test_the_report_stands_alone_and_opens_with_the_cases(tmp_path):
    fit(threshold=0.1, description="For <b>screening</b>.").save(tmp_path / "m.json")
    table = TEST.rename(columns={"radius_mean": "r"})
    with running(models=tmp_path) as client:
        report = upload(client, "/evaluate", table, format="html", columns="r:radius_mean").text
        swapped = upload(client, "/evaluate", TEST, format="text", labels="B:M,M:B").text
    body = report.partition("</h1>")[2].replace("&#39;", "'")
    assert body.lstrip().startswith('<p class="verdict">Found 37 of 39 cases')
    parts = [
        "For &lt;b&gt;screening",
        "lda",
        "'texture_mean'",
        "455 rows",
        "table.csv",
        "'r' as 'radius_mean'",
        "Date",
    ]
    assert [part for part in [*parts, "above 0.1 (log-odds of -2.197)"] if part not in body] == []
    assert [
        part for part in ("Recommended threshold", ">Precision<", "Always answering") if part in body
    ] == []
    assert "labels are swapped" in " ".join(swapped.splitlines()[:4])


def test_reports_have_the_subgroups():
    table = TEST.assign(site=(["<a>", "b"] * 56) + [None, None])
    result = fit(threshold=0.2).evaluate(table, by="site")
    area = f"{result.subgroups['b'].metrics['auc'].value:.3f} ("
    for report in (str(result), result.to_html()):
        assert [part for part in ("Subgroups", area, "DeLong", "2 rows") if part not in report] == []
    assert "<a>" not in result.to_html()
    assert "where 'site' is 'b': AUC" in str(fit().roc(table, by="site", bands=True))
