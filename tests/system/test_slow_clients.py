"""Clients that hang up, trickle or do not read. With one slot and no queue, a slot that leaks shows."""

import gzip
import http.client
import json
import socket
import sys

import numpy as np
import psutil
import pytest

from gdaserve.models.file import save_model
from tests.samples import blobs, csv, fitted
from tests.servers import serving, wait_for
from tests.system.examples import MIB, ONE_ROW, check_busy, evaluate, predict, table
from tests.system.processes import is_connected, memory_within, whole_log
from tests.system.traffic import answer, begin, has_answer

FILE = table(16 * MIB)
WHOLE = {"Content-Length": len(FILE)}
ONE_SLOT = ("--heavy-slots", 1, "--heavy-queue", 0)
# The time allowed for a head is no setting, and too long to wait for.
HASTY = """
from gdaserve.cli.server import connection
from gdaserve.cli.main import main

assert connection.HEAD_SECONDS > 2
connection.HEAD_SECONDS = 2
main()
"""


@pytest.fixture(scope="module")
def patient():
    with serving(*ONE_SLOT, "--client-timeout", 600) as running:
        evaluate(running.client, FILE)
        yield running


@pytest.fixture(scope="module")
def strict():
    with serving(*ONE_SLOT, "--client-timeout", 2, "--min-rate", MIB) as running:
        yield running


def wait_for_the_slot(server):
    wait_for(lambda: server.client.get("/roc").status_code == 200)


def test_hanging_up_during_an_upload_frees_the_slot_and_the_memory(patient):
    with memory_within(patient, 100):  # the uploads come to 240 MiB
        for path in ["/evaluate", "/roc", "/predict"] * 5:
            with begin(patient.port, path, WHOLE) as wire:
                wire.sendall(FILE[:-1])
                check_busy(patient.client.get("/roc"))
                assert is_connected(patient, wire)
                predict(patient.client)
            wait_for_the_slot(patient)
    assert not patient.events("fault")


def test_hanging_up_during_an_answer_frees_the_slot(patient):
    with begin(patient.port, "/predict?explain=true", WHOLE) as wire:
        wire.sendall(FILE)
        assert wire.recv(12) == b"HTTP/1.1 200"
        check_busy(patient.client.get("/roc"))
    wait_for_the_slot(patient)
    assert not patient.events("fault")


def test_a_small_compressed_prediction_needs_no_slot(patient):
    body = gzip.compress(json.dumps(ONE_ROW).encode())
    with begin(patient.port, "/evaluate", WHOLE) as wire:
        wire.sendall(FILE[:-1])
        response = patient.client.post("/predict", content=body, headers={"Content-Encoding": "gzip"})
    wait_for_the_slot(patient)
    assert response.json() == patient.client.post("/predict", json=ONE_ROW).json()


def test_a_small_upload_that_is_slow_takes_no_slot(patient):
    with begin(patient.port, "/evaluate", {"Content-Length": 100_000}) as wire:
        wire.sendall(FILE[:50_000])
        evaluate(patient.client)


@pytest.mark.parametrize("start", [100, 8 * MIB], ids=["from the start", "in its slot"])
def test_a_client_that_trickles_gets_408(strict, start):
    with begin(strict.port, "/evaluate", WHOLE) as wire:
        wire.sendall(FILE[:start])
        for position in range(start, start + 600):
            if has_answer(wire, 0.1):
                break
            wire.sendall(FILE[position : position + 1])
        assert answer(wire).status_code == 408
        wait_for_the_slot(strict)
        wait_for(lambda: not is_connected(strict, wire))


def test_a_client_that_never_reads_loses_its_slot_and_its_connection(strict):
    with begin(strict.port, "/predict?explain=true", WHOLE) as wire:
        wire.sendall(FILE)
        assert wire.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 200"
        wait_for_the_slot(strict)
        wait_for(lambda: not is_connected(strict, wire), 30)
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):  # a part cannot pass for the whole
            answer(wire)
    assert '"level":"error"' not in whole_log(strict)  # a client's fault is no reason to wake an operator


def test_a_client_that_never_finishes_its_head_loses_its_connection():
    with (
        serving(command=[sys.executable, "-c", HASTY]) as server,
        socket.create_connection(("127.0.0.1", server.port), timeout=60) as silent,
        socket.create_connection(("127.0.0.1", server.port), timeout=60) as halting,
    ):
        halting.sendall(b"POST /predict HTTP/1.1\r\nHost: local")
        assert silent.recv(1) == halting.recv(1) == b""


@pytest.fixture(scope="module")
def laborious(tmp_path_factory):
    """A wide model, and a small upload that is minutes of work for it: each row lacks other features."""
    folder = tmp_path_factory.mktemp("wide")
    table = blobs(2, 500, rows=600)
    save_model(fitted(folder, table), folder / "wide.json")
    cells = np.where(np.random.default_rng(0).random((20, 500)) < 0.5, "", "1")
    rows = "".join(",".join(row) + ",c0\n" for row in cells) * 3000
    return folder, gzip.compress(csv(table[:0]) + rows.encode())


def is_idle(server):
    return psutil.Process(server.process.pid).cpu_percent(0.2) < 20


@pytest.mark.parametrize("path", ["/evaluate", "/predict?explain=true"])
def test_work_stops_when_its_client_hangs_up(laborious, path):
    folder, file = laborious
    with serving("--models", folder, *ONE_SLOT) as server:
        with begin(server.port, path, {"Content-Length": len(file)}) as wire:
            wire.sendall(file)
            assert not has_answer(wire, 2)
            check_busy(server.client.get("/roc"))
        wait_for(lambda: server.client.get("/roc").status_code == 200 and is_idle(server), 10)
        assert [entry["code"] for entry in server.events("request") if entry["status"] == 499] == ["hung-up"]


def test_a_long_upload_is_taken_in_while_its_first_rows_are_scored(laborious):
    """A hang-up reaches the server only behind the bytes that were sent before it."""
    folder, file = laborious
    plain = gzip.decompress(file)
    with serving("--models", folder, *ONE_SLOT) as server:
        with begin(server.port, "/evaluate", {"Content-Length": len(plain)}) as wire:
            wire.sendall(plain[:-1])
            assert not has_answer(wire)
        wait_for(lambda: server.client.get("/roc").status_code == 200 and is_idle(server), 10)
        assert [entry["code"] for entry in server.events("request") if entry["status"] == 499] == ["hung-up"]


@pytest.mark.posix
def test_work_stops_when_the_time_to_shut_down_is_up(laborious):
    folder, file = laborious
    with (
        serving("--models", folder, "--shutdown-timeout", 1) as server,
        begin(server.port, "/evaluate", {"Content-Length": len(file)}) as wire,
    ):
        wire.sendall(file)
        assert not has_answer(wire, 2)
        server.process.terminate()
        assert server.process.wait(10) == 0
        assert server.events("request")[-1]["code"] == "shutdown"
