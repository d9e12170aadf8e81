"""Analyses the compiled SQL of models, in terms of the project's tables."""

from collections.abc import Callable, Iterable, Sequence

from lakegraph.model.entities import Field
from lakegraph.model.limits import Limits
from lakegraph.sources import coerce
from lakegraph.sources.dbt.manifest import Table
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import TableNamer
from lakegraph.sql.lineage.extractor import analyse
from lakegraph.sql.lineage.results import Flow, TableName, folded


class ModelSql:
    def __init__(
        self,
        tables: Iterable[Table],
        naming: TableNamer,
        columns_of: Callable[[ReportedName], Sequence[Field] | None],
        limits: Limits,
    ) -> None:
        self._by_folded_parts = {folded(table.parts): table.name for table in tables}
        self._naming, self._columns_of, self._limits = naming, columns_of, limits

    def analyse(self, sql: str, parents: Sequence[Table]) -> tuple[Flow | None, str | None]:
        """Return the lineage of a model's query, or else why it has none."""

        def columns_of(table: TableName) -> Sequence[Field] | None:
            name = self.name_of(parents, table)
            return self._columns_of(name) if name else None

        dialect, seconds = self._naming.dialect, self._limits.parse_seconds
        analysis = analyse(sql, dialect=dialect, columns_of=columns_of, seconds=seconds)
        query = next((flow for flow in reversed(analysis.flows) if flow.target is None), None)
        if analysis.problem or query is None:
            return None, analysis.problem or "The compiled SQL is not a query."
        return query, None

    def name_of(self, parents: Sequence[Table], table: TableName) -> ReportedName | None:
        """Name a table in compiled SQL, where adapters vary its case and may omit its database."""
        key = folded(table)
        return (
            coerce.only(each.name for each in parents if each.parts == table)
            or self._by_folded_parts.get(key)
            or coerce.only(each.name for each in parents if folded(each.parts[-len(key) :]) == key)
            or self._naming.name_of(table)
        )
