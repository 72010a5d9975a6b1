"""Matching a file's column names to the wanted ones: a rename, the exact name, a like name, then an alias."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import permutations
from types import MappingProxyType

from gdaserve.errors import ColumnsError, Remedy
from gdaserve.phrases import count, names, nearest, quote, series, shorten
from gdaserve.tables.names import LONGEST_FOLDED, MOST_FACTS, columns_error, words
from gdaserve.tables.spellings import is_number
from gdaserve.tables.wanted import Column

# In these names the order carries the meaning: a/b is not b/a.
_ORDERED = frozenset({"per", "over", "to", "by", "vs", "minus", "ratio", "div"})
_NO_RENAMES: Mapping[str, str] = MappingProxyType({})


def _keys(name: str) -> frozenset[str]:
    """Two names are alike if they share a key: the words, apart or run together, in any order."""
    tokens = words(name) if len(name) <= LONGEST_FOLDED and not is_number(name) else []
    if not tokens:
        return frozenset([name.strip()])
    numbers = sum(token.isdigit() for token in tokens)
    keys = {"".join(token + "." if token.isdigit() else token for token in tokens)}
    signs = any(len(token) == 1 and not token.isalnum() for token in tokens)
    if numbers < 2 and not signs and "/" not in name and _ORDERED.isdisjoint(tokens):
        keys.add(" ".join(sorted(tokens)))
        if len(tokens) <= 3 and not numbers and min(map(len, tokens)) > 1:  # but 'ba' is not 'a b'
            keys.update(map("".join, permutations(tokens)))
    return frozenset(keys)


@lru_cache(maxsize=8192)
def _column_keys(column: Column) -> tuple[frozenset[str], frozenset[str]]:
    return _keys(column.name), frozenset().union(*map(_keys, column.aliases))


class _Present:
    """A file's names, indexed. The keys are worked out only if some name is not found exactly."""

    def __init__(self, present: Sequence[str]) -> None:
        self.names = present
        self.exact: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(present):
            self.exact[name].append(position)

    @cached_property
    def _keyed(self) -> dict[str, list[int]]:
        keyed: dict[str, list[int]] = defaultdict(list)
        for name, positions in self.exact.items():
            for key in _keys(name) if name else ():
                keyed[key] += positions
        return keyed

    def alike(self, keys: Collection[str]) -> list[int]:
        return sorted({position for key in keys for position in self._keyed.get(key, ())})

    def called(self, name: str) -> list[int]:
        return self.exact.get(name) or self.alike(_keys(name))


class Recogniser:
    """Counts the required columns that a line could supply, which tells a header from other lines."""

    def __init__(self, wanted: Sequence[Column], renames: Mapping[str, str]) -> None:
        self._columns = [column for column in wanted if column.required]
        self._renames = renames
        self._exact = {column.name for column in self._columns}
        self._seen: dict[str, set[str]] = {}
        self.needed = len(self._exact)

    def count(self, cells: Sequence[str]) -> int:
        if self._exact.issubset(cells):
            return self.needed
        for cell in set(cells) - self._seen.keys():
            self._seen[cell] = {name for key in _keys(cell) for name in self._by_key.get(key, ())}
        return len(set().union(*(self._seen[cell] for cell in cells)))

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        by_key: dict[str, list[str]] = defaultdict(list)
        for column in self._columns:
            for key in frozenset().union(*_column_keys(column)):
                by_key[key].append(column.name)
        for old, new in self._renames.items():
            meant = [name for key in _keys(new) for name in by_key.get(key, ())]
            for key in _keys(old):
                by_key[key] = [*by_key[key], *meant]
        return by_key


def match_names(
    present: Sequence[str],
    wanted: Sequence[Column],
    renames: Mapping[str, str] = _NO_RENAMES,
    distinct: Collection[str] | None = None,
) -> dict[str, int]:
    """Each wanted name's position among `present`. An optional column that is not there is left out.

    `distinct` holds names that are known to be different columns, by default all the wanted ones. A name
    outside it, such as a score's, may share a column with a feature.
    """
    index = _Present(present)
    apart = {column.name for column in wanted} if distinct is None else set(distinct)
    found = _renamed(index, wanted, renames, apart) if renames else {}
    owners = {position: name for name, position in found.items()}

    def is_free(position: int, name: str) -> bool:
        owner = owners.get(position, present[position])
        if name not in apart:
            return position not in owners or bool(apart) or present[position] in (name, owner)
        return owner == name or owner not in apart

    for tier in range(3):
        claims: dict[int, list[str]] = defaultdict(list)
        for column in wanted:
            name = column.name
            if name in found:
                continue
            options = index.alike(_column_keys(column)[tier - 1]) if tier else index.exact.get(name, [])
            options = [position for position in options if is_free(position, name)]
            if len(options) > 1:
                raise _claimed_twice(name, options, present)
            if options:
                found[name] = options[0]
                claims[options[0]].append(name)
        for position, claimants in claims.items():
            rivals = [name for name in claimants if name in apart or not apart]
            if len(rivals) > 1:
                raise columns_error(
                    f"The column {quote(present[position])} could be any of {names(rivals)}.",
                    rivals,
                    present,
                    "give it its exact name",
                    Remedy("map it with {}", "columns"),
                )
            if owners.get(position) not in apart:
                owners[position] = (rivals or claimants)[0]

    missing = list(dict.fromkeys(c.name for c in wanted if c.required and c.name not in found))
    if missing:
        raise _not_found(missing, present, [name for at, name in enumerate(present) if at not in owners])
    return {column.name: found[column.name] for column in wanted if column.name in found}


def _renamed(
    index: _Present, wanted: Sequence[Column], renames: Mapping[str, str], known: Collection[str]
) -> dict[str, int]:
    """A pair may name a `known` column that is not wanted, so one mapping serves all models and routes."""
    needed = list(dict.fromkeys(column.name for column in wanted))
    targets = _Present([*needed, *sorted(set(known).difference(needed))])
    found: dict[str, int] = {}
    for old, new in renames.items():
        positions, meant = index.called(old), targets.called(new)
        if len(positions) != 1:
            problem = (
                f"the file has {count(len(positions), 'column')} of that name among {names(index.names)}"
            )
        elif len(meant) != 1:
            problem = f"the columns that are needed are {names(needed)}"
        elif targets.names[meant[0]] in found or positions[0] in found.values():
            problem = "another of its pairs already uses one of the two"
        else:
            found[targets.names[meant[0]]] = positions[0]
            continue
        raise columns_error(
            f"The column {quote(old)} is mapped to {quote(new)}, but {problem}.",
            [],
            index.names,
            Remedy(
                "write each pair in {} once, with the file's column first and the needed name second",
                "columns",
            ),
        )
    return found


def _claimed_twice(name: str, positions: Sequence[int], present: Sequence[str]) -> ColumnsError:
    shown = [f"{quote(present[position])} (column {position + 1})" for position in positions[:5]]
    return columns_error(
        f"{series(shown, total=len(positions))} could each be {quote(name)}.",
        [name],
        present,
        "remove or rename all but one",
        Remedy("choose with {}", "columns"),
    )


def _not_found(missing: Sequence[str], present: Sequence[str], unused: Sequence[str]) -> ColumnsError:
    shown = []
    for name in missing[:5]:
        # Sharing a word is a quick first sieve: comparing with 20,000 names letter by letter takes seconds.
        parts = words(name[:LONGEST_FOLDED])
        likely = sorted(unused, key=lambda other: -sum(part in other.casefold() for part in parts))
        holders = (other for other in likely[:MOST_FACTS] if parts and {*parts} <= {*words(shorten(other))})
        close = nearest(name, likely[:MOST_FACTS]) or next(holders, None)
        shown.append(quote(name) + (f" (the nearest is {quote(close)})" if close else ""))
    return columns_error(
        f"The file has no column for {series(shown, total=len(missing))}. "
        f"Its columns are {names(present, 8)}.",
        missing,
        present,
        "rename them",
        Remedy("map them with {}", "columns"),
    )
