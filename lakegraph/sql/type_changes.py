"""Tells a widening change of a column's type from a narrowing one."""

import math
import re
from typing import NamedTuple

from lakegraph.model.impact import TypeChange
from lakegraph.sql.types import base_name

_INTEGER_DIGITS = {"TINYINT": 2.1, "SMALLINT": 4.5, "MEDIUMINT": 6.9, "INT": 9.3, "BIGINT": 18.9}
_TEXT = ("VARCHAR", "NVARCHAR", "TEXT")
# These dialects have one type for all integers, and one for all floating-point numbers.
_ONE_INTEGER = {"snowflake": 38.0, "oracle": 38.0, "bigquery": 18.9}
# Without a length, these dialects' text and decimals hold anything.
_UNBOUNDED_TEXT = ("trino", "presto", "athena", "postgres", "duckdb", "snowflake", "bigquery")
_DEFAULT_DECIMAL = {"postgres": (math.inf, math.inf), "oracle": (math.inf, math.inf)}
_DEFAULT_DECIMAL |= dict.fromkeys(("trino", "presto", "athena", "snowflake"), (38, 0))
_DEFAULT_DECIMAL |= {"bigquery": (29, 9)}
_DEFAULT_FRACTION = {
    "trino": 3,
    "presto": 3,
    "athena": 3,
    "postgres": 6,
    "snowflake": 9,
    "mysql": 0,
}
_MAX_CHARACTERS = 2_000


class _Capacity(NamedTuple):
    """What a type holds. Types of one kind compare by their sizes, each of which may be unknown."""

    kind: str
    sizes: tuple[float, ...] | None


def type_change(old: str | None, new: str | None, dialect: str | None) -> TypeChange:
    before, after = _capacity(old, dialect), _capacity(new, dialect)
    if not before or not after:
        return TypeChange.UNKNOWN
    if before.kind != after.kind:
        is_to_decimal = (before.kind, after.kind) == ("integer", "decimal")
        if not is_to_decimal and (after.kind, before.kind) != ("integer", "decimal"):
            return TypeChange.CONVERSION
    if before.sizes is None or after.sizes is None:
        return TypeChange.UNKNOWN
    if any(was > now for was, now in zip(before.sizes, after.sizes, strict=True)):
        return TypeChange.NARROWING
    # An integer that becomes a decimal divides differently.
    return TypeChange.WIDENING if before.kind == after.kind else TypeChange.CONVERSION


def is_same_type(one: str, other: str, dialect: str | None) -> bool:
    """Tell whether two texts spell one type, as `int4` and `INTEGER` do."""
    first, second = _capacity(one, dialect), _capacity(other, dialect)
    if first and first.sizes is not None:
        return first == second
    return re.sub(r"\s", "", one.lower()) == re.sub(r"\s", "", other.lower())


def _capacity(text: str | None, dialect: str | None) -> _Capacity | None:
    # sqlglot is slow to import, and most requests never need it.
    from sqlglot import exp
    from sqlglot.errors import SqlglotError

    if not text or len(text) > _MAX_CHARACTERS:
        return None
    try:
        parsed = exp.DataType.build(text, dialect=dialect)
    except (SqlglotError, ValueError, RecursionError):
        return _Capacity(base_name(text), None)
    name, arguments = parsed.this.name, [each.name.upper() for each in parsed.expressions]
    if parsed.args.get("nested") or not all(re.fullmatch(r"\d{1,9}|MAX", a) for a in arguments):
        return _Capacity(name, None)
    numbers = [math.inf if each == "MAX" else int(each) for each in arguments]
    if name in _INTEGER_DIGITS:
        return _Capacity("integer", (_ONE_INTEGER.get(dialect or "", _INTEGER_DIGITS[name]), 0))
    if name == "DECIMAL":
        precision, scale, *_ = *numbers, 0, 0
        sizes = (precision - scale, scale) if numbers else _DEFAULT_DECIMAL.get(dialect or "")
        is_integer = dialect in ("snowflake", "oracle") and sizes and not sizes[1]
        return _Capacity("integer" if is_integer else "decimal", sizes)
    if name in ("FLOAT", "DOUBLE"):
        is_double = name == "DOUBLE" or dialect in _ONE_INTEGER
        return _Capacity("float", None if numbers else (1 + is_double,))
    if name in _TEXT:
        is_unbounded = dialect in _UNBOUNDED_TEXT or (name == "TEXT" and dialect != "mysql")
        length = numbers[0] if numbers else math.inf if is_unbounded else None
        return _Capacity("text", None if length is None else (length, name == "NVARCHAR"))
    if not numbers and name.startswith("TIME"):
        fraction = _DEFAULT_FRACTION.get(dialect or "")
        return _Capacity(name, None if fraction is None else (fraction,))
    if not numbers and name not in ("BOOLEAN", "DATE", "UUID", "JSON"):
        return _Capacity(name, None)
    return _Capacity(name, tuple(numbers[:1]))
