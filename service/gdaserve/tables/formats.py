"""Telling a file's format from its first bytes, and working through its blocks on several threads."""

import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from typing import IO, TypeVar

from gdaserve.errors import InputError, MalformedError, StorageError
from gdaserve.limits import MIB, Limits
from gdaserve.stopping import checkpoint, thread_pool
from gdaserve.tables.delimited import Delimited
from gdaserve.tables.plan import Format, Piece, Plan
from gdaserve.tables.streams import SUPPORTED, Decoded, Gunzipped, Stream, too_many_rows
from gdaserve.tables.summaries import SummaryFinder
from gdaserve.tables.wanted import ByteSource, Source, Wanted

T = TypeVar("T")

_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1\x15"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHERS = (
    _GZIP,
    b"\xfd7zXZ",
    b"\x28\xb5\x2f\xfd",
    b"7z\xbc\xaf",
    b"Rar!\x1a",
    b"ARROW1",
    b"\x89PNG",
    b"\x93NUMPY",
)


def open_format(source: Source, wanted: Wanted, limits: Limits, notes: list[str], stack: ExitStack) -> Format:
    """Read as far as the header. Whatever has to be freed afterwards goes on `stack`."""
    if not isinstance(source, ByteSource):
        return source.open(wanted, limits)
    stream = Stream(source, limits.max_file_bytes)
    if stream.peek(2) == _GZIP:
        stream = Stream(Gunzipped(stream), limits.max_file_bytes, "file, once unpacked,")
    start = stream.peek(8)
    if start.startswith(_PARQUET):
        from gdaserve.tables.parquet import Parquet

        return Parquet(_spooled(stream, stack), wanted, limits)
    if start.startswith(_WORKBOOKS):
        from gdaserve.tables.workbook import open_workbook

        file = _spooled(Stream(stream, limits.max_workbook_bytes, "workbook"), stack)
        return open_workbook(file, wanted, limits, notes, stack)
    if start.startswith(_OTHERS):
        raise MalformedError("The file is in a format that cannot be read.", SUPPORTED)
    return Delimited(Decoded(stream, wanted.encoding), wanted, limits, notes)


def _spooled(stream: Stream, stack: ExitStack) -> IO[bytes]:
    """For formats with their index at the end. The file has no name, so not even a crash leaves it."""
    with _storage_errors():
        file = tempfile.TemporaryFile()  # noqa: SIM115
    stack.callback(_discard, file)
    while data := stream.read(MIB):  # an OSError here is the source's own
        with _storage_errors():
            file.write(data)
            file.flush()
    file.seek(0)
    return file


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries once more to write what did not fit
        file.close()


@contextmanager
def _storage_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(error) from error


def map_pieces(
    table: Format, plan: Plan, work: Callable[[Piece], T], limits: Limits, threads: int, stack: ExitStack
) -> Iterator[T]:
    """Read on this thread, parse and `work` on others, and give the results in the file's order."""
    summaries = SummaryFinder(table, plan.classes)
    for result, texts, lines in _in_order(
        table, plan, lambda piece: (work(piece), piece.texts, piece.lines), limits, threads, stack
    ):
        summaries.add(texts, lines)
        yield result
        del result
    summaries.check()


def _in_order(
    table: Format, plan: Plan, work: Callable[[Piece], T], limits: Limits, threads: int, stack: ExitStack
) -> Iterator[T]:
    jobs = _counted(table, plan, limits)
    waiting: deque[Future[T]] = deque()
    first = next(jobs)
    try:
        second = next(jobs, None) if threads > 1 else None
    except InputError:
        first()
        raise
    if second is None:
        yield work(first())
        del first
        yield from (work(job()) for job in jobs)
        return

    pool = thread_pool(threads)
    stack.callback(pool.shutdown, cancel_futures=True)
    jobs = chain(iter([first, second]), jobs)
    del first, second
    while True:
        try:
            job = next(jobs, None)
        except InputError:
            for future in waiting:  # a fault in an earlier row is reported first, as it is with one thread
                future.result()
            raise
        if job is None:
            break
        waiting.append(pool.submit(lambda job: work(job()), job))
        while waiting and (len(waiting) > threads + 1 or waiting[0].done()):
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def _counted(table: Format, plan: Plan, limits: Limits) -> Iterator[Callable[[], Piece]]:
    total = 0
    for rows, job in table.jobs(plan):
        checkpoint()
        total += rows
        if total > limits.max_rows:
            raise too_many_rows(limits)
        yield job
    if not total:
        raise InputError("The file has a header but no rows.", "send one with at least one row of data")
