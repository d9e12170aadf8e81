"""Reads a SQLite file's tables. A declared type is only a hint, and is read as SQLite reads it."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import orjson
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from lakegraph.connectors.database.tables import KeyColumn, TableEntry, table_infos, view_body
from lakegraph.connectors.engine import TableInfo
from lakegraph.model.entities import Field, RelationType

SCHEMA = "main"
_RELATIONS = r"""
    SELECT name, type, sql FROM sqlite_master
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name
"""
# A key of one INTEGER column has no index, since it is the row's id, and is never null.
_COLUMNS = """
    SELECT t.value, c.name, c.type, c."notnull" OR c.pk
      AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.value) WHERE origin = 'pk'), c.pk
    FROM json_each(?) t, pragma_table_xinfo(t.value) c WHERE c.hidden <> 1 ORDER BY t.key, c.cid
"""
# A key names its table and columns in any case, and by default refers to the primary key.
# CROSS fixes the order of the join. The planner would read the keys once for each pair of tables.
_FOREIGN_KEYS = """
    SELECT t.value, k.id, k."from", m.name, (
      SELECT c.name FROM pragma_table_xinfo(m.name) c
      WHERE iif(k."to" IS NULL, c.pk = k.seq + 1, c.name = k."to" COLLATE NOCASE)
    )
    FROM json_each(?) t, pragma_foreign_key_list(t.value) k
    CROSS JOIN sqlite_master m
      ON m.type = 'table' AND m.rootpage > 0 AND m.name = k."table" COLLATE NOCASE
    ORDER BY t.key, k.id, k.seq
"""
# The first that is found in a declared type decides. The first four are SQLite's own rules.
_TYPES = {
    "int": "bigint",
    "char|clob|text": "varchar",
    "blob": "varbinary",
    "real|floa|doub": "double",
    "^bool": "boolean",
    "^(datetime|timestamp)": "timestamp(6) with time zone",
    "^date$": "date",
    r"^time\b": "time(6)",
    r"^(numeric|decimal|number)\b": "decimal",
    # These are kept as text, in whatever form they were given.
    "^(uuid|string)$": "varchar",
}


def schemas(session: Connection) -> Sequence[str]:
    return [SCHEMA]


def tables(session: Connection, schema: str) -> Sequence[str]:
    return [row.name for row in session.exec_driver_sql(_RELATIONS)]


def describe(session: Connection, schema: str, names: Collection[str] | None) -> list[TableInfo]:
    relations = [
        TableEntry(name, RelationType.VIEW, definition=view_body(sql, "sqlite"))
        if kind == "view"
        else TableEntry(name, RelationType.TABLE)
        for name, kind, sql in session.exec_driver_sql(_RELATIONS)
        if names is None or name in names
    ]
    rows = _columns(session, [each.name for each in relations])
    columns = [
        (table, Field(name, _trino_type(kind), not is_required))
        for table, name, kind, is_required, _ in rows
    ]
    primary = sorted((place, table, name) for table, name, _, _, place in rows if place)
    keys = [KeyColumn(table, None, name) for _, table, name in primary]
    readable = orjson.dumps(list({table: None for table, _ in columns})).decode()
    keys += [
        KeyColumn(table, key, name, SCHEMA, *referenced)
        for table, key, name, *referenced in session.exec_driver_sql(_FOREIGN_KEYS, (readable,))
    ]
    return table_infos(relations, columns, key_columns=keys)


def _columns(session: Connection, names: Sequence[str]) -> list[Any]:
    """Read many tables' columns in one statement, halving the list if that fails.

    A broken view, or a virtual table whose module is missing, fails the whole statement.
    """
    try:
        return list(session.exec_driver_sql(_COLUMNS, (orjson.dumps(names).decode(),)))
    except OperationalError as error:
        if not names or not getattr(error.orig, "sqlite_errorname", "").startswith("SQLITE_ERROR"):
            raise
    half = len(names) // 2
    return _columns(session, names[:half]) + _columns(session, names[half:]) if half else []


def _trino_type(declared: str) -> str | None:
    declared = declared.lower()
    found = (name for pattern, name in _TYPES.items() if re.search(pattern, declared))
    return next(found, declared or None)
