import gzip
import json
import math
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import TypeAdapter

from gdaserve.models.file import save_model
from gdaserve.operations.schemas import PredictResponse
from tests.apps import running
from tests.samples import (
    ALL,
    FEATURES,
    FIRST,
    TEST,
    THREE,
    alike,
    answer,
    blobs,
    csv,
    fitted,
    frame_of,
    refusal,
    upload,
)

ROW = list(FIRST.values())
JSON = {"content-type": "application/json"}


def predictions(client, instances, **options):
    return answer(client.post("/predict", json={"instances": instances} | options))["predictions"]


def test_every_road_gives_the_very_same_numbers(client):
    table = ALL[FEATURES]
    arrays = predictions(client, table.to_numpy().tolist(), model="qda-full")
    shuffled = table[FEATURES[::-1]]
    assert predictions(client, shuffled.to_dict("records"), model="qda-full") == arrays
    assert answer(upload(client, "/predict", shuffled, model="qda-full"))["predictions"] == arrays
    assert answer(client.post("/predict?model=qda-full", content=csv(table)))["predictions"] == arrays
    assert [
        predictions(client, [row], model="qda-full")[0] for row in table[:30].to_numpy().tolist()
    ] == alike(arrays[:30])
    as_csv = frame_of(upload(client, "/predict", table, model="qda-full", format="csv"))
    assert list(map(float, as_csv["posterior_M"])) == [row["posteriors"]["M"] for row in arrays]


def test_long_lists_keep_their_order_and_ids(client):
    rows = [row | {"id": f"{at}}},{{"} for at, row in enumerate(ALL[THREE].to_dict("records") * 40)]
    result = predictions(client, rows)
    assert [row.pop("id") for row in result] == [row["id"] for row in rows]
    assert result == predictions(client, ALL[THREE].to_numpy().tolist()) * 40


@pytest.mark.parametrize("model", ["lda", "auto"])
def test_answers_follow_the_schema_and_reasons_add_up(client, model):
    table = TEST.assign(id=range(len(TEST)), texture_mean=TEST["texture_mean"].mask(TEST.index % 3 == 0))
    response = upload(client, "/predict", table, model=model, explain=True)
    result = TypeAdapter(PredictResponse).validate_json(response.content, strict=True, extra="forbid")
    assert result["rows"]["incomplete"] == 38
    for row in result["predictions"]:
        assert row["baseline"] + sum(row["contributions"].values()) == pytest.approx(row["log_odds"])
        assert ("discriminants" in row) == (model == "lda")


def test_decisions_change_the_class_and_never_the_posteriors(client):
    (plain,) = predictions(client, [ROW])
    for options in (
        {"threshold": plain["posteriors"]["M"]},
        {"threshold_log_odds": plain["log_odds"]},
        {"costs": "B:100000,M:1"},
    ):
        assert predictions(client, [ROW], **options) == [plain | {"class": "B"}]
    assert predictions(client, [ROW], positive="benign") == [plain | {"log_odds": -plain["log_odds"]}]


def test_a_tie_goes_against_the_positive_class(own):
    assert predictions(own, [[0]], model="tiny")[0]["class"] == "0"
    assert predictions(own, [[0]], model="tiny", positive=0)[0]["class"] == "1"


def test_nothing_in_gives_nothing_out(client):
    assert predictions(client, []) == []
    assert "row" in refusal(upload(client, "/predict", TEST[:0]))
    assert "empty" in refusal(client.post("/predict"))


@pytest.mark.parametrize("explain", [False, True])
def test_a_row_with_no_feature_has_no_class_in_any_format(client, explain):
    rows = [dict.fromkeys(THREE) | {"id": 7}, FIRST]
    nothing, other = predictions(client, rows, explain=explain)
    assert nothing == dict.fromkeys(["class", "posteriors", "log_odds"]) | {
        "id": 7,
        "atypical": False,
        "missing": THREE,
    }
    assert [other] == predictions(client, [FIRST], explain=explain)
    table = frame_of(client.post("/predict?format=csv", json={"instances": rows, "explain": explain}))
    assert set(table.drop(columns=["id", "atypical", "missing"]).iloc[0]) == {""}
    assert table["class"][1] == "M"


def test_an_empty_row_of_a_file_keeps_its_place(client):
    table = TEST[THREE].copy()
    table.loc[[0, 3]] = None
    result = answer(upload(client, "/predict", table))
    expected = [row["class"] for row in answer(upload(client, "/predict", TEST))["predictions"]]
    expected[0] = expected[3] = None
    assert [row["class"] for row in result["predictions"]] == expected
    assert (result["rows"]["used"], result["rows"]["skipped"], result["rows"]["incomplete"]) == (112, 2, 0)


def test_an_empty_column_was_not_measured(client):
    result = answer(
        upload(client, "/predict", b"radius_mean,texture_mean,smoothness_mean\n20.29,NA,0.1003\n")
    )
    assert result["predictions"] == predictions(client, [FIRST | {"texture_mean": None}])
    notes = answer(upload(client, "/evaluate", TEST.assign(texture_mean=None)))["notes"]
    assert "no value at all under 'texture_mean'" in notes[-1]


def test_an_option_with_a_bracket_may_follow_many_rows(tmp_path):
    save_model(fitted(tmp_path, blobs(2, 1).replace({"c0": "(0,5]", "c1": "(5,9]"})), tmp_path / "mine.json")
    with running(models=tmp_path) as client:
        assert len(predictions(client, [[1]] * 250_000, positive="(0,5]")) == 250_000


def test_a_code_page_is_named_and_never_guessed(client):
    file = csv(TEST[:2].assign(id=["Łódź", "b"])).decode().encode("cp1250")
    assert "encoding=cp1252" in refusal(upload(client, "/predict", file))
    assert answer(upload(client, "/predict", file, encoding="cp1250"))["predictions"][0]["id"] == "Łódź"
    for name in ("klingon", "base64", "rot13"):
        assert "'encoding'" in refusal(upload(client, "/predict", file, encoding=name))


@pytest.mark.parametrize("before", [0, 30_000])
@pytest.mark.parametrize(
    ("instance", "status", "cause"),
    [
        (b"[1,2]", 422, "has 2 values"),
        (b"[1,2],[1,2,3,4]", 422, "has 2 values"),
        (b"[1,2,[3]]", 422, "'smoothness_mean' is an array"),
        (b"[1,true,3]", 422, "'texture_mean' is true"),
        (b'[1,"2,5",3]', 422, "is the text '2,5'"),
        (b'[1,"1_0",3]', 422, "is the text '1_0'"),
        (b'[1,"1e999",3]', 422, "is the text '1e999'"),
        (b'"abc"', 422, "is the text 'abc'"),
        (b"7", 422, "is 7"),
        (b"[1e200,2,3]", 422, "'radius_mean' is 1e+200"),
        (b'{"radius_mean":1,"texture_mean":2,"smoothnes_mean":3}', 422, "Is 'smoothnes_mean' meant"),
        (
            b'{"radius_mean":1,"texture_mean":2,"smoothness_mean":3,"id":123456789012345678901234}',
            422,
            "'id'",
        ),
        (b'{"radius_mean":1,"texture_mean":2,"smoothness_mean":3,"radius_mean":4}', 422, None),
        (b"[NaN,2,3]", 400, None),
        (b"[1e999,2,3]", 400, None),
        (b'["\\ud800",2,3]', 400, None),
        (b'["\xff",2,3]', 400, None),
        (b"[1,2,3],", 400, None),
        (b"[" * 5000, 400, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_instance_is_refused_alike_in_short_and_long_lists(client, before, instance, status, cause):
    body = b'{"instances":[' + b"[14.5,20.5,0.1]," * before + instance + b"]}"
    detail = refusal(client.post("/predict", content=body, headers=JSON), status)
    assert cause is None or (cause in detail and f"instances[{before}]" in detail)


def test_rows_may_carry_nested_values_but_not_without_bound(client):
    rows = [FIRST | {"tags": [{"a": 1}, {"a": 2}, {"a": 3}]}] * 50_000
    assert predictions(client, rows) == predictions(client, [FIRST]) * 50_000
    rows = [FIRST | {"id": '\\"},{', "tags": [{"a": 1}] * 200}] * 1100
    assert len(predictions(client, rows)) == 1100
    assert "values" in refusal(
        client.post("/predict", json={"instances": [FIRST | {"x": [0] * 1_000_001}]}), 413
    )
    assert "200,000" in refusal(
        client.post("/predict", json={"instances": [FIRST | {"x": [[]] * 200_001}]}), 413
    )
    broken = b'{"instances":[' + b"[14,20,0.1]," * 250_000 + b"[NaN]]}"
    assert "column 3000016" in refusal(client.post("/predict", content=broken, headers=JSON), 400)


def test_arrays_and_objects_may_mix_in_a_long_list(client):
    assert len(predictions(client, [ROW] + [FIRST] * 210_000)) == 210_001


def test_a_few_rows_in_a_long_body_are_all_answered(client):
    body = json.dumps({"instances": [FIRST | {"note": "x" * 300_000}] * 3})
    assert len(answer(client.post("/predict", content=body))["predictions"]) == 3


def test_ten_thousand_bad_cells_give_a_small_error(client):
    assert "more faults" in refusal(client.post("/predict", json={"instances": [["x" * 99] * 3] * 10_000}))


@pytest.mark.parametrize(
    "body",
    [b"[1,2,3]", b"{}", b'{"inputs":[[1,2,3]]}', b'{"instances":{}}', b'{"instances":[],"instances":[]}'],
)
def test_the_wrong_envelope(client, body):
    assert "instances" in refusal(client.post("/predict", content=body, headers=JSON))


def test_far_out_rows_are_flagged(client):
    (row,) = predictions(client, [[1e20, 14, 0.1]])
    assert row["atypical"]
    assert math.isfinite(row["log_odds"])


def test_json_needs_no_content_type_and_may_be_compressed(client):
    body = json.dumps({"instances": [FIRST]}).encode()
    expected = predictions(client, [FIRST])
    for content, headers in [
        (body, {}),
        (b"\xef\xbb\xbf" + body, {"content-type": "application/x-www-form-urlencoded"}),
        (gzip.compress(body), JSON | {"content-encoding": "gzip"}),
    ]:
        assert answer(client.post("/predict", content=content, headers=headers))["predictions"] == expected
    cut = client.post("/predict", content=gzip.compress(body)[:-9], headers={"content-encoding": "gzip"})
    assert "cut short" in refusal(cut, 400)
    assert "'br'" in refusal(client.post("/predict", content=body, headers={"content-encoding": "br"}), 415)


def test_concurrent_requests_keep_their_own_answers(client):
    rows = [[1e200, 1, 1] if at % 5 == 0 else row for at, row in enumerate(ALL[THREE].to_numpy().tolist())]
    with ThreadPoolExecutor(16) as pool:
        responses = list(pool.map(lambda row: client.post("/predict", json={"instances": [row]}), rows))
    assert {response.status_code for response in responses[::5]} == {422}
    del responses[::5], rows[::5]
    assert [answer(response)["predictions"][0] for response in responses] == alike(predictions(client, rows))


def test_a_file_is_answered_in_full_or_not_at_all(client):
    header, _, rows = csv(ALL).partition(b"\n")
    good = header + b"\n" + rows * 60
    assert len(answer(upload(client, "/predict", good))["predictions"]) == 569 * 60
    for cell in (b"oops", b"1e200"):
        detail = refusal(upload(client, "/predict", good + b"B," + cell + b",1" * 29 + b"\n"))
        assert str(569 * 60 + 2) in detail.replace(",", "")
        assert "radius_mean" in detail


def test_text_stays_text(own):
    table = blobs(2, 2)[:4].set_axis(['=100%s "x"', "ö<b>", "label"], axis=1)
    table["id"] = ["=1+1", "007", "@x,y", "-5"]
    table.iloc[0, 0] = None
    response = upload(own, "/predict", table, model="odd", format="csv", explain=True)
    result = frame_of(response)
    assert list(result["id"]) == ["'=1+1", "007", "'@x,y", "-5"]
    assert set(result["class"]) <= {"'=a,%b", "-1"}
    assert result["missing"][0] == '\'=100%s "x"'
    assert json.loads(response.headers["x-model"])["name"] == "odd"
    row = answer(upload(own, "/predict", table, model="odd", explain=True))["predictions"][0]
    assert (row["id"], set(row["posteriors"])) == ("=1+1", {"=a,%b", "-1"})
    assert list(row["contributions"]) == list(table.columns[:2])


def test_a_headerless_file_is_read_by_position_and_said_to_be(client):
    result = answer(upload(client, "/predict", csv(TEST, header=False)))
    assert result["predictions"] == answer(upload(client, "/predict", TEST))["predictions"]
    assert "position" in " ".join(result["notes"])
    assert "position" in upload(client, "/predict", csv(TEST, header=False), format="csv").headers["x-notes"]


def test_several_classes(own):
    rows = blobs()[["a0", "a1", "a2", "a3"]].to_numpy().tolist()
    for row in predictions(own, rows, model="three-lda", explain=True):
        chance = row["posteriors"][row["class"]]
        assert sum(row["posteriors"].values()) == pytest.approx(1)
        assert chance == max(row["posteriors"].values())
        assert row["log_odds"] == pytest.approx(math.log(chance / (1 - chance)))
        assert len(row["discriminants"]) == 2
    assert "'positive'" in refusal(
        own.post("/predict", json={"model": "three", "threshold": 0.5, "instances": []})
    )
    assert "'three-lda'" in refusal(own.post("/predict", json={"instances": []}))
