"""What the extractor says about a statement."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

# Unquoted parts as the statement spells them, completed with the defaults where given.
TableName: TypeAlias = tuple[str, ...]
# A column, then struct members.
ColumnPath: TypeAlias = tuple[str, ...]


class Mapping(NamedTuple):
    table: TableName
    column: ColumnPath
    # None: it filters, joins, groups or orders the whole target, or is named and goes nowhere.
    to: ColumnPath | None
    # True for `to=None`, and for a target column's conditions (CASE, EXCEPT) and window keys.
    is_indirect: bool


@dataclass(frozen=True, slots=True)
class Flow:
    """What goes into one target or, without a target, into a query's result.

    For a table that is read and not `unresolved`, `mappings` holds every column of it that the
    statement names.
    """

    target: TableName | None
    reads: frozenset[TableName]
    mappings: frozenset[Mapping]
    # More of their columns may be used than `mappings` says, or they go somewhere unknown.
    unresolved: frozenset[TableName]
    # The result's column names in order. None if not all are known.
    columns: tuple[str, ...] | None


@dataclass(frozen=True, slots=True)
class Analysis:
    flows: tuple[Flow, ...]
    creates: TableName | None = None
    created_columns: tuple[str, ...] | None = None
    is_temporary: bool = False
    drops: tuple[TableName, ...] = ()
    renames: tuple[TableName, TableName] | None = None
    # A table whose columns it changes.
    alters: TableName | None = None
    # The defaults for the statements that follow.
    uses: TableName | None = None
    # Never quotes the SQL, which can hold secrets.
    problem: str | None = None
    # Where `flows` may not be all that it depends on: what `mentioned_tables` finds in it.
    mentions: frozenset[TableName] = frozenset()


def folded(parts: Iterable[str]) -> tuple[str, ...]:
    return tuple(part.lower() for part in parts)
