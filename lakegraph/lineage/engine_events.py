"""Stores the events in which an engine reports its queries, and follows their DDL."""

import logging
import time
from collections.abc import Collection, Sequence
from dataclasses import replace

from cachetools import LRUCache
from sqlalchemy import Connection

from lakegraph.identity.known_columns import columns_in_engines
from lakegraph.identity.name_resolver import NameResolver
from lakegraph.lineage.ingest import IngestService
from lakegraph.lineage.views import ViewLineage
from lakegraph.lineage.writing.stored_forms import node_name
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Field
from lakegraph.model.errors import LakegraphError, NotFound, for_operator
from lakegraph.model.paths import TablePath, qualified_name
from lakegraph.runtime.concurrency import Batcher
from lakegraph.snapshot.refresh import TableRefresh
from lakegraph.sources.records import EngineEvent, ReportedName, TableRead
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Router

log = logging.getLogger(__name__)

# An event with nothing else to store shows that events arrive. One is stored this often.
HEARTBEAT_SECONDS = 60
CACHED_READS = 5_000
REFRESHES_PER_BATCH = 100
REFRESH_SECONDS = 30


class EngineEventService:
    def __init__(
        self,
        store: Store,
        router: Router,
        name_resolver: NameResolver,
        ingest: IngestService,
        views: ViewLineage,
        tables: TableRefresh,
    ) -> None:
        self._store = store
        self._router = router
        self._name_resolver = name_resolver
        self._ingest = ingest
        self._views = views
        self._tables = tables
        self._refreshes = Batcher(self._refresh_together, REFRESHES_PER_BATCH)
        self._narrowed: LRUCache[object, Sequence[TableRead]] = LRUCache(CACHED_READS)
        self._next_heartbeat: dict[tuple[str, str], float] = {}

    async def engine_named(self, caller: Caller, kind: str, name: str) -> ConfiguredEngine:
        """Find the engine that a caller posts for, once their role has been checked."""
        self._ingest.authorize(caller)
        await self._store.catch_up()
        engine = self._router.engines.get(name)
        if engine and engine.connector.kind == kind and engine.is_granted_to(caller.workspace):
            return engine
        raise NotFound(
            f"The workspace {caller.workspace} has no {kind} engine called {name[:100]!r}. "
            "The address takes the NAME of [engines.NAME], or of an engine that an admin added."
        )

    async def receive(self, caller: Caller, source: str, event: EngineEvent) -> None:
        """Store an event. Repeats change nothing."""
        query, system = event.query, (caller.workspace, event.query.namespace)
        is_empty = not query.reads and not event.lineage
        if is_empty and time.monotonic() < self._next_heartbeat.get(system, 0):
            return
        reads = await self._with_views_traced(caller.workspace, query.reads)
        await self._ingest.post(caller, source, [replace(query, reads=reads), *event.lineage])
        self._next_heartbeat[system] = time.monotonic() + HEARTBEAT_SECONDS

    async def refresh(self, engine: ConfiguredEngine, paths: Collection[TablePath]) -> bool:
        """Describe some of an engine's tables again. On a failure, the next sync does that."""
        try:
            await self._refreshes.submit((engine, paths))
        except LakegraphError as error:
            log.warning("Tables of %s were not refreshed: %s", engine.name, for_operator(error))
            return False
        return True

    async def current_columns(
        self, engine: ConfiguredEngine, path: TablePath
    ) -> Sequence[Field] | None:
        """Ask the engine for a table's columns. Returns None if it does not tell."""
        if not await self.refresh(engine, [path]):
            return None
        name = node_name(ReportedName(engine.config.addresses[0].namespace, qualified_name(path)))
        return (await self._store.read(columns_in_engines, self._name_resolver, [name])).get(name)

    async def _refresh_together(
        self, wanted: Sequence[tuple[ConfiguredEngine, Collection[TablePath]]]
    ) -> None:
        for engine, group in grouped(wanted, lambda each: each[0]).items():
            in_tree = {
                path._replace(catalog=catalog)
                for _, paths in group
                for path in paths
                if (catalog := self._router.catalog_named(engine, path.catalog))
            }
            await engine.within(REFRESH_SECONDS, self._tables.describe_or_remove(in_tree))

    async def _with_views_traced(
        self, workspace: str, reads: Sequence[TableRead]
    ) -> Sequence[TableRead]:
        """Return one read for each table, with only the columns that the query needs of it.

        For a table behind a view, an engine lists every column that the view's definition uses.
        """
        if all(read.is_direct for read in reads):
            return _merged(reads)
        key = (workspace, self._store.revision(Revision.SNAPSHOT), frozenset(reads))
        if (found := self._narrowed.get(key)) is None:
            self._narrowed[key] = found = await self._store.read(self._narrow, workspace, reads)
        return found

    def _narrow(
        self, db: Connection, workspace: str, reads: Sequence[TableRead]
    ) -> list[TableRead]:
        names = dict(enumerate(node_name(read.name) for read in reads))
        urns = [each.urn for _, each in sorted(self._name_resolver.resolve(db, names).items())]
        paired = list(zip(urns, reads, strict=True))
        used = {urn: read.columns or () for urn, read in paired if read.is_direct}
        unneeded = self._views.unneeded_columns(db, workspace, used)
        return _merged(
            [
                read._replace(columns=read.columns - unneeded[urn])
                if read.columns and not read.is_direct and urn in unneeded
                else read
                for urn, read in paired
            ]
        )


def _merged(reads: Sequence[TableRead]) -> list[TableRead]:
    merged = []
    for name, group in grouped(reads, lambda read: read.name).items():
        lists = [read.columns for read in group]
        columns = None if None in lists else frozenset[str]().union(*filter(None, lists))
        merged.append(TableRead(name, columns, any(read.is_direct for read in group)))
    return merged
