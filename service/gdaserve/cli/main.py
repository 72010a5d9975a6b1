"""The command line: parsing, and one message for whatever goes wrong."""

import argparse
import gc
import io
import os
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from gdaserve import __version__
from gdaserve.cli.allocator import reuse_buffers
from gdaserve.cpus import usable_cpus
from gdaserve.errors import GdaserveError, as_setting
from gdaserve.phrases import nearest

# Each command's module, which has `declare` and `run`, and its summary.
COMMANDS = {
    "fit": ("fit", "fit a model to a table"),
    "compare": ("compare", "validate every kind of model on the same folds"),
    "predict": ("offline", "give posteriors and a class for each row of a table"),
    "evaluate": ("offline", "judge a model or a column on a labelled table"),
    "roc": ("offline", "draw and compare ROC curves on a labelled table"),
    "serve": ("serve", "serve a folder of models"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    _prepare_process(serving="serve" in arguments[:1])
    try:
        _run(arguments)
    except GdaserveError as error:
        from gdaserve.cli.flags import as_flag

        in_spec = any(file.lower().endswith(".toml") for file in error.within)
        print(f"gdaserve: {error.worded(as_setting if in_spec else as_flag)}", file=sys.stderr)
        return 1
    except MemoryError:
        print("gdaserve: There is not enough memory. Use fewer rows or features.", file=sys.stderr)
        return 1
    except BrokenPipeError:  # as under `| head`; the rest of the output goes nowhere
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    finally:
        gc.enable()
    return 0


def _prepare_process(serving: bool) -> None:
    if serving and hasattr(signal, "SIGHUP"):
        # It would kill a process that has no handler yet. Held back, it waits; and workers inherit that.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    # Before numpy and pyarrow load. Work is split by blocks of rows, so BLAS threads would only compete with
    # ours; and with one of them, results do not depend on the number of CPUs.
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    os.environ.setdefault("OMP_NUM_THREADS", str(usable_cpus()))
    reuse_buffers()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a narrow console must not turn a good fit into a failure
    gc.disable()  # imports make many objects and no garbage


def _run(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="gdaserve", description="Fit, judge and serve Gaussian classifiers."
    )
    parser.add_argument("--version", action="version", version=f"gdaserve {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")
    for name, (module, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in arguments[:1]:  # only the chosen command's libraries are loaded
            chosen = import_module(f"gdaserve.cli.{module}")
            chosen.declare(command, name)
    parsed, unknown = parser.parse_known_args(_joining_negatives(arguments))
    given = vars(parsed)
    if unknown:
        close = nearest(unknown[0].partition("=")[0], [f"--{name.replace('_', '-')}" for name in given])
        guess = f" (did you mean {close}?)" if close else ""
        commands.choices[given["command"]].error(f"unrecognized arguments: {' '.join(unknown)}{guess}")
    gc.freeze()
    gc.enable()
    chosen.run(given.pop("command"), {name: value for name, value in given.items() if value is not None})


def _joining_negatives(arguments: Sequence[str]) -> list[str]:
    """argparse takes a value such as -1e-3 or -1:B,1:M for a flag, unless = joins it to its own."""
    joined: list[str] = []
    for word in arguments:
        if re.match(r"-[\d.]", word) and joined and re.fullmatch(r"--[\w-]+", joined[-1]):
            word = f"{joined.pop()}={word}"
        joined.append(word)
    return joined
