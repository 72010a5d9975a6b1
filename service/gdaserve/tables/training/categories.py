"""A column of text as a feature: whether it holds categories, and which of its values a model may name."""

import re
from typing import Literal, NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import Remedy
from gdaserve.tables.labels import class_name, class_order, label_key
from gdaserve.tables.matching.heading import Heading
from gdaserve.tables.numerals import Cell
from gdaserve.tables.spellings import (
    GROUPED,
    LIMIT,
    NUMBER,
    UNSAVED,
    WITH_UNIT,
    is_date,
    is_fraction,
    is_number,
)
from gdaserve.tables.text_columns import check_cell
from gdaserve.tables.training.gathering import Gathered
from gdaserve.tables.undecoded import SIGNED_NUMBER, is_undecoded

RARE = 5  # a value that fewer subjects have may identify them
MOST_LEVELS = 100
FEW_NUMBERS = 10  # no more than this beside a common word are categories, as in 0, 1, 2 and '3 or more'
FREE_TEXT = "names or free text"
NO_NUMBER_ADVICE = (
    Remedy("leave the column out with {} if it is not a measurement", "exclude"),
    Remedy("name it with {} if it holds categories", "categorical"),
)

_NEAR_NUMBER = re.compile(f"{NUMBER}|{GROUPED}|{WITH_UNIT}|{SIGNED_NUMBER}|{UNSAVED}|(?i:[+-]?inf(?:inity)?)")
_NO_VALUE = re.compile(
    r"(?i)n\.?d\.?|not (detected|done|known)|<? ?(lod|loq|lloq|blq|bdl)|unk(nown)?|missing|-+"
)


class Levels(NamedTuple):
    """The values that a model lists. `pool` is what any other counts as, if the column had rare ones."""

    names: tuple[str, ...]
    pool: Literal["level", "missing"] | None


class Category:
    """A text column with its spellings merged. `codes` index `names`, with -1 for a missing value."""

    def __init__(self, heading: Heading, data: Gathered, at: int) -> None:
        self._heading, self._data, self._at, self._column = heading, data, at, data.texts[at]
        self._cells: list[str] = self._column.values.to_pylist()
        keys = [None if cell in data.numerals.na else label_key(cell) for cell in self._cells]
        spellings: dict[str | None, list[str]] = {}
        for key, cell in zip(keys, self._cells, strict=True):
            spellings.setdefault(key, []).append(cell)
        spellings.pop(None, None)
        self.names = [class_name(alike) for alike in spellings.values()]
        numbers = {key: number for number, key in enumerate(spellings)}
        self.codes: Ints = np.array([*(numbers.get(key, -1) for key in keys), -1])[self._column.codes]
        self._rows = np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]

    def reason(self, is_declared: bool) -> str | None:
        """Why it is no feature. A column of numbers with typos or detection limits is refused."""
        if not self.names:
            return "empty"
        if not is_declared and 2 * self._rows[list(map(is_date, self.names))].sum() > self._rows.sum():
            return "dates"
        if not is_declared and self._holds_numbers():
            bad = [cell for cell in self._cells if not is_number(cell) and cell not in self._data.numerals.na]
            raise self._data.numerals.not_numbers(list(map(self._first, bad[:3])), *NO_NUMBER_ADVICE)
        commonest = np.sort(self._rows)[-MOST_LEVELS:]
        is_mostly_rare = (
            2 * commonest[commonest >= RARE].sum() < self._rows.sum() and len(self.names) > FEW_NUMBERS
        )
        return FREE_TEXT if is_mostly_rare or not self._column.is_whole else None

    def _holds_numbers(self) -> bool:
        plain = np.array(list(map(is_number, self.names)))
        near = np.array([_NEAR_NUMBER.fullmatch(name) is not None for name in self.names])
        limits = np.array([re.fullmatch(LIMIT, name) is not None for name in self.names])
        is_measured = near.sum() > FEW_NUMBERS or any(map(is_fraction, self.names))
        if 2 * self._rows[near].sum() >= self._rows.sum():
            has_typos = bool((self._rows[~plain] < RARE).all())
            has_gaps = plain.sum() > 3 and any(map(_NO_VALUE.fullmatch, self.names))
            return is_measured or has_typos or has_gaps or bool((near & ~plain).any() or limits.any())
        # Most values may be under a limit, written as <0.5 or as ND.
        if limits.any():
            return bool(is_measured and plain.any() and (~near & ~limits).sum() <= 3)
        return bool(plain.sum() > FEW_NUMBERS and (~near).sum() <= 3)

    def _first(self, cell: str) -> Cell:
        row = (self._column.codes == self._cells.index(cell)).argmax()
        return Cell(int(self._data.lines[row]), self._at, cell)

    def pooled(self, used: Flags, subjects: Ints | None) -> tuple[Levels, Floats] | str:
        """The levels and each row's position among them, or the reason why too little is left."""
        codes, classes = self.codes[used], self._data.codes[used]

        def owners(values: Ints, size: int) -> Ints:
            """How many subjects have each value."""
            distinct = values + 1 if subjects is None else np.unique(subjects * (size + 1) + values + 1)
            return np.bincount(distinct if subjects is None else distinct % (size + 1), minlength=size + 1)[
                1:
            ]

        counts = owners(codes, len(self.names))
        common = [
            at for at in np.argsort(-counts, kind="stable")[:MOST_LEVELS].tolist() if counts[at] >= RARE
        ]
        names = class_order([self.names[at] for at in common])
        positions = np.full(len(self.names) + 1, float(len(names)))
        positions[common], positions[-1] = [names.index(self.names[at]) for at in common], np.nan
        is_rare = positions[codes] == len(names)
        if 2 * is_rare.sum() > np.count_nonzero(codes >= 0):
            return FREE_TEXT if np.count_nonzero(counts) > FEW_NUMBERS else "only rare values"
        pool: Literal["level", "missing"] | None = None
        if is_rare.any():
            # A level that a class lacks would make that class's covariance singular.
            in_all = np.count_nonzero(np.bincount(classes[is_rare])) == np.count_nonzero(np.bincount(classes))
            pool = "level" if in_all and owners(is_rare - 1, 1)[0] >= RARE else "missing"
        if pool != "level":
            positions[positions == len(names)] = np.nan
        if len(names) + (pool == "level") < 2:
            return "only rare values" if pool else "constant"
        for cell in self._cells:
            if (len(cell) > 100 and cell in names) or is_undecoded(cell) or cell == UNSAVED:
                check_cell(cell, self._heading.place(self._first(cell).line, self._at))
        return Levels(tuple(names), pool), positions[self.codes]
