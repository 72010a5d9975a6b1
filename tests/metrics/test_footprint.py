import subprocess
import sys
import tracemalloc

import numpy as np

from gdaserve.metrics import logistic
from gdaserve.metrics.assessment import assess
from gdaserve.metrics.ranking import rank
from tests.metrics.cases import curve_of, sample

ROWS = 200_000


def test_importing_the_statistics_does_not_import_scipy():
    code = "import sys, gdaserve.metrics.assessment; print('scipy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_row_needs_under_70_bytes():
    curve_of(rank(*sample(0)))  # imports are not counted
    scores, positive = sample(2, ROWS)
    log_odds, actual = np.column_stack([-scores, scores]), positive.astype(np.int16)
    tracemalloc.start()
    try:
        assess("ab", actual, actual, positive=1, confidence=0.95, log_odds=log_odds)
        curve_of(rank(scores, positive), scale_of="log-odds")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 70 * ROWS


def test_calibration_passes_over_a_long_ranking_only_a_few_times(monkeypatch):
    scores, positive = sample(2, ROWS)
    lengths, sums = [], logistic._sums

    def counted(ranking, *line):
        lengths.append(len(ranking.scores))
        return sums(ranking, *line)

    monkeypatch.setattr(logistic, "_sums", counted)
    assert all(logistic.fit_line(rank(np.sinh(scores + 2 * positive), positive)))
    assert 2 <= lengths.count(ROWS) <= 4
