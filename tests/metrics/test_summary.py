import dataclasses

import numpy as np
import pytest

from gdaserve.errors import InputError
from gdaserve.gaussian.decisions import posteriors
from gdaserve.metrics.summary import grid, summarise
from tests.metrics.cases import assert_plain, awkward_sample, curve_of, ranked, sample


def long_tailed(seed):
    scores, positive = sample(2 * seed, rows=400)
    return scores**7, positive


@pytest.mark.parametrize("make", [sample, long_tailed])
def test_the_statistics_and_the_best_point_are_those_of_the_exact_rows(make):
    for seed in range(20):
        ranking = ranked(*make(seed))
        exact, kept = (curve_of(source, scale_of="log-odds") for source in (ranking, summarise(ranking)))
        for key in ("auc", "partial_auc", "average_precision", "positives", "negatives"):
            assert kept[key] == exact[key]
        for key in ("sensitivity", "specificity", "rule"):
            assert kept["best"][key] == exact["best"][key]
        for key in ("slope", "intercept"):
            assert kept["calibration"][key] == exact["calibration"][key]


@pytest.mark.parametrize("make", [sample, long_tailed, awkward_sample])
def test_every_count_is_exact_for_the_real_rows(make):
    for seed in range(40):
        scores, positive = make(seed)
        result = curve_of(summarise(ranked(scores, positive)), scale_of="log-odds")
        assert_plain(result)
        points, chances = result["points"], posteriors(scores)
        for index, cut in enumerate(points["threshold_log_odds"][:-1]):
            called, threshold = scores > cut, points["threshold"][index]
            assert called[positive].mean() == points["tpr"][index]
            assert called[~positive].mean() == points["fpr"][index]
            assert threshold is None or np.array_equal(chances > threshold, called)
            if threshold is None and abs(cut) <= 20:
                assert not np.array_equal(chances > posteriors(np.array(cut)), called)
        bars = result["histogram"]
        assert bars["edges"][0] <= scores.min()
        below = [(scores[positive] <= edge).sum() for edge in bars["edges"][1:]]
        assert np.cumsum(bars["positives"]).tolist() == below


def test_calibration_bins_have_exact_counts_and_close_means():
    scores, positive = sample(0, rows=300)
    chances = posteriors(scores)
    bins = curve_of(summarise(ranked(scores, positive)), scale_of="log-odds")["calibration"]["bins"]
    assert len(bins) == 10
    for part in bins:
        inside = (part["start"] < chances) & (chances <= part["end"])
        assert (part["rows"], part["observed"]["value"]) == (inside.sum(), positive[inside].mean())
        assert part["predicted"] == pytest.approx(chances[inside].mean(), abs=0.0125)


def test_it_is_small_and_holds_no_rows_score():
    random = np.random.default_rng(0)
    scores = np.sinh(random.uniform(-700, 700, 200_000) * random.random(200_000) ** 4)
    summary = summarise(ranked(scores, scores + random.normal(size=len(scores)) > 0))
    assert 900 < len(summary.ranking.scores) <= 1000
    assert len(np.setdiff1d(summary.ranking.scores, grid())) <= 1
    assert not np.isin(summary.ranking.scores, scores).any()
    scalars = [getattr(summary, field.name) for field in dataclasses.fields(summary)[1:]]
    assert {type(scalar) for scalar in scalars} <= {float, bool, type(None)}


def test_the_best_cut_is_a_short_decimal_between_its_neighbours():
    summary = summarise(ranked([-3.14159, 0.123456, 0.127654, 2.71828], [0, 0, 1, 1]))
    assert summary.ranking.scores.tolist() == [-3.1, 0.126, 0.2, 2.8]


@pytest.mark.parametrize(
    ("below", "above", "middle", "posterior_at"),
    [(-12.3, 16.4, 2, 2), (1.23, 5.67, 3.45, 3.45), (29.5, 90.5, 60, 30)],  # the posterior of 60 is 1
)
def test_the_best_cut_is_in_the_middle_of_an_empty_stretch(below, above, middle, posterior_at):
    summary = summarise(ranked([below - 5, below, above, above + 5], [0, 0, 1, 1]))
    best = curve_of(summary, scale_of="log-odds")["best"]
    assert best["threshold_log_odds"] == pytest.approx(middle)
    assert best["threshold"] == pytest.approx(posteriors(np.array(float(posterior_at))), rel=1e-15, abs=0)


def test_neighbouring_floats_are_not_given_away_for_the_best_cut():
    summary = summarise(ranked([0.123456, np.nextafter(0.123456, 1)], [0, 1]))
    assert (summary.ranking.scores.tolist(), summary.auc) == ([0.2], 1)


def test_says_what_rounding_costs():
    summary = summarise(ranked(*sample(0)))
    assert "rounded" in curve_of(summary, scale_of="log-odds", min_specificity=0.9)["best"]["rule"]
    with pytest.raises(InputError, match="give a file"):
        curve_of(summary, scale_of="log-odds", specificity_range=(0.8, 1))
