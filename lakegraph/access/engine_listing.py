"""Turns what an engine lists for a caller into ids of the snapshot.

Every level takes the same steps: ask the engine as the caller, match the names against the
snapshot, and have `SnapshotWriter` add the new ones. So a new table or column is served before the
next sync. The engine's listing alone decides what the caller sees.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from pyroaring import BitMap

from lakegraph.access.visibility_cache import Visibility, VisibilityHistory
from lakegraph.connectors.engine import DecidesByName, RunAs, Service
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Field, Schema, Table
from lakegraph.model.errors import (
    BrokenTable,
    DependencyUnavailable,
    LakegraphError,
    Outcome,
    StoreFull,
    split_errors,
)
from lakegraph.model.idset import IdSet
from lakegraph.snapshot.versions import list_columns
from lakegraph.snapshot.writer import SnapshotWriter
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision
from lakegraph.store.tree_queries import COLUMNS, CONTAINERS, TABLE_IDS, TableColumns
from lakegraph.store.visibility_history import Level
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Route, Router

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class _Match(NamedTuple):
    """One listing, compared with the snapshot."""

    visibility: Visibility
    # The listed names that the snapshot lacks, or has with another type.
    new_names: Collection[str]
    # The ids of all the children in the snapshot, listed or not.
    stored_ids: IdSet
    # By id, the columns that the snapshot has and the listing lacks: hidden, or just dropped.
    unlisted: Mapping[int, Field] = {}

    def without_new(self, full: StoreFull | None) -> Visibility:
        """Return what the snapshot has, with a fault if the disk had no room for the rest."""
        return replace(self.visibility, fault=full) if full and self.new_names else self.visibility


class EngineLister:
    """Lists the children of a batch of parents, which are in one engine and one catalog."""

    def __init__(
        self, store: Store, router: Router, writer: SnapshotWriter, history: VisibilityHistory
    ) -> None:
        self._store = store
        self._router = router
        self._writer = writer
        self._history = history
        # Many callers find a new table at once, and one description serves them all.
        self._catalog_locks = defaultdict[int, asyncio.Lock](asyncio.Lock)

    async def list_catalogs(
        self, caller: Caller, engine: ConfiguredEngine, _: list[str]
    ) -> Mapping[str, Outcome[Visibility]]:
        names = engine.served(await engine.client.list_catalogs(caller))
        match = await self._match_catalogs(caller.workspace, engine.name, names)
        if match.new_names and engine.has_own_catalogs:
            try:
                await self._writer.add_catalogs(engine, match.new_names)
            except StoreFull as full:
                return {engine.name: match.without_new(full)}
            await self._store.catch_up()
            match = await self._match_catalogs(caller.workspace, engine.name, names)
        return {engine.name: match.visibility}

    async def list_schemas(
        self, caller: Caller, engine: ConfiguredEngine, catalogs: list[Catalog]
    ) -> Mapping[Catalog, Outcome[Visibility]]:
        (catalog,) = catalogs
        route = self._router.route(caller.workspace, catalog)
        names = await engine.client.list_schemas(caller, route.catalog)
        match = await self._match_schemas(route, catalog, names)
        if match.new_names:
            try:
                await self._writer.add_schemas(catalog, route, match.new_names)
            except StoreFull as full:
                return {catalog: match.without_new(full)}
            await self._store.catch_up()
            match = await self._match_schemas(route, catalog, names)
        return {catalog: match.visibility}

    async def list_tables(
        self, caller: Caller, engine: ConfiguredEngine, schemas: list[Schema]
    ) -> Mapping[Schema, Outcome[Visibility]]:
        route = self._router.route(caller.workspace, schemas[0].catalog)
        names = {schema: route.spelt(schema.name) for schema in schemas}
        reply = await engine.client.list_tables(caller, route.catalog, list(names.values()))
        listed, failed = split_errors({schema: reply[name] for schema, name in names.items()})
        matches = await self._match_tables(route, listed)
        full = None
        if any(match.new_names for match in matches.values()):
            async with self._catalog_locks[schemas[0].catalog.row_id]:
                try:
                    failed |= await self._add_tables(caller, route, listed)
                except StoreFull as error:
                    full = error
                await self._store.catch_up()
                matches = await self._match_tables(route, listed)
        self._record(caller, Level.TABLES, matches.values())
        return {**{s: match.without_new(full) for s, match in matches.items()}, **failed}

    async def list_columns(
        self, caller: Caller, engine: ConfiguredEngine, tables: list[Table]
    ) -> Mapping[Table, Outcome[Visibility]]:
        # 1. Ask the engine.
        route = self._router.route(caller.workspace, tables[0].schema.catalog)
        reply = await list_columns(self._store, self._router, route, caller, tables)
        listed, failed = split_errors({table: reply[route.path(table)] for table in tables})
        if not listed:
            return failed
        # 2. Match its listing against the snapshot.
        matches = await self._match_columns(route, listed)
        results: dict[Table, Outcome[Visibility]] = {t: m.visibility for t, m in matches.items()}
        # A table with no columns is broken, gone or all hidden. Only the service can tell which.
        changed = [t for t, match in matches.items() if match.new_names or not listed[t]]
        # 3. Store what has changed, and match again.
        if stale := {*changed, *await self._with_dropped_columns(caller, route, matches)}:
            try:
                readable = await self._writer.refresh_columns(Service.IDENTITY, stale)
                await self._store.catch_up()
                matches = await self._match_columns(route, listed)
                if route.is_source and (rest := [t for t, m in matches.items() if m.new_names]):
                    await self._writer.refresh_columns(caller, rest)
                    await self._store.catch_up()
                    matches = await self._match_columns(route, listed)
            except StoreFull as full:
                results = {table: match.visibility for table, match in matches.items()}
                return results | dict.fromkeys(changed, full) | failed
            for table, match in matches.items():
                is_broken = not listed[table] and table not in readable
                results[table] = _columns_or_error(route.engine.name, match, is_broken=is_broken)
        self._record(caller, Level.COLUMNS, [m for table, m in matches.items() if listed[table]])
        return results | failed

    async def _snapshot(
        self, cached_query: CachedQuery[K, V], keys: Collection[K]
    ) -> tuple[dict[K, V], int]:
        """Return records of the snapshot, and a revision that they are no older than."""
        revision = self._store.revision(Revision.SNAPSHOT)
        return await self._store.cached(cached_query, keys), revision

    async def _match_catalogs(self, workspace: str, engine: str, names: Collection[str]) -> _Match:
        """Match catalogs, counting only those that the workspace reaches through this engine."""
        containers, revision = await self._snapshot(CONTAINERS, [None])
        hosted = {name: c for c in containers[None].catalogs if (name := c.name_in(engine))}
        ids = {
            name: catalog.row_id
            for name, catalog in hosted.items()
            if (serving := self._router.serving(workspace, catalog)) and serving.name == engine
        }
        counted = [name for name in names if name in ids or name not in hosted]
        return _match(ids, counted, revision)

    async def _match_schemas(
        self, route: Route, catalog: Catalog, names: Collection[str]
    ) -> _Match:
        containers, revision = await self._snapshot(CONTAINERS, [None])
        ids = {s.name: s.row_id for s in containers[None].by_catalog.get(catalog.row_id, ())}
        return _match(route.respelt(ids), names, revision)

    async def _match_tables(
        self, route: Route, listed: Mapping[Schema, Collection[str]]
    ) -> dict[Schema, _Match]:
        stored, revision = await self._snapshot(TABLE_IDS, [schema.row_id for schema in listed])
        matches = {}
        for schema, names in listed.items():
            by_name, ids = stored[schema.row_id]
            matches[schema] = _match(route.respelt(by_name), names, revision, ids)
        return matches

    async def _match_columns(
        self, route: Route, listed: Mapping[Table, Sequence[Field]]
    ) -> dict[Table, _Match]:
        stored, revision = await self._snapshot(COLUMNS, [table.row_id for table in listed])
        return {
            t: _match_fields(route, its, stored[t.row_id], revision) for t, its in listed.items()
        }

    async def _add_tables(
        self, caller: Caller, route: Route, listed: Mapping[Schema, Collection[str]]
    ) -> dict[Schema, LakegraphError]:
        """Store the listed tables that are new, and return the schemas for which that failed.

        What the service identity cannot describe is stored as the caller sees it.
        """
        failed: dict[Schema, LakegraphError] = {}
        identities: list[RunAs] = [Service.IDENTITY, *([caller] if route.is_source else [])]
        for who in identities:
            await self._store.catch_up()
            matches = await self._match_tables(route, listed)
            if not (new := {s: match.new_names for s, match in matches.items() if match.new_names}):
                break
            _, failed = split_errors(await self._writer.refresh_tables(who, new))
        return failed

    async def _with_dropped_columns(
        self, caller: Caller, route: Route, matches: Mapping[Table, _Match]
    ) -> list[Table]:
        """Find the tables whose listing lacks a column that the caller was shown, or would be.

        Unless the snapshot learns of the drop, such a column looks like a hidden one.
        """
        lacking = {table: match.unlisted for table, match in matches.items() if match.unlisted}
        if isinstance(client := route.engine.client, DecidesByName):
            return [
                table
                for table, columns in lacking.items()
                # A rule about a nested field can hide the column that contains it.
                if any(
                    not field.members and client.would_list(caller, route.path(table), field.name)
                    for field in columns.values()
                )
            ]
        seen = await self._history.seen(caller, Level.COLUMNS) if lacking else ()
        return [table for table, columns in lacking.items() if any(id_ in seen for id_ in columns)]

    def _record(self, caller: Caller, level: Level, matches: Collection[_Match]) -> None:
        if matches:
            seen = BitMap().union(*(match.visibility.ids.bitmap for match in matches))
            stored = BitMap().union(*(match.stored_ids.bitmap for match in matches))
            self._history.record(caller, level, seen, missed=stored - seen)


def _columns_or_error(engine: str, match: _Match, *, is_broken: bool) -> Outcome[Visibility]:
    if match.new_names:
        message = "The table's columns changed while they were being read."
        return DependencyUnavailable(engine, message)
    return replace(match.visibility, fault=BrokenTable(engine)) if is_broken else match.visibility


def _match(
    ids: Mapping[str, int], names: Collection[str], revision: int, stored: IdSet | None = None
) -> _Match:
    if stored is not None and len(stored) == len(ids) and ids.keys() == set(names):
        return _Match(Visibility(stored, revision), [], stored)
    found = list(filter(None, map(ids.get, names)))
    new = [name for name in names if name not in ids] if len(found) < len(names) else []
    return _Match(Visibility(IdSet.of(found), revision), new, stored or IdSet.of(ids.values()))


def _match_fields(
    route: Route, fields: Sequence[Field], known: TableColumns, revision: int
) -> _Match:
    types = {field.name: field.data_type for field in fields}
    # Another engine may have its own word for a type.
    takes_any_type = not route.is_source
    ids = {
        f.name: id_ for id_, f in known.stored if takes_any_type or types.get(f.name) == f.data_type
    }
    found = _match(route.respelt(ids), types, revision, known.ids)
    listed = found.visibility.ids.bitmap
    return found._replace(unlisted={id_: field for id_, field in known.stored if id_ not in listed})
