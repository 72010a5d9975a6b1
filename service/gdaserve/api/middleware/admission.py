"""The bounds on one worker's load: slots for heavy requests, and a budget for the bytes of all others."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gdaserve.api.context import context_of
from gdaserve.api.problems import HttpError, hung_up
from gdaserve.cancellation import Stopped, stop_signal
from gdaserve.cpus import single_blas_thread
from gdaserve.settings import Settings

T = TypeVar("T")

FREE_BYTES = 16 * 1024  # outside the budget, so that small predictions go on whatever else is held


class AdmissionMiddleware:
    """Gives each request a `Ticket` in its context, and takes back all that it holds.

    The bytes of a body are held by whoever reads them.
    """

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self._capacity = app, _Capacity(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        ticket = context_of(scope).ticket = Ticket(self._capacity)

        def counted_send(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                ticket.hold(int(dict(message["headers"]).get(b"content-length", 0)))
            return send(message)

        try:
            return await self.app(scope, receive, counted_send)
        finally:
            ticket.close()


class _Capacity:
    def __init__(self, settings: Settings) -> None:
        slots = settings.heavy_slots or max(2, settings.resources().threads)
        self.all_places = self.places = slots + (
            4 * slots + 8 if settings.heavy_queue is None else settings.heavy_queue
        )
        self.patience = settings.heavy_wait
        self.slots, self.size = asyncio.Semaphore(slots), slots
        self.threads = ThreadPoolExecutor(slots, "heavy")
        self.spare_bytes = settings.max_buffered_bytes


class Ticket:
    """One request's share. A slot is kept until the answer is sent, since that holds memory too."""

    has_slot = is_exempt = False
    _has_place = False
    _bytes = _reserved = 0

    def __init__(self, capacity: _Capacity) -> None:
        self._capacity = capacity

    def hold(self, size: int) -> None:
        self._bytes += size
        if self._bytes > FREE_BYTES and not (self.has_slot or self.is_exempt):
            if self._bytes - self._reserved > self._capacity.spare_bytes:
                raise _busy("too many bodies are on their way in or out")
            self._capacity.spare_bytes -= self._bytes - self._reserved
            self._reserved = self._bytes

    async def take_slot(self) -> None:
        if not self._capacity.places:
            raise _busy("too many heavy requests are running and waiting")
        if self._capacity.places == self._capacity.all_places:  # the app may have moved to another event loop
            self._capacity.slots = asyncio.Semaphore(self._capacity.size)
        self._capacity.places -= 1
        self._has_place = True
        try:
            async with asyncio.timeout(self._capacity.patience):
                self.has_slot = await self._capacity.slots.acquire()
        except TimeoutError:
            raise _busy("no slot for heavy work came free in time") from None

    async def run(self, work: Callable[[], T], stop: Event) -> T:
        """Do `work` on the slot's thread. It ends early if `stop` is set, or if this call is cancelled."""

        def stoppable() -> T:
            stop_signal.set(stop)
            try:
                with single_blas_thread():
                    return work()
            except Stopped:
                raise hung_up() from None

        try:
            return await asyncio.get_running_loop().run_in_executor(self._capacity.threads, stoppable)
        except asyncio.CancelledError:
            stop.set()
            raise

    def close(self) -> None:
        self._capacity.spare_bytes += self._reserved
        self._capacity.places += self._has_place
        if self.has_slot:
            self._capacity.slots.release()


def _busy(what: str) -> HttpError:
    return HttpError(503, "busy", f"The service is busy: {what}.", "try again in a moment", retry_after="1")
