"""Analyses a logged query once for all the queries that differ from it only in their literals."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from cachetools import LRUCache

from lakegraph.model.entities import Field
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.flows import (
    column_lineage,
    combined,
    joins_among,
    origins,
    table_reads,
    without_values,
)
from lakegraph.sources.records import ColumnLineage, ColumnPath, Query, ReportedName, TableRead
from lakegraph.sources.table_names import TableNamer, is_column_name
from lakegraph.sql.blocks.reader import single_statement
from lakegraph.sql.fingerprints import fingerprint, without_literals
from lakegraph.sql.lineage.column_edits import renamed_column
from lakegraph.sql.lineage.extractor import analyse
from lakegraph.sql.lineage.mentions import mentioned_tables
from lakegraph.sql.lineage.namespace import DBT_RELATION, ColumnsOf, is_temporary_name
from lakegraph.sql.lineage.results import (
    AnalysedStatement,
    Analysis,
    Flow,
    TableName,
    folded,
    is_path,
)
from lakegraph.sql.lineage.scripts import analyse_script

CACHED_SHAPES = 5_000
CACHED_TABLES = 10_000
_KEEPS_WHAT_EXISTS = re.compile(r"\bif\s+not\s+exists\b", re.IGNORECASE)
# The tables that feed one table, with None where nothing is known of an origin's columns.
Origins: TypeAlias = Mapping[ReportedName, ColumnLineage | None]

_IN_A_LITERAL = "SQL or a table's name in a string is not followed in a log."
_WORD = re.compile(r"\w+")


class TableChanges(NamedTuple):
    """What a query does to tables, by their folded names. An empty name stands for none."""

    reads: frozenset[TableName] = frozenset()
    writes: frozenset[TableName] = frozenset()
    drops: tuple[TableName, ...] = ()
    creates: TableName = ()
    is_temporary: bool = False
    # The old name of a table that it renames.
    renames: TableName = ()


@dataclass(frozen=True, slots=True)
class QueryShape:
    """What all the queries that differ only in their literals read and write."""

    sql: str = ""
    fingerprint: str = ""
    reads: Sequence[TableRead] = ()
    joins: Collection[tuple[ReportedName, ReportedName]] = ()
    outputs: Mapping[ReportedName, Origins] = field(default_factory=dict)
    problem: str | None = None
    # The names that could be those of tables beyond `reads`, none of them from a literal value.
    mentions: frozenset[TableName] = frozenset()
    effects: TableChanges = field(default_factory=TableChanges)
    # The tables that lose all that they held: those dropped, replaced or renamed onto.
    emptied: Sequence[ReportedName] = ()
    dropped: Collection[ReportedName] = ()
    # The old and the new name of each table that it renames.
    renamed: Sequence[tuple[ReportedName, ReportedName]] = ()
    # Each is a table, with the old and the new path of a column.
    renamed_columns: Sequence[tuple[ReportedName, tuple[ColumnPath, ColumnPath]]] = ()


class Vocabulary:
    """The names in a query's redacted text, its defaults and its tables' columns.

    Only these may appear in lineage, since PIVOT or `FROM 'file'` can make a name of a literal.
    """

    def __init__(self, bare_sql: str, defaults: TableName) -> None:
        self._text = bare_sql.lower()
        self._names = {*_WORD.findall(self._text), *(name.lower() for name in defaults)}

    def add(self, columns: Sequence[Field]) -> None:
        for column in columns:
            self._names.add(column.name.lower())
            self.add(column.members)

    def has(self, name: str) -> bool:
        folded = name.lower()
        return is_column_name(name) and (
            folded in self._names or (not _WORD.fullmatch(folded) and folded in self._text)
        )

    def has_table(self, table: TableName) -> bool:
        # `#t` and `@t` are a different table on each connection.
        return all(map(self.has, filter(None, table))) and not table[-1].startswith(("#", "@"))

    def keep_known_tables(self, flow: Flow) -> Flow:
        target = flow.target if flow.target and self.has_table(flow.target) else None
        return replace(flow, target=target, reads=frozenset(filter(self.has_table, flow.reads)))


class QueryShapes:
    """Analyses queries, and caches the result for each shape."""

    def __init__(self, naming: TableNamer, context: ReadContext) -> None:
        self._naming = naming
        self._dialect = naming.dialect
        self._seconds = context.limits.parse_seconds
        self._stored_columns = lru_cache(CACHED_TABLES)(context.columns_of)
        self._cache: LRUCache[tuple[str, TableName], QueryShape] = LRUCache(CACHED_SHAPES)

    def of(self, query: str, defaults: TableName) -> QueryShape:
        # Not the fingerprint: that ignores case, which on some platforms tells tables apart.
        bare = without_literals(query, self._dialect)
        if bare is None:
            problem = "A quote or comment in the query has no clear end."
            return QueryShape(problem=problem, mentions=self._mentions(query, defaults))
        key = (bare, defaults)
        if key not in self._cache:
            self._cache[key] = self._shape(query, bare, defaults)
        shape = self._cache[key]
        # Queries of one shape can differ in the SQL that their strings hold.
        return replace(shape, mentions=self._mentions(query, defaults)) if shape.problem else shape

    def _mentions(self, query: str, defaults: TableName) -> frozenset[TableName]:
        return mentioned_tables(query, self._dialect, defaults, in_any_literal=False)

    def _shape(self, query: str, bare: str, defaults: TableName) -> QueryShape:
        vocabulary = Vocabulary(bare, defaults)

        def columns_of(table: TableName) -> Sequence[Field] | None:
            name = self._naming.name_of(table) if vocabulary.has_table(table) else None
            columns = self._stored_columns(name) if name else None
            vocabulary.add(columns or ())
            return columns

        analysed = self._analysed(query, defaults, columns_of, vocabulary)
        flows = [
            (statement, vocabulary.keep_known_tables(flow))
            for statement, analysis in analysed
            for flow in analysis.flows
        ]
        analyses = [analysis for _, analysis in analysed]
        with_reads = [flow for _, flow in flows]
        with_reads += [vocabulary.keep_known_tables(f) for each in analyses for f in each.dead_ends]
        reads = table_reads(with_reads, self._naming.name_of, vocabulary.has)
        names = {read.name for read in reads}
        mentions = (table for each in analyses for table in each.mentions)
        emptied = (table for each in analysed for table in _emptied(*each))
        last_fates = {table: fate for each in analyses for table, fate in _fates(each)}
        renamed = (self._lasting_names(each.renames or ()) for each in analyses)
        altered = ((self._lasting_names([each.alters or ()]), sql) for sql, each in analysed)
        return QueryShape(
            bare,
            fingerprint(query, self._dialect),
            reads,
            joins_among(
                names, Query(query, self._dialect), defaults, self._naming.name_of, self._seconds
            ),
            self._outputs(flows, vocabulary),
            next((analysis.problem for analysis in analyses if analysis.problem), None),
            frozenset(filter(vocabulary.has_table, mentions)),
            effects=_effects(analyses),
            emptied=self._lasting_names(emptied),
            dropped=self._lasting_names(t for t, is_dropped in last_fates.items() if is_dropped),
            renamed=[(pair[0], pair[1]) for pair in renamed if pair[1:]],
            renamed_columns=[
                (tables[0], column)
                for tables, sql in altered
                if tables and (column := renamed_column(sql, self._dialect))
                if all(map(vocabulary.has, (*column[0], *column[1])))
            ],
        )

    def _lasting_names(self, tables: Iterable[TableName]) -> list[ReportedName]:
        lasting = (table for table in tables if table and not DBT_RELATION.fullmatch(table[-1]))
        return list(filter(None, map(self._naming.name_of, lasting)))

    def _outputs(
        self, flows: Sequence[tuple[str, Flow]], vocabulary: Vocabulary
    ) -> dict[ReportedName, Origins]:
        found: dict[ReportedName, dict[ReportedName, list[ColumnLineage | None]]] = {}
        for statement, flow in flows:
            if target := self._naming.name_of(flow.target or ()):
                lineage = column_lineage(flow, self._naming.name_of, vocabulary.has)
                by_origin = found.setdefault(target, {})
                for origin in origins(flow, statement, self._naming.name_of):
                    by_origin.setdefault(origin, []).append(lineage.get(origin))
        return {
            target: {origin: combined(lineages) for origin, lineages in by_origin.items()}
            for target, by_origin in found.items()
        }

    def _analysed(
        self, query: str, defaults: TableName, columns_of: ColumnsOf, vocabulary: Vocabulary
    ) -> list[tuple[str, Analysis]]:
        dialect, seconds = self._dialect, self._seconds
        if sql := single_statement(query, dialect):
            # As a script, it would fill a temporary table that nothing reads, and so show nothing.
            only = analyse(
                sql, dialect=dialect, defaults=defaults, columns_of=columns_of, seconds=seconds
            )
            statements = [AnalysedStatement(1, sql, only)]
        else:
            statements = analyse_script(
                query, dialect=dialect, defaults=defaults, columns_of=columns_of, seconds=seconds
            )
        return [(each.sql, _without_literals(each, dialect, vocabulary)) for each in statements]


def _without_literals(
    statement: AnalysedStatement, dialect: str | None, vocabulary: Vocabulary
) -> Analysis:
    """Leave out what a statement's literals say, since other queries of its shape have others."""
    analysis = statement.analysis
    if statement.is_quoted:
        return Analysis((), problem=_IN_A_LITERAL)
    named = (t for flow in analysis.flows for t in (flow.target, *flow.reads) if t)
    is_hidden = any(
        not (vocabulary.has_table(t) or is_temporary_name(t) or is_path(t)) for t in named
    )
    flows = tuple(without_values(flow, dialect, vocabulary.has) for flow in analysis.flows)
    return replace(
        analysis, flows=flows, problem=analysis.problem or (_IN_A_LITERAL if is_hidden else None)
    )


def _effects(analyses: Sequence[Analysis]) -> TableChanges:
    flows = [flow for analysis in analyses for flow in analysis.flows]
    reads = frozenset(folded(table) for flow in flows for table in flow.reads)
    if len(analyses) != 1:
        return TableChanges(reads)
    (only,) = analyses
    return TableChanges(
        reads,
        frozenset(folded(flow.target) for flow in flows if flow.target),
        tuple(map(folded, only.drops)),
        folded(only.creates or ()),
        only.is_temporary or bool(only.creates and DBT_RELATION.fullmatch(only.creates[-1])),
        folded(only.renames[0]) if only.renames else (),
    )


def _emptied(sql: str, analysis: Analysis) -> Sequence[TableName]:
    if analysis.creates and not analysis.is_temporary and not _KEEPS_WHAT_EXISTS.search(sql):
        return [analysis.creates]
    return analysis.renames[1:] if analysis.renames else analysis.drops


def _fates(analysis: Analysis) -> Iterator[tuple[TableName, bool]]:
    """Yield each table that the statement drops or brings about, and whether it drops it."""
    yield from ((table, True) for table in analysis.drops)
    if made := analysis.creates or (analysis.renames and analysis.renames[1]):
        yield made, False
