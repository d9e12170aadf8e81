"""Replays a folder of DDL or migrations, to find the tables and columns that it leaves."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse

from lakegraph.model.errors import BadInput, LakegraphError
from lakegraph.model.limits import Limits
from lakegraph.runtime.files import files_under
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.sql.migrations import Part, is_versioned
from lakegraph.sources.sql.scripts import Scripts
from lakegraph.sources.sql.source import SCRIPT_SUFFIXES, SqlSettings
from lakegraph.sources.table_names import TableNamer
from lakegraph.sql.lineage.column_edits import ColumnEdit, Edit, column_edits, declared_types
from lakegraph.sql.lineage.namespace import Namespace, no_columns
from lakegraph.sql.lineage.results import AnalysedStatement, TableName, key_of
from lakegraph.sql.lineage.tokens import name_in, opening_tokens

_ALTER = re.compile(r"\s*ALTER\s+(?:\w+\s+)?(?:TABLE|VIEW)\b", re.IGNORECASE)
_RENAMES_A_COLUMN = re.compile(
    r"sp_rename\b[^']*'([^']+)'[^']*'([^']+)'[^']*'COLUMN'", re.IGNORECASE
)


@dataclass
class ReplayedColumn:
    name: str
    data_type: str | None
    # Every name that it has had, in lower case.
    names: list[str]


@dataclass(eq=False)
class ReplayedTable:
    name: TableName
    # Every name that it has had.
    names: list[TableName]
    has_all_columns: bool = False
    columns: dict[str, ReplayedColumn] = field(default_factory=dict)
    # The columns that it is taken to have had from the start, since a statement alters them.
    assumed: dict[str, str] = field(default_factory=dict)
    dropped: set[str] = field(default_factory=set)
    # False if it was there before the scripts.
    is_created: bool = False

    def edit(self, edit: ColumnEdit) -> None:
        if edit.kind is Edit.CLEAR:
            self.columns, self.has_all_columns = {}, True
            return
        name = ".".join(edit.column)
        if (key := name.lower()) not in self.columns:
            is_known = self.has_all_columns and not edit.column[1:]
            if edit.kind is not Edit.ADD and (is_known or key in self.dropped):
                return
            self.assumed |= {} if edit.kind is Edit.ADD else {key: name}
            self.columns[key] = ReplayedColumn(name, edit.data_type, [key])
        column = self.columns[key]
        if edit.kind is Edit.RETYPE:
            column.data_type = edit.data_type or column.data_type
        elif edit.kind is not Edit.ADD:
            del self.columns[key]
            self.dropped.add(key)
        if edit.kind is Edit.RENAME:
            column.name = ".".join([*edit.column[:-1], edit.new_name])
            column.names.append(column.name.lower())
            self.columns[column.name.lower()] = column


class ScriptFolder:
    """One version: its scripts, and the tables that exist once they have run."""

    def __init__(self, settings: SqlSettings, limits: Limits, old: "ScriptFolder | None") -> None:
        self.root, self.naming = settings.path, TableNamer(settings.platform, settings.namespace)
        self.defaults = self.naming.defaults(settings.database, settings.schema_name)
        database = Database(self.naming, settings.database, settings.schema_name)
        scripts = Scripts(settings.path, database, settings.variables, ReadContext(limits))
        file, reader = settings.path, settings.files(limits)
        try:
            for file in files_under(settings.path, SCRIPT_SUFFIXES):
                scripts.add(file, reader.decode(reader.read_bytes(file)))
        except LakegraphError as error:
            raise BadInput(f"{file}: {error.message}") from None
        self.parts = scripts.parts()
        self.texts = {each.sql for part in self.parts for each in part.statements}
        self.tables: dict[TableName, ReplayedTable] = {}
        self.dropped: list[ReplayedTable] = []
        self._temporary: set[TableName] = set()
        self._replay(scripts.in_order(), old.texts if old else self.texts)

    def _replay(self, parts: Sequence[Part], old_texts: Collection[str]) -> None:
        """Run the migrations in order. Other files have none, so all of them create tables first.

        One of those may tear everything down, so its DROP of another file's table counts only if
        it is new.
        """
        late: list[AnalysedStatement] = []
        for file, statements, _ in parts:
            own = {key_of(each.analysis.creates or ()) for each in statements}
            own |= {key_of(s.analysis.renames[1]) for s in statements if s.analysis.renames}
            for statement in statements:
                if is_versioned(file) or not own.isdisjoint(map(key_of, _targets(statement))):
                    self._run(statement)
                elif not (statement.analysis.drops and statement.sql in old_texts):
                    late.append(statement)
        for statement in late:
            self._run(statement)

    def table(self, name: TableName) -> ReplayedTable:
        return self.tables.setdefault(key_of(name), ReplayedTable(name, [name]))

    def _run(self, statement: AnalysedStatement) -> None:
        analysis, sql, dialect = statement.analysis, statement.sql, self.naming.dialect
        for name in filterfalse(self._temporary.__contains__, analysis.drops):
            self.dropped.append(self.table(name))
            del self.tables[key_of(name)]
        if analysis.creates and analysis.is_temporary:
            self._temporary.add(analysis.creates)
        elif name := analysis.creates or ():
            is_kept = key_of(name) in self.tables and "IF NOT EXISTS" in sql[:100].upper()
            if not (is_kept and self.table(name).is_created):
                names, types = analysis.created_columns or (), declared_types(sql, dialect)
                columns = {
                    c.lower(): ReplayedColumn(c, types.get(c.lower()), [c.lower()]) for c in names
                }
                table = ReplayedTable(name, [name], bool(names), columns, is_created=True)
                self.tables[key_of(name)] = table
        elif analysis.renames:
            table = self.table(analysis.renames[0])
            table.name = analysis.renames[1]
            del self.tables[key_of(table.names[-1])]
            table.names.append(table.name)
            self.tables[key_of(table.name)] = table
        elif analysis.alters and (found := _RENAMES_A_COLUMN.search(sql)):
            edit = ColumnEdit(Edit.RENAME, name_in(found[1], dialect)[-1:], new_name=found[2])
            self.table(analysis.alters).edit(edit)
        elif _ALTER.match(sql):
            name, edits = column_edits(opening_tokens(sql, dialect), dialect)
            for edit in edits if name else ():
                self.table(analysis.alters or self.complete(name)).edit(edit)

    def complete(self, name: TableName) -> TableName:
        """Qualify a name. One that fits a single known table is that table's, as after a USE."""
        whole = Namespace(self.defaults, no_columns).complete(name)
        fitting = [t.name for key, t in self.tables.items() if key[-len(name) :] == key_of(name)]
        return fitting[0] if len(fitting) == 1 and key_of(whole) not in self.tables else whole


def _targets(statement: AnalysedStatement) -> Iterator[TableName]:
    analysis = statement.analysis
    named = (analysis.creates, analysis.alters, *analysis.drops, *(analysis.renames or ()))
    return filter(None, named)
