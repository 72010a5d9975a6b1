"""Passes over many rows, shared between threads. numpy releases the GIL while it works."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from gdaserve.cpus import usable_cpus
from gdaserve.stopping import thread_pool

Job = TypeVar("Job")
Result = TypeVar("Result")

MOST_THREADS = 4
THREADED_NUMBERS = 1 << 21


def in_order(work: Callable[[Job], Result], jobs: Sequence[Job], numbers: int) -> Iterator[Result]:
    """`map(work, jobs)`, on threads if there are enough `numbers` in all to repay starting them."""
    threads = min(usable_cpus(), MOST_THREADS) if numbers > THREADED_NUMBERS else 1
    if threads == 1:
        yield from map(work, jobs)
        return
    with thread_pool(threads) as pool:
        yield from pool.map(work, jobs)
