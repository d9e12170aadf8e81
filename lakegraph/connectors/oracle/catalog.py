"""Reads Oracle's ALL_ views, which show only what the login has some privilege on.

SQLAlchemy's reflection is not used. It drops a timestamp's precision and the name of any type that
it does not know. It lists every user as a schema and nested tables as tables, leaves out whatever
is stored in the SYSTEM tablespace, and sends a statement for each view.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, text

from lakegraph.connectors.database.tables import MAX_NAMES, KeyColumn, TableEntry, table_infos
from lakegraph.connectors.engine import TableInfo
from lakegraph.model.entities import Field, RelationType

# Every user is a schema, and most hold nothing.
_SCHEMAS = """
    SELECT username FROM sys.all_users WHERE oracle_maintained = 'N' AND username IN (
      SELECT owner FROM sys.all_tables UNION SELECT owner FROM sys.all_views
    )
"""
_OWNER = "(SELECT username FROM sys.all_users WHERE username = :owner AND oracle_maintained = 'N')"
# Materialized views are among the tables. Dropped tables, and parts of other tables, are skipped.
_NAMES = f"""
    SELECT table_name AS name FROM sys.all_tables
    WHERE owner = {_OWNER} AND dropped = 'NO' AND nested = 'NO' AND secondary = 'N'
      AND (iot_type IS NULL OR iot_type = 'IOT')
    UNION ALL SELECT view_name FROM sys.all_views WHERE owner = {_OWNER}
"""
_DETAILS = f"""
    SELECT n.name, coalesce(c.comments, m.comments) FROM ({_NAMES}) n
    LEFT JOIN sys.all_tab_comments c ON c.owner = :owner AND c.table_name = n.name
    LEFT JOIN sys.all_mview_comments m ON m.owner = :owner AND m.mview_name = n.name
    WHERE 1 = 1
"""
# A definition is a LONG, which no union or function takes.
_VIEWS = "SELECT view_name, text FROM sys.all_views WHERE owner = :owner"
_MATERIALIZED_VIEWS = "SELECT mview_name, query FROM sys.all_mviews WHERE owner = :owner"
# An invisible column has no position.
_COLUMNS = """
    SELECT c.table_name, c.column_name, c.nullable, r.comments,
      c.data_type, c.char_length, c.data_precision, c.data_scale
    FROM sys.all_tab_columns c
    LEFT JOIN sys.all_col_comments r
      ON r.owner = c.owner AND r.table_name = c.table_name AND r.column_name = c.column_name
    WHERE c.owner = :owner AND c.column_id IS NOT NULL
"""
# A foreign key is left out if the login cannot see the key that it refers to.
_KEYS = """
    SELECT k.table_name, k.constraint_name, c.column_name, r.owner, r.table_name, r.column_name
    FROM sys.all_constraints k
    JOIN sys.all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
    LEFT JOIN sys.all_cons_columns r
      ON r.owner = k.r_owner AND r.constraint_name = k.r_constraint_name AND r.position = c.position
    WHERE k.owner = :owner
      AND (k.constraint_type = 'P' OR k.constraint_type = 'R' AND r.table_name IS NOT NULL)
"""
_TRINO_TYPES = {
    "BINARY_FLOAT": "real",
    "DATE": "timestamp(0)",
    # Elsewhere `long` is a 64-bit integer.
    "LONG": "long_text",
    "LONG RAW": "long_raw",
    **dict.fromkeys(["FLOAT", "BINARY_DOUBLE"], "double"),
    **dict.fromkeys(["CHAR", "NCHAR"], "char({})"),
    **dict.fromkeys(["VARCHAR2", "NVARCHAR2"], "varchar({})"),
    **dict.fromkeys(["CLOB", "NCLOB"], "varchar"),
    **dict.fromkeys(["RAW", "BLOB"], "varbinary"),
}
_MOST_DIGITS = 38
# Oracle gives this comment to a materialized view that was given none.
_STOCK_COMMENT = "snapshot table for snapshot "


def schemas(session: Connection) -> Sequence[str]:
    return [name for (name,) in _read(session, _SCHEMAS)]


def tables(session: Connection, schema: str) -> Sequence[str]:
    return [name for (name,) in _read(session, _NAMES, owner=schema)]


def describe(session: Connection, schema: str, names: Collection[str] | None) -> list[TableInfo]:
    listed = sorted(names) if names and len(names) <= MAX_NAMES else []
    parameters = {f"n{at}": name for at, name in enumerate(listed)}

    def rows(sql: str, name: str, order: str = "") -> Sequence[Any]:
        placeholders = ", ".join(f":{key}" for key in parameters)
        condition = f"AND {name} IN ({placeholders})" if parameters else ""
        return _read(session, f"{sql} {condition} {order}", owner=schema, **parameters)

    views = dict(rows(_VIEWS, "view_name"))
    materialized = dict(rows(_MATERIALIZED_VIEWS, "mview_name"))
    kinds = dict.fromkeys(views, RelationType.VIEW)
    kinds |= dict.fromkeys(materialized, RelationType.MATERIALIZED_VIEW)
    relations = []
    for name, comment in rows(_DETAILS, "n.name", "ORDER BY n.name"):
        if name in materialized and (comment or "").startswith(_STOCK_COMMENT):
            comment = None
        sql = (materialized.get(name) or views.get(name) or "").strip()
        relations.append(TableEntry(name, kinds.get(name, RelationType.TABLE), comment or "", sql))
    found = rows(_COLUMNS, "c.table_name", "ORDER BY c.table_name, c.column_id")
    columns = [
        (table, Field(name, _trino_type(*data_type), nullable == "Y", comment or ""))
        for table, name, nullable, comment, *data_type in found
    ]
    keys = map(KeyColumn._make, rows(_KEYS, "k.table_name", "ORDER BY c.position"))
    return table_infos(relations, columns, key_columns=keys)


def _read(session: Connection, sql: str, **parameters: object) -> Sequence[Any]:
    return session.execute(text(sql), parameters).all()


def _trino_type(
    name: str | None, length: int, precision: int | None, scale: int | None
) -> str | None:
    if name == "NUMBER":
        return _number(precision or _MOST_DIGITS, scale)
    if name in _TRINO_TYPES:
        return _TRINO_TYPES[name].format(length)
    return name and re.sub(r" with local time zone$", " with time zone", name.lower())


def _number(precision: int, scale: int | None) -> str:
    """Spell a NUMBER. Its scale can be negative, above the precision, or absent and floating."""
    if scale is None or (digits := max(precision - min(scale, 0), scale)) > _MOST_DIGITS:
        return "number"
    return f"decimal({digits},{max(scale, 0)})"
