"""Hive's types, as Glue has them.

sqlglot cannot read these: a member's name is never quoted, as in `struct<post code:string>`.
"""

import re
from collections.abc import Iterator, Mapping

from lakegraph.connectors.nested_types import array_of, map_of, row_of
from lakegraph.model.entities import Field, TableFormat

_CONTAINER = re.compile(r"(\w+)\s*<(.*)>", re.DOTALL)
_EVERYWHERE = {
    "int": "integer",
    "long": "bigint",
    "float": "real",
    "string": "varchar",
    "binary": "varbinary",
    "decimal": "decimal(10,0)",
}
# For Iceberg, Glue has `timestamp` both with a time zone and without, so that is left as it is.
_OF_FORMAT: Mapping[TableFormat | None, Mapping[str, str]] = {
    None: {"timestamp": "timestamp(3)"},
    TableFormat.HIVE: {"timestamp": "timestamp(3)"},
    TableFormat.DELTA: {
        "timestamp": "timestamp(3) with time zone",
        "timestamp_ntz": "timestamp(6)",
    },
}


def hive_type(text: str, table_format: TableFormat | None) -> Field:
    """Text that cannot be read is kept as it is."""
    try:
        return _type(text, {**_EVERYWHERE, **_OF_FORMAT.get(table_format, {})})
    except (ValueError, RecursionError):
        return Field("", text)


def _type(text: str, scalars: Mapping[str, str]) -> Field:
    if not (container := _CONTAINER.fullmatch(text.strip())):
        if not re.fullmatch(r"[\w ]+(\([\d, ]+\))?", text.strip()):
            raise ValueError(text)
        own = re.sub(r"\s*([(,)])\s*", r"\1", text.strip().lower())
        return Field("", scalars.get(own, own))
    match container[1].lower(), list(_parts(container[2])):
        case "array", [element]:
            return array_of(_type(element, scalars))
        case "map", [key, value]:
            return map_of(_type(key, scalars), _type(value, scalars))
        case "struct", members:
            named = (member.split(":", 1) for member in members)
            return row_of(_type(t, scalars)._replace(name=name.strip(" `")) for name, t in named)
    raise ValueError(text)


def _parts(text: str) -> Iterator[str]:
    depth = start = 0
    for at, character in enumerate(text):
        depth += (character in "<(") - (character in ">)")
        if character == "," and depth == 0:
            yield text[start:at]
            start = at + 1
    yield text[start:]
