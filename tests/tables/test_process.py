"""How reading behaves within a process: what it leaves alone, how it stops, and what a full disk does."""

import csv
import errno
import gzip
import io
import random
import subprocess
import sys
import tempfile
import threading
import time

import numpy as np
import pandas as pd
import pytest

from gdaserve.cancellation import Stopped, checkpoint, stop_signal
from gdaserve.errors import StorageError
from gdaserve.limits import Limits
from gdaserve.tables.delimited.records import split_cells
from gdaserve.tables.frames import Frame
from gdaserve.tables.reader import open_table
from gdaserve.tables.wanted import Wanted
from tests.tables.reading import DATA, columns, read, source_of, train
from tests.tables.test_formats import TEXT, Endless, converters, long_workbook, parquet

NO_LIMITS = Limits(max_rows=10**12, max_file_bytes=10**15)


def test_reading_changes_nothing_process_wide():
    script = """
import atexit, csv, os, signal, sys, threading, warnings
import numpy, openpyxl, pandas, psutil, pyarrow, pyarrow.csv, pyarrow.parquet, pytest
def state():
    return (csv.field_size_limit(), atexit._ncallbacks(), [*map(signal.getsignal, signal.valid_signals())],
            dict(os.environ), [*warnings.filters], numpy.geterr(), threading.active_count(),
            pyarrow.cpu_count(), pyarrow.io_thread_count(), pyarrow.default_memory_pool().backend_name,
            psutil.Process().children())
before = state()
from tests.tables.test_process import *
for data in (TEXT, gzip.compress(TEXT), parquet(b=[2]), long_workbook(), Frame(pd.DataFrame({"b": [2]}))):
    read(data, ["b"])
assert state() == before, (state(), before)
"""
    subprocess.run([sys.executable, "-c", script], cwd=DATA.parent, check=True)


@pytest.mark.parametrize("cell", ["x" * 200_000, '"' + "x,\n" * 70_000 + '"'], ids=["bare", "quoted"])
def test_a_cell_past_the_csv_modules_limit(cell):
    assert len(cell) > csv.field_size_limit()
    assert read(f"a,b,note\n1,2,x\n3,4,y\n5,6,{cell},\n").rows == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize("separator", ",;\t| ")
def test_cells_are_split_as_the_csv_module_splits_them(separator):
    rng = random.Random(separator)
    for _ in range(2000):
        text = "".join(rng.choices(["a", '"', '"', " ", separator, separator, "\n", "\r\n", "\r"], k=14))
        lines = text.splitlines(keepends=True)
        if separator == " ":
            lines = [line.strip() + "\n" for line in lines]
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        assert list(split_cells(lines, separator)) == [(reader.line_num, row or [""]) for row in reader]


@pytest.mark.parametrize("data", [parquet(a=[1], b=[2]), b"PK\x03\x04" + bytes(2**21)], ids=["short", "long"])
@pytest.mark.parametrize("fault", [errno.ENOENT, errno.ENOSPC])
def test_a_missing_or_full_temporary_folder(monkeypatch, tmp_path, data, fault):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    if fault == errno.ENOSPC:
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda: io.BufferedRandom(Full()))
    with pytest.raises(StorageError) as refusal:
        read(data)
    assert refusal.value.__cause__.errno == fault
    assert len(read(TEXT).rows) == 2000


@pytest.fixture
def stop():
    signal = threading.Event()
    token = stop_signal.set(signal)
    yield signal
    stop_signal.reset(token)


def assert_stops(stop, work):
    timer, start = threading.Timer(0.3, stop.set), time.monotonic()
    timer.start()
    with pytest.raises(Stopped):
        work()
    assert time.monotonic() - start < 1.3
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("gdaserve_")]


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        (b"a,b\n", b"1.5,2\n"),
        (TEXT, b"\n"),
        (TEXT, b",\n"),
        (b"a,b,c\n", b'1,2,5" disk\n'),
        (gzip.compress(TEXT), gzip.compress(b"")),
    ],
    ids=["rows", "blank lines", "empty rows", "quotes", "gzip of nothing"],
)
@pytest.mark.parametrize("reader", [read, lambda data, limits: train(data, "b", limits=limits)])
def test_abandoned_reading_stops(stop, reader, start, repeated):
    assert_stops(stop, lambda: reader(Endless(start, repeated), limits=NO_LIMITS))


@pytest.mark.parametrize("kind", ["parquet", "frame"])
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("is_endless", [False, True])
def test_abandoned_work_on_blocks_stops(stop, kind, threads, is_endless):
    def work(block):
        time.sleep(0.1)
        while is_endless and time.monotonic() < deadline:
            checkpoint()

    data, deadline = pd.DataFrame({"a": np.zeros(2_000_000)}), time.monotonic() + 10
    source = Frame(data) if kind == "frame" else source_of(data.to_parquet())
    with open_table(source, Wanted(columns("a")), Limits(), threads) as table:
        timer, start = threading.Timer(0.3, stop.set), time.monotonic()
        timer.start()
        with pytest.raises(Stopped):
            list(table.map(work))
    assert time.monotonic() - start < 1.3


def test_waiting_for_a_workbook_stops_and_ends_its_process(stop, monkeypatch, tmp_path):
    program = tmp_path / "to_csv.py"
    program.write_text("import time; time.sleep(30)")
    monkeypatch.setattr("gdaserve.tables.workbook.table._PROGRAM", program)
    data = long_workbook()
    assert_stops(stop, lambda: read(data))
    assert not converters()
