"""Choosing a small panel, and tables with far more columns than rows."""

import numpy as np
import pandas as pd
import pytest

import gdaserve
from gdaserve.errors import AtypicalError, FitError
from gdaserve.gaussian.fit.kinds import KINDS


def genes(rows, columns, shift, seed=0, classes=2):
    """Only the first three columns differ between the classes."""
    y = np.arange(rows) % classes
    x = np.random.default_rng(seed).normal(size=(rows, columns))
    x[:, :3] += shift * y[:, None]
    return pd.concat([pd.DataFrame(x).add_prefix("g"), pd.Series(y, name="label")], axis=1)


def auc(model):
    return model.card.validation.metrics["auc"].value


@pytest.mark.parametrize("kind", KINDS)
def test_the_panel_has_the_features_that_matter_and_needs_no_others(tmp_path, kind):
    table = genes(120, 30, 1.5)
    gdaserve.fit(table, target="label", kind=kind, select=3).save(tmp_path / "m.json")
    model = gdaserve.load(tmp_path / "m.json")
    assert model.card.features == ["g0", "g1", "g2"]
    plain = gdaserve.fit(table, target="label", kind=kind, features=model.card.features)
    pd.testing.assert_frame_equal(model.predict(table[model.card.features]), plain.predict(table))
    selection = model.card.selection
    assert selection.times_chosen == dict.fromkeys(model.card.features, 5)
    errors = {size.features: size.error for size in selection.sizes}
    assert (list(errors), errors[3] < errors[1]) == ([1, 2, 3, 6], True)
    assert errors[3] == pytest.approx(1 - model.card.validation.metrics["accuracy"].value, abs=1e-4)
    assert "Times chosen, in 5 folds: 'g0' 5" in str(model)


def test_a_near_copy_of_a_chosen_feature_is_passed_over():
    table = genes(300, 6, 1).assign(g0=lambda table: table["g0"] + table["label"])
    table["twin"] = table["g0"] + 0.01 * table["g5"]
    assert (
        len({"g0", "twin"} & set(gdaserve.fit(table, target="label", kind="lda", select=2).card.features))
        == 1
    )


def test_qda_sees_a_difference_in_spread():
    table = genes(300, 10, 0).assign(g7=lambda table: table["g7"] * (1 + 3 * table["label"]))
    assert gdaserve.fit(table, target="label", kind="qda", select=1).card.features == ["g7"]


def test_text_and_gaps_can_be_chosen_among():
    table = genes(200, 8, 1.2)
    table["g0"] = pd.cut(table["g0"], [-9, 0, 1, 9], labels=["low", "middling", "high"])
    table.iloc[::7, :3] = np.nan
    card = gdaserve.fit(table, target="label", kind="lda", select=3).card
    assert (card.features, card.training.rows, card.validation.rows.skipped) == (["g0", "g1", "g2"], 171, 29)


@pytest.mark.parametrize(("columns", "settings"), [(500, {"kind": "lda", "select": 5}), (2100, {})])
def test_random_labels_validate_as_chance(columns, settings):
    models = [gdaserve.fit(genes(60, columns, 0, seed), target="label", **settings) for seed in range(4)]
    assert np.mean(list(map(auc, models))) == pytest.approx(0.5, abs=0.12)
    assert models[0].evaluate(genes(60, columns, 0)).metrics["auc"].value > 0.85


@pytest.mark.parametrize("kind", ["auto", "naive-bayes"])
def test_a_wide_model_is_small_and_scores_gaps(tmp_path, kind):
    table, new = genes(60, 2500, 4), genes(40, 2500, 4, seed=1)
    model = gdaserve.fit(table, target="label", kind=kind, keep=["g0", "g1", "g2"])
    model.save(tmp_path / "m.json")
    assert (tmp_path / "m.json").stat().st_size < 2_000_000
    loaded, gappy = (
        gdaserve.load(tmp_path / "m.json"),
        new.mask((new > 1.5) & (new.columns > "g3") & (new < 2)),
    )
    pd.testing.assert_frame_equal(loaded.predict(gappy), model.predict(gappy))
    assert loaded.evaluate(new).metrics["auc"].value > 0.75
    with pytest.raises(AtypicalError, match="'g0'"):
        loaded.predict(new.assign(g0=new["g0"] + 100))


@pytest.mark.parametrize(
    ("columns", "settings", "cause"),
    [(2100, {"kind": "rda"}, "too many for a covariance matrix"), (5, {"select": 6}, "only 5 features")],
)
def test_refusals(columns, settings, cause):
    with pytest.raises(FitError, match=cause):
        gdaserve.fit(genes(30, columns, 1), target="label", **settings)
