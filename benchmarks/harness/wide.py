"""Every feature against the obvious script for the same job. gdaserve may never be the slower one.

gdaserve's time includes HTTP. The script's (peers/jobs.py) runs from reading the file to writing the answer.
"""

from functools import partial
from typing import NamedTuple

import pandas as pd
import psutil

from harness import answers, bodies, clients, inputs, models
from harness.goals import MILLION
from harness.measuring import SMALL, agree_on_files, fitting, interleave, repeated, under_load
from harness.places import OURS, TEST, TRAINING
from harness.processes import Script, timed
from harness.servers import serving
from harness.tables import Line

SCRIPT = "script"
SCRIPT_BYTES_PER_ROW = 1700  # to leave the script out where it would exhaust the machine's memory


class Job(NamedTuple):
    """A request to gdaserve, and the function of peers/jobs.py that does the same."""

    work: str
    path: str
    function: str
    read: object
    models: tuple[str, ...] = ("qda-full",)
    large: int = 200_000
    shape: str = "wdbc"
    form: str = "csv"
    tolerance: float = 1e-6

    def actions(self, server, script, file):
        path = self.path + ("&" if "?" in self.path else "?") + "&".join(f"model={m}" for m in self.models)
        pickles = [models.pickled(name) for name in self.models]
        return {
            OURS: partial(clients.upload, server, path, file),
            SCRIPT: partial(script.do, self.function, file, pickles, clients.answer_file(SCRIPT)),
        }


def evaluation(work, **options):
    return Job(f"/evaluate, {work}", "/evaluate", "evaluate", answers.evaluation)._replace(**options)


def csv_out(work, **options):
    job = Job(f"/predict to CSV, {work}", "/predict?format=csv", "predict_csv", answers.csv_predictions)
    return job._replace(**options)


def picture(work, path, function, mark):
    return Job(work, path, function, answers.document(mark))


def made_up(shape, large):
    return {"models": (shape,), "shape": shape, "large": large}


JOBS = {
    "features-3": evaluation("3 features", models=("qda",)),
    "features-30": evaluation("30 features, 2 classes"),
    "features-500": evaluation("500 features", **made_up("500-features", 10_000)),
    "classes-50": evaluation("50 classes", **made_up("50-classes", 20_000)),
    "classes-50-csv": csv_out("50 classes", **made_up("50-classes", 10_000)),
    "missing": csv_out("5% of cells missing", function="imputed_csv", shape="gaps", large=100_000),
    "explain": Job(
        "/predict, explained", "/predict?explain=true", "explain", answers.explanations, large=50_000
    ),
    "auto-predict": evaluation("`auto`", models=("auto",), read=answers.quality, tolerance=0.03),
    "semicolons": evaluation("semicolons and decimal commas", form="ssv"),
    "gzip": evaluation("gzip", form="csv.gz"),
    "xlsx": evaluation("xlsx", form="xlsx", large=20_000),
    "parquet": evaluation("Parquet", form="parquet"),
    "out-csv": csv_out("2 classes"),
    "out-json": Job("/predict to JSON", "/predict", "predict_json", answers.predictions),
    "roc": Job("/roc", "/roc", "roc", answers.curves),
    "roc-compare": Job("/roc, two models compared", "/roc", "roc", answers.curves, ("qda", "qda-full")),
    "plot-svg": picture("ROC curve as SVG", "/roc?format=svg", "roc_svg", b"<svg"),
    "plot-png": picture("histogram as PNG", "/roc?format=png&plot=histogram", "histogram_png", b"\x89png"),
    "report-text": picture("report as text", "/evaluate?format=text", "report_text", b"accuracy"),
    "report-html": picture("report as HTML", "/evaluate?format=html", "report_html", b"<table"),
}


def serve_for(shape):
    if shape not in inputs.SHAPES:
        return serving([OURS])
    return serving([OURS], bodies.load("arrays", 1, shape, shape), folder=models.made_up())


def job_row(job, run):
    server = run.keep(job.shape in inputs.SHAPES, partial(serve_for, job.shape))[OURS]
    programs = {OURS: server, SCRIPT: run.keep(SCRIPT, Script)}
    for count in (SMALL, run.size(job.large)):
        file = inputs.file(count, job.shape, job.form)
        actions = job.actions(*programs.values(), file)
        if count == SMALL:
            for action in actions.values():  # the first call pays for late imports
                action()
        figures = interleave(run.rounds, actions, lambda name, do=actions: repeated(programs[name], do[name]))
        read = job.read
        if job.shape == "gaps":  # the script imputes, so only complete rows can agree
            read = partial(read, rows=pd.read_csv(file).notna().all(axis=1))
        agree_on_files(actions, read, job.tolerance)
        yield Line(f"{job.work}, {count:,} rows", "time", figures)


def fit_row(kind, shape, large, run):
    """Whole commands. Without `large`, on the shape's training file."""
    if large:
        file = inputs.file(max(run.size(large), 500), shape)
    else:
        file = inputs.training_file(shape) if shape in inputs.SHAPES else TRAINING
    count = file.read_bytes().count(b"\n") - 1
    what = shape.replace("-", " ") if shape in inputs.SHAPES else "30 features"
    figures = fitting(run, file, kind, SCRIPT, shape)
    yield Line(f"`fit --kind {kind}`, {what}, {count:,} rows", "time", figures)


def fit_study(run):
    """In the script's place stands gdaserve itself, on the same table complete and numeric."""
    out, count = models.empty_folder("fitted") / "it.json", run.size(MILLION)
    for kind in ("qda", "auto"):
        shapes = {OURS: "study", SCRIPT: "wdbc"}
        commands = {
            name: models.our_fit(inputs.file(count, shape), kind, out) for name, shape in shapes.items()
        }
        figures = interleave(run.rounds, commands, lambda name, do=commands: timed(do[name]))
        yield Line(
            f"`fit --kind {kind}`, five text columns and 5% gaps, {count:,} rows", "time", figures, 1 / 3
        )


def growth(run):
    """Fresh processes, smaller file first, so that each peak of memory is that file's own."""
    run.release()
    job, sizes = JOBS["features-30"], []
    with serving([OURS]) as servers, Script() as script:
        programs = servers | {SCRIPT: script}
        for action in job.actions(*programs.values(), TEST).values():
            action()
        for count, rounds in ((run.size(MILLION), run.rounds), (run.size(10 * MILLION), 1)):
            actions = job.actions(*programs.values(), inputs.file(count))
            if count * SCRIPT_BYTES_PER_ROW > psutil.virtual_memory().available:
                del actions[SCRIPT]

            def measure(name, do=actions):
                return repeated(programs[name], do[name]) | {"memory": programs[name].peak_memory()}

            sizes.append(interleave(rounds, actions, measure))
            agree_on_files(actions, job.read)
            yield from (Line(f"/evaluate, {count:,} rows", what, sizes[-1]) for what in ("time", "memory"))
    before, after = sizes
    for what in ("time", "memory"):
        factors = {name: {"growth": after[name][what] / before[name][what]} for name in after}
        yield Line(f"{what} for ten times the rows", "growth", factors, 10)


def two_workers(run):
    """Nothing is pinned, so wrk shares the cores. In the script's place stands FastAPI, with two as well."""
    run.release()
    with serving([OURS, "fastapi"], workers=2) as servers:
        for rows, measure in ((1, "requests"), (1000, "rows")):
            figures = under_load(run, servers, bodies.load("arrays", rows), 16)
            figures[SCRIPT] = figures.pop("fastapi")
            yield Line(f"two workers against FastAPI's two, {rows:,} a request", measure, figures)


ROWS = {
    **{name: partial(job_row, job) for name, job in JOBS.items()},
    "fit-small": partial(fit_row, "qda", "wdbc", None),
    "fit-features-500": partial(fit_row, "qda", "500-features", None),
    "fit-classes-50": partial(fit_row, "qda", "50-classes", None),
    "auto-fit-small": partial(fit_row, "auto", "wdbc", None),
    "auto-fit-large": partial(fit_row, "auto", "wdbc", 5_000),
    "fit-study": fit_study,
    "growth": growth,
    "two-workers": two_workers,
}
