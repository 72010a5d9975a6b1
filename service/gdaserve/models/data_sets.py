"""The rows to fit on, and where they come from."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Self

from gdaserve.cancellation import thread_pool
from gdaserve.errors import FitError, InputError, in_file
from gdaserve.gaussian.validation.cross_validation import Progress, quiet
from gdaserve.models.accounting import Resources
from gdaserve.models.spec import FitSettings, Spec
from gdaserve.tables.wanted import Source

if TYPE_CHECKING:
    from gdaserve.tables.training import TrainingTable


class Origin(NamedTuple):
    """A table that can be read more than once. `digest` is of its contents, and goes into the version."""

    name: str
    open: Callable[[], AbstractContextManager[Source]]
    digest: Callable[[], str]

    @classmethod
    def of_path(cls, path: Path) -> Self:
        """Whatever is wrong with the file is told under its path."""

        @contextmanager
        def opened() -> Iterator[BinaryIO]:
            with in_file(path), path.open("rb") as file:
                yield file

        def digest() -> str:
            with in_file(path), path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()

        if path.exists() and not path.is_file():
            raise FitError(f"{path} is not a plain file.", "name a file, not a folder or a pipe")
        return cls(path.name, opened, digest)


class DataSet(NamedTuple):
    name: str
    digest: str
    table: "TrainingTable"


def read_data_set(
    origin: Origin, settings: FitSettings, resources: Resources, progress: Progress = quiet
) -> DataSet:
    from gdaserve.tables.training import Roles, read_training  # loading fitted models needs no pyarrow

    aliases = settings.aliases
    roles = Roles(
        target=aliases.column(settings.target),
        features=[aliases.column(name) for name in settings.features] if settings.features else None,
        uses_gaps=settings.uses_gaps,
        label_aliases=aliases.labels,
        **settings.model_dump(
            include={"exclude", "categorical", "keep", "group", "time", "na_values", "encoding"}
        ),
    )
    with thread_pool(1) as beside:
        digest = beside.submit(origin.digest)
        opened = partial(open_for_fitting, origin)
        table = read_training(opened, roles, resources.limits, resources.threads, progress)
    return DataSet(origin.name, digest.result(), table)


@contextmanager
def open_for_fitting(origin: Origin) -> Iterator[Source]:
    """The reader's refusals also offer options that only a request has. Those remedies are dropped."""
    try:
        with origin.open() as source:
            yield source
    except InputError as error:
        error.remedies = [each for each in error.remedies if each.option in (None, *Spec.model_fields)]
        raise
