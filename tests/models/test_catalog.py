import shutil

import numpy as np
import pytest

from gdaserve.errors import GdaserveError, ModelError
from gdaserve.gaussian.decisions import posteriors
from gdaserve.limits import Limits
from gdaserve.models import catalog as catalog_module
from gdaserve.models import training
from gdaserve.models.accounting import Resources
from gdaserve.models.catalog import load_catalog
from gdaserve.models.file import load_model, save_model
from gdaserve.models.spec import read_spec
from gdaserve.models.training import train
from tests.samples import ALL, FEATURES, blobs, csv
from tests.servers import ROOT

SPEC = 'data = "table.csv"\ntarget = "label"\nkind = "lda"\n'


@pytest.fixture
def models(tmp_path):
    path = tmp_path / "models"
    path.mkdir()
    (path / "table.csv").write_bytes(csv(blobs()))
    (path / "mine.toml").write_text(SPEC)
    return path


def load(path, default=None):
    return load_catalog(path, default, Resources())


def test_a_fitted_file_is_used_only_while_it_matches_its_spec_and_data(models, monkeypatch):
    first = load(models).default
    save_model(first, models / "mine.json")
    with monkeypatch.context() as patch:
        patch.delattr(catalog_module, "train")
        assert load(models).default.version == first.version
    (models / "mine.toml").write_text(SPEC.replace("lda", "qda"))
    assert load(models).default.kind == "qda"
    (models / "mine.toml").write_text(SPEC)
    (models / "table.csv").write_bytes(csv(blobs(rows=30)))
    assert load(models).default.counts.sum() == 90


def test_the_version_does_not_depend_on_the_place_or_the_layout_of_the_spec(models, tmp_path):
    other = shutil.copytree(models, tmp_path / "other")
    (other / "mine.toml").write_text(
        "\ufeff# a comment\r\n" + "\r\n".join(SPEC.splitlines()[::-1]), encoding="utf-8"
    )
    assert load(other).default.version == load(models).default.version


def test_the_default_model(models):
    (models / "second.toml").write_text(SPEC)
    (models / ".hidden.json").write_text("junk")
    assert load(models).default is None
    assert load(models, "second").default.name == "second"
    with pytest.raises(ModelError, match="'mine' and 'second'"):
        load(models, "third")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("data = ", "not valid TOML"),
        (SPEC + "positve = 'c0'", "did you mean 'positive'"),
        (SPEC + "positive = 'c7'", "'c7'"),
        (SPEC + "blend = 0.5", "'rda' only"),
        (SPEC.replace("lda", "rda") + "shrinkage = 1.5", "less than or equal to 1"),
        (SPEC.replace("lda", "rda") + "blend = nan", "'blend' is not valid"),
        (SPEC + "priors = {c0 = 0, c1 = 0.5, c2 = 0.5}", "greater than 0"),
        (SPEC + "priors = {c0 = 0.5, c1 = 0.5}", "'c2'"),
        (SPEC + "features = ['a0', 'zz']", "'zz'"),
        (SPEC + "test = 'absent.csv'", "absent.csv"),
        (SPEC + "aliases = 'absent.txt'", "absent.txt"),
        (SPEC.replace("table.csv", "."), "not a plain file"),
        (SPEC.replace("lda", "svm"), "'naive-bayes'"),
        ('data = "table.csv"', "'target' is missing"),
    ],
)
def test_a_bad_spec_is_refused_with_its_file_and_the_cause(models, text, cause):
    (models / "bad.toml").write_text(text)
    with pytest.raises(GdaserveError, match=rf"bad\.toml: .*{cause}"):
        load(models)


def test_a_folder_without_models(tmp_path):
    with pytest.raises(ModelError, match="holds no spec"):
        load(tmp_path)
    with pytest.raises(ModelError, match="absent"):
        load(tmp_path / "absent")


def test_aliases_in_a_spec(models):
    aliases = "[aliases.columns]\nwidth = ['a0']\n[aliases.labels]\nlow = ['c0', 'c1']\n"
    (models / "mine.toml").write_text(SPEC + "features = ['width', 'a1']\n" + aliases)
    model = load(models).default
    assert (model.features, model.classes, model.counts.tolist()) == (
        ("width", "a1"),
        ("c2", "low"),
        [40, 80],
    )


def test_a_file_of_format_1_is_still_its_specs_own_and_shares_no_version_with_a_new_fit(tmp_path):
    for path in (ROOT / "tests/fixtures").glob("format-1-t*"):
        shutil.copy(path, tmp_path)
    old = load(tmp_path).default
    new = train("any", read_spec(tmp_path / "format-1-tested.toml"), Resources())
    assert old.version == "53ef795e0af39382" != new.version
    x = np.array([[0.5, -1], [np.nan, 2]])
    np.testing.assert_allclose(
        old.score(x, old.priors).log_odds, new.score(x, new.priors).log_odds, rtol=1e-12
    )


def test_the_shipped_auto_is_current():
    """To renew it: gdaserve fit models/auto.toml --out models/auto.json"""
    shipped = load_model(ROOT / "models/auto.json", Limits())
    fresh = train("auto", read_spec(ROOT / "models/auto.toml"), Resources())
    # Another processor rounds otherwise, and so trains a slightly different mixture.
    assert (shipped.version, shipped.fit.cutoff) == (
        training._version(fresh.source, shipped),
        fresh.fit.cutoff,
    )
    x = ALL[FEATURES].to_numpy()
    found, expected = (posteriors(each.score(x, each.priors).log_odds) for each in (shipped, fresh))
    assert np.abs(found - expected).mean() < 0.002
    assert shipped.validation.assessment["metrics"].keys() == fresh.validation.assessment["metrics"].keys()
