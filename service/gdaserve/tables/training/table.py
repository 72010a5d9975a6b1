"""A training file as one matrix and its labels, with an account of the rows and columns not used."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import FitError, InputError, Remedy
from gdaserve.gaussian.dataset import Dependence
from gdaserve.limits import Limits
from gdaserve.phrases import count, names, quote, series
from gdaserve.tables.blocks import map_pieces
from gdaserve.tables.matching.by_position import ID
from gdaserve.tables.matching.heading import Heading
from gdaserve.tables.names import is_index_name
from gdaserve.tables.opening import open_format
from gdaserve.tables.spellings import could_be_ids
from gdaserve.tables.training.categories import RARE, Category, Levels
from gdaserve.tables.training.class_codes import ClassCollector
from gdaserve.tables.training.gathering import Gathered, LateText
from gdaserve.tables.training.selection import Roles, Selection
from gdaserve.tables.training.subjects import SubjectIds, find_dependence
from gdaserve.tables.undecoded import check_names
from gdaserve.tables.wanted import NO_GROUP, Column, Source, Wanted

_NO_AMOUNTS = ("id", "index")  # a point or a comma in such a column is no decimal mark


@dataclass(frozen=True)
class TrainingTable:
    """`x` holds the rows that have a label and something measured, and `y` their indexes into `classes`.

    A text feature has `levels`, and its position among them in `x`. `incomplete` flags the rows with gaps.
    The user has `vouched` for some features, which no guard may refuse.
    """

    features: list[str]
    levels: dict[str, Levels]
    vouched: list[str]
    target: str
    x: Floats
    y: Ints
    lines: Ints
    classes: list[str]
    dependence: Dependence
    subject_ids: SubjectIds | None
    layout: tuple[str, ...]
    left_out: dict[str, str]
    skipped: int
    incomplete: Flags
    notes: list[str]


def read_training(
    opened: Callable[[], AbstractContextManager[Source]],
    roles: Roles,
    limits: Limits,
    threads: int,
    progress: Callable[[str], None],
) -> TrainingTable:
    """The table is `opened` again if a column turns out to be text after its first rows."""
    _check_feature_count(len(roles.features or ()), limits)
    late_text: set[int] = set()
    while True:
        try:
            with opened() as source:
                return _read(source, roles, late_text, limits, threads, progress)
        except LateText as late:
            late_text.update(late.positions)


def _read(
    source: Source,
    roles: Roles,
    late_text: Collection[int],
    limits: Limits,
    threads: int,
    progress: Callable[[str], None],
) -> TrainingTable:
    named = [name for name in (None if roles.group == NO_GROUP else roles.group, roles.time) if name]
    features = [column.name for column in roles.features or ()]
    wanted = Wanted(
        tuple(roles.features or ()),
        (roles.target,),
        encoding=roles.encoding,
        categories=tuple(Column(name, required=False) for name in named if name not in features),
        is_typed=False,
    )
    with ExitStack() as stack:
        table = open_format(source, wanted, limits, stack)
        chosen = Selection(table, roles, late_text)
        classes = ClassCollector(roles.target.name, roles.label_aliases, limits.max_classes, chosen.na)
        data = Gathered(
            table, chosen.label_at, chosen.read, chosen.text_columns, chosen.ids, classes, chosen.na
        )
        data.gather(map_pieces(table, data.plan, data.parse, limits, threads, stack), progress)
    if not data.labelled.any():
        raise _no_values([table.columns[chosen.label_at]])
    categories = chosen.judge(data)
    table.notes += data.numerals.check_marks([at for at, why in chosen.reasons.items() if why in _NO_AMOUNTS])
    return _assembled(table, data, roles, chosen, categories, limits)


def _assembled(
    table: Heading,
    data: Gathered,
    roles: Roles,
    chosen: Selection,
    categories: Mapping[int, Category],
    limits: Limits,
) -> TrainingTable:
    final = {at: name for name, at in table.found.items()}
    name_of = {at: final.get(at, table.columns[at]) for at in chosen.read}
    used, measured = _rows(table, data, chosen, limits)
    candidates = len(chosen.kept)
    dependence, subject_ids, dependence_notes = find_dependence(table, data, chosen, used)
    levels = {}
    for at, category in categories.items():
        if isinstance(pooled := category.pooled(used, dependence.subjects), str):
            chosen.reasons[at] = pooled
        else:
            levels[name_of[at]], data.matrix.column(data.stored[at])[:] = pooled
            data.filled[at] = int(np.count_nonzero(~np.isnan(pooled[1])))
    if len(chosen.kept) < candidates or any(each.pool == "missing" for each in levels.values()):
        before, (used, measured) = used, _rows(table, data, chosen, limits)
        dependence = dependence.take(used[before])

    kept, features = chosen.kept, [name_of[at] for at in chosen.kept]
    check_names(table.raw_names[at] for at in kept if at < len(table.raw_names))
    _check_feature_count(len(features) + sum(len(each.names) - 2 for each in levels.values()), limits)
    if twice := [name for name, times in Counter([*features, roles.target.name]).items() if times > 1]:
        raise FitError(
            f"The file has more than one column named {names(twice)}.", "rename or remove the others"
        )
    incomplete = (measured < len(kept))[used]
    notes = [
        *table.notes,
        *_row_notes(table, data, used),
        *data.classes.notes(),
        *dependence_notes,
    ]
    if pooled_in := [name for name, each in levels.items() if each.pool]:
        notes.append(f"Values that fewer than {RARE} cases have are pooled, in {names(pooled_in, 20)}.")
    if not table.has_header and chosen.reasons.get(0) == "id":
        notes.append("Column 1 looks like an id. If it is a measurement, list it in the setting 'keep'.")
    classes, y = data.classes.finish(data.codes[used])
    x = data.matrix.take(used, data.columns(kept))
    return TrainingTable(
        features=features,
        levels=levels,
        vouched=[name_of[at] for at in chosen.vouched],
        target=roles.target.name,
        x=x,
        y=y,
        lines=data.lines[used],
        classes=classes,
        dependence=dependence,
        subject_ids=subject_ids,
        layout=_layout(table, final, chosen.reasons),
        left_out=_left_out(table, chosen.reasons),
        skipped=len(used) - len(y),
        incomplete=incomplete,
        notes=notes + _gaps_note(x, incomplete, features),
    )


def _left_out(table: Heading, reasons: Mapping[int, str]) -> dict[str, str]:
    return {
        table.columns[at] or f"column {at + 1}": why
        for at, why in sorted(reasons.items())
        if table.columns[at] or why != "empty"
    }


def _rows(table: Heading, data: Gathered, chosen: Selection, limits: Limits) -> tuple[Flags, Ints]:
    """The rows to fit on, and how many features each row has. Refuses what leaves nothing to fit."""
    for at in chosen.vouched.intersection(chosen.reasons):
        if (why := chosen.reasons[at]) == "empty":
            raise _no_values([table.columns[at]])
        remedies = [Remedy("if they are categories, name it with {}", "categorical")] * (why == "dates")
        raise FitError(
            f"The column {quote(table.columns[at])} cannot be a feature: {why}.", "leave it out", *remedies
        )
    _check_feature_count(len(kept := chosen.kept), limits)
    if not kept:
        why = series(
            [f"{quote(name)} ({reason})" for name, reason in _left_out(table, chosen.reasons).items()]
        )
        raise FitError(
            f"The file has no column of measurements{', only ' + why if why else ''}.",
            "add columns of numbers or categories",
            Remedy("name the ones to use with {}", "features"),
        )
    if all(data.filled[at] == len(data.codes) for at in kept):
        return data.labelled, np.full(len(data.codes), len(kept))
    measured = data.matrix.measured(data.columns(kept))
    used = data.labelled & (measured > 0)
    if len(
        lost := np.setdiff1d(data.codes[data.labelled & ~used], np.flatnonzero(np.bincount(data.codes[used])))
    ):
        raise FitError(
            f"No row labelled {names([data.classes.name(code) for code in lost])} has anything measured, so "
            "the model would lose that class.",
            "fill them in",
            "remove those rows",
        )
    return used, measured


def _row_notes(table: Heading, data: Gathered, used: Flags) -> Iterator[str]:
    def left_out(rows: Flags, why: str) -> str:
        total = int(rows.sum())
        shown = series([f"{line:,}" for line in data.lines[rows][:5].tolist()], total=total)
        return f"Left out {count(total, 'row')} with {why}: {table.unit}{'s' * (total > 1)} {shown}."

    if not data.labelled.all():
        missing = sorted(data.classes.missing)
        spelled = f" Taken as no label: {names(missing)}." if missing else ""
        yield left_out(~data.labelled, "no label") + spelled
    if (unmeasured := data.labelled & ~used).any():
        yield left_out(unmeasured, "nothing measured")


def _gaps_note(x: Floats, incomplete: Flags, features: Sequence[str]) -> list[str]:
    if not len(rows := np.flatnonzero(incomplete)):
        return []
    gaps = np.isnan(x[rows[:: 1 + len(rows) // 10_000]]).sum(axis=0)
    worst = [features[at] for at in np.argsort(-gaps, kind="stable").tolist() if gaps[at]]
    return [
        f"{count(len(rows), 'row')} with missing values went into the fit. Most gaps are in {names(worst)}."
    ]


def _no_values(columns: Sequence[str]) -> InputError:
    return InputError(
        f"The file has no value at all under {names(columns)}.", "fill in the values that were measured"
    )


def _check_feature_count(features: int, limits: Limits) -> None:
    if features > limits.max_features:
        raise FitError(
            f"A model can have {limits.max_features:,} features, and this one would have {features:,}.",
            Remedy("choose among them with {}", "features"),
            Remedy("with {}", "exclude"),
        )


def _layout(heading: Heading, final: Mapping[int, str], reasons: Mapping[int, str]) -> tuple[str, ...]:
    layout = [final.get(at, name) for at, name in enumerate(heading.columns)]
    if heading.has_header:
        return tuple(
            name
            for at, name in enumerate(layout)
            if at in final or not (is_index_name(name) or reasons.get(at) == "index")
        )
    is_unused = 0 not in final and (reasons.get(0) == "excluded" or len(final) > 1)
    if reasons.get(0) == "id" or (is_unused and could_be_ids(heading.first_cells(0), 0.8)):
        layout[0] = ID  # so that later files may come with it or without
    while reasons.get(len(layout) - 1) == "empty":
        layout.pop()
    return tuple(layout)
