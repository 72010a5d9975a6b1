"""AUCs for more than two classes: each against the rest, and Hand and Till's (2001) mean over pairs."""

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.metrics.delong import NEEDS_BOTH, auc, halves_below
from gdaserve.metrics.intervals import undefined
from gdaserve.metrics.ranking import Ranking, running_total, tally
from gdaserve.metrics.results import Metric
from gdaserve.stopping import checkpoint


def multiclass_aucs(log_odds: Floats, actual: Ints, confidence: float) -> tuple[Metric, list[Metric]]:
    """Hand and Till's AUC over the classes that have rows, and each class's AUC against the rest.

    One pass for each class places every row among that class's own scores, which settles all its pairs.
    """
    sizes = np.bincount(actual, minlength=log_odds.shape[1])
    present = np.flatnonzero(sizes)
    each = [undefined(NEEDS_BOTH) for _ in sizes]
    if len(present) < 2:
        return undefined("Hand and Till's AUC needs rows of at least two classes."), each

    order = np.argsort(actual, kind="stable")
    starts = running_total(sizes[present])[:-1]
    total = 0.0
    for position, index in enumerate(present.tolist()):
        checkpoint()
        scores = log_odds[:, index][order]
        groups = np.split(scores, starts[1:])
        for group in groups:
            group.sort()  # sorted keys are found several times faster
        own, counts = tally(groups[position])
        # Slot 2i + 1 is the class's i-th distinct score, and slot 2i the gap below it.
        slots = np.searchsorted(own, scores)
        tied = own.take(slots, mode="clip") == scores
        slots *= 2
        slots += tied
        positives = np.zeros(2 * len(own) + 1, dtype=np.int64)
        positives[1::2] = counts
        negatives = np.bincount(slots, minlength=len(positives)) - positives
        each[index] = auc(Ranking(np.arange(float(len(positives))), positives, negatives), confidence)

        lost = np.add.reduceat(halves_below(positives)[slots], starts) / (2 * sizes[index] * sizes[present])
        total += float(np.delete(1 - lost, position).sum())
    return {"value": total / (len(present) * (len(present) - 1))}, each
