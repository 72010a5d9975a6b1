"""Keys, request ids, CORS, metrics and limits."""

import asyncio
import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from gdaserve.api import create_app
from gdaserve.settings import Settings
from tests.apps import running
from tests.samples import FIRST, TEST, answer, refusal, upload
from tests.servers import wait_for

KEY = {"x-api-key": "first"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    keys = tmp_path_factory.mktemp("keys") / "keys"
    keys.write_text("second\r\n\r\nthird\n")
    access = {"api_keys": "first", "api_keys_file": keys, "cors_origins": "https://A.example/"}
    with running(
        **access, root_path="/gda/", max_json_bytes=2000, max_rows=100, max_answer_numbers=500
    ) as client:
        yield client


def test_keys(guarded):
    for path in ("/models", "/metrics", "/openapi.json", "/roc", "/nope", "/gda/models"):
        assert "API key" in refusal(guarded.get(path), 401)
    for headers in ({"x-api-key": "firs"}, {"x-api-key": ""}, {"authorization": "Basic first"}):
        assert guarded.post("/predict", headers=headers).headers["www-authenticate"] == "Bearer"
    assert list(guarded.get("/v2/models/qda").json()) == ["error"]
    for headers in (KEY, {"authorization": "bearer second"}, {"authorization": "Bearer third"}):
        assert guarded.get("/models", headers=headers).status_code == 200
    for path in (
        "/",
        "/docs",
        "/health/live",
        "/gda/health/ready",
        "/v2/health/ready",
        "/static/swagger-ui.css",
    ):
        assert guarded.get(path).status_code == 200
    assert guarded.get("/gda").headers["location"] == "/gda/"
    assert guarded.get("/static/..%2Fkeys.py").status_code == 404
    schema = answer(guarded.get("/openapi.json", headers=KEY))
    assert (schema["servers"], len(schema["paths"]["/predict"]["post"]["security"])) == ([{"url": "/gda"}], 2)


def test_an_answer_behind_a_key_is_not_to_be_stored(client, guarded):
    assert guarded.get("/models", headers=KEY).headers["cache-control"] == "no-store"
    assert guarded.get("/static/swagger-ui.css").headers["cache-control"] == "no-cache"
    assert "cache-control" not in client.get("/models").headers


def test_an_upload_that_stalls_over_http_2_gets_408():
    """No header announces its body."""
    app, sent = create_app(Settings(client_timeout=0.1)), []
    scope = {"type": "http", "http_version": "2", "method": "POST", "path": "/evaluate"}

    async def send(message):
        sent.append(message)

    async def stall():
        async with app.router.lifespan_context(app), asyncio.timeout(30):
            await app(scope | {"headers": [], "query_string": b""}, asyncio.Event().wait, send)

    asyncio.run(stall())
    assert sent[0]["status"] == 408


def test_the_metrics_of_a_host_app_are_not_published(client, tmp_path, monkeypatch):
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path))
    count = (
        "from prometheus_client import Counter\nfor name in 'host', 'gdaserve_other': Counter(name, '').inc()"
    )
    subprocess.run([sys.executable, "-c", count], check=True)
    families = {family.name for family in text_string_to_metric_families(client.get("/metrics").text)}
    assert families & {"host", "gdaserve_other"} == {"gdaserve_other"}


def test_a_number_with_an_underscore_is_refused(client):
    assert "underscore" in refusal(
        client.post("/predict?threshold=0_1", json={"instances": [[14, 20, 0.1]]}), 422
    )


def test_cors_is_off_unless_origins_are_named(client, guarded):
    def allowed(each, origin):
        headers = {
            "origin": origin,
            "access-control-request-method": "POST",
            "access-control-request-headers": "x-api-key",
        }
        return each.options("/predict", headers=headers).headers.get("access-control-allow-origin")

    assert allowed(guarded, "https://a.example") == "https://a.example"
    assert allowed(guarded, "https://b.example") is None
    assert allowed(client, "https://a.example") is None


def test_limits_are_settings(guarded):
    def ask(rows, **options):
        return guarded.post("/predict", json={"instances": [[14, 20, 0.1]] * rows} | options, headers=KEY)

    assert len(answer(ask(100))["predictions"]) == 100
    assert "max_rows" in refusal(ask(101), 413)
    assert "max_answer_numbers" in refusal(ask(50, explain=True), 413)
    assert "as a file" in refusal(ask(500), 413)
    chunked = guarded.post("/predict", content=iter([b'{"instances":[', b" " * 3000, b"]}"]), headers=KEY)
    assert "as a file" in refusal(chunked, 413)


def test_a_sane_request_id_is_echoed_and_logged(server):
    assert (
        server.client.get("/nope", headers={"x-request-id": "trace-1"}).headers["x-request-id"] == "trace-1"
    )
    (entry,) = wait_for(
        lambda: [each for each in server.events("request") if each["request_id"] == "trace-1"]
    )
    assert (entry["route"], entry["status"], entry["code"]) == ("other", 404, "not-found")
    for odd in ('a"b <c>', "x" * 200):
        assert server.client.get("/models", headers={"x-request-id": odd}).headers["x-request-id"] != odd


def test_metrics(client):
    def counters():
        families = text_string_to_metric_families(client.get("/metrics").text)
        return {
            (sample.name, *sample.labels.values()): sample.value
            for family in families
            for sample in family.samples
        }

    before = counters()
    client.post("/predict", json={"model": "lda", "instances": [FIRST, [1e3, None, 0.1]]})
    upload(client, "/evaluate", TEST, model="lda")
    client.get("/models/secret-name")
    rise = {key: value - before.get(key, 0) for key, value in counters().items()}
    assert rise["gdaserve_requests_total", "/predict", "200"] == 1
    assert rise["gdaserve_request_duration_seconds_count", "/models/{name}", "404"] == 1
    assert rise["gdaserve_rows_scored_total", "M", "lda"] == 2  # an evaluation is no traffic
    assert rise["gdaserve_rows_incomplete_total", "lda"] == 1
    assert rise["gdaserve_rows_atypical_total", "lda"] >= 1
    assert "secret" not in str(rise)


def test_the_log_says_which_model_answered_how_many_rows_and_for_which_trace(server):
    trace = "4bf92f3577b34da6a3ce929d0e0e4736"
    versions = {model["name"]: model["version"] for model in server.client.get("/models").json()["models"]}
    tensor = {"inputs": [{"name": "x", "datatype": "FP64", "shape": [1, 3], "data": list(FIRST.values())}]}
    file = {"content": TEST.to_csv()}
    for at, (route, body, models, rows) in enumerate(
        [
            ("/predict?model=lda", {"json": [FIRST] * 2}, ["lda"], 2),
            ("/predict", {"json": [FIRST] * 5000}, ["qda"], 5000),
            ("/predict", {"json": [[1]]}, ["qda"], None),
            ("/predict?version=1", {"json": FIRST}, ["qda"], None),
            ("/predict", file, ["qda"], 114),
            ("/evaluate", file, ["qda"], 114),
            ("/roc?model=lda&model=qda", file, ["lda", "qda"], 114),
            ("/v2/models/lda/infer", {"json": tensor}, ["lda"], 1),
        ]
    ):
        headers = {"x-request-id": f"audit-{at}", "traceparent": f"00-{trace}-00f067aa0ba902b7-01"}
        server.client.post(route, headers=headers, **body)
        (entry,) = wait_for(
            lambda id_=f"audit-{at}": [e for e in server.events("request") if e["request_id"] == id_]
        )
        assert (entry["model"], entry.get("rows"), entry["trace_id"]) == (",".join(models), rows, trace)
        assert entry["version"] == ",".join(map(versions.get, models))
