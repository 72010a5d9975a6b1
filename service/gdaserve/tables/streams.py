"""From a source to UTF-8 text, in large reads, counted against the limits before and after unpacking."""

import codecs
import io
import re
from collections.abc import Callable

import pyarrow as pa

from gdaserve.errors import MalformedError, TooLargeError
from gdaserve.limits import Limits
from gdaserve.phrases import size
from gdaserve.tables.wanted import Source

SUPPORTED = (
    "send delimited text such as CSV, a workbook (xlsx, xls or ods) or Parquet, as it is or packed with gzip"
)

_READ_BYTES = 1 << 21
_SAMPLE_BYTES = 4096
# Code pages of one script cannot be told apart by a few accents, so there is one for each script.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251"),
)
_WORD = re.compile(rb"[A-Za-z\x80-\xff]+")
_NOT_PLAIN = re.compile(rb"[\x00\x80-\xff]")


class Stream:
    """A source that can be peeked at, whose reads are short only at the end, and that has a size limit."""

    def __init__(self, source: Source, most: int, what: str = "file") -> None:
        self._source, self._most, self._what = source, most, what
        self._held = b""
        self._count = 0
        self._ended = False

    def peek(self, wanted: int) -> bytes:
        parts, held = [self._held], len(self._held)
        while held < wanted and not self._ended:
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


def too_many_rows(limits: Limits) -> TooLargeError:
    return TooLargeError(
        f"The file has more than the limit of {limits.max_rows:,} rows.", "send it in smaller parts"
    )


class Gunzipped:
    def __init__(self, packed: Source) -> None:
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
    """Text as UTF-8. ASCII passes as it is, and the first other byte, however late, sets the encoding."""

    def __init__(self, stream: Stream, notes: list[str]) -> None:
        self._stream, self._notes = stream, notes
        self._decoder: codecs.IncrementalDecoder | None = None
        self._encoding = "ascii"
        self._count = 0

    def read(self, wanted: int, /) -> bytes:
        while True:
            data = self._stream.read(wanted)
            text = self._decode(data)
            self._count += len(data)
            if text.endswith(b"\x1a") and not self._stream.peek(1):  # Ctrl-Z, with which DOS ends a file
                text = text.rstrip(b"\x1a")
            if text or not data:
                return text

    def _decode(self, data: bytes) -> bytes:
        if self._decoder is None:
            if data.isascii() and b"\0" not in data:
                return data
            self._decoder = self._decoder_for(data + self._stream.peek(_SAMPLE_BYTES))
        try:
            return self._decoder.decode(data, final=not data).encode()
        except UnicodeError as error:
            raise MalformedError(
                f"The file starts as {self._encoding} text, but is something else near byte "
                f"{self._count + getattr(error, 'start', 0):,}.",
                "save it again as UTF-8",
            ) from None

    def _decoder_for(self, data: bytes) -> codecs.IncrementalDecoder:
        import chardet  # most files are ASCII, and need not wait for it to load

        first = _NOT_PLAIN.search(data)
        start = max(0, first.start() - 64) if first else 0
        sample = data[start : start + _SAMPLE_BYTES]
        if b"\0" not in sample:  # a table is mostly digits, which would drown the few words that tell
            sample = b" ".join(word for word in _WORD.findall(sample) if not word.isascii())
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise MalformedError("The file is not a table in a known format.", SUPPORTED)
        self._encoding = encoding
        if not encoding.lower().startswith(("utf", "ascii")):
            self._notes.append(f"The file was read as {encoding}. If letters look wrong, save it as UTF-8.")
        return codecs.getincrementaldecoder(encoding)()
