"""Reading bytes through the public interface, and collecting what comes back."""

import io
import tomllib
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gdaserve.limits import Limits
from gdaserve.tables.reader import open_table
from gdaserve.tables.training import Roles, read_training
from gdaserve.tables.wanted import Column, Wanted

DATA = Path(__file__).parents[2] / "data"
ALIASES = tomllib.loads((DATA / "wdbc_aliases.toml").read_text(encoding="utf-8"))
WDBC = [line.split(",") for line in (DATA / "wdbc_test.csv").read_text().splitlines()]


@dataclass
class Result:
    numbers: np.ndarray
    texts: dict
    ids: list | None
    lines: list
    notes: list
    matched: dict

    @property
    def rows(self):
        return [[None if np.isnan(value) else value for value in row] for row in self.numbers.tolist()]


def source_of(data):
    data = data.encode() if isinstance(data, str) else data
    return io.BytesIO(data) if isinstance(data, bytes) else data


def columns(names):
    return tuple(Column(name) if isinstance(name, str) else name for name in names)


def read(data, numbers=("a", "b"), texts=(), limits=None, threads=2, **options):
    wanted = Wanted(columns(numbers), columns(texts), ids=True, **options)
    with open_table(source_of(data), wanted, limits or Limits(), threads) as table:
        blocks = list(table.map(lambda block: block))
    return Result(
        np.vstack([block.numbers for block in blocks]),
        {
            name: [
                [*block.texts[name].values, None][code]
                for block in blocks
                for code in block.texts[name].codes
            ]
            for name in blocks[0].texts
        },
        None if blocks[0].ids is None else [name for block in blocks for name in block.ids.to_pylist()],
        [line for block in blocks for line in block.lines(range(len(block.numbers)))],
        table.notes,
        {name: table.columns[position] for name, position in table._format.found.items()},
    )


def train(data, target="y", features=None, exclude=(), aliases=None, limits=None, **options):
    roles = Roles(
        Column(target), features and columns(features), exclude, label_aliases=aliases or {}, **options
    )
    return read_training(
        lambda: nullcontext(source_of(data)), roles, limits or Limits(), 2, lambda message: None
    )


def text_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)
