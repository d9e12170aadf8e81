"""What a driver answers, as the gateway takes it."""

import json
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from lakegraph.connectors.engine import TableInfo
from lakegraph.model.entities import Field, Readability, RelationType, TableFormat


class Relation(NamedTuple):
    name: str
    relation_type: RelationType
    comment: str | None = None
    definition: str | None = None
    # Whether the database should show columns for it, so that none means that it is broken.
    has_columns: bool = True


def described(
    relations: Iterable[Relation], columns: Iterable[tuple[str, Field]]
) -> list[TableInfo]:
    """Each column comes with its table's name, and in table order."""
    fields = defaultdict(list)
    for table, field in columns:
        fields[table].append(field)
    return [
        TableInfo(
            name,
            Readability.BROKEN if has_columns and not fields[name] else Readability.READABLE,
            None,
            relation_type,
            TableFormat.NATIVE if relation_type is RelationType.TABLE else None,
            comment,
            definition or None,
            tuple(fields[name]),
        )
        for name, relation_type, comment, definition, has_columns in relations
    ]


def text_of(value: object, characters: int) -> str | None:
    match value:
        case None:
            return None
        case bool() | float():
            return json.dumps(value)
        case Decimal():
            return f"{value:f}"[:characters]
        case bytes() | memoryview():
            return f"0x{value[:characters].hex()}"[:characters]
    return str(value)[:characters]
