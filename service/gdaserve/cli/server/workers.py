"""Several serving processes.

Only their parent fits. They take its models from a private temporary folder, and share their metrics there.
That folder may be cleaned away or fill up at any time, so each process puts back what it needs.
"""

import contextlib
import os
import pickle
import secrets
import shutil
import signal
import socket
import sys
import tempfile
import threading
from ctypes import Array, c_int64
from functools import partial
from multiprocessing import parent_process, resource_tracker
from multiprocessing.process import BaseProcess
from multiprocessing.sharedctypes import RawArray, RawValue
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from prometheus_client import values
from uvicorn.supervisors import Multiprocess

from gdaserve import logs
from gdaserve.api.metrics import SHARED_FOLDER, claim_folder
from gdaserve.cli.allocator import reuse_buffers
from gdaserve.cli.reloading import ServedFolder
from gdaserve.cli.server import process
from gdaserve.cli.server.collectors import Reloads, of_processes
from gdaserve.errors import GdaserveError, StorageError
from gdaserve.limits import MIB
from gdaserve.models.catalog import Catalog
from gdaserve.settings import Settings

WATCH_SECONDS = 0.25
_FILE_BYTES = {"counter": 4 * MIB, "histogram": MIB // 4}  # each bin of a feature is a counter
_EMPTY_FILE = (8).to_bytes(4, sys.byteorder)  # it starts with the bytes in use


def run(settings: Settings, listener: socket.socket, folder: ServedFolder) -> None:
    try:
        shared = Path(tempfile.mkdtemp(prefix="gdaserve-"))
    except OSError as error:
        raise StorageError(error) from None
    try:
        os.environ[SHARED_FOLDER] = str(shared)
        _publish(shared, folder.catalog)
        folder.reloads, pids = RawValue(Reloads), RawArray(c_int64, 1 + settings.workers)
        start = partial(_start, settings, shared, folder.reloads, pids)
        supervisor = _Supervisor(process.configure(settings, start), [listener])
        supervisor.folder, supervisor.shared, supervisor.pids = folder, shared, pids
        if hasattr(signal, "pthread_sigmask"):
            # Workers inherit this thread's mask, so Ctrl-C reaches only this process, by its log thread.
            resource_tracker.ensure_running()  # starting it would undo the mask
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        supervisor.run()
        if any(worker.exitcode == uvicorn.config.STARTUP_FAILURE for worker in supervisor.processes):
            raise GdaserveError("A worker failed to start. The log says why.")
    finally:
        shutil.rmtree(shared, ignore_errors=True)


class _Supervisor(Multiprocess):
    folder: ServedFolder
    shared: Path
    pids: "Array[c_int64]"

    def init_processes(self) -> None:
        super().init_processes()
        self._note_pids()

    def keep_subprocess_alive(self) -> None:
        super().keep_subprocess_alive()
        self._note_pids()

    def _note_pids(self) -> None:
        pids = [os.getpid(), *(worker.pid or 0 for worker in self.processes)]
        for place, pid in enumerate(pids[: len(self.pids)]):
            self.pids[place] = pid

    def handle_signals(self) -> None:
        super().handle_signals()
        if not (self.shared / "models").exists():  # a worker that dies needs them to start again
            with contextlib.suppress(StorageError):
                _publish(self.shared, self.folder.catalog)
        # SIGHUP stays blocked in this process, so that every new worker starts with it blocked.
        if hasattr(signal, "SIGHUP") and signal.SIGHUP in signal.sigpending():
            signal.sigwait([signal.SIGHUP])
            self.handle_hup()

    def handle_hup(self) -> None:
        if self.folder.reload(partial(_publish, self.shared)):
            for pid in filter(None, (worker.pid for worker in self.processes)):
                with contextlib.suppress(ProcessLookupError):  # its successor reads the new models anyway
                    os.kill(pid, signal.SIGHUP)

    def join_all(self) -> None:
        for listener in self.sockets:  # or connections would queue here while the workers finish
            listener.close()
        super().join_all()


def _publish(shared: Path, catalog: Catalog) -> None:
    draft = shared / "models.new"
    try:
        claim_folder(shared)
        draft.write_bytes(pickle.dumps(catalog))
        draft.replace(shared / "models")
    except OSError as error:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise StorageError(error) from None


def _start(settings: Settings, shared: Path, reloads: Reloads, pids: "Array[c_int64]") -> FastAPI:
    def read() -> Catalog:
        claim_folder(shared)
        catalog: Catalog = pickle.loads((shared / "models").read_bytes())
        return catalog

    reuse_buffers()
    logs.take_over(settings.log_level)
    files = _MetricFiles(shared)
    threading.Thread(target=_watch, args=[parent_process(), files], daemon=True).start()
    return process.start(settings, read, read, [reloads.collect, partial(of_processes, pids)])


def _watch(parent: BaseProcess, files: "_MetricFiles") -> None:
    while parent.is_alive():
        parent.join(WATCH_SECONDS)
        with contextlib.suppress(OSError):
            files.mend()
    # A parent that is killed cannot stop its workers, which would hold the port for ever.
    shutil.rmtree(files.shared, ignore_errors=True)
    signal.raise_signal(signal.SIGTERM)


class _MetricFiles:
    """prometheus_client keeps a worker's counts in files, and opens new ones when its name changes."""

    def __init__(self, shared: Path) -> None:
        self.shared, self._name = shared, ""
        self.mend()
        values.ValueClass = values.MultiProcessValue(lambda: self._name)  # type: ignore[no-untyped-call]

    def mend(self) -> None:
        """If its files are gone, the worker counts from 0 again, which Prometheus takes for a restart."""
        if not self._name or not (self.shared / f"counter_{self._name}.db").exists():
            claim_folder(self.shared)
            name = secrets.token_hex(8)
            for kind, size in _FILE_BYTES.items():
                # Written out now, since a full disk would otherwise kill the worker at some later count.
                (self.shared / f"new-{name}").write_bytes(_EMPTY_FILE.ljust(size, b"\0"))
                (self.shared / f"new-{name}").replace(self.shared / f"{kind}_{name}.db")
            self._name = name
