"""Sends inserts and updates of many rows in the form that each database takes fastest.

SQLAlchemy spends more on each row than either database does, so this writes the SQL itself.
PostgreSQL gets a table's rows as one JSON parameter, and several tables' in one statement.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import orjson
from sqlalchemy import JSON, Connection, Dialect, Table

from lakegraph.store.column_types import Instant

_KEPT_SHAPES = 512
# The rows of one write share a few instants.
_KEPT_INSTANTS = 1024


class Shape(NamedTuple):
    """What a write sets. An update finds each row by its `id`."""

    table: Table
    columns: tuple[str, ...]
    is_update: bool = False

    @property
    def given(self) -> tuple[str, ...]:
        return (*self.columns, "id") if self.is_update else self.columns


class RowWrite(NamedTuple):
    shape: Shape
    rows: Sequence[Any]


def write_rows(db: Connection, writes: Sequence[RowWrite]) -> None:
    """Write rows. PostgreSQL may do so in any order, so no two may touch the same row or key."""
    if db.dialect.name == "sqlite":
        for write in writes:
            _write_to_sqlite(db, write)
    elif writes:
        *others, last = (_postgresql_form(db.dialect, write.shape)[0] for write in writes)
        steps = ", ".join(f"w{number} AS ({sql})" for number, sql in enumerate(others))
        parameters = tuple(_as_json(db.dialect, write) for write in writes)
        db.exec_driver_sql(f"WITH {steps} {last}" if others else last, parameters)


def insert_returning_ids(db: Connection, write: RowWrite) -> list[int]:
    """Insert rows, and return their ids, which rise in the order of the rows."""
    if db.dialect.name == "sqlite":
        _write_to_sqlite(db, write)
        last = db.exec_driver_sql("SELECT last_insert_rowid()").scalar_one()
        return list(range(last - len(write.rows) + 1, last + 1))
    sql = f"{_postgresql_form(db.dialect, write.shape)[0]} RETURNING id"
    return sorted(db.exec_driver_sql(sql, (_as_json(db.dialect, write),)).scalars().all())


def _write_to_sqlite(db: Connection, write: RowWrite) -> None:
    sql, converters = _sqlite_form(db.dialect, write.shape)
    columns = []
    for name, convert in zip(write.shape.given, converters, strict=True):
        values = map(itemgetter(name), write.rows)
        columns.append(map(convert, values) if convert else values)
    db.exec_driver_sql(sql, list(zip(*columns, strict=True)))


@lru_cache(_KEPT_SHAPES)
def _sqlite_form(dialect: Dialect, shape: Shape) -> tuple[str, list[Callable[[Any], Any] | None]]:
    """Return the SQL, and what converts each column's values."""
    table, names = _quoted(dialect, shape)
    if shape.is_update:
        sql = f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in names)} WHERE id = ?"
    else:
        sql = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
    converters: list[Callable[[Any], Any] | None] = []
    for type_ in (shape.table.c[name].type for name in shape.given):
        convert = type_.dialect_impl(dialect).bind_processor(dialect)
        if convert and isinstance(type_, Instant):
            convert = lru_cache(_KEPT_INSTANTS)(convert)
        converters.append(convert)
    return sql, converters


@lru_cache(_KEPT_SHAPES)
def _postgresql_form(dialect: Dialect, shape: Shape) -> tuple[str, list[str]]:
    """Return the SQL, and the JSON columns. Those travel as text, which may spell a NUL."""
    table, names = _quoted(dialect, shape)
    as_text = [name for name in shape.columns if isinstance(shape.table.c[name].type, JSON)]
    declared, values = ["id bigint"] if shape.is_update else [], []
    for name, quoted in zip(shape.columns, names, strict=True):
        type_ = "text" if name in as_text else shape.table.c[name].type.compile(dialect)
        declared.append(f"{quoted} {type_}")
        values.append(f"r.{quoted}::json" if name in as_text else f"r.{quoted}")
    rows = f"json_to_recordset(%s::json) AS r({', '.join(declared)})"
    if shape.is_update:
        changes = ", ".join(map(" = ".join, zip(names, values, strict=True)))
        return f"UPDATE {table} SET {changes} FROM {rows} WHERE {table}.id = r.id", as_text
    sql = f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(values)} FROM {rows}"
    return sql, as_text


def _as_json(dialect: Dialect, write: RowWrite) -> str:
    rows = write.rows
    if as_text := _postgresql_form(dialect, write.shape)[1]:
        rows = list(map(dict, rows))
        for name in as_text:
            for row in rows:
                if row[name] is not None:
                    row[name] = orjson.dumps(row[name]).decode()
    return orjson.dumps(rows, default=_bytea).decode()


def _bytea(value: bytes) -> str:
    return "\\x" + value.hex()


def _quoted(dialect: Dialect, shape: Shape) -> tuple[str, list[str]]:
    quote = dialect.identifier_preparer.quote
    return quote(shape.table.name), list(map(quote, shape.columns))
