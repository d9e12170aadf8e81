"""The connector for a ClickHouse server, over its HTTP interface.

It reads the `system` tables, which show what the login has some privilege on.
"""

import re
from collections.abc import Collection, Sequence
from itertools import starmap
from typing import Any

from lakegraph.connectors.clickhouse.interface import ClickhouseSettings, HttpInterface
from lakegraph.connectors.clickhouse.syntax import ClickhouseSyntax
from lakegraph.connectors.contract import Connector, ConnectorContext, TestedAgainst
from lakegraph.connectors.database.tables import MAX_NAMES, TableEntry, table_infos
from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.reading import Query, RowHandler, TableGone, collect_into
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import Field, RelationType
from lakegraph.runtime.deadline import Call
from lakegraph.sql.syntax import identifier
from lakegraph.sql.types import members_of, split_arguments

_SYSTEM_SCHEMAS = ("system", "information_schema", "INFORMATION_SCHEMA")
_VIEWS = {"View": RelationType.VIEW, "MaterializedView": RelationType.MATERIALIZED_VIEW}
_PLAIN = {
    "Int8": "tinyint",
    **dict.fromkeys(["Int16", "UInt8"], "smallint"),
    **dict.fromkeys(["Int32", "UInt16"], "integer"),
    **dict.fromkeys(["Int64", "UInt32"], "bigint"),
    "UInt64": "decimal(20,0)",
    "Float32": "real",
    "Float64": "double",
    **dict.fromkeys(["String", "FixedString", "Enum8", "Enum16"], "varchar"),
    **dict.fromkeys(["Date", "Date32"], "date"),
    **dict.fromkeys(["IPv4", "IPv6"], "ipaddress"),
    # It is an instant, whichever zone it is shown in.
    "DateTime": "timestamp(0) with time zone",
    "Bool": "boolean",
    "UUID": "uuid",
    "JSON": "json",
}
_TOKEN = re.compile(r"'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`|[(,)]", re.DOTALL)
_MEMBER = re.compile(r"(?:(\w+)|`((?:[^`\\]|\\.)*)`) (.+)", re.DOTALL)
_NULLABLE = re.compile(
    r"(?:LowCardinality\(|SimpleAggregateFunction\(\w+, )*Nullable\(|Dynamic|Variant"
)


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
        found = self._tables(call, "name, engine, comment, as_select, uuid", schema, names)
        relations = [
            TableEntry(name, _VIEWS.get(engine, RelationType.TABLE), comment, definition, True, id_)
            for name, engine, comment, definition, uuid in found
            # Outside an Atomic database, it is all zeros.
            for id_ in [uuid if uuid.strip("0-") else None]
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
        return table_infos(relations, ((table, _field_of(*rest)) for table, *rest in columns))

    def query(self, call: Call, query: Query, on_row: RowHandler) -> None:
        if any(path.schema in _SYSTEM_SCHEMAS for path in query.reads):
            raise TableGone
        self._interface.read(call, query.sql, on_row)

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
        self._interface.read(call, sql, collect_into(rows))
        return rows


def _field_of(name: str, native_type: str, comment: str) -> Field:
    data_type = _trino_type(native_type)
    is_nullable = bool(_NULLABLE.match(native_type))
    return Field(name, data_type, is_nullable, comment, members_of(data_type))


def _trino_type(native_type: str) -> str:
    name, _, rest = native_type.partition("(")
    arguments = [each.strip() for each in split_arguments(rest[:-1], _TOKEN)]
    match name:
        case "Nullable" | "LowCardinality" | "SimpleAggregateFunction":
            return _trino_type(arguments[-1])
        case "Decimal":
            return f"decimal({','.join(arguments)})"
        case "DateTime64":
            return f"timestamp({arguments[0]}) with time zone"
        case "Array" | "Map":
            return f"{name.lower()}({', '.join(map(_trino_type, arguments))})"
        case "Tuple" if rest != ")":
            return f"row({', '.join(starmap(_member, enumerate(arguments, 1)))})"
        case "Time":
            # It runs to 999 hours, and must not be taken for a time of day.
            return "interval day to second"
    return _PLAIN.get(name, native_type)


def _member(position: int, text: str) -> str:
    if not (named := _MEMBER.fullmatch(text)):
        # ClickHouse itself calls it by its position.
        return f'"{position}" {_trino_type(text)}'
    name = named[1] or re.sub(r"\\(.)", r"\1", named[2])
    return f"{identifier(name)} {_trino_type(named[3])}"


CLICKHOUSE = Connector(
    kind="clickhouse",
    title="ClickHouse",
    platform="clickhouse",
    settings=ClickhouseSettings,
    role=ProviderRole.QUERY,
    connect=ClickhouseClient,
    dialect="clickhouse",
    # Its statements run on ClickHouse's own engine, behind a double of the HTTP interface.
    tested_against=TestedAgainst.DOUBLE,
)
