"""Translates Arrow's types into Trino's, and its values into text."""

from typing import Any

import orjson
import pyarrow
from pyarrow import types

from lakegraph.connectors.database.statements import text_of
from lakegraph.connectors.nested_types import array_of, map_of, row_of
from lakegraph.model.entities import Field

_TRINO_TYPES = {
    "bool": "boolean",
    "int8": "tinyint",
    "uint64": "decimal(20,0)",
    "double": "double",
    **dict.fromkeys(["int16", "uint8"], "smallint"),
    **dict.fromkeys(["int32", "uint16"], "integer"),
    **dict.fromkeys(["int64", "uint32"], "bigint"),
    **dict.fromkeys(["halffloat", "float"], "real"),
    **dict.fromkeys(["date32", "date64"], "date"),
    **dict.fromkeys(["string", "large_string", "string_view"], "varchar"),
    **dict.fromkeys(["binary", "large_binary", "binary_view", "fixed_size_binary"], "varbinary"),
    **{f"extension<arrow.{name}>": name for name in ("uuid", "json")},
}
_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def field_of(field: Any) -> Field:
    remarks = (field.metadata or {}).get(b"ARROW:FLIGHT:SQL:REMARKS")
    comment = None if remarks is None else remarks.decode(errors="replace")
    _, data_type, _, _, members = _type_of(field.type)
    return Field(field.name, data_type, field.nullable, comment, members)


def texts_of(column: Any, characters: int) -> list[str | None]:
    """Format a column's values. Arrow formats those that Python would widen, round or refuse."""
    kind, suffix = column.type, ""
    if types.is_timestamp(kind) and kind.tz:
        column, suffix = column.view(pyarrow.timestamp(kind.unit)), " UTC"
    if types.is_float32(kind) or types.is_timestamp(kind) or types.is_date(kind):
        column = column.cast(pyarrow.string())
    values = column.to_pylist()
    if types.is_nested(kind):
        values = [None if v is None else orjson.dumps(v, default=_member).decode() for v in values]
    return [text_of(value and value + suffix if suffix else value, characters) for value in values]


def _member(value: object) -> str | None:
    return text_of(value, characters=2**31)


def _type_of(kind: Any) -> Field:
    if types.is_struct(kind):
        return row_of(map(field_of, kind))
    if types.is_map(kind):
        return map_of(_type_of(kind.key_type), _type_of(kind.item_type))
    if types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        return _type_of(kind.value_type)
    if hasattr(kind, "value_field"):
        return array_of(_type_of(kind.value_type))
    return Field("", _trino_type(kind))


def _trino_type(kind: Any) -> str:
    if types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if types.is_timestamp(kind):
        return f"timestamp({_DIGITS[kind.unit]}){' with time zone' * bool(kind.tz)}"
    if types.is_time(kind):
        return f"time({_DIGITS[kind.unit]})"
    return _TRINO_TYPES.get(str(kind).partition("[")[0], str(kind))
