"""The metrics of predicted rows: their classes, and their features beside those of training.

A request only leaves its rows here. They are counted many at a time, which costs far less.
"""

import asyncio
import threading
from collections import defaultdict, deque
from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Metric
from prometheus_client.core import GaugeMetricFamily

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.models.model import Model
from gdaserve.operations.predictor import Predictions
from gdaserve.operations.tally import tally

FLUSH_SECONDS = 0.05  # how far one worker's counts lag in another's answer
WAITING_CELLS = 20_000
_BIN_LABELS = ["model", "feature", "bin"]
_FEATURE_ROWS = "gdaserve_feature_rows"


class DriftMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        def counter(name: str, meaning: str, labels: list[str]) -> Counter:
            return Counter(name, meaning, labels, registry=registry)

        self._scored = counter("gdaserve_rows_scored", "Rows predicted, by class.", ["model", "class"])
        self._atypical = counter("gdaserve_rows_atypical", "Rows that fit no class.", ["model"])
        self._incomplete = counter("gdaserve_rows_incomplete", "Rows with a feature not measured.", ["model"])
        self._binned = counter(_FEATURE_ROWS, "Rows predicted, by a feature's value.", _BIN_LABELS)
        self._counters: WeakKeyDictionary[Model, list[Counter]] = WeakKeyDictionary()
        self._shares: dict[tuple[str, ...], float] = {}
        self._waiting: deque[tuple[Model, Floats, Ints, Flags]] = deque()
        self._cells = 0
        self._tallies: dict[Model, Ints] = {}
        self._lock = threading.RLock()

    def introduce(self, models: Iterable[Model]) -> None:
        """These are served from now on. Their counters start at 0, so that a rate shows their first rise."""
        shares: dict[tuple[str, ...], float] = {}
        for model in models:
            bins = [(model.name, *names) for names in model.all_bins.names()]
            shares |= zip(bins, [share for own in model.bins.values() for share in own.shares], strict=True)
            self._counters[model] = [
                *(self._scored.labels(model.name, name) for name in model.classes),
                self._atypical.labels(model.name),
                self._incomplete.labels(model.name),
                *(self._binned.labels(*labels) for labels in bins),
            ]
        self._shares = shares

    def add(self, model: Model, x: Floats, predictions: Predictions) -> None:
        self._waiting.append((model, x, predictions.classes, predictions.atypical))
        self._cells += x.size
        if self._cells > WAITING_CELLS:
            self._tally_waiting()

    def add_tallies(self, model: Model, tallies: Iterable[Ints]) -> None:
        with self._lock:
            for counts in tallies:
                self._tallies[model] = self._tallies.get(model, 0) + counts

    def _tally_waiting(self) -> None:
        with self._lock:
            self._cells, by_model = 0, defaultdict(list)
            for _ in range(len(self._waiting)):
                model, *arrays = self._waiting.popleft()
                by_model[model].append(arrays)
            for model, rows in by_model.items():
                self.add_tallies(model, [tally(model, *map(np.concatenate, zip(*rows, strict=True)))])

    def flush(self) -> None:
        with self._lock:
            self._tally_waiting()
            tallies, self._tallies = self._tallies, {}
        for model, counts in tallies.items():
            for counter, rows in zip(self._counters.get(model, ()), counts.tolist(), strict=False):
                if rows:
                    counter.inc(rows)

    async def keep_flushing(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            self.flush()

    def current(self, family: Metric) -> Metric:
        """Without the bins of models that are no longer served, which would pile up reload after reload."""
        if family.name == _FEATURE_ROWS:
            family.samples = [
                sample
                for sample in family.samples
                if sample.name.endswith("_total")
                and tuple(map(sample.labels.get, _BIN_LABELS)) in self._shares
            ]
        return family

    def training_shares(self) -> Metric:
        family = GaugeMetricFamily(
            "gdaserve_feature_training_share", "The share of the training rows in a bin.", labels=_BIN_LABELS
        )
        for labels, share in self._shares.items():
            family.add_metric(labels, share)
        return family
