"""Seeded samples and folds that do not depend on the order of rows or columns, nor on units."""

from dataclasses import dataclass

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.density import BLOCK_NUMBERS
from gdaserve.gaussian.moments import Moments, class_rows, has_gaps
from gdaserve.gaussian.parallel import in_order
from gdaserve.gaussian.tiles import chunk_rows, chunks
from gdaserve.gaussian.transform import varies

SEED = 20_260_101
RARE_ROWS = 200
# The largest subjects are placed one by one. The others are small enough to be dealt in turn.
PLACED_SUBJECTS = 500


@dataclass(frozen=True, eq=False)
class Sample:
    """Row numbers, class after class and shuffled within each.

    Rare classes get more than their share, so that they can be fitted. `fair` marks a proportional subset.
    `subjects` numbers each row's subject, in a shuffled order.
    """

    rows: Ints
    fair: Flags
    subjects: Ints | None


def draw(x: Floats, y: Ints, moments: Moments, size: int, groups: Ints | None = None) -> Sample:
    """About `size` rows, or all of them if there are no more."""
    keys = _keys(x, moments)
    subjects = None if groups is None else _subjects(groups, keys, y)
    rows, fair = [], []
    for members in class_rows(y, len(moments.counts)):
        share = max(2, round(len(members) * size / len(y)))
        taken = max(share, min(RARE_ROWS, size // len(moments.counts)))
        order = (
            np.argsort(keys[members]) if subjects is None else np.lexsort((subjects[members], keys[members]))
        )
        rows.append(members[order[_shuffled(len(members))[:taken]]])
        fair.append(np.arange(len(rows[-1])) < share)
    drawn = np.concatenate(rows)
    return Sample(drawn, np.concatenate(fair), None if subjects is None else subjects[drawn])


def _subjects(groups: Ints, keys: Floats, y: Ints) -> Ints:
    """Each row's subject, renumbered in an order that follows from the subjects' rows alone."""
    dense = np.unique(groups, return_inverse=True)[1]
    order = np.argsort(np.bincount(dense, np.arcsinh(keys + np.sqrt(y + 2.0))))
    numbers = np.empty_like(order)
    numbers[order] = _shuffled(len(order))
    return numbers[dense]


def _shuffled(size: int) -> Ints:
    """A permutation from a bit generator's raw stream, which numpy keeps the same in every release."""
    return np.argsort(np.random.PCG64(SEED).random_raw(size))


def deal(y: Ints, folds: int, subjects: Ints | None = None) -> list[Flags]:
    """Stratified folds of a Sample's rows, as the rows that each holds out.

    A class's only row, or only subject, is in none.
    """
    if subjects is None:
        numbers = np.arange(len(y)) % folds
        numbers[np.bincount(y)[y] < 2] = -1
    else:
        dense = np.unique(subjects, return_inverse=True)[1]
        sizes = np.zeros((dense.max() + 1, y.max() + 1), dtype=np.intp)
        np.add.at(sizes, (dense, y), 1)
        numbers = _deal_subjects(sizes, folds)[dense]
    return [held for fold in range(numbers.max() + 1) if (held := numbers == fold).any()]


def _deal_subjects(sizes: Ints, folds: int) -> Ints:
    """Each subject's fold, from its number of rows in each class."""
    totals = sizes.sum(axis=0)
    shares = sizes / totals
    # A fold that holds out one class alone weakens only that class, and so scores worse than chance.
    folds = min(folds, max(2, np.sort(np.count_nonzero(sizes, axis=0))[-2]))
    order = np.argsort(-shares.max(axis=1), kind="stable")
    order = order[(sizes[order] < totals).all(axis=1)]
    large, small = order[:PLACED_SUBJECTS], order[PLACED_SUBJECTS:]
    numbers, held = np.full(len(sizes), -1), np.zeros((folds, len(totals)), dtype=np.intp)
    for subject in large:
        crowding = held @ (shares[subject] / totals)
        crowding[(held + sizes[subject] == totals).any(axis=1)] = np.inf  # would leave a class no rows
        if np.isinf(crowding).all():
            held, crowding = np.vstack([held, 0 * totals]), np.append(crowding, 0)
        numbers[subject] = np.argmax(crowding <= crowding.min() * (1 + 1e-9))
        held[numbers[subject]] += sizes[subject]
    numbers[small[np.argsort(shares[small].argmax(axis=1), kind="stable")]] = np.arange(len(small)) % folds
    return numbers


def split(x: Floats, held: Flags) -> tuple[Floats, Floats]:
    """The rows to fit and the rows to score. A column that gaps leave constant in the first is not scored."""
    train, rows = x[~held], x[held]
    if has_gaps(train):
        rows[:, ~varies(train) & np.isnan(train).any(axis=0)] = np.nan
    return train, rows


def _keys(x: Floats, moments: Moments) -> Floats:
    """A number for each row that follows from its standardised values alone, by which to sort the rows.

    The linear term tells apart rows that mirror each other. Its weights come from the class means, so they
    move and change sign with their columns.
    """
    centres, spreads = moments.overall()
    weights = np.sqrt(np.arange(2, len(moments.means) + 2)) @ ((moments.means - centres) / spreads)

    def of_rows(part: slice) -> Floats:
        standard = np.subtract(x[part], centres, order="C")
        standard /= spreads
        cells = np.flatnonzero(np.isnan(standard))
        standard.put(cells, 0)
        keys: Floats = np.einsum("ij,ij->i", standard, standard + weights)
        # Each gap adds a number of its column's own, to tell apart rows that lack different features.
        return keys + np.bincount(cells // x.shape[1], marks[cells % x.shape[1]], len(keys))

    marks = np.sqrt(moments.measured.sum(axis=0) / len(x) + weights**2)
    parts = list(chunks(len(x), chunk_rows(x.shape[1], BLOCK_NUMBERS // 4)))
    return np.concatenate(list(in_order(of_rows, parts, x.size)))
