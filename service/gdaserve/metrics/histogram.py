"""The distribution of a score in each class."""

from itertools import pairwise

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import InputError
from gdaserve.metrics.ranking import LARGEST, Ranking
from gdaserve.metrics.results import Histogram, Scale

BINS = 40


def natural_scale(ranking: Ranking, log_odds: bool) -> Scale:
    """The axis on which a long tail does not squeeze most rows into a few bins."""
    rows = np.cumsum(ranking.positives + ranking.negatives)
    quartiles = np.searchsorted(rows, [-(-int(rows[-1]) * quarter // 4) for quarter in (1, 2, 3)])
    least, first, median, third, most = ranking.scores[[0, *quartiles, -1]].tolist()
    if log_odds:
        return "symlog" if most - least > max(10 * (third - first), 20) or most - least > 200 else "linear"
    return "log" if least > 0 and most - median > 5 * (median - least) else "linear"


def even_edges(least: float, most: float, scale: Scale) -> Floats:
    """Edges from `least` to `most`, equally far apart on the axis; fewer where floats run out."""
    if scale == "log" and least <= 0:
        raise InputError(
            f"A log axis needs scores above 0, but they go down to {least:g}.", "use a linear or symlog axis"
        )
    if least == most:
        ends = (least - least / 2, least * 2) if least else (-0.5, 0.5)
        least, most = max(min(ends), -LARGEST), min(max(ends), LARGEST)
    share = np.arange(1, BINS) / BINS
    with np.errstate(over="ignore"):  # rounding can pass the largest float, and is clipped
        if scale == "log":
            inner = np.exp(np.log(least) * (1 - share) + np.log(most) * share)
        elif scale == "symlog":
            inner = np.sinh(np.arcsinh(least) * (1 - share) + np.arcsinh(most) * share)
        else:
            inner = least * (1 - share) + most * share
    return np.unique(np.concatenate([[least, most], inner.clip(least, most)]))


def histogram(ranking: Ranking, edges: Floats, scale: Scale) -> Histogram:
    """A bin holds the scores above its lower edge and up to its upper one; the first holds both edges."""
    stops = np.searchsorted(ranking.scores, edges[1:-1], side="right").tolist()

    def binned(counts: Ints) -> list[int]:
        return [int(np.add.reduce(counts[start:stop])) for start, stop in pairwise([0, *stops, None])]

    return {
        "scale": scale,
        "edges": edges.tolist(),
        "positives": binned(ranking.positives),
        "negatives": binned(ranking.negatives),
    }
