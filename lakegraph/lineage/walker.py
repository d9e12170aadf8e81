"""What every answer about the graph starts with: a walk from an entity that the caller sees."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar, cast

from sqlalchemy import Connection

from lakegraph.access.access import Access
from lakegraph.lineage.sources import Sources
from lakegraph.lineage.views import ViewLineage
from lakegraph.lineage.walking.columns import ColumnWalk
from lakegraph.lineage.walking.graph import Graph, PostersGraph, VisibleGraph
from lakegraph.lineage.walking.records import GraphNode, GraphRecords
from lakegraph.lineage.walking.walk import Bounds, Walk
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Dataset, Entity, ExternalDataset, Table, Traceable
from lakegraph.model.errors import BadInput, LakegraphError, NotFound, StoreFull, input_at, unwrap
from lakegraph.model.lineage import VIEWS_SOURCE, SourceWarning
from lakegraph.model.naming import pick, pick_column
from lakegraph.model.paths import split_name
from lakegraph.model.sync import SyncStatus, SyncSubject
from lakegraph.platforms import column_fold
from lakegraph.runtime.concurrency import ConcurrencyLimiter
from lakegraph.store.consistent_read import from_memory, in_one_transaction
from lakegraph.store.graph import Vertex, vertices_by_any_urn, vertices_by_urn
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.reported_columns import read_reported_columns
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision

T = TypeVar("T")
RETRIES = 2
# So that one caller's walks cannot take all the store's readers.
THREADS_PER_CALLER = 2
_VIEWS_BEHIND = SourceWarning(VIEWS_SOURCE, "The store's disk is full, so new views are missing.")
_CONFINED = SourceWarning(
    "access",
    "You post lineage, so you are shown no restricted node, nor what lies beyond one.",
)
_IN_NO_LINK = ("\0",)


class Start(NamedTuple):
    root: Traceable
    # None follows the whole of it.
    column: tuple[str, ...] | None = None
    # Nothing tells whether the dataset has that column.
    is_unverified: bool = False
    # Lineage has that column and the caller must not learn so: it is followed as a missing one.
    is_withheld: bool = False

    def walk(
        self, graph: Graph, caller: Caller, bounds: Bounds, *, every_pair: bool
    ) -> Walk | None:
        """None for a table that no source has mentioned."""
        vertex = vertices_in(graph, caller.workspace, [self.root]).get(self.root)
        if vertex is None:
            return None
        walk = (
            ColumnWalk(graph, vertex, bounds, _IN_NO_LINK if self.is_withheld else self.column)
            if self.column
            else Walk(graph, vertex, bounds, every_pair=every_pair)
        )
        walk.run()
        return walk


class Walker:
    def __init__(self, store: Store, access: Access, views: ViewLineage, sources: Sources) -> None:
        self._store = store
        self._access = access
        self._views = views
        self._sources = sources
        self._limiter = ConcurrencyLimiter(THREADS_PER_CALLER)
        self._records = GraphRecords(access.reserved.is_reserved)
        self._health = CachedQuery(
            Revision.SOURCES, self._read_health, lambda some: 500 * len(some)
        )

    async def start(
        self, caller: Caller, root: Traceable, column: str | None, at: datetime | None = None
    ) -> Start:
        """A column that is not there is an error: a slip of the hand must not look harmless."""
        if column is None:
            return Start(root)
        if not isinstance(root, Dataset):
            raise BadInput("Only a dataset has a `column` to start from.", ["column"])
        with input_at("column"):
            parts = split_name(column)
        columns = unwrap((await self._access.columns(caller, [root]))[root])
        if found := pick_column(columns, parts) or pick(columns, column):
            return Start(root, found.parts)
        if isinstance(root, ExternalDataset) and (
            at or not await self._store.read(read_reported_columns, [root.row_id])
        ):
            withheld = unwrap((await self._access.external_columns.withheld(caller, [root]))[root])
            # A walk compares dotted paths, and takes a column for all that is inside it.
            first = column_fold(root.platform)(parts[0]).partition(".")[0]
            is_withheld = any(name.partition(".")[0] == first for name in withheld)
            return Start(root, parts, is_unverified=True, is_withheld=is_withheld)
        raise NotFound("The dataset has no such column that you can see.", inputPath=["column"])

    async def read(self, caller: Caller, at: datetime | None, query: Callable[[Graph], T]) -> T:
        await self._views.catch_up(caller.workspace)
        return await self._read(caller, at, query)

    async def _read(self, caller: Caller, at: datetime | None, query: Callable[[Graph], T]) -> T:
        records = self._records if at is None else GraphRecords(self._records.is_reserved, at)
        read = from_memory if at is None else in_one_transaction
        return await self.off_the_loop(
            caller, lambda: read(self._store, lambda now: query(Graph(now, records, caller.work)))
        )

    async def read_to_show(
        self, caller: Caller, at: datetime | None, query: Callable[[Graph], T]
    ) -> T:
        """As `read`, for an answer whose shape the caller is shown, together with `warnings`.

        It goes on when the disk is full, and leaves out what a poster must not see.
        """
        await self._has_every_view(caller)
        if not await self._access.posters.posts(caller):
            return await self._read(caller, at, query)
        is_confined = await self._access.posters.applies_to(caller)
        judged, hidden = set[int](), set[int]()
        judged_jobs, unparsed = set[int](), set[int]()

        def for_poster(graph: Graph) -> tuple[T, set[int], Mapping[int, GraphNode]]:
            if not is_confined:
                return query(whole := PostersGraph(graph, unparsed)), whole.mapped_jobs, {}
            answer = query(visible := VisibleGraph(graph, unparsed, hidden))
            return answer, visible.mapped_jobs, graph.graph_nodes(visible.met - judged)

        # Who is hidden is known only once they are met, so read until no other turns up.
        while True:
            answer, jobs, met = await self._read(caller, at, for_poster)
            shown = await self.reveal(caller, [each.vertex for each in met.values()]) if met else {}
            withheld = await self._access.parsed_jobs.withheld(caller, jobs - judged_jobs)
            if all(shown.values()) and not withheld:
                return answer
            judged.update(shown)
            hidden.update(id_ for id_, entity in shown.items() if entity is None)
            judged_jobs |= jobs
            unparsed |= withheld

    async def off_the_loop(self, caller: Caller, work: Callable[[], T]) -> T:
        async with self._limiter.take(caller):
            running = asyncio.ensure_future(self._store.on_thread(work))
            try:
                return await asyncio.shield(running)
            except asyncio.CancelledError:
                # A thread cannot be cancelled, so the turn is not over.
                await asyncio.gather(running, return_exceptions=True)
                raise

    async def settled(self, answer: Callable[[], Awaitable[T]]) -> T:
        """Nodes can merge meanwhile, as when the engine lists a new table: then answer again."""
        before = self._store.identities()
        for _ in range(RETRIES):
            answered = await answer()
            after = self._store.identities()
            if after == before:
                return answered
            before = after
        return await answer()

    async def warnings(self, caller: Caller) -> list[SourceWarning]:
        (health,) = (await self._store.cached(self._health, [caller.workspace])).values()
        stale = [
            SourceWarning(status.name, reason)
            for interval_seconds, status in health
            if (reason := status.staleness(interval_seconds))
        ]
        behind = [] if await self._has_every_view(caller) else [_VIEWS_BEHIND]
        confined = [_CONFINED] if await self._access.posters.applies_to(caller) else []
        return [*stale, *behind, *confined]

    async def _has_every_view(self, caller: Caller) -> bool:
        """Take in the views that have changed, unless there is no room to."""
        try:
            await self._views.catch_up(caller.workspace)
        except StoreFull:
            return False
        return True

    async def source_names(self, caller: Caller) -> set[str]:
        """Those that are configured or were loaded, with `views`, which is always there."""
        (health,) = (await self._store.cached(self._health, [caller.workspace])).values()
        statuses = (status for _, status in health)
        return {
            VIEWS_SOURCE,
            *(each.name for each in statuses if each.subject is SyncSubject.SOURCE),
        }

    async def require_source(self, caller: Caller, name: str) -> None:
        """A slip in its name must not look like a project with no lineage."""
        if not await self._store.read(self._sources.is_known, caller.workspace, name):
            raise NotFound("This workspace has no source of that name.", inputPath=["source"])

    async def reveal(
        self, caller: Caller, vertices: Collection[Vertex], root: tuple[int, Entity] | None = None
    ) -> dict[int, Entity | None]:
        """An outage is an error: a node that cannot be judged must not look restricted."""
        found = await self._access.graph.reveal(caller, vertices)
        found.update([root] if root else ())
        if any(issubclass(each, LakegraphError) for each in set(map(type, found.values()))):
            raise next(each for each in found.values() if isinstance(each, LakegraphError))
        return cast("dict[int, Entity | None]", found)

    def _read_health(
        self, db: Connection, workspaces: Collection[str]
    ) -> dict[str, list[tuple[float, SyncStatus]]]:
        """Of each thing that lineage comes from: its interval, and its last sync."""
        found = {workspace: self._views.health(db, workspace) for workspace in workspaces}
        for workspace, health in found.items():
            sources = self._sources.with_health(db, workspace)
            health += [(source.interval_seconds, status) for source, status in sources]
        return found


def vertices_in(graph: Graph, workspace: str, entities: Sequence[Entity]) -> dict[Entity, Vertex]:
    named = graph.named([entity.urn for entity in entities])
    found = {e: vertex for e in entities if (vertex := named[e.urn].get(workspace))}
    if merged := [e for e in entities if e not in found and not isinstance(e, Table)]:
        found |= graph.read(find_vertices, workspace, merged)
    return found


def find_vertices(
    db: Connection, workspace: str, entities: Sequence[Entity]
) -> dict[Entity, Vertex]:
    """An entity may have merged since it was looked up. A table's URN is never another's."""
    tables = {entity.urn for entity in entities if isinstance(entity, Table)}
    others = {entity.urn for entity in entities} - tables
    found = vertices_by_urn(db, workspace, tables) if tables else {}
    found |= vertices_by_any_urn(db, workspace, others) if others else {}
    return {entity: found[entity.urn] for entity in entities if entity.urn in found}
