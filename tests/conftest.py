import os

import pandas as pd
import pytest

from gdaserve.models.file import save_model
from tests.apps import running
from tests.samples import blobs, fitted
from tests.servers import serving


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("it needs POSIX: signals, resource limits, links, a terminal or a shell")


@pytest.fixture(scope="session")
def server():
    """One real server with the built-in models and the default settings, for tests that only ask."""
    with serving() as each:
        yield each


@pytest.fixture(scope="session")
def client():
    """The same in this process, for tests that need no socket."""
    with running() as each:
        yield each


@pytest.fixture(scope="session")
def own(tmp_path_factory):
    """A client of an app with no default model: several classes, odd names, and no test files."""
    folder = tmp_path_factory.mktemp("own")
    odd = blobs(2, 2).rename(columns={"a0": '=100%s "x"', "a1": "ö<b>"})
    odd["label"] = odd["label"].map({"c0": "=a,%b", "c1": "-1"})
    for model in (
        fitted(folder, blobs(), "three"),
        fitted(folder, blobs(), "three-lda", kind="lda"),
        fitted(folder, blobs(2), "two", kind="auto"),
        fitted(folder, odd, "odd"),
        fitted(
            folder, pd.DataFrame({"x": [-2, -1, 0, 0, 1, 2], "label": [0, 0, 0, 1, 1, 1]}), "tiny", kind="lda"
        ),
    ):
        save_model(model, folder / f"{model.name}.json")
    with running(models=folder) as each:
        yield each
