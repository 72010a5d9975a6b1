"""Subgroups and bands against pROC, from judging.R."""

import json
from pathlib import Path

import numpy as np
import pytest

import gdaserve

HERE = Path(__file__).parent
ROWS, EXPECTED = HERE / "data/factors.csv", json.loads((HERE / "judging.json").read_text())
MARKER = {"score": "marker", "target": "class", "positive": "c"}


def test_the_unpaired_test_on_both_routes():
    for answer in (
        gdaserve.roc(ROWS, by="smoker", **MARKER),
        gdaserve.evaluate(ROWS, by="smoker", threshold=1, **MARKER),
    ):
        (test,) = answer.comparisons
        assert (test.a, test.b, test.curve) == ("FALSE", "TRUE", "marker")
        assert (test.z, test.p_value) == pytest.approx((EXPECTED["z"], EXPECTED["p_value"]), abs=1e-8)


def test_the_bootstrap_agrees_within_its_noise():
    (curve,) = gdaserve.roc(ROWS, bands=True, **MARKER).curves
    gaps = np.abs(np.subtract([curve.band.lower, curve.band.upper], [EXPECTED["lower"], EXPECTED["upper"]]))
    assert gaps.max() < 2.1 / curve.positives
    assert gaps.mean() < 0.005
    partial = curve.intervals["partial_auc"]
    assert [partial.lower, partial.upper] == pytest.approx(EXPECTED["partial_auc"], abs=0.001)
