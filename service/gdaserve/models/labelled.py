"""A labelled file, scored block by block. /evaluate, /roc and a model's test file all take this road."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import InputError
from gdaserve.models.accounting import Resources, Rows, Skipped, check_answer_size
from gdaserve.models.groupings import Subgroup, Subgroups, Subjects
from gdaserve.models.guards import refuse_codes
from gdaserve.models.model import Classifier, Scored
from gdaserve.models.screening import Encoded, Screening, naming_lines, score_table
from gdaserve.models.vocabulary import Vocabulary
from gdaserve.phrases import count, quote
from gdaserve.tables.labels import LabelMatcher, NaValues
from gdaserve.tables.wanted import Block, Column, Source, Wanted


class Scorer(NamedTuple):
    classifier: Classifier
    priors: Floats


@dataclass(frozen=True, kw_only=True)
class Request:
    """What to read. The scorers all have the same classes.

    The `reference_model` supplies aliases, and the layout of a file with no header.
    """

    target: Column
    reference_model: Classifier | None
    scorers: Sequence[Scorer] = ()
    scores: Sequence[Column] = ()
    predicted: Column | None = None
    renames: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    allow_atypical: bool = False
    is_private: bool = False  # the notes will be shown to others than the file's owner
    encoding: str | None = None
    na_values: Sequence[str] = ()
    keep: Sequence[str] = ()  # scores whose far values are no codes
    by: str | None = None
    group: str | None = None


class Labels(NamedTuple):
    """A column of labels: `numbers` index the vocabulary."""

    vocabulary: Vocabulary
    numbers: Ints

    def classify(self, matcher: LabelMatcher, classes: Sequence[str]) -> Ints:
        return self.vocabulary.classify(matcher, classes)[self.numbers]


@dataclass(frozen=True)
class Labelled:
    """The used rows. `actual` is each row's class when there are scorers, and empty otherwise."""

    labels: list[Labels]
    actual: Ints
    log_odds: list[Floats]
    scores: list[Floats]
    rows: Rows
    notes: list[str]
    subgroups: dict[str, Subgroup]
    subjects: Ints | None
    overlaps: dict[str, float]  # by model: the share of the rows that it was fitted on, if any


class _Part(NamedTuple):
    block: Block
    usable: Flags
    incomplete: Flags
    atypical: Flags
    values: list[Floats]
    scored: list[tuple[Floats, Scored, Flags]]


def read_labelled(source: Source, request: Request, resources: Resources) -> Labelled:
    from gdaserve.tables.reader import open_table  # pyarrow loads with the first file, not at start-up

    reading = _Reading(request, resources)
    with open_table(source, reading.wanted, resources.limits, resources.threads) as table:
        classifiers = [scorer.classifier for scorer in request.scorers]
        for part in score_table(table, classifiers, reading.encode, reading.score, resources.limits):
            reading.keep(part)
        return reading.finish(table.notes)


def overlap_warning(model: str, share: float) -> str:
    which = "This file looks like" if share == 1 else f"About {share:.0%} of these rows are from"
    return (
        f"{which} the training data of {quote(model)}, so these figures flatter it. "
        "Judge it on other rows, or by cross-validation."
    )


class _Reading:
    def __init__(self, request: Request, resources: Resources) -> None:
        self._request = request
        self._limits = resources.limits
        classifiers = [scorer.classifier for scorer in request.scorers]
        asked = [*(column for each in classifiers for column in each.columns("number")), *request.scores]
        categories = {column.name: column for each in classifiers for column in each.columns("text")}
        self._request_na = NaValues(request.na_values)
        self._label_na = NaValues(
            [*request.na_values, *(code for each in classifiers for code in each.na_values)]
        )
        numbers = {column.name: column for column in reversed(asked)}
        self._position = {name: at for at, name in enumerate(dict.fromkeys(column.name for column in asked))}
        texts = (request.target, request.predicted) if request.predicted else (request.target,)
        for name in filter(None, (request.by, request.group)):
            if name not in [column.name for column in texts]:
                categories[name] = (
                    request.reference_model.aliases.column(name) if request.reference_model else Column(name)
                )
        self._subgroups = Subgroups(request.by, self._label_na) if request.by else None
        self._subjects = Subjects(request.group, self._request_na) if request.group else None
        self._classes = (
            classifiers[0].classes if classifiers else tuple(dict.fromkeys(request.labels.values()))
        )
        self.wanted = Wanted(
            numbers=tuple(numbers[name] for name in self._position),
            texts=texts,
            renames=request.renames,
            layout=request.reference_model.layout if request.reference_model else None,
            target=request.reference_model.target if request.reference_model else None,
            classes=(
                *self._classes,
                *request.labels,
                *(name for each in classifiers for name in each.levels),
            ),
            categories=tuple(categories.values()),
            na_values=(*request.na_values, *self._label_na.words),
            encoding=request.encoding,
        )
        aliases = classifiers[0].aliases.labels if classifiers else {}
        self._matcher = LabelMatcher(self._classes, aliases, request.labels)
        self._vocabularies = [Vocabulary(column.name, self._limits.max_classes) for column in texts]
        self._kept: list[list[np.ndarray]] = []
        self._screenings = [Screening(each, is_labelled=True) for each in classifiers]
        self._rows = Rows(used=0, incomplete=0, skipped=0, atypical=0)
        self._unlabelled, self._unmeasured = Skipped(), Skipped()

    def _is_missing(self, label: str) -> bool:
        return label in self._label_na and self._matcher.find(label) is None

    def encode(self, classifier: Classifier, block: Block) -> Floats:
        return classifier.encoder.of_block(block, self._position, self._request_na)

    def score(self, encoded: Encoded) -> _Part:
        """The heavy part, which runs on any thread."""
        block = encoded.block
        labelled = np.ones(len(block.numbers), bool)
        for texts in (block.texts[column.name] for column in self.wanted.texts):
            labelled &= np.array([not self._is_missing(label) for label in texts.values] + [False])[
                texts.codes
            ]
        usable, incomplete, atypical = labelled.copy(), np.zeros_like(labelled), np.zeros_like(labelled)
        values, by_model = [], []
        for (classifier, priors), x, unmeasured in zip(self._request.scorers, *encoded[1:], strict=True):
            with naming_lines(block):
                scored = classifier.score(x, priors, unmeasured, is_part=True)
            measured = scored.scores.observed > 0
            usable &= measured
            incomplete |= scored.scores.observed < x.shape[1]
            atypical |= scored.atypical
            values.append(scored.log_odds)
            by_model.append((x, scored, labelled & measured))
        for column in self._request.scores:
            values.append(block.numbers[:, self._position[column.name]].copy())
            usable &= ~np.isnan(values[-1])
        return _Part(block, usable, incomplete, atypical, values, by_model)

    def keep(self, part: _Part) -> None:
        """Take from each block, in order, only what the answer needs."""
        numbers = [vocabulary.add(part.block, self._is_missing) for vocabulary in self._vocabularies]
        if self._request.scorers:  # an unknown label need not wait for the end of the file
            self._vocabularies[0].classify(self._matcher, self._classes)
        kept: list[np.ndarray] = [*numbers, *part.values]
        if not part.usable.all():
            unlabelled = np.min(numbers, axis=0) < 0
            self._unlabelled.add(part.block, unlabelled)
            self._unmeasured.add(part.block, ~part.usable & ~unlabelled)
            kept = [column[part.usable] for column in kept]
        self._kept.append(kept)
        if self._subgroups:
            self._subgroups.add(part.block, part.usable, part.incomplete, part.atypical)
        if self._subjects:
            self._subjects.add(part.block, part.usable)
        for screening, scored in zip(self._screenings, part.scored, strict=True):
            screening.add(*scored)
        self._rows["used"] += len(kept[0])
        self._rows["incomplete"] += int((part.incomplete & part.usable).sum())
        self._rows["atypical"] += int((part.atypical & part.usable).sum())
        width = len(self._request.scorers) * len(self._classes) + len(self._request.scores)
        check_answer_size(self._rows["used"], width, self._limits)

    def finish(self, table_notes: Sequence[str]) -> Labelled:
        request = self._request
        label = "label or no prediction" if request.predicted else "label"
        skips = [
            *self._unlabelled.note(f"skipped, with no {label}"),
            *self._unmeasured.note(f"skipped, with no {'score' if request.scores else 'feature at all'}"),
        ]
        self._rows["skipped"] = self._unlabelled.rows + self._unmeasured.rows
        if not self._rows["used"]:
            is_unlabelled = not (self._unmeasured.rows or request.predicted)
            facts: dict[str, Any] = {"missing": [request.target.name]} if is_unlabelled else {}
            raise InputError(" ".join(["No row can be used.", *skips]), "give rows that have both", **facts)
        notes = [*table_notes, *skips]
        if self._rows["incomplete"]:
            notes.append(
                f"{count(self._rows['incomplete'], 'row')} had missing values, and none was imputed."
            )

        columns = []
        while self._kept[0]:  # one column at a time, so that only one is ever held twice
            columns.append(np.concatenate([kept.pop(0) for kept in self._kept]))
        labels = [Labels(vocabulary, columns.pop(0)) for vocabulary in self._vocabularies]
        actual = (
            labels[0].classify(self._matcher, self._classes) if request.scorers else np.empty(0, np.int16)
        )
        counts = np.bincount(actual, minlength=len(self._classes))
        overlaps = {}
        for (classifier, _), screening in zip(request.scorers, self._screenings, strict=True):
            notes += screening.check(request.allow_atypical, request.is_private)
            if share := screening.overlap(counts):
                overlaps[classifier.name] = share
        notes[:0] = [overlap_warning(*each) for each in overlaps.items()]
        models = len(request.scorers)
        for score, values in zip(request.scores, columns[models:], strict=True):
            refuse_codes(values[:, None], [score.name], request.keep)
        subgroups = self._subgroups.finish(notes) if self._subgroups else {}
        subjects = self._subjects.finish(notes) if self._subjects else None
        return Labelled(
            labels,
            actual,
            columns[:models],
            columns[models:],
            self._rows,
            notes,
            subgroups,
            subjects,
            overlaps,
        )
