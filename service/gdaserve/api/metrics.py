"""Prometheus metrics. Labels come from the routes and the served models, never from a request's text."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector, generate_latest

from gdaserve.api.drift import DriftMetrics
from gdaserve.errors import StorageError

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Source = Callable[[], Iterable[Metric]]

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


def claim_folder(folder: Path) -> None:
    """Make the workers' folder again if it was cleaned away, unless another user has taken its name."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if hasattr(os, "getuid") and folder.lstat().st_uid != os.getuid():
        raise PermissionError(errno.EACCES, "it now belongs to another user")


class Metrics:
    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        by_route = ["route", "status"]
        self._requests = Counter("gdaserve_requests", "Requests answered.", by_route, registry=registry)
        self._latency = Histogram(
            "gdaserve_request_duration_seconds",
            "Time from a request's head to the end of its answer.",
            by_route,
            registry=registry,
            buckets=_BUCKETS,
        )
        self.drift = DriftMetrics(registry)
        self.sources: list[Source] = []  # of metrics that are read at a scrape, and not summed over workers
        # Looking a child up by its labels costs several times as much as counting.
        self._route = lru_cache(maxsize=None)(self._route_children)

    def _route_children(self, route: str, status: int) -> tuple[Callable[[], None], Callable[[float], None]]:
        return self._requests.labels(route, status).inc, self._latency.labels(route, status).observe

    def request(self, route: str, status: int, seconds: float) -> None:
        count, observe = self._route(route, status)
        count()
        observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        self.drift.flush()
        # The shared folder may also hold the metrics of an app in which this one is mounted.
        own = (each for each in self._counted().collect() if each.name.startswith(("gdaserve_", "process_")))
        yield from map(self.drift.current, own)
        yield self.drift.training_shares()
        for source in self.sources:
            yield from source()

    def _counted(self) -> CollectorRegistry:
        """The counts of this process, or those of all workers."""
        if SHARED_FOLDER not in os.environ:
            return self._registry
        from prometheus_client.multiprocess import MultiProcessCollector

        summed = CollectorRegistry()
        try:
            claim_folder(Path(os.environ[SHARED_FOLDER]))
        except OSError as error:
            raise StorageError(error) from None
        MultiProcessCollector(summed)  # type: ignore[no-untyped-call]
        return summed
