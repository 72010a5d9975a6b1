import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from gdaserve.errors import FitError
from gdaserve.gaussian import dataset
from gdaserve.gaussian.validation.folds import make_folds
from tests.gaussian.cases import KINDS, blobs, estimate, fit, held_out, problem, with_gaps


def meaningless(seed, noise, gaps=0.0, subjects=40, visits=4):
    """Rows that resemble their subject, whose label says nothing. With no noise they are copies."""
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(subjects), random.integers(1, 2 * visits, subjects))
    x = random.normal(size=(subjects, 6))[groups] + noise * random.normal(size=(len(groups), 6))
    x[:, 1:] = with_gaps(x[:, 1:], gaps, seed + 100)
    return x, groups % 2, groups


def auc(kind, x, y, groups):
    held = held_out(kind, x, y, groups=groups)
    return roc_auc_score(y[held.rows], np.diff(held.log_densities)[:, 0])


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
    by_subject, by_row = estimate("rda", x, y, groups=groups).tuning, estimate("rda", x, y).tuning
    assert by_subject.blend + by_subject.shrinkage > 1 > by_row.blend + by_row.shrinkage


def test_a_sample_keeps_subjects_apart(monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLE_ROWS", 400)
    x, y, groups = meaningless(0, 0.1, visits=50)
    assert len(held_out("naive-bayes", x, y, groups=groups).rows) == len(y)
    assert np.mean([auc("rda", *meaningless(seed, 0.1, visits=50)) for seed in range(5)]) < 0.62


@pytest.mark.parametrize("subjects", [3, 12, 100, 3000])
def test_folds_hold_whole_subjects_and_leave_every_class(subjects):
    random = np.random.default_rng(0)
    groups, y = random.integers(subjects, size=6000), random.choice(3, 6000, p=[0.1, 0.3, 0.6])
    dealt = make_folds(problem(random.normal(size=(6000, 2)), y, groups=groups).data, 10)
    folds = [np.isin(np.arange(len(y)), test.rows) for _, test in dealt]
    assert len(folds) == min(subjects, 10)
    assert (np.sum(folds, axis=0) == 1).all()
    for held in folds:
        assert not np.intersect1d(groups[held], groups[~held]).size
        assert np.abs(np.bincount(y[held]) / held.sum() - [0.1, 0.3, 0.6]).max() < 0.07


@pytest.mark.parametrize("kind", KINDS)
def test_few_subjects(kind):
    x, y = blobs()
    halves = np.arange(90) % 2
    assert held_out(kind, x, y, groups=2 * y + halves).method == "2-fold cross-validation"
    # Every two of these subjects hold the whole of a class.
    assert held_out(kind, x, y, groups=(y + halves) % 3).method == "3-fold cross-validation"
    for groups in (np.where(y == 0, 99, np.arange(90)), 0 * y):
        with pytest.raises(FitError, match="class 'c0' are all from one subject"):
            fit(kind, x, y, groups=groups)
