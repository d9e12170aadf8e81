"""Decides who may know of a table or column that is gone, which no engine can list any more."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum, auto
from functools import partial
from itertools import starmap
from typing import Any

from pyroaring import BitMap
from sqlalchemy import Connection, select, union_all

from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.visibility_cache import VisibilityHistory
from lakegraph.connectors.engine import DecidesByName, HidesByPattern
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import SYSTEM_SCHEMAS, Catalog, Column, Readability, Table
from lakegraph.model.paths import TablePath
from lakegraph.store.column_types import among
from lakegraph.store.search_index import Documents
from lakegraph.store.snapshot import RECREATION_TIME, read_catalogs, read_columns
from lakegraph.store.store import Store
from lakegraph.store.tables import columns, dropped_columns, relations, schemas
from lakegraph.store.tree_queries import CONTAINERS, TABLE_IDS
from lakegraph.store.visibility_history import Level
from lakegraph.topology.router import Router


class Absence(Enum):
    """Why a table that a caller may know of is not listed for them."""

    # No sync has yet found it dropped, or found that the caller has lost it.
    UNLISTED = auto()
    JUST_DROPPED = auto()
    DROPPED = auto()


@dataclass(eq=False)
class DroppedVisibility:
    """Checks objects that an engine cannot be asked about, because they are gone or it is down.

    Where the engine's rules go by name, they decide. Elsewhere a caller may know of an object only
    if it was once listed for them. No role widens that.
    """

    _store: Store
    _router: Router
    _history: VisibilityHistory
    _reserved: ReservedSchemas

    async def catalogs(self, caller: Caller, engine_name: str) -> list[Catalog] | None:
        """Find the caller's catalogs in an engine that is down, or return None if unknown."""
        known = (await self._store.cached(CONTAINERS, [None]))[None]
        engine = self._router.engines.get(engine_name)
        served = [c for c in known.catalogs if self._router.serving(caller.workspace, c) is engine]
        if not engine or not served:
            return None
        if isinstance(client := engine.client, DecidesByName):
            would_list = client.would_list_catalog
            return [c for c in served if would_list(caller, c.name_in(engine.name) or "")]
        schemas = [s for catalog in served for s in known.by_catalog.get(catalog.row_id, ())]
        tables = await self._store.cached(TABLE_IDS, [schema.row_id for schema in schemas])
        seen = await self._history.seen(caller, Level.TABLES)
        catalogs = {s.catalog for s in schemas if seen.intersect(tables[s.row_id].ids.bitmap)}
        return list(catalogs) or None

    async def tables(self, caller: Caller, urns: Collection[str]) -> dict[str, Absence]:
        """Find, among tables that are not listed for the caller, those that they may know of."""
        if not urns or not (stored := await self._store.read(_read_listings, urns)):
            return {}
        seen = await self._history.seen(caller, Level.TABLES)

        def is_known(catalog: Catalog, row: Any) -> bool:
            engine = self._router.serving(caller.workspace, catalog)
            if not engine or self._reserved.is_reserved(catalog.name, row.schema):
                return False
            if isinstance(engine.client, DecidesByName):
                path = TablePath(catalog.name_in(engine.name) or "", row.schema, row.name)
                return engine.client.would_list(caller, path, None)
            return row.id in seen

        found = {}
        for urn, listings in grouped(stored, lambda each: each[1].urn).items():
            present = [(catalog, row) for catalog, row in listings if not row.removed_at]
            if not any(starmap(is_known, present or listings)):
                continue
            if present:
                found[urn] = Absence.UNLISTED
            else:
                is_recent = max(row.removed_at for _, row in listings) > _recreation_horizon()
                found[urn] = Absence.JUST_DROPPED if is_recent else Absence.DROPPED
        return found

    async def missing_tables(self, caller: Caller, listed: Documents) -> list[int]:
        """Find the ids of the tables that the caller was listed before, and that may come back."""
        lacking = await self._history.seen(caller, Level.TABLES) - listed
        return await self._store.read(_may_come_back, list(lacking)) if lacking else []

    async def columns(self, caller: Caller, table: Table, dropped: Mapping[int, str]) -> set[int]:
        """Find the ids of those dropped columns that the caller may know of."""
        route = self._router.route(caller.workspace, table.schema.catalog)
        if isinstance(client := route.engine.client, DecidesByName):
            path = route.path(table)
            return {id_ for id_, name in dropped.items() if client.would_list(caller, path, name)}
        seen = await self._history.seen(caller, Level.COLUMNS) if dropped else ()
        return {id_ for id_ in dropped if id_ in seen}

    async def former_columns(
        self, caller: Caller, urns: Collection[str], paths: Collection[Sequence[str]]
    ) -> list[Sequence[str]]:
        """Keep the column paths that the caller may know of, in a table that has had these URNs."""
        rules = [
            partial(engine.client.would_list, caller, TablePath(name, row.schema, row.name))
            for catalog, row in await self._store.read(_read_listings, urns)
            if (engine := self._router.serving(caller.workspace, catalog))
            if isinstance(engine.client, DecidesByName) and (name := catalog.name_in(engine.name))
        ]
        if rules:
            return [path for path in paths if all(rule(part) for rule in rules for part in path)]
        seen = await self._history.seen(caller, Level.COLUMNS)
        stored = await self._store.read(read_all_columns, urns)
        known = {name.lower() for id_, name in stored if id_ in seen}
        return [path for path in paths if path[0].lower() in known]

    def hides_field(self, caller: Caller, table: Table, data_type: str | None) -> bool:
        """Tell whether a column's earlier type may name a field that is hidden from the caller."""
        route = self._router.route(caller.workspace, table.schema.catalog)
        if not isinstance(client := route.engine.client, HidesByPattern):
            return False
        return client.hides_field(caller, route.path(table), data_type or "")

    def needs_history(self, caller: Caller, catalog: Catalog) -> bool:
        """Tell whether only an earlier listing can show that the caller may know of a column."""
        engine = self._router.serving(caller.workspace, catalog)
        return engine is not None and not isinstance(engine.client, DecidesByName)

    async def last_known_columns(self, caller: Caller, table: Table) -> list[Column] | None:
        """Find the columns that a caller is known to see, in a table that cannot be listed now.

        They are for deciding whom to warn, and must never be shown. Returns None if unknown.
        """
        stored = (await self._store.read(read_columns, [table.row_id]))[table.row_id]
        names = {
            id_: f.name for id_, f in stored if not self.hides_field(caller, table, f.data_type)
        }
        known = await self.columns(caller, table, names)
        if not known and self.needs_history(caller, table.schema.catalog):
            return None
        return [Column.of(table, field, None) for id_, field in stored if id_ in known]

    async def opened_tables(self, caller: Caller) -> BitMap:
        """Return the ids of the tables whose columns the change log has listed for the caller."""
        return await self._history.seen(caller, Level.OPENED)

    def record_opened(self, caller: Caller, tables: Documents) -> None:
        self._history.record(caller, Level.OPENED, tables)


def _recreation_horizon() -> datetime:
    return datetime.now(UTC) - RECREATION_TIME


def _read_listings(db: Connection, urns: Collection[str]) -> list[tuple[Catalog, Any]]:
    """Read where each dataset is or was listed, hidden or not."""
    r = relations.c
    query = select(r.id, r.urn, r.name, r.removed_at, schemas.c.name.label("schema"))
    query = query.add_columns(schemas.c.catalog_id).join_from(relations, schemas)
    rows = db.execute(query.where(among(r.urn, urns), r.readability != Readability.FOREIGN))
    catalogs = {catalog.row_id: catalog for catalog in read_catalogs(db, with_removed=True)}
    return [(catalogs[row.catalog_id], row) for row in rows]


def read_all_columns(db: Connection, urns: Collection[str]) -> Sequence[Any]:
    """Read the id and the name of every column that these tables have, or have had."""
    c, d = columns.c, dropped_columns.c
    last = select(c.id, c.name).join(relations).where(among(relations.c.urn, urns))
    return db.execute(union_all(last, select(d.column_id, d.name).where(among(d.urn, urns)))).all()


def _may_come_back(db: Connection, ids: Collection[int]) -> list[int]:
    r = relations.c
    query = select(r.id, schemas.c.name).join_from(relations, schemas).order_by(r.id)
    is_recent = r.removed_at.is_(None) | (r.removed_at > _recreation_horizon())
    rows = db.execute(query.where(among(r.id, ids), is_recent))
    return [id_ for id_, schema in rows if schema.lower() not in SYSTEM_SCHEMAS]
