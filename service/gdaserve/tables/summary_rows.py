"""Refusing a row that sums up others, which would otherwise be read as one more case."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdaserve.arrays import Ints
from gdaserve.errors import InputError
from gdaserve.phrases import quote
from gdaserve.tables import arrow
from gdaserve.tables.labels import label_key
from gdaserve.tables.matching.heading import Heading
from gdaserve.tables.spellings import could_be_ids, is_text

# These are often steps on a scale, as in poor, average and good.
_GRADES = "average|median|minimum|maximum"
_WORDS = rf"totals?|sum|means?|avg|st\.? ?dev|std|standard deviation|variance|{_GRADES}"
_SUMMARY = re.compile(rf"(?:grand |overall |sub[- ]?)?(?:{_WORDS})(?: ?[(±].*)?[.:]?")
# These may follow a summary, but alone could be a name or a code.
_FOLLOWER = re.compile("|sd|se|sem|cv|min|max|range|n|count")
_FOOTER_ROWS = 20


def naming_columns(heading: Heading, target: str | None, numbers: Collection[int] = ()) -> list[int]:
    """Where a summary would be named, besides the wanted columns.

    Formats without sample rows are skipped: programs write them, so they have no totals.
    """
    if not any(map(heading.may_hold_words, range(len(heading.columns)))) or not (
        first := heading.first_cells(0)
    ):
        return []
    positions = [
        heading.id_position(),
        0 if 0 not in numbers or could_be_ids(first) or any(map(is_text, first)) else None,
        *(at for at, name in enumerate(heading.columns) if target and name.casefold() == target.casefold()),
    ]
    return [at for at in dict.fromkeys(positions) if at is not None and at not in heading.found.values()]


def _may_name_one(text: bytes) -> bool:
    """Searches a whole column at once. Most ids and labels do not even have three letters in a row."""
    letters = (np.frombuffer(text, np.uint8) | 32) >= ord("a")
    has_words = (letters[2:] & letters[1:-1] & letters[:-2]).any()
    return bool(has_words and arrow.matches(text, np.array([0, len(text)]), f"(?i){_WORDS}")[0])


class SummaryFinder:
    """Takes a file's pieces in order. Only at its end is it clear whether a word is one of the categories."""

    def __init__(self, heading: Heading, classes: Iterable[str]) -> None:
        self._heading, self._classes, self._rows = heading, set(map(label_key, classes)), 0
        self._first: dict[tuple[int, str], tuple[int, str]] = {}  # line and cell, by position and word
        self._times: Counter[tuple[int, str]] = Counter()
        self._in_a_row: Counter[tuple[int, str]] = Counter()
        self._last_cells: dict[int, list[str | None]] = defaultdict(list)

    def add(self, texts: Mapping[int, pa.Array], lines: Ints) -> None:
        self._rows += len(lines)
        for at, column in texts.items():
            if _may_name_one(arrow.text_bytes(column)):
                rows = np.flatnonzero(
                    arrow.flags(pc.match_substring_regex(column, rf"(?i)(\b|sub)({_WORDS})\b"))
                )
                cells = [*(self._last_cells[at][-1:] or [None]), *column.to_pylist()] if len(rows) else []
                for row, line in zip(rows.tolist(), lines[rows].tolist(), strict=True):
                    self._count(at, line, (cells[row + 1] or "").strip(), (cells[row] or "").strip())
            self._last_cells[at] += column[-_FOOTER_ROWS:].to_pylist()
            del self._last_cells[at][:-_FOOTER_ROWS]

    def _count(self, at: int, line: int, cell: str, above: str) -> None:
        word = cell.lower()
        # Excel names a subtotal after the group above it: 'North Total'.
        if _SUMMARY.fullmatch(word) or _SUMMARY.fullmatch(word.removeprefix(f"{above.lower()} ")):
            self._first.setdefault((at, word), (line, cell))
            self._times[at, word] += 1
            self._in_a_row[at, word] += cell == above

    def check(self) -> None:
        for (at, word), (line, cell) in sorted(self._first.items(), key=lambda item: item[1]):
            if self._rows > 1 and label_key(word) not in self._classes and not self._is_category(at, word):
                place = self._heading.place(line, at)
                raise InputError(
                    f"{place.unit.capitalize()} {line:,} has {quote(cell)} in column {at + 1:,}, so it "
                    "looks like a summary.",
                    "remove it and any other such rows",
                    "if it is a case, give it another name",
                    place=place,
                )

    def _is_category(self, at: int, word: str) -> bool:
        heading, times = self._heading, self._times[at, word]
        others = [cell for cell in heading.first_cells(at) if cell and not _SUMMARY.fullmatch(cell.lower())]
        if at == heading.id_position() or (len(others) >= 8 and could_be_ids(others)):
            return False
        if re.fullmatch(_GRADES, word):
            ends = [(cell or "").strip().lower() for cell in reversed(self._last_cells[at])]
            footer = takewhile(lambda end: _SUMMARY.fullmatch(end) or _FOLLOWER.fullmatch(end), ends)
            return times > 1 or word not in footer
        # A summary follows two cases or more. Only the last may come straight after another.
        return times > 1 and (3 * times > self._rows or self._in_a_row[at, word] > 1)
