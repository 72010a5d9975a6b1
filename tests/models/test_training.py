import hashlib
import io

import numpy as np
import pandas as pd
import pytest

from gdaserve.errors import LabelsError, Place
from gdaserve.gaussian.fit.kinds import KINDS
from gdaserve.models.accounting import Resources
from gdaserve.models.data_sets import Origin, read_data_set
from gdaserve.models.file import to_plain
from gdaserve.models.model import TestScores as KeptScores
from gdaserve.models.spec import FitSettings
from gdaserve.models.training import fit_model
from tests.samples import FEATURES, TRAIN, blobs, csv, fitted


@pytest.mark.parametrize("kind", ["lda", "qda"])
def test_leave_one_out_equals_refitting_despite_a_gross_outlier(tmp_path, kind):
    table = pd.DataFrame(
        {"x": [1, 2, 3, 4, 5, 6, 999999, 0, 3, 6, 9, 12, 15], "label": list("aaaaaaabbbbbb")}
    )
    model = fitted(tmp_path, table, kind=kind, features=["x"])
    losses = []
    for row, (x, label) in enumerate(table.itertuples(index=False)):
        without = fitted(tmp_path, table.drop(row), kind=kind, features=["x"])
        log_odds = without.score(np.array([[x]], float), model.priors).log_odds[0, "ab".index(label)]
        losses.append(np.logaddexp(0, -log_odds))
    assert model.validation.method == "leave-one-out"
    assert model.validation.assessment["metrics"]["log_loss"]["value"] == pytest.approx(np.mean(losses))


@pytest.mark.parametrize(("first", "shared"), [(60, 0), (55, 5)])
def test_test_rows_that_were_trained_on_are_counted_and_not_kept(tmp_path, first, shared):
    table = blobs(2).sample(frac=1, random_state=0)
    (tmp_path / "test.csv").write_bytes(csv(table[first:]))
    validation = fitted(tmp_path, table[:60], test=tmp_path / "test.csv", public_test=True).validation
    assert isinstance(validation.evidence, KeptScores) == (not shared)
    assert ("5 of the 25 test rows" in " ".join(validation.notes)) == bool(shared)


def in_memory(table):
    return Origin("table", lambda: io.BytesIO(csv(table)), hashlib.sha256(csv(table)).hexdigest)


def test_a_table_in_memory_gives_the_model_that_its_file_gives(tmp_path):
    settings, table, test = FitSettings(target="label", kind="qda"), blobs(), blobs(seed=0, rows=9)
    (tmp_path / "test.csv").write_bytes(csv(test))
    data_set = read_data_set(in_memory(table), settings, Resources())
    model = fit_model("mine", data_set, settings, in_memory(test), Resources())
    twin = fitted(tmp_path, table, test=tmp_path / "test.csv")
    assert (model.version, model.validation.assessment) == (twin.version, twin.validation.assessment)
    with pytest.raises(LabelsError) as refusal:
        fit_model("mine", data_set, settings, in_memory(test.replace({"c1": "secret"})), Resources())
    assert refusal.value.place == Place(11, "label")
    assert [remedy.option for remedy in refusal.value.remedies] == [None]  # a fit has no `labels`
    assert "secret" not in refusal.value.without_data()


@pytest.mark.parametrize("kind", KINDS)
def test_priors_enter_no_density(tmp_path, kind):
    tilted = fitted(tmp_path, blobs(), kind=kind, priors="c0:0.98,c1:0.01,c2:0.01")
    assert to_plain(tilted.fit.density) == to_plain(fitted(tmp_path, blobs(), kind=kind).fit.density)


def test_a_transform_holds_no_value_of_a_training_row(tmp_path):
    (tmp_path / "test.csv").write_bytes(csv(TRAIN[:20]))
    model = fitted(tmp_path, TRAIN, target="diagnosis", kind="auto", test=tmp_path / "test.csv")
    transform = model.fit.density.transform
    for ends in (transform.lows, transform.highs):
        assert not np.isclose(TRAIN[FEATURES], transform.centres + transform.spreads * ends, rtol=1e-9).any()


@pytest.mark.parametrize(
    ("negative", "positive"), [("0", "1"), ("no", "yes"), ("-", "+"), ("ER-", "ER+"), ("-1", "+1")]
)
def test_the_default_positive_class(tmp_path, negative, positive):
    model = fitted(tmp_path, blobs(2).replace({"c0": positive, "c1": negative}))
    assert model.class_name(model.positive) in (positive, positive.removeprefix("+"))
