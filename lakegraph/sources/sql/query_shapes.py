"""What a logged query reads and writes, worked out once for all that differ only by literals."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from cachetools import LRUCache

from lakegraph.model.entities import Field
from lakegraph.sources.column_links import combined
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.flows import column_lineage, origins
from lakegraph.sources.records import ColumnLineage, ReportedName
from lakegraph.sources.sql.vocabulary import Vocabulary
from lakegraph.sources.table_names import Naming
from lakegraph.sql.fingerprints import fingerprint, without_literals
from lakegraph.sql.lineage.extractor import ColumnsOf, analyse
from lakegraph.sql.lineage.mentions import mentioned_tables
from lakegraph.sql.lineage.results import Analysis, Flow, TableName, folded
from lakegraph.sql.lineage.sequences import analyse_script
from lakegraph.sql.scripts import split_script

CACHED_SHAPES = 5_000
CACHED_TABLES = 10_000
_KEEPS_WHAT_EXISTS = re.compile(r"\bif\s+not\s+exists\b", re.IGNORECASE)
# What feeds one table. None where nothing is known of an origin's columns.
Origins: TypeAlias = Mapping[ReportedName, ColumnLineage | None]


class Effects(NamedTuple):
    """On tables, by their folded names. An empty name is none."""

    reads: frozenset[TableName] = frozenset()
    writes: frozenset[TableName] = frozenset()
    drops: tuple[TableName, ...] = ()
    creates: TableName = ()
    is_temporary: bool = False
    # Its old name.
    renames: TableName = ()


@dataclass(frozen=True, slots=True)
class QueryShape:
    sql: str = ""
    fingerprint: str = ""
    reads: Sequence[ReportedName] = ()
    outputs: Mapping[ReportedName, Origins] = field(default_factory=dict)
    problem: str | None = None
    # The names that could be those of tables beyond `reads`, none of them from a literal value.
    mentions: frozenset[TableName] = frozenset()
    effects: Effects = field(default_factory=Effects)
    # The tables that lose all that they held: those dropped, replaced or renamed onto.
    emptied: Sequence[ReportedName] = ()


class QueryShapes:
    def __init__(self, naming: Naming, context: ReadContext) -> None:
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

        analysed = self._analysed(query, defaults, columns_of)
        flows = [
            (statement, vocabulary.with_its_tables(flow))
            for statement, analysis in analysed
            for flow in analysis.flows
        ]
        analyses = [analysis for _, analysis in analysed]
        reading = [flow for _, flow in flows]
        reading += [vocabulary.with_its_tables(f) for each in analyses for f in each.dead_ends]
        reads = {self._naming.name_of(table) for flow in reading for table in flow.reads}
        mentions = (table for each in analyses for table in each.mentions)
        emptied = (table for each in analysed for table in _emptied(*each))
        return QueryShape(
            bare,
            fingerprint(query, self._dialect),
            sorted(name for name in reads if name),
            self._outputs(flows, vocabulary),
            next((analysis.problem for analysis in analyses if analysis.problem), None),
            frozenset(filter(vocabulary.has_table, mentions)),
            effects=_effects(analyses),
            emptied=[name for table in emptied if (name := self._naming.name_of(table))],
        )

    def _outputs(
        self, flows: Sequence[tuple[str, Flow]], vocabulary: Vocabulary
    ) -> dict[ReportedName, Origins]:
        found: dict[ReportedName, dict[ReportedName, list[ColumnLineage | None]]] = {}
        for statement, flow in flows:
            if target := self._naming.name_of(flow.target or ()):
                lineage = column_lineage(flow, self._naming.name_of, vocabulary.has)
                by_origin = found.setdefault(target, {})
                for origin in origins(flow, statement, self._naming):
                    by_origin.setdefault(origin, []).append(lineage.get(origin))
        return {
            target: {origin: combined(lineages) for origin, lineages in by_origin.items()}
            for target, by_origin in found.items()
        }

    def _analysed(
        self, query: str, defaults: TableName, columns_of: ColumnsOf
    ) -> list[tuple[str, Analysis]]:
        dialect, seconds = self._dialect, self._seconds
        statements = [statement.sql for statement in split_script(query, dialect)]
        if len(statements) == 1:
            # As a script, it would fill a temporary table that nothing reads, and so show nothing.
            [sql] = statements
            only = analyse(
                sql, dialect=dialect, defaults=defaults, columns_of=columns_of, seconds=seconds
            )
            return [(sql, only)]
        analyses = analyse_script(
            statements, dialect=dialect, defaults=defaults, columns_of=columns_of, seconds=seconds
        )
        return list(zip(statements, analyses, strict=True))


def _effects(analyses: Sequence[Analysis]) -> Effects:
    flows = [flow for analysis in analyses for flow in analysis.flows]
    reads = frozenset(folded(table) for flow in flows for table in flow.reads)
    if len(analyses) != 1:
        return Effects(reads)
    (only,) = analyses
    return Effects(
        reads,
        frozenset(folded(flow.target) for flow in flows if flow.target),
        tuple(map(folded, only.drops)),
        folded(only.creates or ()),
        only.is_temporary,
        folded(only.renames[0]) if only.renames else (),
    )


def _emptied(sql: str, analysis: Analysis) -> Sequence[TableName]:
    if analysis.creates and not analysis.is_temporary and not _KEEPS_WHAT_EXISTS.search(sql):
        return [analysis.creates]
    return analysis.renames or analysis.drops
