import hashlib

import numpy as np
import pytest
from matplotlib.path import Path
from pydantic import TypeAdapter

import gdaserve
from gdaserve.models.file import save_model
from gdaserve.operations.schemas import Card, ModelList, Plane
from tests.samples import FEATURES, TEST_PATH, THREE, TRAIN, TRAIN_PATH, answer, blobs, fitted, refusal
from tests.servers import serving


def valid(schema, response):
    return TypeAdapter(schema).validate_json(response.content, strict=True, extra="forbid")


def test_every_card_follows_the_schema_and_has_a_typical_example(client, own):
    for each in (client, own):
        for model in valid(ModelList, each.get("/models"))["models"]:
            card = valid(Card, each.get(f"/models/{model['name']}"))
            (row,) = answer(
                each.post("/predict", json={"model": card["name"], "instances": [card["example"]]})
            )["predictions"]
            assert not row["atypical"]
            assert ("tuning" in card) + ("mixtures" in card) == (card["kind"] == "auto")
            assert ("sample_file" in card) == (each is client)


def test_the_card_has_the_class_statistics(client):
    card = answer(client.get("/models/qda"))
    benign = TRAIN.loc[TRAIN["diagnosis"] == "B", THREE]
    assert card["means"]["B"] == pytest.approx(benign.mean().to_dict())
    np.testing.assert_allclose(card["covariances"]["B"], benign.cov())
    assert card["priors"] == pytest.approx({"B": 282 / 455, "M": 173 / 455})
    assert answer(client.get("/models/qda?covariances=false")) | {"covariances": card["covariances"]} == card
    assert list(answer(client.get("/models/lda"))["covariances"]) == ["pooled"]
    assert client.get(card["sample_file"]).content == TEST_PATH.read_bytes()
    assert "'nope'" in refusal(client.get("/models/nope"), 404)


@pytest.mark.parametrize("model", ["qda-full", "auto"])
def test_the_plane_agrees_with_predictions_on_two_features(client, model):
    plane = valid(Plane, client.get(f"/models/{model}/plane?x=area_worst&y=texture_mean"))

    def predict(points):
        rows = [dict.fromkeys(FEATURES) | {"area_worst": x, "texture_mean": y} for x, y in points]
        return answer(client.post("/predict", json={"model": model, "explain": True, "instances": rows}))[
            "predictions"
        ]

    malignant = plane["classes"]["M"]
    assert [row["distances"]["M"] ** 2 for row in predict(malignant["ellipse"])] == pytest.approx(
        [5.991465] * 97, rel=1e-5
    )
    points = TRAIN[["area_worst", "texture_mean"]].query("area_worst < 2000 and texture_mean < 30").to_numpy()
    inside = sum(Path(ring).contains_points(points).astype(int) for ring in malignant["region"]) % 2
    for drawn, row in zip(inside, predict(points.tolist()), strict=True):
        assert drawn == (row["class"] == "M") or abs(row["log_odds"]) < 0.05


def test_a_large_card_comes_whole(tmp_path):
    model = fitted(tmp_path, blobs(3, 200, rows=210))
    save_model(model, tmp_path / "mine.json")
    with serving("--models", tmp_path) as server:
        card = valid(Card, server.client.get("/models/mine"))
    assert list(card["covariances"].values()) == model.fit.density.base.covariances.tolist()


def test_a_plane_needs_two_features(client, own):
    assert "same feature" in refusal(client.get("/models/qda/plane?x=texture_mean"))
    assert "'zz'" in refusal(client.get("/models/qda/plane?x=zz"))
    assert "one feature" in refusal(own.get("/models/tiny/plane"))


def test_the_card_says_what_fitted_the_model_and_what_is_usual(client):
    card = answer(client.get("/models/qda-full"))
    assert card["training"]["release"] == gdaserve.__version__
    assert card["training"]["digest"] == hashlib.sha256(TRAIN_PATH.read_bytes()).hexdigest()
    for feature in card["features"]:
        low, high = card["usual"][feature]
        assert low >= 0
        assert 0.88 < TRAIN[feature].between(low, high).mean() < 0.995
