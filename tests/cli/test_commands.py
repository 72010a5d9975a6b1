import json
import re
import socket
import sys

import pandas as pd
import pytest

from tests.samples import answer, blobs, csv, upload
from tests.servers import gdaserve, serving


def failure(result):
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    (message,) = [line for line in result.stderr.splitlines() if not line.startswith("[")]
    return message


def fit(tmp_path, table, *flags):
    (tmp_path / "their.csv").write_bytes(csv(table))
    return gdaserve(
        "fit", tmp_path / "their.csv", "--target", "label", "--out", tmp_path / "models/mine.json", *flags
    )


def test_from_their_table_to_a_service(tmp_path):
    table = blobs(2).assign(id=range(1001, 1081), town="Ely", one=1)
    table.loc[3, "a1"] = None
    result = fit(tmp_path, table)
    assert result.returncode == 0, result.stderr
    left_out = " ".join(line for line in result.stdout.splitlines() if line.startswith("Left out"))
    assert all(f"'{column}'" in left_out for column in ("id", "town", "one"))
    for expected in (
        "Fitted auto on 80 rows",
        "'c0' 40, 'c1' 40",
        "Positive class: 'c1'",
        "1 row with missing values",
        "Accuracy",
    ):
        assert expected in result.stdout
    with serving(GDASERVE_MODELS=str(tmp_path / "models")) as server:
        assert answer(upload(server.client, "/predict", table))["predictions"][3]["id"] == "1004"
        assert "training data" in answer(upload(server.client, "/evaluate", table))["notes"][0]


def test_a_fit_says_what_it_replaces(tmp_path):
    out = tmp_path / "models/mine.json"
    first = fit(tmp_path, blobs(2), "--kind", "lda").stdout
    assert "Replaced" not in first
    (old,) = re.findall(r"version (\w+)\. Serve", first)
    assert f"Replaced version {old}, which was in {out}." in fit(tmp_path, blobs(2), "--kind", "qda").stdout
    out.write_text("{")
    assert "could not be read as a model" in fit(tmp_path, blobs(2), "--kind", "lda").stdout


def test_flags_and_a_spec_give_the_same_file(tmp_path):
    flags = [
        "--kind",
        "rda",
        "--features",
        "a0, a2",
        "--positive",
        "c0",
        "--priors",
        "equal",
        "--blend",
        "0.5",
    ]
    assert fit(tmp_path, blobs(), *flags).returncode == 0
    spec = "data='their.csv'\ntarget='label'\nkind='rda'\nfeatures=['a0','a2']\n"
    spec += "positive='c0'\npriors='equal'\nblend=0.5"
    (tmp_path / "mine.toml").write_text(spec)
    assert gdaserve("fit", tmp_path / "mine.toml", "--out", tmp_path / "again.json").returncode == 0
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "models/mine.json").read_bytes()
    assert "--kind" in failure(
        gdaserve("fit", tmp_path / "mine.toml", "--kind", "lda", "--out", tmp_path / "x.json")
    )


def test_the_fitted_file_needs_a_name_that_will_be_served():
    assert "NAME.json" in failure(gdaserve("fit", "any.csv", "--target", "y", "--out", "mine.txt"))


def doubled_in_one_class():
    table = blobs(2)
    return table.assign(a1=table["a1"].mask(table["label"] == "c1", 2 * table["a0"]))


@pytest.mark.parametrize(
    ("table", "flags", "causes"),
    [
        (doubled_in_one_class(), ["--kind", "qda"], ["'c1'", "'a0'", "'a1'", "rda", "auto"]),
        (blobs(2).assign(copy=[0] * 40 + [1] * 40), [], ["'copy'", "leak"]),
        (pd.DataFrame({"x": [1.5, 2.7], "label": ["a", "b"]}), [], ["'a'", "1"]),
        (blobs().rename(columns={"label": "labels"}), [], ["'labels'"]),
        (blobs(), ["--kind", "qda", "--kind", "lda"], ["twice"]),
        (blobs(), ["--priors", "c0:1"], ["'c1'"]),
        (blobs(), ["--test", "absent.csv"], ["absent.csv"]),
    ],
    ids=range(7),
)
def test_a_fit_that_fails_says_why_and_writes_nothing(tmp_path, table, flags, causes):
    message = failure(fit(tmp_path, table, *flags))
    assert [cause for cause in causes if cause not in message] == []
    assert not (tmp_path / "models").exists()


@pytest.mark.parametrize("kind", ["rda", "auto"])
def test_the_remedy_works(tmp_path, kind):
    assert fit(tmp_path, doubled_in_one_class(), "--kind", kind).returncode == 0
    assert json.loads((tmp_path / "models/mine.json").read_text())["kind"] == kind


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"GDASERVE_CORS_ORIGINS": "a.example"}, "scheme"),
        ({"GDASERVE_ROOT_PATH": "gda"}, "slash"),
        ({"GDASERVE_ROOT_PATH": "/models"}, "own routes"),
        ({"GDASERVE_PORT": "high"}, "'port'"),
        ({"GDASERVE_API_KEY": "secret"}, "GDASERVE_API_KEYS?"),
        ({"GDASERVE_API_KEYS": " "}, "there is none"),
        ({"GDASERVE_API_KEYS_FILE": "absent"}, "absent"),
    ],
)
def test_bad_settings_stop_the_start(variables, cause):
    message = failure(gdaserve("serve", **variables))
    assert cause in message
    assert "secret" not in message


def test_a_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in failure(gdaserve("serve", "--port", taken.getsockname()[1]))


def test_fitted_models_are_served_without_the_heavy_libraries(tmp_path):
    assert fit(tmp_path, blobs(), "--kind", "lda").returncode == 0
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['scipy', 'pandas', 'pyarrow', 'matplotlib']));"
        "from gdaserve.cli.main import main; sys.exit(main())"
    )
    with serving("--models", tmp_path / "models", command=[sys.executable, "-c", script]) as server:
        assert answer(server.client.post("/predict", json={"instances": [[0, 0, None, 0]], "explain": True}))[
            "predictions"
        ]
