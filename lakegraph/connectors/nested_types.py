"""Builds row, array and map types as Trino spells them. A type is a `Field` with no name yet."""

import re
from collections.abc import Iterable

from lakegraph.model.entities import Field
from lakegraph.model.paths import quoted
from lakegraph.sql.row_types import distinct_members

_PLAIN = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def row_of(fields: Iterable[Field]) -> Field:
    members = tuple(fields)
    texts = (
        f"{each.name if _PLAIN.fullmatch(each.name) else quoted(each.name)} {each.data_type}"
        for each in members
    )
    return Field("", f"row({', '.join(texts)})", members=members)


def array_of(element: Field) -> Field:
    return Field("", f"array({element.data_type})", members=element.members)


def map_of(key: Field, value: Field) -> Field:
    members = distinct_members(key.members, value.members)
    return Field("", f"map({key.data_type}, {value.data_type})", members=members)
