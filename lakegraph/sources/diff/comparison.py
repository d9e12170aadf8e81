"""Finds the changes between two versions, and which of their readers the new version adapts."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.impact import PlannedChange
from lakegraph.model.limits import Limits
from lakegraph.sources import coerce
from lakegraph.sources.diff.definitions import DefinedColumn, Definition, Statement, Versions
from lakegraph.sources.records import ReportedName
from lakegraph.sql.lineage.results import TableName
from lakegraph.sql.logic import Logic, Value, logic_of
from lakegraph.sql.type_changes import is_same_type

_REMOVALS = (PlannedChange.DROP, PlannedChange.RENAME)
_UNKNOWN_COLUMNS = "Its columns are not all known, so one may have been dropped."


@dataclass
class Difference:
    change: PlannedChange
    table: ReportedName
    column: str | None = None
    new_name: str | None = None
    old_type: str | None = None
    new_type: str | None = None
    # The tables that were made from it, and no longer are.
    adapted: list[ReportedName] = field(default_factory=list)
    # The tables whose new definition names it, although it is gone.
    still_used_by: list[ReportedName] = field(default_factory=list)


class Copy(NamedTuple):
    """A column that the new version is the first to fill from one that the old version has."""

    table: ReportedName
    column: str
    into: str


class Diff(NamedTuple):
    differences: Sequence[Difference]
    copies: Sequence[Copy]
    doubts: Sequence[str]


@dataclass
class _Reading:
    """A definition, with how its statements make its rows and columns."""

    definition: Definition
    logics: Sequence[tuple[Statement, Logic]]
    # The columns of other tables that its statements may name.
    references: set[tuple[ReportedName, str]]

    @property
    def rows(self) -> Hashable:
        made = tuple(logic.rows for statement, logic in self.logics if not statement.updated)
        return made, repr(self.definition.other_logic)

    @property
    def columns(self) -> Mapping[str, DefinedColumn]:
        known = self.definition.columns
        if self.definition.has_all_columns:
            return known
        named = (name for _, logic in self.logics for name in logic.named)
        return {n: DefinedColumn(n) for n in named if n not in self.definition.dropped} | {**known}

    def lacks(self, name: str) -> bool:
        """Tell whether a column that is not among `columns` is known to be missing."""
        return self.definition.has_all_columns or name in self.definition.dropped

    def values(self, name: str) -> list[Value]:
        made = (
            Value(logic.rows) if name in statement.updated else logic.value(name)
            for statement, logic in self.logics
        )
        return list(filter(None, made))

    def digests(self, name: str) -> list[int]:
        return [value.digest for value in self.values(name)]

    def cast(self, name: str) -> str | None:
        return coerce.only(value.cast for value in self.values(name))

    def uses(self, table: ReportedName, column: str | None) -> bool | None:
        """Tell whether it reads a table or column. None if a `*` may, to an unknown end."""
        definition = self.definition
        if table not in definition.inputs or column is None:
            return table in definition.inputs
        lineage = definition.inputs[table]
        if lineage and any(link.column[0].lower() == column for link in lineage.links):
            return True
        unparsed = " ".join(each.sql for each, logic in self.logics if not logic.is_parsed)
        is_named = (table, column) in self.references or column in re.findall(
            r"\w+", unparsed.lower()
        )
        if is_named and not (lineage and lineage.is_complete):
            return True
        has_star = any(logic.stars for _, logic in self.logics) or "*" in unparsed
        return None if has_star and not definition.has_all_columns else False


class Comparison:
    def __init__(self, versions: Versions, limits: Limits) -> None:
        self._versions, self._limits = versions, limits
        self._compared: dict[ReportedName, tuple[_Reading | None, _Reading | None]] = {}
        # By table and new name, the old name of each renamed column.
        self._former: dict[tuple[ReportedName, str], str] = {}
        # By table and name, the old version's columns that a newly filled one has values of.
        self._origins: dict[tuple[ReportedName, str], set[tuple[ReportedName, str]]] = {}
        self._doubts = list(versions.doubts)

    def run(self) -> Diff:
        versions, differences = self._versions, list[Difference]()
        order, reshaped = list(versions.parents), set[ReportedName]()
        with suppress(CycleError):
            parents = {name: set(its) - {name} for name, its in versions.parents.items()}
            order = list(TopologicalSorter(parents).static_order())
        for name in order:
            # A `*` passes a parent's new columns on, with no edit of its own.
            if name in versions.edited or not reshaped.isdisjoint(versions.parents.get(name, ())):
                old, new = self._pair(name)
                found = list(self._differences(name, old, new)) if old else []
                self._find_origins(name, old, new)
                has_columns = old and new and old.columns.keys() == new.columns.keys()
                if not has_columns or any(it.change is not PlannedChange.LOGIC for it in found):
                    reshaped.add(name)
                differences += found
        readers = grouped_pairs(
            (table, name)
            for name, pair in self._compared.items()
            for table in {t for each in pair if each for t in each.definition.inputs}
            | {*versions.parents.get(name, ())}
        )
        for difference in differences:
            self._sort_readers(difference, sorted(readers.get(difference.table, ())))
        copies = [
            Copy(*origin, f"{table.name}.{column}")
            for (table, column), origins in self._origins.items()
            for origin in sorted(origins)
        ]
        return Diff(differences, copies, self._doubts)

    def _pair(self, name: ReportedName) -> tuple[_Reading | None, _Reading | None]:
        old, new = self._versions.old(name), self._versions.new(name)
        pair = self._read(old, {}) if old else None, self._read(new, self._former) if new else None
        self._compared[name] = pair
        return pair

    def _read(
        self, definition: Definition, former: Mapping[tuple[ReportedName, str], str]
    ) -> _Reading:
        logics, looked_up = [], set[tuple[ReportedName, str]]()
        used = {
            table: {link.column[0].lower() for link in lineage.links}
            for table, lineage in definition.inputs.items()
            if lineage and lineage.is_complete
        }
        for statement in definition.statements:

            def identify(
                parts: TableName, column: str | None, of: Statement = statement
            ) -> Hashable:
                table = of.name_of(parts)
                if not table or column is None:
                    return table or parts, column
                if column not in used.get(table, [column]):
                    return None
                looked_up.add((table, column))
                return table, former.get((table, column), column)

            dialect, seconds = self._versions.dialect, self._limits.parse_seconds
            logics.append((statement, logic_of(statement.sql, dialect, identify, seconds)))
        # A copy, since columns are also looked up later through stars, and those are not named.
        return _Reading(definition, logics, set(looked_up))

    def _differences(
        self, name: ReportedName, old: _Reading, new: _Reading | None
    ) -> Iterator[Difference]:
        if new is None:
            yield Difference(PlannedChange.DROP, name)
            return
        if new.definition.name != name:
            yield Difference(PlannedChange.RENAME, name, new_name=new.definition.name.name)
        has_all = old.definition.has_all_columns and new.definition.has_all_columns
        starred = [[logic.starred for _, logic in each.logics] for each in (old, new)]
        may_drop = not has_all and starred[0] != starred[1]
        if doubt := new.definition.doubt or old.definition.doubt or (may_drop and _UNKNOWN_COLUMNS):
            self._doubts.append(f"{name.name}: {doubt}")
        has_other_rows = old.rows != new.rows or may_drop
        if has_other_rows:
            yield Difference(PlannedChange.LOGIC, name)
        added = {key: each for key, each in new.columns.items() if key not in old.columns}
        for key, column in old.columns.items():
            present = key if key in new.columns else self._successor(key, old, new, added)
            if present and present != key:
                self._former[name, present] = key
                new_name = added.pop(present).name
                yield Difference(PlannedChange.RENAME, name, column.name, new_name)
            elif not present and new.lacks(key):
                yield Difference(PlannedChange.DROP, name, column.name)
                continue
            now = present or key
            if types := self._changed_type(old, key, new, now):
                yield Difference(PlannedChange.RETYPE, name, column.name, None, *types)
            if not has_other_rows and now == key and old.digests(key) != new.digests(key):
                yield Difference(PlannedChange.LOGIC, name, column.name)

    def _successor(
        self, key: str, old: _Reading, new: _Reading, added: Mapping[str, DefinedColumn]
    ) -> str | None:
        """Find a missing column under a new name: by its ALTER, or else by how it is made."""
        renamed = (name for name, each in added.items() if each.former_name == key)
        made = old.digests(key)
        alike = (name for name in added if made and new.digests(name) == made)
        return next(renamed, None) or next(alike, None)

    def _changed_type(
        self, old: _Reading, key: str, new: _Reading, now: str
    ) -> tuple[str | None, str | None] | None:
        """Return a column's old and new type if they differ. Like is compared with like first."""
        before, after = old.columns[key], new.columns.get(now, DefinedColumn(now))
        casts = old.cast(key), new.cast(now)
        pairs = [
            (before.declared_type, after.declared_type),
            casts,
            (before.listed_type, after.listed_type),
        ]
        if bool(casts[0]) != bool(casts[1]) and not all(pairs[0]):
            pairs.insert(0, (casts[0] or before.listed_type or before.declared_type, casts[1]))
            if not all(pairs[0]):
                return pairs[0]
        if after.is_retyped and after.declared_type:
            return None, after.declared_type
        dialect = self._versions.dialect
        return next(((a, b) for a, b in pairs if a and b and not is_same_type(a, b, dialect)), None)

    def _find_origins(self, name: ReportedName, old: _Reading | None, new: _Reading | None) -> None:
        earlier = set(self._values_into(old, {})) if old else set()
        for table, column, to in self._values_into(new, self._former) if new else ():
            if (table, column, self._former.get((name, to), to)) not in earlier:
                origins = self._origins.get((table, column), {(table, column)})
                self._origins.setdefault((name, to), set()).update(origins)

    def _values_into(
        self, reading: _Reading, former: Mapping[tuple[ReportedName, str], str]
    ) -> Iterator[tuple[ReportedName, str, str]]:
        for table, lineage in reading.definition.inputs.items():
            for link in lineage.links if lineage else ():
                if link.to and not link.is_indirect:
                    column = link.column[0].lower()
                    yield table, former.get((table, column), column), link.to[0].lower()

    def _sort_readers(self, difference: Difference, readers: Sequence[ReportedName]) -> None:
        table, column = difference.table, difference.column and difference.column.lower()
        renamed = (now for (t, now), was in self._former.items() if (t, was) == (table, column))
        present = next(renamed, column)
        for name in readers:
            old, new = self._compared[name]
            uses: bool | None
            if not new or new.definition.is_filled_once:
                uses = False
            elif difference.change is not PlannedChange.RENAME:
                uses = new.uses(table, present)
            elif new.definition.follows_renames:
                uses = False
            else:
                uses = new.uses(table, column) if column else table in new.definition.named_outright
            if uses is False and old:
                difference.adapted.append(name)
            elif uses and difference.change in _REMOVALS:
                difference.still_used_by.append(name)
