import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

from gdaserve.api import create_app
from gdaserve.models.bins import MOST_BINS
from gdaserve.models.catalog import Catalog
from gdaserve.models.file import save_model
from gdaserve.settings import Settings
from tests.apps import client_of, running
from tests.samples import answer, blobs, fitted, upload

ROWS, SHARE = "gdaserve_feature_rows_total", "gdaserve_feature_training_share"


def loans(rows, seed):
    random = np.random.default_rng(seed)
    late = random.random(rows) < 0.3
    table = pd.DataFrame(
        {
            "income": random.lognormal(10.5 - 0.4 * late, 0.6).round(2),
            "insured": (random.random(rows) < 0.93 - 0.1 * late).astype(float),
            "debt": random.lognormal(8, 1, rows) * (np.arange(rows) % 6 == 0),
            "home": random.choice(["own", "rent", "family"], rows, p=[0.5, 0.3, 0.2]),
            "label": np.where(late, "late", "paid"),
        }
    )
    return table.assign(income=table["income"].mask(random.random(rows) < 0.05))


def series(client, name):
    """By feature, then by bin."""
    found = {}
    for family in text_string_to_metric_families(client.get("/metrics").text):
        for sample in family.samples:
            if sample.name == name:
                found.setdefault(sample.labels["feature"], {})[sample.labels["bin"]] = sample.value
    return found


def distances(client):
    rows, shares = series(client, ROWS), series(client, SHARE)
    return {
        feature: sum(abs(rows[feature][name] / sum(rows[feature].values()) - own[name]) for name in own) / 2
        for feature, own in shares.items()
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    save_model(fitted(folder, loans(2000, 0), kind="lda"), folder / "mine.json")
    return folder


def send(client, table):
    answer(client.post("/predict", content=f'{{"instances": {table.to_json(orient="records")}}}'))


def test_every_way_of_predicting_counts_each_row_in_its_bin(folder):
    table = loans(2000, 0)
    with running(models=folder) as client:
        assert {rows for bins in series(client, ROWS).values() for rows in bins.values()} == {0}
        for at in range(3):
            send(client, table[at : at + 1])
        send(client, table[3:1200])
        answer(upload(client, "/predict", table[1200:]))
        answer(upload(client, "/evaluate", table))
        assert upload(client, "/predict", table.assign(income=table["income"] * 1e3)).status_code == 422
        rows, shares = series(client, ROWS), series(client, SHARE)
    assert rows["home"] == table["home"].value_counts().to_dict() | {"missing": 0}
    assert rows["income"].pop("missing") == table["income"].isna().sum()
    assert len(rows["income"]) == 5
    for name, counted in rows["income"].items():
        low, high = map(float, name.strip("(]").split(","))
        assert counted == table["income"].between(low, high, "right").sum()
        assert shares["income"][name] == counted / 2000 == pytest.approx(0.19, abs=0.02)


@pytest.mark.parametrize(
    ("feature", "factor"), [(None, 1), ("income", 1 / 12), ("income", 0), ("income", np.nan), ("insured", 0)]
)
def test_only_a_changed_feature_moves_from_its_shares(folder, feature, factor):
    table = loans(1000, 1)
    with running(models=folder) as client:
        send(client, table.assign(**{feature: table[feature] * factor} if feature else {}))
        moved = distances(client)
    assert feature is None or moved.pop(feature) > 0.7
    assert max(moved.values()) < 0.06


@pytest.mark.parametrize("factor", [1 / 12, 100])
def test_a_feature_that_is_mostly_zero_has_bins_for_its_other_values(folder, factor):
    table = loans(1000, 1)
    with running(models=folder) as client:
        send(client, table.assign(debt=table["debt"] * factor))
        assert distances(client)["debt"] > 0.1  # of the sixth that is not 0


def test_a_wide_model_has_a_bounded_number_of_bins_and_a_small_table_none(tmp_path):
    model = fitted(tmp_path, blobs(2, 300).assign(label=[0, 1] * 40), kind="naive-bayes")
    assert MOST_BINS - 6 < len(list(model.all_bins.names())) <= MOST_BINS
    assert list(model.bins) == list(model.strengths)[: len(model.bins)]
    assert fitted(tmp_path, blobs(2, 2, rows=20)).bins == {}


def test_the_bins_of_a_replaced_model_go(tmp_path):
    app = create_app(Settings(), lambda: Catalog.of([fitted(tmp_path, loans(500, 0), kind="lda")]))
    with client_of(app) as client:
        send(client, loans(10, 1))
        app.state.service.install(Catalog.of([fitted(tmp_path, blobs(2, 2))]))
        assert series(client, ROWS).keys() == series(client, SHARE).keys() == {"a0", "a1"}
