"""Reads tables' commit logs for the monitors, and decides who is shown what was found there."""

import asyncio
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.reads import Reads
from lakegraph.connectors.engine import RunAs, Service
from lakegraph.connectors.reading import DetailsReader, Reader, StoredTable
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Table, TableFormat
from lakegraph.model.errors import (
    BrokenTable,
    DependencyUnavailable,
    Forbidden,
    LakegraphError,
    Outcome,
    StatementFailed,
    outcome_of,
)
from lakegraph.model.limits import Limits
from lakegraph.model.paths import TablePath
from lakegraph.model.table_data import Commit
from lakegraph.store.column_types import among
from lakegraph.store.graph import Vertex
from lakegraph.store.snapshot import IS_DATASET, read_catalogs
from lakegraph.store.tables import relations, schemas
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Router

# How many commits are asked for, in turn, until one is reached that was read before.
COUNTS = (20, 200, 1_000)
AT_ONCE = 4
_VERSIONED = (TableFormat.DELTA, TableFormat.ICEBERG)


class CommitLog(NamedTuple):
    """Where a table's commits are read, and as whom."""

    engine: ConfiguredEngine
    reader: DetailsReader
    table: StoredTable
    who: RunAs


class LogReading:
    """One pass's reads of logs. An engine that stops answering is asked no more in that pass."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._room = asyncio.Semaphore(AT_ONCE)
        # By engine: the reads that it has not answered since it last answered one.
        self._failures: dict[str, list[LakegraphError]] = {}

    async def commits_since(
        self, log: CommitLog, known: list[Any] | None
    ) -> tuple[list[Commit], list[Any]]:
        """Read the commits back to a known one. Also returns what to pass as `known` next time."""
        commits = await self._latest(log, COUNTS[0])
        for asked, count in pairwise(COUNTS):
            if len(commits) < asked or any(_key(commit) == known for commit in commits):
                break
            try:
                commits = await self._latest(log, count)
            except DependencyUnavailable:
                # A long log can take an engine too long. Its latest part is better than none.
                break
        return commits, _key(commits[0]) if commits else []

    async def _latest(self, log: CommitLog, count: int) -> list[Commit]:
        async with self._room:
            failures = self._failures.setdefault(log.engine.name, [])
            if len(failures) >= AT_ONCE:
                raise failures[-1].with_traceback(None)
            try:
                reading = log.reader.detailed_commits(log.who, log.table, count)
                commits = await log.engine.within(self._seconds, reading)
            except DependencyUnavailable as error:
                if count == COUNTS[0] and not isinstance(error, BrokenTable | StatementFailed):
                    failures.append(error)
                raise
            failures.clear()
            return commits


class CommitLogs:
    """Monitors read a log as the engine's `quality_user`, or else as the service identity."""

    def __init__(self, router: Router, reads: Reads, limits: Limits) -> None:
        self._router = router
        self._reads = reads
        self._limits = limits

    def reading(self) -> LogReading:
        return LogReading(self._limits.engine_seconds)

    def find(self, db: Connection, vertices: Iterable[Vertex]) -> dict[int, CommitLog | None]:
        """Find the log of each table that its workspace is served. It is None if there is none."""
        tables = [vertex for vertex in vertices if vertex.is_governed]
        r, s = relations.c, schemas.c
        query = select(r.urn, s.catalog_id, s.name, r.name, r.table_format).join(schemas)
        rows = db.execute(query.where(among(r.urn, {v.urn for v in tables}), IS_DATASET)).all()
        catalogs = {catalog.row_id: catalog for catalog in read_catalogs(db)} if rows else {}
        found: dict[int, CommitLog | None] = {}
        for vertex in tables:
            workspace = vertex.workspace
            for _, catalog_id, schema, name, format_ in (r for r in rows if r.urn == vertex.urn):
                catalog = catalogs.get(catalog_id)
                if not (catalog and self._router.serving(workspace, catalog)):
                    continue
                found.setdefault(vertex.id)
                route, bound = (
                    self._router.route(workspace, catalog),
                    catalog.binding_for(workspace),
                )
                engine, reader = route.engine, route.engine.client.reader
                has_log = format_ in _VERSIONED and bound and bound.reads_rows
                if has_log and isinstance(reader, DetailsReader):
                    path = TablePath(route.catalog, route.spelt(schema), route.spelt(name))
                    user = engine.config.options.quality_user
                    who = (
                        Caller(user, workspace, is_impersonated=True) if user else Service.IDENTITY
                    )
                    table = StoredTable(path, TableFormat(format_))
                    found[vertex.id] = CommitLog(engine, reader, table, who)
        return found

    async def are_readable(self, caller: Caller, tables: Sequence[Table]) -> list[Outcome[bool]]:
        """Ask the engine whether the caller may read all that monitors do of each table's log."""

        async def read(reader: Reader, stored: StoredTable) -> bool:
            if stored.table_format not in _VERSIONED or not isinstance(reader, DetailsReader):
                return False
            await reader.detailed_commits(caller, stored, 1)
            return True

        reads = (outcome_of(self._reads.read_table(caller, table, read)) for table in tables)
        return [False if isinstance(it, Forbidden) else it for it in await asyncio.gather(*reads)]


def _key(commit: Commit) -> list[Any]:
    return [commit.version, commit.committed_at and commit.committed_at.timestamp()]
