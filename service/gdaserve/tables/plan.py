"""What the formats have in common: each says what columns it has, and reads those of a plan in pieces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa

from gdaserve.arrays import Floats, Ints
from gdaserve.phrases import quote, series
from gdaserve.tables.cells import is_fraction
from gdaserve.tables.names import is_id_name, is_index_name, match_names, suggests_id
from gdaserve.tables.numerals import Numerals
from gdaserve.tables.positions import place
from gdaserve.tables.undecoded import check_names, explaining_names, legible
from gdaserve.tables.wanted import Wanted


@dataclass(frozen=True)
class Heading:
    """A table's columns, where the wanted ones are, and its first rows if it is text."""

    columns: list[str]
    found: dict[str, int]
    has_header: bool = True
    sample: list[list[str]] = field(default_factory=list)
    raw_names: Sequence[str] = ()  # as decoded, whereas `columns` are fit to be shown
    peek: Callable[[int], list[str]] | None = None  # gives a column's first cells, in place of `sample`

    @classmethod
    def of(cls, names: list[str] | None, width: int, sample: list[list[str]], wanted: Wanted) -> "Heading":
        if names is None:
            columns, found = place(width, sample, wanted)
            return cls(columns, found, False, sample)
        needed = wanted.columns
        columns = list(map(legible, names))
        with explaining_names(names):
            found = match_names(columns, needed, wanted.renames, wanted.layout or ())
        check_names(names[at] for at in found.values())
        return cls(columns, found, True, sample, names)

    def notes(self) -> list[str]:
        """How the columns were matched, where not by their exact names."""
        if not self.has_header:
            pairs = [
                f"{position + 1} as {quote(name)}"
                for name, position in self.found.items()
                if not name.isdigit()
            ]
            how = f": {series(pairs, 4)}" if pairs else ""
            return [f"The file has no header, so its columns were read by position{how}."]
        pairs = [
            f"{quote(self.columns[position])} as {quote(name)}"
            for name, position in self.found.items()
            if self.columns[position] != name
        ]
        return [f"Columns matched under other names: {series(pairs, 4)}."] if pairs else []

    def first_cells(self, position: int) -> list[str]:
        return self.peek(position) if self.peek else [row[position] for row in self.sample]

    def id_position(self) -> int | None:
        for position, name in enumerate(self.columns):
            if is_id_name(name):
                return position
        others = [(at, name) for at, name in enumerate(self.columns) if at not in self.found.values()]
        for position in [
            *(at for at, name in others if suggests_id(name)),
            *(at for at, name in enumerate(self.columns) if is_index_name(name) and (name or at == 0)),
        ]:
            cells = self.first_cells(position)
            if not cells or (any(cells) and not any(map(is_fraction, cells))):
                return position
        return None


@dataclass(frozen=True)
class Plan:
    """The positions to read as numbers and as text. `loose` numbers are expected to hold text too."""

    numbers: Sequence[int]
    texts: Sequence[int]
    numerals: Numerals
    loose: frozenset[int] = frozenset()
    classes: Sequence[str] = ()  # labels that do not make a row a summary


@dataclass(frozen=True)
class Piece:
    """Parsed rows: a column of `numbers` for each in the plan, and Arrow strings by position."""

    numbers: Floats
    texts: dict[int, pa.Array]
    lines: Ints


class Format(Protocol):
    heading: Heading
    separator: str
    unit: str  # what its rows are called in messages

    def jobs(self, plan: Plan) -> Iterator[tuple[int, Callable[[], Piece]]]:
        """Read on, giving for each block its number of rows and the work of parsing it, for any thread."""
