"""AUCs, DeLong's intervals and tests, partial areas and thresholds against pROC."""

import pytest

from gdaserve.metrics.auc import compare
from gdaserve.metrics.ranking import rank
from tests.metrics.cases import curve_of, limits
from tests.reference.fitted import CASES, MODELS, expected, model, split


def outcomes(case):
    return (split(case)[1].iloc[:, 0] == expected(case)["positive"]).to_numpy()


def model_scores(case, kind):
    fitted = model(case, kind)
    return fitted.log_odds(split(case)[1])[:, fitted.positive]


def column_scores(case, name):
    sign = 1 if expected(case)["columns"][name]["direction"] == "higher" else -1
    return sign * split(case)[1][name].to_numpy(dtype=float)


def assert_same_curve(ranking, scale_of, theirs):
    ours = curve_of(ranking, scale_of=scale_of)
    other = curve_of(ranking, scale_of=scale_of, confidence=0.8, specificity_range=(0.35, 0.85))
    for result, auc, partial in (ours, "auc", "partial"), (other, "auc_80", "partial_inner"):
        assert limits(result["auc"]) == pytest.approx(theirs[auc], abs=1e-12)
        raw, standardised = theirs[partial]
        assert result["partial_auc"]["value"] == pytest.approx(raw, abs=1e-12)
        if standardised is None:  # pROC gives none below the diagonal
            assert result["partial_auc"]["standardised"] < 0.5
        else:
            assert result["partial_auc"]["standardised"] == pytest.approx(standardised, abs=1e-12)

    best = max(theirs["best"], key=lambda point: point["specificity"])
    found = {key: ours["best"][key] for key in best}
    found["threshold"] = ours["best"].get("threshold_log_odds", found["threshold"])
    if best["threshold"] is None:  # pROC's is infinite where ours is the outermost score
        best = {**best, "threshold": ours["points"]["threshold"][0]}
    assert found == pytest.approx(best, rel=1e-8)
    return ours


@pytest.mark.parametrize(("case", "kind"), MODELS)
def test_curves_of_models(case, kind):
    assert_same_curve(rank(model_scores(case, kind), outcomes(case)), "log-odds", expected(case)[kind]["roc"])


@pytest.mark.parametrize("case", CASES)
def test_curves_of_columns(case):
    for name, theirs in expected(case)["columns"].items():
        ours = assert_same_curve(rank(column_scores(case, name), outcomes(case)), theirs["direction"], theirs)
        assert sorted(ours["points"]["threshold"][1:-1]) == pytest.approx(theirs["thresholds"], abs=1e-12)


@pytest.mark.parametrize("case", CASES)
def test_paired_tests(case):
    for key, scores in {
        "qda_against_lda": [model_scores(case, "qda"), model_scores(case, "lda")],
        "first_against_second": [column_scores(case, name) for name in expected(case)["columns"]],
    }.items():
        (ours,), theirs = compare("ab", scores, outcomes(case), 0.95), expected(case)[key]
        assert {name: ours[name] for name in theirs} == pytest.approx(theirs, rel=1e-10, abs=1e-15)


@pytest.mark.parametrize(("case", "kind"), [pair for pair in MODELS if len(expected(pair[0])["classes"]) > 2])
def test_hand_and_till(case, kind):
    ours = model(case, kind).assess(split(case)[1], positive=None)["metrics"]
    assert ours["auc"]["value"] == pytest.approx(expected(case)[kind]["hand_till"], abs=1e-12)
