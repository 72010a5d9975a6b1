"""The ways in which gdaserve refuses.

GdaserveError
├── InputError               what was sent can be read, but not answered
│   ├── MalformedError       it cannot be read at all
│   ├── TooLargeError        it is past a limit
│   ├── UnknownModelError    it names a model that is not served
│   ├── VersionError         it pins a version that is not the model's
│   ├── ColumnsError         the file's columns are not the ones needed
│   ├── LabelsError          the file's labels are not the model's classes
│   └── AtypicalError        the file is unlike the training data
├── FitError                 the data cannot be fitted as asked
├── ServiceError             a running service gave no answer, or is busy or locked
├── StorageError             the temporary folder is full or gone
└── ModelError               a spec, a fitted file or their folder is unusable

An error carries its cause, its place and its remedies as data. Only the cause and a remedy's `value` may
quote the user's data, so the rest is safe to log.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar, NamedTuple

from gdaserve.phrases import names, quote


class Place(NamedTuple):
    """Where in a table the fault is. `unit` is what that format calls its lines."""

    line: int | None = None
    column: str | None = None
    unit: str = "line"

    def __str__(self) -> str:
        line = "" if self.line is None else f"{self.unit} {self.line:,}"
        return " in ".join(filter(None, [line, self.column and f"column {quote(self.column)}"]))


class Remedy(NamedTuple):
    """One thing to do, such as `Remedy("map them with {}", "columns")`. The option goes in place of {}."""

    action: str
    option: str | None = None
    value: str | None = None


# How a front spells an option, alone or with a value.
Spelling = Callable[[str, str | None], str]


def as_option(option: str, value: str | None) -> str:
    return f"the option '{option}'" if value is None else f"{option}={value}"


def as_setting(option: str, value: str | None) -> str:
    return f"the setting '{option}'" + ("" if value is None else f", such as {value}")


def as_keyword(option: str, value: str | None) -> str:
    return as_option(option, value and ("True" if value == "true" else repr(value)))


NOWHERE = Place()


class GdaserveError(Exception):
    """A refusal.

    `cause` is one or more whole sentences. `remedies` are alternatives, each a clause with no full stop.
    `within` are the files, or the instance, where it lies, the outermost first. `facts` are lists of names
    with which a program can offer the remedy.
    """

    code = "error"
    summary: ClassVar[str] = "The data cannot be used"

    def __init__(
        self, cause: str, *remedies: str | Remedy, place: Place = NOWHERE, **facts: Sequence[str]
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedies = [Remedy(each) if isinstance(each, str) else each for each in remedies]
        self.place = place
        self.facts = facts
        self.within: list[str] = []
        self.spelling: Spelling = as_option

    def __str__(self) -> str:
        return self.worded(self.spelling)

    def worded(self, spell: Spelling) -> str:
        """The whole message, with options as `spell` writes them."""
        return self._message(self.cause, spell)

    def without_data(self) -> str:
        """The message for a log."""
        return self._message(self._public_cause(), lambda option, _: as_setting(option, None))

    def _public_cause(self) -> str:
        return f"{self.summary}{f' at {self.place}' if str(self.place) else ''}."

    def _message(self, cause: str, spell: Spelling) -> str:
        remedy = ", or ".join(
            action if option is None else action.replace("{}", spell(option, value))
            for action, option, value in self.remedies
        )
        return ": ".join([*self.within, f"{cause} {remedy[0].upper()}{remedy[1:]}." if remedy else cause])


class InputError(GdaserveError):
    code = "invalid-input"


class MalformedError(InputError):
    code = "malformed"
    summary = "The file cannot be read"


class TooLargeError(InputError):
    code = "too-large"
    summary = "The data is past a limit"


class UnknownModelError(InputError):
    code = "unknown-model"


class VersionError(InputError):
    """Facts: the `models`, and their `versions`."""

    code = "wrong-version"


class ColumnsError(InputError):
    """Facts: `missing`, the needed columns that were not found, and `columns`, the file's own."""

    code = "columns"

    def _public_cause(self) -> str:
        return f"The file has no single column for {names(self.facts['missing']) or 'each name'}."


class LabelsError(InputError):
    """Facts: `labels`, the file's own, and `classes`, the model's."""

    code = "labels"
    summary = "A label is not one of the classes"


class AtypicalError(InputError):
    """Facts: `features`, those at fault."""

    code = "atypical"
    summary = "The file is unlike the training data"


class FitError(GdaserveError):
    code = "cannot-fit"
    summary = "The data cannot be fitted as asked"


class ServiceError(GdaserveError):
    code = "no-answer"


class StorageError(GdaserveError):
    code = "no-storage"

    def __init__(self, error: OSError) -> None:
        cause = f"The temporary folder cannot be written to: {error.strerror or 'it is not usable'}."
        super().__init__(cause, "free some space there", "set TMPDIR to another folder")

    def _public_cause(self) -> str:
        return self.cause


class ModelError(GdaserveError):
    code = "bad-model"

    def _public_cause(self) -> str:
        return self.cause  # it is about settings and entries, never about rows


@contextmanager
def in_file(path: Path | None) -> Iterator[None]:
    """Put the name of a file to whatever goes wrong with it."""
    try:
        try:
            yield
        except BrokenPipeError:  # the reader of the output has had enough
            raise
        except OSError as error:
            other = f"{error.filename}: " if error.filename and Path(error.filename) != path else ""
            raise ModelError(f"{other}{error.strerror or error}.") from None
    except GdaserveError as error:
        if path and str(path) not in error.within:
            error.within.insert(0, str(path))
        raise


def require(condition: bool, otherwise: str) -> None:
    """For the checks of a model's parameters, which the caller turns into a ModelError."""
    if not condition:
        raise ValueError(otherwise)
