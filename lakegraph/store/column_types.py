"""Column types and predicates that behave alike on SQLite and PostgreSQL."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import orjson
from sqlalchemy import JSON, BigInteger, Boolean, DateTime, Dialect, Integer, Text, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql import ColumnElement
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import NullType, TypeDecorator

# SQLite gives automatic ids only to a column declared INTEGER, which is 64 bits there.
Id = BigInteger().with_variant(Integer(), "sqlite")
# Text that sorts in byte order, as in SQLite and Python, whatever the database's locale.
SortedText = Text().with_variant(Text(collation="C"), "postgresql")
Json = JSON(none_as_null=True)


class Instant(TypeDecorator[datetime]):
    """A timestamp that is always UTC. SQLite would drop the offset and keep the wall time."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


class _Among(FunctionElement[bool]):
    type = Boolean()
    inherit_cache = True
    # Keeps SQLAlchemy from appending `= 1` on SQLite, which would hide the test from the planner.
    _is_implicitly_boolean = True


def among(
    column: ColumnElement[Any],
    values: Iterable[int] | Iterable[str] | None = None,
    *,
    parameter: str = "keys",
) -> ColumnElement[bool]:
    """Build `column IN values`, with one parameter however many values there are.

    With no `values`, they come from the named parameter when the statement runs. Building a
    statement costs more than running it, so a frequent one is built once in that way.
    """
    if values is None:
        return _Among(column, bindparam(parameter, type_=_ValueList()))
    return _Among(column, bindparam(None, list(values), _ValueList()))


class _ValueList(TypeDecorator[Iterable[Any]]):
    # With a text type, PostgreSQL's parameter would be cast to VARCHAR and then to an array. That
    # is no constant, so it would be parsed again for each row, and the planner could not see it.
    impl = NullType
    cache_ok = True

    def process_bind_param(self, value: Iterable[Any] | None, dialect: Dialect) -> str:
        if dialect.name == "sqlite":
            return orjson.dumps(list(value or ())).decode()
        return "{" + ",".join(map(_array_element, value or ())) + "}"


def _array_element(value: int | str) -> str:
    if isinstance(value, int):
        return str(value)
    return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'


@compiles(_Among, "sqlite")
def _among_json(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"{column} IN (SELECT value FROM json_each({values}))"


@compiles(_Among, "postgresql")
def _among_array(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = element.clauses
    array = "bigint[]" if isinstance(column.type, Integer) else "text[]"
    column_sql, values_sql = (compiler.process(clause, **options) for clause in (column, values))
    return f"{column_sql} = ANY(CAST({values_sql} AS {array}))"
