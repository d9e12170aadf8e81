"""Reads SQL Server's `sys` views, which show only the objects that the login has a permission on.

SQLAlchemy's reflection is not used. It drops the precision of times and the name of any type that
it does not know, lists hidden columns, merges tables whose names differ only by case, and sends a
statement for each view.
"""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection

from lakegraph.connectors.database.tables import (
    MAX_NAMES,
    KeyColumn,
    TableEntry,
    table_infos,
    view_body,
)
from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.sqlserver.syntax import SqlServerSyntax
from lakegraph.model.entities import Field, RelationType

_SYNTAX = SqlServerSyntax()
_COMMENT = """(
    SELECT CAST(p.value AS nvarchar(max)) FROM sys.extended_properties p
    WHERE p.class = 1 AND p.name = N'MS_Description'
      AND p.major_id = o.object_id AND p.minor_id = {}
)"""
_OBJECTS = "sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id"
_DETAILS = f"""
    SELECT o.object_id, o.name, RTRIM(o.type), {_COMMENT.format(0)}, OBJECT_DEFINITION(o.object_id)
    FROM {_OBJECTS}
"""
# A built-in type has an id below 256, and keeps its name: the system type of `vector` is
# `varbinary`. An alias stands for its system type. A user's CLR type has none.
_COLUMNS = f"""
    SELECT c.column_id, o.name, c.name, c.is_nullable, {_COMMENT.format("c.column_id")},
      COALESCE(
        CASE WHEN c.user_type_id > 255 THEN TYPE_NAME(c.system_type_id) END,
        TYPE_NAME(c.user_type_id)
      ),
      c.max_length, c.precision, c.scale
    FROM {_OBJECTS} JOIN sys.columns c ON c.object_id = o.object_id AND c.is_hidden = 0
"""
_PRIMARY_KEYS = f"""
    SELECT o.name, i.index_id, COL_NAME(c.object_id, c.column_id)
    FROM {_OBJECTS} JOIN sys.indexes i ON i.object_id = o.object_id AND i.is_primary_key = 1
    JOIN sys.index_columns c
      ON c.object_id = i.object_id AND c.index_id = i.index_id AND c.key_ordinal > 0
"""
_FOREIGN_KEYS = f"""
    SELECT o.name, k.constraint_object_id, COL_NAME(k.parent_object_id, k.parent_column_id),
      SCHEMA_NAME(r.schema_id), r.name, COL_NAME(r.object_id, k.referenced_column_id)
    FROM {_OBJECTS} JOIN sys.foreign_key_columns k ON k.parent_object_id = o.object_id
    JOIN sys.objects r ON r.object_id = k.referenced_object_id
"""
_TRINO_TYPES = {
    "bit": "boolean",
    # It has no sign.
    "tinyint": "smallint",
    "int": "integer",
    "float": "double",
    "uniqueidentifier": "uuid",
    "time": "time({scale})",
    "datetimeoffset": "timestamp({scale}) with time zone",
    **dict.fromkeys(["datetime", "datetime2", "smalldatetime"], "timestamp({scale})"),
    **dict.fromkeys(["decimal", "numeric", "money", "smallmoney"], "decimal({precision},{scale})"),
    **dict.fromkeys(["char", "nchar"], "char({length})"),
    **dict.fromkeys(["varchar", "nvarchar"], "varchar({length})"),
    **dict.fromkeys(["text", "ntext"], "varchar"),
    # Here `timestamp` is a row's version, and no time.
    **dict.fromkeys(["binary", "image", "timestamp"], "varbinary"),
}


def schemas(session: Connection) -> Sequence[str]:
    return [name for (name,) in read(session, "SELECT name FROM sys.schemas")]


def tables(session: Connection, schema: str) -> Sequence[str]:
    rows = read(session, f"SELECT o.name FROM {_OBJECTS} {_objects_in(schema)}")
    return [name for (name,) in rows]


def describe(session: Connection, schema: str, names: Collection[str] | None) -> list[TableInfo]:
    chosen = _objects_in(schema)
    if names and len(names) <= MAX_NAMES:
        chosen += f" AND o.name IN ({', '.join(map(_SYNTAX.literal, sorted(names)))})"
    relations = [
        TableEntry(
            name,
            RelationType.VIEW if kind == "V" else RelationType.TABLE,
            comment or "",
            view_body(definition, "tsql") if kind == "V" and definition else None,
            object_id=str(id_),
        )
        for id_, name, kind, comment, definition in read(
            session, f"{_DETAILS} {chosen} ORDER BY o.name"
        )
    ]
    rows = read(session, f"{_COLUMNS} {chosen} ORDER BY o.object_id, c.column_id")
    columns = [
        (table, Field(name, _trino_type(*data_type), bool(is_nullable), comment or ""))
        for _, table, name, is_nullable, comment, *data_type in rows
    ]
    # A view's columns are numbered anew whenever it is altered.
    in_tables = {each.name for each in relations if each.relation_type is RelationType.TABLE}
    ids = ((table, name, id_) for id_, table, name, *_ in rows if table in in_tables)
    keys = [
        *read(session, f"{_PRIMARY_KEYS} {chosen} ORDER BY c.key_ordinal"),
        *read(session, f"{_FOREIGN_KEYS} {chosen} ORDER BY k.constraint_column_id"),
    ]
    return table_infos(relations, columns, ids, (KeyColumn(*row) for row in keys))


def read(session: Connection, sql: str) -> Sequence[Any]:
    result = session.exec_driver_sql(sql, execution_options={"no_parameters": True})
    return result.all() if result.returns_rows else []


def _objects_in(schema: str) -> str:
    """Select a schema's tables, external tables and views. Most collations would ignore case."""
    is_named = f"{_SYNTAX.compared('s.name', 'varchar')} = {_SYNTAX.value(schema, 'varchar')}"
    return f"WHERE o.type IN ('U', 'ET', 'V') AND o.is_ms_shipped = 0 AND {is_named}"


def _trino_type(name: str | None, size: int, precision: int, scale: int) -> str | None:
    """Spell a type as Trino does. `size` is in bytes, and -1 for `max`."""
    if name not in _TRINO_TYPES:
        return name
    length = size // 2 if name in ("nchar", "nvarchar") else size
    data_type = _TRINO_TYPES[name].format(length=length, precision=precision, scale=scale)
    return data_type.removesuffix("(-1)")
