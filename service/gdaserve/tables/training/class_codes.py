"""Gathering the classes of a training file from its labels, block by block."""

from collections.abc import Mapping, Sequence

import numpy as np

from gdaserve.arrays import Ints
from gdaserve.errors import FitError, Place, Remedy
from gdaserve.phrases import names, quote, series
from gdaserve.tables.labels import LabelMatcher, NaValues, class_name, class_order, label_key
from gdaserve.tables.spellings import is_fraction, is_number
from gdaserve.tables.wanted import Texts

_SHOWN = 5
_KEEP_APART = "to keep them apart, rename them in the file so that they differ in a letter"


class ClassCollector:
    def __init__(self, target: str, aliases: Mapping[str, Sequence[str]], most: int, na: NaValues) -> None:
        self._target, self._most, self._na = target, most, na
        self.named = list(aliases)
        self._matcher = LabelMatcher(self.named, aliases, {})
        self._codes: dict[str, int] = {}  # by label key, in order of appearance
        self._names: list[str] = []
        self._spellings: dict[int, set[str]] = {}
        self.missing: set[str] = set()  # the spellings that were taken for no label

    def add(self, labels: Texts) -> Ints:
        """Each row's provisional class, or -1 if it has no label."""
        return np.array([*map(self._code, labels.values), -1], dtype=np.int32)[labels.codes]

    def finish(self, codes: Ints) -> tuple[list[str], Ints]:
        """The classes that occur in `codes`, in order, and the codes as indexes into them."""
        present = [name for name, rows in zip(self._names, np.bincount(codes), strict=False) if rows]
        if len(present) > max(10, len(codes) / 2) and any(map(is_fraction, present)):
            raise self._too_many(f"{len(present):,} different values in {len(codes):,} rows")
        if len(present) == 1 and (merged := self._merged()):
            raise FitError(f"A model needs two classes, but only one is left. {merged}", _KEEP_APART)
        classes = class_order(present)
        final = {name: index for index, name in enumerate(classes)}
        return classes, np.array([final.get(name, -1) for name in self._names], dtype=np.intp)[codes]

    def name(self, code: int) -> str:
        return self._names[code]

    def notes(self) -> list[str]:
        return [f"{merged} {_KEEP_APART.capitalize()}."] if (merged := self._merged()) else []

    def _merged(self) -> str:
        merged = series([f"({names(sorted(alike))})" for alike in self._spellings.values() if len(alike) > 1])
        how = "case, spacing or how a number is written"
        return merged and f"Labels that differ only in {how} were merged: {merged}."

    def _code(self, label: str) -> int:
        known = self._matcher.find(label) if self.named else None
        if known is None and label in self._na:
            self.missing.add(label)
            return -1
        name = class_name([label]) if known is None else self.named[known]
        code = self._codes.setdefault(label_key(label if known is None else name), len(self._names))
        if code == len(self._names):
            self._names.append(name)
            if len(self._names) > self._most:
                raise self._too_many(f"more than the limit of {self._most:,} classes")
        self._names[code] = min(self._names[code], name)
        if known is None and len(spellings := self._spellings.setdefault(code, set())) < _SHOWN:
            spellings.add(name)
        return code

    def _too_many(self, amount: str) -> FitError:
        cause = f"The target {quote(self._target)} has {amount}, such as {names(self._names[:3])}."
        remedy = "merge the rare ones"
        if all(map(is_number, self._names)):
            cause, remedy = f"{cause} It looks like a continuous measurement.", "group it into classes"
        choose = Remedy("choose the column of classes with {}", "target")
        return FitError(cause, remedy, choose, place=Place(column=self._target))
