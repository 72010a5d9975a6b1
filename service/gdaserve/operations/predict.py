"""Predictions for every row of a file, or of a long list of instances: all of them, or an error."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Floats, Ints
from gdaserve.errors import InputError, TooLargeError
from gdaserve.limits import Limits
from gdaserve.models.accounting import Resources, Rows, Skipped, check_answer_size
from gdaserve.models.catalog import Catalog
from gdaserve.models.model import Classifier, OutOfRangeError, Scored
from gdaserve.models.screening import Encoded, Screening, naming_lines, score_table
from gdaserve.operations.options import PredictOptions
from gdaserve.operations.predictor import Predictions, Predictor
from gdaserve.operations.tally import tally
from gdaserve.tables.labels import NaValues
from gdaserve.tables.wanted import Block, Ids, Source, Wanted


class Part(NamedTuple):
    predictions: Predictions
    ids: Ids | Sequence[object] | None


@dataclass(frozen=True)
class Answer:
    """`rows` and `notes` are there for a file, and so are its blocks' `tallies` if they were asked for."""

    predictor: Predictor
    parts: list[Part]
    rows: Rows | None = None
    notes: list[str] | None = None
    tallies: Sequence[Ints] = ()

    def pooled_note(self) -> list[str]:
        cells = [
            part.predictions.pooled.sum(axis=0) for part in self.parts if part.predictions.pooled is not None
        ]
        return self.predictor.model.encoder.pooled_note(np.sum(cells, axis=0).tolist()) if cells else []


class Instances(NamedTuple):
    x: Floats
    ids: Sequence[object] | None = None


def instance_error(error: OutOfRangeError, first: int) -> InputError:
    error.within = [f"instances[{first + error.row}]"]
    return error


def predictor_for(catalog: Catalog, options: PredictOptions) -> Predictor:
    return Predictor.of(catalog.get(options.model), options, explain=bool(options.explain))


def predict_instances(predictor: Predictor, batches: Iterable[Instances], limits: Limits) -> Answer:
    parts, rows = [], 0
    for x, ids in batches:
        if rows + len(x) > limits.max_rows:
            raise TooLargeError(f"There are more than {limits.max_rows:,} rows (max_rows).", "send fewer")
        check_answer_size(rows + len(x), predictor.numbers_per_row, limits)
        try:
            parts.append(Part(predictor.predict(x), ids))
        except OutOfRangeError as error:
            raise instance_error(error, rows) from None
        rows += len(x)
    return Answer(predictor, parts)


def predict_file(
    catalog: Catalog, source: Source, options: PredictOptions, resources: Resources, *, tallied: bool = False
) -> Answer:
    from gdaserve.tables.reader import open_table  # pyarrow loads with the first file, not at start-up

    predictor = predictor_for(catalog, options)
    model = predictor.model
    wanted = Wanted(
        numbers=model.columns("number"),
        categories=model.columns("text"),
        na_values=(*(options.na_values or ()), *model.encoder.na.words),
        ids=True,
        id_column=options.id_column,
        renames=options.columns or {},
        layout=model.layout,
        target=model.target,
        classes=(*model.classes, *model.levels),
        encoding=options.encoding,
    )
    positions = {column.name: at for at, column in enumerate(wanted.numbers)}
    na, tallies = NaValues(options.na_values or ()), []

    def encode(classifier: Classifier, block: Block) -> Floats:
        return classifier.encoder.of_block(block, positions, na)

    def score(encoded: Encoded) -> ScoredBlock:
        scored = score_block(predictor, encoded.block, encoded.rows[0], encoded.unmeasured[0])
        if tallied:
            tallies.append(tally(model, scored.x, scored.predictions.classes, scored.predictions.atypical))
        return scored

    with open_table(source, wanted, resources.limits, resources.threads) as table:
        blocks = score_table(table, [model], encode, score, resources.limits)
        answer = answer_blocks(predictor, blocks, options, resources.limits)
    return replace(answer, notes=[*table.notes, *(answer.notes or ())], tallies=tallies)


class ScoredBlock(NamedTuple):
    block: Block
    x: Floats
    scored: Scored
    predictions: Predictions


def score_block(
    predictor: Predictor, block: Block, x: Floats, unmeasured: Collection[str] = ()
) -> ScoredBlock:
    with naming_lines(block):
        scored = predictor.model.score(x, predictor.priors, unmeasured, is_part=True)
        return ScoredBlock(block, x, scored, predictor.conclude(x, scored))


def answer_blocks(
    predictor: Predictor, blocks: Iterable[ScoredBlock], options: PredictOptions, limits: Limits
) -> Answer:
    """For the rows of one table, which is also judged as a whole."""
    parts, rows, incomplete, atypical, id_bytes = [], 0, 0, 0, 0
    screening, unmeasured = Screening(predictor.model), Skipped()
    for block, x, scored, predictions in blocks:
        parts.append(Part(predictions, block.ids))
        measured = None
        if scored.scores.has_gaps:
            measured = scored.scores.observed > 0
            unmeasured.add(block, ~measured)
            incomplete += predictions.incomplete_rows()
        screening.add(x, scored, measured)
        rows, atypical = rows + len(x), atypical + int(np.count_nonzero(predictions.atypical))
        id_bytes += 0 if block.ids is None else block.ids.nbytes
        check_answer_size(rows, predictor.numbers_per_row + id_bytes // (8 * rows or 1), limits)
    notes = unmeasured.note("had no feature at all, and so no prediction")
    notes += screening.check(bool(options.allow_atypical))
    skipped = unmeasured.rows
    account = Rows(used=rows - skipped, incomplete=incomplete - skipped, skipped=skipped, atypical=atypical)
    return Answer(predictor, parts, account, notes)
