import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from gdaserve.errors import FitError
from gdaserve.gaussian import estimators
from gdaserve.gaussian.folds import deal
from tests.gaussian.cases import KINDS, blobs, fit, held_out, with_gaps


def meaningless(seed, noise, gaps=0.0, subjects=40, visits=4):
    """Rows that resemble their subject, whose label says nothing. With no noise they are copies."""
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(subjects), random.integers(1, 2 * visits, subjects))
    x = random.normal(size=(subjects, 6))[groups] + noise * random.normal(size=(len(groups), 6))
    x[:, 1:] = with_gaps(x[:, 1:], gaps, seed + 100)
    return x, groups % 2, groups


def auc(kind, x, y, groups):
    held = held_out(kind, x, y, groups=groups)
    return roc_auc_score(y if held.rows is None else y[held.rows], np.diff(held.log_densities)[:, 0])


@pytest.mark.parametrize(
    ("kind", "runs"), [("lda", 30), ("qda", 30), ("naive-bayes", 30), ("auto", 6)], ids=lambda each: each
)
@pytest.mark.parametrize(("noise", "gaps"), [(0.3, 0), (0, 0), (0.5, 0.1)], ids=["visits", "copies", "gaps"])
def test_meaningless_labels_validate_as_chance(kind, runs, noise, gaps):
    found = [auc(kind, *meaningless(seed, noise, gaps)) for seed in range(runs)]
    assert abs(np.mean(found) - 0.5) < 3 * 0.12 / runs**0.5  # one run's standard deviation is about 0.12


def test_without_their_subjects_the_same_rows_flatter():
    assert auc("qda", *meaningless(0, 0.3)[:2], None) > 0.75


def test_tuning_is_not_drawn_to_a_model_that_remembers_subjects():
    x, y, groups = meaningless(0, 0.1, subjects=20)
    by_subject, by_row = fit("rda", x, y, groups=groups).tuning, fit("rda", x, y).tuning
    assert by_subject.blend + by_subject.shrinkage > 1 > by_row.blend + by_row.shrinkage


def test_a_sample_keeps_subjects_apart(monkeypatch):
    monkeypatch.setattr(estimators, "SAMPLE_ROWS", 400)
    x, y, groups = meaningless(0, 0.1, visits=50)
    method = held_out("naive-bayes", x, y, groups=groups).method
    assert method == "10-fold cross-validation by subject on a stratified sample of 400 rows"
    assert np.mean([auc("rda", *meaningless(seed, 0.1, visits=50)) for seed in range(5)]) < 0.62


@pytest.mark.parametrize("subjects", [3, 12, 100, 3000])
def test_folds_hold_whole_subjects_and_leave_every_class(subjects):
    random = np.random.default_rng(0)
    groups, y = random.integers(subjects, size=6000), random.choice(3, 6000, p=[0.1, 0.3, 0.6])
    folds = deal(y, 10, groups)
    assert len(folds) == min(subjects, 10)
    assert (np.sum(folds, axis=0) == 1).all()
    for held in folds:
        assert not np.intersect1d(groups[held], groups[~held]).size
        assert np.abs(np.bincount(y[held]) / held.sum() - [0.1, 0.3, 0.6]).max() < 0.07


@pytest.mark.parametrize("kind", KINDS)
def test_few_subjects(kind):
    x, y = blobs()
    halves = np.arange(90) % 2
    assert held_out(kind, x, y, groups=2 * y + halves).method == "2-fold cross-validation by subject"
    # Every two of these subjects hold the whole of a class.
    assert held_out(kind, x, y, groups=(y + halves) % 3).method == "3-fold cross-validation by subject"
    for groups in (np.where(y == 0, 99, np.arange(90)), 0 * y):
        with pytest.raises(FitError, match="class 'c0' are all from one subject"):
            fit(kind, x, y, groups=groups)
