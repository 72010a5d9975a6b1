"""Starting a converter, listening to it, and ending it with the request."""

import marshal
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from gdaserve.cancellation import checkpoint, thread_pool
from gdaserve.errors import InputError
from gdaserve.limits import MIB

_CHILD = Path(__file__).with_name("child.py")
# A backtrace needs the memory that has run out, and each thread of numpy's reserves some of the cap.
_ENVIRONMENT = {"RUST_BACKTRACE": "0", "OPENBLAS_NUM_THREADS": "1"}


class Converter:
    """A converter's output, as a source that ends after each table. Its caps are in proportion to `size`."""

    def __init__(
        self,
        command: Sequence[str | Path],
        file: IO[bytes],
        size: int,
        stack: ExitStack,
        *,
        unreadable: InputError,
        past_caps: InputError,
    ) -> None:
        self._unreadable, self._past_caps = unreadable, past_caps
        memory, seconds = 256 * MIB + 6 * size, 5 + size // MIB
        os.lseek(file.fileno(), 0, os.SEEK_SET)  # the file's own seek may move only within its buffer
        process = subprocess.Popen(
            [sys.executable, "-P", _CHILD, str(memory), str(seconds), *command],
            stdin=file,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ENVIRONMENT,
            start_new_session=True,  # a signal to the server's group must not cut a request short
        )
        self._output: Any = stack.enter_context(process).stdout
        self._listener = stack.enter_context(thread_pool(1))  # so that this thread is free to stop
        stack.callback(process.kill)
        self.description = self._receive()

    def read(self, size: int, /) -> bytes:
        chunk: bytes = self._receive()
        return chunk

    def _receive(self) -> Any:
        message = self._listener.submit(marshal.load, self._output)
        while not wait([message], timeout=0.1).done:
            checkpoint()
        try:
            value = message.result()
        except EOFError:
            raise self._past_caps from None
        if value is None:
            raise self._unreadable
        return value
