"""Resamples of a ranking. Once the rows are counted into cells, a resample's cost is bounded."""

from collections.abc import Iterator

import numpy as np

from gdaserve.arrays import Ints
from gdaserve.metrics.clusters import Members
from gdaserve.metrics.ranking import Ranking, running_total
from gdaserve.metrics.thinning import thin
from gdaserve.stopping import checkpoint

SEED = 0
BATCHES, BATCH = 20, 100  # 2,000 resamples
EVEN_CELLS, TOP_CELLS = 800, 200
MOST_BUNDLES = 500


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
