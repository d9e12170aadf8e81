"""Builds the lineage edges that models declare, with column lineage from their compiled SQL."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.sources import loose
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.dbt import values
from lakegraph.sources.dbt.manifest import BUILT_TYPES, Manifest, Node, Table
from lakegraph.sources.flows import column_lineage
from lakegraph.sources.records import (
    ColumnLineage,
    EdgeRecord,
    Mentions,
    ReportedName,
    UntracedStatement,
)
from lakegraph.sources.table_names import Naming
from lakegraph.sql.lineage.extractor import analyse
from lakegraph.sql.lineage.mentions import mentioned_tables
from lakegraph.sql.lineage.results import Flow, TableName, folded

_JINJA = re.compile(r"\{\{[^{}]*\}\}")
_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


class ModelEdges:
    """Builds the edges into each model, seed and snapshot of a manifest."""

    def __init__(
        self,
        manifest: Manifest,
        catalog: Mapping[str, Sequence[Field]],
        naming: Naming,
        context: ReadContext,
    ) -> None:
        # Why a node's SQL could not be read, by unique id.
        self.unparsed: dict[str, str] = {}
        self._manifest = manifest
        self._naming = naming
        self._context = context
        tables = {node: node.table for node in manifest.nodes.values() if node.table}
        self._by_folded_parts = {folded(table.parts): table.name for table in tables.values()}
        self._columns = {
            table.name: catalog[node.unique_id]
            for node, table in tables.items()
            if node.unique_id in catalog
        }

    def records(self) -> Iterator[EdgeRecord | UntracedStatement]:
        # In this order, a model's columns are known before a star downstream needs them.
        for node in self._manifest.parents_first():
            if node.table and node.resource_type in BUILT_TYPES:
                yield from self._edges_into(node, node.table)
                if not node.compiled_sql or node.unique_id in self.unparsed:
                    yield from self._untraced(node, node.table)

    def _untraced(self, node: Node, target: Table) -> Iterator[UntracedStatement]:
        """Report the tables mentioned by a model whose SQL could not be parsed.

        A model can name a table without `ref`, which only its parsed SQL would show.
        """
        code = _JINJA.sub("${jinja}", node.raw_code)
        # An unqualified name in a model is one of its own CTEs, or a column.
        tables = frozenset(t for t in mentioned_tables(code, self._naming.dialect) if t[1:])
        if tables:
            mentions = Mentions(self._naming.reported_namespace, tables)
            cause = self.unparsed.get(node.unique_id, "The model has no compiled SQL.")
            yield UntracedStatement(mentions, node.unique_id, cause, "", within=target.name)

    def _edges_into(self, node: Node, target: Table) -> Iterator[EdgeRecord]:
        upstream = self._manifest.upstream(node)
        parents = [parent.table for parent in upstream.tables if parent.table]
        lineage = self._column_lineage(node, target, parents)
        definition = "\n".join(each.raw_code for each in (node, *upstream.passed_through))
        declared = dict.fromkeys((parent.name for parent in parents), Confidence.DECLARED)
        # Find the tables that the model's own code names, without `ref` or `source`.
        written = set(re.findall(r"\w+", _JINJA.sub("", definition).lower()))
        named = [
            origin
            for origin in sorted(lineage.keys() - {*declared, target.name})
            if written.issuperset(re.findall(r"\w+", origin.name.lower())[-1:])
        ]
        for origin, confidence in (declared | dict.fromkeys(named, Confidence.PARSED)).items():
            yield EdgeRecord(
                origin,
                target.name,
                LineageEdgeKind.DERIVES,
                confidence,
                columns=lineage.get(origin),
                definition=definition,
            )

    def _column_lineage(
        self, node: Node, target: Table, parents: Sequence[Table]
    ) -> Mapping[ReportedName, ColumnLineage]:
        if not (sql := node.compiled_sql):
            return {}
        name_of = partial(self._name_of, parents)
        analysis = analyse(
            sql,
            dialect=self._naming.dialect,
            columns_of=lambda table: self._columns_of(name_of(table)),
            seconds=self._context.limits.parse_seconds,
        )
        query = next((flow for flow in reversed(analysis.flows) if flow.target is None), None)
        if analysis.problem or query is None:
            self.unparsed[node.unique_id] = analysis.problem or "The compiled SQL is not a query."
            return {}
        if columns := _built_columns(node, query):
            self._columns.setdefault(target.name, columns)
        return column_lineage(query, name_of)

    def _name_of(self, parents: Sequence[Table], table: TableName) -> ReportedName | None:
        """Match a table in compiled SQL to its reported name.

        Adapters differ in the case of a name, and in whether they write its database.
        """
        return (
            _only(parent for parent in parents if parent.parts == table)
            or self._by_folded_parts.get(folded(table))
            or _only(each for each in parents if folded(each.parts[-len(table) :]) == folded(table))
            or self._naming.name_of(table)
        )

    def _columns_of(self, name: ReportedName | None) -> Sequence[Field] | None:
        if name in self._columns:
            return self._context.widened(name, self._columns[name])
        return name and self._context.columns_of(name)


def _only(tables: Iterable[Table]) -> ReportedName | None:
    names = {table.name for table in tables}
    return names.pop() if len(names) == 1 else None


def _built_columns(node: Node, query: Flow) -> list[Field]:
    if not query.columns:
        return []
    added = _snapshot_columns(node) if node.resource_type == "snapshot" else []
    return [Field(name, None) for name in (*query.columns, *added)]


def _snapshot_columns(node: Node) -> list[str]:
    renamed = loose.mapping(values.config(node.entry, "snapshot_meta_column_names"))
    marks_deletes = values.config(node.entry, "hard_deletes") == "new_record"
    usual = (*_SNAPSHOT_COLUMNS, "dbt_is_deleted") if marks_deletes else _SNAPSHOT_COLUMNS
    return [loose.text(renamed.get(name)) or name for name in usual]
