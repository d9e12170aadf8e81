"""What an engine provides for reading a table itself: its rows, its commits and its layout."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol, TypeAlias

from lakegraph.model.caller import Caller
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import BrokenTable, Conflict, ErrorCode, NotFound
from lakegraph.model.history import Commit
from lakegraph.model.paths import TablePath
from lakegraph.sql.syntax import Syntax

# Values as the engine spells them. None is NULL.
Row: TypeAlias = Sequence[str | None]
# Is given each row, on any thread, and answers whether it wants another.
Take: TypeAlias = Callable[[Row], bool]


class Query(NamedTuple):
    sql: str
    # Every table in it, with the top-level columns that it names.
    reads: Mapping[TablePath, Collection[str]]
    # No more of a value than this is needed.
    characters: int = 1_000


class Stored(NamedTuple):
    path: TablePath
    table_format: TableFormat | None


class TableGone(NotFound):
    def __init__(self) -> None:
        super().__init__("The engine no longer has the table, or one that it reads.")


class TableReplaced(Conflict):
    def __init__(self) -> None:
        super().__init__("The table was replaced since that cursor was given. Start again.")


class UnsupportedTable(BrokenTable):
    """A sound table that uses a feature of its format which the engine cannot read."""

    code = ErrorCode.UNSUPPORTED

    def __init__(self, engine: str) -> None:
        super().__init__(engine)
        self.message = f"The table uses a feature that the engine {engine} cannot read."
        self.args, self.retryable, self.details = (self.message,), False, {}


class Reader(Protocol):
    """A denial is Forbidden, a table that is gone TableGone, and a statement that the engine could
    not run StatementFailed. A call that is cancelled ends its work on the engine.
    """

    @property
    def syntax(self) -> Syntax: ...

    async def query(self, who: Caller, query: Query, take: Take) -> str | None:
        """Holds few rows at a time. Answers the engine's id for the query, if it has one."""

    async def commits(
        self, who: Caller, table: Stored, after: Commit | None, count: int
    ) -> list[Commit]:
        """Newest first, and fewer than `count` only where the log ends. 0 checks only access."""

    async def created_at(self, who: Caller, table: Stored) -> datetime | None:
        """For a Delta or Iceberg table."""

    async def partition_columns(self, table: Stored) -> Sequence[str] | None:
        """Their paths, asked as the service identity like the rest of a table's structure."""


async def only_row(reader: Reader, who: Caller, query: Query) -> Row:
    rows: list[Row] = []

    def keep(row: Row) -> bool:
        rows.append(row)
        return True

    await reader.query(who, query, keep)
    (row,) = rows
    return row
