"""Answers `lineage` and `impact`."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from lakegraph.access.access import Access
from lakegraph.catalog.syncs import Syncable
from lakegraph.lineage.presenting import display_order, edges_of, in_order, node_key, nodes_of
from lakegraph.lineage.walk import Walk
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Entity, Table, Traceable
from lakegraph.model.errors import BadInput, unwrap
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import (
    Impact,
    ImpactPage,
    LineageDirection,
    LineageGraph,
    LineageNode,
    LineageRequest,
    SourceWarning,
)
from lakegraph.model.paging import Order, PageRequest
from lakegraph.model.sync import SyncState, SyncSubject
from lakegraph.store.graph import Link, vertices_by_any_urn, vertices_by_urn
from lakegraph.store.store import Store
from lakegraph.store.syncs import read_statuses
from lakegraph.store.transaction import Revision, current_revision

OVERDUE_AFTER_INTERVALS = 3

IMPACTS: Order[Impact] = Order(
    "impacts",
    lambda impact: (impact.node.hops, *display_order(impact.node.key, impact.node.entity)),
    (int, int, str, str),
)


class _Walked(NamedTuple):
    walk: Walk
    links: list[Link]
    # Of the snapshot.
    revision: int


class GraphService:
    def __init__(
        self,
        store: Store,
        access: Access,
        limits: Limits,
        secret: bytes,
        syncables: Sequence[Syncable],
    ) -> None:
        self._store = store
        self._access = access
        self._limits = limits
        self._secret = secret
        self._sources = [each for each in syncables if each.subject is SyncSubject.SOURCE]

    async def lineage(
        self, caller: Caller, root: Traceable, request: LineageRequest
    ) -> LineageGraph:
        await self._access.capabilities.require(caller, root, Capability.LINEAGE)
        if request.depth is not None and request.depth < 0:
            raise BadInput("`depth` cannot be negative. Null is unbounded.", ["depth"])
        if request.max_nodes < 1:
            raise BadInput("`maxNodes` must be at least 1.", ["maxNodes"])
        self._limits.check("lineage_nodes", request.max_nodes, "`maxNodes`")
        warnings = await self._warnings(caller)
        # Asking the engine can bring in a new table, which can merge nodes: then walk again.
        for _ in range(2):
            walked = await self._store.read(self._walk, caller, root, request, with_links=True)
            if walked is None:
                return LineageGraph(
                    [LineageNode(root.id, root.kind, root, 0, False, False)], [], False, warnings
                )
            shown = await self._reveal(caller, root, walked.walk, walked.walk.vertices)
            if await self._store.read(current_revision, Revision.SNAPSHOT) == walked.revision:
                break
        assert walked
        nodes = nodes_of(walked.walk, self._secret, shown, walked.links)
        edges = edges_of(walked.walk, nodes, walked.links)
        return LineageGraph(in_order(nodes.values()), edges, walked.walk.is_truncated, warnings)

    async def impact(self, caller: Caller, root: Traceable, request: PageRequest) -> ImpactPage:
        await self._access.capabilities.require(caller, root, Capability.LINEAGE)
        after = IMPACTS.start(request, self._limits) or (0,)
        everything = LineageRequest(LineageDirection.DOWNSTREAM, None, self._limits.impact_nodes)
        walked = await self._store.read(self._walk, caller, root, everything, with_links=False)
        warnings = await self._warnings(caller)
        if walked is None:
            return ImpactPage(
                **vars(IMPACTS.page([], request, 0)), truncated=False, warnings=warnings
            )
        walk, (side,) = walked.walk, walked.walk.sides
        affected = [
            id_ for id_, steps in side.steps.items() if steps and not walk.vertices[id_].is_job
        ]

        # Only the levels that this page touches are put to the engine.
        following: list[int] = []
        for steps, level in grouped(affected, side.steps.__getitem__).items():
            if steps >= int(after[0]) and len(following) <= request.first:
                keys = {
                    id_: (
                        steps,
                        *display_order(node_key(self._secret, walk.vertices[id_], entity), entity),
                    )
                    for id_, entity in (await self._reveal(caller, root, walk, level)).items()
                }
                following += sorted(
                    (id_ for id_ in level if keys[id_] > after), key=keys.__getitem__
                )
        paths = [side.path_to(id_) for id_ in following[: request.first + 1]]
        on_paths = {id_ for path in paths for id_ in path}
        links = await self._store.read(walk.links_around, on_paths)
        nodes = nodes_of(
            walk, self._secret, await self._reveal(caller, root, walk, on_paths), links
        )
        impacts = [Impact(nodes[path[-1]], [nodes[id_] for id_ in path]) for path in paths]
        page = IMPACTS.page(impacts, request, len(affected))
        return ImpactPage(**vars(page), truncated=walk.is_truncated, warnings=warnings)

    def _walk(
        self,
        db: Connection,
        caller: Caller,
        root: Traceable,
        request: LineageRequest,
        *,
        with_links: bool,
    ) -> _Walked | None:
        """None for a table that no source has mentioned."""
        # An entity may have merged since it was looked up. A table's URN is never another's.
        find = vertices_by_urn if isinstance(root, Table) else vertices_by_any_urn
        vertex = find(db, caller.workspace, [root.urn]).get(root.urn)
        if vertex is None:
            return None
        walk = Walk(vertex, request.direction, request.max_nodes, self._access.reserved.holds)
        walk.run(db, request.depth, self._limits.walk_seconds)
        links = walk.links_around(db, walk.vertices) if with_links else []
        return _Walked(walk, links, current_revision(db, Revision.SNAPSHOT))

    async def _reveal(
        self, caller: Caller, root: Traceable, walk: Walk, ids: Collection[int]
    ) -> dict[int, Entity | None]:
        """An outage is an error: a node that cannot be judged must not look restricted."""
        others = [walk.vertices[id_] for id_ in ids if id_ != walk.root.id]
        found = await self._access.graph.reveal(caller, others)
        return {id_: root if id_ == walk.root.id else unwrap(found[id_]) for id_ in ids}

    async def _warnings(self, caller: Caller) -> list[SourceWarning]:
        sources = [source for source in self._sources if source.serves(caller.workspace)]
        if not sources:
            return []
        statuses = await self._store.read(read_statuses, [(s.subject, s.name) for s in sources])
        warnings = []
        for source, status in zip(sources, statuses, strict=True):
            patience = timedelta(seconds=source.interval_seconds * OVERDUE_AFTER_INTERVALS)
            if status.finished_at is None:
                warnings.append(SourceWarning(source.name, "It has not been synced yet."))
            elif status.state is SyncState.FAILED:
                warnings.append(SourceWarning(source.name, "Its last sync failed."))
            elif patience and datetime.now(UTC) - status.finished_at > patience:
                warnings.append(SourceWarning(source.name, "Its sync is overdue."))
        return warnings
