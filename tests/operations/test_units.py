"""Columns in another unit than training's, and clean files that could be taken for them."""

import numpy as np
import pandas as pd
import pytest

import gdaserve
from gdaserve.errors import AtypicalError
from gdaserve.gaussian.ranges import Ranges
from tests.apps import running
from tests.samples import ALL, FEATURES, FIRST, TEST, THREE, answer, blobs, fitted, frame_of, refusal, upload
from tests.servers import ROOT

MODELS = {"lda": THREE, "qda": THREE, "qda-likelihood": THREE, "qda-full": FEATURES, "auto": FEATURES}
MALIGNANT = TEST[TEST["diagnosis"] == "M"]


@pytest.mark.parametrize("factor", [10, 0.1])
@pytest.mark.parametrize("model", MODELS)
def test_each_column_in_another_unit_is_refused_by_name(client, model, factor):
    for name in MODELS[model]:
        response = upload(client, "/evaluate", TEST.assign(**{name: TEST[name] * factor}), model=model)
        assert f"'{name}' is typically" in refusal(response)
        assert response.json()["features"] == [name]


@pytest.mark.parametrize("route", ["/predict", "/evaluate", "/roc"])
def test_the_refusal_gives_both_values_and_can_be_overridden(client, route):
    table = TEST.assign(concavity_se=TEST["concavity_se"] / 10)
    finding = "'concavity_se' is typically 0.002"
    detail = refusal(upload(client, route, table, model="qda-full"))
    assert (finding in detail, "(0.025" in detail, "allow_atypical=true" in detail) == (True,) * 3
    assert finding in answer(upload(client, route, table, model="qda-full", allow_atypical=True))["notes"][0]


@pytest.mark.parametrize("model", MODELS)
def test_subgroups_and_small_files_are_on_scale(client, model):
    for table in (
        MALIGNANT,
        TEST.drop(MALIGNANT.index),
        TEST.nlargest(20, "radius_mean"),
        TEST.nsmallest(20, "area_worst"),
        ALL.nlargest(20, "area_mean"),
        *(TEST[start : start + 8] for start in range(0, 112, 8)),
    ):
        assert answer(upload(client, "/predict", table, model=model))["rows"]["used"] == len(table)


@pytest.mark.parametrize("model", MODELS)
def test_at_most_one_clean_row_in_fifty_is_flagged(client, model):
    result = answer(upload(client, "/evaluate", TEST, model=model))
    assert (result["rows"]["atypical"] <= 0.02 * len(TEST), result["notes"]) == (True, [])


def test_a_far_value_flags_its_row_and_is_named(client):
    rows = MALIGNANT[THREE].assign(radius_mean=MALIGNANT["radius_mean"] / 10).to_dict("records")
    body = {"model": "lda", "instances": [*rows, FIRST]}
    *wrong, clean = answer(client.post("/predict", json=body))["predictions"]
    assert {(row["atypical"], *row["atypical_features"]) for row in wrong} == {(True, "radius_mean")}
    assert "atypical_features" not in clean
    listed = frame_of(client.post("/predict?format=csv", json=body))["atypical_features"]
    assert list(listed) == ["radius_mean"] * len(rows) + [""]


@pytest.mark.parametrize("gap", [{}, {"texture_se": None}])
@pytest.mark.parametrize("model", ["qda-full", "auto"])
def test_an_odd_combination_names_the_feature_that_does_not_fit(client, model, gap):
    row = TEST[FEATURES].iloc[0].to_dict() | {"area_mean": 300} | gap
    (result,) = answer(client.post("/predict", json={"model": model, "instances": [row]}))["predictions"]
    assert "area_mean" in result["atypical_features"]
    assert len(result["atypical_features"]) <= 2


def test_many_atypical_rows_name_their_column(client):
    table = TEST.assign(
        texture_mean=TEST["texture_mean"].mask(TEST.index % 5 == 0, TEST["texture_mean"] * 10)
    )
    (note,) = answer(upload(client, "/evaluate", table, model="qda-full"))["notes"]
    assert "rows fit no class" in note
    assert [name for name in FEATURES if name in note] == ["texture_mean"]


def test_the_unit_of_a_long_file_is_judged_on_all_of_it(client):
    table = TEST.loc[np.tile(TEST.index, 300)].reset_index(drop=True)
    table.loc[5000:, "symmetry_se"] /= 10
    assert "'symmetry_se'" in refusal(upload(client, "/predict", table, model="qda-full"))


def test_a_model_of_format_1_judges_units_too(tmp_path):
    fixtures = ROOT / "tests/fixtures"
    (tmp_path / "old.json").write_bytes((fixtures / "format-1-tested.json").read_bytes())
    clean = (fixtures / "format-1-train.csv").read_bytes()
    with running(models=tmp_path) as client:
        assert answer(upload(client, "/predict", clean))["notes"] == []
        shifted = blobs(2, 3).assign(a2=lambda table: table["a2"] / 3 + 9)
        assert "'a2' is typically 9" in refusal(upload(client, "/predict", shifted))


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A model, and new rows: a skewed marker with classes tenfold apart, a centred change and an age."""
    random = np.random.default_rng(1)
    ill = random.random(700) < 0.3
    columns = {
        "marker": np.exp(1 + 2.3 * ill + 0.8 * random.normal(size=700)),
        "change": 10 * random.normal(ill - 0.5, size=700),
        "age": random.normal(55, 12, 700).round(),
    }
    table = pd.DataFrame(columns).assign(label=ill.astype(int))
    return gdaserve.fit(table[:500], target="label"), table[500:]


@pytest.mark.parametrize("factor", [0.01, 0.1, 10, 100])
@pytest.mark.parametrize("name", ["marker", "change", "age"])
def test_skewed_and_centred_columns_are_judged_too(clinic, name, factor):
    model, table = clinic
    with pytest.raises(AtypicalError) as error:
        model.evaluate(table.assign(**{name: table[name] * factor}))
    assert error.value.facts["features"] == [name]


def test_the_sickest_patients_and_what_if_grids_are_on_scale(clinic):
    model, table = clinic
    grid = pd.DataFrame({"marker": np.arange(1, 101), "change": 0, "age": 55})
    for rows in (table.nlargest(20, "marker"), table.query("change > 10"), table.query("age < 45"), grid):
        assert len(model.predict(rows)) == len(rows)


def test_one_long_tail_widens_no_other_fence(tmp_path):
    table = blobs(2, rows=75).assign(bill=np.exp(np.linspace(5, 9, 150)), age=np.linspace(20, 90, 150))
    table.loc[0, "bill"] = 30_000
    assert fitted(tmp_path, table, kind="lda", keep=["age", "bill"]).fit.ranges.fences[1, -1] < 150


def test_a_slip_in_training_does_not_blind_its_column(tmp_path):
    table = blobs(2, rows=100)
    table.loc[0, "a0"] = 9999
    model = fitted(tmp_path, table, kind="lda")
    assert model.score(np.array([[50.0, 0, 0, 0]]), model.priors).atypical.all()


@pytest.mark.parametrize(("rows", "features"), [(100, 30), (100, 500), (1000, 50)])
@pytest.mark.parametrize("shape", ["normal", "lognormal", "poisson", "binomial"])
def test_fences_pass_clean_rows_of_any_shape(shape, rows, features):
    random = np.random.default_rng(0)
    settings = {"poisson": [3], "binomial": [1, 0.2]}.get(shape, [])
    shares = []
    for _ in range(10):
        x, new = getattr(random, shape)(*settings, size=(2, rows, features)).astype(float)
        ranges = Ranges.measure(
            x, np.arange(rows) % 2, x.mean(axis=0), x.std(axis=0), np.zeros(features, int)
        )
        assert not ranges.off_scale(new, rows).any()
        shares.append(ranges.far(new).any(axis=1).mean())
    assert np.mean(shares) <= 0.02
