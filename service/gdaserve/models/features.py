"""What a model takes from each row, and how a caller's values become the numbers that it scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gdaserve.arrays import Flags, Floats
from gdaserve.errors import InputError, Place, Remedy, require
from gdaserve.gaussian.coding import Coding
from gdaserve.phrases import count, names, quote
from gdaserve.tables.labels import LabelMatcher, NaValues
from gdaserve.tables.wanted import Block, Column

OTHER = "(other)"
LONGEST_REMEMBERED, MOST_REMEMBERED = 200, 4096


@dataclass(frozen=True)
class Feature:
    """A text feature has `levels`. With a `pool`, any other value is one more level, or is not measured.

    If its gaps are evidence about the class, `gap_shares` has their share of each class's training rows.
    """

    name: str
    type: Literal["number", "text"] = "number"
    aliases: tuple[str, ...] = ()
    levels: tuple[str, ...] = ()
    pool: Literal["level", "missing"] | None = None
    gap_shares: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        is_valid = len(self.fitted_levels) > 1 if self.type == "text" else not (self.levels or self.pool)
        require(is_valid, "a feature's levels do not suit its type")
        require(
            all(0 <= share <= 1 for share in self.gap_shares), "a feature's share of gaps is out of range"
        )

    @property
    def column(self) -> Column:
        return Column(self.name, self.aliases)

    @property
    def fitted_levels(self) -> tuple[str, ...]:
        return (*self.levels, OTHER) if self.pool == "level" else self.levels

    @property
    def density_columns(self) -> list[str]:
        columns = [f"{self.name}={level}" for level in self.fitted_levels[1:]] or [self.name]
        return [*columns, f"{self.name} is missing"] if self.gap_shares else columns


class Encoder:
    """Rows as numbers: a text is its position among the levels, and a pooled one the next position."""

    def __init__(self, features: Sequence[Feature], na_values: Sequence[str]) -> None:
        self.features, self.na = features, NaValues(na_values)
        self.names = tuple(feature.name for feature in features)
        self.informative_gaps = [at for at, feature in enumerate(features) if feature.gap_shares]
        self.coding = Coding([len(feature.fitted_levels) for feature in features], self.informative_gaps)
        self.texts = {
            at: LabelMatcher(each.levels, {}, {}) for at, each in enumerate(features) if each.levels
        }
        self.is_plain = self.coding.is_plain and not na_values  # it takes numbers, as they are
        self._pools = np.array([len(each.levels) if each.pool else np.nan for each in features])
        self.has_pools = any(feature.pool for feature in features)
        self._known: dict[tuple[int, str], float] = {}

    def code(self, at: int, value: str | float | None) -> float:
        """Of a text feature's value, which may come as a number or a boolean."""
        if value is None or value != value:
            return np.nan
        text = str(value).strip()
        if (code := self._known.get((at, text))) is not None:
            return code
        if (code := self._find(at, text)) is None:
            name, levels = self.features[at].name, self.features[at].levels
            raise InputError(
                f"{quote(name)} is {quote(text)}, but the model knows only {names(levels, 20)}.",
                "use one of those",
                "leave it empty, or null, if it was not measured",
                place=Place(column=name),
            )
        if len(text) < LONGEST_REMEMBERED and len(self._known) < MOST_REMEMBERED:
            self._known[at, text] = code
        return code

    def _find(self, at: int, text: str) -> float | None:
        if (found := self.texts[at].find(text)) is not None:
            return found
        if text in self.na:
            return np.nan
        return len(self.features[at].levels) if self.features[at].pool else None

    def of_block(self, block: Block, positions: Mapping[str, int], na: NaValues) -> Floats:
        """The block's numbers are at `positions` by name. `na` are the request's own missing values."""
        chosen = [positions[feature.name] for feature in self.features if not feature.levels]
        numbers = block.numbers if chosen == list(range(len(positions))) else block.numbers[:, chosen]
        if not self.texts:
            return self.na.blanked(numbers)
        x = np.empty((len(numbers), len(self.features)))
        x[:, ~self.coding.is_text] = self.na.blanked(numbers)
        for at in self.texts:
            texts, codes = block.texts[self.names[at]], []
            try:
                for value in texts.values:
                    codes.append(np.nan if value in na else self.code(at, value))
            except InputError as error:
                (line,) = block.lines([int((texts.codes == len(codes)).argmax())])
                error.cause, error.place = f"Line {line}: {error.cause}", error.place._replace(line=line)
                error.remedies.append(Remedy("name it with {}", "na_values"))
                raise
            x[:, at] = np.array([*codes, np.nan])[texts.codes]
        return x

    def pooled(self, x: Floats) -> Flags | None:
        """The cells whose value is not listed, or None if there are none."""
        return cells if self.has_pools and (cells := x == self._pools).any() else None

    def pooled_note(self, rows: Sequence[int]) -> list[str]:
        """From each feature's number of such cells."""
        found = [
            f"{quote(name)} in {count(some, 'row')}"
            for name, some in zip(self.names, rows, strict=True)
            if some
        ]
        how = "Values that the model does not list counted as its pooled rare ones"
        return [f"{how}: {', '.join(found[:20])}."] if found else []

    def shown(self, row: Floats) -> dict[str, float | str]:
        pairs = zip(self.features, row.tolist(), strict=True)
        return {each.name: each.levels[int(value)] if each.levels else value for each, value in pairs}
