"""A training file as one matrix and its labels, with an account of the rows and columns not used."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from gdaserve.arrays import Flags, Floats, Ints
from gdaserve.errors import FitError, InputError, Remedy
from gdaserve.limits import Limits
from gdaserve.phrases import count, names, quote, series
from gdaserve.stopping import checkpoint
from gdaserve.tables.cells import could_be_ids, is_number, is_text
from gdaserve.tables.classes import ClassCollector
from gdaserve.tables.formats import map_pieces, open_format
from gdaserve.tables.identifiers import identifies
from gdaserve.tables.matrix import GrowingMatrix
from gdaserve.tables.names import columns_error, is_id_name, is_index_name, match_names
from gdaserve.tables.numerals import Numerals
from gdaserve.tables.plan import Heading, Piece, Plan
from gdaserve.tables.positions import ID
from gdaserve.tables.summaries import naming_columns
from gdaserve.tables.texts import read_labels
from gdaserve.tables.undecoded import check_names, explaining_names
from gdaserve.tables.wanted import Column, Source, Texts, Wanted

_PROGRESS_ROWS = 250_000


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
    asked = tuple(features or ())
    _check_feature_count(len(asked), limits)
    notes: list[str] = []
    with ExitStack() as stack:
        table = open_format(source, Wanted(asked, (target,), encoding=encoding), limits, notes, stack)
        with explaining_names(table.heading.raw_names):
            reasons = dict.fromkeys(_excluded(table.heading, exclude), "excluded")
        heading, label_at = table.heading, table.heading.found[target.name]
        notes += heading.notes()
        _check_roles(heading, [target, *asked], reasons)
        if features is None:
            reasons = _by_name(heading, label_at) | reasons
            read = [at for at in range(len(heading.columns)) if at != label_at and at not in reasons]
        else:
            read = [heading.found[column.name] for column in asked]

        # A column that starts with text is never a feature: it ends up left out, or refused for that text.
        wordy = {at for at in read if features is None and any(map(is_text, heading.first_cells(at)))}
        bare = {at for at in read if heading.sample and not any(map(is_number, heading.first_cells(at)))}
        stored = [at for at in read if at not in wordy]
        numerals = Numerals(heading.columns, table.separator, table.unit, lenient=features is None)
        numerals.learn(heading.sample, stored)
        texts = [label_at, *naming_columns(heading, None, stored)]
        plan = Plan([*stored, *wordy], texts, numerals, frozenset(wordy | bare), list(label_aliases))

        def work(piece: Piece) -> tuple[Piece, Texts, Flags]:
            return piece, read_labels(table, piece, label_at), np.isnan(piece.numbers)

        matrix, collector = (
            GrowingMatrix(len(stored)),
            ClassCollector(target.name, label_aliases, limits.max_classes),
        )
        filled = np.zeros(len(plan.numbers), dtype=np.int64)
        code_parts, line_parts = [], []
        for piece, labels, missing in map_pieces(table, plan, work, limits, threads, stack):
            code_parts.append(collector.add(labels))
            line_parts.append(piece.lines)
            filled += len(missing) - (missing.sum(axis=0) if missing.any() else 0)
            before = matrix.append(piece.numbers[:, : len(stored)])
            if (before + len(missing)) // _PROGRESS_ROWS > before // _PROGRESS_ROWS:
                progress(f"Read {before + len(missing):,} rows")

    codes, lines = np.concatenate(code_parts), np.concatenate(line_parts)
    del code_parts, line_parts
    labelled = codes >= 0
    if not labelled.any():
        raise _no_values([heading.columns[label_at]])
    numbers = dict(zip(plan.numbers, filled.tolist(), strict=True))
    if features is None:
        reasons |= _by_content(heading, numerals, numbers, matrix, stored, labelled)
    elif empty := [heading.columns[at] for at in read if not numbers[at]]:
        raise _no_values(empty)
    notes += numerals.check_marks(
        ignored=[at for at, why in reasons.items() if why in ("text", "id", "index")]
    )

    def complete_rows() -> Flags:
        gappy = [index for index, at in enumerate(stored) if at not in reasons and numbers[at] < len(codes)]
        return labelled & matrix.complete(gappy)

    used = complete_rows()
    if features is None and used.sum() > 1 and not used.all():
        # Dropping rows can leave a column with one value. Its own gaps then cost no rows.
        flat = [stored[index] for index in matrix.constant(used)]
        reasons |= {at: "constant" for at in flat if at not in reasons}
        used = complete_rows()
    kept = [at for at in stored if at not in reasons]
    check_names(name for at, name in enumerate(heading.raw_names) if at not in reasons and at in numbers)
    left_out = {
        heading.columns[at] or f"column {at + 1}": why
        for at, why in sorted(reasons.items())
        if heading.columns[at] or why != "empty"
    }
    final = {heading.found[column.name]: column.name for column in (target, *asked)}
    feature_names = [final.get(at, heading.columns[at]) for at in kept]
    _check_features(feature_names, target.name, left_out, limits)

    def gappiest(rows: Flags) -> str:
        gaps = [
            (int(n), at) for n, at in zip(matrix.gaps(rows), stored, strict=True) if n and at not in reasons
        ]
        gaps.sort(key=lambda gap: -gap[0])
        return series([f"{quote(heading.columns[at])} ({n:,})" for n, at in gaps])

    incomplete = labelled & ~used
    if not used.any():
        raise FitError(
            f"No row has a label and every feature. The gaps are in {gappiest(incomplete)}.",
            Remedy("leave out some of those columns with {}", "exclude"),
        )
    if incomplete.any() and len(lost := np.setdiff1d(codes[incomplete], codes[used])):
        raise FitError(
            f"Every row labelled {names([collector.name(code) for code in lost])} lacks a feature, so the "
            f"model would lose that class. The gaps are in {gappiest(np.isin(codes, lost))}.",
            "fill them in",
            Remedy("leave those columns out with {}", "exclude"),
            "remove those rows",
        )

    def left_out_rows(rows: Flags, why: str) -> str:
        total = int(rows.sum())
        shown = series([f"{line:,}" for line in lines[rows][:5].tolist()], total=total)
        return f"Left out {count(total, 'row')} with {why}: {table.unit}{'s' * (total > 1)} {shown}."

    if not labelled.all():
        spelled = f" Taken as no label: {names(sorted(collector.missing))}." if collector.missing else ""
        notes.append(left_out_rows(~labelled, "no label") + spelled)
    if incomplete.any():
        notes.append(
            f"{left_out_rows(incomplete, 'a missing value')} Most gaps are in {gappiest(incomplete)}; "
            "the setting 'exclude' leaves out a column instead of its rows."
        )
    notes += collector.notes()
    if not heading.has_header and reasons.get(0) == "id":
        notes.append("Column 1 looks like an id. If it is a measurement, list it in the setting 'features'.")
    classes, y = collector.finish(codes[used])
    layout = _layout(heading, final, reasons)
    x = matrix.take(used, [index for index, at in enumerate(stored) if at not in reasons])
    return TrainingTable(
        feature_names,
        target.name,
        x,
        y,
        classes,
        layout,
        left_out,
        int((~labelled).sum()),
        int(incomplete.sum()),
        notes,
    )


def _no_values(columns: Sequence[str]) -> InputError:
    return InputError(
        f"The file has no value at all under {names(columns)}.", "fill in the values that were measured"
    )


def _excluded(heading: Heading, exclude: Sequence[str]) -> list[int]:
    repeated = {name for name in exclude if heading.columns.count(name) > 1}
    found = match_names(
        heading.columns, [Column(name, required=False) for name in exclude if name not in repeated]
    )
    if unknown := [name for name in exclude if name not in found and name not in repeated]:
        raise columns_error(
            f"The file has no column {names(unknown)} to exclude. "
            f"Its columns are {names(heading.columns, 12)}.",
            unknown,
            heading.columns,
        )
    return [*found.values(), *(at for at, name in enumerate(heading.columns) if name in repeated)]


def _check_roles(heading: Heading, needed: Sequence[Column], excluded: Mapping[int, str]) -> None:
    uses = Counter([*(heading.found[column.name] for column in needed), *excluded])
    if twice := [heading.columns[at] for at, times in uses.items() if times > 1]:
        raise FitError(
            f"The target, the features and the excluded columns name {names(twice)} more than once.",
            "give each column one role",
        )


def _by_name(heading: Heading, label_at: int) -> dict[int, str]:
    """The columns that need not be read to know that they are no measurements."""
    return {
        at: "id" if is_id_name(name) else "index"
        for at, name in enumerate(heading.columns)
        if at != label_at and name and (is_id_name(name) or is_index_name(name))
    }


def _by_content(
    heading: Heading,
    numerals: Numerals,
    numbers: Mapping[int, int],
    matrix: GrowingMatrix,
    stored: Sequence[int],
    labelled: Flags,
) -> dict[int, str]:
    """Why each column that was read is not a feature. `numbers` counts the numbers in each."""
    reasons, mistyped = {}, []
    indexes = {at: index for index, at in enumerate(stored)}
    constant = set(matrix.constant(labelled))
    for at, filled in numbers.items():
        checkpoint()
        name, texts = heading.columns[at], numerals.texts[at]
        values = matrix.column(indexes[at]) if at in indexes else np.array([np.nan])
        # The gap of an empty row must not hide that a column counts up.
        present = values[labelled | ~np.isnan(values)] if at in indexes and filled < len(labelled) else values
        if not filled and not texts:
            reasons[at] = "empty"
        elif identity := identifies(name, present, at == 0, heading.has_header):
            reasons[at] = identity
        elif texts and 2 * (filled + numerals.near_numbers[at]) >= filled + texts:
            mistyped.append(at)
        elif texts or at not in indexes:
            reasons[at] = "text"
        elif filled < len(labelled) and 2 * np.isnan(values[labelled]).sum() > labelled.sum():
            reasons[at] = "mostly missing"
        elif indexes[at] in constant:
            reasons[at] = "constant"
    if mistyped:
        raise numerals.refuse_texts(mistyped)
    return reasons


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
