"""Prometheus metrics. Labels come from the routes and the served models, never from a request's text."""

import errno
import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest

from gdaserve.errors import StorageError
from gdaserve.models.model import Model
from gdaserve.operations.predict import Answer
from gdaserve.operations.predictor import Predictions, Predictor
from gdaserve.operations.schemas import Evaluation

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"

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
        self._rows = Counter(
            "gdaserve_rows_scored", "Rows scored, by predicted class.", ["model", "class"], registry=registry
        )
        self._atypical = Counter(
            "gdaserve_rows_atypical", "Rows that fit no class.", ["model"], registry=registry
        )
        self._incomplete = Counter(
            "gdaserve_rows_incomplete", "Rows with a feature not measured.", ["model"], registry=registry
        )
        # Looking a child up by its labels costs several times as much as counting.
        self._route = lru_cache(maxsize=None)(self._route_children)
        self._class = lru_cache(maxsize=None)(self._rows.labels)

    def _route_children(self, route: str, status: int) -> tuple[Callable[[], None], Callable[[float], None]]:
        return self._requests.labels(route, status).inc, self._latency.labels(route, status).observe

    def introduce(self, models: Iterable[Model]) -> None:
        """Start the drift counters at 0, so that a rate shows their first rise."""
        for model in models:
            self._atypical.labels(model.name)
            self._incomplete.labels(model.name)

    def request(self, route: str, status: int, seconds: float) -> None:
        count, observe = self._route(route, status)
        count()
        observe(seconds)

    def answer(self, answer: Answer) -> None:
        for part in answer.parts:
            self.predictions(answer.predictor, part.predictions)

    def evaluation(self, evaluation: Evaluation) -> None:
        if model := evaluation["model"]:
            confusion, rows = evaluation["confusion"], evaluation["rows"]
            predicted = zip(confusion["classes"], map(sum, confusion["counts"]), strict=True)
            self._count(model["name"], predicted, rows["atypical"], rows["incomplete"])

    def predictions(self, predictor: Predictor, predictions: Predictions) -> None:
        self._count(
            predictor.model.name,
            zip(predictor.model.classes, np.bincount(predictions.classes + 1)[1:].tolist(), strict=False),
            int(np.count_nonzero(predictions.atypical)),
            predictions.incomplete_rows(),
        )

    def _count(self, model: str, by_class: Iterable[tuple[str, int]], atypical: int, incomplete: int) -> None:
        for name, rows in by_class:
            if rows:
                self._class(model, name).inc(rows)
        if atypical:
            self._atypical.labels(model).inc(atypical)
        if incomplete:
            self._incomplete.labels(model).inc(incomplete)

    def render(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return generate_latest(self._registry)
        from prometheus_client.multiprocess import MultiProcessCollector

        summed = CollectorRegistry()
        try:
            claim_folder(Path(os.environ[SHARED_FOLDER]))
        except OSError as error:
            raise StorageError(error) from None
        MultiProcessCollector(summed)  # type: ignore[no-untyped-call]
        return generate_latest(summed)
