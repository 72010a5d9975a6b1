"""Which columns of a training table are no features, and why."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gdaserve.arrays import Flags, Floats
from gdaserve.cancellation import checkpoint
from gdaserve.errors import FitError
from gdaserve.gaussian.fit.moments import class_rows
from gdaserve.gaussian.fit.selection import informative_gaps
from gdaserve.phrases import names
from gdaserve.tables.labels import NaValues
from gdaserve.tables.matching.by_name import match_names
from gdaserve.tables.matching.heading import Heading
from gdaserve.tables.names import columns_error, is_id_name, is_index_name, suggests_id
from gdaserve.tables.plan import Format
from gdaserve.tables.spellings import is_fraction, is_number
from gdaserve.tables.training.categories import FEW_NUMBERS, NO_NUMBER_ADVICE, Category
from gdaserve.tables.training.gathering import Gathered, LateText
from gdaserve.tables.training.identities import FEWEST_SUBJECTS, identity, names_subject
from gdaserve.tables.undecoded import explaining_names
from gdaserve.tables.wanted import NO_GROUP, Column

_SIZEABLE_CLASS = 10
_MOST_IDS, _LONGEST_ID = 12, 64


@dataclass(frozen=True)
class Roles:
    """What the settings say about a table's columns. Without `features`, those that suit are chosen."""

    target: Column
    features: Sequence[Column] | None = None
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    keep: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    na_values: Sequence[str] = ()
    label_aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    encoding: str | None = None
    uses_gaps: bool = False  # a column that is mostly missing then stays, if its gaps are evidence


class Selection:
    """The roles by position. `reasons` says why a column is left out; none of those `vouched` for may be."""

    def __init__(self, table: Format, roles: Roles, late_text: Collection[int]) -> None:
        self._table, self.na = table, NaValues(roles.na_values)
        self._uses_gaps = roles.uses_gaps
        self.label_at = table.found[roles.target.name]
        asked = [table.found[column.name] for column in roles.features or ()]
        named = [] if roles.group in (None, NO_GROUP) else [roles.group or ""]
        excluded, categorical, kept, group, time = (
            _positions(table, *each)
            for each in (
                (roles.exclude, "to exclude"),
                (roles.categorical, "to take as categorical"),
                (roles.keep, "to keep"),
                (named, "to group by"),
                ([roles.time] if roles.time else [], "to take as the time"),
            )
        )
        self.vouched = {*asked, *kept}
        self._categorical_by_name = set(categorical)
        self._categorical = {*categorical, *table.categorical}
        self.group_at, self.time_at = next(iter(group), None), next(iter(time), None)
        self.is_independent = roles.group == NO_GROUP
        unwanted = dict.fromkeys(set(time) - self.vouched, "time")
        unwanted |= dict.fromkeys(group, "group") | dict.fromkeys(excluded, "excluded")
        uses = Counter([self.label_at, *asked, *{*kept, *categorical}.difference(asked), *unwanted])
        if twice := [table.columns[at] for at, times in uses.items() if times > 1]:
            raise FitError(f"The settings name {names(twice)} more than once.", "give each column one role")

        others = [at for at in range(len(table.columns)) if at != self.label_at and at not in self.vouched]
        self.reasons = unwanted
        if roles.features is None:
            self.reasons = {at: why for at in others if (why := self._by_name(at, categorical))} | unwanted
            asked = [at for at in range(len(table.columns)) if at != self.label_at and at not in self.reasons]
        elif unused := [table.columns[at] for at in (*kept, *categorical) if at not in asked]:
            raise FitError(
                f"'keep' or 'categorical' names {names(unused)}, but 'features' does not.", "add it there"
            )
        self.read = asked
        self.text_columns = [
            at for at in asked if at in self._categorical or at in late_text or self._starts_with_text(at)
        ]
        self.ids = [*group, *time]  # the columns that are read as possible subjects or times
        self._is_searching = roles.group is None
        if self._is_searching:
            others = [at for at in others if at not in table.opaque and at not in categorical]
            others = [at for at in others if self._is_named_id(at) or self._may_hold_ids(at)]
            self.ids += sorted(others, key=lambda at: not self._is_named_id(at))[:_MOST_IDS]

    def _is_named_id(self, at: int) -> bool:
        return self._is_searching and not self.is_declared(at) and names_subject(self._table.columns[at])

    def _may_hold_ids(self, at: int) -> bool:
        """Numbers that are read as features are judged as such."""
        cells = self._table.first_cells(at)
        is_text = at in self.text_columns or (at not in self.read and bool(cells))
        return is_text and not any(is_fraction(cell) or len(cell) > _LONGEST_ID for cell in cells)

    def is_declared(self, at: int) -> bool:
        """Whether the settings say that this column is a feature."""
        return at in self.vouched or at in self._categorical_by_name

    def _by_name(self, at: int, categorical: Collection[int]) -> str | None:
        name = self._table.columns[at]
        if at in self._table.opaque:
            return "neither numbers nor text"
        if at in categorical or not name:
            return None
        return "id" if is_id_name(name) else "index" if is_index_name(name) else None

    def _starts_with_text(self, at: int) -> bool:
        return any(not is_number(cell) and cell not in self.na for cell in self._table.first_cells(at))

    @property
    def kept(self) -> list[int]:
        return [at for at in self.read if at not in self.reasons]

    def judge(self, data: Gathered) -> dict[int, Category]:
        """Leave out more columns, by what they hold. Gives the text columns that remain."""
        categories = {}
        for at in self.read:
            checkpoint()
            if at not in self.text_columns:
                self._leave_out(at, self._identity(data, at))
            elif not self._leave_out(at, self._text_identity(data, at)):
                category = Category(self._table, data, at)
                if why := category.reason(at in self._categorical):
                    self.reasons[at] = why
                else:
                    categories[at], data.filled[at] = category, int(np.count_nonzero(category.codes >= 0))
                    data.matrix.column(data.stored[at])[:] = np.where(
                        category.codes < 0, np.nan, category.codes
                    )
        self._check_typos(data)
        constant = set(data.matrix.constant(data.labelled))
        for at, why in self._by_gaps(data).items():
            self._leave_out(at, "constant" if data.stored[at] in constant and data.filled[at] else why)
        return {at: category for at, category in categories.items() if at not in self.reasons}

    def _leave_out(self, at: int, why: str | None) -> bool:
        if why and (at not in self.vouched or why == "empty"):
            self.reasons[at] = why
        return at in self.reasons

    def _identity(self, data: Gathered, at: int) -> str | None:
        if not data.filled[at]:
            return "empty"
        return identity(
            self._table.columns[at], data.matrix.column(data.stored[at]), at == 0, self._table.has_header
        )

    def _text_identity(self, data: Gathered, at: int) -> str | None:
        name = self._table.columns[at]
        if self._is_named_id(at) and (suggests_id(name) or len(data.texts[at].values) >= FEWEST_SUBJECTS):
            return "id"
        return "id" if suggests_id(name) and at not in self._categorical else None if name else "index"

    def _check_typos(self, data: Gathered) -> None:
        """Of the columns that were read as numbers and have some text."""
        mixed = [at for at in self.kept if data.numerals.texts[at]]
        distinct = {at: len(np.unique(data.matrix.column(data.stored[at]))) for at in mixed}
        if mistyped := [at for at in mixed if distinct[at] > FEW_NUMBERS + 1]:
            cells = [cell for at in mistyped for cell in data.numerals.bad[at]]
            raise data.numerals.not_numbers(cells, *NO_NUMBER_ADVICE)
        if mixed:
            raise LateText(mixed)

    def _by_gaps(self, data: Gathered) -> dict[int, str | None]:
        reasons: dict[int, str | None] = dict.fromkeys(self.kept)
        gappy = [at for at in reasons if data.filled[at] < len(data.codes)]
        labelled = np.flatnonzero(data.labelled)
        for rows in class_rows(data.codes[labelled], data.codes.max() + 1) if gappy else ():
            lacking = gappy if len(rows) >= _SIZEABLE_CLASS else []
            for some in (rows[:100], rows):  # a few rows clear most columns
                cells = data.matrix.cells(labelled[some], data.columns(lacking))
                lacking = [lacking[at] for at in np.flatnonzero(np.isnan(cells).all(axis=0))]
            reasons |= dict.fromkeys(lacking, "never measured in one class")
        for at in gappy:
            if 2 * (len(data.codes) - data.filled[at]) > len(labelled):
                column = data.matrix.column(data.stored[at])[labelled, None]
                may_stay = self._uses_gaps and not reasons[at]
                if is_mostly_missing(column)[0] and not (
                    may_stay and informative_gaps(column, data.codes[labelled])
                ):
                    reasons[at] = "mostly missing"
        return reasons


def is_mostly_missing(x: Floats) -> Flags:
    return 2 * np.count_nonzero(np.isnan(x), axis=0) > len(x)  # type: ignore[no-any-return]


def _positions(heading: Heading, given: Sequence[str], purpose: str) -> list[int]:
    repeated = {name for name in given if heading.columns.count(name) > 1}
    with explaining_names(heading.raw_names):
        columns = [Column(name, required=False) for name in given if name not in repeated]
        found = match_names(heading.columns, columns) | {
            name: heading.found[name] for name in given if name in heading.found
        }
        if unknown := [name for name in given if name not in found and name not in repeated]:
            raise columns_error(
                f"The file has no column {names(unknown)} {purpose}. "
                f"Its columns are {names(heading.columns, 12)}.",
                unknown,
                heading.columns,
            )
    return [*found.values(), *(at for at, name in enumerate(heading.columns) if name in repeated)]
