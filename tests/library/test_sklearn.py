import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import gdaserve
from gdaserve.errors import InputError, ModelError
from gdaserve.gaussian.fit.kinds import KINDS
from gdaserve.sklearn import GaussianClassifier
from tests.apps import running
from tests.samples import FEATURES, TEST, THREE, TRAIN, answer, refusal, upload

WINE, CULTIVAR = load_wine(return_X_y=True, as_frame=True)
TABLES = {
    "two classes": (TRAIN[FEATURES], TRAIN["diagnosis"]),
    "three classes": (WINE, CULTIVAR),
    "one feature": (WINE[["alcohol"]], CULTIVAR),
}


@parametrize_with_checks([GaussianClassifier(kind) for kind in KINDS])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", KINDS)
def test_the_estimator_is_the_model_that_fit_gives(kind):
    estimator = GaussianClassifier(kind, priors={"B": 0.9, "M": 0.1}).fit(TRAIN[THREE], TRAIN["diagnosis"])
    model = gdaserve.fit(TRAIN, target="diagnosis", kind=kind, features=THREE, priors=estimator.priors)
    expected = model.predict(TEST)
    np.testing.assert_allclose(estimator.predict_proba(TEST[THREE])[:, 1], expected["posterior_M"], rtol=1e-9)
    assert list(estimator.predict(TEST[THREE])) == list(expected["class"])


def test_it_works_in_a_grid_search():
    search = GridSearchCV(
        make_pipeline(StandardScaler(), GaussianClassifier()), {"gaussianclassifier__kind": ["lda", "qda"]}
    )
    assert search.fit(WINE, CULTIVAR).best_score_ > 0.95


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "estimator",
    [
        LinearDiscriminantAnalysis(),
        LinearDiscriminantAnalysis(store_covariance=True),
        LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
        LinearDiscriminantAnalysis(solver="eigen"),
        QuadraticDiscriminantAnalysis(tol=1e-12),
        QuadraticDiscriminantAnalysis(reg_param=0.1),
        GaussianNB(),
    ],
    ids=str,
)
@pytest.mark.parametrize("equal_priors", [False, True])
def test_a_converted_estimator_is_served_with_its_posteriors(tmp_path, estimator, table, equal_priors):
    x, y = TABLES[table]
    estimator.set_params(priors=np.ones(y.nunique()) / y.nunique() if equal_priors else None).fit(x, y)
    gdaserve.from_sklearn(estimator).save(tmp_path / "theirs.json")
    result = gdaserve.load(tmp_path / "theirs.json").predict(x)
    np.testing.assert_allclose(result.filter(like="posterior_"), estimator.predict_proba(x), atol=1e-8)
    assert list(result["class"]) == list(map(str, estimator.predict(x)))


def test_an_estimator_that_kept_no_covariance_scores_complete_rows_only(tmp_path):
    gappy = WINE.assign(ash=None)
    kept = gdaserve.from_sklearn(LinearDiscriminantAnalysis(store_covariance=True).fit(WINE, CULTIVAR))
    without = LinearDiscriminantAnalysis().fit(WINE.drop(columns="ash"), CULTIVAR)
    np.testing.assert_allclose(
        kept.predict(gappy).filter(like="posterior_"),
        without.predict_proba(WINE.drop(columns="ash")),
        atol=1e-8,
    )
    bare = gdaserve.from_sklearn(LinearDiscriminantAnalysis().fit(WINE, CULTIVAR))
    with pytest.raises(InputError, match="store_covariance"):
        bare.predict(gappy)
    bare.save(tmp_path / "bare.json")
    with running(models=tmp_path) as client:
        assert (
            answer(upload(client, "/evaluate", WINE.assign(**{"class": CULTIVAR})))["metrics"]["accuracy"][
                "value"
            ]
            == 1
        )
        assert answer(client.get("/models/bare"))["covariances"] == {}
        assert "store_covariance" in refusal(client.get("/models/bare/plane"))


@pytest.mark.parametrize(
    "estimator", [LinearDiscriminantAnalysis(), make_pipeline(GaussianNB()).fit(WINE, CULTIVAR)]
)
def test_other_objects_are_refused(estimator):
    with pytest.raises(ModelError, match="not a fitted"):
        gdaserve.from_sklearn(estimator)


def test_a_converted_estimator_takes_the_standardised_and_boolean_columns_that_it_was_fitted_on():
    x = ((WINE - WINE.mean()) / WINE.std()).assign(strong=WINE["alcohol"] > 13)
    estimator = LinearDiscriminantAnalysis().fit(x, CULTIVAR)
    result = gdaserve.from_sklearn(estimator, features=x.columns).predict(x)
    np.testing.assert_allclose(result.filter(like="posterior_"), estimator.predict_proba(x), atol=1e-8)


@pytest.mark.parametrize("priors", [[0.2, 0.3, 0.5], {0: 0.2, 1: 0.3, 2: 0.5}])
def test_priors_are_a_list_or_by_label(priors):
    assert list(GaussianClassifier("lda", priors=priors).fit(WINE, CULTIVAR).priors_) == [0.2, 0.3, 0.5]


def test_the_estimator_takes_gaps():
    x = WINE.mask(np.random.default_rng(0).random(WINE.shape) < 0.1)
    model = gdaserve.fit(x.assign(y=CULTIVAR), target="y", kind="lda")
    ours = GaussianClassifier("lda").fit(x, CULTIVAR).predict_proba(x)
    np.testing.assert_allclose(ours, model.predict(x).filter(like="posterior_"), atol=1e-9)
