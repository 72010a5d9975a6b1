"""What a card says about a fit besides its parameters: an example, the strongest features, the panel."""

from typing import TYPE_CHECKING

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.panels import Problem, Trial
from gdaserve.models.model import (
    Classifier,
    PanelSize,
    Selection,
    rounded_example,
)

if TYPE_CHECKING:
    from gdaserve.tables.training import TrainingTable

EXPLAINED_NUMBERS = 20_000


def selection_of(trial: Trial, problem: Problem, chosen: list[int], priors: Floats) -> Selection:
    actual, sizes = problem.y[trial.rows], []
    for size, logs in trial.log_densities.items():
        odds = log_odds(logs, priors)
        losses = np.logaddexp(0, -odds[np.arange(len(actual)), actual])
        error = np.mean(odds.argmax(axis=1) != actual)
        sizes.append(
            PanelSize(features=size, error=round(float(error), 4), log_loss=round(float(losses.mean()), 3))
        )
    seen = sorted({*chosen, *np.flatnonzero(trial.times).tolist()}, key=lambda at: (-trial.times[at], at))
    times = {problem.features[at]: int(trial.times[at]) for at in seen}
    return Selection(folds=trial.folds, times_chosen=times, sizes=sizes)


def example_of(classifier: Classifier, x: Floats) -> Floats:
    """The means of these rows, and their commonest texts."""
    measured = np.count_nonzero(~np.isnan(x), axis=0)
    means = np.where(measured, np.nansum(x, axis=0) / np.maximum(measured, 1), classifier.fit.centres)
    example = rounded_example(means, classifier.fit)
    for at in classifier.encoder.texts:
        example[at] = np.count_nonzero(
            x[:, at, None] == range(len(classifier.inputs[at].levels)), axis=0
        ).argmax()
    return example


def strengths_of(classifier: Classifier, table: "TrainingTable") -> dict[str, float]:
    """Each feature's share of the evidence for the rows' own classes, the strongest first."""
    rows = slice(None, None, 1 + len(table.y) // max(100, EXPLAINED_NUMBERS // len(table.features)))
    shares = np.nan_to_num(
        classifier.contributions(table.x[rows], classifier.priors, table.y[rows])[0], posinf=0, neginf=0
    )
    sizes = np.abs(shares)
    most = np.quantile(sizes, 0.95, axis=0, method="higher")  # so that no wild row decides
    sizes = np.minimum(sizes, most).mean(axis=0)
    sizes = (sizes / (sizes.sum() or 1)).round(3)
    return {table.features[at]: float(sizes[at]) for at in np.argsort(-sizes, kind="stable").tolist()}
