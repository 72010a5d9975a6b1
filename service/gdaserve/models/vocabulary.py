"""The labels in a column of a file, numbered as they come."""

from collections.abc import Callable, Sequence

import numpy as np

from gdaserve.arrays import Ints
from gdaserve.errors import InputError, LabelsError, Place, Remedy
from gdaserve.phrases import names, quote
from gdaserve.tables.labels import LabelMatcher, class_order
from gdaserve.tables.names import MOST_FACTS
from gdaserve.tables.wanted import Block

SPELLINGS_PER_CLASS = 5


class Vocabulary:
    """Collects a column over all blocks, so that its classes can be settled once every label is known."""

    def __init__(self, column: str, max_classes: int) -> None:
        self.column = column
        self.first_lines: dict[str, int] = {}
        self._numbers: dict[str, int] = {}
        self._max_classes = max_classes

    def add(self, block: Block, is_missing: Callable[[str], bool]) -> Ints:
        """The block's labels as numbers, with −1 for a row that has none."""
        texts = block.texts[self.column]
        numbers = []
        for code, label in enumerate(texts.values):
            if label not in self._numbers and not is_missing(label):
                self._make_room()
                self._numbers[label] = len(self._numbers)
                self.first_lines[label] = block.lines([int((texts.codes == code).argmax())])[0]
            numbers.append(self._numbers.get(label, -1))
        return np.array([*numbers, -1], np.int32)[texts.codes]

    @property
    def labels(self) -> list[str]:
        return list(self._numbers)

    def classify(self, matcher: LabelMatcher, classes: Sequence[str]) -> Ints:
        """The class of each label, in the order of their numbers."""
        found = [matcher.find(label) for label in self._numbers]
        unknown = class_order([label for label, at in zip(self._numbers, found, strict=True) if at is None])
        if unknown:
            line = min(self.first_lines[label] for label in unknown)
            form = ",".join(f"{quote(label)[1:-1]}:CLASS" for label in unknown[:3])
            raise LabelsError(
                f"The column {quote(self.column)} has {names(unknown)} (first on line {line}), but the "
                f"classes are {names(classes, 10)}. Codes are never guessed.",
                Remedy("say which class each label is with {}", "labels", form),
                "if it is no label, such as a total or an error value, correct or remove the row",
                place=Place(line, self.column),
                labels=class_order(self.labels)[:MOST_FACTS],
                classes=classes,
            )
        return np.array(found, np.int16)

    def _make_room(self) -> None:
        if len(self._numbers) >= SPELLINGS_PER_CLASS * self._max_classes:
            raise InputError(
                f"The column {quote(self.column)} has more than {self._max_classes:,} different values, such "
                f"as {names(self.labels[:3])}, so it does not hold classes.",
                "name the column that does",
                place=Place(column=self.column),
            )
