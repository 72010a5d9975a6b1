"""A curve's confidence band, and the intervals of the figures that are read off it, by the bootstrap.

The rows are first counted into cells, which bounds the cost of a resample.
"""

from collections.abc import Iterator

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.cancellation import checkpoint
from gdaserve.metrics.curves import average_precision, partial_area, standardise, thin
from gdaserve.metrics.intervals import FEW_SUBJECTS, Count, Members, per_subject, rate
from gdaserve.metrics.ranking import Ranking, running_total
from gdaserve.metrics.results import Curve, Metric
from gdaserve.metrics.summary import NO_SUBJECTS, Summary

SEED = 0
BATCHES, BATCH = 20, 100  # 2,000 resamples
EVEN_CELLS, TOP_CELLS = 800, 200
MOST_BUNDLES = 500

PERCENTS = np.arange(101)
TOO_FEW = "The bootstrap needs at least two positive and two negative rows."
NO_SPREAD = "Every resample gives the same value, so the bootstrap has no interval for it."


def cell_edges(tp: Ints, fp: Ints) -> Ints:
    """The points that a long curve keeps: even steps, and finer ones at the top, where precision moves."""
    if len(tp) <= EVEN_CELLS + TOP_CELLS:
        return np.arange(len(tp))
    top = np.searchsorted(fp, np.geomspace(1, fp[-1], TOP_CELLS).astype(np.int64))
    return np.union1d(thin(tp, fp, 0, EVEN_CELLS), top)


def resamples(ranking: Ranking, edges: Ints) -> Iterator[tuple[Ints, Ints]]:
    """True and false positives at those of `edges` that each resample reaches."""
    random = np.random.default_rng(SEED)
    if ranking.members:
        batches = _of_subjects(ranking.members, edges, random)
    else:
        batches = _of_rows([np.diff(tally[edges]) for tally in ranking.tallies()], random)
    for batch in batches:
        checkpoint()
        for positives, negatives in batch:
            filled = positives + negatives > 0
            yield running_total(positives[filled]), running_total(negatives[filled])


def _of_rows(classes: list[Ints], random: np.random.Generator) -> Iterator[Ints]:
    """Batches of resamples × classes × cells. Each class keeps its number of rows."""
    for _ in range(BATCHES):
        yield np.stack([random.multinomial(each.sum(), each / each.sum(), BATCH) for each in classes], 1)


def _of_subjects(members: Members, edges: Ints, random: np.random.Generator) -> Iterator[Ints]:
    """The same for whole subjects, in three strata: with positive rows, with negative rows, and with both.

    A large stratum is dealt at random into bundles, which are independent as its subjects are.
    """
    strata = (members.rows[0] > 0) + 2 * (members.rows[1] > 0)
    bundles, sizes = np.zeros(len(strata), np.int64), list[int]()
    for stratum in (1, 2, 3):
        if len(subjects := np.flatnonzero(strata == stratum)):
            bundles[subjects] = sum(sizes) + random.permutation(len(subjects)) % MOST_BUNDLES
            sizes.append(min(len(subjects), MOST_BUNDLES))
    cells = len(edges) - 1
    cell = np.repeat(np.arange(cells), np.diff(edges))[::-1][members.places]
    slots = (2 * bundles[members.subjects] + ~members.positive) * cells + cell
    counts = np.bincount(slots, minlength=sum(sizes) * 2 * cells).reshape(sum(sizes), -1).astype(np.float64)
    for _ in range(BATCHES):
        times = np.hstack([random.multinomial(size, np.full(size, 1 / size), BATCH) for size in sizes])
        yield (times @ counts).astype(np.int64).reshape(BATCH, 2, cells)


def add_bands(curve: Curve, source: Ranking | Summary, best: int, confidence: float) -> None:
    """Give the curve `intervals`, and a `band` if it can have one. `best` is its recommended point."""
    ranking, partial = source.ranking if isinstance(source, Summary) else source, curve["partial_auc"]
    values = {
        "sensitivity": curve["best"]["sensitivity"],
        "specificity": curve["best"]["specificity"],
        "partial_auc": partial["value"],
        "standardised_partial_auc": partial["standardised"],
        "average_precision": curve["average_precision"],
    }
    if reason := _obstacle(source, ranking):
        curve["intervals"] = {name: {"value": value, "reason": reason} for name, value in values.items()}
        return
    specificity = partial["specificity"][0], partial["specificity"][1]

    def statistics(tp: Ints, fp: Ints) -> Floats:
        areas = partial_area(tp, fp, specificity), average_precision(tp, fp)
        return np.concatenate([areas, _heights(tp, fp)])

    tp, fp = ranking.tallies()
    edges = cell_edges(tp, fp)
    drawn = np.array([statistics(*resample) for resample in resamples(ranking, edges)])
    limits = np.quantile(drawn, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    # Merging scores into cells moves each statistic a little, and its limits with it.
    exact = np.concatenate([[values["partial_auc"], values["average_precision"]], _heights(tp, fp)])
    lower, upper = (limits + (exact - statistics(tp[edges], fp[edges]))).clip(0, 1).tolist()
    curve["band"] = {"fpr": (PERCENTS / 100).tolist(), "lower": lower[2:], "upper": upper[2:]}

    areas = [min(end[0], specificity[1] - specificity[0]) for end in (lower, upper)]
    ends = {
        "partial_auc": areas,
        "standardised_partial_auc": [standardise(area, specificity)["standardised"] for area in areas],
        "average_precision": [lower[1], upper[1]],
    }
    curve["intervals"] = _at_point(ranking, best, confidence) | {
        name: _metric(values[name], *pair) for name, pair in ends.items()
    }


def _obstacle(source: Ranking | Summary, ranking: Ranking) -> str | None:
    if isinstance(source, Summary) and source.degrees is not None:
        return NO_SUBJECTS
    if ranking.degrees < 1:
        return FEW_SUBJECTS
    return TOO_FEW if min(ranking.totals()) < 2 else None


def _heights(tp: Ints, fp: Ints) -> Floats:
    """The sensitivity at each false positive rate; where the curve rises straight up, the highest."""
    heights: Floats = np.interp(PERCENTS * fp[-1] / 100, fp, tp) / tp[-1]
    return heights


def _at_point(ranking: Ranking, point: int, confidence: float) -> dict[str, Metric]:
    cut = len(ranking.scores) - point
    right: list[Count] = [int(ranking.positives[cut:].sum()), int(ranking.negatives[:cut].sum())]
    rows: tuple[Count, Count] = ranking.totals()
    if members := ranking.members:
        called, positive, rows = members.places >= cut, members.positive, members.rows
        right = [per_subject(chosen, members.subjects) for chosen in (called & positive, ~called & ~positive)]
    return {
        "sensitivity": rate(right[0], rows[0], confidence),
        "specificity": rate(right[1], rows[1], confidence),
    }


def _metric(value: float, lower: float, upper: float) -> Metric:
    if upper - lower < 1e-12:
        return {"value": value, "reason": NO_SPREAD}
    return {"value": value, "lower": lower, "upper": upper}
