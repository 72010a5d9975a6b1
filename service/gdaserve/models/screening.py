"""Checks on a file as a whole: is it like the training data, and how much of it is training data?"""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import AtypicalError, InputError, Remedy
from gdaserve.limits import Limits
from gdaserve.models.accounting import check_answer_size
from gdaserve.models.model import Classifier, OutOfRangeError, Scored
from gdaserve.models.overlap import hashes_of
from gdaserve.phrases import count, names, quote, series
from gdaserve.tables.wanted import Block

if TYPE_CHECKING:
    from gdaserve.tables.reader import Table

Result = TypeVar("Result")

SAMPLE_ROWS, HASHED_ROWS = 2000, 60_000
SAME_MEAN = 1e-6  # in standard deviations
USUALLY_ATYPICAL = 0.02  # at most
GAP_MARGIN = 0.2  # by which a file's share of gaps may lie outside those of the classes, besides chance


@contextmanager
def naming_lines(block: Block) -> Iterator[None]:
    """While the rows of `block` are scored, a row that is out of range is called by its line."""
    try:
        yield
    except OutOfRangeError as error:
        (line,) = block.lines([error.row])
        raise InputError(
            f"Line {line}: {error.cause}", *error.remedies, place=error.place._replace(line=line)
        ) from None


class Encoded(NamedTuple):
    """A block, with its rows as each model takes them and the features that each finds not measured."""

    block: Block
    rows: list[Floats]
    unmeasured: Sequence[Collection[str]]


def score_table(
    table: "Table",
    classifiers: Sequence[Classifier],
    encode: Callable[[Classifier, Block], Floats],
    score: Callable[[Encoded], Result],
    limits: Limits,
) -> Iterator[Result]:
    """`score` each block of the table, in order.

    A gap may be evidence, but a column that is empty in the whole table was simply not measured. So blocks
    wait, for as long as such a column has shown no value.
    """

    def first_pass(block: Block) -> tuple[Encoded, set[str]] | list[Result]:
        encoded = Encoded(block, [encode(each, block) for each in classifiers], [()] * len(classifiers))
        empty = {
            classifier.features[at]
            for classifier, x in zip(classifiers, encoded.rows, strict=True)
            for at in classifier.encoder.informative_gaps
            if np.isnan(x[:, at]).all()
        }
        return (encoded, empty) if empty else [score(encoded)]

    waiting: deque[Encoded] = deque()
    empty, rows = {name for each in classifiers for name in each.features}, 0
    for outcome in table.map(first_pass):
        if isinstance(outcome, tuple):
            waiting.append(outcome[0])
            empty, rows = empty & outcome[1], rows + len(outcome[0].block.numbers)
            if empty:
                check_answer_size(rows, sum(len(each.features) for each in classifiers), limits)
                continue
        empty = set()
        while waiting:
            yield score(waiting.popleft())
        yield from outcome if isinstance(outcome, list) else ()
    while waiting:
        yield score(
            waiting.popleft()._replace(unmeasured=[each.unmeasured(empty, rows) for each in classifiers])
        )


class _Sample:
    """Evenly spaced rows of a stream, whatever its length and however it is cut into blocks."""

    def __init__(self, most: int, keep: Callable[[Floats], np.ndarray] = np.asarray) -> None:
        """It holds what `keep` makes of at `most` so many rows."""
        self.rows: np.ndarray = np.empty(0)
        self.seen = 0
        self._most, self._keep, self._step = most, keep, 1

    def add(self, x: Floats) -> None:
        taken = self._keep(x[-self.seen % self._step :: self._step])
        self.rows = np.concatenate([self.rows, taken]) if self.seen else taken
        self.seen += len(x)
        while len(self.rows) > self._most:
            self.rows, self._step = self.rows[::3], 3 * self._step  # not 2: files often alternate


class Screening:
    """Follows the rows that one model scores, block after block."""

    def __init__(self, classifier: Classifier, *, is_labelled: bool = False) -> None:
        self._classifier = classifier
        width = len(classifier.features)
        self._all, self._atypical = _Sample(SAMPLE_ROWS), _Sample(SAMPLE_ROWS)
        self._hashes = _Sample(HASHED_ROWS, hashes_of) if is_labelled and classifier.sketch else None
        self._sums = np.zeros(width)
        self._gaps, self._pooled = np.zeros(width, np.int64), np.zeros(width, np.int64)

    def add(self, x: Floats, scored: Scored, counted: Flags | None) -> None:
        """Without `counted`, all rows count."""
        rows, atypical = x, scored.atypical
        if counted is not None and not counted.all():
            rows, atypical = x[counted], atypical[counted]
        self._all.add(rows)
        if self._hashes:
            self._hashes.add(rows)
        if np.count_nonzero(atypical):
            self._atypical.add(rows[atypical])
        if scored.scores.has_gaps:
            self._gaps += (gaps := np.isnan(rows)).sum(axis=0)
            rows = np.where(gaps, 0, rows)
        self._sums += np.einsum("ij->j", rows)
        if (pooled := self._classifier.encoder.pooled(rows)) is not None:
            self._pooled += pooled.sum(axis=0)

    def check(self, allow_atypical: bool, is_private: bool = False) -> list[str]:
        """Refuse a file with a column off scale, or in which most rows fit no class. Gives notes."""
        classifier, rows, atypical = self._classifier, self._all.seen, self._atypical.seen
        if not rows:
            return []
        model = f"the model {quote(classifier.name)}"
        notes = classifier.encoder.pooled_note(self._pooled.tolist()) if classifier.encoder.has_pools else []
        unmeasured = self._unmeasured()
        if empty := [name for name in self._empty() if name in unmeasured]:
            notes.append(f"The file has no value at all under {names(empty, 20)}, so {model} did without.")
        if empty := [name for name in self._empty() if name not in unmeasured]:
            notes.append(f"No row has a value under {names(empty, 20)}, which {model} takes as evidence.")

        trained_on = math.inf if classifier.counts is None else sum(classifier.counts.tolist())
        off_scale = classifier.fit.ranges.off_scale(self._all.rows, trained_on)
        # The spreads of a partial model are stand-ins.
        off = [] if classifier.is_partial else off_scale.nonzero()[0].tolist()
        values = {at: self._all.rows[:, at] for at in off if at not in classifier.encoder.texts}
        values |= {at: self._all.rows[:, at] for at in self._unusual_gaps(unmeasured)}
        # A single row is a case and not a file: its answer is flagged, as in JSON.
        refused = rows > 1 and (bool(values) or 2 * atypical > rows)
        usual, where = USUALLY_ATYPICAL * rows, ""
        if values and 2 * atypical <= rows:
            finding = f"The file has {count(len(values), 'column')} off the scale of {model}."
        elif refused or atypical > 1 + 1.5 * usual + 3 * math.sqrt(usual):
            finding = f"{atypical:,} of {count(rows, 'row')} fit no class of {model}."
            where = "" if values else " in those rows"
            values = values or self._values_at_fault()
        else:
            return notes
        features = [classifier.features[at] for at in values]
        refused = refused and not allow_atypical
        described = [self._describe(*pair) for pair in list(values.items())[:5]]
        if is_private and not refused:  # the median of a few rows is one row's value
            described = list(map(quote, features[:5]))
        finding += f" Furthest off{where}: {series(described, total=len(values))}."
        if not refused:
            return [*notes, finding]
        raise AtypicalError(
            finding,
            "check the units, that values are not standardised, and that each name is on the right column",
            Remedy("if the rows are an unusual subgroup, go on with {}", "allow_atypical", "true"),
            features=features,
        )

    def _unusual_gaps(self, unmeasured: Collection[str]) -> Iterator[int]:
        """The columns whose gaps are evidence, and are more or fewer than any mix of the classes has."""
        rows = self._all.seen
        margin = GAP_MARGIN + 1.5 / math.sqrt(rows)  # three standard errors, at most
        for at in self._classifier.encoder.informative_gaps:
            feature, share = self._classifier.inputs[at], self._gaps[at] / rows
            is_usual = min(feature.gap_shares) - margin < share < max(feature.gap_shares) + margin
            if not is_usual and feature.name not in unmeasured:
                yield at

    def _empty(self) -> list[str]:
        return [self._classifier.features[at] for at in np.flatnonzero(self._gaps == self._all.seen)]

    def _unmeasured(self) -> set[str]:
        empty = set(self._empty())
        return self._classifier.unmeasured(empty, self._all.seen) if empty else empty

    def _values_at_fault(self) -> dict[int, Floats]:
        """By column, for the columns that account for most of the atypical rows, the worst first."""
        x = self._atypical.rows
        scored = self._classifier.score(x, self._classifier.priors, self._unmeasured())
        at_fault = self._classifier.at_fault(x, scored, np.ones(len(x), bool))
        rows = at_fault.sum(axis=0)
        worst_first = np.argsort(-rows, kind="stable").tolist()
        return {at: x[at_fault[:, at], at] for at in worst_first if 4 * rows[at] > rows.max()}

    def _describe(self, column: int, values: Floats) -> str:
        fit, feature = self._classifier.fit, self._classifier.inputs[column]
        if column in self._unusual_gaps(self._unmeasured()):
            share, shares = self._gaps[column] / self._all.seen, feature.gap_shares
            return (
                f"{quote(feature.name)} is missing in {share:.0%} of the rows, which counts as evidence "
                f"({min(shares):.0%} to {max(shares):.0%} of a class in training)"
            )
        if feature.levels:
            return f"{quote(feature.name)} has values that are unusual in training"
        low, typical, high = np.nanpercentile(values, [25, 50, 75])
        # Standardised values have a harmless median, and are off by their range.
        usual = f"half within {low:.3g} to {high:.3g}; " if high - low > 4 * fit.spreads[column] else ""
        digits = 4 + math.floor(math.log10(1 + abs(fit.ranges.medians[column]) / fit.spreads[column]))
        trained = "in training" if fit.ranges.fences is not None else "on average in training"
        return (
            f"{quote(self._classifier.features[column])} is typically {typical:.{digits}g} "
            f"({usual}{fit.ranges.medians[column]:.{digits}g} {trained})"
        )

    def overlap(self, counts: Ints) -> float | None:
        """The share of the rows that the model was fitted on, if that is clearly above 0."""
        if self._is_training_data(counts):
            return 1.0
        sketch = self._classifier.sketch
        return sketch.overlap(self._hashes.rows) if sketch and self._hashes else None

    def _is_training_data(self, counts: Ints) -> bool:
        """Judged from the row counts and the means, which even a model with no sketch has."""
        classifier, means = self._classifier, self._sums / np.maximum(self._all.seen - self._gaps, 1)
        is_same = (classifier.remoteness(means) < SAME_MEAN) | (self._pooled > 0)
        return bool(
            classifier.counts is not None
            and self._all.seen == classifier.counts.sum()
            and (counts >= classifier.counts).all()
            and is_same.all()
        )
