"""Which rows of a training table belong together, so that no fold parts them.

The data is asked, and not the columns' names. The candidates are the columns whose values repeat, the stems
of ids such as `S01_1`, and the order of the rows in the file or by a date. A candidate counts if the rows
that it puts together resemble each other.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import FitError, Remedy
from gdaserve.gaussian.dataset import INDEPENDENT, Dependence
from gdaserve.gaussian.fit.moments import class_rows
from gdaserve.gaussian.validation.dependence import MOST_COLUMNS, Neighbours, consecutive_blocks
from gdaserve.phrases import count, quote
from gdaserve.tables import arrow
from gdaserve.tables.matching.heading import Heading
from gdaserve.tables.spellings import MISSING, is_number
from gdaserve.tables.training.copies import find_copies
from gdaserve.tables.training.gathering import Gathered
from gdaserve.tables.training.identities import FEWEST_SUBJECTS, names_amount, names_subject
from gdaserve.tables.training.selection import Selection
from gdaserve.tables.training.times import time_ranks

# Resemblances. Many subjects may be weakly alike. Fewer values, or a measurement, have to be strongly alike.
WEAK, MODERATE, STRONG = 0.1, 0.25, 0.5
SEVERAL_VALUES, MANY_VALUES = 10, 20
PART, MARK = r"[^\W_]+", r"[\W_]+"
STEMS = (
    *(rf"^((?:{PART}{MARK}){{{parts}}}{PART}){MARK}.+$" for parts in range(4)),  # an id's first few parts
    rf"^(.+){MARK}{PART}$",  # all but its last part
    rf"^{PART}{MARK}(.+)$",  # all but its first part
    r"^(.*\d)[^\W\d_]+\d*$",  # all but the letters after its number
)


class SubjectIds(NamedTuple):
    """The column by which a test file would name the same subjects, and its values."""

    column: str
    values: pa.Array

    def count_shared(self, ids: Sequence[str]) -> int:
        keys = id_keys(arrow.strings(ids)).drop_null().unique()
        return int(pc.sum(pc.is_in(keys, value_set=id_keys(self.values))).as_py() or 0)


class _Candidate(NamedTuple):
    """A column, or the stem of one. `values` gives a number for each of some rows, and NaN for no value."""

    at: int
    values: Callable[[Ints], Floats]
    is_number: bool
    is_stem: bool = False


def id_keys(cells: pa.Array) -> pa.Array:
    """What the spellings of one id share, and null for a missing one."""
    keys = pc.replace_substring_regex(pc.utf8_lower(cells), r"^(\d+)\.0*$", r"\1")
    return arrow.without(keys, pc.is_in(keys, value_set=arrow.strings(MISSING)))


def find_dependence(
    heading: Heading, data: Gathered, chosen: Selection, used: Flags
) -> tuple[Dependence, SubjectIds | None, list[str]]:
    """Of the used rows, with notes on what was found. A feature of `chosen` may turn out to be an id."""
    search = _Search(heading, data, chosen, np.flatnonzero(used))
    if not chosen.is_independent:
        search.find_subjects()
        search.find_copies()
    if chosen.time_at is not None:
        search.read_times(chosen.time_at)
    if not chosen.is_independent and chosen.group_at is None:
        search.find_order()
    return search.found, search.ids, search.notes


class _Search:
    """Rows are numbered among the used ones."""

    def __init__(self, heading: Heading, data: Gathered, chosen: Selection, rows: Ints) -> None:
        self._heading, self._data, self._chosen, self._rows = heading, data, chosen, rows
        self._y, self._all = data.codes[rows], np.arange(len(rows))
        self._features = chosen.kept[:: 1 + len(chosen.kept) // MOST_COLUMNS]
        self._neighbours = Neighbours(self._cells, self._y)
        self.found, self.notes = INDEPENDENT, list[str]()
        self.ids: SubjectIds | None = None

    def _cells(self, rows: Ints) -> Floats:
        return self._data.matrix.cells(self._rows[rows], self._data.columns(self._features))

    def _name(self, candidate: _Candidate) -> str:
        return "the stem of " * candidate.is_stem + quote(self._heading.columns[candidate.at])

    def find_subjects(self) -> None:
        """Each candidate, from the finest, has to add to the last one: a patient's id adds to a visit's."""
        chosen, sample = self._chosen, self._neighbours.rows
        best, subjects = None, self._all
        if chosen.group_at is not None:
            best = _Candidate(chosen.group_at, partial(self._text_values, chosen.group_at, None), False)
            subjects = _numbered(best.values(self._all))
        sampled = [(each, each.values(sample)) for each in self._candidates() if not best]
        for candidate, values in sorted(sampled, key=lambda pair: -len(np.unique(pair[1]))):
            if (coarser := self._as_subjects(candidate, values, subjects)) is not None:
                best, subjects = candidate, coarser
        if best and len(np.unique(subjects)) < len(subjects):
            self.found = Dependence(subjects, subjects, basis=" by subject")
            self.notes.append(
                f"The {len(subjects):,} rows are of {count(len(np.unique(subjects)), 'subject')}, by "
                f"{self._name(best)}. A subject's rows stay in one fold."
                + (" If the rows are independent, set 'group' to none." if chosen.group_at is None else "")
            )
        elif best:
            self.notes.append(f"No two rows have the same {self._name(best)}, so each is its own subject.")
        named = [best.at] if best and not best.is_stem else []
        named += [at for at in self._data.ids if names_subject(self._heading.columns[at])]
        if named and named[0] in self._data.ids:
            self.ids = SubjectIds(self._heading.columns[named[0]], self._data.ids[named[0]].cells(self._rows))

    def _candidates(self) -> Iterator[_Candidate]:
        chosen, data = self._chosen, self._data
        for at in [at for at in data.ids if at not in chosen.kept and at != chosen.time_at]:
            first = [cell for cell in self._heading.first_cells(at) if cell]
            is_numeric = bool(first) and all(map(is_number, first))
            yield _Candidate(at, partial(self._text_values, at, None), is_numeric)
            if not is_numeric and chosen.reasons.get(at) != "dates":
                yield from (
                    _Candidate(at, partial(self._text_values, at, stem), False, True) for stem in STEMS
                )
        left_out = [
            at for at in chosen.read if chosen.reasons.get(at) in ("id", "dates") and at not in data.ids
        ]
        for at in [*self._features, *left_out]:
            if at not in chosen.text_columns or (at in chosen.kept and not chosen.is_declared(at)):
                yield _Candidate(at, partial(self._number_values, at), at not in chosen.text_columns)

    def _number_values(self, at: int, rows: Ints) -> Floats:
        return self._data.matrix.column(self._data.stored[at])[self._rows[rows]]

    def _text_values(self, at: int, stem: str | None, rows: Ints) -> Floats:
        """Whole numbers keep their order, so that near ones can be compared."""
        keys = id_keys(self._data.ids[at].cells(self._rows[rows]))
        values, codes = arrow.encoded(pc.replace_substring_regex(keys, stem, r"\1") if stem else keys)
        ranks = arrow.floats(pc.rank(pc.utf8_lpad(values, 20, "0")).cast(pa.float64()))
        return np.append(ranks, np.nan)[codes]

    def _as_subjects(self, candidate: _Candidate, sampled: Floats, known: Ints) -> Ints | None:
        """Each row's subject by this candidate, if it names subjects that contain the `known` ones."""
        at, name, chosen = candidate.at, self._heading.columns[candidate.at], self._chosen
        is_feature = at in chosen.kept
        is_id = not (is_feature or candidate.is_stem) and names_subject(name)
        distinct = len(np.unique(sampled))
        if distinct < (FEWEST_SUBJECTS if is_id else SEVERAL_VALUES):
            return None
        if distinct == len(sampled) and not is_id:  # no value repeats, so there are no pairs to test
            return None
        resemblance = self._neighbours.by_value(
            sampled,
            known[self._neighbours.rows],
            self._features.index(at) if is_feature else None,
            is_number=candidate.is_number and not is_id,
        )
        is_many = distinct >= MANY_VALUES
        fixes_class = _is_nested(_numbered(sampled), self._y[self._neighbours.rows])
        if resemblance < WEAK and not (is_id and (is_many or fixes_class)):
            if is_id and distinct < len(sampled) / 2:
                self.notes.append(
                    f"Rows with the same {quote(name)} are no more alike than others, so it names no "
                    "subjects. If it holds categories, name it in the setting 'categorical'."
                )
            return None
        subjects = _numbered(candidate.values(self._all))
        sizes = np.bincount(subjects)
        is_measurement = is_feature or candidate.is_number
        is_enough = is_id or resemblance >= STRONG or (is_many and (fixes_class or not is_measurement))
        repeats = np.mean(sizes[subjects] > 1) > (0.5 if is_measurement and not is_id else 0)
        if not (is_enough and repeats and _is_nested(known, subjects) and _can_be_split(subjects, self._y)):
            return None
        if is_feature and not candidate.is_number:
            raise FitError(
                f"Rows with the same {quote(name)} are much alike, so it may name the subject. A model that "
                "knows its values would then do worse on new subjects than its validation says.",
                Remedy("if new rows will be of new subjects, say so with {}", "group", name),
                Remedy("if they will have these same values, say so with {}", "categorical", name),
            )
        if is_feature and not (is_many or fixes_class):
            self.notes.append(
                f"Rows with the same {quote(name)} are much alike, so the validation holds only for these "
                f"{distinct} values of it. If it names the subject, say so in the setting 'group'."
            )
            return None
        if (
            is_feature
            and fixes_class
            and not (np.nansum(sampled % 1) or names_amount(name) or at in chosen.vouched)
        ):
            chosen.reasons[at] = "id"
        return subjects

    def find_copies(self) -> None:
        found = self.found
        if (copies := find_copies(self._data, self._rows, self._data.columns(self._chosen.kept))) is not None:
            surplus = count(int(np.count_nonzero(copies != self._all)), "row is a copy", "rows are copies")
            self.notes.append(f"{surplus} of others, and copies stay in one fold.")
            subjects = copies if found.subjects is None else _joined(found.subjects, copies)
            self.found = Dependence(subjects, subjects, basis=found.basis or " with copies kept together")

    def read_times(self, at: int) -> None:
        name = self._heading.columns[at]
        try:
            self.found = replace(self.found, times=self._times(at, self._all), basis=" forwards in time")
        except ValueError as error:
            remedy = "give every row a number, or a date such as 2024-01-31"
            raise FitError(f"The column {quote(name)} gives no order in time: {error}.", remedy) from None
        self.notes.append(
            f"The later half of the rows, by {quote(name)}, is validated in periods. Each is scored by a "
            "model that was fitted on earlier rows."
        )

    def _times(self, at: int, rows: Ints) -> Floats:
        if at not in self._data.ids:
            return self._number_values(at, rows)
        values, codes = arrow.encoded(self._data.ids[at].cells(self._rows[rows]))
        is_missing = np.append(arrow.flags(id_keys(values).is_null()), True)[codes]
        if is_missing.any():
            line = self._data.lines[self._rows[rows[is_missing.argmax()]]]
            raise ValueError(f"it has no value on {self._heading.unit} {line:,}")
        return time_ranks(values)[codes]

    def find_order(self) -> None:
        """If rows resemble the next ones, in the file or by a date, blocks of them stay in one fold."""
        found, sample = self.found, self._neighbours.rows
        known = self._all if found.groups is None else found.groups
        orders: dict[str, Callable[[Ints], Floats]] = {"in the file": lambda rows: rows.astype(float)}
        for at in [at for at, reason in self._chosen.reasons.items() if reason == "dates"]:
            orders[f"by {quote(self._heading.columns[at])}"] = partial(self._times, at)
        if found.times is not None:
            orders = {"in time": found.times.__getitem__}
        for order, positions_of in orders.items():
            with suppress(ValueError):  # dates that give no order are no candidate
                positions = positions_of(sample)
                # A weaker resemblance flatters only if the labels come in runs too.
                least = (
                    MODERATE if _has_runs(self._y[sample][np.argsort(positions, kind="stable")]) else STRONG
                )
                if self._neighbours.in_order(positions, known[sample]) >= least:
                    self._keep_blocks(order, positions_of(self._all), known)
                    return

    def _keep_blocks(self, order: str, positions: Floats, known: Ints) -> None:
        _, firsts, owners = np.unique(known, return_index=True, return_inverse=True)
        blocks = consecutive_blocks(self._cells, self._y, positions)[firsts][owners]
        if _can_be_split(blocks, self._y):
            self.found = replace(self.found, groups=blocks)
            if self.found.times is None:
                self.found = replace(self.found, basis=" by blocks of consecutive rows")
                self.notes.append(
                    f"Rows that follow each other {order} are alike, as replicates and time series are, so "
                    "blocks of them stay in one fold. If they are independent, set 'group' to none."
                )


def _numbered(values: Floats) -> Ints:
    """Equal values get equal numbers, and each gap one of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def _is_nested(fine: Ints, coarse: Ints) -> bool:
    """Whether each of the `fine` groups lies within one of the `coarse` ones."""
    of_group = np.empty(fine.max() + 1, coarse.dtype)
    of_group[fine] = coarse
    return bool((of_group[fine] == coarse).all())


def _can_be_split(subjects: Ints, classes: Ints) -> bool:
    """Not if a class of several rows has only one, as when the column is the number of the class."""
    return all(len(rows) < 2 or np.ptp(subjects[rows]) for rows in class_rows(classes, classes.max() + 1))


def _has_runs(labels: Ints) -> bool:
    """Whether the label changes from row to row clearly less often than if the rows were shuffled."""
    shares = np.bincount(labels) / len(labels)
    return bool(np.count_nonzero(labels[1:] != labels[:-1]) < 0.7 * len(labels) * (1 - shares @ shares))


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
