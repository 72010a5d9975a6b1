"""The serving processes, and what signals do to them."""

import asyncio
import contextlib
import gc
import os
import pickle
import shutil
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from multiprocessing import parent_process, resource_tracker
from multiprocessing.process import BaseProcess
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from gdaserve.api.connection import Connection
from gdaserve.api.gateway import make_app
from gdaserve.api.logs import logger, start_logging
from gdaserve.api.metrics import SHARED_FOLDER
from gdaserve.api.service import Service
from gdaserve.api.settings import Settings
from gdaserve.cli.allocator import reuse_buffers
from gdaserve.errors import GdaserveError, ModelError
from gdaserve.models.folder import Catalog

KEEP_ALIVE_SECONDS = 75  # longer than a proxy's usual 60, so that the proxy is the one to close
SWITCH_SECONDS = 0.0005  # how long the event loop waits for a busy thread to let go; Python's own is 0.005

Loader = Callable[[], Catalog]


def versions(catalog: Catalog) -> dict[str, str]:
    return {name: model.version for name, model in catalog.models.items()}


def run_one(settings: Settings, listener: socket.socket, catalog: Catalog, load: Loader) -> None:
    config = _config(settings, partial(_start, settings, catalog, partial(_reload, load)))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises the signal again once it is done
    uvicorn.Server(config).run([listener])


def run_several(settings: Settings, listener: socket.socket, catalog: Catalog, load: Loader) -> None:
    """Only this process fits. The workers take its models from a private folder, and share metrics there."""
    try:
        shared = tempfile.TemporaryDirectory(prefix="gdaserve-")
    except OSError:
        raise GdaserveError(
            "Several workers need a temporary folder. Set TMPDIR to a writable one."
        ) from None
    with shared as folder:
        os.environ[SHARED_FOLDER] = folder
        snapshot = Path(folder) / "catalog"
        _publish(catalog, snapshot)
        gc.enable()
        supervisor = _Supervisor(_config(settings, partial(_start_worker, settings, snapshot)), [listener])
        supervisor.load, supervisor.snapshot = load, snapshot
        if hasattr(signal, "pthread_sigmask"):
            # Workers inherit this thread's mask, so Ctrl-C reaches only this process, by its log thread.
            resource_tracker.ensure_running()  # starting it would undo the mask
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        supervisor.run()
        if any(process.exitcode == uvicorn.config.STARTUP_FAILURE for process in supervisor.processes):
            raise GdaserveError("A worker failed to start. The log says why.")


class _Supervisor(Multiprocess):
    load: Loader
    snapshot: Path

    def handle_signals(self) -> None:
        super().handle_signals()
        # SIGHUP stays blocked in this process, so that every new worker starts with it blocked.
        if hasattr(signal, "SIGHUP") and signal.SIGHUP in signal.sigpending():
            signal.sigwait([signal.SIGHUP])
            self.handle_hup()

    def handle_hup(self) -> None:
        if catalog := _reload(self.load):
            _publish(catalog, self.snapshot)
            for pid in filter(None, (process.pid for process in self.processes)):
                with contextlib.suppress(ProcessLookupError):  # its successor reads the new snapshot anyway
                    os.kill(pid, signal.SIGHUP)

    def join_all(self) -> None:
        for listener in self.sockets:  # or connections would queue here while the workers finish
            listener.close()
        super().join_all()


def _publish(catalog: Catalog, snapshot: Path) -> None:
    draft = snapshot.with_suffix(".new")
    draft.write_bytes(pickle.dumps(catalog))
    draft.replace(snapshot)


def _reload(load: Loader) -> Catalog | None:
    try:
        catalog = load()
    except GdaserveError as error:
        reason = error.without_data() + " `gdaserve fit` says more." * (not isinstance(error, ModelError))
        logger.error("reload failed; the old models stay", extra={"facts": {"reason": reason}})
    except Exception:
        logger.exception("reload failed; the old models stay")
    else:
        logger.info("reloaded", extra={"facts": {"models": versions(catalog)}})
        return catalog
    return None


def _start_worker(settings: Settings, snapshot: Path) -> ASGIApp:
    def read() -> Catalog:
        catalog: Catalog = pickle.loads(snapshot.read_bytes())
        return catalog

    def follow(parent: BaseProcess) -> None:
        """A parent that is killed cannot stop its workers, which would hold the port for ever."""
        parent.join()
        shutil.rmtree(snapshot.parent, ignore_errors=True)
        signal.raise_signal(signal.SIGTERM)

    start_logging(settings.log_level)
    threading.Thread(target=follow, args=[parent_process()], daemon=True).start()
    return _start(settings, read(), read)


def _start(settings: Settings, catalog: Catalog, reload: Callable[[], Catalog | None]) -> ASGIApp:
    """Uvicorn calls this inside the event loop."""
    service = Service(settings, catalog)
    app = make_app(service)
    one_at_a_time = asyncio.Lock()
    running: set[asyncio.Task[None]] = set()

    async def swap() -> None:
        async with one_at_a_time:
            if fresh := await asyncio.to_thread(reload):
                service.install(fresh)

    def on_hangup() -> None:
        running.add(task := asyncio.create_task(swap()))
        task.add_done_callback(running.discard)

    if hasattr(signal, "SIGHUP"):
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, on_hangup)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
    reuse_buffers()
    sys.setswitchinterval(SWITCH_SECONDS)
    # What exists now stays for good, and walking it in each collection would show in the slowest answers.
    gc.freeze()
    gc.set_threshold(10_000)
    gc.enable()
    return app


def _config(settings: Settings, factory: Callable[[], ASGIApp]) -> uvicorn.Config:
    return uvicorn.Config(
        factory,
        factory=True,
        interface="asgi3",
        workers=settings.workers,
        lifespan="off",
        http=Connection,
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_lame_duck=settings.shutdown_delay,
        timeout_graceful_shutdown=settings.shutdown_timeout,
        timeout_worker_healthcheck=20,
    )
