"""Parquet files, of which only the needed columns are unpacked, a batch of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from gdaserve.cancellation import checkpoint
from gdaserve.errors import InputError, MalformedError, Place, TooLargeError
from gdaserve.limits import MIB, Limits
from gdaserve.phrases import quote, shorten
from gdaserve.tables import arrow, typed_columns
from gdaserve.tables.names import suggests_id
from gdaserve.tables.parquet.page_headers import Page, read_pages
from gdaserve.tables.plan import Format, Job, Piece, Plan, check_columns, check_rows
from gdaserve.tables.streams import too_large
from gdaserve.tables.wanted import Wanted

_CELL_BYTES = 256
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
_UNPACKED = "Parquet file, once unpacked,"


class Parquet(Format):
    def __init__(self, file: IO[bytes], wanted: Wanted, limits: Limits) -> None:
        self._limits, self._raw = limits, file
        with _damage_refused():
            first = pq.ParquetFile(file)
            self._schema = first.schema_arrow
            check_columns(first.metadata.num_columns, limits)
            # As dictionaries, a long text that every row repeats is held once until its size is checked.
            leaves = [first.schema.column(at) for at in range(first.metadata.num_columns)]
            texts = [
                leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY" and leaf.path == leaf.name
            ]
            self._open = partial(
                pq.ParquetFile, file, metadata=first.metadata, buffer_size=MIB // 16, pre_buffer=False
            )
            self._file = self._open(read_dictionary=texts)
            # Other long cells could expand without bound. They are no numbers or labels, so go unread.
            long = {
                leaf.path
                for leaf in leaves
                if leaf.physical_type == "BYTE_ARRAY" or (leaf.length or 0) > _CELL_BYTES
            }
            self._unread = {
                at
                for at, field in enumerate(self._file.schema_arrow)
                if getattr(field.type, "storage_type", field.type).num_fields
                or (field.name in long and not (_is_text(field.type) or pa.types.is_decimal(field.type)))
            }
            binary = (pa.binary(), pa.large_binary())
            self.opaque = self._unread | {at for at, kind in enumerate(self._schema.types) if kind in binary}
        self._index = _range_index(self._schema)
        super().__init__([*self._schema.names, *self._index], wanted)

    def jobs(self, plan: Plan) -> Iterator[Job]:
        columns, metadata = self.columns, self._file.metadata
        positions = list(dict.fromkeys([*plan.numbers, *plan.texts]))
        check_rows(metadata.num_rows, self._limits)
        unpacked = 8 * metadata.num_rows * len(positions)
        stored = sum(metadata.row_group(at).total_byte_size for at in range(metadata.num_row_groups))
        if max(unpacked, stored) > self._limits.max_file_bytes:
            raise too_large(_UNPACKED, self._limits.max_file_bytes)

        stored_at = [at for at in positions if at < len(self._schema) and at not in self._unread]
        rows = typed_columns.batch_rows(len(positions))
        done = 0
        with _damage_refused():
            text_pages = self._check_chunks({columns[at] for at in positions})
            for batch in self._batches([columns[at] for at in stored_at], rows, text_pages):
                arrays = self._arrays(batch, positions, stored_at, done)
                text_bytes = sum(map(_text_bytes, arrays.values()))
                unpacked += text_bytes
                if unpacked > self._limits.max_file_bytes or text_bytes > 16 * self._limits.max_line_bytes:
                    raise TooLargeError(
                        f"The text in the Parquet file unpacks to more than the limit by row "
                        f"{done + len(batch):,}.",
                        "leave out the columns of long text",
                    )
                if len(batch):
                    yield len(batch), partial(self._convert, arrays, done, len(batch), plan)
                done += len(batch)

    def _arrays(
        self, batch: pa.RecordBatch, positions: list[int], stored_at: list[int], done: int
    ) -> dict[int, pa.Array]:
        if batch.num_columns != len(stored_at) or len(set(batch.schema.names)) != len(stored_at):
            raise InputError("Two columns of the Parquet file have the same name.", "rename one of them")
        arrays = {at: batch[self.columns[at]] for at in stored_at}
        for at in set(positions).difference(stored_at):
            if at in self._unread:
                arrays[at] = pa.nulls(len(batch), pa.list_(pa.null()))
            else:
                start, step = self._index[self.columns[at]]
                arrays[at] = arrow.strings([str(start + step * (done + n)) for n in range(len(batch))])
        return arrays

    def _batches(
        self, names: list[str], rows: int, text_pages: dict[str, list[Page]]
    ) -> Iterator[pa.RecordBatch]:
        """Up to about `rows` at a time, unpacked in steps so small that no page can make one of them huge."""
        pages = [text_pages.get(name, []) for name in names]
        expands = any(page.is_delta for column in pages for page in column)
        row_bytes = sum(
            max((page.size // (1 if expands and page.repeats else page.rows) for page in column), default=0)
            for column in pages
        )
        step = min(max(8 * self._limits.max_line_bytes // (row_bytes + 1), 1), rows)
        if not expands:
            yield from self._file.iter_batches(step, columns=names, use_threads=False)
            return
        parts, held = [], 0  # the steps allow for the worst, and are mostly too small to be worth scoring
        for part in self._open().iter_batches(step, columns=names, use_threads=False):
            checkpoint()
            parts.append(part)
            held += part.get_total_buffer_size()
            if step * len(parts) >= rows or held > self._limits.max_line_bytes:
                yield pa.concat_batches(parts)
                parts, held = [], 0
        if parts:
            yield pa.concat_batches(parts)

    def _check_chunks(self, needed: set[str]) -> dict[str, list[Page]]:
        """Refuse a column of huge cells or long lists before it is unpacked. Gives the pages of text."""
        text_pages: dict[str, list[Page]] = {}
        metadata = self._file.metadata
        leaves = [at for at, path in enumerate(self._file.reader.column_paths) if path[0] in needed]
        most = 16 * self._limits.max_line_bytes
        most_held = 4 * most + 16 * self._raw.seek(0, 2)
        total = 0
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            held = 0  # the largest page of each column may be in memory at once
            for chunk in map(group.column, leaves):
                checkpoint()
                start = min(chunk.data_page_offset, chunk.dictionary_page_offset or chunk.data_page_offset)
                pages = list(read_pages(self._raw, start, chunk.num_values))
                if chunk.physical_type == "BYTE_ARRAY":
                    text_pages.setdefault(chunk.path_in_schema, []).extend(pages)
                sizes = [page.size for page in pages]
                held, total = held + max(sizes, default=0), total + sum(sizes)
                unpacked = max(sum(sizes), 8 * chunk.num_values)
                if unpacked > most + _CELL_BYTES * group.num_rows or held > most_held:
                    raise TooLargeError(
                        f"The cells of the Parquet column {quote(chunk.path_in_schema)} are too large.",
                        "leave that column out",
                        "save the file with smaller row groups",
                        place=Place(column=chunk.path_in_schema),
                    )
                if total > self._limits.max_file_bytes:
                    raise too_large(_UNPACKED, self._limits.max_file_bytes)
        return text_pages

    def _convert(self, arrays: dict[int, pa.Array], done: int, rows: int, plan: Plan) -> Piece:
        lines = np.arange(done + 1, done + rows + 1)
        texts = {at: self._as_text(arrays[at], at) for at in plan.texts}
        return Piece(typed_columns.as_numbers(arrays, lines, plan, self._kind), texts, lines)

    def _as_text(self, values: pa.Array, position: int) -> pa.Array:
        try:
            return typed_columns.as_text(values)
        except pa.ArrowException:
            name = self.columns[position]
            raise InputError(
                f"The column {quote(name)} holds {self._kind(position)}, which is not text.",
                "save it as text or numbers",
                place=Place(column=name),
            ) from None

    def _kind(self, position: int) -> str:
        return shorten(str(self._schema.field(position).type))


def _range_index(schema: pa.Schema) -> dict[str, tuple[int, int]]:
    """The start and step of an index of ids that pandas has described instead of storing it."""
    with suppress(TypeError, ValueError, KeyError, AttributeError, OverflowError, RecursionError):
        [index] = schema.pandas_metadata["index_columns"]
        name = index["name"]
        if suggests_id(name) and name not in schema.names:
            return {name: (int(np.int64(index["start"])), int(np.int64(index["step"])))}
    return {}


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_dictionary(kind) and kind.value_type in _TEXT_TYPES


def _text_bytes(values: pa.Array) -> int:
    if not _is_text(values.type):
        return int(values.nbytes) if values.type in (*_TEXT_TYPES, pa.string_view()) else 0
    return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0


@contextmanager
def _damage_refused() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError):
        raise MalformedError(
            "The Parquet file is cut short or damaged.", "save it again and send all of it"
        ) from None
