"""A table's rows, commits and layout, from Trino."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from lakegraph.connectors.engine import RunAs, Service
from lakegraph.connectors.reading import Query, Stored, TableGone, Take
from lakegraph.connectors.restrictions import Restrictions
from lakegraph.connectors.trino.client import Denied, Rows, TrinoClient
from lakegraph.connectors.trino.history import DeltaHistory, IcebergHistory
from lakegraph.connectors.trino.partitioning import partition_paths
from lakegraph.connectors.trino.restrictions import read_restrictions
from lakegraph.connectors.trino.syntax import TrinoSyntax
from lakegraph.model.caller import Caller
from lakegraph.model.entities import TableFormat
from lakegraph.model.errors import (
    Cancelled,
    CredentialsRefused,
    LakegraphError,
    RateLimited,
    StatementFailed,
    Timeout,
)
from lakegraph.model.history import Commit
from lakegraph.model.paths import TablePath
from lakegraph.sql.quoting import identifier

_ERROR_CODES: dict[str, Callable[[], LakegraphError]] = {
    **dict.fromkeys(["TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND", "CATALOG_NOT_FOUND"], TableGone),
    **dict.fromkeys(
        ["EXCEEDED_TIME_LIMIT", "EXCEEDED_CPU_LIMIT"],
        partial(Timeout, "No result came within the engine's own time limit."),
    ),
    **dict.fromkeys(
        ["USER_CANCELED", "ADMINISTRATIVELY_KILLED", "ADMINISTRATIVELY_PREEMPTED"],
        partial(Cancelled, "The query was cancelled on the engine."),
    ),
    "QUERY_QUEUE_FULL": partial(RateLimited, "The engine's queue is full."),
}


class TrinoReader:
    syntax = TrinoSyntax()

    def __init__(self, client: TrinoClient) -> None:
        self._client = client
        self._delta = DeltaHistory()

    async def query(self, who: Caller, query: Query, take: Take) -> str | None:
        return await self._read(who, query.sql, lambda row: take(list(map(_text, row))))

    async def commits(
        self, who: Caller, table: Stored, after: Commit | None, count: int
    ) -> list[Commit]:
        history = self._history(table)
        if count:
            return await history.commits(partial(self._rows, who), table.path, after, count)
        # A grant can cover only some columns of the log.
        statement = f"SELECT {history.a_column} FROM {history.table(table.path)}"
        await self._rows(who, f"EXPLAIN (TYPE VALIDATE) {statement}")
        return []

    async def created_at(self, who: Caller, table: Stored) -> datetime | None:
        return await self._history(table).created_at(partial(self._rows, who), table.path)

    async def partition_columns(self, table: Stored) -> Sequence[str] | None:
        try:
            rows = await self._rows(
                Service.IDENTITY, f"SHOW CREATE TABLE {identifier(*table.path)}"
            )
        except (Denied, CredentialsRefused):
            return None
        return partition_paths(rows[0][0])

    async def restrictions(
        self, who: Caller, reads: Mapping[TablePath, Collection[str]]
    ) -> Restrictions:
        return await read_restrictions(self._client, who, reads)

    def _history(self, table: Stored) -> DeltaHistory | IcebergHistory:
        return self._delta if table.table_format is TableFormat.DELTA else IcebergHistory()

    async def _rows(self, who: RunAs, sql: str) -> Rows:
        rows: Rows = []

        def keep(row: list[Any]) -> bool:
            rows.append(row)
            return True

        await self._read(who, sql, keep)
        return rows

    async def _read(self, who: RunAs, sql: str, take: Callable[[list[Any]], bool]) -> str | None:
        try:
            return await self._client.read(who, sql, take)
        except StatementFailed as error:
            if error.error_name in _ERROR_CODES:
                raise _ERROR_CODES[error.error_name]() from None
            raise


def _text(value: object) -> str | None:
    """Trino sends decimals, dates and times as text already."""
    return value if value is None or isinstance(value, str) else json.dumps(value)
