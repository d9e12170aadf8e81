"""Two versions of a folder of DDL or migrations."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from lakegraph.model.batches import grouped_pairs
from lakegraph.model.errors import BadInput
from lakegraph.model.limits import Limits
from lakegraph.sources.diff.definitions import DefinedColumn, Definition, Statement
from lakegraph.sources.diff.replay import ReplayedColumn, ReplayedTable, ScriptFolder
from lakegraph.sources.flows import column_lineage, combined
from lakegraph.sources.problems import place_in
from lakegraph.sources.records import ReportedName
from lakegraph.sources.sql.migrations import Part, is_versioned
from lakegraph.sources.sql.source import SqlSettings
from lakegraph.sql.lineage.results import AnalysedStatement, Flow, TableName, key_of
from lakegraph.sql.logic import words_of

_UPDATE = re.compile(r"\s*UPDATE\b", re.IGNORECASE)
# Their views refer to tables and columns by id, and not by name.
_VIEWS_FOLLOW_RENAMES = ("postgres", "redshift")


class _Write(NamedTuple):
    part: Part
    statement: AnalysedStatement
    flow: Flow

    @property
    def is_migration(self) -> bool:
        return is_versioned(self.part.file) and not self.part.routine


class ScriptVersions:
    def __init__(self, old: SqlSettings, new: SqlSettings, limits: Limits) -> None:
        before = ScriptFolder(old, limits, None)
        after = ScriptFolder(new, limits, before)
        self.dialect = before.naming.dialect
        old_writes, new_writes = _writes(before), _writes(after)
        created = {key for key, table in before.tables.items() if table.is_created}
        if created and created.isdisjoint(_all_names(after)) and not before.texts & after.texts:
            raise BadInput(f"{old.path} and {new.path} have no table or statement in common.")
        matches = _matched(before, after)
        self._old = dict(_Definer(before, {}).definitions(old_writes))
        self._new = dict(_Definer(after, matches).definitions(new_writes))
        self.parents = {
            name: {t for side in (self._old, self._new) if name in side for t in side[name].inputs}
            for name in (*self._old, *self._new)
        }
        self.edited = {n for n in self.parents if _outline(self.old(n)) != _outline(self.new(n))}
        self.doubts = [
            f"{place_in(after.root, part.file, each.line)}: {each.analysis.problem}"
            for part in after.parts
            for each in part.statements
            if each.analysis.problem and each.sql not in before.texts
        ]

    def old(self, name: ReportedName) -> Definition | None:
        return self._old.get(name)

    def new(self, name: ReportedName) -> Definition | None:
        return self._new.get(name)


def _outline(definition: Definition | None) -> object:
    if definition is None:
        return None
    texts = [each.sql for each in definition.statements]
    return definition.name, definition.columns, definition.dropped, definition.other_logic, texts


def _all_names(folder: ScriptFolder) -> set[TableName]:
    return {key_of(name) for t in (*folder.tables.values(), *folder.dropped) for name in t.names}


def _writes(folder: ScriptFolder) -> dict[TableName, list[_Write]]:
    """Group the statements that fill tables from others by their targets, and add those tables."""
    writes = grouped_pairs(
        (key_of(flow.target), _Write(part, statement, flow))
        for part in folder.parts
        for statement in part.statements
        for flow in statement.analysis.flows
        if flow.target and (flow.reads or statement.analysis.creates)
    )
    for key in writes.keys() - _all_names(folder):
        folder.table(writes[key][0].flow.target or ())
    return writes


def _matched(before: ScriptFolder, after: ScriptFolder) -> dict[ReplayedTable, ReplayedTable]:
    """Find the old table of each new one.

    What the scripts use and never create is taken to exist in both, unless they drop it.
    """
    was_gone, is_gone = (_all_names(each) - each.tables.keys() for each in (before, after))
    for table in (*after.tables.values(), *after.dropped):
        names = set(map(key_of, table.names))
        is_replaced = key_of(table.name) in after.tables and after.table(table.name) is not table
        if not (table.is_created or is_replaced or names & (before.tables.keys() | was_gone)):
            before.table(table.names[0])
    for key, table in before.tables.items():
        if not table.is_created and key not in is_gone:
            after.table(table.name)
    matches = {}
    for key, table in after.tables.items():
        former = (key_of(name) for name in reversed(table.names) if key_of(name) in is_gone)
        if old := next(filter(None, map(before.tables.get, (key, *former))), None):
            matches[table] = old
            for column, name in table.assumed.items():
                if column not in old.columns and column not in old.dropped:
                    old.columns[column] = ReplayedColumn(name, None, [column])
    return matches


class _Definer:
    """Makes one version's definitions, under the old version's names."""

    def __init__(
        self, folder: ScriptFolder, matches: Mapping[ReplayedTable, ReplayedTable]
    ) -> None:
        self._folder, self._matches = folder, matches
        self._old_names = {key_of(new.name): old.name for new, old in matches.items()}

    def definitions(
        self, writes: Mapping[TableName, Sequence[_Write]]
    ) -> Iterator[tuple[ReportedName, Definition]]:
        for key, table in self._folder.tables.items():
            names = self._name_of(table.name), self._folder.naming.name_of(table.name)
            if names[0] and names[1]:
                yield names[0], self._define(names[1], table, writes.get(key, ()))

    def _name_of(self, table: TableName) -> ReportedName | None:
        return self._folder.naming.name_of(self._old_names.get(key_of(table), table))

    def _name_in(self, flow: Flow, spelt: TableName) -> ReportedName | None:
        fitting = (each for each in flow.reads if key_of(each)[-len(spelt) :] == key_of(spelt))
        return self._name_of(next(fitting, ()) or self._folder.complete(spelt))

    def _define(
        self, name: ReportedName, table: ReplayedTable, writes: Sequence[_Write]
    ) -> Definition:
        old = self._matches.get(table, table).columns
        columns = {
            key: DefinedColumn(
                column.name,
                column.data_type,
                former_name=next((each for each in column.names[::-1] if each in old), None),
                is_retyped=any(
                    each in table.assumed and each in old and not old[each].data_type
                    for each in column.names
                ),
            )
            for key, column in table.columns.items()
        }
        lineages = grouped_pairs(
            (origin, lineage.get(origin))
            for _, _, flow in writes
            for lineage in [column_lineage(flow, self._name_of)]
            for origin in filter(None, map(self._name_of, flow.reads))
        )
        is_view = any(each.statement.analysis.is_view for each in writes)
        are_migrations = all(each.is_migration for each in writes)
        return Definition(
            name,
            columns,
            table.has_all_columns,
            [self._statement(each) for each in writes],
            {origin: combined(each) for origin, each in lineages.items()},
            dropped=table.dropped - table.columns.keys(),
            other_logic=[text for each in writes for text in self._context_of(each)],
            named_outright={origin for each in writes for origin in self._old_spellings(each)},
            is_filled_once=are_migrations and not is_view,
            follows_renames=are_migrations and self._folder.naming.dialect in _VIEWS_FOLLOW_RENAMES,
        )

    def _statement(self, write: _Write) -> Statement:
        sql, flow = write.statement.sql, write.flow
        updated = {each.to[0].lower() for each in flow.mappings if each.to} | flow.assigned
        return Statement(sql, partial(self._name_in, flow), updated if _UPDATE.match(sql) else ())

    def _context_of(self, write: _Write) -> list[tuple[str, ...]]:
        """Return the other SQL that a write depends on: its routine, or its temporary tables'."""
        part, statement, flow = write
        dialect, text = self._folder.naming.dialect, statement.sql.lower()
        if part.routine:
            return [words_of(part.routine.node.sql, dialect)]
        if write.is_migration or all(table[-1].lower() in text for table in flow.reads):
            return []
        return [words_of(each.sql, dialect) for each in part.statements if not each.analysis.flows]

    def _old_spellings(self, write: _Write) -> Iterator[ReportedName]:
        words = set(re.findall(r"[\w$#]+", write.statement.sql.lower()))
        for table in write.flow.reads:
            is_old_name = self._old_names.get(key_of(table), table) == table
            if (is_old_name or table[-1].lower() not in words) and (name := self._name_of(table)):
                yield name
