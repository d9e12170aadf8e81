"""Parses DataHub's field paths: `address.city`, or the same with types in between (version 2)."""

import re

from lakegraph.sources import loose
from lakegraph.sources.records import ColumnPath
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS

MAX_DEPTH = 50
_TYPED = re.compile(r"(?:^|(?<=\.))\[(?:version|key|type)=[^\]]*\]+(?:\.|$)")


def column_of(field_path: object) -> ColumnPath:
    """Return the column path in a field path.

    It is empty if the path names no field, as for a topic whose whole value is one string.
    """
    text = loose.text(field_path) or ""
    if len(text) > MAX_NAME_CHARACTERS:
        return ()
    plain = _TYPED.sub("", text).removesuffix(".") if text.startswith("[version=") else text
    parts = tuple(plain.split("."))
    if all(parts) and len(parts) <= MAX_DEPTH:
        return parts
    return (plain,) if plain else ()


def is_in_key(field_path: object) -> bool:
    """Check whether the field is in the key of a message, and not in its value."""
    return isinstance(field_path, str) and "[key=true]" in field_path.lower()
