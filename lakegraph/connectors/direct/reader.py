"""Reads a table's rows straight from its database. Such a table has no history or partitions."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from datetime import datetime

from lakegraph.connectors.direct.runner import ClientRunner
from lakegraph.connectors.reading import Query, RowHandler, StoredTable
from lakegraph.model.caller import Caller
from lakegraph.model.connections import ProviderRole
from lakegraph.model.errors import Unsupported
from lakegraph.model.history import Commit
from lakegraph.model.paths import TablePath
from lakegraph.sql.syntax import Syntax


class DirectReader:
    """The `Reader` of a direct engine. It checks the grants before each query."""

    def __init__(
        self,
        runner: ClientRunner,
        user_of: Callable[[Caller], str | None],
        require_grants: Callable[[Caller, TablePath, Collection[str]], Awaitable[None]],
    ) -> None:
        self._runner = runner
        self._user_of = user_of
        self._require_grants = require_grants

    @property
    def syntax(self) -> Syntax:
        if self._runner.config.connector.role is not ProviderRole.QUERY:
            raise Unsupported("This catalog is served for its metadata only.")
        syntax: Syntax = self._runner.client.syntax
        return syntax

    async def query(self, who: Caller, query: Query, on_row: RowHandler) -> None:
        for table, columns in query.reads.items():
            await self._require_grants(who, table, columns)
        await self._runner.call(
            lambda client, call: client.query(call, query, on_row),
            self._user_of(who),
            reads_rows=True,
        )

    async def check_read(self, who: Caller, table: TablePath, columns: Sequence[str]) -> None:
        syntax = self.syntax
        selected = ", ".join(syntax.column("t", [column]) for column in columns) or "1"
        sql = f"SELECT {selected} FROM {syntax.aliased(syntax.table(table), 't')} WHERE 1 = 0"
        await self.query(who, Query(sql, {table: columns}), lambda _: False)

    async def commits(
        self, who: Caller, table: StoredTable, after: Commit | None, count: int
    ) -> list[Commit]:
        raise Unsupported("A table's history needs a binding into a federated engine.")

    async def created_at(self, who: Caller, table: StoredTable) -> datetime | None:
        return None

    async def partition_columns(self, table: StoredTable) -> Sequence[str] | None:
        return None
