"""Builds the edges into models, with column lineage from their compiled SQL.

dbt also runs SQL that a manifest has not compiled, in hooks and incremental branches. That may use
more tables and columns, so it is reported as untraced.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.sources import coerce
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.dbt.manifest import BUILT_TYPES, Catalog, Manifest, Node, Table, config_of
from lakegraph.sources.dbt.model_sql import ModelSql
from lakegraph.sources.flows import column_lineage
from lakegraph.sources.records import (
    ColumnLineage,
    EdgeRecord,
    Mentions,
    ReportedName,
    UntracedStatement,
)
from lakegraph.sources.table_names import TableNamer
from lakegraph.sql.lineage.mentions import mentioned_tables

_JINJA = re.compile(r"\{\{[^{}]*\}\}")
_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")

_NOT_SQL = re.compile(r"\{%[^{}]*%\}|\{#[^{}]*#\}|--.*")
_IF_INCREMENTAL = re.compile(r"\{%[^{}]*\bis_incremental\b[^{}]*%\}")
_IF_OR_END = re.compile(r"\{%[-+\s]*(if|endif)\b")
_NAMES_A_PARENT = re.compile(r"\b(?:ref|source)\s*\(")
_WORD = re.compile(r"\w+")
# A word that is no number, function or reserved word, and so may be a column.
_NAME = re.compile(
    r"\b(?!(?:select|distinct|from|where|and|or|not|in|is|null|true|false|case|when|then|else|end"
    r"|as|between|like|exists|interval)\b)[^\W\d]\w*+(?!\s*\()"
)


class ModelEdges:
    """Builds the edges into each model, seed and snapshot of a manifest."""

    def __init__(
        self, manifest: Manifest, catalog: Catalog, naming: TableNamer, context: ReadContext
    ) -> None:
        # Why a node's SQL could not be read, by unique id.
        self.unparsed: dict[str, str] = {}
        self._manifest = manifest
        self._naming = naming
        self._context = context
        tables = {node: node.table for node in manifest.nodes.values() if node.table}
        self._models = ModelSql(tables.values(), naming, self._columns_of, context.limits)
        self._columns = {
            table.name: catalog[node.unique_id]
            for node, table in tables.items()
            if node.unique_id in catalog
        }
        # The tables whose uncompiled code may use more columns.
        self._partly_compiled = {
            table.name
            for node, table in tables.items()
            if any(_other_branches(node)) or any(map(_NAMES_A_PARENT.search, _hooks(node)))
            if node.resource_type in BUILT_TYPES
        }

    def records(self) -> Iterator[EdgeRecord | UntracedStatement]:
        # In this order, a model's columns are known before a star downstream needs them.
        nodes = list(self._manifest.parents_first())
        self._context.expect(node.table.name for node in nodes if node.table)
        for node in nodes:
            if node.table and node.resource_type in BUILT_TYPES:
                yield from self._edges_into(node, node.table)
                if not node.compiled_sql or node.unique_id in self.unparsed:
                    # A model can name a table without `ref`, which only its parsed SQL would show.
                    cause = self.unparsed.get(node.unique_id, "The model has no compiled SQL.")
                    sql = _JINJA.sub("${jinja}", node.raw_code)
                    yield from self._untraced(node, sql, node.unique_id, cause)
        for node in self._manifest.of_type(*BUILT_TYPES, "operation"):
            code = "\n;\n".join([*_hooks(node), *_other_branches(node)])
            sql = _NOT_SQL.sub(" ", _JINJA.sub("${jinja}", code))
            cause = "A hook, or a branch that was not compiled, names the table."
            yield from self._untraced(node, sql, f"{node.unique_id}, uncompiled code", cause)

    def _untraced(self, node: Node, sql: str, at: str, cause: str) -> Iterator[UntracedStatement]:
        # dbt sets no default schema, so a bare name is more likely a CTE or a column.
        if tables := frozenset(t for t in mentioned_tables(sql, self._naming.dialect) if t[1:]):
            mentions = Mentions(self._naming.reported_namespace, tables)
            yield UntracedStatement(mentions, at, cause, "", within=node.table and node.table.name)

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
            if (columns := lineage.get(origin)) and target.name in self._partly_compiled:
                columns = columns._replace(is_complete=False)
            kind = LineageEdgeKind.DERIVES
            yield EdgeRecord(origin, target.name, kind, confidence, columns, definition)

    def _column_lineage(
        self, node: Node, target: Table, parents: Sequence[Table]
    ) -> Mapping[ReportedName, ColumnLineage]:
        if not (sql := node.compiled_sql):
            return {}
        query, problem = self._models.analyse(sql, parents)
        if query is None:
            self.unparsed[node.unique_id] = problem or ""
            return {}
        if query.columns:
            names = [*query.columns, *snapshot_columns(node)]
            self._columns.setdefault(target.name, [Field(name, None) for name in names])
        return column_lineage(query, partial(self._models.name_of, parents))

    def _columns_of(self, name: ReportedName) -> Sequence[Field] | None:
        if name in self._columns:
            return self._context.all_columns(name, self._columns[name])
        return self._context.columns_of(name)


def snapshot_columns(node: Node) -> list[str]:
    if node.resource_type != "snapshot":
        return []
    renamed = coerce.mapping(config_of(node.entry, "snapshot_meta_column_names"))
    marks_deletes = config_of(node.entry, "hard_deletes") == "new_record"
    usual = (*_SNAPSHOT_COLUMNS, "dbt_is_deleted") if marks_deletes else _SNAPSHOT_COLUMNS
    return [coerce.text(renamed.get(name)) or name for name in usual]


def _hooks(node: Node) -> Iterator[str]:
    if node.resource_type == "operation":
        yield node.raw_code
    for hook in coerce.flattened([config_of(node.entry, k) for k in ("pre-hook", "post-hook")]):
        yield coerce.text(hook.get("sql") if isinstance(hook, dict) else hook) or ""


def _other_branches(node: Node) -> Iterator[str]:
    """Yield each `is_incremental()` block that uses a name which the compiled SQL lacks."""
    code, end = node.raw_code, 0
    while node.compiled_sql and (opening := _IF_INCREMENTAL.search(code, end)):
        end = _end_of_block(code, opening.end())
        block = code[opening.end() : end]
        words = _NAME.findall(_NOT_SQL.sub(" ", _JINJA.sub(" ", block)).lower())
        if not set(words).issubset(_WORD.findall(node.compiled_sql.lower())):
            yield block


def _end_of_block(code: str, start: int) -> int:
    depth = 1
    for tag in _IF_OR_END.finditer(code, start):
        if not (depth := depth + (1 if tag[1] == "if" else -1)):
            return tag.start()
    return len(code)
