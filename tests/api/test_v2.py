import json

import numpy as np
import pytest

from tests.samples import TEST, THREE, answer

X = TEST[THREE].to_numpy()
INFER = "/v2/models/qda/infer"


def tensor(data=(14, 20, 0.1), shape=(1, 3), name="x", **more):
    return {"name": name, "shape": list(shape), "datatype": "FP64", "data": list(data)} | more


def test_a_whole_number_of_400_digits_is_refused(client):
    response = client.post(INFER, content=json.dumps({"inputs": [tensor([10**400, 20, 0.1])]}))
    assert (response.status_code, "too large" in response.json()["error"]) == (400, True)


def test_tensors_give_the_numbers_of_predict(client):
    options = {"priors": "equal", "threshold": 0.2}
    rows = answer(client.post("/predict", json={"instances": X.tolist()} | options))["predictions"]
    for inputs in (
        [tensor(X.ravel().tolist(), X.shape)],
        [tensor(X.tolist(), X.shape)],
        [tensor(TEST[name].tolist(), [len(X)], name) for name in reversed(THREE)],
    ):
        result = answer(client.post(INFER, json={"id": "7", "inputs": inputs, "parameters": options}))
        outputs = {output["name"]: output["data"] for output in result["outputs"]}
        assert outputs.pop("posteriors") == [chance for row in rows for chance in row["posteriors"].values()]
        assert outputs == {name: [row[name] for row in rows] for name in ("class", "log_odds", "atypical")}
        assert (result["id"], json.loads(result["parameters"]["classes"])) == ("7", ["B", "M"])


@pytest.mark.parametrize("layout", ["flat", "nested", "by name"])
def test_long_tensors_are_read_and_written_in_pieces(client, layout):
    x = np.tile(X, (400, 1))
    inputs = {
        "flat": [tensor(x.ravel().tolist(), x.shape)],
        "nested": [{"data": x.tolist()} | {"name": "x", "datatype": "FP64", "shape": x.shape}],
        "by name": [tensor(column.tolist(), [len(x)], name) for name, column in zip(THREE, x.T, strict=True)],
    }[layout]
    short = answer(client.post(INFER, json={"inputs": [tensor(X.tolist(), X.shape)]}))["outputs"]
    body = json.dumps({"inputs": inputs}, indent=1 if layout == "nested" else None)
    long = answer(client.post(INFER, content=body))["outputs"]
    assert [output["data"] for output in long] == [output["data"] * 400 for output in short]
    for fault in ("true", "1,", "1,2", "[1]", '"1"'):
        assert client.post(INFER, content=fault.join(body.rsplit("20.29", 1))).status_code == 400


def test_a_fault_in_long_data_is_named_and_placed_truly(client):
    body = json.dumps({"inputs": [tensor([[14.1, 19.2, 0.1]] * 30_000 + [["a", 1, 1]], [30_001, 3])]})
    assert "other than numbers" in client.post(INFER, content=body).json()["error"]
    broken = body.replace('"a"', "NaN")
    assert f"column {broken.index('NaN') + 1}:" in client.post(INFER, content=broken).json()["error"]


def test_empty_and_incomplete_batches(client):
    empty = answer(client.post(INFER, json={"inputs": [tensor([], [0, 3])]}))
    assert [output["shape"] for output in empty["outputs"]] == [[0], [0, 2], [0], [0]]
    assert (
        answer(client.post(INFER, json={"inputs": [tensor([14, None, 0.1])]}))["parameters"][
            "incomplete_rows"
        ]
        == 1
    )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"inputs": []}, "inputs"),
        ({"inputs": [tensor([1, 2])]}, "does not fill"),
        ({"inputs": [tensor([1, True, 3])]}, "something other than numbers"),
        ({"inputs": [tensor([[1, 2], [3, 4, 5, 6]], [2, 3])]}, "does not fill"),
        ({"inputs": [tensor([1, 2], [1, 2])]}, "[n, 3]"),
        ({"inputs": [tensor([], [2**31 - 1, 0])]}, "[n, 3]"),
        ({"inputs": [tensor(), tensor()]}, "twice"),
        ({"inputs": [tensor([1] * n, [n], name) for n, name in enumerate(THREE)]}, "differ in length"),
        ({"inputs": [tensor(datatype="BYTES")]}, "datatype"),
        ({"inputs": [tensor([1e200, 1, 1])]}, "too far out"),
        ({"inputs": [tensor()], "outputs": [{"name": "nope"}]}, "'posteriors'"),
        ({"inputs": [tensor()], "model_name": "lda"}, "another model"),
        ({"inputs": [tensor()], "parameters": {"treshold": 1}}, "'threshold'"),
        ({"inputs": [tensor()], "parameters": {"explain": True}}, "/predict"),
    ],
)
def test_refusals(client, body, cause):
    response = client.post(INFER, json=body)
    assert response.status_code == 400
    assert list(response.json()) == ["error"]
    assert cause in response.json()["error"]


@pytest.mark.parametrize(
    ("values", "declared", "cause"),
    [
        ([1, 2], 24, "16 follow"),
        ([1, 2], 16, "needs 24"),
        ([1, 2, 3, 4], 24, "no input"),
        ([1, np.inf, 3], 24, "infinite"),
    ],
)
def test_faulty_binary_data(client, values, declared, cause):
    head = json.dumps({"inputs": [tensor([], parameters={"binary_data_size": declared})]}).encode()
    headers = {"inference-header-content-length": str(len(head))}
    assert (
        cause
        in client.post(INFER, content=head + np.array(values, "<f8").tobytes(), headers=headers).json()[
            "error"
        ]
    )


@pytest.mark.parametrize("path", ["/v2/models/nope", "/v2/models/qda/versions/1/ready", "/v2/nope"])
def test_what_is_not_there(client, path):
    response = client.get(path)
    assert (response.status_code, list(response.json())) == (404, ["error"])


def test_a_row_with_nothing_measured_is_null(client):
    outputs = answer(client.post(INFER, json={"inputs": [tensor([None] * 3)]}))["outputs"]
    assert [output["data"] for output in outputs] == [[None], [None, None], [None], [False]]


def test_the_pandas_hint_gets_one_tensor_for_each_column(client):
    """MLServer's codec makes a column of each output's data, whatever its shape."""
    inputs = [tensor(TEST[name][:3].tolist(), [3, 1], name) for name in THREE]
    result = answer(client.post(INFER, json={"inputs": inputs, "parameters": {"content_type": "pd"}}))
    columns = {output["name"]: output["data"] for output in result["outputs"]}
    rows = answer(client.post("/predict", json={"instances": X[:3].tolist()}))["predictions"]
    assert columns == {
        **{name: [row[name] for row in rows] for name in ("class", "log_odds", "atypical")},
        **{f"posterior_{name}": [row["posteriors"][name] for row in rows] for name in "BM"},
    }
    assert {tuple(output["shape"]) for output in result["outputs"]} == {(3, 1)}


def test_the_features_at_fault_can_be_asked_for(client):
    body = {
        "inputs": [tensor([14, 20, 0.1, 1.4, 2, 0.1], [2, 3])],
        "outputs": [{"name": "atypical_features"}],
    }
    assert answer(client.post(INFER, json=body))["outputs"][0]["data"] == ["", "radius_mean|texture_mean"]
