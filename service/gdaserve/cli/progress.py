"""Progress bars on standard error, once work has taken a second, and only for a terminal."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

QUIET_SECONDS = 1


@contextmanager
def _bar(**settings: Any) -> Iterator[Any]:
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(delay=QUIET_SECONDS, leave=False, **settings) as bar:
        yield bar


@contextmanager
def watching(file: BinaryIO) -> Iterator[Any]:
    """The file, with a bar that follows its reading."""
    with _bar(
        desc="Reading", total=os.fstat(file.fileno()).st_size or None, unit="B", unit_scale=True
    ) as bar:
        if bar is None:
            yield file
        else:
            from tqdm.utils import CallbackIOWrapper

            yield CallbackIOWrapper(bar.update, file)


def writing(chunks: Iterable[bytes]) -> Iterator[bytes]:
    with _bar(desc="Writing", unit="B", unit_scale=True) as bar:
        for chunk in chunks:
            yield chunk
            if bar is not None:
                bar.update(len(chunk))


@contextmanager
def steps() -> Iterator[Callable[[str], None]]:
    """For work whose length is not known: a function that shows the step it has come to."""
    with _bar(bar_format="{elapsed} {desc}", miniters=1) as bar:

        def show(step: str) -> None:
            if bar is not None:
                bar.set_description_str(step, refresh=False)
                bar.update()

        yield show
