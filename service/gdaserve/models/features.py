"""What a model takes from each row, and how that becomes the columns of its density."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from gdaserve.arrays import Floats
from gdaserve.tables.wanted import Block, Column


class Feature(NamedTuple):
    name: str
    type: Literal["number"] = "number"
    aliases: tuple[str, ...] = ()

    @property
    def column(self) -> Column:
        return Column(self.name, self.aliases)


def encode(features: Sequence[Feature], block: Block, positions: Mapping[str, int]) -> Floats:
    """The density's columns for a block, whose numbers are at `positions` by name. A number is one column."""
    chosen = [positions[feature.name] for feature in features]
    return block.numbers if chosen == list(range(len(positions))) else block.numbers[:, chosen]
