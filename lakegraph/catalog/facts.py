"""What a table's format tells about it without a scan. What it does not tell is None."""

from collections.abc import Sequence
from datetime import datetime

from lakegraph.access.access import Access
from lakegraph.access.capabilities import refusal
from lakegraph.connectors.reading import Query, Reader, Stored, only_row
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Column, RelationType, Table, TableFormat
from lakegraph.model.naming import pick_column
from lakegraph.model.paths import split_name

PARTITIONED = (TableFormat.DELTA, TableFormat.ICEBERG, TableFormat.HIVE, TableFormat.HUDI)


class FactService:
    def __init__(self, access: Access) -> None:
        self._access = access

    async def partition_columns(self, caller: Caller, table: Table) -> list[Column] | None:
        await self._access.capabilities.require(caller, table, Capability.COLUMNS)
        if table.relation_type is not RelationType.TABLE or table.schema.is_system:
            return None
        visible = await self._access.tree.columns_of(caller, table)
        return await self._access.reads.of_table(
            caller, table, lambda reader, stored: visible_partitions(reader, stored, visible)
        )

    async def created_at(self, caller: Caller, table: Table) -> datetime | None:
        if not _has_a_log(caller, table):
            return None
        return await self._access.reads.of_table(
            caller, table, lambda reader, stored: reader.created_at(caller, stored)
        )

    async def last_changed_at(self, caller: Caller, table: Table) -> datetime | None:
        if not _has_a_log(caller, table):
            return None
        latest = await self._access.reads.of_table(
            caller, table, lambda reader, stored: reader.commits(caller, stored, None, 1)
        )
        return latest[0].committed_at if latest else None

    async def row_count(self, caller: Caller, table: Table) -> int | None:
        """A count, since a statistic is stale and ignores row filters. The log answers it."""

        async def count(reader: Reader, stored: Stored) -> int:
            sql = f"SELECT count(*) FROM {reader.syntax.table(stored.path)}"
            (count,) = await only_row(reader, caller, Query(sql, {stored.path: ()}))
            return int(count or 0)

        if not _has_a_log(caller, table):
            return None
        return await self._access.reads.of_table(caller, table, count)


async def visible_partitions(
    reader: Reader, table: Stored, visible: Sequence[Column]
) -> list[Column] | None:
    paths = await reader.partition_columns(table) if table.table_format in PARTITIONED else None
    if paths is None:
        return None
    return [column for path in paths if (column := pick_column(visible, split_name(path)))]


def _has_a_log(caller: Caller, table: Table) -> bool:
    return refusal(caller, table, Capability.HISTORY) is None
