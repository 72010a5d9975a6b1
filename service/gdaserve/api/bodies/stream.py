"""A request's body: its start is taken on the event loop, and the rest streams to a thread."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from tempfile import TemporaryFile
from threading import Event, Lock
from typing import BinaryIO, TypeVar

from starlette.types import Message, Receive, Scope

from gdaserve.api.bodies.limits import limited, too_large
from gdaserve.api.context import context_of
from gdaserve.api.problems import hung_up
from gdaserve.api.scopes import may_be_json, media_type
from gdaserve.limits import MIB, Limits
from gdaserve.tables.json.parsing import is_json, is_json_lines

T = TypeVar("T")

PIECE_BYTES = MIB  # a body up to this size is taken whole, without a slot
PIECES_AHEAD = 8  # in memory
# A hang-up shows only after all that the client sent before it. So while the work is too slow to take a
# piece within this time, the body is still read, and waits on disk.
PIECE_SECONDS = 0.02


class _Overflow:
    """Pieces that wait in a temporary file. The event loop writes them, and a thread reads them in order."""

    def __init__(self) -> None:
        self._file: BinaryIO | None = None
        self._lock, self._written, self._read = Lock(), 0, 0

    def write(self, piece: bytes) -> int:
        with self._lock:
            self._file = self._file or TemporaryFile()  # noqa: SIM115  (closed by close)
            self._file.seek(self._written)
            self._file.write(piece)
            self._file.flush()
            self._written += len(piece)
        return len(piece)

    def read(self, size: int) -> bytes:
        with self._lock:
            if not self._file:
                raise hung_up()
            self._file.seek(self._read)
            self._read += size
            return self._file.read(size)

    def close(self) -> None:
        with self._lock, suppress(OSError):
            file, self._file = self._file, None
            if file:
                file.close()


class Body:
    def __init__(self, scope: Scope, receive: Receive, limits: Limits) -> None:
        self.scope, self.limits, self._receive = scope, limits, receive
        context = context_of(scope)
        self.headers, self.ticket, self.log = context.headers, context.ticket, context.log
        self.start = b""  # until it is read
        self.is_received = False
        self.file_name = ""  # once a form has given it

    async def begin(self) -> None:
        """Take the first piece, which for most requests is all."""
        self._receive = limited(self.scope, self.headers, self._receive, self.limits)
        self.start = await self._next_piece()

    @property
    def media_type(self) -> bytes:
        return media_type(self.headers.get(b"content-type", b""))

    def is_json(self) -> bool:
        """Whether it is one JSON value."""
        if not may_be_json(self.headers.get(b"content-type", b"")) or is_json_lines(self.start):
            return False
        return is_json(self.start) or self.media_type.endswith(b"json")

    async def on_thread(self, work: Callable[[], T]) -> T:
        """Do heavy `work` in a slot. It may `read` the body meanwhile, and stops if the client hangs up."""
        await self.ticket.take_slot()
        self._loop, self._room = asyncio.get_running_loop(), asyncio.Semaphore(PIECES_AHEAD)
        self._pieces: SimpleQueue[bytes | int | Exception] = SimpleQueue()  # an int is a size on disk
        self._overflow = _Overflow()
        self._is_read = self.is_received
        stop = Event()
        feeding = asyncio.create_task(self._feed(stop))
        try:
            return await self.ticket.run(work, stop)
        except Exception as error:
            raise (feeding.result() if feeding.done() else error) from None
        finally:
            feeding.cancel()
            self._pieces.put(hung_up())  # for a thread that is still waiting
            self._overflow.close()

    def read(self, size: int, /) -> bytes:
        while not (self.start or self._is_read):
            piece = self._pieces.get()
            if isinstance(piece, Exception):
                raise piece
            if isinstance(piece, int):
                piece = self._overflow.read(piece)
            else:
                self._loop.call_soon_threadsafe(self._room.release)
            self.start, self._is_read = piece, not piece
        data, self.start = self.start[:size], self.start[size:]
        return data

    def read_json(self) -> bytes:
        pieces, total = [], 0
        while piece := self.read(4 * PIECE_BYTES):
            pieces.append(piece)
            if (total := total + len(piece)) > self.limits.max_json_bytes:
                raise too_large(self.limits, is_json=True)
        return b"".join(pieces)

    async def _feed(self, stop: Event) -> Exception:
        """Pass the body on, and then watch the client. It only ends with a reason to stop the work."""
        try:
            while not self.is_received:
                self._pieces.put(await self._admitted(await self._next_piece()))
            self._pieces.put(b"")
            while True:
                self._take(await self._receive())
        except Exception as error:
            stop.set()
            self._pieces.put(error)
            return error

    async def _admitted(self, piece: bytes) -> bytes | int:
        """The piece itself once there is room for it in memory, or else its size on disk."""
        with suppress(TimeoutError):
            async with asyncio.timeout(PIECE_SECONDS):
                await self._room.acquire()
            return piece
        try:
            return self._overflow.write(piece)
        except OSError:  # with a full disk the request still succeeds, but a hang-up shows later
            await self._room.acquire()
            return piece

    async def _next_piece(self) -> bytes:
        chunks, total = [], 0
        while not self.is_received and total <= PIECE_BYTES:
            chunks.append(chunk := self._take(await self._receive()))
            total += len(chunk)
        return b"".join(chunks)

    def _take(self, message: Message) -> bytes:
        if message["type"] == "http.disconnect":
            raise hung_up()
        self.is_received = not message.get("more_body")
        chunk: bytes = message.get("body", b"")
        self.ticket.hold(len(chunk))
        return chunk
