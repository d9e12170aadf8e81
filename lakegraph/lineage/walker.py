"""Runs walks of the lineage graph for a caller, within the limits of the request."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence, Sized
from datetime import datetime
from functools import partial
from typing import NamedTuple, Protocol, TypeVar, cast

from sqlalchemy import Connection

from lakegraph.access.access import Access
from lakegraph.lineage.sources import Sources
from lakegraph.lineage.views import ViewLineage
from lakegraph.lineage.walking.graph import Graph, UnparsedGraph, VisibleGraph
from lakegraph.lineage.walking.records import GraphRecords
from lakegraph.lineage.walking.walk import Bounds, ColumnWalk, Walk
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Dataset, Entity, ExternalDataset, Table, Traceable
from lakegraph.model.errors import BadInput, LakegraphError, NotFound, StoreFull, input_at, unwrap
from lakegraph.model.health import SyncStatus, SyncSubject
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import VIEWS_SOURCE, SourceWarning
from lakegraph.model.naming import pick, pick_column
from lakegraph.model.paths import split_name
from lakegraph.platforms import column_fold
from lakegraph.runtime.concurrency import ConcurrencyLimiter
from lakegraph.store.consistent_read import from_memory, in_one_transaction
from lakegraph.store.graph import Vertex, vertices_by_any_urn, vertices_by_urn
from lakegraph.store.graph_cache import DATASET_IDS, JOB_IDS, GraphNode
from lakegraph.store.half_loaded import read_half_loaded
from lakegraph.store.names import read_reported_columns
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision

T = TypeVar("T")
RETRIES = 2
# So that one caller's walks cannot take all the store's readers.
THREADS_PER_CALLER = 2
_VIEWS_MISSING = SourceWarning(VIEWS_SOURCE, "The store's disk is full, so new views are missing.")
_CONFINED = SourceWarning(
    "access",
    "You post lineage, so you are shown no restricted node, nor what lies beyond one.",
)
_PARTLY_NEW = "Its latest load is not finished, so its lineage is partly old and partly new."
_HALF_LOADED = CachedQuery[str, list[str]](
    Revision.SOURCES,
    lambda db, workspaces: {each: read_half_loaded(db, each) for each in workspaces},
    lambda names: 200 + 100 * len(names),
)
# A column path that matches no link.
_NO_SUCH_COLUMN = ("\0",)


class WalkStart(NamedTuple):
    """Where a walk begins: an entity that the caller sees, or one of its columns."""

    root: Traceable
    # None follows the whole dataset.
    column: tuple[str, ...] | None = None
    # No source gave the dataset's columns, so the column could not be checked.
    is_unverified: bool = False
    # Lineage has that column and the caller must not learn so: it is followed as a missing one.
    is_withheld: bool = False
    # Datasets that no longer use it, so that the walk takes no hop from the root to them.
    adapted: Sequence[Dataset] = ()

    def walk(
        self, graph: Graph, caller: Caller, bounds: Bounds, *, every_pair: bool
    ) -> Walk | None:
        """Walk from here. Returns None for a table that no source has mentioned."""
        vertex = vertices_in(graph, caller.workspace, [self.root]).get(self.root)
        if vertex is None:
            return None
        if self.adapted:
            adapted = vertices_in(graph, caller.workspace, self.adapted).values()
            bounds = bounds._replace(cut_off=frozenset(each.id for each in adapted))
        walk = (
            ColumnWalk(graph, vertex, bounds, _NO_SUCH_COLUMN if self.is_withheld else self.column)
            if self.column
            else Walk(graph, vertex, bounds, every_pair=every_pair)
        )
        walk.run()
        return walk


class Walker:
    """Reads the graph off the event loop, and decides which of its nodes a caller sees."""

    def __init__(self, store: Store, access: Access, views: ViewLineage, sources: Sources) -> None:
        self._store = store
        self._access = access
        self._views = views
        self._sources = sources
        self._limiter = ConcurrencyLimiter(THREADS_PER_CALLER)
        self._records_at = partial(
            GraphRecords, access.reserved.is_reserved, access.graph.adjacency
        )
        self._records = self._records_at()
        store.preloaded[self._records.pairings[True]] = JOB_IDS
        store.preloaded[self._records.columns[True]] = DATASET_IDS
        self._health = CachedQuery(
            Revision.SOURCES, self._read_health, lambda group: 500 * len(group)
        )

    async def start(
        self, caller: Caller, root: Traceable, column: str | None, at: datetime | None = None
    ) -> WalkStart:
        """Resolve a walk's start. An unknown column is an error, so a typo never looks safe."""
        if column is None:
            return WalkStart(root)
        if not isinstance(root, Dataset):
            raise BadInput("Only a dataset has a `column` to start from.", ["column"])
        with input_at("column"):
            parts = split_name(column)
        columns = unwrap((await self._access.columns(caller, [root]))[root])
        if found := pick_column(columns, parts) or pick(columns, column):
            return WalkStart(root, found.parts)
        if isinstance(root, ExternalDataset) and (
            at or not await self._store.read(read_reported_columns, [root.row_id])
        ):
            withheld = unwrap((await self._access.external_columns.withheld(caller, [root]))[root])
            # A walk compares dotted paths, and takes a column for all that is inside it.
            first = column_fold(root.platform)(parts[0]).partition(".")[0]
            is_withheld = any(name.partition(".")[0] == first for name in withheld)
            return WalkStart(root, parts, is_unverified=True, is_withheld=is_withheld)
        raise NotFound("The dataset has no such column that you can see.", inputPath=["column"])

    async def read(self, caller: Caller, at: datetime | None, query: Callable[[Graph], T]) -> T:
        """Run `query` on the whole graph, for a result that the caller is not shown as it is."""
        await self._views.catch_up(caller.workspace)
        return await self._read(caller, at, query)

    async def _read(self, caller: Caller, at: datetime | None, query: Callable[[Graph], T]) -> T:
        records = self._records if at is None else self._records_at(at)
        read = from_memory if at is None else in_one_transaction
        return await self.run_on_thread(
            caller, lambda: read(self._store, lambda now: query(Graph(now, records, caller.work)))
        )

    async def read_for_caller(
        self, caller: Caller, at: datetime | None, query: Callable[[Graph], T]
    ) -> T:
        """Run `query` for a result whose shape the caller is shown, together with `warnings`.

        It goes on when the disk is full, and leaves out what a poster of lineage must not see.
        """
        await self._has_every_view(caller)
        if not await self._access.posters.may_have_posted(caller):
            return await self._read(caller, at, query)
        is_confined = await self._access.posters.applies_to(caller)
        checked, hidden = set[int](), set[int]()
        checked_jobs, unparsed = set[int](), set[int]()

        def for_poster(graph: Graph) -> tuple[T, set[int], Mapping[int, GraphNode]]:
            if not is_confined:
                return query(whole := UnparsedGraph(graph, unparsed)), whole.mapped_jobs, {}
            result = query(visible := VisibleGraph(graph, unparsed, hidden))
            return result, visible.mapped_jobs, graph.graph_nodes(visible.visited - checked)

        # A node is checked only once the query meets it, so repeat until no hidden one turns up.
        while True:
            result, jobs, visited = await self._read(caller, at, for_poster)
            vertices = [node.vertex for node in visited.values()]
            shown = await self.reveal(caller, vertices) if vertices else {}
            withheld = await self._access.parsed_jobs.withheld(caller, jobs - checked_jobs)
            if all(shown.values()) and not withheld:
                return result
            checked.update(shown)
            hidden.update(id_ for id_, entity in shown.items() if entity is None)
            checked_jobs |= jobs
            unparsed |= withheld

    async def run_on_thread(self, caller: Caller, work: Callable[[], T]) -> T:
        async with self._limiter.take(caller):
            running = asyncio.ensure_future(self._store.on_thread(work))
            try:
                return await asyncio.shield(running)
            except asyncio.CancelledError:
                # A thread cannot be cancelled, so the caller's slot stays taken until it ends.
                await asyncio.gather(running, return_exceptions=True)
                raise

    async def retry_on_merge(self, compute: Callable[[], Awaitable[T]]) -> T:
        """Call `compute`, and again if nodes merged meanwhile, as when a new table is listed."""
        before = self._store.identity_version()
        for _ in range(RETRIES):
            result = await compute()
            after = self._store.identity_version()
            if after == before:
                return result
            before = after
        return await compute()

    async def warnings(self, caller: Caller) -> list[SourceWarning]:
        (health,) = (await self._store.cached(self._health, [caller.workspace])).values()
        stale = [
            # A catalog's name may be hidden from this caller. Its sync only brings its views.
            SourceWarning(VIEWS_SOURCE if sync.subject is SyncSubject.CATALOG else sync.name, why)
            for interval_seconds, sync in health
            if (why := sync.staleness(interval_seconds))
        ]
        unfinished = await self._store.cached(_HALF_LOADED, [caller.workspace])
        stale += [SourceWarning(name, _PARTLY_NEW) for name in unfinished[caller.workspace]]
        behind = [] if await self._has_every_view(caller) else [_VIEWS_MISSING]
        confined = [_CONFINED] if await self._access.posters.applies_to(caller) else []
        return [*stale, *behind, *confined]

    async def _has_every_view(self, caller: Caller) -> bool:
        """Catch up with the views that changed. Returns False if the disk is too full for that."""
        try:
            await self._views.catch_up(caller.workspace)
        except StoreFull:
            return False
        return True

    async def source_names(self, caller: Caller) -> set[str]:
        """Return the sources that are configured or were loaded, and `views`."""
        (health,) = (await self._store.cached(self._health, [caller.workspace])).values()
        names = (status.name for _, status in health if status.subject is SyncSubject.SOURCE)
        return {VIEWS_SOURCE, *names}

    async def require_source(self, caller: Caller, name: str) -> None:
        """Raise for an unknown source, so that a typo does not look like an empty project."""
        if not await self._store.read(self._sources.is_known, caller.workspace, name):
            raise NotFound("This workspace has no source of that name.", inputPath=["source"])

    async def reveal(
        self, caller: Caller, vertices: Collection[Vertex], root: tuple[int, Entity] | None = None
    ) -> dict[int, Entity | None]:
        """Return each node's entity, or None if it is hidden.

        An outage raises: a node that cannot be checked must not look restricted.
        """
        found = await self._access.graph.visible_entities(caller, vertices)
        found.update([root] if root else ())
        if any(issubclass(each, LakegraphError) for each in set(map(type, found.values()))):
            raise next(each for each in found.values() if isinstance(each, LakegraphError))
        return cast("dict[int, Entity | None]", found)

    def _read_health(
        self, db: Connection, workspaces: Collection[str]
    ) -> dict[str, list[tuple[float, SyncStatus]]]:
        """Read the sync interval and the last sync of everything that lineage comes from."""
        found = {workspace: self._views.health(db, workspace) for workspace in workspaces}
        for workspace, health in found.items():
            sources = self._sources.with_health(db, workspace)
            health += [(source.interval_seconds, status) for source, status in sources]
        return found


def vertices_in(graph: Graph, workspace: str, entities: Sequence[Entity]) -> dict[Entity, Vertex]:
    named = graph.named(workspace, [entity.urn for entity in entities])
    found = {entity: named[entity.urn] for entity in entities if entity.urn in named}
    if merged := [e for e in entities if e not in found and not isinstance(e, Table)]:
        found |= graph.read(find_vertices, workspace, merged)
    return found


def find_vertices(
    db: Connection, workspace: str, entities: Sequence[Entity]
) -> dict[Entity, Vertex]:
    """Find entities' rows, also after a merge. A table's URN never passes to another entity."""
    tables = {entity.urn for entity in entities if isinstance(entity, Table)}
    others = {entity.urn for entity in entities} - tables
    found = vertices_by_urn(db, workspace, tables) if tables else {}
    found |= vertices_by_any_urn(db, workspace, others) if others else {}
    return {entity: found[entity.urn] for entity in entities if entity.urn in found}


class Walked(Protocol):
    """The result of a walk, whose nodes count against the request's budget."""

    @property
    def graph_nodes(self) -> Sized: ...


W = TypeVar("W", bound=Walked | None)


def count_walk(caller: Caller, limits: Limits) -> None:
    """Count a walk against the request's limit. Lists and aliases can ask for many."""
    if work := caller.work:
        work.walks += 1
        limits.check("walks", work.walks, "The number of walks of the graph")


def within_budget(caller: Caller, limits: Limits, walk: Callable[[], W]) -> W:
    """Run a walk if the request has nodes left. Once begun, it ends only by its bounds."""
    if (work := caller.work) is None:
        return walk()
    limits.check("walked_nodes", work.walked_nodes, "The number of nodes walked")
    walked = walk()
    if walked is not None:
        work.walked_nodes += len(walked.graph_nodes)
    return walked
