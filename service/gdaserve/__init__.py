"""Gaussian classifiers: LDA, QDA and their relatives, as a library, as commands and as a REST service.

The names below load on first use, so that the service and the commands never wait for pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gdaserve.errors import GdaserveError
    from gdaserve.library.client import Client
    from gdaserve.library.converting import from_sklearn
    from gdaserve.library.local import Model, compare, evaluate, fit, load, roc
    from gdaserve.library.objects import Card, Evaluation, Roc

__version__ = "0.1.0"
__all__ = ["Card", "Client", "Evaluation", "GdaserveError", "Model", "Roc"]
__all__ += ["compare", "evaluate", "fit", "from_sklearn", "load", "roc"]

_HOMES = {
    "GdaserveError": "errors",
    "Client": "library.client",
    "from_sklearn": "library.converting",
    **dict.fromkeys(["Model", "compare", "evaluate", "fit", "load", "roc"], "library.local"),
    **dict.fromkeys(["Card", "Evaluation", "Roc"], "library.objects"),
}


def __getattr__(name: str) -> object:
    if name == "errors":
        return import_module("gdaserve.errors")
    if name not in _HOMES:
        raise AttributeError(f"module 'gdaserve' has no attribute {name!r}")
    return getattr(import_module(f"gdaserve.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
