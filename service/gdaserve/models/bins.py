"""A few bins for each feature, in which predicted rows are counted to compare them with training."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, zip_longest

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import require
from gdaserve.gaussian.ranges import QUANTILE_ROWS
from gdaserve.models.features import OTHER, Feature

MOST_BINS = 400  # for one model, since each is a time series
SAMPLE_ROWS = 20_000
CHUNK_ROWS = 2048  # their comparisons fit the processor's cache
QUINTILES = np.array([0.2, 0.4, 0.6, 0.8])
MISSING = "missing"


@dataclass(frozen=True)
class FeatureBins:
    """A bin ends at its edge. The training rows' `shares` have one more above them all, then the gaps."""

    edges: Sequence[float]
    shares: Sequence[float]

    def __post_init__(self) -> None:
        require(len(self.shares) == len(self.edges) + 2, "a bin has no share")


class Bins:
    """Those of all watched features, end to end."""

    def __init__(self, features: Sequence[Feature], edges: Mapping[str, Sequence[float]]) -> None:
        positions = {feature.name: at for at, feature in enumerate(features)}
        self._watched = [(features[positions[name]], own) for name, own in edges.items()]
        # The features with most edges come first, so that those with a k-th edge are the first so many.
        self._order = sorted(range(len(edges)), key=lambda at: -len(self._watched[at][1]))
        self._columns = np.array([positions[self._watched[at][0].name] for at in self._order], np.intp)
        ranks = zip_longest(*([-np.inf, *self._watched[at][1]] for at in self._order))
        self._edges = [np.array([[edge] for edge in rank if edge is not None]) for rank in ranks]
        sizes = np.array([len(own) + 2 for own in edges.values()], np.intp)
        self._gaps = np.cumsum(sizes) - 1
        self._firsts = self._gaps + 1 - sizes

    def count(self, x: Floats) -> Ints:
        above = np.zeros(
            self._gaps[-1] + 2 if self._edges else 1, np.int64
        )  # the values above each bin's start
        firsts = self._firsts[self._order]
        for start in range(0, len(x), CHUNK_ROWS):
            columns = x[start : start + CHUNK_ROWS].T[self._columns]
            for rank, edges in enumerate(self._edges):
                bits = np.packbits(columns[: len(edges)] > edges, axis=1)
                above[firsts[: len(edges)] + rank] += np.bitwise_count(bits).sum(axis=1, dtype=np.int64)
        counts: Ints = above[:-1] - above[1:]
        counts[self._gaps] = len(x) - above[self._firsts]
        return counts

    def names(self) -> Iterator[tuple[str, str]]:
        """Each bin's feature, and its own name."""
        for feature, edges in self._watched:
            if feature.levels:
                own = [repr(level) if level in (MISSING, OTHER) else level for level in feature.levels]
                own += [OTHER] * bool(feature.pool)
            else:
                ends = [f"{edge + 0.0:.15g}" for edge in (-math.inf, *edges, math.inf)]
                own = [f"({low}, {high}]" for low, high in pairwise(ends)]
            yield from ((feature.name, name) for name in (*own, MISSING))


def training_bins(features: Sequence[Feature], x: Floats, ranked: Iterable[str]) -> dict[str, FeatureBins]:
    """For as many of the `ranked` features as there is room for."""
    if len(x) > SAMPLE_ROWS:
        x = x[np.sort(np.random.default_rng(0).choice(len(x), SAMPLE_ROWS, replace=False))]
    positions, room = {each.name: at for at, each in enumerate(features)}, MOST_BINS
    chosen: dict[str, list[float]] = {}
    for name in ranked:
        feature, column = features[positions[name]], x[:, positions[name]]
        if len(values := column[~np.isnan(column)]) < QUANTILE_ROWS:
            continue
        codes = range(len(feature.levels) + bool(feature.pool) - 1)
        edges = [*map(float, codes)] if feature.levels else _edges(np.sort(values))
        if (room := room - len(edges) - 2) < 0:
            break
        chosen[name] = edges
    shares = iter((Bins(features, chosen).count(x) / len(x)).tolist())
    return {name: FeatureBins(edges, [*islice(shares, len(edges) + 2)]) for name, edges in chosen.items()}


def _edges(ordered: Floats) -> list[float]:
    """The round numbers that come nearest to the quintiles, and have values on both sides."""
    distinct = np.unique(ordered)
    width = distinct[3 * len(distinct) // 4] - distinct[len(distinct) // 4] or 1
    digits = 1 - math.floor(math.log10(width))
    candidates = np.unique(distinct.round(digits))
    rows = np.diff(np.searchsorted(ordered, candidates, "right"), prepend=0).astype(float)
    # A value that most rows share, such as 0, counts as one fifth, so that the others are told apart too.
    rows[rows.argmax()] = min(rows.max(), (len(ordered) - rows.max()) / 4)
    below = np.cumsum(rows) / (rows.sum() or 1)
    misses = np.where(
        (candidates >= ordered[0]) & (candidates < ordered[-1]), np.abs(below - QUINTILES[:, None]), np.inf
    )
    return [round(edge, digits) for edge in candidates[np.unique(misses.argmin(axis=1))].tolist()]
