import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from gdaserve.errors import InputError
from gdaserve.metrics.auc import area_and_variance, auc, compare
from gdaserve.metrics.ranking import Ranking
from tests.metrics.cases import assert_plain, awkward_sample, limits, pair_count_auc, ranked, sample


def covariance_over_pairs(scores, positive):
    """DeLong's covariance of several AUCs, from the table of every positive row against every other."""
    wins = np.array([(np.sign(score[positive][:, None] - score[~positive]) + 1) / 2 for score in scores])
    return np.cov(wins.mean(axis=2)) / positive.sum() + np.cov(wins.mean(axis=1)) / (~positive).sum()


@pytest.mark.parametrize("make", [sample, awkward_sample])
def test_auc_is_the_count_over_pairs(make):
    for seed in range(200):
        scores, positive = make(seed)
        assert auc(ranked(scores, positive), 0.95)["value"] == pair_count_auc(scores, positive)


def test_variance_is_that_over_pairs():
    for seed in range(40):
        scores, positive = sample(seed)
        _, variance = area_and_variance(ranked(scores, positive))
        assert variance == pytest.approx(covariance_over_pairs([scores], positive), rel=1e-12)


@pytest.mark.parametrize(
    ("scores", "labels", "expected"),
    [
        ([1, 2, 2, 2, 3, 3], [0, 0, 0, 1, 1, 1], (8 / 9, 0.6454104, 1)),
        ([0.9, 0.8, 0.2, 0.1], [0, 0, 1, 1], (0, 0, 1 - 0.025**0.5)),
        ([0.9, 0.8, 0.2, 0.1], [1, 1, 0, 0], (1, 0.025**0.5, 1)),
        ([7, 7, 7, 7], [1, 1, 0, 0], (0.5, 0.025**0.5 / 2, 1 - 0.025**0.5 / 2)),
    ],
)
def test_small_cases(scores, labels, expected):
    assert limits(auc(ranked(scores, labels), 0.95)) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("area", [0.3, 0.6, 0.8, 0.95])
@pytest.mark.parametrize("rows", [(3, 3), (4, 40), (10, 10)])
def test_a_perfect_auc_seldom_excludes_the_true_one(area, rows):
    """Most often perfect for its AUC is a marker that ranks a case above every control, or below them all."""
    random, missed = np.random.default_rng(0), 0
    for _ in range(1000):
        scores = np.append(np.where(random.random(rows[0]) < area, 2, -1), random.random(rows[1]))
        result = auc(ranked(scores, np.arange(len(scores)) < rows[0]), 0.95)
        missed += result["value"] == 1 and result["lower"] > area
    assert missed <= 35


def test_a_single_positive_row_has_an_auc_but_no_interval():
    result = auc(ranked([1e-10, 0, 0], [1, 0, 0]), 0.95)
    assert result["value"] == 1
    assert "at least two" in result["reason"]
    assert "lower" not in result


def test_200000_rows_do_not_overflow():
    scores, positive = sample(4, rows=200_000)
    value, lower, upper = limits(auc(ranked(scores, positive), 0.95))
    assert value == pytest.approx(roc_auc_score(positive, scores), rel=1e-12)
    assert value - lower == pytest.approx(upper - value)
    assert 1e-4 < upper - lower < 1e-2


def test_a_billion_rows_in_narrow_counts_do_not_overflow():
    counts = np.array([100_000_000, 400_000_000], dtype=np.int32)
    area, variance = area_and_variance(Ranking(np.array([0.0, 1.0]), counts, counts[::-1]))
    assert area == 0.8
    assert variance == pytest.approx(2 * 0.04 / (5e8 - 1), rel=1e-12)


def test_every_pair_is_compared_as_over_pairs_of_rows():
    for seed in range(20):
        first, positive = sample(seed, rows=60)
        noise = np.random.default_rng(seed + 1000).normal(size=(2, 60))
        scores = [first, (first + noise[0]).round(), noise[1]]
        covariance = covariance_over_pairs(scores, positive)
        results = compare("abc", scores, positive, 0.9)
        assert_plain(results)
        for result, (a, b) in zip(results, [(0, 1), (0, 2), (1, 2)], strict=True):
            difference = pair_count_auc(scores[a], positive) - pair_count_auc(scores[b], positive)
            error = np.sqrt(covariance[a, a] + covariance[b, b] - 2 * covariance[a, b])
            lower, upper = np.clip(norm.interval(0.9, difference, error), -1, 1)
            z = difference / error
            expected = {"difference": difference, "lower": lower, "upper": upper, "z": z}
            expected |= {"p_value": 2 * norm.sf(abs(z))}
            assert (result.pop("a"), result.pop("b")) == ("abc"[a], "abc"[b])
            assert result == pytest.approx(expected, rel=1e-9, abs=1e-14)


def test_scores_in_the_same_order_do_not_differ():
    scores, positive = sample(0)
    (result,) = compare("ab", [scores, np.exp(scores)], positive, 0.95)
    assert (result["difference"], result["z"], result["p_value"]) == (0, 0, 1)


@pytest.mark.parametrize(("labels", "reason"), [([0, 0, 1, 1], "variance of it is 0"), ([0, 0, 0, 1], "two")])
def test_a_difference_without_a_variance_has_no_test(labels, reason):
    scores = np.arange(4.0)
    (result,) = compare("ab", [scores, -scores], np.array(labels, dtype=bool), 0.95)
    assert (result["difference"], result["z"], result["p_value"]) == (1, None, None)
    assert result["lower"] == (None if reason == "two" else pytest.approx(2 * 0.025**0.5 - 1))
    assert reason in result["reason"]


def test_comparing_needs_both_classes():
    with pytest.raises(InputError, match="3 positive and 0 negative"):
        compare("ab", [np.arange(3.0)] * 2, np.ones(3, dtype=bool), 0.95)
