"""The interface through which an engine reads a table's rows, commits and partition columns."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias, TypeVar, runtime_checkable

from lakegraph.model.caller import Caller
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import BrokenTable, Conflict, ErrorCode, NotFound
from lakegraph.model.paths import TablePath
from lakegraph.model.table_data import Commit
from lakegraph.sql.syntax import Syntax

if TYPE_CHECKING:
    from lakegraph.connectors.engine import RunAs

T = TypeVar("T")
# Values as the engine spells them. None is NULL.
Row: TypeAlias = Sequence[str | None]
# Is called with each row, on any thread. It returns whether it wants another.
RowHandler: TypeAlias = Callable[[Row], bool]


class Query(NamedTuple):
    """A read-only statement, with what it reads."""

    sql: str
    # Every table in it, with the top-level columns that it names.
    reads: Mapping[TablePath, Collection[str]]
    # Values may be cut to this length.
    characters: int = 1_000


class StoredTable(NamedTuple):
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
    """Reads tables as a caller.

    A denial raises `Forbidden`, a missing table `TableGone`, and a statement that the engine could
    not run `StatementFailed`. Cancelling a call ends its work on the engine.
    """

    @property
    def syntax(self) -> Syntax: ...

    async def query(self, who: Caller, query: Query, on_row: RowHandler) -> str | None:
        """Stream a query's rows to `on_row`. Returns the engine's id for the query, if any."""

    async def commits(
        self, who: Caller, table: StoredTable, after: Commit | None, count: int
    ) -> list[Commit]:
        """Return the `count` commits that are older than `after`, newest first.

        There are fewer only where the log ends. A `count` of 0 only checks access.
        """

    async def created_at(self, who: Caller, table: StoredTable) -> datetime | None:
        """Return when a Delta or Iceberg table was created."""

    async def partition_columns(self, table: StoredTable) -> Sequence[str] | None:
        """Return the partition columns' paths. Like all structure, they are read as the service."""


@runtime_checkable
class DetailsReader(Protocol):
    """A `Reader` that also tells what commits did, so that its tables can be monitored."""

    async def detailed_commits(self, who: "RunAs", table: StoredTable, count: int) -> list[Commit]:
        """Return the latest `count` commits, newest first, with `details` where rows changed."""


def collect_into(rows: list[T]) -> Callable[[T], bool]:
    """Return a row handler that appends every row to `rows`."""

    def collect(row: T) -> bool:
        rows.append(row)
        return True

    return collect


async def fetch_one_row(reader: Reader, who: Caller, query: Query) -> Row:
    rows: list[Row] = []
    await reader.query(who, query, collect_into(rows))
    (row,) = rows
    return row
