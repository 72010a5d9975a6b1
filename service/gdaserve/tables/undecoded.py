"""Bytes that are not text in the file's encoding.

Decoding spells each as the escape of its surrogate, such as \\udce9. Unlike the surrogate, that is safe
for Arrow and JSON, and unlike U+FFFD it keeps different words apart.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from gdaserve.errors import NOWHERE, ColumnsError, InputError, Place, Remedy
from gdaserve.phrases import quote

_UNDECODED = r"\\udc([89a-f][0-9a-f])"
# In Windows code pages, these bytes are mostly signs, such as € and µ, or the no-break space.
_SIGN = r"\\udc[89ab][0-9a-f]"
SIGNED_NUMBER = f"{_SIGN} ?[0-9.,]+|[+-]?[0-9][0-9.,]* ?{_SIGN}[0-9A-Za-z.,/]{{0,7}}"


def is_undecoded(text: str) -> bool:
    return "\\" in text and re.search(_UNDECODED, text) is not None


def legible(text: str) -> str:
    """With such bytes as programmers write them: \\xe9."""
    return re.sub(_UNDECODED, r"\\x\1", text) if "\\" in text else text


def not_text(word: str, place: Place = NOWHERE) -> InputError:
    where = f"on {place}" if place.line else "in the header"
    return InputError(
        f"{quote(legible(word))} {where} has bytes that are not UTF-8, or not in the encoding given.",
        "save the file as UTF-8",
        Remedy("name its encoding with {}", "encoding", "cp1252"),
        place=place,
    )


def check_names(names: Iterable[str]) -> None:
    if word := next(filter(is_undecoded, names), None):
        raise not_text(word)


@contextmanager
def explaining_names(names: Iterable[str]) -> Iterator[None]:
    """If a column is not found among `names`, such bytes in one of them are the likely cause."""
    try:
        yield
    except ColumnsError as error:
        if word := next(filter(is_undecoded, names), None):
            reason = not_text(word)
            error.cause += f" {reason.cause}"
            error.remedies[:0] = reason.remedies
        raise
