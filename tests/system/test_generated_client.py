"""A client that openapi-python-client generates from the served schema."""

import importlib
import io
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from gdaserve.models.catalog import builtin
from gdaserve.models.file import save_model
from tests.samples import blobs, fitted
from tests.servers import serving
from tests.system.examples import FEATURES, LDA_BENIGN, ONE_ROW, QDA_TABLE, TEST_FILE


@pytest.fixture(scope="module")
def generated(tmp_path_factory, server):
    """Imports a module of the generated package."""
    folder = tmp_path_factory.mktemp("client")
    (folder / "openapi.json").write_bytes(server.client.get("/openapi.json").content)
    (folder / "config.json").write_text('{"post_hooks": []}')  # they only format the code
    arguments = "generate --path openapi.json --config config.json --meta none --output-path generated"
    command = [sys.executable, "-m", "openapi_python_client", *arguments.split(), "--fail-on-warning"]
    subprocess.run(command, cwd=folder, check=True, timeout=300)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield lambda name: importlib.import_module(f"generated.{name}")


@pytest.fixture
def call(generated, server):
    with generated("client").Client(server.url, httpx_args={"trust_env": False}) as client:
        yield lambda name, /, **arguments: generated(f"api.{name}").sync(client=client, **arguments)


@pytest.fixture
def models(generated):
    return generated("models")


@pytest.fixture
def file(generated):
    return generated("types").File(io.BytesIO(TEST_FILE), "test.csv", "text/csv")


def test_predict(call, models):
    (row,) = ONE_ROW["instances"]
    body = models.PredictRequest.from_dict({"instances": [row, dict(zip(FEATURES, row, strict=True))]})
    result = call("classify.predict", body=body, model="lda")
    assert [each.class_ for each in result.predictions] == ["M", "M"]
    assert [each.posteriors["B"] for each in result.predictions] == pytest.approx(
        [LDA_BENIGN[0]] * 2, abs=1e-8
    )


def test_predict_from_a_file(call, models, file):
    result = call("classify.predict", body=models.PredictFilesBody(file), model="lda")
    assert [each.posteriors["B"] for each in result.predictions[:5]] == pytest.approx(LDA_BENIGN, abs=1e-8)


@pytest.mark.parametrize("raw", [False, True], ids=["form", "raw"])
def test_evaluate(call, models, file, raw):
    result = call("classify.evaluate", body=file if raw else models.EvaluateFilesBody(file))
    assert result.confusion.counts == QDA_TABLE.tolist()
    assert result.metrics.accuracy.lower == pytest.approx(0.8554199)


def test_roc(call, models, file):
    both = ["qda", "lda"]
    result = call("classify.roc", body=models.RocFilesBody(file), model=both)
    assert [curve.auc.value for curve in result.curves] == pytest.approx([0.9743590, 0.9764103])
    assert result.comparisons[0].p_value == pytest.approx(0.4040400778)


def test_a_model_card(call, models):
    assert call("models.get_model", name="lda").features == FEATURES


def test_an_error_comes_as_a_problem(call, models):
    result = call("classify.predict", body=models.PredictRequest(instances=[[1.0]]))
    assert isinstance(result, models.Problem)
    assert result.status == 422


def test_labelled_rows_as_json(call, models):
    rows = pd.read_csv(io.BytesIO(TEST_FILE)).to_dict("records")
    result = call("classify.evaluate", body=models.EvaluateRequest.from_dict({"instances": rows}))
    assert result.confusion.counts == QDA_TABLE.tolist()


def test_the_client_goes_on_working_after_a_model_is_added(generated, models, server, tmp_path):
    for folder in ("models", "data"):
        shutil.copytree(builtin(folder), tmp_path / folder)
    save_model(fitted(tmp_path, blobs(2, 2)), tmp_path / "models/added.json")
    with (
        serving("--models", tmp_path / "models", "--default", "qda") as later,
        generated("client").Client(later.url, httpx_args={"trust_env": False}) as client,
    ):
        before, after = (
            each.client.get("/openapi.json").json()["components"]["schemas"] for each in (server, later)
        )
        assert after.keys() - before.keys() == {"InstanceForAdded"}
        assert [name for name in before if before[name] != after[name]] == ["PredictRequest"]
        predict = generated("api.classify.predict").sync
        body = models.PredictRequest.from_dict({"instances": [{"a0": 0.1, "a1": 0.2}]})
        assert predict(client=client, body=body, model="added").model.name == "added"
        assert (
            predict(client=client, body=models.PredictRequest.from_dict(ONE_ROW)).predictions[0].class_ == "M"
        )
        assert generated("api.models.list_models").sync(client=client).models[0].name == "added"
        assert generated("api.models.get_model").sync("added", client=client).features == ["a0", "a1"]
