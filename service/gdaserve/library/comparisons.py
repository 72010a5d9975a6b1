"""A comparison of the kinds as a pydantic object."""

from typing import TYPE_CHECKING, Any

from gdaserve.library.objects import _with_attributes
from gdaserve.operations.compare import KindComparison
from gdaserve.reports.compared import render

if TYPE_CHECKING:
    _Fields = Any
else:
    _Fields = _with_attributes(KindComparison)


class Comparison(_Fields):  # type: ignore[misc]
    """What `gdaserve.compare` gives. `print` and a notebook show its table."""

    def __str__(self) -> str:
        return render(self.model_dump())

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))
