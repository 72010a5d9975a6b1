"""Feature importance: how much the log loss of held-out rows rises when one feature is not measured.

A density can leave a feature out exactly, so nothing is permuted or fitted again. Correlated features stand
in for each other, so each of them may matter little although together they matter much.
"""

from dataclasses import replace

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.gaussian.dataset import Dataset
from gdaserve.gaussian.decisions import log_odds
from gdaserve.gaussian.density import Density
from gdaserve.gaussian.fit.rda import WORST_LOSS
from gdaserve.gaussian.fit.selection import by_separation

# The estimated time for all folds together. It sets the number of rows, and then that of features.
USUAL_SECONDS, MOST_SECONDS = 0.5, 3.0
LEAST_ROWS, MOST_ROWS = 200, 10_000


def loss_increases(density: Density, train: Dataset, test: Dataset, folds: int) -> Floats:
    """For each feature, the rise in the summed log loss of one fold's `test` rows.

    If there is no time for all features, those that separate the classes least in `train` get 0.
    """
    cost, owners = density.cost(), test.coding.owners
    row_seconds, increases = cost.per_row + cost.per_gap, np.zeros(len(test.coding.levels))
    rows = np.clip(USUAL_SECONDS / (row_seconds * len(increases)), LEAST_ROWS, MOST_ROWS)
    features = np.arange(len(increases))
    if (most := max(int(MOST_SECONDS / (row_seconds * rows)), 10)) < len(features):
        features = np.array(list(dict.fromkeys(owners[by_separation(train.moments)].tolist())))[:most]
    sample, priors = test.sample(int(rows / folds)), train.counts / len(train)
    weights = test.counts[sample.y] / sample.counts[sample.y]

    def loss(data: Dataset) -> float:
        odds = log_odds(density.score_finitely(data.x).log_densities, priors)[np.arange(len(data)), data.y]
        return float(np.fmin(np.logaddexp(0, -odds), WORST_LOSS) @ weights)

    for feature in features.tolist():
        increases[feature] = loss(
            replace(sample, table=np.where(owners == feature, np.nan, sample.x), rows=None)
        )
    increases[features] -= loss(sample)
    return increases
