"""`by`, `group` and `bands`, through the fronts."""

import io
import json
import pickle

import numpy as np
import pytest
from pydantic import TypeAdapter

import gdaserve
from gdaserve.cli.main import main
from gdaserve.models.accounting import Resources
from gdaserve.models.catalog import Catalog
from gdaserve.operations.evaluate import evaluate
from gdaserve.operations.options import EvaluateOptions
from gdaserve.operations.schemas import Evaluation, Roc
from tests.samples import TEST, answer, blobs, csv, frame_of, refusal, upload

TARGET = TEST.columns[0]
ROWS = TEST.assign(site=np.resize(["north", "south"], len(TEST)), patient=np.arange(len(TEST)) // 3)
SCORE = {"score": "radius_mean"}


@pytest.mark.parametrize("group", [{}, {"group": "patient"}], ids=["rows", "subjects"])
@pytest.mark.parametrize(
    ("route", "options"),
    [("/evaluate", {}), ("/evaluate", SCORE | {"threshold": 14}), ("/roc", SCORE | {"model": "lda"})],
)
def test_a_subgroup_is_judged_as_its_rows_alone(client, route, options, group):
    rows = ROWS.assign(patient=ROWS["patient"] // 2)
    response = upload(client, route, rows, by="site", **options, **group)
    whole, plain = answer(response), answer(upload(client, route, rows, **options, **group))
    TypeAdapter(Roc if route == "/roc" else Evaluation).validate_json(
        response.content, strict=True, extra="forbid"
    )
    keys = ["rows", "curves", "comparisons"] if route == "/roc" else ["rows", "metrics", "confusion"]
    assert whole[keys[1]] == plain[keys[1]]
    assert list(whole["subgroups"]) == ["north", "south"]
    for value, part in whole["subgroups"].items():
        alone = answer(upload(client, route, rows[rows["site"] == value], **options, **group))
        assert [part[key] for key in keys] == [alone[key] for key in keys]
    assert (whole["comparisons"][-1]["a"], whole["comparisons"][-1]["b"]) == ("north", "south")


def test_every_row_is_accounted_for(client):
    rows = ROWS.copy()
    rows.loc[:4, "site"] = ["", "NA", "UNK", "North ", "west"]
    rows.loc[[4, 5], TARGET] = None
    whole = answer(upload(client, "/evaluate", rows, by="site", na_values="UNK"))
    assert list(whole["subgroups"]) == ["North", "south"]
    assert whole["unassigned"] == 3
    assert whole["subgroups"]["south"]["rows"]["skipped"] == 1
    assert "3 rows with no 'site', in the whole but in no subgroup: lines 2, 3 and 4." in whole["notes"]
    assert any("'west' is left out" in note for note in whole["notes"])


def test_a_subgroup_of_one_class_has_nulls(client):
    for route in ("/evaluate", "/roc"):
        whole = answer(upload(client, route, ROWS, by=TARGET))
        part, (test,) = whole["subgroups"]["B"], whole["comparisons"]
        auc = part["curves"][0]["auc"] if route == "/roc" else part["metrics"]["auc"]
        assert auc["value"] is test["p_value"] is test["difference"] is None
        assert auc["reason"] == test["reason"]
    for format_ in ("csv", "svg"):
        assert upload(client, "/roc", ROWS, by=TARGET, format=format_).status_code == 200
    assert gdaserve.load("lda").roc(ROWS, by=TARGET).subgroups["B"].curves[0].best is None


def test_a_goal_out_of_one_subgroups_reach(client):
    table = b"s,y,g\n0,0,a\n5,1,a\n1,1,b\n2,0,b\n"
    whole = answer(
        upload(client, "/roc", table, score="s", target="y", positive=1, by="g", min_sensitivity=1)
    )
    assert "Youden" in whole["subgroups"]["b"]["notes"][0]


def test_refusals(client):
    assert "more than 20" in refusal(upload(client, "/roc", ROWS, by="radius_mean"))
    assert "'sight'" in refusal(upload(client, "/evaluate", ROWS, group="sight"))
    assert "'bands'" in refusal(upload(client, "/roc", ROWS, bands=True, format="csv"))
    many = ROWS.assign(site=ROWS["patient"] % 20)
    assert "limit of 64" in refusal(upload(client, "/roc", many, by="site", score=list(TEST.columns[1:5])))


def test_a_feature_can_make_the_subgroups():
    rows = blobs(3).assign(sex=np.resize(["f", "m"], 120), stage=np.resize([1, 2, 3, 3, 1], 120))
    model = gdaserve.fit(rows, target="label", kind="lda")
    for by, values in (("sex", ["f", "m"]), ("stage", ["1", "2", "3"])):
        judged = model.evaluate(rows, by=by, group="stage")
        assert list(judged.subgroups) == values
        assert judged.confusion == model.evaluate(rows).confusion


def test_copies_of_a_subject_do_not_narrow_an_interval(client):
    rows = ROWS.assign(patient=[f"p{at}" for at in range(len(ROWS))])
    copies = rows.loc[rows.index.repeat(4)].reset_index(drop=True)
    copies.loc[::2, "patient"] = copies["patient"].str.upper()
    once, grouped = (answer(upload(client, "/evaluate", each, group="patient")) for each in (rows, copies))
    assert once["metrics"] == answer(upload(client, "/evaluate", rows, group="none"))["metrics"]
    for name in ("accuracy", "sensitivity", "auc"):
        assert grouped["metrics"][name] == pytest.approx(once["metrics"][name], abs=0.01)
    assert any("114 subjects" in note for note in grouped["notes"])


def test_csv_and_pictures(client):
    points = frame_of(upload(client, "/roc", ROWS, by="site", format="csv"))
    assert list(points["subgroup"].unique()) == ["", "north", "south"]
    for plot in ("roc", "precision-recall", "calibration", "histogram"):
        picture = upload(client, "/roc", ROWS, by="site", group="patient", format="svg", plot=plot)
        assert "site = south" in picture.text
    assert "95% band" in client.get("/roc", params={"bands": True, "format": "svg"}).text


def test_a_report_has_the_subgroups_curves():
    options = EvaluateOptions(by="site", threshold=14, target=TARGET, positive="M", **SCORE)
    curves = evaluate(Catalog.of([]), io.BytesIO(csv(ROWS)), options, Resources()).curves()
    assert [curve.get("subgroup") for curve in curves] == [None, "north", "south"]


@pytest.mark.parametrize(("name", "more"), [("evaluate", {}), ("roc", {"bands": True})])
def test_the_fronts_agree(server, tmp_path, name, more):
    options = {"by": "site", "group": "patient"} | more
    local = getattr(gdaserve.load("lda"), name)(ROWS, **options)
    with gdaserve.Client(server.url, trust_env=False) as remote:
        assert getattr(remote.model("lda"), name)(ROWS, **options) == local
    (table := tmp_path / "rows.csv").write_bytes(csv(ROWS))
    flags = ["--by=site", "--group=patient", *(f"--{flag}" for flag in more)]
    assert main([name, str(table), "--model=lda", f"--out={tmp_path / 'out.json'}", *flags]) == 0
    assert json.loads((tmp_path / "out.json").read_text()) == local.model_dump()
    assert pickle.loads(pickle.dumps(local)) == local
    assert local.subgroups["north"].rows.used == 57
    assert str(local)
