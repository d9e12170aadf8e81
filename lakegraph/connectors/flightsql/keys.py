"""Reads the primary and foreign keys of a DuckDB behind a Flight SQL server."""

from collections.abc import Sequence
from typing import Any

from lakegraph.connectors.database.tables import KeyColumn

DUCKDB_KEYS = """
    SELECT database_name, table_name, constraint_index, constraint_type, constraint_column_names,
      referenced_table, referenced_column_names
    FROM duckdb_constraints()
    WHERE constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY') AND schema_name ="""


def key_columns(schema: str, rows: Sequence[Sequence[Any]]) -> list[KeyColumn]:
    """Read one database's rows of `DUCKDB_KEYS`, without its name."""
    # A foreign key spells its target in any case. That is a unique key in the same schema.
    unique = {
        (table.lower(), column.lower()): (table, column)
        for table, _, kind, columns, _, _ in rows
        if kind != "FOREIGN KEY"
        for column in columns
    }
    found = []
    for table, key, kind, columns, target, others in rows:
        if kind == "PRIMARY KEY":
            found += [KeyColumn(table, key, column) for column in columns]
        elif kind == "FOREIGN KEY":
            for column, other in zip(columns, others, strict=True):
                referenced = unique.get((target.lower(), other.lower()), (target, other))
                found.append(KeyColumn(table, key, column, schema, *referenced))
    return found
