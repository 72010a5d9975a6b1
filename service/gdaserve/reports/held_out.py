"""The held-out predictions of the training rows, as CSV for the analyst's own disk."""

from pathlib import Path

from gdaserve.errors import in_file
from gdaserve.files import replacing
from gdaserve.gaussian.decisions import posteriors
from gdaserve.models.model import Classifier
from gdaserve.models.validating import HeldScores
from gdaserve.reports.cells import text_cell


def write_scores(path: Path, classifier: Classifier, scores: HeldScores) -> None:
    """In leave-one-out, each row is a fold of its own."""
    names = [text_cell(name) for name in classifier.classes]
    header = [
        "line",
        "label",
        "fold",
        "class",
        *(f"posterior_{name}" for name in classifier.classes),
        "log_odds",
    ]
    folds = range(1, len(scores.actual) + 1) if scores.folds is None else scores.folds.tolist()
    columns = scores.lines, scores.actual, scores.predicted, scores.log_odds, posteriors(scores.log_odds)
    with in_file(path), replacing(path) as file:
        file.write(b",".join(map(text_cell, header)) + b"\r\n")
        for fold, line, actual, predicted, odds, chances in zip(folds, *columns, strict=True):
            numbers = [
                *chances.tolist(),
                float(odds[predicted if classifier.positive is None else classifier.positive]),
            ]
            cells = line, names[actual], fold, names[predicted], ",".join(map(repr, numbers)).encode()
            file.write(b"%d,%b,%d,%b,%b\r\n" % cells)
