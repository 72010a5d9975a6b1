"""Working through a table's blocks of rows on several threads."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from typing import NoReturn, TypeVar

import pyarrow as pa

from gdaserve.arrays import Ints
from gdaserve.cancellation import checkpoint, thread_pool
from gdaserve.errors import InputError
from gdaserve.limits import Limits
from gdaserve.tables.plan import Format, Piece, Plan, check_rows
from gdaserve.tables.summary_rows import SummaryFinder

T = TypeVar("T")


def map_pieces(
    table: Format, plan: Plan, work: Callable[[Piece], T], limits: Limits, threads: int, stack: ExitStack
) -> Iterator[T]:
    """Read on this thread, parse and `work` on others, and give the results in the file's order."""

    def run(parse: Callable[[], Piece]) -> tuple[T, dict[int, pa.Array], Ints]:
        checkpoint()
        piece = parse()
        piece = Piece(plan.numerals.na.blanked(piece.numbers), piece.texts, piece.lines)
        return work(piece), {at: piece.texts[at] for at in plan.naming}, piece.lines

    summaries = SummaryFinder(table, plan.classes)
    tasks = (partial(run, parse) for parse in _parsers(table, plan, limits))
    for result, texts, lines in _in_order(tasks, threads, stack):
        summaries.add(texts, lines)
        yield result
        del result
    summaries.check()


def _parsers(table: Format, plan: Plan, limits: Limits) -> Iterator[Callable[[], Piece]]:
    total = 0
    try:
        for rows, parse in table.jobs(plan):
            checkpoint()
            total += rows
            check_rows(total, limits)
            yield parse
        if not total:
            raise InputError("The file has a header but no rows.", "send one with at least one row of data")
    except InputError as error:
        yield partial(_raise, error)  # in its turn, so that a fault in an earlier row is reported first


def _raise(error: InputError) -> NoReturn:
    raise error


def _in_order(tasks: Iterator[Callable[[], T]], threads: int, stack: ExitStack) -> Iterator[T]:
    first = list(islice(tasks, 2)) if threads > 1 else []
    if len(first) < 2:  # one block is not worth a thread
        yield from (task() for task in chain(first, tasks))
        return
    pool = thread_pool(threads)
    stack.callback(pool.shutdown, cancel_futures=True)
    waiting = deque(map(pool.submit, first))
    del first
    for task in tasks:
        waiting.append(pool.submit(task))
        while waiting and (len(waiting) > threads + 1 or waiting[0].done()):
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
