"""A million mixed requests to one server on loopback: does anything grow, go wrong or stay behind?

    .venv/bin/python -m benchmarks.soak [--requests N] [--workers N]

Every answer has to equal the first of its kind. The exit status is 1 if one does not, if memory or open
files rise after the warm-up, or if a file is left behind.
"""

import argparse
import gzip
import http.client
import io
import json
import random
import shutil
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import psutil

from gdaserve.models.catalog import builtin
from tests.servers import serving
from tests.system.examples import LINES, MIB, ONE_ROW, TEST_FILE, table
from tests.system.traffic import begin

CLIENTS = 8
ROUNDS = 20
GROWTH_MIB = 10  # from the second quarter of the run to the last, for each worker


@dataclass(frozen=True)
class Kind:
    """`share` is in requests per 100,000. With `fresh`, the path's {} takes a new number each time."""

    name: str
    share: int
    path: str
    body: bytes | None = None
    headers: dict[str, str] = field(default_factory=dict)
    status: int | None = 200  # None for a client that hangs up
    fresh: bool = False


def form(file, **fields):
    request = httpx.Request("POST", "/", files={"file": file, **{k: (None, v) for k, v in fields.items()}})
    return request.read(), {"Content-Type": request.headers["content-type"]}


def document(content):
    return json.dumps(content).encode(), {"Content-Type": "application/json"}


def json_forms():
    """Each form of JSON: a few rows to /predict, and the labelled table to /evaluate."""
    rows, headers = pd.read_csv(io.BytesIO(TEST_FILE)), {"Content-Type": "application/json"}
    writers = {
        "records": lambda rows: rows.to_json(orient="records"),
        "columns as lists": lambda rows: json.dumps(rows.to_dict("list")),
        "pandas' columns": lambda rows: rows.to_json(),
        "split": lambda rows: rows.to_json(orient="split"),
        "MLflow's split": lambda rows: json.dumps({"dataframe_split": rows.to_dict("split")}),
        "MLflow's records": lambda rows: json.dumps({"dataframe_records": rows.to_dict("records")}),
        "JSON Lines": lambda rows: rows.to_json(orient="records", lines=True),
    }
    yield Kind("a bare row", 2100, "/predict", rows.iloc[0].to_json().encode(), headers)
    for name, write in writers.items():
        yield Kind(name, 600, "/predict", write(rows[:3]).encode(), headers)
        yield Kind(f"{name}, labelled", 100, "/evaluate", write(rows).encode(), headers)


def mix():
    x = np.loadtxt(LINES, delimiter=",", usecols=range(1, 31))
    gaps = np.where(np.random.default_rng(0).random(x.shape) < 0.1, None, x)
    tensor = {
        "name": "x",
        "datatype": "FP64",
        "shape": list(x.shape),
        "parameters": {"binary_data_size": x.nbytes},
    }
    head = json.dumps({"id": "soak", "inputs": [tensor], "parameters": {"binary_data_output": True}}).encode()
    lengths = {"Inference-Header-Content-Length": str(len(head))}
    large = table(6 * MIB)
    return [
        Kind("one row", 59_000, "/predict", *document(ONE_ROW)),
        Kind("one row, new options", 8000, "/predict?threshold=0.{}", *document(ONE_ROW), fresh=True),
        Kind("114 rows", 4000, "/predict?model=auto", *document({"instances": x.tolist()})),
        Kind(
            "gaps, explained",
            2000,
            "/predict?model=qda-full&explain=true",
            *document({"instances": gaps[:3].tolist()}),
        ),
        *json_forms(),
        Kind("binary tensor", 6000, "/v2/models/qda-full/infer", head + x.tobytes(), lengths),
        Kind("probe", 4000, "/health/ready"),
        Kind("model card", 500, "/models/qda"),
        Kind("metrics", 200, "/metrics", fresh=True),
        Kind("bad JSON", 2000, "/predict", b'{"instances": [[NaN', status=400),
        Kind("absent feature", 2000, "/predict", *document({"instances": [{"a": 1}]}), status=422),
        Kind(
            "unknown model", 2000, "/predict?model=m{}", *document({"instances": []}), status=404, fresh=True
        ),
        Kind("unknown path", 2000, "/p{}", status=404, fresh=True),
        Kind("file to CSV", 300, "/predict?format=csv", TEST_FILE),
        Kind("evaluate a form", 300, "/evaluate", *form(TEST_FILE, model="lda")),
        Kind(
            "ROC, compressed",
            300,
            "/roc?model=qda&model=lda",
            gzip.compress(TEST_FILE),
            {"Content-Encoding": "gzip"},
        ),
        Kind("bad file", 300, "/evaluate", TEST_FILE.replace(b"\nM,", b"\nX,"), status=422),
        Kind("hang-up in a small body", 70, "/evaluate", TEST_FILE, status=None),
        Kind("hang-up in 6 MiB", 10, "/evaluate", *form(large), status=None),
        Kind("6 MiB, options last", 10, "/evaluate", *form(large, model="qda-full")),
        Kind("plot", 5, "/roc?format=png"),
        Kind("HTML report", 5, "/evaluate?format=html", TEST_FILE),
    ]


def ask(connection, kind, number):
    """The status and the body. A kind whose answers differ by design gives no body."""
    if kind.status is None:
        with begin(connection.port, kind.path, kind.headers | {"Content-Length": len(kind.body)}) as wire:
            wire.sendall(kind.body[:-100])
        return None, None
    connection.request("POST" if kind.body else "GET", kind.path.format(number), kind.body, kind.headers)
    response = connection.getresponse()
    body = response.read()
    return response.status, None if kind.fresh else body


def run_client(port, kinds, right, count, seed):
    """Count the wrong answers by kind and status."""
    wrong, chance = Counter(), random.Random(seed)
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        for kind in chance.choices(kinds, [kind.share for kind in kinds], k=count):
            status, body = ask(connection, kind, chance.getrandbits(40))
            if status != kind.status or body != right.setdefault(kind.name, body):
                wrong[kind.name, status] += 1
    return wrong


def measure(server):
    """Resident MiB, open files and threads, over all of the server's processes."""
    parent = psutil.Process(server.process.pid)
    processes = [parent, *parent.children()]
    return (
        sum(process.memory_info().rss for process in processes) / MIB,
        sum(process.num_fds() for process in processes),
        sum(process.num_threads() for process in processes),
    )


def soak(server, requests):
    kinds, right, wrong, samples = mix(), {}, Counter(), []
    each, began = requests // ROUNDS // CLIENTS, time.monotonic()
    for kind in kinds:  # some load a library the first time
        wrong += run_client(server.port, [kind], right, 1, 0)
    print("| Requests | Seconds | Resident MiB | Open files | Threads |\n|---:|---:|---:|---:|---:|")
    with ThreadPoolExecutor(CLIENTS) as pool:
        for done in range(1, ROUNDS + 1):
            seeds = range(done * CLIENTS, (done + 1) * CLIENTS)
            clients = [pool.submit(run_client, server.port, kinds, right, each, seed) for seed in seeds]
            server.process.send_signal(signal.SIGHUP)
            for client in clients:
                wrong += client.result()
            time.sleep(0.5)  # for the server to notice the closed connections
            samples.append(measure(server))
            cells = [done * each * CLIENTS, time.monotonic() - began, *samples[-1]]
            print("| " + " | ".join(f"{cell:,.0f}" for cell in cells) + " |", flush=True)
    return wrong, samples


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--requests", type=int, default=1_000_000)
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as copy:
        for name in ("models", "data"):  # so that no reload picks up a change made during the run
            shutil.copytree(builtin(name), Path(copy, name))
        flags = ["--workers", arguments.workers, "--models", Path(copy, "models"), "--default", "qda"]
        # Its working folder too, so that a file written to either shows.
        with serving(*flags, cwd=folder, TMPDIR=folder) as server:
            wrong, samples = soak(server, arguments.requests)
            with server.log_path.open() as log:
                errors = sum('"level":"error"' in line or not line.startswith("{") for line in log)
        stray = [path.name for path in Path(folder).iterdir()]
    quarter = ROUNDS // 4
    early, late = (
        [statistics.median(column) for column in zip(*part, strict=True)]
        for part in (samples[quarter : 2 * quarter], samples[-quarter:])
    )
    print(f"\nMedians of the second and the last quarter: {early[0]:.0f} and {late[0]:.0f} MiB, ", end="")
    print(f"{early[1]} and {late[1]} open files.")
    print(f"Wrong answers: {dict(wrong) or 0}. Errors logged: {errors}. Stray files: {stray or 0}.")
    grew = late[0] - early[0] > GROWTH_MIB * arguments.workers or late[1] > early[1]
    return int(bool(wrong or errors or stray or grew or server.process.returncode))


if __name__ == "__main__":
    sys.exit(main())
