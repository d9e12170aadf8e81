"""The types in which the lineage extractor reports on a statement."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

# A table name's unquoted parts as the statement spells them, qualified with any defaults. A file or
# folder has one part, which is its URL.
TableName: TypeAlias = tuple[str, ...]
# A column name, followed by the names of struct members.
ColumnPath: TypeAlias = tuple[str, ...]

# How these dialects fold a name that is not in quotes.
_FOLDING = {"postgres": str.lower, "oracle": str.upper, "snowflake": str.upper}


class QuotedName(str):
    """A part of a name that differs from the same letters without quotes."""

    __slots__ = ()


class Computation(NamedTuple):
    """One step on a value's way to its target: an expression, and the name of its result."""

    expression: str
    name: str
    # True if the expression is only a column, so that the step renames it.
    is_copy: bool = False


class Mapping(NamedTuple):
    """One column-level lineage edge, from a source column to a target column."""

    table: TableName
    column: ColumnPath
    # The target column. It is None if the source column filters, joins, groups or orders the whole
    # target, or is named but reaches no target column.
    to: ColumnPath | None
    # True for `to=None`, and for a target column's conditions (CASE, EXCEPT) and window keys.
    is_indirect: bool
    # The innermost comes first.
    steps: tuple[Computation, ...] = ()


@dataclass(frozen=True, slots=True)
class Flow:
    """The lineage into one target table or, without a target, into a query's result.

    For a table that is read and not `unresolved`, `mappings` holds every column of it that the
    statement names.
    """

    target: TableName | None
    reads: frozenset[TableName] = frozenset()
    mappings: frozenset[Mapping] = frozenset()
    # Tables that may have more columns in use than `mappings` lists, or whose columns have an
    # unknown destination.
    doubtful: frozenset[TableName] = frozenset()
    # The result's column names in order. None if not all are known.
    columns: tuple[str, ...] | None = None
    # Tables with unknown columns, which a `*` copies under their own names.
    starred: frozenset[TableName] = frozenset()
    # The target columns that it fills by name, even with a constant, in lower case.
    assigned: frozenset[str] = frozenset()

    @property
    def unresolved(self) -> frozenset[TableName]:
        return self.doubtful | self.starred


@dataclass(frozen=True, slots=True)
class Analysis:
    """The result of analysing one statement: its flows, and its effects on tables and defaults."""

    flows: tuple[Flow, ...]
    creates: TableName | None = None
    created_columns: tuple[str, ...] | None = None
    is_temporary: bool = False
    # True if it creates a view, whose definition takes the place of any earlier one.
    is_view: bool = False
    # The folder that holds the created table's files.
    location: TableName | None = None
    drops: tuple[TableName, ...] = ()
    drops_routine: TableName | None = None
    # The tables that lose all their rows, before any of `flows` fills them.
    empties: tuple[TableName, ...] = ()
    renames: tuple[TableName, TableName] | None = None
    # Two tables that exchange names. `flows` then has each one's copy into the other.
    swaps: tuple[TableName, TableName] | None = None
    # A table whose columns the statement changes.
    alters: TableName | None = None
    # The default catalog and schema for the statements that follow.
    uses: TableName | None = None
    # Why the analysis is incomplete. It never quotes the SQL, which can hold secrets.
    problem: str | None = None
    # The tables that the statement may depend on beyond `flows`, each as `mention_of` spells it.
    mentions: frozenset[TableName] = frozenset()
    # In a script: its flows into temporary tables and variables whose rows reach no other flow.
    dead_ends: tuple[Flow, ...] = ()

    @property
    def untraced(self) -> frozenset[TableName]:
        """The mentions, and the tables that the dead ends read."""
        return self.mentions | {mention_of(each) for flow in self.dead_ends for each in flow.reads}


@dataclass(frozen=True, slots=True)
class AnalysedStatement:
    """A statement of a script. Its flows read and write only tables that outlast the script."""

    line: int
    sql: str
    analysis: Analysis
    # True if it is in a branch or a loop, and so may not run.
    is_conditional: bool = False
    # True if the script has it in a string, as dynamic SQL is.
    is_quoted: bool = False
    # False if its problem is no failure to read it, but the edge of what reading can tell.
    may_have_lost_edges: bool = True
    # The full name of the routine that it calls, if one of the scripts defines that.
    calls: TableName | None = None


class Unreadable(Exception):
    """A statement could not be analysed. The message is shown, so it must never quote the SQL."""


def name_part(text: str, is_quoted: bool, dialect: str | None) -> str:
    fold = _FOLDING.get(dialect or "")
    return QuotedName(text) if is_quoted and fold and fold(text) != text else text


def folded(parts: Iterable[str]) -> tuple[str, ...]:
    return tuple(part.lower() for part in parts)


def key_of(table: TableName) -> TableName:
    """Return a key that is the same for all spellings of one table's name."""
    return tuple(f'"{part}"' if isinstance(part, QuotedName) else part.lower() for part in table)


def is_path(table: TableName) -> bool:
    return len(table) == 1 and "://" in table[0]


def mention_of(table: TableName) -> TableName:
    """Return the name folded, as `(schema, table)` or, with no known schema, `(table,)`."""
    return folded(filter(None, table[-2:]))
