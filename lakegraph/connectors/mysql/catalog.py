"""Reads MySQL's `information_schema`, which shows what the login has some privilege on.

SQLAlchemy's reflection is not used, since it sends a SHOW CREATE TABLE for each table.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, text

from lakegraph.connectors.database.tables import KeyColumn, TableEntry, table_infos
from lakegraph.connectors.engine import TableInfo
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.entities import Field, RelationType

_KINDS = ("BASE TABLE", "SYSTEM VERSIONED", "VIEW")
_COLUMNS = "ordinal_position, column_name, column_type, is_nullable, column_comment"
_KEYS = """constraint_name, ordinal_position, column_name,
    referenced_table_schema, referenced_table_name, referenced_column_name"""
_TYPE = re.compile(r"(\w+)(\(.*\))?(.*)", re.DOTALL)
# Signed, and unsigned.
_INTEGERS = {
    "tinyint": ("tinyint", "smallint"),
    "smallint": ("smallint", "integer"),
    "mediumint": ("integer", "integer"),
    "int": ("integer", "bigint"),
    "bigint": ("bigint", "decimal(20,0)"),
}
_UNSIZED = {
    **dict.fromkeys(["tinytext", "text", "mediumtext", "longtext", "enum", "set"], "varchar"),
    **dict.fromkeys(["tinyblob", "blob", "mediumblob", "longblob"], "varbinary"),
    **dict.fromkeys(["binary", "varbinary"], "varbinary"),
    "float": "real",
    "double": "double",
    # As a date, which is Trino's choice, it would not compare with the year that it holds.
    "year": "smallint",
}


def schemas(session: Connection) -> Sequence[str]:
    return session.scalars(text("SELECT schema_name FROM information_schema.schemata")).all()


def tables(session: Connection, schema: str) -> Sequence[str]:
    rows = _read(session, "tables", "table_type", schema, None)
    return [name for name, kind in rows if kind in _KINDS]


def describe(session: Connection, schema: str, names: Collection[str] | None) -> list[TableInfo]:
    definitions = dict(_read(session, "views", "view_definition", schema, names))
    details = _read(session, "tables", "table_type, table_comment", schema, names)
    relations = [
        # A view has no comment, and the server puts words of its own there.
        TableEntry(name, RelationType.VIEW, "", definitions.get(name))
        if kind == "VIEW"
        else TableEntry(name, RelationType.TABLE, comment)
        for name, kind, comment in details
        if kind in _KINDS
    ]
    rows = sorted(_read(session, "columns", _COLUMNS, schema, names))
    columns = [
        (table, Field(name, _trino_type(data_type), nullable == "YES", comment))
        for table, _, name, data_type, nullable, comment in rows
    ]
    keys = _key_columns(session, schema, names, {(table, field.name) for table, field in columns})
    return table_infos(relations, columns, key_columns=keys)


def _key_columns(
    session: Connection,
    schema: str,
    names: Collection[str] | None,
    seen: Collection[tuple[str, str]],
) -> list[KeyColumn]:
    """Read the keys that the login surely sees whole.

    MySQL leaves a column out of a key if the login has no privilege on it. Every key has an index,
    and those are shown whole, so a key inside an index with an unseen column may have lost that.
    """
    rows = sorted(_read(session, "key_column_usage", _KEYS, schema, names), key=lambda r: r[:3])
    keys = grouped_pairs(
        ((table, key, to_table), KeyColumn(table, key, column, to_schema, to_table, to_column))
        for table, key, _, column, to_schema, to_table, to_column in rows
        if key == "PRIMARY" or to_table is not None
    )
    indexed = _read(session, "statistics", "index_name, column_name", schema, names) if keys else []
    indexes = grouped_pairs(((table, index), name) for table, index, name in indexed if name)
    partly_seen = grouped_pairs(
        (table, set(columns))
        for (table, _), columns in indexes.items()
        if any((table, name) not in seen for name in columns)
    )
    return [
        column
        for (table, _, _), key in keys.items()
        if not any(index >= {each.column for each in key} for index in partly_seen.get(table, ()))
        for column in key
    ]


def _read(
    session: Connection, view: str, items: str, schema: str, names: Collection[str] | None
) -> list[Any]:
    """Read one view's rows for a schema. Each row starts with its table's name."""
    # No name has a character of four bytes, and comparing with one is an error.
    if max(schema, default="") > "\uffff":
        return []
    sql = (
        f"SELECT table_schema, table_name, {items} FROM information_schema.{view} "
        "WHERE table_schema = :schema"
    )
    statement = text(sql)
    if names is not None:
        possible = [name for name in names if max(name, default="") <= "\uffff"]
        statement = text(f"{sql} AND table_name IN :names").bindparams(
            bindparam("names", possible or [""], expanding=True)
        )
    # The server's own comparison may ignore case, accents and trailing spaces.
    return [row[1:] for row in session.execute(statement, {"schema": schema}) if row[0] == schema]


def _trino_type(column_type: str) -> str:
    if not (parts := _TYPE.fullmatch(column_type)):
        return column_type
    name, size, rest = parts.groups("")
    match name:
        case "char" | "varchar" | "decimal":
            return name + size
        case "time":
            return f"time{size or '(0)'}"
        case "datetime":
            return f"timestamp{size or '(0)'}"
        case "timestamp":
            return f"timestamp{size or '(0)'} with time zone"
        case "bit" if size == "(1)":
            return "boolean"
    if name in _INTEGERS:
        return _INTEGERS[name]["unsigned" in rest]
    return _UNSIZED.get(name, column_type)
