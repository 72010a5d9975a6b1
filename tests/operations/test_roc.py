import math

import pytest
from pydantic import TypeAdapter

from gdaserve.operations.schemas import Roc
from tests.samples import ALL, TEST, answer, blobs, frame_of, refusal, upload

COLUMN = {"score": "s", "target": "y", "positive": "1"}


def roc(response):
    assert response.status_code == 200, response.text
    return TypeAdapter(Roc).validate_json(response.content, strict=True, extra="forbid")


def scored(scores, labels):
    return (
        "s,y\n" + "".join(f"{score!r},{label}\n" for score, label in zip(scores, labels, strict=True))
    ).encode()


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (TEST, {"model": "qda-full"}),
        (TEST, {"model": "lda", "positive": "B", "priors": "B:0.9,M:0.1"}),
        (TEST, {"score": "radius_mean", "direction": "lower"}),
        (scored([1.0, math.nextafter(1, 2)], [0, 1]), COLUMN),
    ],
    ids=range(4),
)
def test_every_threshold_reproduces_its_point(client, table, options):
    points = roc(upload(client, "/roc", table, max_points=12, **options))["curves"][0]["points"]
    assert (points["fpr"][0], points["tpr"][0], points["fpr"][-1], points["tpr"][-1]) == (0, 0, 1, 1)
    checked = 0
    for key in {"threshold", "threshold_log_odds"} & points.keys():
        for cut, fpr, tpr in zip(points[key], points["fpr"], points["tpr"], strict=True):
            if cut is not None:
                metrics = answer(upload(client, "/evaluate", table, **options, **{key: repr(cut)}))["metrics"]
                assert (metrics["false_positive_rate"]["value"], metrics["sensitivity"]["value"]) == (
                    fpr,
                    tpr,
                )
                checked += 1
    assert checked >= len(points["fpr"]) - 1


def test_a_backwards_score_is_noted_and_never_flipped(client):
    result = roc(upload(client, "/roc", scored([0.9, 0.8, 0.2, 0.1], [0, 0, 1, 1]), **COLUMN))
    assert result["curves"][0]["auc"]["value"] == 0
    assert "the direction 'lower'" in result["notes"][0]


def test_a_stray_label_never_counts_as_negative_unseen(client):
    table = b"s,diagnosis\n1,B\n2,B\n3,M\n4,M\n5,Malig\n"
    assert "'Malig'" in refusal(upload(client, "/roc", table, score="s"))
    assert roc(upload(client, "/roc", table, score="s", labels="Malig:M"))["curves"][0]["auc"]["value"] == 1
    assert "labels=Malig:M" in refusal(upload(client, "/roc", table, score="s", positive="M"))
    apart = upload(client, "/roc", table, score="s", positive="M", labels="Malig:Malig", format="csv")
    assert "'B' and 'Malig'" in apart.headers["x-notes"]


@pytest.mark.parametrize("positive", ["M", "malignant"])
def test_aliases_apply_beside_labels_that_the_model_lacks(client, positive):
    table = b"s,diagnosis\n1,benign\n2,unsure\n3,M\n4,malignant\n5,Malignant\n"
    curve = roc(upload(client, "/roc", table, score="s", positive=positive))["curves"][0]
    assert (curve["positives"], curve["auc"]["value"]) == (3, 1)


@pytest.mark.parametrize(
    ("positive", "other", "is_typo"),
    [
        *(
            ("malignant", other, True)
            for other in ("malignent", "malginant", "maligant", "malig", "M.", "malignant tumour")
        ),
        *(("yes", other, True) for other in ("yse", "y", "yess", "yes?", "ye s", "yed")),
        ("died", "dide", True),
        ("normal", "abnormal", False),
        ("male", "female", False),
        ("stage 1", "stage 2", False),
        ("grade II", "grade III", False),
        ("type A", "type B", False),
        ("ER+", "ER-", False),
        ("1", "11", False),
        ("1", "-1", False),
        ("Iris-virginica", "Iris-versicolor", False),
    ],
)
def test_a_label_that_is_nearly_the_positive_one_is_refused(client, positive, other, is_typo):
    table = f"s,y\n1,rest\n2,{other}\n3,{positive}\n".encode()
    response = upload(client, "/roc", table, score="s", target="y", positive=positive)
    if is_typo:
        assert "nearly the positive" in refusal(response)
    else:
        assert roc(response)["curves"][0]["negatives"] == 2


def test_each_column_takes_its_own_direction(client):
    table = ALL.assign(down=-ALL["area_mean"])
    both = {"score": ["down", "radius_mean"]}
    expected = roc(upload(client, "/roc", ALL, score=["area_mean", "radius_mean"]))["comparisons"][0]
    for direction in ("down:lower", "down:lower,radius_mean:higher"):
        (pair,) = roc(upload(client, "/roc", table, direction=direction, **both))["comparisons"]
        assert pair == expected | {"a": "down"}
    for shared, remedy in (({}, "down:lower"), ({"direction": "lower"}, "radius_mean:higher")):
        (pair,) = roc(upload(client, "/roc", table, **both, **shared))["comparisons"]
        assert (pair["p_value"], remedy in pair["reason"]) == (None, True)
    assert "'dwon'" in refusal(upload(client, "/roc", table, direction="dwon:lower", **both))
    assert "'higher' or 'lower'" in refusal(upload(client, "/roc", table, direction="up", **both))


def test_six_rows_do_not_prove_a_perfect_score(client):
    auc = roc(upload(client, "/roc", scored(range(6), [0, 0, 0, 1, 1, 1]), **COLUMN))["curves"][0]["auc"]
    assert auc == {"value": 1, "lower": pytest.approx(0.025 ** (1 / 3)), "upper": 1}


def test_models_and_columns_are_compared_on_the_same_rows(client):
    table = ALL.assign(marker=ALL["area_worst"].mask(ALL.index < 9))
    result = roc(upload(client, "/roc", table, model=["qda", "qda-full"], score=["marker", "Mean Radius"]))
    assert (result["rows"]["used"], result["rows"]["skipped"], len(result["comparisons"])) == (560, 9, 6)
    assert result["curves"][0] == roc(upload(client, "/roc", ALL[9:]))["curves"][0]
    assert (
        result["curves"][3]["auc"]
        == roc(upload(client, "/roc", ALL[9:], score="radius_mean"))["curves"][0]["auc"]
    )


def test_a_constraint_moves_the_recommended_threshold(client):
    best = roc(client.get("/roc?min_sensitivity=0.99"))["curves"][0]["best"]
    metrics = answer(upload(client, "/evaluate", TEST, threshold=best["threshold"]))["metrics"]
    assert (metrics["sensitivity"]["value"], metrics["specificity"]["value"]) == (1, best["specificity"])


def test_get_takes_priors_as_post_does(client):
    kept, posted = roc(client.get("/roc?priors=equal")), roc(upload(client, "/roc", TEST, priors="equal"))
    assert kept["curves"][0]["best"] == pytest.approx(posted["curves"][0]["best"])


def test_get_falls_back_on_cross_validation(own):
    result = roc(own.get("/roc?model=three&model=three-lda&positive=c2"))
    card = answer(own.get("/models/three"))
    assert result["curves"][0]["auc"] == card["validation"]["by_class"]["c2"]["auc"]
    assert "leave-one-out" in result["notes"][0]
    assert (result["comparisons"], "not compared" in result["notes"][2]) == ([], True)
    assert "'c0', 'c1' and 'c2'" in refusal(own.get("/roc?model=three"))
    assert "'priors'" in refusal(own.get("/roc?model=two&priors=equal"))
    assert "differ in classes" in refusal(upload(own, "/roc", blobs(), model=["two", "three"]))


def test_points_as_csv(client):
    points = roc(client.get("/roc"))["curves"][0]["points"]
    assert list(map(float, frame_of(client.get("/roc?format=csv"))["tpr"])) == points["tpr"]


@pytest.mark.parametrize("plot", ["roc", "precision-recall", "histogram", "calibration"])
def test_pictures(client, own, plot):
    assert upload(client, "/roc", TEST, format="png", plot=plot).content.startswith(b"\x89PNG")
    response = own.get("/roc", params={"model": "odd", "format": "svg", "plot": plot})
    assert (response.headers["content-type"], "<svg" in response.text) == ("image/svg+xml", True)
