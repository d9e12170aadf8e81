"""Reads commits from Delta's `$history` and Iceberg's `$snapshots`."""

from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import Any, TypeAlias

from cachetools import LRUCache

from lakegraph.connectors.commit_details import ICEBERG_FIELDS, delta_details, iceberg_details
from lakegraph.connectors.reading import TableReplaced
from lakegraph.model.intervals import EPOCH
from lakegraph.model.paths import TablePath
from lakegraph.model.table_data import Commit, CommitDetails
from lakegraph.sql.syntax import identifier

RunSql: TypeAlias = Callable[[str], Awaitable[list[list[Any]]]]

# The fewest versions that one statement asks for.
LEAST_SPAN = 20
KEPT_HINTS = 10_000


class DeltaHistory:
    """Pages through a Delta table's commits by version.

    Trino reads the log backwards from a range's upper bound, until a file is missing. So a bound
    above the latest version gives no rows, and no error.
    """

    key_column = "version"

    def __init__(self) -> None:
        # A version that each table had, which spares reading its whole log for the latest.
        self._hints: LRUCache[TablePath, int] = LRUCache(KEPT_HINTS)

    @staticmethod
    def table(path: TablePath) -> str:
        return identifier(*path[:2], f"{path.table}$history")

    async def commits(
        self, run: RunSql, path: TablePath, after: Commit | None, count: int
    ) -> list[Commit]:
        if after is None:
            return await self._down_from(run, path, await self._latest(run, path), count)
        found = await self._down_from(run, path, after.number, count + 1)
        if not found and await self._latest(run, path) > after.number:
            # The log has been cleaned up past it.
            return []
        if not found or found[0].key != after.key:
            raise TableReplaced
        return found[1:]

    async def detailed(self, run: RunSql, path: TablePath, count: int) -> list[Commit]:
        """Also read the query's id. That takes a column which a grant may leave out."""
        top, query_id = await self._latest(run, path), "element_at(operation_parameters, 'queryId')"
        return await self._down_from(run, path, top, count, query_id)

    async def created_at(self, run: RunSql, path: TablePath) -> datetime | None:
        first = await self._down_from(run, path, 0, 1)
        return first[0].committed_at if first else None

    async def _down_from(
        self, run: RunSql, path: TablePath, top: int, count: int, *extra: str
    ) -> list[Commit]:
        columns = ", ".join(["version", _milliseconds("timestamp"), "operation, user_name", *extra])
        found: list[Commit] = []
        while len(found) < count and top >= 0:
            bottom = max(0, top - max(count - len(found), LEAST_SPAN) + 1)
            rows = await run(
                f"SELECT {columns} FROM {self.table(path)} WHERE version BETWEEN {bottom} AND {top}"
            )
            found += sorted(map(_delta_commit, rows), key=lambda commit: -commit.number)
            if not rows and bottom:
                # Either the log ends here, or these commits do not describe themselves.
                ((older,),) = await run(
                    f"SELECT max(version) FROM {self.table(path)} WHERE version <= {top}"
                )
                bottom = 0 if older is None else min(bottom, older + 1)
            top = bottom - 1
        return found[:count]

    async def _latest(self, run: RunSql, path: TablePath) -> int:
        """Return the latest version, or -1 if the log lists nothing."""
        query = f"SELECT max(version) FROM {self.table(path)}"
        latest: int | None = None
        if hint := self._hints.pop(path, None):
            ((latest,),) = await run(f"{query} WHERE version >= {hint}")
        if latest is None:
            ((latest,),) = await run(query)
        self._hints[path] = latest or 0
        return -1 if latest is None else latest


class IcebergHistory:
    """Pages through snapshots by time, as ids are random. An expired one is still a cursor."""

    key_column = "snapshot_id"

    @staticmethod
    def table(path: TablePath) -> str:
        return identifier(*path[:2], f"{path.table}$snapshots")

    async def commits(
        self, run: RunSql, path: TablePath, after: Commit | None, count: int
    ) -> list[Commit]:
        at, older = _milliseconds("committed_at"), "true"
        if after:
            since_epoch = ((after.committed_at or EPOCH) - EPOCH) // timedelta(milliseconds=1)
            older = f"({at}, snapshot_id) < ({since_epoch}, {after.number})"
        rows = await run(
            f"SELECT snapshot_id, {at}, operation, element_at(summary, 'trino_user'),"
            f" {', '.join(f'element_at(summary, {key!r})' for key in ICEBERG_FIELDS)}"
            f" FROM {self.table(path)} WHERE {older} ORDER BY 2 DESC, 1 DESC LIMIT {count}"
        )
        return list(map(_iceberg_commit, rows))

    async def detailed(self, run: RunSql, path: TablePath, count: int) -> list[Commit]:
        return await self.commits(run, path, None, count)

    async def created_at(self, run: RunSql, path: TablePath) -> datetime | None:
        """Return the oldest snapshot's time, unless it has a parent, which has then expired."""
        ((first, parent),) = await run(
            f"SELECT min({_milliseconds('committed_at')}), min_by(parent_id, committed_at)"
            f" FROM {self.table(path)}"
        )
        is_known = first is not None and parent is None
        return EPOCH + timedelta(milliseconds=first) if is_known else None


def _milliseconds(column: str) -> str:
    return f"CAST(round(to_unixtime({identifier(column)}) * 1000) AS bigint)"


def _delta_commit(row: list[Any]) -> Commit:
    return _commit(row, delta_details(row[2], row[4], None) if row[4:] else None)


def _iceberg_commit(row: list[Any]) -> Commit:
    return _commit(row, iceberg_details(row[2], dict(zip(ICEBERG_FIELDS, row[4:], strict=True))))


def _commit(row: list[Any], details: CommitDetails | None) -> Commit:
    number, milliseconds, operation, user_name = row[:4]
    # Trino dates a commit that gives no time at the epoch.
    at = EPOCH + timedelta(milliseconds=milliseconds) if milliseconds else None
    return Commit(number, at, operation, user_name, details)
