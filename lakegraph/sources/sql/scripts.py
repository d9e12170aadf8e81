"""Analyses SQL scripts together, so that a table created in one is known in the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache, lru_cache, partial
from itertools import filterfalse
from pathlib import Path

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.model.text import made_storable
from lakegraph.sources.contract import Problem, ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.flows import column_lineage, origins
from lakegraph.sources.problems import cap_problems, line_problem, part_of, place_in
from lakegraph.sources.records import (
    NOT_FOLLOWED,
    DatasetRecord,
    EdgeRecord,
    Mentions,
    Record,
    UntracedStatement,
)
from lakegraph.sources.sql.query_shapes import Vocabulary
from lakegraph.sources.table_names import is_column_name
from lakegraph.sql.lineage.extractor import analyse_script, no_columns
from lakegraph.sql.lineage.namespace import Namespace
from lakegraph.sql.lineage.results import Analysis, Flow, TableName, folded, mention_of
from lakegraph.sql.lineage.skimming import salvage_lineage
from lakegraph.sql.scripts import ScriptStatement, split_script

# Each pass carries columns at least one file further. Files that feed each other may never settle.
MAX_PASSES = 10
_ONLY_READS = "The statement reads it, and writes no known table."


@dataclass(frozen=True)
class _Created:
    table: TableName
    columns: tuple[Field, ...]
    # The columns that its statement does not name, as with `*` or LIKE.
    unnamed: frozenset[str]


@dataclass(eq=False)
class _Script:
    file: Path
    statements: list[ScriptStatement]
    analyses: list[Analysis] = field(default_factory=list)
    # What the other scripts had created when this one was analysed, by lower-cased name.
    assumed: dict[TableName, _Created | None] = field(default_factory=dict)
    # The statement that is being analysed.
    current_sql: str = ""

    def sql_in_turn(self) -> Iterator[str]:
        for statement in self.statements:
            self.current_sql = statement.sql
            yield statement.sql


class Scripts:
    """The SQL scripts of one sync. `add` each file, then call `records`."""

    def __init__(self, root: Path, database: Database, context: ReadContext) -> None:
        self._root = root
        self._naming = database.naming
        self._defaults = self._naming.defaults(database.database, database.schema)
        self._seconds = context.limits.parse_seconds
        self._context = context
        self._stored = cache(context.columns_of)
        self._skim = lru_cache(1)(
            lambda sql: salvage_lineage(sql, self._naming.dialect, Namespace((), no_columns), "")
        )
        # The column names of the engines' tables that the scripts use.
        self._in_engines = Vocabulary("", ())
        # Tables whose columns some script changes, so that no CREATE TABLE has them all.
        self._altered: set[TableName] = set()
        self._scripts: list[_Script] = []
        self._refused: list[_Script] = []
        self._created: dict[TableName, dict[_Script, _Created]] = {}

    def add(self, file: Path, text: str) -> None:
        script = _Script(file, list(split_script(text, self._naming.dialect)))
        if not script.statements:
            raise BadInput("The file holds only comments, and no statement.")
        self._analyse(script)
        if not any(map(_is_of_use, script.analyses)):
            self._refused.append(script)
            raise BadInput(
                f"Nothing in the file can be read as {self._naming.platform} SQL. "
                f"Line {script.statements[0].line}: {script.analyses[0].problem}"
            )
        self._scripts.append(script)

    def records(self, at: datetime) -> Iterator[Record | Problem]:
        analyses = (analysis for script in self._scripts for analysis in script.analyses)
        self._altered = {folded(analysis.alters) for analysis in analyses if analysis.alters}
        for script in self._scripts:
            if not self._altered.isdisjoint(script.assumed):
                self._analyse(script)
        self._reanalyse_outdated()
        for versions in self._created.values():
            created = next(reversed(versions.values()))
            if name := self._naming.name_of(created.table):
                yield self._dataset(DatasetRecord(name, at), created)
        for script in self._scripts:
            yield from cap_problems(script.file, self._script_records(script))
        for script in (*self._scripts, *self._refused):
            yield from self._untraced(script)

    def _dataset(self, bare: DatasetRecord, created: _Created) -> DatasetRecord:
        """Describe a table to all users, so without the columns that only an engine gave."""
        inferred = set(filter(self._in_engines.has, created.unnamed))
        return replace(
            bare,
            columns=tuple(each for each in created.columns if each.name not in inferred),
            has_all_columns=not inferred and folded(created.table) not in self._altered,
            has_inferred_columns=bool(inferred),
        )

    def _reanalyse_outdated(self) -> None:
        for number in range(1, MAX_PASSES):
            # Reversing the order on each pass soon resolves a chain of files in either order.
            scripts = self._scripts[:: -1 if number % 2 else 1]
            for script in filter(self._is_outdated, scripts):
                self._analyse(script)

    def _is_outdated(self, script: _Script) -> bool:
        assumed = script.assumed
        return any(self._created_by_other(script, key) != assumed[key] for key in assumed)

    def _analyse(self, script: _Script) -> None:
        script.assumed = {}
        script.analyses = list(
            analyse_script(
                script.sql_in_turn(),
                dialect=self._naming.dialect,
                defaults=self._defaults,
                columns_of=partial(self._columns_of, script),
                seconds=self._seconds,
            )
        )
        for key, created in _created_tables(script).items():
            self._created.setdefault(key, {})[script] = created

    def _columns_of(self, script: _Script, table: TableName) -> Sequence[Field] | None:
        key = folded(table)
        created = script.assumed[key] = self._created_by_other(script, key)
        if not (name := self._naming.name_of(table)):
            return created.columns if created else None
        listed = self._context.listed_columns(name)
        self._in_engines.add(listed or ())
        if key in self._altered:
            return listed
        if created:
            return self._context.all_columns(name, created.columns)
        # What is stored of a table that is being created is this script's own earlier work.
        return listed if self._only_creates(script.current_sql, key) else self._stored(name)

    def _only_creates(self, sql: str, key: TableName) -> bool:
        skimmed = self._skim(sql)
        reads = (table[-1:] for flow in skimmed.flows for table in flow.reads)
        return folded(skimmed.creates or ())[-1:] == key[-1:] and key[-1:] not in map(folded, reads)

    def _created_by_other(self, script: _Script, key: TableName) -> _Created | None:
        versions = reversed(self._created.get(key, {}).items())
        return next((created for creator, created in versions if creator is not script), None)

    def _script_records(self, script: _Script) -> Iterator[Record | Problem]:
        for (line, sql), analysis in zip(script.statements, script.analyses, strict=True):
            if analysis.problem:
                yield line_problem(script.file, line, analysis.problem, is_minor=True)
            for flow in analysis.flows:
                yield from self._edges(flow, sql, script.file)

    def _untraced(self, script: _Script) -> Iterator[UntracedStatement]:
        namespace, part = self._naming.reported_namespace, part_of(script.file)
        for (line, _), analysis in zip(script.statements, script.analyses, strict=True):
            place = place_in(self._root, script.file, line)
            if analysis.mentions:
                cause = analysis.problem or NOT_FOLLOWED
                yield UntracedStatement(Mentions(namespace, analysis.mentions), place, cause, part)
            edgeless = (f for f in analysis.flows if not self._naming.name_of(f.target or ()))
            reads = ((f, table) for f in (*edgeless, *analysis.dead_ends) for table in f.reads)
            for mention, alike in grouped(reads, lambda read: mention_of(read[1])).items():
                if mention not in analysis.mentions:
                    mentions = Mentions(namespace, frozenset([mention]))
                    columns = _columns_used(alike)
                    yield UntracedStatement(mentions, place, _ONLY_READS, part, columns=columns)

    def _edges(self, flow: Flow, sql: str, file: Path) -> Iterator[EdgeRecord]:
        if not (target := self._naming.name_of(flow.target or ())):
            return
        lineage = column_lineage(flow, self._naming.name_of)
        kind, definition, part = LineageEdgeKind.DERIVES, made_storable(sql), part_of(file)
        for origin in origins(flow, sql, self._naming):
            columns = lineage.get(origin)
            yield EdgeRecord(origin, target, kind, Confidence.PARSED, columns, definition, part)


def _columns_used(reads: Sequence[tuple[Flow, TableName]]) -> set[str] | None:
    if any(table in flow.unresolved for flow, table in reads):
        return None
    used = (each for flow, table in reads for each in flow.mappings if each.table == table)
    return {each.column[0].lower() for each in used}


def _is_of_use(analysis: Analysis) -> bool:
    return not analysis.problem or any(flow.target and flow.reads for flow in analysis.flows)


def _created_tables(script: _Script) -> dict[TableName, _Created]:
    """Return the permanent tables whose columns are all known, by lower-cased name."""
    tables: dict[TableName, _Created] = {}
    for (_, sql), analysis in zip(script.statements, script.analyses, strict=True):
        if analysis.creates and not analysis.is_temporary:
            tables.pop(folded(analysis.creates), None)
            names = dict.fromkeys(analysis.created_columns or ())
            if names and all(map(is_column_name, names)):
                columns = tuple(Field(name, None) for name in names)
                unnamed = frozenset(filterfalse(Vocabulary(sql, ()).has, names))
                tables[folded(analysis.creates)] = _Created(analysis.creates, columns, unnamed)
        if analysis.renames:
            old, new = analysis.renames
            if moved := tables.pop(folded(old), None):
                tables[folded(new)] = replace(moved, table=new)
    return tables
