"""Our side of each case that expected.R describes."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from gdaserve.gaussian.coding import Coding
from gdaserve.gaussian.decisions import Rule, decide, log_odds
from gdaserve.gaussian.fit.kinds import Estimator
from gdaserve.gaussian.fitting import Problem
from gdaserve.metrics.assessment import assess

ROOT = Path(__file__).parents[2]
CASES = sorted(path.stem for path in (ROOT / "tests/reference/expected").glob("*.json"))
MODELS = [(case, kind) for case in CASES for kind in ("lda", "qda")]
THREE = ["radius_mean", "texture_mean", "smoothness_mean"]


@cache
def table(path):
    return pd.read_csv(ROOT / path)


@cache
def expected(case):
    return json.loads((ROOT / f"tests/reference/expected/{case}.json").read_text())


def split(case):
    """The rows to fit and the rows to judge."""
    values = expected(case)
    rows = table(values["train"])
    return (rows, table(values["test"])) if values["test"] else (rows[::2], rows[1::2])


@dataclass
class Fitted:
    """A model fitted on a table whose first column is the class."""

    kind: str
    train: pd.DataFrame
    features: list
    positive_class: str
    priors: object = None

    def __post_init__(self):
        self.classes = sorted(set(self.train.iloc[:, 0]))
        self.positive = self.classes.index(self.positive_class)
        x, y = self.x(self.train), self.y(self.train)
        self.priors = np.bincount(y) / len(y) if self.priors is None else np.array(self.priors)
        problem = Problem(x, y, self.features, self.classes, Coding([0] * len(self.features)))
        self.fit, _, validated, _ = problem.fit(Estimator(self.kind))
        self.left_out = log_odds(validated.held_out.log_densities, self.priors)

    def x(self, rows):
        return np.array(rows[self.features], dtype=float, order="C")

    def y(self, rows):
        return np.array([self.classes.index(label) for label in rows.iloc[:, 0]], dtype=np.int16)

    def log_odds(self, rows):
        return log_odds(self.fit.density.score(self.x(rows)).log_densities, self.priors)

    def assess(self, rows, threshold=None, **options):
        odds = self.log_odds(rows)
        predicted = decide(odds, Rule(self.positive, threshold))
        options = {"positive": self.positive, "confidence": 0.95, "log_odds": odds, **options}
        return assess(self.classes, self.y(rows), predicted, **options)


@cache
def model(case, kind):
    values = expected(case)
    return Fitted(kind, split(case)[0], values["features"], values["positive"], values["priors"])
