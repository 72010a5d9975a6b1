"""Scores together the small requests that arrive together.

Scoring one row costs nearly as much as scoring a hundred. There is no timer, so a lone request never waits.
"""

import asyncio
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Generic, TypeVar

import numpy as np

from gdaserve.models.model import OutOfRangeError
from gdaserve.operations.predict import Instances, instance_error
from gdaserve.operations.predictor import Predictions, Predictor
from gdaserve.reports.predictions import json_writer

T = TypeVar("T")

LOOP_SECONDS = 0.005  # work that should take longer than this leaves the event loop
MOST_TOGETHER = 64
BATCHED_SECONDS = LOOP_SECONDS / MOST_TOGETHER


def _spans(requests: Sequence[Instances]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate([len(each.x) for each in requests], initial=0))]


def as_json(predictor: Predictor, predictions: Predictions, requests: Sequence[Instances]) -> list[bytes]:
    ids = None
    if any(each.ids for each in requests):
        ids = [id_ for each in requests for id_ in each.ids or [None] * len(each.x)]
    writer = json_writer(predictor)
    rows = writer.rows(predictions, ids)
    return [writer.whole(rows[span]) for span in _spans(requests)]


def as_predictions(
    _: Predictor, predictions: Predictions, requests: Sequence[Instances]
) -> list[Predictions]:
    return [predictions.take(span) for span in _spans(requests)]


class Batcher(Generic[T]):
    """`divide` gives each request its share of the predictions."""

    def __init__(
        self,
        divide: Callable[[Predictor, Predictions, Sequence[Instances]], list[T]],
        on_scored: Callable[[Predictor, Predictions], None],
    ) -> None:
        self._divide, self._on_scored = divide, on_scored
        self._waiting: dict[Predictor, list[tuple[Instances, asyncio.Future[T]]]] = {}

    def answer(self, predictor: Predictor, instances: Instances) -> asyncio.Future[T]:
        """The share of `instances`, which are not empty."""
        future: asyncio.Future[T] = asyncio.Future()
        if not self._waiting:
            # Two turns of the loop on: the next one starts the requests that are being read in this one.
            loop = future.get_loop()
            loop.call_soon(loop.call_soon, self._flush)
        self._waiting.setdefault(predictor, []).append((instances, future))
        return future

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for predictor, requests in waiting.items():
            for start in range(0, len(requests), MOST_TOGETHER):
                self._settle(predictor, requests[start : start + MOST_TOGETHER])

    def _settle(self, predictor: Predictor, waiting: list[tuple[Instances, asyncio.Future[T]]]) -> None:
        requests, futures = zip(*waiting, strict=True)
        try:
            predictions = predictor.predict(np.concatenate([each.x for each in requests]))
            shares = self._divide(predictor, predictions, requests)
            self._on_scored(predictor, predictions)
        except Exception as error:
            if len(waiting) > 1:  # one bad request must not fail the others
                for one in waiting:
                    self._settle(predictor, [one])
            elif not futures[0].done():
                futures[0].set_exception(
                    instance_error(error, 0) if isinstance(error, OutOfRangeError) else error
                )
            return
        for future, share in zip(futures, shares, strict=True):
            if not future.done():
                future.set_result(share)
