"""Files that share rows with a model's training data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import gdaserve
from benchmarks.validation import checklist, independent
from gdaserve.models import overlap

ROWS = independent(np.random.default_rng(0), 3000, 0.2, features=12)


def fit(table, **settings):
    return gdaserve.fit(table, target="label", kind="qda", **settings)


@pytest.mark.parametrize(("seen", "fresh"), [(160, 40), (400, 600), (1000, 0)])
def test_the_share_is_estimated_and_said_first(tmp_path, seen, fresh):
    fit(ROWS[:1000]).save(tmp_path / "m.json")
    table = ROWS[1000 - seen : 1000 + fresh].astype(np.float32)  # as another program may save it
    evaluation = gdaserve.load(tmp_path / "m.json").evaluate(table)
    assert evaluation.overlap == pytest.approx(seen / (seen + fresh), abs=0.25)
    assert "the training data of 'm', so these figures flatter it" in evaluation.notes[0]
    assert "training data of 'm'" in str(evaluation).splitlines()[2]
    assert str(evaluation).count("flatter") == 1


def test_fresh_rows_are_seldom_taken_for_seen_ones():
    random, alarms = np.random.default_rng(1), 0
    for rows in np.resize([60, 200, 1000], 300):
        sketch = overlap.sketch_of(random.normal(size=(rows, 3)).round(2), None)
        alarms += sketch.overlap(overlap.hashes_of(random.normal(size=(300, 3)).round(2))) is not None
    assert alarms <= 2


@pytest.mark.parametrize("features", [4, 10, 12])
def test_rows_that_are_equal_by_chance_are_no_overlap(features):
    table = checklist(np.random.default_rng(0), 2000, 0.3, features)
    assert fit(table[:600]).evaluate(table[600:]).overlap is None


def test_no_test_is_made_against_a_model_that_has_seen_the_rows():
    old, new = fit(ROWS[:300], name="old"), fit(ROWS[:600], name="new")
    roc = gdaserve.roc(ROWS[300:600], [old, new])
    assert [curve.overlap is not None for curve in roc.curves] == [False, True]
    (comparison,) = roc.comparisons
    assert (comparison.p_value, "'new' was fitted on some of these rows" in comparison.reason) == (None, True)
    assert gdaserve.roc(ROWS[600:900], [old, new]).comparisons[0].p_value is not None


def test_neither_the_sketch_nor_an_answer_tells_whether_one_person_was_in_the_data():
    x, model = ROWS.drop(columns="label").to_numpy(), fit(ROWS[:1500])
    counters = model._model.sketch.counters
    signals = [overlap._counters(overlap.hashes_of(row[None]), len(counters)) @ counters for row in x]
    assert np.mean(signals[:1500]) == pytest.approx(np.std(signals[1500:]) / 2, rel=0.15)
    assert roc_auc_score(np.arange(3000) < 1500, signals) < 0.67
    assert model.evaluate(pd.concat([ROWS[:2]] * 200), allow_atypical=True).overlap is None
