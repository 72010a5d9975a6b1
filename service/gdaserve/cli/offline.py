"""`gdaserve predict`, `evaluate` and `roc`: the operations of the service on a file, with no server."""

import argparse
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from gdaserve.cli import progress
from gdaserve.cli.flags import Once, add_flags
from gdaserve.errors import GdaserveError, Remedy, in_file
from gdaserve.files import replacing
from gdaserve.models.catalog import Catalog, open_model
from gdaserve.operations.evaluate import evaluate
from gdaserve.operations.options import EvaluateOptions, Options, PredictOptions, RocOptions
from gdaserve.operations.predict import predict_file
from gdaserve.operations.roc import roc_of_file
from gdaserve.phrases import series
from gdaserve.reports import documents, wording
from gdaserve.settings import read_limits


class Command(NamedTuple):
    options: type[Options]
    usual_format: str
    operation: Callable[..., Any]
    document: Callable[..., documents.Document]


COMMANDS = {
    "predict": Command(PredictOptions, "csv", predict_file, documents.of_predictions),
    "evaluate": Command(EvaluateOptions, "text", evaluate, documents.of_evaluation),
    "roc": Command(RocOptions, "json", roc_of_file, documents.of_roc),
}
_ENDINGS = {"txt": "text", "htm": "html"}


def declare(parser: argparse.ArgumentParser, command: str) -> None:
    schema, usual, *_ = COMMANDS[command]
    option = parser.add_argument
    option("file", metavar="FILE", help="a table, or - for standard input")
    option("--model", metavar="M", action="append", help="a fitted file, or the name of a built-in model")
    option(
        "--out", metavar="FILE", type=Path, action=Once, help="where to write; its ending picks the format"
    )
    option("--format", choices=schema.formats(), action=Once, help=f"default: {usual}")
    add_flags(parser, schema, but=("model", "format"))


def run(command: str, flags: dict[str, Any]) -> None:
    chosen, resources = COMMANDS[command], read_limits().resources()
    path = None if (name := flags.pop("file")) == "-" else Path(name)
    out: Path | None = flags.pop("out", None)
    out = None if out == Path("-") else out
    for read in filter(None, [path, *map(Path, flags.get("model", ()))]):
        if out and out.exists() and read.exists() and out.samefile(read):
            what = "table" if read is path else "model"
            raise GdaserveError(f"--out is {out}, which is the {what} itself.", "name another file")
    flags["format"] = flags.get("format") or (_format_of(out, chosen) if out else chosen.usual_format)
    if flags["format"] == "png" and not out and sys.stdout.isatty():
        raise GdaserveError("A picture cannot be shown here.", Remedy("name a file with {}", "out"))
    if not flags.keys() & {"model", "score", "predicted"}:
        raise GdaserveError(
            "There is no model.", Remedy("name a fitted file or a built-in model with {}", "model")
        )
    catalog = Catalog.of([open_model(each, resources) for each in dict.fromkeys(flags.pop("model", ()))])
    # A column is judged in place of the model, except by `roc`.
    # The model then only supplies the default target and positive class.
    in_place = command == "evaluate" and flags.keys() & {"score", "predicted"}
    options = chosen.options.of(flags).merged(("model", name) for name in catalog.models if not in_place)

    with (
        in_file(path),
        path.open("rb") if path else nullcontext(sys.stdin.buffer) as file,
        progress.watching(file) as source,
    ):
        result = chosen.operation(catalog, source, options, resources)
    named = {"file": path.name} if path and command == "evaluate" else {}
    document = chosen.document(result, options, **named)
    with (
        in_file(out),
        replacing(out) if out else nullcontext(sys.stdout.buffer) as target,
    ):
        target.writelines(progress.writing(document.render()) if out else document.render())
        target.flush()
    decided = [f"Decision: {wording.decision(document.decision)}."] if document.decision else []
    for note in [*decided, *document.notes]:
        print(f"gdaserve: {note}", file=sys.stderr)


def _format_of(out: Path, command: Command) -> str:
    ending, formats = out.suffix[1:].lower(), command.options.formats()
    if (found := _ENDINGS.get(ending, ending)) not in formats:
        raise GdaserveError(
            f"The ending of {out.name} is none of the formats, which are {series(formats)}.",
            Remedy("choose one with {}", "format"),
        )
    return found
