"""The table of predicted against actual classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Ints
from gdaserve.metrics.clusters import Count, per_subject, total
from gdaserve.metrics.results import Confusion


class Outcomes(NamedTuple):
    """One class against the rest."""

    tp: Count
    fp: Count
    fn: Count
    tn: Count

    def totals(self) -> list[int]:
        return list(map(total, self))

    def table(self) -> Ints:
        tp, fp, fn, tn = self.totals()
        return np.array([[tn, fn], [fp, tp]])


class Decisions(NamedTuple):
    """The rows behind a table, where subjects have several."""

    actual: Ints
    predicted: Ints
    subjects: Ints


def cross_tabulate(actual: Ints, predicted: Ints, classes: int) -> Ints:
    """Rows are the predicted class and columns the actual one."""
    cells = np.multiply(predicted, classes, dtype=np.int64)  # 200 classes would overflow int16
    cells += actual
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def against_rest(table: Ints, index: int, rows: Decisions | None = None) -> Outcomes:
    """With `rows`, the counts are for each subject."""
    if rows:
        own, called = rows.actual == index, rows.predicted == index
        cells = own & called, ~own & called, own & ~called, ~own & ~called
        return Outcomes(*(per_subject(cell, rows.subjects) for cell in cells))
    tp = int(table[index, index])
    fp, fn = int(table[index].sum()) - tp, int(table[:, index].sum()) - tp
    return Outcomes(tp, fp, fn, int(table.sum()) - tp - fp - fn)


def confusion(classes: Sequence[str], table: Ints, positive: int | None) -> Confusion:
    result = Confusion(classes=list(classes), rows="predicted", columns="actual", counts=table.tolist())
    if positive is not None:
        result["tp"], result["fp"], result["fn"], result["tn"] = against_rest(table, positive).totals()
    return result
