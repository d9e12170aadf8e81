"""Analyses SQL scripts together, so that what one of them defines is known in the others."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from itertools import filterfalse
from pathlib import Path

from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.records import DatasetRecord, Record, Symlink
from lakegraph.sources.sql.migrations import Part, in_sequences, lasting_parts, without_undo
from lakegraph.sources.sql.query_shapes import Vocabulary
from lakegraph.sources.sql.script_names import ScriptNames
from lakegraph.sources.sql.script_records import ScriptRecords
from lakegraph.sources.table_names import is_column_name
from lakegraph.sql.blocks.nodes import Node
from lakegraph.sql.blocks.reader import looks_like_sql, read_script
from lakegraph.sql.lineage.library import Library
from lakegraph.sql.lineage.outcomes import settled
from lakegraph.sql.lineage.results import AnalysedStatement, TableName, key_of
from lakegraph.sql.lineage.runs import Settings
from lakegraph.sql.lineage.scripts import AnalysedScript, analyse_nodes

# Each pass carries columns at least one file further. Files that feed each other may never settle.
MAX_PASSES = 10


@dataclass(frozen=True)
class _Created:
    table: TableName
    columns: tuple[Field, ...]
    # The columns that its statement does not name, as with `*` or LIKE.
    unnamed: frozenset[str]


@dataclass(eq=False)
class _Script:
    file: Path
    nodes: list[Node]
    analysed: AnalysedScript = field(default_factory=lambda: AnalysedScript([], []))
    # What the other scripts had created when this one was analysed, by `key_of`.
    assumed: dict[TableName, _Created | None] = field(default_factory=dict)

    @property
    def statements(self) -> list[AnalysedStatement]:
        in_routines = (each for routine in self.analysed.routines for each in routine.statements)
        return [*settled(self.analysed.statements), *in_routines]


class Scripts:
    """The SQL scripts of one sync. `add` each file, then call `records`."""

    def __init__(
        self, root: Path, database: Database, variables: Mapping[str, str], context: ReadContext
    ) -> None:
        self._root, self._variables, self._context = root, variables, context
        self._naming = database.naming
        self._defaults = self._naming.defaults(database.database, database.schema)
        dialect = self._naming.dialect
        self._settings = Settings(
            dialect,
            context.limits.parse_seconds,
            Library(dialect, self._defaults),
            has_templates=True,
        )
        self._stored = cache(context.columns_of)
        # The column names of the engines' tables that the scripts use.
        self._in_engines = Vocabulary("", ())
        # Tables whose columns some script changes, so that no CREATE TABLE has them all.
        self._altered: set[TableName] = set()
        self._scripts: list[_Script] = []
        self._created: dict[TableName, dict[_Script, _Created]] = {}

    def add(self, file: Path, text: str) -> None:
        nodes = read_script(without_undo(file, text), self._naming.dialect, self._variables)
        if not looks_like_sql(nodes, self._naming.dialect):
            raise BadInput(f"Nothing in the file can be read as {self._naming.platform} SQL.")
        self._settings.library.add(nodes)
        self._scripts.append(_Script(file, nodes))

    def records(self, at: datetime) -> Iterator[Record | Problem]:
        parts = self.parts()
        statements = [statement for part in parts for statement in part.statements]
        names = ScriptNames(self._naming, statements, self._context)
        for created in _created_tables(statements).values():
            if name := names.name_of(created.table):
                yield self._dataset(
                    DatasetRecord(name, at), created, names.is_shared(created.table)
                )
        for analysis in (each.analysis for each in statements):
            table, folder = map(names.name_of, (analysis.creates or (), analysis.location or ()))
            # A path with no bucket or host could be that of any cluster.
            if table and folder and "://" in folder.namespace:
                yield DatasetRecord(folder, at, symlinks=[Symlink(table, is_table=True)])
        yield from ScriptRecords(self._root, names, at).records(parts)

    def parts(self) -> list[Part]:
        """Analyse the scripts, each as often as it takes to learn the others' columns."""
        for script in self._scripts:
            self._analyse(script)
        analyses = (each.analysis for script in self._scripts for each in script.statements)
        self._altered = {key_of(analysis.alters) for analysis in analyses if analysis.alters}
        for number in range(1, MAX_PASSES):
            # Reversing the order on each pass soon resolves a chain of files in either order.
            for script in self._scripts[:: -1 if number % 2 else 1]:
                assumed = script.assumed
                if any(self._created_by_other(script, key) != assumed[key] for key in assumed):
                    self._analyse(script)
        return lasting_parts({script.file: script.analysed for script in self._scripts})

    def in_order(self) -> list[Part]:
        """After `parts`: each file's own statements, unsettled, in the order that they run."""
        by_file = {script.file: script.analysed.statements for script in self._scripts}
        return [Part(file, by_file[file]) for files in in_sequences(by_file) for file in files]

    def _dataset(self, bare: DatasetRecord, created: _Created, is_shared: bool) -> DatasetRecord:
        """Describe a table to all users, so without the columns that only an engine gave."""
        inferred = set(filter(self._in_engines.has, created.unnamed))
        return replace(
            bare,
            columns=tuple(each for each in created.columns if each.name not in inferred),
            has_all_columns=not (inferred or is_shared or key_of(created.table) in self._altered),
            has_inferred_columns=bool(inferred),
        )

    def _analyse(self, script: _Script) -> None:
        script.assumed = {}
        columns_of = partial(self._columns_of, script)
        script.analysed = analyse_nodes(script.nodes, self._settings, self._defaults, columns_of)
        for key, created in _created_tables(script.statements).items():
            self._created.setdefault(key, {})[script] = created

    def _columns_of(self, script: _Script, table: TableName) -> Sequence[Field] | None:
        key = key_of(table)
        created = script.assumed[key] = self._created_by_other(script, key)
        if not (name := self._naming.name_of(table)):
            return created.columns if created else None
        listed = self._context.listed_columns(name)
        self._in_engines.add(listed or ())
        if created is _ALTERED:
            return listed
        return self._context.all_columns(name, created.columns) if created else self._stored(name)

    def _created_by_other(self, script: _Script, key: TableName) -> _Created | None:
        if key in self._altered:
            return _ALTERED
        versions = reversed(self._created.get(key, {}).items())
        return next((created for creator, created in versions if creator is not script), None)


_ALTERED = _Created((), (), frozenset())


def _created_tables(statements: Iterable[AnalysedStatement]) -> dict[TableName, _Created]:
    """Return the permanent tables whose columns are all known, by `key_of`."""
    tables: dict[TableName, _Created] = {}
    for statement in statements:
        analysis = statement.analysis
        if analysis.creates and not analysis.is_temporary:
            tables.pop(key_of(analysis.creates), None)
            names = dict.fromkeys(analysis.created_columns or ())
            if names and all(map(is_column_name, names)):
                columns = tuple(Field(name, None) for name in names)
                unnamed = frozenset(filterfalse(Vocabulary(statement.sql, ()).has, names))
                tables[key_of(analysis.creates)] = _Created(analysis.creates, columns, unnamed)
    return tables
