"""A reflected type, as Trino spells it."""

from contextlib import suppress
from typing import Any

from sqlalchemy import Dialect, types
from sqlalchemy.exc import CompileError

# Subclasses come before their bases.
_PLAIN: dict[type[Any], str] = {
    types.Boolean: "boolean",
    types.SmallInteger: "smallint",
    types.BigInteger: "bigint",
    types.Integer: "integer",
    types.REAL: "real",
    types.Float: "double",
    types.Date: "date",
    types.Uuid: "uuid",
    types.JSON: "json",
    types.Enum: "varchar",
    **dict.fromkeys([types.LargeBinary, types.BINARY, types.VARBINARY], "varbinary"),
}
# Where a dialect uses one of SQLAlchemy's types for more than it says.
_WIDER = {
    ("bigquery", "integer"): "bigint",
    ("bigquery", "timestamp"): "timestamp(6) with time zone",
}


def spelt(own: Any, dialect: Dialect) -> str | None:
    if wider := _WIDER.get((dialect.name, type(own).__name__.lower())):
        return wider
    if plain := next((name for base, name in _PLAIN.items() if isinstance(own, base)), None):
        return plain
    match own:
        case types.NullType():
            return None
        case types.Numeric():
            return f"decimal({own.precision},{own.scale or 0})" if own.precision else "decimal"
        case types.String():
            name = "char" if isinstance(own, types.CHAR | types.NCHAR) else "varchar"
            return f"{name}({own.length})" if own.length else name
        case types.DateTime() | types.Time():
            name = "time" if isinstance(own, types.Time) else "timestamp"
            digits = getattr(own, "precision", None)
            zone = " with time zone" if own.timezone else ""
            return f"{name}({6 if digits is None else digits}){zone}"
        case types.ARRAY():
            return f"array({spelt(own.item_type, dialect) or 'unknown'})"
    with suppress(CompileError):
        return str(own.compile(dialect)).lower()
    return type(own).__name__.lower()
