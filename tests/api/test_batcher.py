import asyncio
import json

import numpy as np

from gdaserve.api.batcher import LOOK_EVERY, Batcher
from gdaserve.errors import InputError
from gdaserve.operations.options import PredictOptions
from gdaserve.operations.predict import Instances
from gdaserve.operations.predictor import Predictor
from tests.samples import alike, blobs, fitted


def test_requests_of_one_turn_are_scored_once_and_a_bad_one_fails_alone(tmp_path):
    predictor = Predictor.of(fitted(tmp_path, blobs(2, 2)), PredictOptions())
    good = [Instances(np.array([[0.0, 1.0]])), Instances(np.array([[1.0, np.nan], [2.0, 0.0]]), ["a", None])]
    bad = Instances(np.array([[0.0, 0.0], [1e200, 0.0]]))
    scored = []
    batcher = Batcher(lambda _, x, predictions: scored.append(len(predictions.classes)))

    async def answer(request):
        batch, rows = await batcher.score(predictor, request)
        return batch.as_json(rows)

    async def together(*requests):
        return await asyncio.gather(*map(answer, requests), return_exceptions=True)

    joint = asyncio.run(together(*good))
    alone = [asyncio.run(together(request))[0] for request in good]
    assert list(map(json.loads, joint)) == alike(list(map(json.loads, alone)))
    assert scored == [3, 1, 2]
    assert [row.get("id") for row in json.loads(alone[1])["predictions"]] == ["a", None]

    # After lone requests the next ones do not wait, until one of them finds that it has company.
    asyncio.run(together(*good * LOOK_EVERY))
    assert scored[3:] == [1, 2] * (LOOK_EVERY // 2 - 1) + [3 * (LOOK_EVERY // 2 + 1)]

    for lone_before in (0, 2):
        for _ in range(lone_before):
            asyncio.run(together(good[0]))
        first, error, last = asyncio.run(together(good[0], bad, good[1]))
        assert [first, last] == alone
        assert isinstance(error, InputError)
        assert str(error).startswith("instances[1]")
