"""Tables that would flatter or distort a model."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

import gdaserve
from gdaserve.errors import FitError, InputError
from gdaserve.models.class_names import usual_positive
from gdaserve.tables.labels import class_order
from tests.samples import blobs

BASE = blobs(2, 3, rows=60).round(2)
ILL = BASE["label"] == "c1"


def fit(table, **settings):
    return gdaserve.fit(table, **{"target": "label", "kind": "lda"} | settings)


def auc(model):
    return model.card.validation.metrics["auc"].value


@pytest.mark.parametrize(
    "leak", [ILL + np.linspace(0, 0.9, 120), np.where(ILL, ["ward", "theatre"] * 60, "home"), ILL * 1]
)
def test_a_leak_is_refused_until_it_is_vouched_for(leak):
    table = BASE[["a0", "label"]].assign(later=leak)
    with pytest.raises(FitError, match="'later' alone tells all the classes apart"):
        fit(table)
    assert auc(fit(table, exclude="later")) == auc(fit(BASE, features=["a0"]))
    for vouching in ({"keep": ["later"]}, {"features": ["a0", "later"]}):
        model = fit(table, kind="rda", **vouching)
        assert (auc(model), next(iter(model.card.strengths))) == (1, "later")
        assert "Strongest features: 'later'" in str(model)


def test_few_rows_or_few_subjects_may_be_apart_by_chance():
    table = BASE.assign(later=ILL + np.linspace(0, 0.9, 120))
    assert "later" in fit(table[::10]).card.features
    assert "later" in fit(table.assign(patient_id=np.arange(120) // 10)).card.features


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine, datasets.load_digits])
def test_ordinary_data_passes_and_keeps_its_leave_one_out(load):
    assert fit(load(as_frame=True).frame, target="target").card.validation.method.startswith("leave-one-out")


@pytest.mark.parametrize("codes", [[-999], [9999], [99], [998, 999], [-99, 999.9]])
def test_a_far_code_is_refused_until_it_is_explained(codes):
    gaps = np.arange(120) % 12 == 0
    coded, blank = (
        BASE.assign(a0=BASE["a0"].mask(gaps, np.resize(np.repeat(each, 12), 120))) for each in (codes, np.nan)
    )
    judge = {"score": "a0", "target": "label", "positive": "c1"}
    for call in (fit, lambda table, **more: gdaserve.roc(table, **judge, **more)):
        with pytest.raises(InputError, match=f"'a0' has {codes[0]}.* in 10 rows"):
            call(coded)
    assert auc(fit(coded, na_values=codes)) == auc(fit(blank)) != auc(fit(coded, keep="a0"))
    assert gdaserve.roc(coded, **judge, na_values=codes).curves == gdaserve.roc(blank, **judge).curves
    assert gdaserve.roc(coded, **judge, keep="a0").rows.used == 120


@pytest.mark.parametrize("values", [[-1, 0, 1], [-1, 1], [1, 5, 9], [20, 60, 99], [0, 700, 999]])
def test_a_code_among_its_like_is_a_value(values):
    assert "more" in fit(BASE.assign(more=np.resize(values, 120))).card.features


@pytest.mark.parametrize(
    ("spelling", "settings"), [(".", {}), ("NULL", {}), ("#N/A", {}), ("99", {"na_values": 99})]
)
def test_a_missing_label_is_no_class(spelling, settings):
    table = BASE.assign(label=BASE["label"].mask(BASE.index % 12 == 0, spelling))
    model = fit(table, **settings)
    assert (model.card.classes, model.card.training.rows, model.evaluate(table).rows.skipped) == (
        ["c0", "c1"],
        110,
        10,
    )
    assert gdaserve.roc(table, score="a0", target="label", positive="c1", **settings).rows.skipped == 10


def test_gaps_in_one_class_cost_no_rows():
    table = BASE.assign(a0=BASE["a0"].mask(ILL & (BASE.index % 4 > 0)))
    model = fit(table)
    assert (model.card.priors, model.card.validation.rows.incomplete) == ({"c0": 0.5, "c1": 0.5}, 45)
    assert "looks like the training data" in model.evaluate(table).notes[0]


@pytest.mark.parametrize(
    ("present", "absent"),
    [
        *[
            ("case", "control"),
            ("Diseased", "Healthy"),
            ("abnormal", "normal"),
            ("ckd", "notckd"),
            ("died", "survived"),
        ],
        *[
            ("fraud", "non-fraud"),
            ("affected", "unaffected"),
            ("cancer", "no cancer"),
            ("yes", "no"),
            ("1", "0"),
        ],
        *[("Dementia", "Nondemented"), ("1 - case", "2 - control"), ("mutant", "WT")],
        *[("unhealthy", "healthy"), ("unwell", "well"), ("not normal", "normal"), ("HER2+", "HER2-")],
    ],
)
def test_absence_is_never_positive(present, absent):
    classes = class_order([present, absent])
    assert classes[usual_positive(classes)] == present


def meaningless(seed, way):
    random = np.random.default_rng(seed)
    people = pd.DataFrame(random.normal(size=(60, 8))).add_prefix("lab").assign(label=np.arange(60) % 2)
    if way == "copies":
        return people.sample(240, replace=True, random_state=seed)
    visits = people.loc[people.index.repeat(4)]
    labs = visits.filter(like="lab").drop(columns="label") + random.normal(0, 0.2, (240, 8))
    labs = labs.mask(random.random(labs.shape) < (0.15 if way == "gaps" else 0))
    return labs.assign(label=visits["label"], record_id=[f"P{at}" for at in visits.index])


@pytest.mark.parametrize("way", ["visits", "copies", "gaps"])
@pytest.mark.parametrize("kind", ["lda", "rda"])
def test_labels_that_mean_nothing_validate_as_chance(kind, way):
    models = [fit(meaningless(seed, way), kind=kind) for seed in range(12)]
    honest = np.mean(list(map(auc, models)))
    assert honest == pytest.approx(0.5, abs=0.09)
    assert "stay in one fold" in str(models[0])
    assert (
        np.mean([auc(fit(meaningless(seed, way), kind=kind, group="none")) for seed in range(8)])
        > honest + 0.08
    )


def test_any_column_can_name_the_subject():
    table = meaningless(0, "visits")
    named = fit(table.rename(columns={"record_id": "mouse"}), group="mouse")
    assert (auc(named), named.card.training.left_out) == (auc(fit(table)), {"mouse": "group"})
    assert auc(fit(table, features=named.card.features)) == auc(named)


def test_a_test_file_that_shares_subjects_is_told():
    table = meaningless(0, "visits")
    assert "shares 1 subject with" in fit(table[:102], test=table[102:]).card.validation.notes[-1]
    assert not [note for note in fit(table[:100], test=table[100:]).card.validation.notes if "shares" in note]


def test_the_coarsest_id_is_the_subject_however_few():
    table = meaningless(0, "visits").assign(sample_id=[0, *range(239)], visit_id=np.arange(240) // 2)
    assert "of 60 subjects, by 'record_id'" in str(fit(table.assign(site_id=np.arange(240) % 5)))
    assert "of 8 subjects, by 'record_id'" in str(fit(table[:32].drop(columns=["sample_id", "visit_id"])))


def test_subject_numbers_under_another_name_are_caught():
    table, trees = meaningless(0, "visits"), np.arange(240) // 4
    found = fit(table.drop(columns="record_id").assign(tree=trees))
    assert (auc(found), found.card.training.left_out) == (auc(fit(table)), {"tree": "id"})
    # Even if a tree's rows are not alike, its number tells its label.
    unlike = (
        table.drop(columns="record_id").sample(frac=1, random_state=0).assign(tree=trees, label=trees % 2)
    )
    with pytest.raises(FitError, match=r"'tree' alone tells.*group='tree'"):
        fit(unlike)


@pytest.mark.parametrize(("name", "settings"), [("record_id", {}), ("cage", {"group": "cage"})])
def test_the_subject_may_be_a_frames_index(name, settings):
    table = meaningless(0, "visits")
    assert auc(fit(table.rename(columns={"record_id": name}).set_index(name), **settings)) == auc(fit(table))


def test_grouped_intervals_do_not_call_chance_a_result():
    found = [fit(meaningless(seed, "visits")).card.validation.metrics for seed in range(30)]
    assert sum(each["auc"].lower > 0.5 or each["accuracy_p_value"].value < 0.025 for each in found) <= 2


def test_a_cell_that_drowns_its_column_is_named():
    assert fit(BASE).card.training.notes == []
    (note,) = fit(BASE.assign(a1=BASE["a1"].mask(BASE.index == 6, 1e6))).card.training.notes
    assert note.endswith("'a1' on line 7.")
