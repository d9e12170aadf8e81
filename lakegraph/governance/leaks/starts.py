"""Reads the tables from which a leak can start. Nothing here knows who is asking."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, exists, func, select

from lakegraph.governance.aliases import possible_aliases
from lakegraph.lineage.views import ViewLineage
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.lineage import VIEWS_SOURCE, Absence
from lakegraph.store.graph import Vertex, read_neighbours
from lakegraph.store.graph_cache import UP, cached_vertices
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.snapshot import IS_DATASET
from lakegraph.store.store import Store
from lakegraph.store.tables import edges, entities, relations, untraced_statements
from lakegraph.store.transaction import Revision
from lakegraph.topology.router import Router

_E = entities.c
_FEEDS = exists().where(edges.c.from_id == _E.id, edges.c.is_current)


class Starts(NamedTuple):
    # The engines' tables that have an edge out of them.
    feeding: Collection[Vertex]
    # By a dataset's id, the dropped tables that it fed, and whose rows went on into others.
    into_dropped: Mapping[int, Collection[int]]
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
        into_dropped = await self._store.read(_read_into_dropped, workspace)
        feeding = (await cached_vertices(self._store, {*ids, *into_dropped})).values()
        found = (await self._store.cached(self._from_snapshot, [workspace]))[workspace]
        return Starts(feeding, into_dropped, *found)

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
    return list(db.scalars(select(_E.id).where(_E.workspace == workspace, _E.is_governed, _FEEDS)))


def _read_into_dropped(db: Connection, workspace: str) -> dict[int, list[int]]:
    """Dropping a table retires the edges into it, and so cuts the paths through a staging table."""
    query = select(_E.id, _FEEDS).where(_E.workspace == workspace, _E.absence == Absence.DROPPED)
    feeds = dict(db.execute(query).all())
    frontier = {id_ for id_, is_feeding in feeds.items() if is_feeding}
    passed, hops = set(frontier), set[tuple[int, int]]()
    while frontier:
        writers = read_neighbours(db, frontier, UP, with_retired=True)
        inputs = read_neighbours(db, {v.id for _, v in writers if v.is_job}, UP, with_retired=True)
        of_jobs = grouped_pairs((edge.to_id, edge.from_id) for edge, _ in inputs)
        for edge, writer in writers:
            origins = of_jobs.get(writer.id, ()) if writer.is_job else [writer.id]
            hops.update((origin, edge.to_id) for origin in origins)
        frontier = {origin for origin, _ in hops if origin in feeds} - passed
        passed |= frontier
    return grouped_pairs(hops)
