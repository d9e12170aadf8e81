"""Reads PostgreSQL's `pg_catalog`. Under a caller's role it shows what `information_schema` would.

SQLAlchemy's reflection is not used, since it lists every table whatever the role's privileges.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, text

from lakegraph.connectors.database.tables import KeyColumn, TableEntry, table_infos
from lakegraph.connectors.engine import TableInfo
from lakegraph.model.entities import Field, RelationType

_ANY = "'SELECT, INSERT, UPDATE, REFERENCES'"
_IS_LOGIN = "current_setting('role') = 'none'"
_SCHEMAS = (
    f"SELECT nspname FROM pg_namespace WHERE {_IS_LOGIN} OR has_schema_privilege(oid, 'USAGE')"
)
# Names are compared as text, since a `name` would be cut to 63 bytes.
_RELATIONS = f"""
    SELECT c.oid, c.relname, c.relkind FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = CAST(:schema AS text) AND c.relkind IN ('r', 'p', 'f', 'v', 'm')
      AND (CAST(:names AS text[]) IS NULL OR c.relname = ANY(CAST(:names AS text[])))
      AND ({_IS_LOGIN}
        OR has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, {_ANY}))
"""
_DETAILS = f"""
    SELECT relname, relkind, obj_description(oid, 'pg_class'),
      CASE WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(oid) END, oid
    FROM ({_RELATIONS}) r ORDER BY relname
"""
# Each column's type is followed through domains and arrays, to the one at the bottom.
_COLUMNS = f"""
    WITH RECURSIVE walk AS (
      SELECT r.relname, a.attrelid, a.attnum, a.attname, a.attnotnull AS is_required,
        a.atttypid AS type_id, a.atttypmod AS modifier, 0 AS depth,
        greatest(a.attndims, 1) AS dimensions
      FROM ({_RELATIONS}) r JOIN pg_attribute a ON a.attrelid = r.oid
      WHERE a.attnum > 0 AND NOT a.attisdropped
        AND ({_IS_LOGIN} OR has_column_privilege(r.oid, a.attnum, {_ANY}))
      UNION ALL
      SELECT relname, attrelid, attnum, attname, is_required,
        CASE WHEN typtype = 'd' THEN typbasetype ELSE typelem END,
        CASE WHEN typtype = 'd' THEN typtypmod ELSE modifier END,
        CASE WHEN typtype = 'd' THEN depth ELSE depth + dimensions END, dimensions
      FROM walk JOIN pg_type t ON t.oid = type_id WHERE typtype = 'd' OR typcategory = 'A'
    )
    SELECT relname, attname, is_required, col_description(attrelid, attnum), depth,
      CASE WHEN typtype = 'e' OR typname = 'citext' THEN 'text'
        ELSE format_type(type_id, modifier) END,
      attnum
    FROM walk JOIN pg_type t ON t.oid = type_id WHERE typtype <> 'd' AND typcategory <> 'A'
    ORDER BY attrelid, attnum
"""
# A key that refers to a partitioned table has a copy for each partition, which is left out.
_KEYS = f"""
    SELECT r.relname, k.oid, a.attname, n.nspname, f.relname, b.attname
    FROM ({_RELATIONS}) r
    JOIN pg_constraint k ON k.conrelid = r.oid AND k.contype IN ('p', 'f')
    CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS c(own, other, place)
    JOIN pg_attribute a ON a.attrelid = r.oid AND a.attnum = c.own
    LEFT JOIN pg_class f ON f.oid = k.confrelid
    LEFT JOIN pg_namespace n ON n.oid = f.relnamespace
    LEFT JOIN pg_attribute b ON b.attrelid = f.oid AND b.attnum = c.other
    WHERE NOT EXISTS (
      SELECT FROM pg_constraint p WHERE p.oid = k.conparentid AND p.conrelid = k.conrelid
    )
    ORDER BY k.oid, c.place
"""
_VIEWS = {"v": RelationType.VIEW, "m": RelationType.MATERIALIZED_VIEW}
_RENAMED = {
    "character varying": "varchar",
    "character": "char",
    "bpchar": "char",
    "text": "varchar",
    "name": "varchar",
    "numeric": "decimal",
    "double precision": "double",
    "bytea": "varbinary",
    "jsonb": "json",
}


def schemas(session: Connection) -> Sequence[str]:
    return [name for (name,) in _read(session, _SCHEMAS)]


def tables(session: Connection, schema: str) -> Sequence[str]:
    return [row.relname for row in _read(session, _RELATIONS, schema=schema, names=None)]


def describe(session: Connection, schema: str, names: Collection[str] | None) -> list[TableInfo]:
    parameters = {"schema": schema, "names": names and list(names)}
    relations = [
        TableEntry(
            name,
            _VIEWS.get(kind, RelationType.TABLE),
            comment or "",
            (definition or "").strip().removesuffix(";"),
            has_columns=False,
            object_id=str(oid),
        )
        for name, kind, comment, definition, oid in _read(session, _DETAILS, **parameters)
    ]
    rows = _read(session, _COLUMNS, **parameters)
    columns = [
        (table, Field(name, _trino_type(data_type, depth), not is_required, comment or ""))
        for table, name, is_required, comment, depth, data_type, _ in rows
    ]
    ids = ((row.relname, row.attname, row.attnum) for row in rows)
    keys = map(KeyColumn._make, _read(session, _KEYS, **parameters))
    return table_infos(relations, columns, ids, keys)


def _read(session: Connection, sql: str, **parameters: object) -> Sequence[Any]:
    # With no search path, a view's tables are named in full, and only built-in functions are met.
    session.execute(text("SET LOCAL search_path = ''"))
    return session.execute(text(sql), parameters).all()


def _trino_type(data_type: str, depth: int) -> str:
    if depth:
        return f"array({_trino_type(data_type, depth - 1)})"
    if clock := re.fullmatch(r"(time|timestamp)(\(\d\))? with(out)? time zone", data_type):
        return f"{clock[1]}{clock[2] or '(6)'}{'' if clock[3] else ' with time zone'}"
    name, bracket, size = data_type.partition("(")
    return _RENAMED.get(name, name) + bracket + size
