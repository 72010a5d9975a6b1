"""One serving process, and what SIGHUP does to it."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Callable
from functools import partial

import uvicorn
from fastapi import FastAPI

from gdaserve.api import create_app
from gdaserve.api.metrics import Source
from gdaserve.cli.reloading import ServedFolder
from gdaserve.cli.server.connection import Connection
from gdaserve.models.catalog import Catalog
from gdaserve.settings import Settings

KEEP_ALIVE_SECONDS = 75  # longer than a proxy's usual 60, so that the proxy is the one to close
SWITCH_SECONDS = 0.0005  # how long the event loop waits for a busy thread to let go; Python's own is 0.005


def run(settings: Settings, listener: socket.socket, folder: ServedFolder) -> None:
    config = configure(
        settings, partial(start, settings, lambda: folder.catalog, folder.reload, [folder.reloads.collect])
    )
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn raises the signal again once it is done
    uvicorn.Server(config).run([listener])


def start(
    settings: Settings,
    load: Callable[[], Catalog],
    reload: Callable[[], Catalog | None],
    metrics: list[Source],
) -> FastAPI:
    """Uvicorn calls this inside the event loop."""
    app = create_app(settings, load)
    app.state.service.metrics.sources += metrics
    one_at_a_time = asyncio.Lock()
    running: set[asyncio.Task[None]] = set()

    async def swap() -> None:
        async with one_at_a_time:
            await app.state.service.start()  # or the first models could replace these
            if fresh := await asyncio.to_thread(reload):
                app.state.service.install(fresh)

    def on_hangup() -> None:
        running.add(task := asyncio.create_task(swap()))
        task.add_done_callback(running.discard)

    if hasattr(signal, "SIGHUP"):
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, on_hangup)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
    sys.setswitchinterval(SWITCH_SECONDS)
    # What exists now stays for good, and walking it in each collection would show in the slowest answers.
    gc.freeze()
    gc.set_threshold(10_000)
    return app


def configure(settings: Settings, factory: Callable[[], FastAPI]) -> uvicorn.Config:
    return uvicorn.Config(
        factory,
        factory=True,
        workers=settings.workers,
        lifespan="on",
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
