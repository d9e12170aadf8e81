"""Groups column types into families, such as integer or text, across engines' spellings."""

import re
from enum import StrEnum


class Family(StrEnum):
    """The kind of value that a column type holds."""

    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "floating-point number"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    UUID = "UUID"
    ROW = "row"
    COLLECTION = "array or map"
    OTHER = "other"
    UNKNOWN = "unknown"


INTEGER_BITS = {
    **dict.fromkeys(["tinyint", "byte"], 8),
    **dict.fromkeys(["smallint", "short"], 16),
    **dict.fromkeys(["integer", "int"], 32),
    **dict.fromkeys(["bigint", "long"], 64),
}
_FAMILIES = {
    **dict.fromkeys(INTEGER_BITS, Family.INTEGER),
    **dict.fromkeys(["decimal", "numeric", "number"], Family.DECIMAL),
    **dict.fromkeys(["real", "float", "double"], Family.FLOAT),
    **dict.fromkeys(["varchar", "char", "string", "text"], Family.TEXT),
    **dict.fromkeys(["timestamp", "timestamp_ntz"], Family.TIMESTAMP),
    **dict.fromkeys(["row", "struct"], Family.ROW),
    **dict.fromkeys(["array", "map"], Family.COLLECTION),
    **dict.fromkeys(
        ["varbinary", "binary", "json", "variant", "interval", "ipaddress"], Family.OTHER
    ),
    "boolean": Family.BOOLEAN,
    "date": Family.DATE,
    "time": Family.TIME,
    "uuid": Family.UUID,
}


def base_name(data_type: str | None) -> str:
    return re.split(r"\W", (data_type or "").strip().lower(), maxsplit=1)[0]


def family_of(data_type: str | None) -> Family:
    return _FAMILIES.get(base_name(data_type), Family.UNKNOWN)
