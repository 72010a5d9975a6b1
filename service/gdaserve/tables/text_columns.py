"""From cells to the labels and ids that come back in answers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gdaserve.errors import InputError, Place, TooLargeError
from gdaserve.tables import arrow
from gdaserve.tables.plan import Format, Piece
from gdaserve.tables.spellings import NOT_SAVED, RECALCULATE, UNSAVED
from gdaserve.tables.undecoded import is_undecoded, not_text
from gdaserve.tables.wanted import Texts

LONGEST_TEXT = 1000


class IdColumn:
    def __init__(self, table: Format, piece: Piece, position: int) -> None:
        self._cells = _checked(table, piece, position)
        text = np.frombuffer(arrow.text_bytes(self._cells), np.uint8)
        # JSON spells a control character in six bytes, and a quote or a backslash in two.
        escapes = 5 * np.count_nonzero(text < 32) + np.count_nonzero((text == ord('"')) | (text == ord("\\")))
        self.nbytes = int(self._cells.nbytes + escapes)

    def to_pylist(self) -> list[str | None]:
        ids: list[str | None] = self._cells.to_pylist()
        return ids


def read_labels(table: Format, piece: Piece, position: int) -> Texts:
    values, codes = arrow.encoded(_checked(table, piece, position))
    return Texts(values.to_pylist(), codes)


def check_cell(cell: str, place: Place) -> None:
    if cell == UNSAVED:
        raise InputError(f"The cell on {place} cannot be read. {NOT_SAVED}", RECALCULATE, place=place)
    if is_undecoded(cell):
        raise not_text(cell, place)
    if len(cell) > LONGEST_TEXT:
        limit = f"the limit of {LONGEST_TEXT:,} characters for an id or a label"
        raise TooLargeError(f"The cell on {place} is longer than {limit}.", "shorten it", place=place)


def _checked(table: Format, piece: Piece, position: int) -> pa.Array:
    """The stripped cells of a column, unless one of them is unfit to be a label or an id."""
    cells = arrow.stripped(piece.texts[position])
    is_long = (pc.max(pc.binary_length(cells)).as_py() or 0) > LONGEST_TEXT
    text = arrow.text_bytes(cells)
    if not (is_long or (b"#" in text and UNSAVED.encode() in text) or (b"\\" in text and b"\\udc" in text)):
        return cells
    for line, cell in zip(piece.lines.tolist(), cells.to_pylist(), strict=True):
        check_cell(cell or "", table.place(line, position))
    return cells
