"""The members' weights, by stacking (Wolpert 1992): the least log loss on rows that they did not see.

The held-out rows are judged as they are, and once more with most of their features hidden. That gives the
weights of a complete row and those of an empty one. A ridge penalty holds the weights near their usual
values, which matters on small tables, and the classes' intercepts near 0.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.gaussian.chunks import padded
from gdaserve.gaussian.dataset import SEED, Dataset
from gdaserve.gaussian.density import Density, count_gaps
from gdaserve.gaussian.pooling import LARGEST_WEIGHT, Pooling
from gdaserve.gaussian.validation.cross_validation import cross_validate
from gdaserve.gaussian.validation.folds import make_folds

FOLDS = 3
# Once so many cases have been held out, in all and of each class, further folds add little.
ENOUGH_CASES, ENOUGH_OF_A_CLASS = 1500, 50
RIDGE_PENALTY = 15.0
# A member with less weight is dropped, so that it need be neither kept nor scored.
LEAST_WEIGHT = 0.02
# One wild row must not outweigh all the others.
WORST_EVIDENCE = -25.0
HIDDEN_SHARES = 0.4, 0.95
HIDDEN_WEIGHT = 0.3  # of such a row, so that the rows as they are decide the weights of a complete one
HIDDEN_SECONDS = 0.05  # the estimated time for scoring one fold's rows with hidden features


class MemberScores(NamedTuple):
    """What the members make of some held-out rows. `row_weights` restore the classes' shares in a sample."""

    evidence: Floats  # (rows, members, classes)
    completeness: Floats  # (rows, 1)
    y: Ints
    row_weights: Floats


def stack(data: Dataset, fit: Callable[[Dataset], Density], usual: Pooling) -> Pooling:
    """`fit` gives the members, under any pooling."""

    def held_out(train: Dataset, test: Dataset) -> list[MemberScores]:
        density = fit(train)
        cost = density.cost()
        rows = int(np.clip(HIDDEN_SECONDS / (cost.per_row + cost.per_gap), 50, 5000))
        whole, some = test.sample(least=2000), test.sample(rows)
        hidden_shares = random.uniform(*HIDDEN_SHARES, (len(some), 1))
        as_they_are, hidden = (
            _member_scores(density, data, hide(*pair)) for pair in ((whole, 0), (some, hidden_shares))
        )
        return [as_they_are, hidden._replace(row_weights=hidden.row_weights * HIDDEN_WEIGHT)]

    def hide(rows: Dataset, shares: Floats | float) -> Dataset:
        shown = (1 - shares) * (1 - data.evening_chances[rows.y])
        is_shown = (random.random(shown.shape) < shown)[:, data.coding.owners]
        return replace(rows, table=np.where(is_shown, rows.x, np.nan), rows=None)

    random = np.random.default_rng(SEED)
    folds = make_folds(data, FOLDS)
    folds = folds.until(ENOUGH_CASES, ENOUGH_OF_A_CLASS, folds.data.dependence.subjects)
    scores = [each for fold in cross_validate(folds, held_out) for each in fold]
    return choose_pooling(scores, data.counts, usual) if scores else usual


@np.errstate(all="ignore")
def _member_scores(density: Density, whole: Dataset, data: Dataset) -> MemberScores:
    evidence = np.empty((len(data), len(density.members), data.classes))
    for rows in density.batches(count_gaps(data.x)):
        pooled = density.evaluate(density.inputs(padded(data.x[rows], density.centres[0]))).pooled
        assert pooled is not None
        evidence[rows] = np.fmax(pooled.evidence[: len(data.y[rows])], WORST_EVIDENCE)
    assert density.pooling is not None
    row_weights = (whole.counts / len(whole))[data.y] * len(data) / data.counts[data.y]
    return MemberScores(evidence, density.pooling.completeness(np.isnan(data.x)), data.y, row_weights)


def choose_pooling(scores: Sequence[MemberScores], counts: Ints, usual: Pooling) -> Pooling:
    """The weights, of 0 or more, and the intercepts. The classes' `counts` of rows give the priors."""
    from scipy.optimize import minimize  # a server that only loads models does without scipy

    evidence, completeness, y, row_weights = map(np.concatenate, zip(*scores, strict=True))
    members, ends = evidence.shape[1], np.hstack([completeness, 1 - completeness])
    is_true = y[:, None] == np.arange(len(counts))
    start = np.hstack([usual.weights, usual.intercepts])

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        parameters = flat.reshape(start.shape)
        by_row = ends @ parameters
        joint = np.einsum("nm,nmk->nk", by_row[:, :members], evidence) + by_row[:, members:] + np.log(counts)
        joint -= joint.max(axis=1, keepdims=True)
        log_chances = joint - np.log(np.exp(joint).sum(axis=1, keepdims=True))
        residuals = (np.exp(log_chances) - is_true) * row_weights[:, None]
        gradient = ends.T @ np.hstack([np.einsum("nk,nmk->nm", residuals, evidence), residuals])
        moves = parameters - start
        loss = RIDGE_PENALTY / 2 * (moves**2).sum() - log_chances[is_true] @ row_weights
        return float(loss), (gradient + RIDGE_PENALTY * moves).ravel()

    def best(is_kept: np.ndarray) -> Floats:
        limits = [(0, LARGEST_WEIGHT * kept) for kept in is_kept] + [(-100, 100)] * len(counts)
        found = minimize(loss_and_gradient, start.ravel(), jac=True, method="L-BFGS-B", bounds=limits * 2)
        return np.asarray(found.x).reshape(start.shape)

    parameters = best(np.ones(members, bool))
    largest = parameters[:, :members].max(axis=0)
    if not (is_kept := largest >= min(LEAST_WEIGHT, largest.max())).all():
        parameters = best(is_kept)
    return replace(
        usual, weights=parameters[:, :members].round(6), intercepts=parameters[:, members:].round(6)
    )
