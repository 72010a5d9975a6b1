"""The one cross-validation loop. It serves validation, comparison, tuning and the members' weights."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from gdaserve.cancellation import checkpoint
from gdaserve.gaussian.dataset import Dataset
from gdaserve.gaussian.transform import varies
from gdaserve.gaussian.validation.folds import Folds

Result = TypeVar("Result")
Progress = Callable[[str], None]


def quiet(message: str) -> None:
    """Report no progress."""


def cross_validate(
    folds: Folds, judge: Callable[[Dataset, Dataset], Result], progress: Progress = quiet
) -> list[Result]:
    """For each fold, `judge(train, test)`, which fits on the first rows and scores the second.

    A column that does not vary in the rows to fit on counts as not measured in the rows to score.
    """
    results = []
    for number, (train, test) in enumerate(folds, 1):
        checkpoint()
        progress(f"Cross-validating, fold {number} of {folds.used}")
        if not (is_learnt := varies(train.x)).all():
            test = replace(test, table=np.where(is_learnt, test.x, np.nan), rows=None)
        results.append(judge(train, test))
    return results
