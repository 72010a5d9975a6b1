"""Python, the commands, HTTP and the client are fronts on the same operations."""

import io
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import gdaserve
from gdaserve.cli.main import main
from gdaserve.errors import (
    ColumnsError,
    GdaserveError,
    InputError,
    LabelsError,
    ServiceError,
    UnknownModelError,
    as_option,
)
from gdaserve.gaussian.fit.kinds import KINDS
from tests.samples import (
    FIRST,
    TEST,
    TEST_PATH,
    THREE,
    TRAIN,
    TRAIN_PATH,
    answer,
    blobs,
    csv,
    refusal,
    upload,
)
from tests.servers import serving

SHAPES = [(kind, 2 + at % 2) for at, kind in enumerate(KINDS)]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fronts")
    models = {
        kind: gdaserve.fit(blobs(classes, rows=60), target="label", kind=kind) for kind, classes in SHAPES
    }
    for kind, model in models.items():
        model.save(folder / f"{kind}.json")
    with serving("--models", folder) as server, gdaserve.Client(server.url, trust_env=False) as client:
        yield models, folder, server.client, client


def command(folder, name, kind, options, format_):
    flags = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}")
        for key, value in options.items()
    ]
    out = folder / f".out.{format_}"
    assert (
        main(
            [
                name,
                str(folder / "table.csv"),
                "--model",
                str(folder / f"{kind}.json"),
                "--out",
                str(out),
                *flags,
            ]
        )
        == 0
    )
    return out.read_bytes()


@settings(
    derandomize=True, database=None, max_examples=25, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.sampled_from(SHAPES),
    st.integers(0, 10**6),
    st.sampled_from([0, 0.1, 0.5]),
    st.fixed_dictionaries({"positive": st.sampled_from(["c0", "c1"])}, optional={"priors": st.just("equal")}),
    st.sampled_from([{}, {"threshold": 0.2}, {"threshold_log_odds": -1e-3}]),
    st.sampled_from([{}, {"explain": True}]),
)
def test_every_front_gives_the_same_numbers(served, monkeypatch, shape, seed, gaps, options, rule, explain):
    monkeypatch.setattr("gdaserve.cli.main._prepare_process", lambda serving: None)
    (models, folder, http, client), (kind, classes), random = served, shape, np.random.default_rng(seed)
    table = blobs(classes, rows=60).sample(40, random_state=seed)
    table.iloc[:, :4] = (table.iloc[:, :4] + random.normal(size=(40, 4)) / 3).mask(
        random.random((40, 4)) < gaps
    )
    table = table.assign(id=[f"={at}" for at in range(40)])[random.permutation([*table.columns, "id"])]
    (folder / "table.csv").write_bytes(csv(table))
    local, remote = models[kind], client.model(kind)

    asked = options | rule | explain
    frame, as_csv = (
        local.predict(table, **asked),
        upload(http, "/predict", table, model=kind, format="csv", **asked),
    )
    assert command(folder, "predict", kind, asked, "csv") == as_csv.content
    pd.testing.assert_frame_equal(remote.predict(table, **asked), frame, check_exact=True)
    written = pd.read_csv(io.BytesIO(as_csv.content)).set_axis(table.index)
    assert list(written.columns) == list(frame.columns)
    pd.testing.assert_frame_equal(
        written.filter(regex="posterior|log_"), frame.filter(regex="posterior|log_"), check_exact=True
    )
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    rows = answer(http.post("/predict", json={"model": kind, "instances": records} | asked))["predictions"]
    np.testing.assert_array_equal(np.array([row["log_odds"] for row in rows], float), frame["log_odds"])

    for name, asked in (("evaluate", options | rule), ("roc", options)):
        expected = answer(upload(http, f"/{name}", table, model=kind, **asked))
        assert json.loads(command(folder, name, kind, asked, "json")) == expected
        assert getattr(local, name)(folder / "table.csv", **asked).model_dump() == expected
        here = getattr(local, name)(table, **asked)
        assert here == getattr(remote, name)(table, **asked)
        assert here.model_dump(exclude="notes") == {
            key: value for key, value in expected.items() if key != "notes"
        }


def test_cards_and_validation_curves_are_the_same_everywhere(served):
    models, folder, http, client = served
    assert client.models() == sorted(KINDS)
    for kind, model in models.items():
        assert model.card == client.model(kind).card == gdaserve.load(folder / f"{kind}.json").card
        assert model.card.model_dump() == answer(http.get(f"/models/{kind}?covariances=false"))
        assert model.roc(positive="c1") == client.model(kind).roc(positive="c1")


@pytest.mark.parametrize(
    ("table", "options", "kind"),
    [
        (TEST.drop(columns="radius_mean"), {}, ColumnsError),
        (TEST.replace({"M": "x"}), {}, LabelsError),
        (TEST, {"treshold": 0.5}, GdaserveError),
    ],
)
def test_errors_are_ours_and_have_the_services_sentences(server, table, options, kind):
    sentence = refusal(upload(server.client, "/evaluate", table, **options))
    with gdaserve.Client(server.url, trust_env=False) as client:
        for model in (gdaserve.load("qda"), client.model("qda")):
            with pytest.raises(kind) as error:
                model.evaluate(table, **options)
            assert error.value.worded(as_option).replace("line 1", "line 2") == sentence
            assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)


def test_a_client_needs_its_key_and_a_service():
    with serving(GDASERVE_API_KEYS="k") as server:
        with gdaserve.Client(server.url, trust_env=False) as client, pytest.raises(ServiceError, match="key"):
            client.model().predict(TEST)
        with gdaserve.Client(server.url, api_key="k", trust_env=False) as client:
            assert client.model().evaluate(TEST_PATH).confusion.tp == 34
            with pytest.raises(UnknownModelError, match="'nope'"):
                client.model("nope").predict(TEST)
    with (
        gdaserve.Client(server.url, trust_env=False) as client,
        pytest.raises(ServiceError, match="no answer"),
    ):
        client.models()


def test_a_frame_and_its_file_give_the_same_model():
    from_frame, from_file = (
        gdaserve.fit(table, target="diagnosis", kind="qda", features=THREE, test=test)
        for table, test in ((TRAIN, TEST), (TRAIN_PATH, TEST_PATH))
    )
    pd.testing.assert_frame_equal(from_frame.predict(TEST), from_file.predict(TEST_PATH))
    assert from_frame.card.validation.confusion.counts == [[71, 5], [4, 34]]
    assert "Fitted qda on 455 rows" in str(from_frame)


def test_predictions_keep_the_index_and_every_row():
    table = TEST[THREE][:4].set_axis(["w", "x", "x", "z"])
    table.iloc[[1, 3]] = None
    result = gdaserve.load("qda").predict(table)
    assert result.index.equals(table.index)
    assert result["class"].isna().tolist() == [False, True, False, True]
    assert result["posterior_B"].iloc[0] == pytest.approx(2.242842306e-04)
    assert "no feature at all" in result.attrs["notes"][0]


@pytest.mark.parametrize("table", [FIRST, [FIRST], pd.Series(FIRST), np.array([list(FIRST.values())])])
def test_whatever_pandas_makes_a_table_of_is_one(table):
    assert gdaserve.load("qda").predict(table)["class"].tolist() == ["M"]


def test_columns_are_judged_with_no_model():
    both = pd.concat([TRAIN, TEST])
    result = gdaserve.evaluate(both, score="perimeter_se", threshold=3, target="diagnosis", positive="M")
    assert (result.confusion.tp, result.metrics["accuracy"].value) == (140, pytest.approx(0.8049209))
    curves = gdaserve.roc(both, score=["perimeter_se", "radius_mean"], target="diagnosis", positive="M")
    assert curves.comparisons[0].z == pytest.approx(-4.041135779)
    pair = gdaserve.roc(TEST, [gdaserve.load("qda"), gdaserve.load("lda")])
    assert "DeLong's p-value is 0.4040" in " ".join(str(pair).split())


def test_results_show_in_a_terminal_and_a_notebook_and_can_be_pickled(client):
    model = gdaserve.load("qda")
    result = pickle.loads(pickle.dumps(model.evaluate(TEST)))
    assert isinstance(result, BaseModel)
    assert str(result) == upload(client, "/evaluate", TEST, format="text").text
    assert result.to_html() == client.post("/evaluate?format=html", content=csv(TEST)).text
    assert "Sensitivity" in result._repr_html_()
    assert model.roc(TEST)._repr_svg_() == upload(client, "/roc", TEST, format="svg").text
    assert pickle.loads(pickle.dumps(model)).card == model.card


UNTOUCHED = """
import csv, gc, logging, os, signal, sys, threading, warnings
import matplotlib, matplotlib.figure, numpy, pandas, scipy.special

def state():
    return (
        dict(os.environ), csv.field_size_limit(), gc.get_threshold(), gc.isenabled(), gc.get_freeze_count(),
        logging.root.handlers[:], signal.getsignal(signal.SIGTERM), sys.getswitchinterval(), numpy.geterr(),
        warnings.filters[:], dict(dict.items(matplotlib.rcParams)), threading.active_count(),
    )

before = state()
import gdaserve
assert "httpx" not in sys.modules
gdaserve.load("qda").evaluate(sys.argv[1])._repr_html_(), gdaserve.Client
assert state() == before
assert not {"sklearn", "fastapi", "uvicorn"} & set(sys.modules)
"""


def test_using_the_package_changes_nothing_in_the_process():
    assert subprocess.run([sys.executable, "-c", UNTOUCHED, TEST_PATH], check=False).returncode == 0


NUMBERED = blobs(2).assign(label=lambda table: (table["label"] == "c1").astype(int))


def test_labels_in_options_may_be_numbers():
    model = gdaserve.fit(NUMBERED, target="label", kind="lda", priors={0: 0.2, 1: 0.8}, positive=np.int64(0))
    assert (model.card.priors, model.card.positive) == ({"0": 0.2, "1": 0.8}, "0")
    assert model.evaluate(NUMBERED, costs=pd.Series([1, 5])).basis.costs == {"0": 1, "1": 5}


def test_a_row_may_be_a_list_and_a_column_a_series():
    model = gdaserve.fit(NUMBERED, target="label", kind="lda")
    assert model.predict(list(NUMBERED.iloc[0, :4])).equals(model.predict(NUMBERED[:1]))
    narrow = gdaserve.fit(NUMBERED, target="label", kind="lda", features=["a0"])
    assert narrow.predict(NUMBERED["a0"]).equals(narrow.predict(NUMBERED))
    assert [curve.name for curve in gdaserve.roc(NUMBERED, [model, narrow]).curves] == ["lda", "lda-2"]


def test_a_remedy_is_python():
    with pytest.raises(GdaserveError, match="allow_atypical=True"):
        gdaserve.load("qda").predict(TEST.assign(radius_mean=TEST["radius_mean"] * 10))


def test_a_faulty_key_is_not_quoted():
    with pytest.raises(ServiceError) as error:
        gdaserve.Client("http://127.0.0.1:1", api_key="se\ncret")
    assert "cret" not in str(error.value)


@pytest.mark.parametrize("rows", [1, 114])
@pytest.mark.parametrize("factor", [1, 10, np.nan, np.inf, 1e200])
def test_a_frame_of_just_the_features_is_answered_as_any_other(rows, factor):
    model = gdaserve.load("qda")
    plain = TEST[THREE][:rows].assign(texture_mean=TEST["texture_mean"] * factor).set_axis(range(5, 5 + rows))

    def outcome(frame):
        try:
            result = model.predict(frame)
        except InputError as error:
            return str(error)
        return result.to_json(double_precision=15), result.dtypes.to_dict(), result.attrs

    assert outcome(plain) == outcome(plain.assign(note="x"))


def test_predictions_can_be_changed_without_changing_the_next_ones():
    model, row = gdaserve.load("qda"), TEST[THREE][:1]
    first = model.predict(row)
    expected = first.copy(deep=True)
    first.loc[0, ["class", "missing", "log_odds"]] = ["x", "y", 0.0]
    first.columns.name = first.index.name = "changed"
    pd.testing.assert_frame_equal(model.predict(row), expected.rename_axis(index=None, columns=None))


def test_the_client_gives_back_ids_with_their_own_apostrophes(server):
    ids = ["=y", "'=y", "''=y", "'y", "-5", "'-5"]
    with gdaserve.Client(server.url, trust_env=False) as service:
        assert list(service.model("qda").predict(TEST[:6].assign(id=ids))["id"]) == ids


def test_long_names_that_differ_only_in_the_middle_differ_in_a_plot():
    name = "Plasma glucose concentration at {} minutes in the oral tolerance test"
    table = TEST.rename(columns={"radius_mean": name.format(60), "area_mean": name.format(120)})
    svg = gdaserve.roc(
        table, score=[name.format(60), name.format(120)], target="diagnosis", positive="M"
    ).plot()
    assert ("…60 min" in svg.decode(), "…120 min" in svg.decode()) == (True, True)


def test_a_table_whose_only_row_is_atypical_is_flagged():
    row = TEST[:1].assign(radius_mean=500.0)
    assert gdaserve.load("qda").predict(row)["atypical"].tolist() == [True]
