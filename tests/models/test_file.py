import json
import os
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gdaserve
from gdaserve.errors import ModelError
from gdaserve.gaussian.fit.kinds import KINDS
from gdaserve.limits import Limits
from gdaserve.models.accounting import Resources
from gdaserve.models.catalog import Catalog
from gdaserve.models.data_sets import Origin, read_data_set
from gdaserve.models.file import checksum, load_model, save_model
from gdaserve.models.spec import FitSettings
from gdaserve.models.training import fit_model
from gdaserve.operations.cards import card, covariance_rows
from gdaserve.operations.options import CurveOptions
from gdaserve.operations.roc import roc_of_validation
from tests.samples import blobs, csv, fitted
from tests.servers import ROOT

FIXTURES = ROOT / "tests/fixtures"


def curve(model):
    return roc_of_validation(Catalog({}, model), CurveOptions(positive=model.classes[1]))


@pytest.fixture
def saved(tmp_path):
    save_model(fitted(tmp_path, blobs()), tmp_path / "mine.json")
    return tmp_path / "mine.json"


@pytest.mark.parametrize("tested", [False, True])
@pytest.mark.parametrize(("seed", "kind"), list(enumerate(KINDS)))
def test_a_saved_and_loaded_model_answers_identically(tmp_path, seed, kind, tested):
    table = blobs(2 + seed % 2, seed=seed)
    table["a0"] = np.exp(table["a0"])
    (tmp_path / "test.csv").write_bytes(csv(table[::3]))
    model = fitted(tmp_path, table, kind=kind, test=tmp_path / "test.csv" if tested else None)
    save_model(model, tmp_path / "mine.json")
    loaded = load_model(tmp_path / "mine.json", Limits())
    x = np.random.default_rng(seed).normal(size=(50, 4))
    x[::4, 1] = np.nan
    for before, after in zip(
        model.score(x, model.priors)[1:], loaded.score(x, loaded.priors)[1:], strict=True
    ):
        np.testing.assert_array_equal(before, after)
    assert (card(loaded), curve(loaded)) == (card(model), curve(model))


@pytest.mark.parametrize("name", ["format-1-tested", "format-1-cross-validated"])
def test_files_of_format_1_open_whole(name):
    """These files are never written again: they stand for the ones that users have."""
    model = load_model(FIXTURES / f"{name}.json", Limits())
    expected = json.loads((FIXTURES / "format-1-answers.txt").read_text())[name]
    log_odds = model.score(np.array(expected["rows"], float), model.priors).log_odds
    np.testing.assert_allclose(log_odds, expected["log_odds"], rtol=1e-9)
    assert curve(model)["curves"][0]["auc"] == pytest.approx(expected["auc"])
    assert card(model)["validation"]["confusion"]["counts"] == expected["confusion"]
    assert model.version == expected["version"]


FORMAT_2 = json.loads((FIXTURES / "format-2-answers.txt").read_text())


@pytest.mark.parametrize("name", FORMAT_2)
def test_files_of_format_2_open_whole_and_can_be_saved_again(tmp_path, name):
    """The release wrote these files and their answers. Neither is ever written again."""
    expected, old = FORMAT_2[name], gdaserve.load(FIXTURES / f"format-2-{name}.json")
    old.save(tmp_path / f"format-2-{name}.json")
    answers = pd.DataFrame(**expected["predictions"])
    if "mixtures" in expected["card"]:  # their integral along a path is only approximate
        answers = answers.drop(columns=answers.filter(like="contribution_").columns)
    for path in (FIXTURES, tmp_path):
        model = gdaserve.load(path / f"format-2-{name}.json")
        found = model.predict(pd.read_csv(FIXTURES / "format-2-rows.csv"), explain=True, allow_atypical=True)
        pd.testing.assert_frame_equal(
            found[answers.columns], answers, check_dtype=False, rtol=1e-9, atol=1e-12
        )
        shown = json.loads(json.dumps(card(load_model(path / f"format-2-{name}.json", Limits()))))
        assert shown.pop("validation")["metrics"]["auc"] == expected["auc"]
        for key, value in expected["card"].items():
            if key == "discriminants":
                assert [each["bias"] for each in shown[key]] == pytest.approx(
                    [each["bias"] for each in value]
                )
            else:
                assert shown[key] == value


@pytest.mark.parametrize(
    ("kind", "tuning", "family"),
    [("lda", None, "pooled"), ("rda", {"blend": 1.0, "shrinkage": 1.0, "transform": False}, "diagonal")],
)
def test_a_shared_diagonal_of_format_1_is_a_matrix_only_for_discriminants(tmp_path, kind, tuning, family):
    content = json.loads((FIXTURES / "format-1-tested.json").read_text())
    content |= {"kind": kind, "tuning": tuning, "covariances": [[2.0, 3.0]]}
    del content["format"], content["checksum"]
    (tmp_path / "old.json").write_text(json.dumps(content | {"format": 1, "checksum": checksum(content)}))
    model = load_model(tmp_path / "old.json", Limits())
    assert model.fit.density.base.form == family
    assert {name: np.array([*rows]).tolist() for name, rows in covariance_rows(model)} == {
        "pooled": [[2, 0], [0, 3]]
    }
    assert model.inputs[0].aliases == tuple(model.aliases.columns["a1"]) == ("first",)


@pytest.mark.parametrize("settings", [{"kind": "naive-bayes"}, {"kind": "rda", "shrinkage": 1}])
def test_a_wide_diagonal_model_never_holds_a_matrix(tmp_path, settings):
    (tmp_path / "wide.csv").write_bytes(csv(blobs(2, 2000, rows=15)))
    settings = FitSettings(target="label", **settings)
    data_set = read_data_set(Origin.of_path(tmp_path / "wide.csv"), settings, Resources())
    tracemalloc.start()
    try:
        model = fit_model("mine", data_set, settings, None, Resources())
        fitting_peak = tracemalloc.get_traced_memory()[1]
        save_model(model, tmp_path / "mine.json")
        model = load_model(tmp_path / "mine.json", Limits())
        tracemalloc.reset_peak()  # the JSON parser reserves over ten times a file's size
        assert all(sum(map(np.count_nonzero, rows)) == 2000 for _, rows in covariance_rows(model))
        serving_peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    one_matrix = 2000 * 2000 * 8
    assert fitting_peak < one_matrix
    assert max(serving_peak, (tmp_path / "mine.json").stat().st_size) < one_matrix / 8


def test_reformatting_is_no_edit(saved):
    version = load_model(saved, Limits()).version
    saved.write_bytes(
        json.dumps(json.loads(saved.read_text()), indent=2, sort_keys=True).encode().replace(b"\n", b"\r\n")
    )
    assert load_model(saved, Limits()).version == version


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-40], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[]", "not a fitted model"),
        (lambda text: text.replace('"format": 3', '"format": 4'), "Upgrade"),
        (lambda text: text.replace('["c0","c1"', '["c1","c0"', 1), "edited"),
        (lambda text: text.replace('"counts": [40', '"counts": [41'), "edited"),
    ],
)
def test_a_damaged_file_is_refused(saved, damage, cause):
    saved.write_text(damage(saved.read_text()))
    with pytest.raises(ModelError, match=cause):
        load_model(saved, Limits())


def density(**changes):
    parameters = {"means": np.eye(3, 4).tolist(), "covariances": [np.eye(4).tolist()] * 3}
    return {"members": [parameters | changes]}


def rewrite(path, change):
    content = json.loads(path.read_text())
    (content["fit"] if change.keys() <= content["fit"].keys() else content).update(change)
    del content["format"], content["checksum"]
    path.write_text(json.dumps(content | {"format": 3, "checksum": checksum(content)}))


@pytest.mark.parametrize(
    "change",
    [
        {"priors": [0.5, 0.4, 0.3]},
        {"priors": [0.5, 0.6, -0.1]},
        {"counts": [40, 40]},
        {"positive": 9},
        {"positive": "c1"},
        {"version": "../x"},
        {"example": [1.0]},
        {"decision": {"threshold": 2.0}},
        {"cutoff": 0},
        {"spreads": [1.0, 1.0, 0.0, 1.0]},
        {"centres": ["1", "2", "3", "4"]},
        {"features": [{"name": name, "type": "number", "aliases": []} for name in "aabc"]},
        {"features": [{"name": name, "type": "number", "aliases": []} for name in "abc"]},
        {"kind": "lda"},
        {"density": density(means=[[0.0] * 4] * 2)},
        {"density": density(means=[[0.0] * 4] * 2, covariances=[np.eye(4).tolist()] * 2)},
        {"density": density(means=[[0.0] * 4, [0.0] * 3, [0.0] * 4])},
        {"density": density(covariances=[[[1.0] * 4] * 4] * 3)},
        {"density": density(weights=[1.0])},
        {"density": density(covariances=[[1.0] * 3] * 3)},
        {"density": density(covariances=[np.eye(4).tolist()] * 2)},
        {"density": {"members": []}},
        {"density": {"members": density()["members"] * 2}},
        {"density": density() | {"type": "eval"}},
        {"density": density() | {"transform": {"powers": [1, 1, 1, 1]}}},
        {"code": "print(1)"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_file_is_checked_in_full_even_under_a_right_checksum(saved, change):
    rewrite(saved, {"density": density()})
    load_model(saved, Limits())
    rewrite(saved, change)
    with pytest.raises(ModelError) as error:
        load_model(saved, Limits())
    assert "checksum" not in str(error.value)


def test_limits_hold_at_load(saved):
    with pytest.raises(ModelError, match="max_features"):
        load_model(saved, Limits(max_features=3))


def test_a_crash_leaves_the_old_model_whole(saved, monkeypatch):
    before = sorted(saved.parent.iterdir()), saved.read_bytes()

    def full_disk(_):
        raise OSError("no space")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        save_model(replace(load_model(saved, Limits()), version="0" * 16), saved)
    assert (sorted(saved.parent.iterdir()), saved.read_bytes()) == before


def numbers_in(text):
    numbers = []
    json.loads(text, parse_float=lambda number: numbers.append(float(number)))
    return np.array(numbers)


def gives_away(text, secrets):
    """Whether the text has a secret, or the midpoint of two neighbours, as a curve's thresholds are."""
    ordered = np.sort(secrets, axis=None)
    telling = np.concatenate([ordered, (ordered[1:] + ordered[:-1]) / 2])
    return np.isclose(numbers_in(text)[:, None], telling, rtol=1e-10, atol=0).any()


@pytest.mark.parametrize("test", [None, "mine.csv", "test.csv"])
def test_a_model_holds_no_row_and_no_score_of_one(tmp_path, test):
    table = blobs(2, 2, rows=2030)
    (tmp_path / "test.csv").write_bytes(csv(table[2000:2060]))
    model = fitted(tmp_path, table.drop(range(2000, 2060)), test=test and tmp_path / test)
    save_model(model, tmp_path / "mine.json")
    x = table[["a0", "a1"]].to_numpy()
    for text in ((tmp_path / "mine.json").read_text(), json.dumps([card(model), curve(model)])):
        assert not gives_away(text, x)
        assert not gives_away(text, model.score(x, model.priors).log_odds[:, 1])
    assert len(numbers_in((tmp_path / "mine.json").read_text())) < 1500


def test_the_sums_over_a_few_test_rows_are_withheld(tmp_path):
    (tmp_path / "test.csv").write_bytes(csv(blobs(2)[:1]))
    metrics = card(fitted(tmp_path, blobs(2)[1:], test=tmp_path / "test.csv"))["validation"]["metrics"]
    assert metrics["log_loss"]["value"] is metrics["brier"]["value"] is None


def test_the_test_rows_in_a_file_of_format_1_are_not_served_or_saved(tmp_path):
    old = FIXTURES / "format-1-tested.json"
    secrets = np.array(json.loads(old.read_text())["validation"]["evidence"]["log_odds"])[:, 1]
    model = load_model(old, Limits())
    save_model(model, tmp_path / "new.json")
    assert gives_away(old.read_text(), secrets)
    assert not gives_away(json.dumps([card(model), curve(model)]), secrets)
    assert not gives_away((tmp_path / "new.json").read_text(), secrets)
    assert card(load_model(tmp_path / "new.json", Limits(), model.name)) == card(model)


def test_migration_drops_a_quoted_cell_and_widens_a_perfect_auc(tmp_path):
    content = json.loads((FIXTURES / "format-1-tested.json").read_text())
    del content["format"], content["checksum"]
    content["notes"] = ["The point in '1.234' on line 2 in column 'a1' was read as a decimal point."]
    content["validation"]["assessment"]["metrics"]["auc"] = {"value": 1.0, "lower": 1.0, "upper": 1.0}
    (tmp_path / "old.json").write_text(json.dumps(content | {"format": 1, "checksum": checksum(content)}))
    shown = card(load_model(tmp_path / "old.json", Limits()))
    assert shown["training"]["notes"] == ["The point on line 2 in column 'a1' was read as a decimal point."]
    assert shown["validation"]["metrics"]["auc"]["lower"] == pytest.approx(0.025 ** (1 / 5))


def test_the_curve_of_one_feature_singles_out_no_row(tmp_path):
    table = blobs(2, 1, rows=130)
    (tmp_path / "test.csv").write_bytes(csv(table[100:160]))
    model = fitted(tmp_path, table.drop(range(100, 160)), kind="lda", test=tmp_path / "test.csv")
    shown, validation = curve(model)["curves"][0], card(model)["validation"]
    rows = np.diff(30 * np.add(shown["points"]["fpr"], shown["points"]["tpr"])).round()
    assert rows.min() >= 8
    assert min(each["rows"] for each in validation["calibration"]["bins"]) >= 8
    assert shown["auc"] == validation["metrics"]["auc"]


def test_the_ranges_hold_no_value_of_a_rare_class_and_no_extreme(tmp_path):
    table = blobs(2, 1, rows=200)[:212]
    table.loc[200:, "a0"] = ages = 70 + 3 * np.arange(12) ** 1.2
    ranges = fitted(tmp_path, table, kind="lda", keep="a0").fit.ranges
    assert np.isclose(ranges.highs, ages, atol=0.1).any(axis=0).sum() <= 2
    assert ranges.ends[1, 0] > ages.max() + 0.5
