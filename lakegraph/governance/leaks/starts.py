"""Reads the tables from which a leak can start. Nothing here knows who is asking."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from lakegraph.governance.aliases import possible_aliases
from lakegraph.lineage.views import ViewLineage
from lakegraph.model.lineage import VIEWS_SOURCE
from lakegraph.store.graph import Vertex
from lakegraph.store.graph_cache import cached_vertices
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.snapshot import IS_DATASET
from lakegraph.store.store import Store
from lakegraph.store.tables import edges, entities, relations, untraced_statements
from lakegraph.store.transaction import Revision
from lakegraph.topology.router import Router


class Starts(NamedTuple):
    # The engines' tables that have an edge out of them.
    feeding: Collection[Vertex]
    # The URNs of a table, and of a view that may read it in a way that could not be traced.
    untraced_views: set[tuple[str, str]]
    # The URNs of the tables that several catalogs list.
    shared: set[str]
    # Each table's URN, with those of the tables in other catalogs that it may be.
    aliases: Mapping[str, Collection[str]]


class _FromSnapshot(NamedTuple):
    untraced_views: set[tuple[str, str]]
    shared: set[str]
    aliases: Mapping[str, Collection[str]]

    def weigh(self) -> int:
        return 500 + 400 * (len(self.untraced_views) + len(self.shared) + len(self.aliases))


class StartReader:
    def __init__(self, store: Store, router: Router, views: ViewLineage) -> None:
        self._store = store
        self._router = router
        self._views = views
        self._from_snapshot = CachedQuery(Revision.SNAPSHOT, self._read, _FromSnapshot.weigh)

    async def read(self, workspace: str) -> Starts:
        await self._views.catch_up(workspace)
        ids = await self._store.read(_read_feeding, workspace)
        feeding = (await cached_vertices(self._store, ids)).values()
        found = (await self._store.cached(self._from_snapshot, [workspace]))[workspace]
        return Starts(feeding, *found)

    def _read(self, db: Connection, workspaces: Collection[str]) -> dict[str, _FromSnapshot]:
        urn = relations.c.urn
        shared = set(
            db.scalars(select(urn).where(IS_DATASET).group_by(urn).having(func.count() > 1))
        )
        aliases = possible_aliases(db, self._router)
        return {w: _FromSnapshot(self._untraced_views(db, w), shared, aliases) for w in workspaces}

    def _untraced_views(self, db: Connection, workspace: str) -> set[tuple[str, str]]:
        views = select(untraced_statements.c.part).filter_by(
            workspace=workspace, source=VIEWS_SOURCE
        )
        origins = self._views.origins(db, workspace, set(db.scalars(views)))
        return {(origin, view) for view, each in origins.items() for origin in each.untraced}


def _read_feeding(db: Connection, workspace: str) -> list[int]:
    e = entities.c
    feeds = exists().where(edges.c.from_id == e.id, edges.c.is_current)
    return list(db.scalars(select(e.id).where(e.workspace == workspace, e.is_governed, feeds)))
