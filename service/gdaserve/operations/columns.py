"""Judging a column of scores or of predictions: with no model, the file has to supply the classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gdaserve.arrays import Ints
from gdaserve.errors import ColumnsError, InputError, LabelsError, Place, Remedy
from gdaserve.models.accounting import Resources
from gdaserve.models.catalog import Catalog
from gdaserve.models.class_names import ClassNames
from gdaserve.models.labelled import Labelled, Labels, Request, read_labelled
from gdaserve.models.model import Model
from gdaserve.operations.options import LabelOptions
from gdaserve.operations.typos import is_typo
from gdaserve.phrases import names, quote, shorten
from gdaserve.tables.labels import LabelMatcher, class_name, class_order, label_key
from gdaserve.tables.names import MOST_FACTS
from gdaserve.tables.wanted import Column, Source

_NO_TARGET = "the label column"


class Judged(NamedTuple):
    """`labels` has each row's actual class and, if a column of predictions was read, its predicted one."""

    file: Labelled
    target: str
    classes: Sequence[str]
    positive: int | None
    labels: list[Ints]


def column_of(name: str, reference_model: Model | None) -> Column:
    return reference_model.aliases.column(name) if reference_model else Column(name)


def read_columns(
    catalog: Catalog,
    source: Source,
    options: LabelOptions,
    resources: Resources,
    *,
    scores: Sequence[str] = (),
    predicted: str | None = None,
) -> Judged:
    options.refuse("priors", "allow_atypical", "version", when="without a model")
    reference_model = catalog.default
    target = options.target or (reference_model.target if reference_model else _NO_TARGET)
    if target == predicted or target in scores:
        raise InputError(
            f"{quote(target)} cannot be judged against itself.",
            Remedy("name another label column with {}", "target"),
        )
    request = Request(
        target=column_of(target, reference_model),
        reference_model=reference_model,
        scores=[column_of(score, reference_model) for score in scores],
        predicted=Column(predicted) if predicted else None,
        **options.reading(),
    )
    try:
        file = read_labelled(source, request, resources)
    except ColumnsError as error:
        if options.target or list(error.facts.get("missing", ())) != [target]:
            raise
        choices = names(error.facts.get("columns", ()), 40)
        error.cause = f"The file has the columns {choices}."
        error.remedies = [Remedy("name the label column with {}", "target")]
        raise

    classes, matcher = _classes(file.labels, options, reference_model)
    if len(classes) > resources.limits.max_classes:
        raise InputError(
            f"There are {len(classes):,} classes, and the limit is {resources.limits.max_classes:,} "
            "(max_classes).",
            *(Remedy("check that {} names a column of labels", option) for option in ("target", "predicted")),
        )
    positive = _positive(classes, options, reference_model)
    if positive is None and (scores or len(classes) <= 2):
        raise InputError(
            f"There is no class of interest among {names(classes, 20)}.",
            Remedy("name one with {}", "positive"),
        )
    if scores and positive is not None and len(classes) > 2:
        others = [name for at, name in enumerate(classes) if at != positive]
        if options.positive is None and reference_model and classes != reference_model.classes:
            raise LabelsError(
                f"Besides {quote(classes[positive])} there are the labels {names(others, 10)}.",
                Remedy("if some are other spellings of a class, map them with {}", "labels"),
                Remedy("if they are all negative, say so by giving {}", "positive"),
                labels=classes[:MOST_FACTS],
                classes=reference_model.classes,
            )
        file.notes.append(f"{quote(classes[positive])} is set against the rest: {names(others, 10)}.")
    if (
        positive is not None
        and len(classes) > 2
        and not (reference_model and classes == reference_model.classes)
    ):
        _check_spelling(classes, positive, options, reference_model)
    labels = [column.classify(matcher, classes) for column in file.labels]
    if predicted:
        _check_alike(classes, labels, options, file.labels)
    return Judged(file, target, classes, positive, labels)


def _classes(
    columns: Sequence[Labels], options: LabelOptions, reference_model: Model | None
) -> tuple[Sequence[str], LabelMatcher]:
    """The default model's classes if the actual labels are all among them, and otherwise the file's own."""
    mapping = options.labels or {}
    mapped = {label_key(label): name for label, name in mapping.items()}
    found = [
        [mapped.get(label_key(label), label) for label in column.vocabulary.labels] for column in columns
    ]
    labels = [*(label for column in found for label in column), *mapping.values()]
    known = LabelMatcher(
        reference_model.classes if reference_model else (),
        reference_model.aliases.labels if reference_model else {},
        {},
    )
    named = [*found[0], *mapping.values(), *filter(None, [options.positive])]
    if reference_model and all(known.find(label) is not None for label in named):
        return reference_model.classes, LabelMatcher(
            reference_model.classes, reference_model.aliases.labels, mapping
        )
    spellings: dict[str | int, list[str]] = {}
    for label in labels:
        spellings.setdefault(label_key(label) if (at := known.find(label)) is None else at, []).append(label)
    aliases = {
        class_name(alike): _spellings_of(alike[0], reference_model) if isinstance(key, int) else []
        for key, alike in spellings.items()
    }
    classes = class_order(aliases)
    return classes, LabelMatcher(classes, aliases, mapping)


def _spellings_of(label: str, reference_model: Model | None) -> list[str]:
    """The label, with the name and the aliases of the default model's class that it stands for."""
    known = reference_model and LabelMatcher(reference_model.classes, reference_model.aliases.labels, {})
    if not reference_model or not known or (at := known.find(label)) is None:
        return [label]
    aliases = [
        each
        for name, others in reference_model.aliases.labels.items()
        if known.find(name) == at
        for each in others
    ]
    return [label, reference_model.classes[at], *aliases]


def _positive(classes: Sequence[str], options: LabelOptions, reference_model: Model | None) -> int | None:
    aliases = {name: _spellings_of(name, reference_model) for name in classes}
    if options.positive is not None:
        return ClassNames(classes, aliases).index(options.positive, "positive")
    if reference_model is None or reference_model.positive is None:
        return None
    return LabelMatcher(classes, aliases, {}).find(reference_model.classes[reference_model.positive])


def _check_spelling(
    classes: Sequence[str], positive: int, options: LabelOptions, reference_model: Model | None
) -> None:
    """A typo in writing the positive label would count as negative."""
    declared = {label_key(name) for name in (options.labels or {}).values()}
    spellings = _spellings_of(classes[positive], reference_model)
    typos = [
        name
        for at, name in enumerate(classes)
        if at != positive
        and label_key(name) not in declared
        and len(_spellings_of(name, reference_model)) == 1
        and any(is_typo(name, spelling) for spelling in spellings)
    ]
    if typos:
        typo, meant = shorten(typos[0]), shorten(classes[positive])
        raise LabelsError(
            f"The file has {names(typos)}, which is nearly the positive label {quote(meant)}.",
            Remedy("correct it with {}", "labels", f"{typo}:{meant}"),
            Remedy("say that it is a class of its own with {}", "labels", f"{typo}:{typo}"),
            labels=classes[:MOST_FACTS],
            classes=[name for name in classes if name not in typos][:MOST_FACTS],
        )


def _check_alike(
    classes: Sequence[str], labels: Sequence[Ints], options: LabelOptions, columns: Sequence[Labels]
) -> None:
    """A class that is only predicted, beside one that never is, is likely one class spelled twice."""
    actual, predicted = (np.bincount(column, minlength=len(classes)) > 0 for column in labels)
    declared = {label_key(name) for name in (options.labels or {}).values()}
    strays = [
        classes[at]
        for at in np.flatnonzero(predicted & ~actual).tolist()
        if label_key(classes[at]) not in declared
    ]
    if strays and len(classes) > 2 and (actual & ~predicted).any():
        real = [classes[at] for at in np.flatnonzero(actual).tolist()]
        raise LabelsError(
            f"The column {quote(columns[1].vocabulary.column)} has {names(strays)}, but the actual classes "
            f"are {names(real, 10)}. A class of its own maps to itself.",
            Remedy("say which class each is with {}", "labels", f"{shorten(strays[0])}:CLASS"),
            place=Place(column=columns[1].vocabulary.column),
            labels=strays[:MOST_FACTS],
            classes=real,
        )
