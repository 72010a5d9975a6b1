"""Tables for tests: the breast cancer data in various shapes, and made-up ones."""

import io

import numpy as np
import pandas as pd
import pytest

from gdaserve.models.accounting import Resources
from gdaserve.models.spec import make_spec
from gdaserve.models.training import train
from tests.servers import ROOT

TRAIN_PATH, TEST_PATH = ROOT / "data/wdbc_train.csv", ROOT / "data/wdbc_test.csv"
TRAIN, TEST = (pd.read_csv(path) for path in (TRAIN_PATH, TEST_PATH))
ALL = pd.concat([TRAIN, TEST], ignore_index=True)
FEATURES = list(TEST.columns[1:])
THREE = ["radius_mean", "texture_mean", "smoothness_mean"]
FIRST = {"radius_mean": 20.29, "texture_mean": 14.34, "smoothness_mean": 0.1003}


def csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


def frame_of(response):
    return pd.read_csv(io.BytesIO(response.content), dtype=str, keep_default_na=False)


def blobs(classes=3, features=4, rows=40, seed=0):
    """Overlapping classes `c0`, `c1`, … under `label`, with features `a0`, `a1`, …"""
    random = np.random.default_rng(seed)
    y = np.repeat(np.arange(classes), rows)
    x = (
        random.normal(size=(len(y), features)) * (1 + y[:, None] / 4)
        + random.normal(size=(classes, features))[y]
    )
    return pd.DataFrame(x, columns=[f"a{at}" for at in range(features)]).assign(label=[f"c{k}" for k in y])


def fitted(folder, frame, name="mine", **settings):
    path = folder / f"{name}.csv"
    path.write_bytes(csv(frame))
    return train(name, make_spec({"data": path, "target": "label", "kind": "qda"} | settings), Resources())


def upload(client, route, table, **options):
    content = table if isinstance(table, bytes) else csv(table)
    return client.post(route, params=options, files={"file": ("table.csv", content)})


def answer(response):
    assert response.status_code == 200, response.text
    return response.json()


def refusal(response, status=422):
    """The `detail` of a well-formed, small problem."""
    assert response.status_code == status, response.text[:500]
    assert response.headers["content-type"] == "application/problem+json"
    assert len(response.content) < 4000
    assert response.json()["status"] == status
    return response.json()["detail"]


def table_of(evaluation):
    return tuple(evaluation["confusion"][cell] for cell in ("tn", "fp", "fn", "tp"))


def alike(value):
    """Equal to `value` but for the last digits of its floats, which may differ between two requests."""
    if isinstance(value, dict):
        return {key: alike(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(alike, value))
    return pytest.approx(value, rel=1e-11, abs=1e-300) if isinstance(value, float) else value
