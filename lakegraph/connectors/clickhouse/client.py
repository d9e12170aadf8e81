"""Reads ClickHouse's `system` tables, which show what the login has some privilege on."""

from collections.abc import Collection, Sequence
from typing import Any

from lakegraph.connectors.clickhouse.interface import HttpInterface, keeping
from lakegraph.connectors.clickhouse.settings import ClickhouseSettings
from lakegraph.connectors.clickhouse.syntax import ClickhouseSyntax
from lakegraph.connectors.clickhouse.types import field_of
from lakegraph.connectors.contract import ConnectorContext
from lakegraph.connectors.database.tables import MAX_NAMES, Relation, table_infos
from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.reading import Query, TableGone, Take
from lakegraph.model.entities import RelationType
from lakegraph.runtime.deadline import Call

_SYSTEM_SCHEMAS = ("system", "information_schema", "INFORMATION_SCHEMA")
_VIEWS = {"View": RelationType.VIEW, "MaterializedView": RelationType.MATERIALIZED_VIEW}


class ClickhouseClient:
    syntax = ClickhouseSyntax()

    def __init__(self, settings: ClickhouseSettings, context: ConnectorContext) -> None:
        self._interface = HttpInterface(context.name, settings)

    def test(self, call: Call) -> str:
        return f"ClickHouse {self._rows(call, 'SELECT version() AS v')[0][0]}"

    def schemas(self, call: Call) -> Sequence[str]:
        rows = self._rows(call, "SELECT name FROM system.databases ORDER BY name")
        return [name for (name,) in rows if name not in _SYSTEM_SCHEMAS]

    def tables(self, call: Call, schema: str) -> Sequence[str]:
        return [name for (name,) in self._tables(call, "name", schema, None)]

    def describe(self, call: Call, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        found = self._tables(call, "name, engine, comment, as_select", schema, names)
        relations = [
            Relation(name, _VIEWS.get(engine, RelationType.TABLE), comment, definition)
            for name, engine, comment, definition in found
            if names is None or name in names
        ]
        if not relations:
            return []
        columns = self._rows(
            call,
            "SELECT table, name, type, comment FROM system.columns "
            f"WHERE {self._within(schema, 'table', names)} AND default_kind != 'EPHEMERAL' "
            "ORDER BY table, position",
        )
        return table_infos(relations, ((table, field_of(*rest)) for table, *rest in columns))

    def query(self, call: Call, query: Query, take: Take) -> None:
        if any(path.schema in _SYSTEM_SCHEMAS for path in query.reads):
            raise TableGone
        self._interface.read(call, query.sql, take)

    def close(self) -> None:
        self._interface.close()

    def _tables(
        self, call: Call, items: str, schema: str, names: Collection[str] | None
    ) -> list[Any]:
        if schema in _SYSTEM_SCHEMAS or (names is not None and not names):
            return []
        # A materialised view keeps its rows in a table whose name starts so.
        return self._rows(
            call,
            f"SELECT {items} FROM system.tables WHERE {self._within(schema, 'name', names)} "
            "AND NOT is_temporary AND NOT startsWith(name, '.inner') ORDER BY name",
        )

    def _within(self, schema: str, column: str, names: Collection[str] | None) -> str:
        condition = f"database = {self.syntax.literal(schema)}"
        if names is None or len(names) > MAX_NAMES:
            return condition
        return f"{condition} AND {column} IN ({', '.join(map(self.syntax.literal, names))})"

    def _rows(self, call: Call, sql: str) -> list[Any]:
        rows: list[Any] = []
        self._interface.read(call, sql, keeping(rows))
        return rows
