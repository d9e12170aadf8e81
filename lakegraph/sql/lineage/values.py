"""Models a SQL value as the set of table columns that it is made from."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

from lakegraph.sql.lineage.results import ColumnPath, TableName


class Origin(NamedTuple):
    """One table column that contributes to a value."""

    table: TableName
    # The path is empty for a whole row of a table whose columns are unknown.
    column: ColumnPath
    is_indirect: bool = False
    # True if the value is the column or one of its elements, and so has the column's members.
    is_unchanged: bool = True
    # The lower-cased path at which the column sits in a struct that the statement builds.
    within: tuple[str, ...] = ()


Value: TypeAlias = frozenset[Origin]
CONSTANT: Value = frozenset()


def union(values: Iterable[Value]) -> Value:
    return CONSTANT.union(*values)


def computed(value: Iterable[Origin]) -> Value:
    return frozenset(Origin(each.table, each.column, each.is_indirect, False) for each in value)


def indirect(value: Value) -> Value:
    return frozenset(Origin(each.table, each.column, True, False) for each in value)


def as_member(value: Value, name: str) -> Value:
    return frozenset(each._replace(within=(name.lower(), *each.within)) for each in value)


def member(value: Value, *path: str) -> Value:
    for name in path:
        value = frozenset(
            _member(each, name) for each in value if each.within[:1] in ((), (name.lower(),))
        )
    return value


def tables_of(value: Value) -> frozenset[TableName]:
    return frozenset(origin.table for origin in value)


def _member(origin: Origin, name: str) -> Origin:
    if origin.within:
        return origin._replace(within=origin.within[1:])
    return origin._replace(column=(*origin.column, name)) if origin.is_unchanged else origin
