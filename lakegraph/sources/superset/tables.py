"""Traces what a chart uses of a dataset to the columns of real tables. Jinja is never rendered."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

from lakegraph.model.entities import Field
from lakegraph.model.lineage import Confidence
from lakegraph.sources.contract import ReadContext
from lakegraph.sources.databases import Database
from lakegraph.sources.embedded_sql import effects_of
from lakegraph.sources.flows import without_bad_names
from lakegraph.sources.records import ColumnLineage, ColumnLink, ColumnPath, ReportedName
from lakegraph.sources.superset.content import Dataset
from lakegraph.sources.superset.usage import Usage
from lakegraph.sql.blocks.reader import plain_statements

# Superset's own alias for a virtual dataset's query, which expressions may use.
_VIRTUAL = "virtual_table"
_Columns = Mapping[ReportedName | None, list[Field]]

UNKNOWN = "lakegraph_unknown"
_TAG = re.compile(r"\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z)|\{#.*?(?:#\}|\Z)", re.DOTALL)
_BLOCK = "\0"
# As in `orders{% if new %}_v2{% endif %}`, where the block decides a part of a name.
_BLOCK_IN_A_NAME = re.compile(rf"(?<=[\w.]){_BLOCK}+(?=[\w.])")


@dataclass
class Reads:
    """The columns that are read, by table."""

    columns: dict[ReportedName, set[ColumnPath]] = field(default_factory=dict)
    # The tables of which more columns may be read.
    incomplete: set[ReportedName] = field(default_factory=set)
    # The tables that are known from SQL, and not from a dataset's or chart's settings alone.
    parsed: set[ReportedName] = field(default_factory=set)
    uncertainty: str | None = None

    def add(self, other: "Reads", without: ReportedName | None = None) -> None:
        for table in other.columns.keys() - {without}:
            self.columns.setdefault(table, set()).update(other.columns[table])
        self.incomplete |= other.incomplete - {without}
        self.parsed |= other.parsed - {without}
        self.uncertainty = self.uncertainty or other.uncertainty

    def lineage(self, table: ReportedName) -> ColumnLineage:
        """Return a table's lineage. A chart has no columns, so each link is to the whole chart."""
        links = frozenset(ColumnLink(path, None, True) for path in self.columns[table])
        confidence = Confidence.PARSED if table in self.parsed else Confidence.DECLARED
        return without_bad_names(ColumnLineage(links, table not in self.incomplete, confidence))


class Tables:
    """The tables behind one dataset. Each expression that its charts share is parsed only once."""

    def __init__(self, dataset: Dataset, database: Database, context: ReadContext) -> None:
        self._dataset = dataset
        self._database = database
        self._context = context
        self._table = _VIRTUAL if dataset.sql else dataset.table
        defaults = database.defaults if all(database.defaults) else ()
        self._name = database.naming.name_of((*defaults, self._table)) if self._table else None
        # The table of a physical dataset.
        self.declared = None if dataset.sql else self._name
        self._expression = cache(self._read_expression)
        self._query = cache(self._read_query)

    def reads(self, usage: Usage) -> Reads:
        if (table := self._name) is None:
            return Reads(uncertainty="its dataset names no table")
        used = Reads({table: {(name,) for name in usage.columns}}, uncertainty=usage.uncertainty)
        if usage.uncertainty:
            used.incomplete.add(table)
        for expression in sorted(usage.expressions):
            used.add(self._expression(expression))
        if not self._dataset.sql:
            return used
        reads = Reads()
        reads.add(self._query(frozenset(used.columns[table])))
        if table in used.incomplete:
            reads.incomplete.update(reads.columns)
        reads.add(used, without=table)
        return reads

    def _read_expression(self, expression: str) -> Reads:
        fields = [Field(name, None) for name, sql in self._dataset.columns.items() if not sql]
        query = f"SELECT (\n{expression.rstrip().rstrip(';')}\n) FROM {self._quoted([self._table])}"
        reads = self._read(query, "an expression", {self._name: fields})
        if self._name and self._name not in reads.columns:
            reads.incomplete.add(self._name)
        return reads

    def _read_query(self, columns: Collection[ColumnPath]) -> Reads:
        """Trace columns through a virtual dataset, wrapped as Superset wraps it to narrow a `*`."""
        sql = self._dataset.sql or ""
        statements = plain_statements(sql, self._database.naming.dialect)
        if has_template(sql) or len(statements) != 1:
            return self._tables_alone(sql, "its dataset's query")
        selected = ", ".join(f"{_VIRTUAL}.{self._quoted(path)}" for path in sorted(columns))
        query = f"SELECT {selected or 1} FROM (\n{statements[0]}\n) {_VIRTUAL}"
        return self._read(query, "its dataset's query", {}, inner=sql)

    def _read(self, query: str, what: str, declared: _Columns, inner: str | None = None) -> Reads:
        if has_template(query):
            return self._tables_alone(inner or query, what)
        effects = effects_of(query, self._database, self._context, declared.get)
        if effects.problems or len(effects.selections) != 1:
            return self._tables_alone(inner or query, what)
        reads = Reads(parsed=set(effects.inputs))
        for table, lineage in effects.selections[0].tables.items():
            reads.columns[table] = {link.column for link in lineage.links} if lineage else set()
            if not (lineage and lineage.is_complete):
                reads.incomplete.add(table)
                reads.uncertainty = f"not every column of {what} can be traced to its table"
        return reads

    def _tables_alone(self, sql: str, what: str) -> Reads:
        found: set[ReportedName] = set()
        for statement in plain_statements(plain_part(sql), self._database.naming.dialect):
            # In a statement that does not parse, the extractor finds tables only if it writes.
            insert = f"INSERT INTO {UNKNOWN} {statement}"
            effects = effects_of(insert, self._database, self._context)
            found.update(name for name in effects.inputs if UNKNOWN not in name.name.lower())
        uncertainty = f"{what} holds Jinja" if has_template(sql) else f"{what} is not understood"
        return Reads({name: set() for name in found}, found, set(found), uncertainty)

    def _quoted(self, parts: Iterable[str]) -> str:
        from sqlglot import exp  # Slow to import.

        dialect = self._database.naming.dialect
        return ".".join(exp.to_identifier(part, quoted=True).sql(dialect) for part in parts)


def has_template(sql: str) -> bool:
    return any(opening in sql for opening in ("{{", "{%", "{#"))


def plain_part(sql: str) -> str:
    """Strip the Jinja from SQL, keeping every branch. A templated name contains `UNKNOWN`."""
    marked = _TAG.sub(lambda tag: UNKNOWN if tag[0].startswith("{{") else _BLOCK, sql)
    return _BLOCK_IN_A_NAME.sub(UNKNOWN, marked).replace(_BLOCK, " ")
