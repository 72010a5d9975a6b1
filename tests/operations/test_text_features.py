"""Text as a feature, from the fit to every front."""

import json
import struct

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import gdaserve
from gdaserve.errors import InputError
from gdaserve.gaussian.fit.kinds import KINDS
from tests.apps import running
from tests.samples import answer, csv, refusal, upload


def study(rows=300, seed=0):
    random = np.random.default_rng(seed)
    ill = random.random(rows) < 0.4
    return pd.DataFrame(
        {
            "site": np.array(["north", "south", "west"])[random.binomial(2, 0.35 + 0.3 * ill)],
            "marker": random.normal(ill, 1),
            "smoker": random.random(rows) < 0.3 + 0.3 * ill,
            "stage": random.binomial(2, 0.4 + 0.2 * ill) + 1,
            "outcome": np.where(ill, "ill", "healthy"),
        }
    )


STUDY = study()
ROWS = study(8, seed=1).drop(columns="outcome")
TOWNS = STUDY.assign(town=["Avon", "Bath"] * 140 + [f"Hamlet{at // 2}" for at in range(20)])


@pytest.fixture(scope="module")
def model():
    return gdaserve.fit(STUDY, target="outcome", kind="lda", categorical="stage", na_values="-999,UNK")


@pytest.fixture(scope="module")
def client(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    model.save(folder / "study.json")
    gdaserve.fit(TOWNS, target="outcome", kind="qda").save(folder / "towns.json")
    with running(models=folder, default="study") as client:
        yield client


def odds(response):
    return [each["log_odds"] for each in answer(response)["predictions"]]


def test_a_text_is_its_dummies(model):
    def dummies(table):
        return pd.get_dummies(table[ROWS.columns], columns=["site", "stage"], drop_first=True).astype(float)

    theirs = LinearDiscriminantAnalysis().fit(dummies(STUDY), STUDY["outcome"])
    np.testing.assert_allclose(
        model.predict(STUDY)["log_odds"], theirs.decision_function(dummies(STUDY)), atol=0.05
    )
    plain = gdaserve.fit(dummies(STUDY).assign(outcome=STUDY["outcome"]), target="outcome", kind="lda")
    np.testing.assert_allclose(
        model.predict(STUDY)["log_odds"], plain.predict(dummies(STUDY))["log_odds"], atol=1e-9
    )
    assert model.card.levels == {
        "site": ["north", "south", "west"],
        "smoker": ["False", "True"],
        "stage": ["1", "2", "3"],
    }


def test_a_categorical_of_numbers_is_text():
    assert (
        "stage" in gdaserve.fit(STUDY.astype({"stage": "category"}), target="outcome", kind="lda").card.levels
    )


@pytest.mark.parametrize("times", [1, 100])
def test_every_route_takes_the_values_themselves(client, model, times):
    rows = pd.concat([ROWS] * times, ignore_index=True)
    expected = list(model.predict(rows)["log_odds"])
    respelled = rows.assign(
        site=" " + rows["site"].str.upper(),
        smoker=rows["smoker"].astype(str).str.upper(),
        stage=rows["stage"] * 1.0,
    )
    for table in (rows, respelled):
        for orient in ("records", "values"):
            instances = json.loads(table.to_json(orient=orient, double_precision=15))
            assert odds(client.post("/predict", json={"instances": instances})) == pytest.approx(expected)
        for content in (csv(table), csv(table, header=False), table.to_parquet()):
            assert odds(upload(client, "/predict", content, allow_atypical=True)) == pytest.approx(expected)
    types = {"site": "BYTES", "marker": "FP64", "smoker": "BOOL", "stage": "INT64"}
    inputs = [
        {"name": name, "datatype": types[name], "shape": [len(rows)], "data": rows[name].tolist()}
        for name in rows
    ]
    assert (
        answer(client.post("/v2/models/study/infer", json={"inputs": inputs}))["outputs"][2]["data"]
        == expected
    )


def test_binary_tensors_of_text_and_booleans(client, model):
    blobs = {
        ("site", "BYTES"): b"".join(struct.pack("<I", len(site)) + site.encode() for site in ROWS["site"]),
        ("marker", "FP64"): ROWS["marker"].to_numpy().tobytes(),
        ("smoker", "BOOL"): ROWS["smoker"].to_numpy().tobytes(),
        ("stage", "UINT8"): ROWS["stage"].to_numpy("u1").tobytes(),
    }

    def post(rows):
        inputs = [
            {"name": name, "datatype": kind, "shape": [rows], "parameters": {"binary_data_size": len(blob)}}
            for (name, kind), blob in blobs.items()
        ]
        head = json.dumps({"inputs": inputs}).encode()
        headers = {"inference-header-content-length": str(len(head))}
        return client.post("/v2/models/study/infer", content=head + b"".join(blobs.values()), headers=headers)

    assert answer(post(8))["outputs"][2]["data"] == list(model.predict(ROWS)["log_odds"])
    assert post(7).status_code == post(9).status_code == 400


@pytest.mark.parametrize("gap", [None, "", "NA", "unk", -999])
def test_a_missing_text_is_marginalised(client, gap):
    without = gdaserve.fit(STUDY, target="outcome", kind="lda", categorical="stage", exclude="site").predict(
        ROWS
    )
    rows = ROWS.assign(site=gap)
    for response in (
        client.post("/predict", json={"instances": rows.to_dict("records")}),
        upload(client, "/predict", rows),
    ):
        assert odds(response) == pytest.approx(list(without["log_odds"]))
        assert answer(response)["predictions"][0]["missing"] == ["site"]


@pytest.mark.parametrize("gap", ["UNK", -999])
def test_the_model_remembers_its_missing_values(client, gap):
    rows = ROWS.assign(marker=gap)
    for response in (
        client.post("/predict", json={"instances": rows.to_dict("records")}),
        upload(client, "/predict", rows),
    ):
        assert answer(response)["predictions"][0]["missing"] == ["marker"]


def test_an_unknown_value_is_refused_with_the_known_ones(client):
    rows = ROWS.assign(site=["north"] * 7 + ["east"])
    cause = "'site' is 'east', but the model knows only 'north', 'south' and 'west'."
    assert f"Line 9: {cause}" in refusal(upload(client, "/predict", rows))
    assert f"instances[7]: {cause}" in refusal(
        client.post("/predict", json={"instances": rows.to_dict("records")})
    )
    assert "'marker' is the text" in refusal(
        client.post("/predict", json={"instances": [["north", "high", True, 1]]})
    )


@pytest.mark.parametrize("kind", KINDS)
def test_contributions_belong_to_the_columns_and_add_up(kind):
    result = gdaserve.fit(STUDY, target="outcome", kind=kind).predict(
        ROWS.assign(smoker=[None, True] * 4), explain=True
    )
    shares = result.filter(like="contribution_")
    assert list(shares) == [f"contribution_{name}" for name in ROWS]
    np.testing.assert_allclose(shares.sum(axis=1) + result["baseline"], result["log_odds"], atol=1e-9)


def test_the_schema_lists_the_values_and_its_examples_run(client):
    document = answer(client.get("/openapi.json"))
    assert '"enum": ["north", "south", "west"]' in json.dumps(document["components"]["schemas"])
    for path in ("/predict", "/v2/models/{name}/infer"):
        for example in document["paths"][path]["post"]["requestBody"]["content"]["application/json"][
            "examples"
        ].values():
            answer(client.post(path.format(name="study"), json=example["value"]))
    assert answer(client.get("/models/towns/plane"))["y"]["feature"] == "stage"


@pytest.mark.parametrize("kind", ["lda", "qda"])
@pytest.mark.parametrize("rare_rows", [1, 20])
def test_rare_values_are_pooled_and_never_stored(tmp_path, kind, rare_rows):
    model = gdaserve.fit(TOWNS[: 280 + rare_rows], target="outcome", kind=kind)
    model.save(tmp_path / "m.json")
    assert "Hamlet" not in (tmp_path / "m.json").read_text() + str(model)
    assert (model.card.levels["town"], model.card.pooled) == (["Avon", "Bath"], ["town"])
    rare, unseen = (model.predict(ROWS.assign(town=town)) for town in ("Hamlet0", "Elsewhere"))
    assert rare.equals(unseen)
    assert "'town' in 8 rows" in unseen.attrs["notes"][0]


def test_the_answer_says_what_was_pooled(client):
    body = {"model": "towns", "instances": ROWS.assign(town=["Elsewhere", "avon"] * 4).to_dict("records")}
    assert [each.get("pooled") for each in answer(client.post("/predict", json=body))["predictions"]] == [
        ["town"],
        None,
    ] * 4
    assert "'town' in 4 rows" in client.post("/predict?format=csv", json=body).headers["x-notes"]


def test_a_value_of_one_subject_is_rare_however_many_visits():
    table = STUDY.assign(patient_id=np.arange(300) // 6, job=["astronaut"] * 6 + ["clerk", "nurse"] * 147)
    assert gdaserve.fit(table, target="outcome", kind="lda").card.levels["job"] == ["clerk", "nurse"]


@pytest.mark.parametrize("values", [["0", "1", "2", "3+"], ["<30", "30-60", ">60"], ["", "", "x", "y", "x"]])
def test_categories_that_start_like_numbers_or_gaps(values):
    column = sorted(values * (300 // len(values)))
    assert "group" in gdaserve.fit(STUDY.assign(group=column), target="outcome", kind="lda").card.levels


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["<0.5"] * 5, "detection limit"),
        (["<0.5"] * 240, "detection limit"),
        (["ND"] * 240, "'ND' on row"),
        (["1.2.3", "l.5"], "'1.2.3' on row"),
    ],
)
@pytest.mark.parametrize("step", [1, -1])
def test_numbers_never_turn_into_categories(cells, cause, step):
    column = [*cells, *STUDY["marker"].round(2).astype(str)][:300][::step]
    with pytest.raises(InputError, match=cause):
        gdaserve.fit(STUDY.assign(marker=column), target="outcome", kind="lda")


def test_a_score_with_a_word_for_its_gaps_is_no_category():
    with pytest.raises(InputError, match=r"'unknown'.*na_values"):
        gdaserve.fit(STUDY.assign(score=[*range(9), "unknown"] * 30), target="outcome", kind="lda")


def test_one_long_remark_is_only_a_rare_value():
    remarks = ["none", "seen"] * 149 + ["none", "x " * 600]
    assert gdaserve.fit(STUDY.assign(remark=remarks), target="outcome", kind="lda").card.pooled == ["remark"]
