"""Matching a file's labels to a model's classes. Spellings are forgiven; codes are never guessed."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Context, Decimal

import numpy as np

from gdaserve.arrays import Floats
from gdaserve.errors import InputError, Remedy
from gdaserve.phrases import names, quote
from gdaserve.tables.spellings import is_missing, is_number

_DIGITS = 40
_NUMERAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*|,[0-9]{1,2})?|\.[0-9]+)(?:e[+-]?[0-9]{1,3})?")


def label_key(text: str) -> str:
    """What all spellings of a label share, whatever their case and padding. 1 and 1.0 have the key '1'."""
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    value = _value(key)
    if value is None:
        return key
    return format(value.normalize(Context(prec=_DIGITS)), "f") if value else "0"


def class_name(spellings: Iterable[str]) -> str:
    """One name for spellings that share a key, in any order: the first by code point, and 1.0 as 1."""
    return min(
        re.sub(r"^([+-]?[0-9]+)[.,]0*$", r"\1", unicodedata.normalize("NFC", text)) for text in spellings
    )


def class_order(labels: Iterable[str]) -> list[str]:
    """In order of value if all are numbers, otherwise alphabetical whatever the case."""
    ordered = sorted(labels, key=lambda label: (label.casefold(), label))
    values = {label: value for label in ordered if (value := _value(label.strip().lower())) is not None}
    return sorted(ordered, key=values.__getitem__) if values.keys() == set(ordered) else ordered


def _value(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if len(text) <= _DIGITS and _NUMERAL.fullmatch(text) else None


class NaValues:
    """The usual spellings of "missing", and a user's own, which are `words` or the numbers `codes`."""

    def __init__(self, spellings: Iterable[str] = ()) -> None:
        self._keys = {label_key(spelling) for spelling in spellings}
        self.words = sorted(key for key in self._keys if not is_number(key))
        self.codes = [float(key.replace(",", ".")) for key in self._keys if is_number(key)]

    def __contains__(self, cell: str) -> bool:
        return is_missing(cell) or (bool(self._keys) and label_key(cell) in self._keys)

    def blanked(self, numbers: Floats) -> Floats:
        return np.where(np.isin(numbers, self.codes), np.nan, numbers) if self.codes else numbers


class LabelMatcher:
    """Finds a label's class: by `mapping` first, then by the class's name, then by its aliases."""

    def __init__(
        self, classes: Sequence[str], aliases: Mapping[str, Sequence[str]], mapping: Mapping[str, str]
    ) -> None:
        self._exact = {name: index for index, name in enumerate(classes)}
        self._keyed = _unambiguous(self._exact.items())
        self._mapped: dict[str, int] = {}
        spellings = [(other, self.find(name)) for name, others in aliases.items() for other in others]
        self._keyed = _unambiguous(spellings) | self._keyed

        mapped: dict[str, int] = {}
        for label, name in mapping.items():
            index = self.find(name)
            if index is None:
                raise InputError(
                    f"The label {quote(label)} is mapped to {quote(name)}, which is not a class. "
                    f"The classes are {names(classes, 10)}.",
                    Remedy("write each pair in {} as label:class", "labels"),
                )
            if mapped.setdefault(label_key(label), index) != index:
                raise InputError(
                    f"The label {quote(label)} is mapped to two classes.",
                    Remedy("keep one of them in {}", "labels"),
                )
        self._mapped = mapped

    def find(self, label: str) -> int | None:
        key = label_key(label)
        return self._mapped.get(key, self._exact.get(label, self._keyed.get(key)))


def _unambiguous(spellings: Iterable[tuple[str, int | None]]) -> dict[str, int | None]:
    """Key to class, or to None for a key that two classes share."""
    found: dict[str, int | None] = {}
    for spelling, index in spellings:
        key = label_key(spelling)
        if index is not None:
            found[key] = index if found.get(key, index) == index else None
    return found
