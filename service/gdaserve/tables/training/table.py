"""A training file as one matrix and its labels, with an account of the rows and columns not used."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import FitError, InputError, Remedy
from gdaserve.limits import Limits
from gdaserve.phrases import count, names, quote, series
from gdaserve.tables.blocks import map_pieces
from gdaserve.tables.matching.by_position import ID
from gdaserve.tables.matching.heading import Heading
from gdaserve.tables.names import is_index_name
from gdaserve.tables.opening import open_format
from gdaserve.tables.plan import Piece
from gdaserve.tables.spellings import could_be_ids
from gdaserve.tables.text_columns import read_labels
from gdaserve.tables.training.class_codes import ClassCollector
from gdaserve.tables.training.gathering import Gathered, plan_for
from gdaserve.tables.training.selection import excluded, left_out_by_content, left_out_by_name
from gdaserve.tables.undecoded import check_names
from gdaserve.tables.wanted import Column, Source, Texts, Wanted

_NO_AMOUNTS = ("text", "id", "index")  # a point or a comma in such a column is no decimal mark


@dataclass(frozen=True)
class TrainingTable:
    """`x` holds the rows that have a label and every feature, and `y` their indexes into `classes`."""

    features: list[str]
    target: str
    x: Floats
    y: Ints
    classes: list[str]
    layout: tuple[str, ...]
    left_out: dict[str, str]
    unlabelled: int
    incomplete: int
    notes: list[str]


def read_training(
    source: Source,
    *,
    target: Column,
    features: Sequence[Column] | None,
    exclude: Sequence[str],
    label_aliases: Mapping[str, Sequence[str]],
    limits: Limits,
    threads: int,
    progress: Callable[[str], None],
    encoding: str | None = None,
) -> TrainingTable:
    """Read `features`, or if that is None the columns that are measurements."""
    asked, is_choosing = tuple(features or ()), features is None
    _check_feature_count(len(asked), limits)
    with ExitStack() as stack:
        table = open_format(source, Wanted(asked, (target,), encoding=encoding), limits, stack)
        label_at, read = table.found[target.name], [table.found[column.name] for column in asked]
        reasons = excluded(table, exclude, [target, *asked])  # why a column is left out, by position
        if is_choosing:
            reasons = left_out_by_name(table) | reasons
            read = [at for at in range(len(table.columns)) if at != label_at and at not in reasons]

        def work(piece: Piece) -> tuple[Piece, Texts, Flags]:
            return piece, read_labels(table, piece, label_at), np.isnan(piece.numbers)

        plan, stored = plan_for(table, label_at, read, list(label_aliases), lenient=is_choosing)
        classes = ClassCollector(target.name, label_aliases, limits.max_classes)
        data = Gathered(
            map_pieces(table, plan, work, limits, threads, stack), plan, stored, classes, progress
        )

    if not data.labelled.any():
        raise _no_values([table.columns[label_at]])
    if is_choosing:
        reasons |= left_out_by_content(table, data)
    elif empty := [table.columns[at] for at in read if not data.filled[at]]:
        raise _no_values(empty)
    table.notes += data.numerals.check_marks([at for at, why in reasons.items() if why in _NO_AMOUNTS])
    used = data.complete(reasons)
    if is_choosing and used.sum() > 1 and not used.all():
        # Dropping rows can leave a column with one value. Its own gaps then cost no rows.
        reasons = dict.fromkeys(data.constant(used), "constant") | reasons
        used = data.complete(reasons)
    return _assembled(table, data, target.name, reasons, used, limits)


def _assembled(
    table: Heading, data: Gathered, target: str, reasons: Mapping[int, str], used: Flags, limits: Limits
) -> TrainingTable:
    check_names(name for at, name in enumerate(table.raw_names) if at not in reasons and at in data.filled)
    left_out = {
        table.columns[at] or f"column {at + 1}": why
        for at, why in sorted(reasons.items())
        if table.columns[at] or why != "empty"
    }
    kept = [at for at in data.stored if at not in reasons]
    final = {at: name for name, at in table.found.items()}
    features = [final.get(at, table.columns[at]) for at in kept]
    _check_features(features, target, left_out, limits)

    gappiest = partial(_gappiest, table, data, kept)
    _check_rows(data, used, gappiest)
    notes = [*table.notes, *_row_notes(data, used, gappiest, table.unit), *data.classes.notes()]
    if not table.has_header and reasons.get(0) == "id":
        notes.append("Column 1 looks like an id. If it is a measurement, list it in the setting 'features'.")
    classes, y = data.classes.finish(data.codes[used])
    x = data.matrix.take(used, [data.stored[at] for at in kept])
    layout, labelled = _layout(table, final, reasons), int(data.labelled.sum())
    unlabelled, incomplete = len(used) - labelled, labelled - len(y)
    return TrainingTable(features, target, x, y, classes, layout, left_out, unlabelled, incomplete, notes)


def _gappiest(table: Heading, data: Gathered, kept: Sequence[int], rows: Flags) -> str:
    gaps = dict(zip(data.stored, data.matrix.gaps(rows).tolist(), strict=True))
    worst = sorted(filter(gaps.get, kept), key=lambda at: -gaps[at])
    return series([f"{quote(table.columns[at])} ({gaps[at]:,})" for at in worst])


def _check_rows(data: Gathered, used: Flags, gappiest: Callable[[Flags], str]) -> None:
    incomplete = data.labelled & ~used
    if not used.any():
        raise FitError(
            f"No row has a label and every feature. The gaps are in {gappiest(incomplete)}.",
            Remedy("leave out some of those columns with {}", "exclude"),
        )
    if incomplete.any() and len(lost := np.setdiff1d(data.codes[incomplete], data.codes[used])):
        raise FitError(
            f"Every row labelled {names([data.classes.name(code) for code in lost])} lacks a feature, so the "
            f"model would lose that class. The gaps are in {gappiest(np.isin(data.codes, lost))}.",
            "fill them in",
            Remedy("leave those columns out with {}", "exclude"),
            "remove those rows",
        )


def _row_notes(data: Gathered, used: Flags, gappiest: Callable[[Flags], str], unit: str) -> Iterator[str]:
    def left_out(rows: Flags, why: str) -> str:
        total = int(rows.sum())
        shown = series([f"{line:,}" for line in data.lines[rows][:5].tolist()], total=total)
        return f"Left out {count(total, 'row')} with {why}: {unit}{'s' * (total > 1)} {shown}."

    if not data.labelled.all():
        missing = sorted(data.classes.missing)
        spelled = f" Taken as no label: {names(missing)}." if missing else ""
        yield left_out(~data.labelled, "no label") + spelled
    if (incomplete := data.labelled & ~used).any():
        yield (
            f"{left_out(incomplete, 'a missing value')} Most gaps are in {gappiest(incomplete)}; "
            "the setting 'exclude' leaves out a column instead of its rows."
        )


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


def _check_features(
    features: Sequence[str], target: str, left_out: Mapping[str, str], limits: Limits
) -> None:
    _check_feature_count(len(features), limits)
    if not features:
        why = series([f"{quote(name)} ({reason})" for name, reason in left_out.items()])
        raise FitError(
            f"The file has no column of measurements{', only ' + why if why else ''}.",
            "add numeric columns",
            Remedy("name the ones to use with {}", "features"),
        )
    if twice := [name for name, times in Counter([*features, target]).items() if times > 1]:
        raise FitError(
            f"The file has more than one column named {names(twice)}.", "rename or remove the others"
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
