"""Names the tables of a set of scripts, where that depends on which other tables they name."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from lakegraph.model.paths import qualified_name, quoted
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import TableNamer
from lakegraph.sql.lineage.contents import merged, with_table_renamed
from lakegraph.sql.lineage.results import (
    AnalysedStatement,
    Flow,
    QuotedName,
    TableName,
    folded,
    is_path,
    key_of,
)


class ScriptNames:
    def __init__(
        self, naming: TableNamer, statements: Iterable[AnalysedStatement], context: ReadContext
    ) -> None:
        self.naming, self._context = naming, context
        self._tables = {
            key_of(table): table
            for analysis in (each.analysis for each in statements)
            for table in (
                analysis.creates,
                *(t for f in analysis.flows for t in (f.target, *f.reads)),
            )
            if table
        }
        self._spellings = Counter(map(folded, self._tables.values()))

    def name_of(self, table: TableName) -> ReportedName | None:
        """Name a table. Producers leave out quotes, so they are kept only to tell two apart."""
        if self._spellings[folded(table)] < 2 or is_path(table):
            return self.naming.name_of(table)
        parts = (
            quoted(p) if isinstance(p, QuotedName) else qualified_name([p]) for p in table if p
        )
        return self.naming.reported(".".join(parts))

    def is_shared(self, table: TableName) -> bool:
        """Tell whether another table is the same dataset. Only PostgreSQL's keep their case."""
        return self._spellings[folded(table)] > 1 and self.naming.platform != "postgres"

    def with_wildcards_expanded(self, flow: Flow) -> Flow:
        """Replace BigQuery's `events_*` with each known table that it matches, if there is any."""
        if self.naming.dialect != "bigquery":
            return flow
        for pattern in (
            table for table in flow.reads if table[-1].endswith("*") and not is_path(table)
        ):
            if matches := self._matches(pattern, flow.target):
                expanded = merged([with_table_renamed(flow, pattern, each) for each in matches])
                flow = replace(expanded, columns=flow.columns)
        return flow

    def _matches(self, pattern: TableName, target: TableName | None) -> Sequence[TableName]:
        prefix = pattern[-1][:-1]
        return sorted(
            table
            for table in self._known
            if table[:-1] == pattern[:-1] and table[-1].startswith(prefix) and table != target
        )

    @cached_property
    def _known(self) -> set[TableName]:
        stored = self._context.tables_in(self.naming.reported_namespace)
        return {table for table in (*self._tables.values(), *stored) if "*" not in table[-1]}
