"""Reads what a table's format records, as the caller and without a scan. None means unknown."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.connectors.reading import Query, Reader, StoredTable, fetch_one_row
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, RelationType, Table, TableFormat
from lakegraph.model.errors import BadInput
from lakegraph.model.intervals import EPOCH, microseconds
from lakegraph.model.limits import Limits
from lakegraph.model.naming import pick_column
from lakegraph.model.paging import Order, Page, PageRequest
from lakegraph.model.paths import split_name
from lakegraph.model.table_data import Commit

PARTITIONED = (TableFormat.DELTA, TableFormat.ICEBERG, TableFormat.HIVE, TableFormat.HUDI)
COMMITS: Order[Commit] = Order(
    "commits",
    lambda commit: (commit.number, microseconds(commit.committed_at or EPOCH)),
    (int, int),
)


class TableFactService:
    def __init__(self, access: Access, limits: Limits) -> None:
        self._access = access
        self._limits = limits

    async def history(self, caller: Caller, table: Table, request: PageRequest) -> Page[Commit]:
        """Page a table's commits, newest first."""
        await self._access.capabilities.require(caller, table, Capability.HISTORY)
        after = None
        if key := COMMITS.start(request, self._limits):
            try:
                at = EPOCH + timedelta(microseconds=int(key[1]))
            except OverflowError:
                raise BadInput("`after` is not a cursor of commits.", ["after"]) from None
            after = Commit(int(key[0]), None if at == EPOCH else at)
        following = await self._access.reads.read_table(
            caller, table, lambda reader, it: reader.commits(caller, it, after, request.first + 1)
        )
        return COMMITS.page(following, request, None)

    async def partition_columns(self, caller: Caller, table: Table) -> list[Column] | None:
        await self._access.capabilities.require(caller, table, Capability.COLUMNS)
        if table.relation_type is not RelationType.TABLE or table.schema.is_system:
            return None
        visible = await self._access.tree.columns_of(caller, table)
        read = partial(visible_partitions, visible=visible)
        return await self._access.reads.read_table(caller, table, read)

    async def created_at(self, caller: Caller, table: Table) -> datetime | None:
        if not _has_history(caller, table):
            return None
        return await self._access.reads.read_table(
            caller, table, lambda reader, stored: reader.created_at(caller, stored)
        )

    async def last_changed_at(self, caller: Caller, table: Table) -> datetime | None:
        if not _has_history(caller, table):
            return None
        latest = await self._access.reads.read_table(
            caller, table, lambda reader, stored: reader.commits(caller, stored, None, 1)
        )
        return latest[0].committed_at if latest else None

    async def row_count(self, caller: Caller, table: Table) -> int | None:
        """Count the rows from the log, since a statistic is stale and ignores row filters."""

        async def count(reader: Reader, stored: StoredTable) -> int:
            sql = f"SELECT count(*) FROM {reader.syntax.table(stored.path)}"
            (count,) = await fetch_one_row(reader, caller, Query(sql, {stored.path: ()}))
            return int(count or 0)

        if not _has_history(caller, table):
            return None
        return await self._access.reads.read_table(caller, table, count)


async def visible_partitions(
    reader: Reader, table: StoredTable, visible: Sequence[Column]
) -> list[Column] | None:
    """Return the visible columns that a table is partitioned by, or None if unknown."""
    paths = await reader.partition_columns(table) if table.table_format in PARTITIONED else None
    if paths is None:
        return None
    return [column for path in paths if (column := pick_column(visible, split_name(path)))]


def _has_history(caller: Caller, table: Table) -> bool:
    return refusal(caller, table, Capability.HISTORY) is None
