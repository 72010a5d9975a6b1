"""Work that nobody waits for stops. Time is on the thread's own clock, so a busy machine is no fault."""

import time
from functools import cache
from threading import Event

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from gdaserve.cancellation import Stopped, stop_signal
from gdaserve.gaussian.explain import contributions, distance_contributions
from gdaserve.metrics.auc import compare, multiclass_aucs
from gdaserve.models.given import from_parameters
from gdaserve.operations.options import DecisionOptions
from gdaserve.operations.predictor import Predictor


class Stopwatch(Event):
    """Is set after `seconds` of work, and notes the longest stretch in which nobody asked."""

    def __init__(self, seconds):
        self.last = time.thread_time()
        self.end, self.longest = self.last + seconds, 0

    def is_set(self):
        now = time.thread_time()
        self.longest, self.last = max(self.longest, now - self.last), now
        return now > self.end


def assert_stops(work, after=1.0):
    with threadpool_limits(1):
        token = stop_signal.set(watch := Stopwatch(after))
        try:
            with pytest.raises(Stopped):
                work()
        finally:
            stop_signal.reset(token)
    assert watch.longest < 1


@cache
def wide(kind, features):
    covariance = np.eye(features) + 0.1
    covariances = covariance if kind == "lda" else [covariance, 2 * covariance]
    names = list(map(str, range(features)))
    return from_parameters("wide", kind, names, ["a", "b"], [0.5, 0.5], np.eye(2, features), covariances)


@pytest.mark.parametrize("features", [500, 2000])
@pytest.mark.parametrize("kind", ["lda", "qda"])
def test_half_missing_rows(kind, features):
    model = wide(kind, features)
    x = np.where(np.random.default_rng(0).random((3000, features)) < 0.5, np.nan, 1.0)
    assert_stops(lambda: Predictor.of(model, DecisionOptions(), explain=True).predict(x))
    # Scoring comes first and would use up the time, so the later steps are also tried alone.
    classes = np.ones(len(x), dtype=int)
    assert_stops(lambda: contributions(model.fit.density, x, model.priors, classes), 0.5)
    assert_stops(lambda: distance_contributions(model.fit.density, x, classes), 0.5)


def test_many_curves_and_many_classes():
    random = np.random.default_rng(0)
    scores, actual = random.normal(size=(100_000, 64)), random.integers(64, size=100_000)
    assert_stops(lambda: compare(list(map(str, range(64))), list(scores.T), actual < 32, 0.95), 0.05)
    assert_stops(lambda: multiclass_aucs(scores, actual, 0.95), 0.05)
