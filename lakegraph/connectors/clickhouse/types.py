"""ClickHouse's types, as Trino spells them."""

import re
from collections.abc import Iterator
from itertools import starmap

from lakegraph.model.entities import Field
from lakegraph.sql.quoting import identifier
from lakegraph.sql.row_types import members_of

_PLAIN = {
    "Int8": "tinyint",
    **dict.fromkeys(["Int16", "UInt8"], "smallint"),
    **dict.fromkeys(["Int32", "UInt16"], "integer"),
    **dict.fromkeys(["Int64", "UInt32"], "bigint"),
    "UInt64": "decimal(20,0)",
    "Float32": "real",
    "Float64": "double",
    **dict.fromkeys(["String", "FixedString", "Enum8", "Enum16"], "varchar"),
    **dict.fromkeys(["Date", "Date32"], "date"),
    **dict.fromkeys(["IPv4", "IPv6"], "ipaddress"),
    # It is an instant, whichever zone it is shown in.
    "DateTime": "timestamp(0) with time zone",
    "Bool": "boolean",
    "UUID": "uuid",
    "JSON": "json",
}
_TOKEN = re.compile(r"'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`|.", re.DOTALL)
_MEMBER = re.compile(r"(?:(\w+)|`((?:[^`\\]|\\.)*)`) (.+)", re.DOTALL)
_NULLABLE = re.compile(
    r"(?:LowCardinality\(|SimpleAggregateFunction\(\w+, )*Nullable\(|Dynamic|Variant"
)


def field_of(name: str, own_type: str, comment: str) -> Field:
    data_type = _spelt(own_type)
    return Field(name, data_type, bool(_NULLABLE.match(own_type)), comment, members_of(data_type))


def _spelt(own_type: str) -> str:
    name, _, rest = own_type.partition("(")
    arguments = list(_split(rest[:-1]))
    match name:
        case "Nullable" | "LowCardinality" | "SimpleAggregateFunction":
            return _spelt(arguments[-1])
        case "Decimal":
            return f"decimal({','.join(arguments)})"
        case "DateTime64":
            return f"timestamp({arguments[0]}) with time zone"
        case "Array" | "Map":
            return f"{name.lower()}({', '.join(map(_spelt, arguments))})"
        case "Tuple" if rest != ")":
            return f"row({', '.join(starmap(_member, enumerate(arguments, 1)))})"
        case "Time":
            # It runs to 999 hours, and must not be taken for a time of day.
            return "interval day to second"
    return _PLAIN.get(name, own_type)


def _member(position: int, text: str) -> str:
    if not (named := _MEMBER.fullmatch(text)):
        # ClickHouse itself calls it by its position.
        return f'"{position}" {_spelt(text)}'
    name = named[1] or re.sub(r"\\(.)", r"\1", named[2])
    return f"{identifier(name)} {_spelt(named[3])}"


def _split(arguments: str) -> Iterator[str]:
    depth = start = 0
    for token in _TOKEN.finditer(arguments):
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] == "," and not depth:
            yield arguments[start : token.start()].strip()
            start = token.end()
    yield arguments[start:].strip()
