"""`gdaserve compare`."""

import argparse
from pathlib import Path
from typing import Any

import orjson

from gdaserve.cli import progress
from gdaserve.cli.flags import Once, add_flags
from gdaserve.models.data_sets import Origin
from gdaserve.models.spec import FitSettings
from gdaserve.operations.compare import NOT_COMPARED, compare
from gdaserve.reports.compared import render
from gdaserve.settings import read_limits


def declare(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument("data", metavar="FILE", type=Path, help="a table")
    parser.add_argument("--format", choices=("text", "json"), action=Once, help="default: text")
    add_flags(parser, FitSettings, but=("aliases", *NOT_COMPARED))


def run(command: str, flags: dict[str, Any]) -> None:
    origin, as_json = Origin.of_path(flags.pop("data")), flags.pop("format", None) == "json"
    with progress.steps() as show:
        comparison = compare(origin, FitSettings.checked(flags), read_limits().fitting_resources(), show)
    print(orjson.dumps(comparison).decode() if as_json else render(comparison).rstrip(), flush=True)
