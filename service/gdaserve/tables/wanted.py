"""What a caller asks of a file, and the blocks of rows that it gets back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from gdaserve.arrays import Floats, Ints
from gdaserve.limits import Limits

if TYPE_CHECKING:
    from gdaserve.tables.plan import Format


NO_GROUP = "none"  # in place of the name of the subjects' column


@runtime_checkable
class ByteSource(Protocol):
    def read(self, size: int, /) -> bytes:
        """Wait for up to `size` bytes; b"" at the end. Whatever this raises reaches the caller unchanged."""


class FrameSource(Protocol):
    """A `frames.Frame` or `JsonRows`, described here so that reading files does not import pandas."""

    def open(self, wanted: "Wanted", limits: Limits) -> "Format": ...


Source = ByteSource | FrameSource


@dataclass(frozen=True)
class Column:
    name: str
    aliases: tuple[str, ...] = ()
    required: bool = True


@dataclass(frozen=True)
class Wanted:
    """The columns to read.

    `renames` takes a column of the file, or its position from 1 if there is no header, to a wanted name.
    `layout` is the training file's columns in order and `target` the label among them. They place the columns
    of a file with no header, and tell two features with like names from two spellings of one column.
    `classes` are labels that are known to be classes, so that a row with one of them is no summary.
    `encoding` is the code page of a text file that is not Unicode. `texts` hold labels, and `categories` are
    features that are text.
    """

    numbers: tuple[Column, ...]
    texts: tuple[Column, ...] = ()
    ids: bool = False
    id_column: str | None = None  # without it, the ids are found by their column's name
    renames: Mapping[str, str] = field(default_factory=dict)
    layout: tuple[str, ...] | None = None
    target: str | None = None
    classes: tuple[str, ...] = ()
    encoding: str | None = None
    categories: tuple[Column, ...] = ()
    na_values: tuple[str, ...] = ()
    is_typed: bool = True  # not for a fit, which has yet to find out which of its `numbers` are text

    @property
    def columns(self) -> tuple[Column, ...]:
        columns = (*self.numbers, *self.categories, *self.texts)
        is_other = self.id_column and all(column.name != self.id_column for column in columns)
        return (*columns, Column(self.id_column)) if self.id_column and is_other else columns


@dataclass(frozen=True)
class Texts:
    """A column of text: its distinct stripped values, and each row's index into them, or -1 if empty."""

    values: list[str]
    codes: Ints


class Ids(Protocol):
    @property
    def nbytes(self) -> int:
        """About what they take in memory or in an answer, whichever is more."""

    def to_pylist(self) -> list[str | None]: ...


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a file, at least one.

    `numbers` has a column for each wanted number, with NaN where a value is missing and no infinity. `texts`
    lacks the optional columns that were not found. `lines` takes rows of the block to the file's own line
    numbers, and may be kept without keeping the block.
    """

    numbers: Floats
    texts: Mapping[str, Texts]
    ids: Ids | None
    lines: Callable[[Sequence[int]], list[int]]
