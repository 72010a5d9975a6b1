"""The bodies that other services send, as pandas really writes them."""

import gzip
import json

import pandas as pd
import pytest

import gdaserve
from gdaserve.api.bodies.schemas import Columns, EvaluateRequest, InstanceList, PredictRequest
from gdaserve.models.file import save_model
from tests.apps import running
from tests.samples import ALL, FIRST, TEST, THREE, answer, csv, fitted, frame_of, refusal, upload

JSON = {"content-type": "application/json"}
LINES = {"content-type": "application/x-ndjson"}


def plain(frame):
    return frame.astype(object).where(frame.notna(), None)


FORMS = {
    "default": lambda frame: frame.to_json(),
    "records": lambda frame: frame.to_json(orient="records"),
    "indented": lambda frame: frame.to_json(orient="records", indent=2),
    "split": lambda frame: frame.to_json(orient="split"),
    "split, no index": lambda frame: frame.to_json(orient="split", index=False),
    "lists": lambda frame: json.dumps(plain(frame).to_dict("list")),
    "instances": lambda frame: json.dumps({"instances": plain(frame).to_dict("records")}),
    "mlflow split": lambda frame: json.dumps({"dataframe_split": plain(frame).to_dict("split")}),
    "mlflow records": lambda frame: json.dumps({"dataframe_records": plain(frame).to_dict("records")}),
    "lines": lambda frame: frame.to_json(orient="records", lines=True),
    "strings": lambda frame: frame.astype("str").to_json(orient="split"),
}
GAPPED = ALL.assign(texture_mean=ALL["texture_mean"].mask(ALL.index % 7 == 0))
TABLES = {
    "short": GAPPED[[*THREE[::-1], "diagnosis"]][:20],
    "long": pd.concat([GAPPED] * 4, ignore_index=True),
    "numbers only": pd.concat([ALL.iloc[:, :0:-1]] * 4, ignore_index=True),
}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_answer_of_the_csv_file(client, form, table):
    frame, body = TABLES[table], FORMS[form](TABLES[table])
    expected = answer(upload(client, "/predict", frame))["predictions"]
    assert answer(client.post("/predict", content=body))["predictions"] == expected
    assert answer(upload(client, "/predict", body.encode()))["predictions"] == expected
    for route in ("/evaluate", "/roc") if "diagnosis" in frame else ():
        assert answer(client.post(route, content=body, headers=JSON)) == answer(upload(client, route, frame))


@pytest.mark.parametrize("form", sorted(FORMS.keys() - {"lines"}))
def test_the_schemas_declare_every_form(form):
    body = json.loads(FORMS[form](TABLES["short"]))
    if form in ("default", "lists", "records", "indented"):
        assert len((InstanceList if isinstance(body, list) else Columns)(body).root) in (4, 20)
    else:
        assert (
            PredictRequest(**body).model_fields_set == EvaluateRequest(**body).model_fields_set == set(body)
        )


@pytest.mark.parametrize("form", FORMS)
def test_text_and_boolean_features_and_numeric_labels(tmp_path, form):
    frame = ALL[THREE].assign(site=["north", "south", None] * 189 + ["north"] * 2, old=ALL.index % 2 == 0)
    frame["label"] = (ALL["diagnosis"] == "M").mask(ALL.index == 5).astype(float)
    save_model(fitted(tmp_path, frame, kind="lda"), tmp_path / "mine.json")
    with running(models=tmp_path) as client:
        for route, key in (("/predict", "predictions"), ("/evaluate", "metrics")):
            sent = client.post(route, content=FORMS[form](frame))
            assert answer(sent)[key] == answer(upload(client, route, frame))[key]


def test_one_bare_row_and_rows_of_values(client):
    expected = answer(client.post("/predict", json={"instances": [FIRST]}))
    for body in (FIRST, FIRST | {"tags": ["a"], "note": "b"}, [list(FIRST.values())]):
        assert answer(client.post("/predict", json=body)) == expected
    assert answer(client.post("/predict", content=json.dumps(FIRST), headers=LINES))["rows"]["used"] == 1
    assert answer(client.post("/predict", json=[]))["predictions"] == []


def test_options_stand_beside_wrapped_rows(client):
    split = TEST.to_dict("split")
    assert answer(client.post("/predict", json=split | {"model": "lda"}))["model"]["name"] == "lda"
    roc = answer(
        client.post("/roc", json={"dataframe_split": split, "model": ["lda", "qda"], "score": THREE[0]})
    )
    assert [curve["name"] for curve in roc["curves"]] == ["lda", "qda", THREE[0]]
    renamed = {
        "instances": TEST.rename(columns={THREE[0]: "r"}).to_dict("records"),
        "columns": {"r": THREE[0]},
    }
    assert answer(client.post("/evaluate", json=renamed))["rows"]["used"] == 114


@pytest.mark.parametrize("route", ["/predict", "/evaluate"])
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (FIRST | {"threshold": 0.1}, "could be an option or a column"),
        (TEST[:2].to_dict("list") | {"model": "lda"}, "could be an option or a column"),
        (TEST[:2].to_dict("list") | {"priors": {"B": 0.5, "M": 0.5}}, "'priors' is an object of 2"),
        (TEST[:2].to_dict("list") | {"radius_mean": [1]}, "'radius_mean' is an array of 1 value"),
        (TEST[:2].to_dict() | {"radius_mean": {0: 1, 5: 2}}, "different keys"),
        ({key: [value] for key, value in (FIRST | {"model": "lda"}).items()}, "could be an option"),
        (TEST[:2].to_dict() | {"priors": {0: 0.9, 1: 0.1}}, "could be an option"),
        (TEST[:2].to_dict("list") | {"id": "batch"}, "'id' is a single value"),
        (TEST[:2].to_json(), "encode it again"),
        ([{"diagnosis": "M"}, TEST.iloc[0].to_dict()], "lacks 'radius_mean'"),
        ({"instances": [FIRST], "dataframe_records": [FIRST]}, "keep one"),
        ({"instances": [FIRST], **TEST.to_dict("split")}, "keep one"),
        ({"dataframe_split": {"data": [], "colums": []}}, '"columns"'),
        (TEST[:2].to_dict("split") | {"data": [[1]]}, "not an array of 31 values"),
        ({"columns": ["a", "a"], "data": [[1, 2]]}, "given twice"),
        (TEST[:2].to_dict("index"), "radius_mean"),
        ([TEST.iloc[0].to_dict(), {"diagnosis": "M"}], "lacks 'radius_mean'"),
        ([TEST.iloc[0].to_dict() | {"radius_mean": True}], "radius_mean"),
        ([TEST.iloc[0].to_dict() | {"radius_mean": 10**400}], "radius_mean"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_body_that_is_unclear_is_refused_with_its_cause(client, route, body, cause):
    assert cause.lower() in refusal(client.post(route, json=body)).lower()


def test_a_feature_may_be_named_like_an_option_or_an_envelope(tmp_path):
    frame = ALL[[*THREE, "diagnosis"]].set_axis(["data", "instances", "threshold", "label"], axis=1)
    save_model(fitted(tmp_path, frame), tmp_path / "mine.json")
    with running(models=tmp_path) as client:
        (row,) = answer(upload(client, "/predict", frame[:1]))["predictions"]
        assert answer(client.post("/predict", json=frame.iloc[0].to_dict()))["predictions"] == [row]
        assert "option" in refusal(client.post("/predict", json=frame.to_dict("list")))


@pytest.mark.parametrize("rows", [3, 569])
@pytest.mark.parametrize("form", sorted(FORMS.keys() - {"strings"}))
def test_id_column_names_what_to_echo(client, form, rows):
    frame = ALL[THREE].assign(id=7, visit=[f"v{at}" for at in ALL.index])[:rows]
    for body in (FORMS[form](frame), FORMS[form](frame.drop(columns="id")), csv(frame)):
        result = answer(client.post("/predict?id_column=visit", content=body))
        assert [row["id"] for row in result["predictions"]] == list(frame["visit"])
    assert "'vist'" in refusal(client.post("/predict?id_column=vist", content=FORMS[form](frame)))


def test_a_feature_may_be_echoed_too(client):
    for body in (csv(TEST), TEST.to_json(orient="records")):
        result = frame_of(client.post("/predict?id_column=radius_mean&format=csv", content=body))
        assert list(map(float, result["id"])) == list(TEST["radius_mean"])
    assert "no 'a'" in refusal(client.post("/predict?id_column=a", json=[[1, 2, 3]]))


def test_an_index_is_echoed_unless_it_only_counts(client):
    def ids(body, **options):
        return [
            row.get("id")
            for row in answer(client.post("/predict", content=body, params=options))["predictions"]
        ]

    assert ids(TEST[5:7].to_json(orient="split")) == [5, 6]
    assert ids(TEST[:2].to_json(orient="split"), id_column="index") == [0, 1]
    assert ids(json.dumps(json.loads(TEST[:11].to_json()), sort_keys=True))[:4] == ["0", "1", "10", "2"]
    assert ids(TEST[:2].set_index(["diagnosis", "area_mean"]).to_json(orient="split")) == [None, None]
    assert "index" in refusal(client.post("/predict", json=TEST[:2].to_dict("split") | {"index": [4]}))


def test_json_lines_stream_past_the_limit_on_json_and_name_a_bad_line():
    lines = FORMS["lines"](TABLES["long"]).replace("\n", "\r\n\n").encode()
    with running(max_json_bytes=10_000) as client:
        for body, headers in ((lines, LINES), (b"\xef\xbb\xbf" + lines, {}), (gzip.compress(lines), {})):
            assert answer(client.post("/evaluate", content=body, headers=headers))["rows"]["used"] == 2276
        for last, status in (
            (b'{"a":NaN}', 400),
            (b"{},{}", 400),
            (b'{"a":1,"a":2}', 422),
            (b"{}", 422),
            (b"7", 422),
        ):
            assert "Line 4,553" in refusal(
                client.post("/predict", content=lines + last, headers=LINES), status
            )


def test_a_model_can_be_fitted_on_json_lines(tmp_path):
    frame = GAPPED[[*THREE, "diagnosis"]].assign(site=["north", "south"] * 284 + [None])
    frame.to_json(tmp_path / "rows.jsonl", orient="records", lines=True)
    one, other = (
        gdaserve.fit(each, target="diagnosis", kind="lda") for each in (frame, tmp_path / "rows.jsonl")
    )
    assert one.card.means == other.card.means


@pytest.mark.parametrize(
    ("route", "accept", "expected"),
    [
        ("/predict", "text/csv", "text/csv"),
        ("/predict", "application/json;q=0.5, Text/CSV; charset=utf-8", "text/csv"),
        ("/predict", "text/csv, */*", "text/csv"),
        ("/predict", "text/csv;q=0, */*", "application/json"),
        ("/predict", "application/xml;q=²", "application/json"),
        ("/predict?format=json", "text/csv", "application/json"),
        ("/evaluate", "application/json, text/plain, */*", "application/json"),
        ("/evaluate", "text/plain, application/json", "application/json"),
        ("/evaluate", "text/plain", "text/plain"),
        ("/roc?plot=histogram", "image/*", "image/svg+xml"),
    ],
)
def test_accept_picks_the_format_when_format_does_not(client, route, accept, expected):
    for body in ({"content": csv(TEST)}, {"json": TEST.to_dict("list")}, {"files": {"file": csv(TEST)}}):
        response = client.post(route, headers={"accept": accept.encode("latin-1")}, **body)
        assert response.headers["content-type"].partition(";")[0] == expected


def test_version_pins_every_kind_of_request(client):
    versions = {model["name"]: model["version"] for model in answer(client.get("/models"))["models"]}
    tensor = {"inputs": [{"name": "x", "datatype": "FP64", "shape": [1, 3], "data": list(FIRST.values())}]}
    for method, route, body in [
        ("POST", "/predict", {"json": FIRST}),
        *(("POST", route, {"content": csv(TEST)}) for route in ("/predict", "/evaluate", "/roc")),
        *(("GET", route, {}) for route in ("/roc", "/models/qda", "/models/qda/plane")),
        ("POST", "/v2/models/qda/infer", {"json": tensor}),
    ]:
        answer(client.request(method, route, params={"version": versions["qda"]}, **body))
        response = client.request(method, route, params={"version": versions["lda"]}, **body)
        assert (response.status_code, versions["qda"] in response.text) == (409, True)
    answer(client.get(f"/roc?model=lda&model=qda&version={versions['lda']},{versions['qda']}"))
    assert "without a model" in refusal(upload(client, "/roc", TEST, score="radius_mean", version="1"))


def test_long_rows_may_be_followed_by_anything_that_ends_as_they_do(client):
    rows = json.dumps([FIRST] * 100)
    assert "Keep one" in refusal(
        client.post("/predict", content=f'{{"instances":{rows},"dataframe_records":{rows}}}')
    )
    assert "'x'" in refusal(client.post("/predict", content=f'{{"instances":{rows},"x":[[1]]}}'))
    assert "twice" in refusal(client.post("/predict", content=f'{{"instances":{rows},"instances":{rows}}}'))
    assert (
        answer(client.post("/predict", content=f'{{"model":"lda","instances":{rows}}}'))["model"]["name"]
        == "lda"
    )
    assert "column" in refusal(client.post("/predict", content=f"{rows}{rows}"), 400)


def test_a_column_that_no_option_could_be_is_a_column(client):
    frame = TEST.assign(model="Corolla", target=TEST["diagnosis"], score=TEST["radius_mean"])
    assert len(answer(client.post("/predict", content=frame.to_json()))["predictions"]) == 114
    body = frame[:40].drop(columns="model").to_dict("list")
    assert answer(client.post("/roc?score=score&target=target&positive=M", json=body))["rows"]["used"] == 40


def test_an_id_may_first_come_on_a_later_line(client):
    lines = f"{json.dumps(FIRST)}\n{json.dumps(FIRST | {'id': 'a'})}"
    assert [row.get("id") for row in answer(client.post("/predict", content=lines))["predictions"]] == [
        None,
        "a",
    ]


def test_a_list_may_be_given_as_several_parameters(client):
    frame = TEST.astype(object)
    frame.iloc[0, 1], frame.iloc[1, 1] = -9, "U"
    for route in ("/predict", "/evaluate", "/roc"):
        assert answer(upload(client, route, frame, na_values=["-9", "U"]))["rows"]["incomplete"] == 2
