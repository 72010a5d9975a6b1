"""The columns that sort a labelled file's rows: into subgroups, and into subjects."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Ints
from gdaserve.errors import InputError, Place, Remedy
from gdaserve.metrics.intervals import repeated
from gdaserve.models.accounting import Rows, Skipped
from gdaserve.phrases import count, names, quote
from gdaserve.tables.labels import NaValues, class_name, class_order, label_key
from gdaserve.tables.wanted import Block

MAX_SUBGROUPS = 20


class Subgroup(NamedTuple):
    """`chosen` are its positions among the used rows."""

    chosen: Ints
    rows: Rows


class Subgroups:
    """Spellings of a value are one subgroup, as those of a label are one class."""

    def __init__(self, column: str, missing: NaValues) -> None:
        self._column, self._missing = column, missing
        self._numbers: dict[str, int] = {}
        self._spellings: dict[int, set[str]] = defaultdict(set)
        self._kept: list[Ints] = []
        self._counts = np.zeros((4, MAX_SUBGROUPS + 1), np.int64)
        self._without = Skipped()

    def add(self, block: Block, usable: Flags, incomplete: Flags, atypical: Flags) -> None:
        texts = block.texts[self._column]
        numbers = np.array([*map(self._number, texts.values), MAX_SUBGROUPS], np.int8)[texts.codes]
        self._without.add(block, usable & (numbers == MAX_SUBGROUPS))
        self._kept.append(numbers[usable])
        kinds = usable, usable & incomplete, ~usable, usable & atypical
        self._counts += [np.bincount(numbers[kind], minlength=MAX_SUBGROUPS + 1) for kind in kinds]

    def _number(self, value: str) -> int:
        if value in self._missing:
            return MAX_SUBGROUPS
        number = self._numbers.setdefault(label_key(value), len(self._numbers))
        if number == MAX_SUBGROUPS:
            raise InputError(
                f"The column {quote(self._column)} has more than {MAX_SUBGROUPS} different values, such as "
                f"{names(list(self._numbers)[:3])}, and that is the limit on subgroups.",
                Remedy("name a column of fewer, such as bands of a number, with {}", "by"),
                place=Place(column=self._column),
            )
        self._spellings[number].add(value)
        return number

    def finish(self, notes: list[str]) -> dict[str, Subgroup]:
        notes += self._without.note(f"with no {quote(self._column)}, in the whole but in no subgroup")
        numbers, subgroups = np.concatenate(self._kept), {}
        named = {class_name(spellings): number for number, spellings in self._spellings.items()}
        for name in class_order(named):
            used, incomplete, skipped, atypical = self._counts[:, named[name]].tolist()
            if used:
                rows = Rows(used=used, incomplete=incomplete, skipped=skipped, atypical=atypical)
                subgroups[name] = Subgroup(np.flatnonzero(numbers == named[name]), rows)
            else:
                notes.append(f"The subgroup {quote(name)} is left out, because all its rows were skipped.")
        return subgroups


class Subjects:
    """Ids are matched as in a training file, and a row with none is a subject of its own."""

    def __init__(self, column: str, missing: NaValues) -> None:
        self._column, self._missing = column, missing
        self._ids = [""]
        self._kept: list[Ints] = []

    def add(self, block: Block, usable: Flags) -> None:
        texts = block.texts[self._column]
        codes = texts.codes[usable].astype(np.int64)
        self._kept.append(np.where(codes < 0, 0, codes + len(self._ids)))
        if self._missing.words or self._missing.codes:
            self._ids += ["" if value in self._missing else value for value in texts.values]
        else:
            self._ids += texts.values

    def finish(self, notes: list[str]) -> Ints | None:
        """Each used row's subject, or None if no subject has two rows."""
        from gdaserve.tables import arrow
        from gdaserve.tables.training.subjects import id_keys

        keys, numbers = arrow.encoded(id_keys(arrow.strings(self._ids)))
        subjects = numbers[np.concatenate(self._kept)].astype(np.int64)
        unnamed = int(np.count_nonzero(subjects < 0))
        subjects[subjects < 0] = len(keys) + np.arange(unnamed)
        found, column = int(np.count_nonzero(np.bincount(subjects))), quote(self._column)
        notes.append(
            f"Intervals and tests count {count(found, 'subject')}, by {column}, "
            f"in {count(len(subjects), 'row')}."
        )
        if unnamed:
            notes.append(f"{count(unnamed, 'row')} had no {column}: each counts as a subject of its own.")
        return repeated(subjects)
