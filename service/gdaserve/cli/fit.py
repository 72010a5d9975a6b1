"""`gdaserve fit`."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from gdaserve.cli import progress
from gdaserve.cli.flags import Once, add_flags, as_flag
from gdaserve.errors import GdaserveError, Remedy, in_file
from gdaserve.gaussian.fit.kinds import KINDS
from gdaserve.limits import Limits
from gdaserve.models.file import load_model, save_model
from gdaserve.models.spec import Spec, make_spec, read_spec
from gdaserve.models.training import train
from gdaserve.phrases import series
from gdaserve.reports.fitted import summary
from gdaserve.reports.held_out import write_scores
from gdaserve.settings import read_limits


def declare(parser: argparse.ArgumentParser, command: str) -> None:
    parser.add_argument(
        "data", metavar="FILE", type=Path, help="a table, or a spec (NAME.toml) with all settings"
    )
    parser.add_argument(
        "--out", metavar="DIR/NAME.json", type=Path, action=Once, required=True, help="the fitted file"
    )
    parser.add_argument(
        "--scores",
        metavar="FILE",
        type=Path,
        action=Once,
        help="also write the rows' held-out predictions as CSV",
    )
    add_flags(parser, Spec, but=("data", "aliases"))
    parser.epilog = f"The kinds are {series(list(KINDS), 20)}."


def run(command: str, flags: dict[str, Any]) -> None:
    out: Path = flags.pop("out")
    if out.suffix != ".json" or out.name.startswith("."):
        raise GdaserveError(f"--out is {out}, but a fitted model is only served from a file named NAME.json.")
    scores: Path | None = flags.pop("scores", None)
    spec = _spec(flags)
    if scores and scores.resolve() in {
        path.resolve() for path in (out, flags["data"], spec.data, spec.test) if path
    }:
        raise GdaserveError(f"--scores is {scores}, which this fit needs.", "name another file")
    resources = read_limits().fitting_resources()
    with progress.steps() as show, in_file(flags["data"] if flags["data"] != spec.data else None):
        model = train(out.stem, spec, resources, show, partial(write_scores, scores) if scores else None)
    replaced = [_replaced(out, resources.limits)] if out.is_file() else []
    with in_file(out):
        save_model(model, out)
    lines = [
        summary(model),
        *replaced,
        f"Wrote {out}, version {model.version}. Serve it with: gdaserve serve --models {out.parent}",
    ]
    twin = out.with_suffix(".toml")
    if twin.exists() and not twin.samefile(flags["data"]):
        lines.append(f"{twin} lies beside it, and is fitted in its place at start-up unless the two agree.")
    print("\n".join(lines), flush=True)


def _replaced(out: Path, limits: Limits) -> str:
    try:
        return f"Replaced version {load_model(out, limits).version}, which was in {out}."
    except (GdaserveError, OSError):
        return f"Replaced {out}, which could not be read as a model."


def _spec(flags: dict[str, Any]) -> Spec:
    path: Path = flags["data"]
    if path == Path("-"):
        raise GdaserveError("A fit cannot read standard input.", "save the table, and name the file")
    if path.suffix.lower() != ".toml":
        if "target" not in flags:
            raise GdaserveError("There is no target.", Remedy("name the column of labels with {}", "target"))
        return make_spec(flags)
    if others := [as_flag(name) for name in flags if name != "data"]:
        raise GdaserveError("A spec holds all the settings.", f"move {series(others)} into {path}")
    with in_file(path):
        return read_spec(path)
