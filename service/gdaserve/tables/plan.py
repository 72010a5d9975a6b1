"""What the formats have in common: each says what columns it has, and reads those of a plan in pieces."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import InputError, TooLargeError
from gdaserve.limits import Limits
from gdaserve.tables.matching.heading import Heading
from gdaserve.tables.numerals import Numerals


@dataclass(frozen=True)
class Plan:
    """The positions to read as numbers and as text. `loose` numbers are expected to hold text too.

    `naming` are the texts in which a summary row would be named.
    """

    numbers: Sequence[int]
    texts: Sequence[int]
    numerals: Numerals
    naming: Sequence[int]
    loose: frozenset[int] = frozenset()
    classes: Sequence[str] = ()  # labels that do not make a row a summary


@dataclass(frozen=True)
class Piece:
    """Parsed rows: a column of `numbers` for each in the plan, and Arrow strings by position."""

    numbers: Floats
    texts: dict[int, pa.Array]
    lines: Ints


Job = tuple[int, Callable[[], Piece]]  # a block's number of rows, and the work of parsing it on any thread


class Format(Heading, ABC):
    """A table that has been read as far as its header."""

    categorical: Collection[int] = ()  # the columns that the table itself declares to be categories
    opaque: Collection[int] = ()  # those that hold neither numbers nor text

    @abstractmethod
    def jobs(self, plan: Plan) -> Iterator[Job]: ...


def check_columns(columns: int, limits: Limits) -> None:
    if columns > limits.max_columns:
        raise TooLargeError(
            f"The file has {columns:,} columns, and the limit is {limits.max_columns:,}.",
            "leave out the columns that are not needed",
        )


def empty_file() -> InputError:
    return InputError("The file is empty, or starts with blank lines only.", "send one with rows of data")


def check_rows(rows: int, limits: Limits) -> None:
    if rows > limits.max_rows:
        raise TooLargeError(
            f"The file has more than the limit of {limits.max_rows:,} rows.", "send it in smaller parts"
        )
