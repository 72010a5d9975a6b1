"""From a source to UTF-8 text, in large reads, counted against the limits before and after unpacking."""

import codecs
import io
from collections.abc import Callable

import pyarrow as pa

from gdaserve.cancellation import checkpoint
from gdaserve.errors import MalformedError, TooLargeError
from gdaserve.phrases import size
from gdaserve.tables.wanted import ByteSource

SUPPORTED = (
    "send delimited text such as CSV, JSON, a workbook (xlsx, xls or ods), Parquet, or an SPSS, Stata or SAS "
    "data file, as it is or packed with gzip"
)

_READ_BYTES = 1 << 21
_BYTE_ORDER_MARKS = {  # UTF-32's little-endian mark starts with UTF-16's, so it comes first
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8-sig": (codecs.BOM_UTF8,),
}


class Stream:
    """A source that can be peeked at, whose reads are short only at the end, and that has a size limit."""

    def __init__(self, source: ByteSource, most: int, what: str = "file") -> None:
        self._source, self._most, self._what = source, most, what
        self._held = b""
        self._count = 0
        self._ended = False

    def peek(self, wanted: int) -> bytes:
        parts, held = [self._held], len(self._held)
        while held < wanted and not self._ended:
            checkpoint()
            part = self._source.read(min(wanted - held, _READ_BYTES))
            self._ended = not part
            self._count += len(part)
            if self._count > self._most:
                raise too_large(self._what, self._most)
            parts.append(part)
            held += len(part)
        self._held = b"".join(parts)
        return self._held[:wanted]

    def read(self, wanted: int, /) -> bytes:
        data = self.peek(wanted)
        self._held = self._held[len(data) :]
        return data

    def resume(self) -> None:
        """Read on past the end, in a source that has several parts."""
        self._ended = False


def too_large(what: str, most: int) -> TooLargeError:
    return TooLargeError(f"The {what} is larger than the limit of {size(most)}.", "send it in smaller parts")


class Gunzipped:
    def __init__(self, packed: ByteSource) -> None:
        self._packed = _Readable(packed.read)
        self._stream = pa.CompressedInputStream(self._packed, "gzip")

    def read(self, wanted: int, /) -> bytes:
        try:
            data: bytes = self._stream.read(wanted)
        except OSError:
            data = b""
            self._packed.failure = self._packed.failure or MalformedError(
                "The gzip file is cut short or damaged.", "pack it again and send all of it"
            )
        if self._packed.failure:
            raise self._packed.failure
        return data


class _Readable(io.RawIOBase):
    """A file for Arrow. It keeps the source's own exception, which must not be taken for damage."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self.failure: BaseException | None = None

    def readable(self) -> bool:
        return True

    def read(self, wanted: int = -1, /) -> bytes:
        try:
            return self._read(wanted)
        except BaseException as error:
            self.failure = error
            return b""


class Decoded:
    """Text as valid UTF-8. A byte that is not text is spelled out, and refused only where it is needed."""

    def __init__(self, stream: Stream, encoding: str | None) -> None:
        marked = (name for name, marks in _BYTE_ORDER_MARKS.items() if stream.peek(4).startswith(marks))
        self._stream, self._encoding = stream, next(marked, encoding or "utf-8")
        self._decoder = codecs.getincrementaldecoder(self._encoding)("surrogateescape")

    def read(self, wanted: int, /) -> bytes:
        while True:
            data = self._stream.read(wanted)
            text = self._decode(data)
            if text.endswith(b"\x1a") and not self._stream.peek(1):  # Ctrl-Z, with which DOS ends a file
                text = text.rstrip(b"\x1a")
            if text or not data:
                return text

    def _decode(self, data: bytes) -> bytes:
        if self._encoding == "utf-8" and data.isascii() and not self._decoder.getstate()[0]:
            return data  # most files, which this spares two copies
        try:
            return self._decoder.decode(data, final=not data).encode(errors="backslashreplace")
        except UnicodeError:
            raise MalformedError(
                f"The file is not {self._encoding} text throughout.", "save it again as UTF-8"
            ) from None
