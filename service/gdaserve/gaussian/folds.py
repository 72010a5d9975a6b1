"""Seeded samples and folds that do not depend on the order of rows or columns, nor on units."""

from dataclasses import dataclass

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.density import BLOCK_NUMBERS
from gdaserve.gaussian.moments import Moments, class_rows
from gdaserve.gaussian.tiles import chunk_rows, chunks

SEED = 20_260_101
RARE_ROWS = 200


@dataclass(frozen=True, eq=False)
class Sample:
    """Row numbers, class after class and shuffled within each.

    Rare classes get more than their share, so that they can be fitted. `fair` marks a proportional subset.
    """

    rows: Ints
    fair: Flags


def draw(x: Floats, y: Ints, moments: Moments, size: int) -> Sample:
    """About `size` rows, or all of them if there are no more."""
    keys = _keys(x, moments)
    rows, fair = [], []
    for members in class_rows(y, len(moments.counts)):
        share = max(2, round(len(members) * size / len(y)))
        taken = max(share, min(RARE_ROWS, size // len(moments.counts)))
        rows.append(members[np.argsort(keys[members])[_shuffled(len(members))[:taken]]])
        fair.append(np.arange(len(rows[-1])) < share)
    return Sample(np.concatenate(rows), np.concatenate(fair))


def _shuffled(size: int) -> Ints:
    """A permutation from a bit generator's raw stream, which numpy keeps the same in every release."""
    return np.argsort(np.random.PCG64(SEED).random_raw(size))


def deal(y: Ints, folds: int) -> list[Flags]:
    """Stratified folds of a Sample's rows, as the rows that each holds out. A class's only row is in none."""
    numbers = np.arange(len(y)) % folds
    numbers[np.bincount(y)[y] < 2] = -1
    return [held for fold in range(folds) if (held := numbers == fold).any()]


def _keys(x: Floats, moments: Moments) -> Floats:
    """A number for each row that follows from its standardised values alone, by which to sort the rows.

    The linear term tells apart rows that mirror each other. Its weights come from the class means, so they
    move and change sign with their columns.
    """
    centres, spreads = moments.overall()
    weights = np.sqrt(np.arange(2, len(moments.means) + 2)) @ ((moments.means - centres) / spreads)
    keys = np.empty(len(x))
    for part in chunks(len(x), chunk_rows(x.shape[1], BLOCK_NUMBERS)):
        standard = (x[part] - centres) / spreads
        keys[part] = np.einsum("ij,ij->i", standard, standard + weights)
    return keys
