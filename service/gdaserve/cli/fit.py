"""`gdaserve fit`."""

import argparse
import csv
import gc
import io
import sys
import time
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

from gdaserve.cli.allocator import reuse_buffers
from gdaserve.errors import GdaserveError, in_file
from gdaserve.gaussian.kinds import Kind
from gdaserve.limits import Limits
from gdaserve.models.model import Model
from gdaserve.models.spec import Spec, make_spec, read_spec
from gdaserve.models.storage import save_model
from gdaserve.models.trainer import train
from gdaserve.phrases import count, names, quote, series, shorten
from gdaserve.settings import read_settings

QUIET_SECONDS = 2  # a shorter fit shows no progress


def declare(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    option = parser.add_argument
    option("data", metavar="FILE", type=Path, help="a table, or a spec (NAME.toml) with all of the settings")
    option("--out", metavar="DIR/NAME.json", type=Path, required=True, help="the fitted file to write")
    option("--target", metavar="COLUMN", help="the column of labels; in a file with no header, its number")
    option("--kind", choices=get_args(Kind), help="default: auto")
    option("--features", metavar="A,B", type=_names, action="extend", help="default: the numeric columns")
    option("--exclude", metavar="A,B", type=_names, action="extend", help="columns to leave out")
    option("--positive", metavar="CLASS", help="the class of interest (default: the later of two)")
    option("--priors", help="estimated (default), equal, or by class, as in a:0.9,b:0.1")
    option("--test", metavar="FILE", type=Path, help="validate on this file, and not by cross-validation")
    option("--public-test", action="store_const", const=True, help="keep and show the test rows' scores")
    option(
        "--allow-atypical", action="store_const", const=True, help="though the test file is unlike the data"
    )
    option("--encoding", metavar="NAME", help="the data's code page, such as cp1252, if it is not Unicode")
    option("--blend", metavar="0..1", help="for rda: the weight of the pooled covariance (default: tuned)")
    option("--shrinkage", metavar="0..1", help="for rda: how far correlations shrink (default: tuned)")


def _names(text: str) -> list[str]:
    """A name with a comma in it goes in double quotes."""
    return [name.strip() for row in csv.reader([text], skipinitialspace=True) for name in row if name.strip()]


def run(flags: dict[str, Any]) -> None:
    reuse_buffers()
    gc.freeze()
    gc.enable()
    out: Path = flags.pop("out")
    if out.suffix != ".json" or out.name.startswith("."):
        raise GdaserveError(f"--out is {out}, but a fitted model is only served from a file named NAME.json.")
    spec = _spec(flags)
    resources = read_settings({}, [field.name for field in fields(Limits)]).fitting_resources()
    with in_file(flags["data"]):
        model = train(out.stem, spec, resources, _Progress())
    with in_file(out):
        save_model(model, out)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a narrow console must not turn a good fit into a failure
    lines = list(_summary(model, spec, out))
    twin = out.with_suffix(".toml")
    if twin.exists() and not twin.samefile(flags["data"]):
        lines.append(f"{twin} lies beside it, and is fitted in its place at start-up unless the two agree.")
    print("\n".join(lines), flush=True)


def _spec(flags: dict[str, Any]) -> Spec:
    path: Path = flags["data"]
    if path.suffix.lower() != ".toml":
        if "target" not in flags:
            raise GdaserveError("Name the column of labels with --target.")
        return make_spec(flags)
    if others := [f"--{name}" for name in flags if name != "data"]:
        raise GdaserveError(f"A spec holds all the settings. Move {series(others)} into {path}.")
    with in_file(path):
        return read_spec(path)


class _Progress:
    """At most one line a second, on standard error."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._due = self._began + QUIET_SECONDS

    def __call__(self, step: str) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + 1
            print(f"[{now - self._began:4.0f} s] {step}", file=sys.stderr, flush=True)


def _summary(model: Model, spec: Spec, out: Path) -> Iterator[str]:
    from gdaserve.operations.cards import validation
    from gdaserve.reports import text

    assert model.counts is not None
    assert model.file is not None
    yield f"Fitted {model.kind} on {count(int(model.counts.sum()), 'row')} of {shorten(model.file)}."
    yield f"Features ({len(model.features)}): {names(model.features, 40)}"
    by_reason: dict[str, list[str]] = {}
    for column, reason in model.left_out.items():
        by_reason.setdefault(reason, []).append(column)
    for reason, columns in by_reason.items():
        yield f"Left out ({reason}): {names(columns, 40)}"
    sizes = [
        f"{quote(name)} {rows:,}" for name, rows in zip(model.classes, model.counts.tolist(), strict=True)
    ]
    yield f"Classes: {', '.join(sizes)}"
    if model.positive is None:
        yield "Positive class: none; --positive, or the option of a request, names one"
    else:
        hint = "" if spec.positive else " (by default; --positive chooses)"
        yield f"Positive class: {quote(model.classes[model.positive])}{hint}"
    if tuning := model.fit.tuning:
        transform = "a power transform" if tuning.transform else "no transform"
        yield f"Settings: blend {tuning.blend:g}, shrinkage {tuning.shrinkage:g}, {transform}"
    yield from model.notes
    if judged := validation(model):
        yield f"\nValidation: {judged['method']}\n"
        yield text.render(judged)
    yield f"Wrote {out}, version {model.version}. Serve it with: gdaserve serve --models {out.parent}"
