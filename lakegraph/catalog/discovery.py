"""Matches what an engine listed for a caller with the snapshot, and fills in what that lacks.

The listing alone decides what the caller sees. The service identity is asked only to describe
names in it, since it sees all of their columns; where it cannot, the caller's own view is kept.
Only a catalog's source writes its snapshot, so that all of its bindings share one spelling.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection

from lakegraph.access.dropped import VisibilityHistory
from lakegraph.access.visibility_cache import Visibility
from lakegraph.catalog.containers import save_catalogs, save_schemas
from lakegraph.catalog.describing import Describer
from lakegraph.connectors.engine import CatalogInfo, DecidesByName, RunAs, Service
from lakegraph.model.caller import Caller
from lakegraph.model.entities import SYSTEM_SCHEMAS, Catalog, Field, Readability, Schema, Table
from lakegraph.model.errors import (
    BrokenTable,
    DependencyUnavailable,
    LakegraphError,
    Outcome,
    StoreFull,
    outcome_of,
    split_errors,
)
from lakegraph.model.idset import IdSet
from lakegraph.store.snapshot import StoredColumn, read_catalogs, read_columns, read_schemas
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision, current_revision
from lakegraph.store.tree_queries import TABLE_IDS, TableIds
from lakegraph.store.visibility_history import Level
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Route, Router


class _Match(NamedTuple):
    visibility: Visibility
    # The names that the snapshot lacks, or has otherwise.
    unknown: Collection[str]
    # All that it has there, seen or not.
    among: IdSet
    # By id, the columns that the snapshot has and the listing lacks: hidden, or just dropped.
    unlisted: Mapping[int, Field] = {}

    def without_unknown(self, full: StoreFull | None) -> Visibility:
        """Answer with what the snapshot has, where the disk had no room for the rest."""
        return replace(self.visibility, fault=full) if full and self.unknown else self.visibility


class SnapshotDiscovery:
    def __init__(
        self, store: Store, router: Router, describer: Describer, history: VisibilityHistory
    ) -> None:
        self._history = history
        self._store = store
        self._router = router
        self._describer = describer
        # Many callers meet a new table at once, and one description serves them all.
        self._limiter: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def catalogs(
        self, caller: Caller, engine: ConfiguredEngine, names: Collection[str]
    ) -> Visibility:
        asked = (caller.workspace, engine.name, names)
        match = await self._store.read(_match_catalogs, *asked)
        if match.unknown and engine.has_own_catalogs:
            described = await outcome_of(engine.client.describe_catalogs(Service.IDENTITY))
            connectors = {} if isinstance(described, LakegraphError) else dict(described)
            listed = [CatalogInfo(name, connectors.get(name)) for name in match.unknown]
            try:
                await self._store.write(
                    save_catalogs, engine, listed, self._router.engines, by_service=False
                )
            except StoreFull as full:
                return match.without_unknown(full)
            match = await self._store.read(_match_catalogs, *asked)
        return match.visibility

    async def schemas(self, caller: Caller, catalog: Catalog, names: Collection[str]) -> Visibility:
        route = self._router.route(caller.workspace, catalog)
        match = await self._store.read(_match_schemas, route, catalog, names)
        new = match.unknown
        if not route.is_source and (new := set(new) - SYSTEM_SCHEMAS):
            engine, its_name, _ = self._router.source(catalog)
            listed = await engine.client.list_schemas(Service.IDENTITY, its_name)
            new = [name for name in listed if route.spelt(name) in new]
        if new:
            try:
                await self._store.write(save_schemas, catalog, new, by_service=False)
            except StoreFull as full:
                return match.without_unknown(full)
            match = await self._store.read(_match_schemas, route, catalog, names)
        return match.visibility

    async def tables(
        self, caller: Caller, listed: Mapping[Schema, Collection[str]]
    ) -> Mapping[Schema, Outcome[Visibility]]:
        known = await self._store.cached(TABLE_IDS, [schema.row_id for schema in listed])
        catalog = next(iter(listed)).catalog
        route = self._router.route(caller.workspace, catalog)
        matches = _matched(route, known, listed)
        failed: Mapping[Schema, LakegraphError] = {}
        full = None
        if any(match.unknown for match in matches.values()):
            async with self._limiter[catalog.row_id]:
                matches = await self._store.read(_match_tables, route, listed)
                askers: list[RunAs] = [Service.IDENTITY, *([caller] if route.is_source else [])]
                for who in askers:
                    if wanted := {schema: m.unknown for schema, m in matches.items() if m.unknown}:
                        try:
                            _, failed = split_errors(await self._describer.refresh(who, wanted))
                        except StoreFull as error:
                            full = error
                            break
                        matches = await self._store.read(_match_tables, route, listed)
        self._note(caller, Level.TABLES, matches.values())
        return {**{s: match.without_unknown(full) for s, match in matches.items()}, **failed}

    async def columns(
        self, caller: Caller, listed: Mapping[Table, Sequence[Field]]
    ) -> Mapping[Table, Outcome[Visibility]]:
        route = self._router.route(caller.workspace, next(iter(listed)).schema.catalog)
        matches = await self._store.read(_match_columns, route, listed)
        # A table with no columns is broken, gone or all hidden. Only the service can tell which.
        doubtful = [table for table, match in matches.items() if match.unknown or not listed[table]]
        dropped = await self._with_dropped_columns(caller, route, matches)
        if not doubtful and not dropped:
            self._note(caller, Level.COLUMNS, matches.values())
            return {table: match.visibility for table, match in matches.items()}
        try:
            states = await self._redescribe(Service.IDENTITY, [*{*doubtful, *dropped}])
            matches = await self._store.read(_match_columns, route, listed)
            if route.is_source and (unmatched := [t for t, m in matches.items() if m.unknown]):
                await self._redescribe(caller, unmatched)
                matches = await self._store.read(_match_columns, route, listed)
        except StoreFull as full:
            return {t: m.visibility for t, m in matches.items()} | dict.fromkeys(doubtful, full)
        self._note(caller, Level.COLUMNS, (m for table, m in matches.items() if listed[table]))
        return {
            table: _columns_or_fault(
                route.engine.name, match, states.get(table), is_empty=not listed[table]
            )
            for table, match in matches.items()
        }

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
                # A rule about a nested field can hide the column around it.
                if any(
                    not field.members and client.would_list(caller, route.path(table), field.name)
                    for field in columns.values()
                )
            ]
        seen = await self._history.seen(caller, Level.COLUMNS) if lacking else ()
        return [table for table, columns in lacking.items() if any(id_ in seen for id_ in columns)]

    def _note(self, caller: Caller, level: Level, matches: Iterable[_Match]) -> None:
        self._history.note(caller, level, [(m.visibility.ids, m.among) for m in matches])

    async def _redescribe(
        self, who: RunAs, tables: Sequence[Table]
    ) -> dict[Table, Readability | None]:
        schemas = {table.schema.row_id: table.schema for table in tables}
        wanted: dict[Schema, list[str]] = {schema: [] for schema in schemas.values()}
        for table in tables:
            wanted[schemas[table.schema.row_id]].append(table.name)
        # A search reads the tables whose columns match, hidden ones too. If that marked a table as
        # broken, the next search's warning would tell of the match.
        described, _ = split_errors(await self._describer.refresh(who, wanted, saves_broken=False))
        states = {
            (s.row_id, info.name): info.readability
            for s, infos in described.items()
            for info in infos
        }
        return {table: states.get((table.schema.row_id, table.name)) for table in tables}


def _columns_or_fault(
    engine: str, match: _Match, state: Readability | None, *, is_empty: bool
) -> Outcome[Visibility]:
    if match.unknown:
        return DependencyUnavailable(
            engine, "The table's columns changed while they were being read."
        )
    if not is_empty or state is Readability.READABLE:
        return match.visibility
    return Visibility(match.visibility.ids, match.visibility.revision, BrokenTable(engine))


def _match(
    ids: Mapping[str, int], names: Collection[str], revision: int, among: IdSet | None = None
) -> _Match:
    found = list(filter(None, map(ids.get, names)))
    unknown = [name for name in names if name not in ids] if len(found) < len(names) else []
    return _Match(Visibility(IdSet.of(found), revision), unknown, among or IdSet.of(ids.values()))


def _match_catalogs(db: Connection, workspace: str, engine: str, names: Collection[str]) -> _Match:
    """Being listed counts only where this engine is the workspace's way to the catalog."""
    hosted = {name: catalog for catalog in read_catalogs(db) if (name := catalog.name_in(engine))}
    ids = {
        name: catalog.row_id
        for name, catalog in hosted.items()
        if (binding := catalog.binding_for(workspace)) and binding.engine == engine
    }
    counted = [name for name in names if name in ids or name not in hosted]
    return _match(ids, counted, current_revision(db, Revision.SNAPSHOT))


def _match_schemas(
    db: Connection, route: Route, catalog: Catalog, names: Collection[str]
) -> _Match:
    ids = {schema.name: schema.row_id for schema in read_schemas(db, [catalog])}
    return _match(route.respelt(ids), names, current_revision(db, Revision.SNAPSHOT))


def _match_tables(
    db: Connection, route: Route, listed: Mapping[Schema, Collection[str]]
) -> dict[Schema, _Match]:
    return _matched(route, TABLE_IDS.read(db, {schema.row_id for schema in listed}), listed)


def _matched(
    route: Route, known: Mapping[int, TableIds], listed: Mapping[Schema, Collection[str]]
) -> dict[Schema, _Match]:
    return {
        schema: _match(
            route.respelt((its := known[schema.row_id]).by_name), names, its.revision, its.ids
        )
        for schema, names in listed.items()
    }


def _match_columns(
    db: Connection, route: Route, listed: Mapping[Table, Sequence[Field]]
) -> dict[Table, _Match]:
    stored = read_columns(db, [table.row_id for table in listed])
    revision = current_revision(db, Revision.SNAPSHOT)

    def match(fields: Sequence[Field], known: Sequence[StoredColumn]) -> _Match:
        types = {field.name: field.data_type for field in fields}
        # Another engine may have its own word for a type.
        ids = {
            c.field.name: c.id
            for c in known
            if not route.is_source or types.get(c.field.name) == c.field.data_type
        }
        found = _match(route.respelt(ids), types, revision, IdSet.of(column.id for column in known))
        unlisted = {c.id: c.field for c in known if c.id not in found.visibility.ids}
        return found._replace(unlisted=unlisted)

    return {table: match(fields, stored[table.row_id]) for table, fields in listed.items()}
