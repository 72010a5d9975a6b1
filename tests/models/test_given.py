import io

import numpy as np
import pytest
from pydantic import TypeAdapter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from gdaserve.errors import AtypicalError, InputError, ModelError
from gdaserve.limits import Limits
from gdaserve.models.accounting import Resources
from gdaserve.models.catalog import Catalog
from gdaserve.models.file import load_model, save_model
from gdaserve.models.given import from_parameters
from gdaserve.operations.cards import card
from gdaserve.operations.evaluate import evaluate
from gdaserve.operations.options import CurveOptions, DecisionOptions, EvaluateOptions, PlaneOptions
from gdaserve.operations.plane import plane
from gdaserve.operations.predictor import Predictor
from gdaserve.operations.roc import roc_of_validation
from gdaserve.operations.schemas import Card
from tests.samples import TEST, THREE, TRAIN, csv

PARAMETERS = {
    "kind": "qda",
    "features": ["u", "v"],
    "classes": ["a", "b"],
    "priors": [0.4, 0.6],
    "means": [[0, 0], [1, 2]],
    "covariances": [[[1, 0.5], [0.5, 1]], [[2, 0], [0, 1]]],
}


def given(**changes):
    return from_parameters("given", **PARAMETERS | changes)


@pytest.mark.parametrize(
    ("kind", "peer", "names"),
    [
        ("lda", LinearDiscriminantAnalysis(solver="lsqr"), "priors_ means_ covariance_"),
        ("qda", QuadraticDiscriminantAnalysis(store_covariance=True, tol=0), "priors_ means_ covariance_"),
        ("naive-bayes", GaussianNB(), "class_prior_ theta_ var_"),
    ],
)
def test_a_model_fitted_elsewhere_is_saved_and_answers_as_it_did_there(tmp_path, kind, peer, names):
    peer.fit(TRAIN[THREE], TRAIN["diagnosis"])
    parameters = [getattr(peer, name) for name in names.split()]
    made = from_parameters("given", kind, THREE, ["B", "M"], *parameters, target="diagnosis")
    save_model(made, tmp_path / "given.json")
    model = load_model(tmp_path / "given.json", Limits())
    predictor = Predictor.of(model, DecisionOptions(), explain=True)
    predictions = predictor.predict(TEST[THREE].to_numpy())
    np.testing.assert_allclose(predictions.posteriors, peer.predict_proba(TEST[THREE]), atol=1e-10)
    assert predictions.atypical.mean() < 0.03
    assert not predictor.predict(model.example[None]).atypical[0]

    shown = TypeAdapter(Card).validate_python(card(model), strict=True, extra="forbid")
    assert shown == card(made)
    assert shown["validation"] is shown["training"]["counts"] is None
    assert ("discriminants" in shown) == (kind == "lda")
    assert all(each["region"] for each in plane(model, PlaneOptions())["classes"].values())

    def judged(table):
        return evaluate(Catalog({}, model), io.BytesIO(csv(table)), EvaluateOptions(), Resources()).evaluation

    assert judged(TEST)["metrics"]["accuracy"]["value"] == peer.score(TEST[THREE], TEST["diagnosis"])
    with pytest.raises(AtypicalError, match="radius_mean"):
        judged(TEST.assign(radius_mean=10 * TEST["radius_mean"]))


def test_what_needs_training_rows_is_refused():
    with pytest.raises(InputError, match="no validation"):
        roc_of_validation(Catalog({}, given()), CurveOptions())
    with pytest.raises(InputError, match="no training rows"):
        Predictor.of(given(), DecisionOptions(priors="estimated"))
    assert Predictor.of(given(), DecisionOptions(priors="equal")).priors.tolist() == [0.5, 0.5]


def test_the_version_follows_the_parameters():
    changes = [
        {"priors": [0.5, 0.5]},
        {"classes": ["b", "a"]},
        {"features": ["v", "u"]},
        {"means": np.eye(2)},
    ]
    assert len({given(**change).version for change in [{}, {}, *changes]}) == 5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kind": "svm"}, "none of"),
        ({"kind": "lda"}, "pooled"),
        ({"features": ["u", "u"]}, "twice"),
        ({"features": ["u", "class"]}, "target"),
        ({"classes": ["a", "A"]}, "spellings"),
        ({"priors": [0, 1]}, "priors"),
        ({"priors": [0.5, 0.6]}, "priors"),
        ({"means": [[0, 0, 0], [1, 2, 3]]}, "means"),
        ({"means": [[0, np.nan], [1, 2]]}, "finite"),
        ({"covariances": np.ones((2, 2, 2))}, "positive definite"),
        ({"covariances": np.ones((2, 3))}, "variances"),
    ],
)
def test_bad_parameters(change, cause):
    with pytest.raises(ModelError, match=cause):
        given(**change)
