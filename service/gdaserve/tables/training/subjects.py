"""Which rows belong together: those of one subject, and copies of one row."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.gaussian.fit.moments import class_rows
from gdaserve.phrases import count, quote
from gdaserve.tables import arrow
from gdaserve.tables.matching.heading import Heading
from gdaserve.tables.spellings import MISSING
from gdaserve.tables.training.gathering import Gathered
from gdaserve.tables.training.identities import FEWEST_SUBJECTS

MANY_SUBJECTS = 10
CHANCE = 1e-4
CORRELATED = 10  # how many times more often rows may be equal than if their columns were independent
_STEP_CELLS = 1 << 18


class Subjects(NamedTuple):
    """`groups` numbers the used rows, and is None if each is on its own. `ids` are the values of `column`."""

    groups: Ints | None
    column: str | None
    ids: pa.Array | None
    notes: list[str]


def id_keys(cells: pa.Array) -> pa.Array:
    """What the spellings of one id share, and null for a missing one."""
    keys = pc.replace_substring_regex(pc.utf8_lower(cells), r"^(\d+)\.0*$", r"\1")
    return arrow.without(keys, pc.is_in(keys, value_set=arrow.strings(MISSING)))


def count_shared(subjects: Subjects, ids: Sequence[str]) -> int:
    keys = id_keys(arrow.strings(ids)).drop_null().unique()
    return int(pc.sum(pc.is_in(keys, value_set=subjects.ids)).as_py() or 0)


def find_subjects(
    heading: Heading, data: Gathered, ids: Collection[int], is_named: bool, kept: Sequence[int], used: Flags
) -> Subjects:
    """By the coarsest of `ids` that repeats, as a patient's is coarser than a visit's.

    One with few values may be a site's, and comes last. The column that `is_named` counts in any case.
    """
    rows, found = np.flatnonzero(used), []
    for at in ids:
        keys, merged = arrow.encoded(id_keys(data.texts[at].values))
        codes = np.append(merged, np.int64(-1))[data.texts[at].codes[used]].astype(np.int64)
        subjects = int(np.count_nonzero(np.bincount(codes + 1)[1:]))
        codes[codes < 0] = len(keys) + np.arange(np.count_nonzero(codes < 0))
        if is_named or (subjects >= FEWEST_SUBJECTS and _can_be_split(codes, data.codes[used])):
            repeats = np.bincount(codes).max() > 1
            found.append((repeats, subjects, heading.columns[at], keys, codes))
    repeats, subjects, column, keys, codes = max(
        found,
        key=lambda each: (each[0], min(each[1], MANY_SUBJECTS), -each[1]),
        default=(False, 0, None, None, rows),
    )
    groups, notes = codes if repeats else None, []
    if repeats:
        notes.append(
            f"The {len(rows):,} rows are of {count(subjects, 'subject')}, by {quote(column or '')}. "
            "A subject's rows stay in one fold."
        )
    if (copies := _copies(data, rows, data.columns(kept))) is not None:
        surplus = int(np.count_nonzero(copies != np.arange(len(rows))))
        notes.append(
            f"{count(surplus, 'row is a copy', 'rows are copies')} of others, and copies stay in one fold."
        )
        groups = copies if groups is None else _joined(groups, copies)
    return Subjects(groups, column, keys, notes)


def _can_be_split(subjects: Ints, classes: Ints) -> bool:
    """Not if a class of several rows has only one, as when the column is the number of the class."""
    return all(len(rows) < 2 or np.ptp(subjects[rows]) for rows in class_rows(classes, classes.max() + 1))


def _copies(data: Gathered, rows: Ints, columns: list[int]) -> Ints | None:
    """For each row the first that it equals, in the classes where more are equal than chance allows."""
    classes, suspects = data.codes[rows], np.arange(len(rows))
    for some in (columns[:4], columns):  # a few columns clear most rows
        step = max(1, _STEP_CELLS // len(some))
        parts = np.split(rows[suspects], range(step, len(suspects), step))
        hashes = np.concatenate([row_hashes(data.matrix.cells(part, some)) for part in parts])
        hashes += classes[suspects].astype(np.uint64)
        ordered = np.sort(hashes)
        again = np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])
        if not again.any():
            return None
        suspects, hashes = suspects[again], hashes[again]
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    firsts = np.arange(len(rows))
    firsts[suspects] = suspects[first][inverse]
    for members in class_rows(classes, classes.max() + 1):
        originals = members[firsts[members] == members]
        if surplus := len(members) - len(originals):
            sample = data.matrix.cells(rows[originals[:: 1 + len(originals) // 2000]], columns)
            expected = (
                CORRELATED * len(members) ** 2 / 2 * math.prod(map(_chance_of_a_tie, sample.T)) + 1e-300
            )
            # Chernoff's bound on the Poisson tail.
            if surplus <= expected or surplus * (
                1 + math.log(expected) - math.log(surplus)
            ) - expected > math.log(CHANCE):
                firsts[members] = members
    return firsts if (firsts != np.arange(len(rows))).any() else None


def row_hashes(cells: Floats) -> np.ndarray:
    weights = np.random.PCG64(0).random_raw(cells.shape[1]) | np.uint64(1)
    # Round numbers differ only in their high bytes, which a product would lose.
    bits = np.where(np.isnan(cells), np.inf, cells + 0.0).view(np.uint64).byteswap()
    bits *= weights
    bits ^= bits >> np.uint64(29)
    hashes: np.ndarray = bits @ weights
    return hashes


def _chance_of_a_tie(column: Floats) -> float:
    """From the ties between different rows, or else from how finely the values are written."""
    values, counts = np.unique(column, return_counts=True)
    values = values[~np.isnan(values)]
    fineness = np.diff(values).min() / np.ptp(values) if len(values) > 1 else 1.0
    return float(max(counts @ (counts - 1) / max(len(column) * (len(column) - 1), 1), fineness))


def _joined(first: Ints, second: Ints) -> Ints:
    """Groups in which rows are together if they are in either."""
    groups, before = np.arange(len(first)), None
    while not np.array_equal(groups, -1 if before is None else before):
        before = groups
        for part in (first, second):
            least = np.full(part.max() + 1, len(groups))
            np.minimum.at(least, part, groups)
            groups = least[part]
        groups = groups[groups]
    return groups
