import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

from gdaserve.operations.schemas import Evaluation
from tests.samples import ALL, FEATURES, TEST, THREE, TRAIN, answer, blobs, csv, refusal, table_of, upload

QDA = (71, 4, 5, 34)


def evaluate(client, table, **options):
    response = upload(client, "/evaluate", table, **options)
    assert response.status_code == 200, response.text
    return TypeAdapter(Evaluation).validate_json(response.content, strict=True, extra="forbid")


def relabelled(**labels):
    return TEST.assign(diagnosis=TEST["diagnosis"].map(labels))


def test_every_row_is_accounted_for(client):
    table = TEST.copy()
    table.loc[[0, 5], "diagnosis"] = None, "NA"
    table.loc[7, THREE] = np.nan
    table.loc[[8, 9], "texture_mean"] = np.nan
    result = evaluate(client, table)
    assert result["rows"] | {"atypical": 0} == {"used": 111, "incomplete": 2, "skipped": 3, "atypical": 0}
    assert sum(table_of(result)) == 111
    assert "lines 2 and 7" in result["notes"][0]
    assert "line 9" in result["notes"][1]
    assert "No row can be used" in refusal(upload(client, "/evaluate", TEST.assign(diagnosis="?")))


def test_labels_match_by_spelling_and_codes_are_never_guessed(client, own):
    assert table_of(evaluate(client, relabelled(B=" benign", M="Malignant"))) == QDA
    response = upload(client, "/evaluate", relabelled(B=1, M=0))
    assert "labels=0:CLASS,1:CLASS" in refusal(response)
    assert (response.json()["labels"], response.json()["classes"]) == (["0", "1"], ["B", "M"])
    assert table_of(evaluate(client, relabelled(B=1.0, M=0.0), labels="0:M,1:B")) == QDA
    assert table_of(evaluate(own, b"x,label\n-1,0.0\n1,1.0\n", model="tiny")) == (1, 0, 0, 1)


def test_columns_can_be_mapped(client):
    table = TEST.rename(columns={"radius_mean": "V1", "diagnosis": "Class"})
    response = upload(client, "/evaluate", table)
    refusal(response)
    assert set(response.json()["missing"]) == {"radius_mean", "diagnosis"}
    assert table_of(evaluate(client, table, columns="V1:radius_mean", target="Class")) == QDA


def test_one_mapping_of_all_columns_serves_every_model_and_route(client):
    table = TEST.set_axis([f"V{at}" for at in range(31)], axis=1)
    columns = ",".join(f"V{at}:{name}" for at, name in enumerate(TEST.columns))
    assert table_of(evaluate(client, table, columns=columns)) == QDA
    assert len(answer(upload(client, "/predict", table, columns=columns))["predictions"]) == 114
    assert "'area_maen'" in refusal(upload(client, "/predict", TEST, columns="area_se:area_maen"))
    assert "'radius_mean'" in refusal(upload(client, "/predict", TEST, columns="radius_mean:area_mean"))
    assert "'radius_mean'" in refusal(
        upload(client, "/predict", csv(TEST, header=False), columns="2:area_mean")
    )


def test_a_class_that_sounds_like_a_summary_may_come_last(client):
    table = TEST.assign(diagnosis=[*TEST["diagnosis"][:-1], "Average"])
    assert "Average" in refusal(upload(client, "/evaluate", table))
    assert evaluate(client, table, labels="Average:B")["rows"]["used"] == 114


def test_one_class_still_gives_a_whole_table(client):
    table = TEST[TEST["diagnosis"] == "M"].nlargest(10, "radius_mean")
    for options in ({}, {"score": "radius_mean", "threshold": 1}):
        result = evaluate(client, table, **options)
        assert result["confusion"]["counts"] == [[0, 0], [0, 10]]
        assert result["metrics"]["specificity"]["value"] is None
        assert result["metrics"]["specificity"]["reason"]
    assert "Every row is 'M'" in refusal(upload(client, "/roc", table))
    assert "<html" in upload(client, "/evaluate", table, format="html").text


@pytest.mark.parametrize("model", ["qda", "lda", "qda-full", "auto"])
@pytest.mark.parametrize("route", ["/predict", "/evaluate", "/roc"])
def test_a_file_that_fits_no_class_is_refused(client, route, model):
    wrong_unit = TEST.assign(smoothness_mean=TEST["smoothness_mean"] * 100)
    detail = refusal(upload(client, route, wrong_unit, model=model))
    assert "Furthest off: 'smoothness_mean' is typically 9." in detail
    assert "0.09" in detail
    allowed = answer(upload(client, route, wrong_unit, model=model, allow_atypical=True))
    assert allowed["rows"]["atypical"] == 114
    assert "fit no class" in allowed["notes"][-1] + allowed["notes"][0]
    standardised = TEST.assign(**((TEST[FEATURES] - TEST[FEATURES].mean()) / TEST[FEATURES].std()))
    assert "fit no class" in refusal(upload(client, route, standardised, model=model))


def test_the_training_data_is_noticed_but_no_single_row_of_it(client):
    def noticed(table):
        return any("training data" in note for note in evaluate(client, table)["notes"])

    assert noticed(TRAIN.sample(frac=1, random_state=0))
    assert all(map(noticed, [TRAIN[:454], ALL[114:]]))
    assert not any(map(noticed, [TEST, TRAIN[:1], TRAIN[:19], ALL[454:]]))


def test_a_score_at_the_threshold_is_negative_in_either_direction(client):
    table = b"s,y\n1,no\n2,no\n3,yes\n"
    options = {"score": "s", "target": "y", "positive": "yes", "threshold": 2}
    assert table_of(evaluate(client, table, **options)) == (2, 0, 0, 1)
    lower = evaluate(client, table, direction="lower", **options)
    assert table_of(lower) == (1, 1, 1, 0)
    assert "the direction 'higher'" in lower["notes"][-1]


def test_without_a_model_the_target_and_the_positive_class_are_asked_for(client, own):
    table = b"s,y\n1,0\n2,1\n"
    assert "'s' and 'y'. Name the label column with the option 'target'" in refusal(
        upload(client, "/evaluate", table, score="s", threshold=1)
    )
    assert "'s' and 'y'. Name the label column with the option 'target'" in refusal(
        upload(own, "/roc", table, score="s")
    )
    assert "'0' and '1'. Name one with the option 'positive'" in refusal(
        upload(client, "/roc", table, score="s", target="y")
    )
    mapped = evaluate(client, table, score="s", threshold=1, target="y", labels="0:B,1:M")
    assert (mapped["positive"], table_of(mapped)) == ("M", (1, 0, 0, 1))


def test_ready_made_predictions(client):
    guesses = [row["class"] for row in answer(upload(client, "/predict", TEST))["predictions"]]
    table = TEST[["diagnosis"]].assign(guess=pd.Series(guesses).str.lower())
    result = evaluate(client, table, predicted="guess")
    assert (result["model"], table_of(result)) == (None, QDA)
    assert result["metrics"]["auc"]["value"] is None
    coded = table.assign(guess=(table["guess"] == "m").astype(int))
    assert "labels=" in refusal(upload(client, "/evaluate", coded, predicted="guess"))
    assert table_of(evaluate(client, coded, predicted="guess", labels="0:B,1:M")) == QDA
    spelled = b"y,p\nyes,yes\nno,n\n"
    assert "'n'" in refusal(upload(client, "/evaluate", spelled, predicted="p", target="y", positive="yes"))
    three = evaluate(client, b"y,p\na,a\nb,c\nc,b\n", predicted="p", target="y")
    assert three["confusion"]["counts"] == [[1, 0, 0], [0, 0, 1], [0, 1, 0]]


def test_several_classes(own):
    table = blobs()[3:]
    result = evaluate(own, table, model="three")
    guesses = [row["class"] for row in answer(upload(own, "/predict", table, model="three"))["predictions"]]
    assert (
        result["confusion"]["counts"]
        == pd.crosstab(np.array(guesses), table["label"].to_numpy()).to_numpy().tolist()
    )
    one = evaluate(own, table, model="three", positive="c1")
    assert one["metrics"]["sensitivity"] == result["by_class"]["c1"]["sensitivity"]
    column = evaluate(own, table, score="a0", threshold=0, target="label", positive="c1")
    assert column["confusion"]["classes"] == ["not c1", "c1"]
    assert column["confusion"]["tp"] == ((table["label"] == "c1") & (table["a0"] > 0)).sum()


@pytest.mark.parametrize(("format_", "media_type"), [("text", "text/plain"), ("html", "text/html")])
def test_reports(client, own, format_, media_type):
    response = upload(client, "/evaluate", TEST, format=format_)
    assert response.headers["content-type"].startswith(media_type)
    assert "Sensitivity" in response.text
    assert "c2" in upload(own, "/evaluate", blobs(), model="three", format=format_).text


def test_labels_that_are_the_wrong_way_round_get_a_note(client, own):
    assert "Check the labels" in evaluate(client, relabelled(M="B", B="M"))["notes"][-1]
    assert evaluate(client, TEST)["notes"] == []
    swapped = blobs().replace({"c0": "c1", "c1": "c0"})
    assert "below 0.5 for 'c0' and 'c1'" in " ".join(evaluate(own, swapped, model="three")["notes"])
    assert "below 0.5" not in " ".join(evaluate(own, blobs(), model="three")["notes"])
