"""The app as FastAPI developers use one: under plain uvicorn, mounted, with overrides, and reloaded."""

import asyncio
import gc
import socket
import subprocess
import sys
import weakref

import httpx
import pytest
from fastapi import FastAPI, HTTPException

from gdaserve.api import create_app
from gdaserve.api.dependencies import get_catalog
from gdaserve.models.catalog import Catalog
from gdaserve.settings import Settings
from tests.apps import client_of
from tests.samples import FIRST, TEST, answer, blobs, csv, fitted, refusal, table_of, upload
from tests.servers import clean_environment

ONE_ROW = {"instances": [FIRST]}
TENSOR = {"inputs": [{"name": "x", "datatype": "FP64", "shape": [1, 3], "data": list(FIRST.values())}]}


def test_it_runs_under_plain_uvicorn_with_settings_from_the_environment():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = ["--factory", "gdaserve.api:create_app", "--fd", str(listener.fileno())]
        variables = clean_environment(GDASERVE_DEFAULT="lda")
        with subprocess.Popen(
            [sys.executable, "-m", "uvicorn", *arguments], env=variables, pass_fds=[listener.fileno()]
        ) as process:
            try:
                url = f"http://127.0.0.1:{listener.getsockname()[1]}"
                with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                    assert answer(client.post("/predict", json=ONE_ROW))["model"]["name"] == "lda"
                    assert table_of(answer(upload(client, "/evaluate", TEST))) == (71, 4, 5, 34)
            finally:
                process.terminate()


def test_it_can_be_mounted_in_another_app():
    host = FastAPI()
    host.mount("/tools/gda", create_app(Settings(api_keys="k")))
    with client_of(host) as client:
        assert client.get("/tools/gda/models").status_code == 401
        for path in ("/", "/static/page.js", "/health/ready"):
            assert client.get(f"/tools/gda{path}").status_code == 200
        client.headers["x-api-key"] = "k"
        assert answer(client.post("/tools/gda/predict", json=ONE_ROW))["predictions"][0]["class"] == "M"
        assert answer(client.post("/tools/gda/v2/models/qda/infer", json=TENSOR))["model_name"] == "qda"
        assert table_of(answer(upload(client, "/tools/gda/evaluate", TEST))) == (71, 4, 5, 34)
        assert answer(client.get("/tools/gda/openapi.json"))["servers"] == [{"url": "/tools/gda"}]


def test_models_that_a_mounted_app_cannot_load_are_not_described_to_callers(tmp_path):
    host = FastAPI()
    host.mount("/gda", create_app(Settings(models=tmp_path)))
    with client_of(host) as client:
        assert str(tmp_path) not in refusal(client.get("/gda/health/ready"), 503)


def test_dependencies_can_be_overridden(tmp_path):
    model, app = fitted(tmp_path, blobs(2, 1)), create_app(Settings())
    app.dependency_overrides[get_catalog] = lambda: Catalog({"mine": model}, model)
    with client_of(app) as client:
        assert answer(client.post("/predict", json={"instances": [[0]]}))["model"]["name"] == "mine"


@pytest.mark.parametrize(
    "query",
    ["", "model=lda&explain=1", "priors=B:0.9,M:0.1&format=csv", "modle=x", "model=a&model=b", "model=%ff"],
)
@pytest.mark.parametrize(("path", "body"), [("/predict", ONE_ROW), ("/v2/models/lda/infer", TENSOR)])
def test_the_short_cut_answers_as_the_router_does(client, path, body, query):
    short = client.build_request("POST", f"{path}?{query}", json=body, headers={"x-request-id": "1"})
    routed = client.build_request(
        "POST", short.url, content=iter([short.content]), headers={"x-request-id": "1"}
    )
    one, other = client.send(short), client.send(routed)
    assert (one.status_code, one.headers, one.content) == (other.status_code, other.headers, other.content)


def test_nothing_keeps_the_old_models_after_a_reload(tmp_path):
    def load():
        model = fitted(tmp_path, blobs(2, 3))
        return Catalog({"mine": model}, model)

    app = create_app(Settings(), load)
    with client_of(app) as client:
        old = weakref.ref(app.state.service.catalog.default)
        for response in (
            client.post("/predict?explain=true", json={"instances": [[0, 0, 0]]}),
            client.post("/v2/models/mine/infer", json=TENSOR),
            *(client.post(path, content=csv(blobs(2, 3))) for path in ("/predict", "/evaluate", "/roc")),
            *map(client.get, ["/openapi.json", "/models/mine", "/models/mine/plane"]),
        ):
            assert response.status_code == 200
        app.state.service.install(load())
        gc.collect()
        assert old() is None


def test_an_error_has_its_parts_as_data(client):
    problem = upload(client, "/evaluate", TEST.replace({"M": "x"})).json()
    assert problem["detail"].startswith(problem["cause"])
    assert "labels" in [remedy["option"] for remedy in problem["remedies"]]
    problem = upload(client, "/predict", TEST.assign(texture_mean="?!")).json()
    assert (problem["line"], problem["column"]) == (2, "texture_mean")


def test_a_developers_own_route_keeps_its_status_and_its_place_in_the_schema():
    app = create_app(Settings())

    @app.get("/mine/{key}")
    def mine(key: str, n: int = 0):
        raise HTTPException(403, "Not yours.")

    with client_of(app) as client:
        assert refusal(client.get("/mine/a"), 403) == "Not yours."
        assert "'n'" in refusal(client.get("/mine/a?n=x"))
        parameters = answer(client.get("/openapi.json"))["paths"]["/mine/{key}"]["get"]["parameters"]
        assert [each["name"] for each in parameters] == ["key", "n"]


def test_one_app_serves_under_one_event_loop_after_another():
    transport = httpx.ASGITransport(create_app(Settings()))

    async def uploads():
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
            return await asyncio.gather(*(client.post("/evaluate", content=csv(TEST)) for _ in range(6)))

    assert {response.status_code for _ in range(2) for response in asyncio.run(uploads())} == {200}
