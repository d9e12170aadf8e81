"""The types in which the lineage extractor reports on a statement."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

# A table name's unquoted parts as the statement spells them, qualified with any defaults.
TableName: TypeAlias = tuple[str, ...]
# A column name, followed by the names of struct members.
ColumnPath: TypeAlias = tuple[str, ...]


class Mapping(NamedTuple):
    """One column-level lineage edge, from a source column to a target column."""

    table: TableName
    column: ColumnPath
    # The target column. It is None if the source column filters, joins, groups or orders the whole
    # target, or is named but reaches no target column.
    to: ColumnPath | None
    # True for `to=None`, and for a target column's conditions (CASE, EXCEPT) and window keys.
    is_indirect: bool


@dataclass(frozen=True, slots=True)
class Flow:
    """The lineage into one target table or, without a target, into a query's result.

    For a table that is read and not `unresolved`, `mappings` holds every column of it that the
    statement names.
    """

    target: TableName | None
    reads: frozenset[TableName]
    mappings: frozenset[Mapping]
    # Tables that may have more columns in use than `mappings` lists, or whose columns have an
    # unknown destination.
    unresolved: frozenset[TableName]
    # The result's column names in order. None if not all are known.
    columns: tuple[str, ...] | None


@dataclass(frozen=True, slots=True)
class Analysis:
    """The result of analysing one statement: its flows, and its effects on tables and defaults."""

    flows: tuple[Flow, ...]
    creates: TableName | None = None
    created_columns: tuple[str, ...] | None = None
    is_temporary: bool = False
    drops: tuple[TableName, ...] = ()
    renames: tuple[TableName, TableName] | None = None
    # A table whose columns the statement changes.
    alters: TableName | None = None
    # The default catalog and schema for the statements that follow.
    uses: TableName | None = None
    # Why the analysis is incomplete. It never quotes the SQL, which can hold secrets.
    problem: str | None = None
    # The tables that the statement may depend on beyond `flows`, each as `mention_of` spells it.
    mentions: frozenset[TableName] = frozenset()
    # In a script: its flows into temporary tables whose rows reach no other flow.
    dead_ends: tuple[Flow, ...] = ()

    @property
    def untraced(self) -> frozenset[TableName]:
        """The mentions, and the tables that the dead ends read."""
        return self.mentions | {mention_of(each) for flow in self.dead_ends for each in flow.reads}


class Unreadable(Exception):
    """A statement could not be analysed. The message is shown, so it must never quote the SQL."""


def folded(parts: Iterable[str]) -> tuple[str, ...]:
    return tuple(part.lower() for part in parts)


def mention_of(table: TableName) -> TableName:
    """Return the name folded, as `(schema, table)` or, with no known schema, `(table,)`."""
    return folded(filter(None, table[-2:]))
