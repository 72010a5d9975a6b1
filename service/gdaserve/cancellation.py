"""Long work stops when nobody waits for it any more. Its loops call `checkpoint` at least once a second."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from threading import Event

stop_signal: ContextVar[Event | None] = ContextVar("stop_signal", default=None)


class Stopped(BaseException):
    """Not an Exception, so that no handler on the way takes it for a fault in the data."""


def checkpoint() -> None:
    if (signal := stop_signal.get()) and signal.is_set():
        raise Stopped


def thread_pool(threads: int) -> ThreadPoolExecutor:
    """Threads that stop with the work that starts them."""
    return ThreadPoolExecutor(threads, "gdaserve", stop_signal.set, (stop_signal.get(),))
