"""Finds what is downstream of a table or column."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial

from lakegraph.access.access import Access
from lakegraph.access.columns import visible_columns
from lakegraph.lineage.results import build_nodes, build_subgraph, display_order, node_key
from lakegraph.lineage.trails import Path, trails_to
from lakegraph.lineage.walker import Walker, WalkStart, count_walk, within_budget
from lakegraph.lineage.walking.graph import Graph
from lakegraph.lineage.walking.walk import Bounds, ColumnWalk, Effect, Extent, Walk
from lakegraph.model.caller import Caller
from lakegraph.model.capability import Capability
from lakegraph.model.entities import Traceable
from lakegraph.model.errors import unwrap
from lakegraph.model.impact import (
    Impact,
    ImpactPage,
)
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.paging import Order, PageRequest, SortKey
from lakegraph.store.graph_cache import DOWN

IMPACTS: Order[Impact] = Order(
    "impacts",
    lambda impact: (impact.node.hops, *display_order(impact.node.key, impact.node.entity)),
    (int, int, str, str),
)


@dataclass(eq=False)
class ImpactService:
    _access: Access
    _walker: Walker
    _limits: Limits
    _secret: bytes

    async def impact(
        self, caller: Caller, root: Traceable, arguments: tuple[str | None, PageRequest]
    ) -> ImpactPage:
        column, request = arguments
        await self._access.capabilities.require(caller, root, Capability.LINEAGE)
        after = IMPACTS.start(request, self._limits) or (0,)
        start = await self._walker.start(caller, root, column)
        count_walk(caller, self._limits)
        return await self._walker.retry_on_merge(partial(self._page, caller, start, after, request))

    async def all_downstream(self, caller: Caller, start: WalkStart) -> tuple[list[Impact], bool]:
        """List all that is reached, jobs included, and tell whether the walk was cut short."""
        walk = await self._downstream(caller, start, self._limits.lineage_nodes)
        if walk is None:
            return [], False
        reached = [id_ for id_ in walk.graph_nodes if id_ != walk.root.id]
        impacts = await self._impacts(caller, start, walk, reached)
        return sorted(impacts, key=IMPACTS.key), walk.is_truncated

    async def _page(
        self, caller: Caller, start: WalkStart, after: SortKey, request: PageRequest
    ) -> ImpactPage:
        walk = await self._downstream(caller, start, self._limits.impact_nodes)
        warnings = await self._walker.warnings(caller)
        if walk is None:
            nothing = IMPACTS.page([], request, 0)
            return ImpactPage(**vars(nothing), truncated=False, warnings=warnings)
        (side,) = walk.sides
        jobs = {job for level in side.levels for job in level.jobs}
        affected = side.steps.keys() - jobs - {walk.root.id}
        following = await self._page_ids(caller, walk, affected, after, request.first + 1)
        impacts = await self._impacts(caller, start, walk, following)
        page = IMPACTS.page(impacts, request, len(affected))
        return ImpactPage(**vars(page), truncated=walk.is_truncated, warnings=warnings)

    async def _downstream(self, caller: Caller, start: WalkStart, max_nodes: int) -> Walk | None:
        bounds = Bounds(LineageDirection.DOWNSTREAM, None, max_nodes, self._limits.walk_seconds)

        def walk(graph: Graph) -> Walk | None:
            run = partial(start.walk, graph, caller, bounds, every_pair=False)
            return within_budget(caller, self._limits, run)

        return await self._walker.read_for_caller(caller, None, walk)

    async def _page_ids(
        self, caller: Caller, walk: Walk, affected: Set[int], after: SortKey, count: int
    ) -> list[int]:
        """Return the ids on the page. The engine is asked only about the levels that it touches."""
        following: list[int] = []
        (side,) = walk.sides
        for steps, level in enumerate(side.levels, 1):
            if steps >= int(after[0]) and len(following) < count:
                ids = [i for i in level.sources if i in affected and side.steps[i] == steps]
                vertices = {id_: walk.graph_nodes[id_].vertex for id_ in ids}
                shown = await self._walker.reveal(caller, vertices.values())
                keys = {
                    id_: (steps, *display_order(node_key(self._secret, vertices[id_], e), e))
                    for id_, e in shown.items()
                }
                following += sorted((i for i in ids if keys[i] > after), key=keys.__getitem__)
        return following[:count]

    async def _impacts(
        self, caller: Caller, start: WalkStart, walk: Walk, ids: Sequence[int]
    ) -> list[Impact]:
        (side,) = walk.sides
        trails, on_paths = trails_to(side, ids)
        subgraph = await self._walker.read_for_caller(
            caller, None, lambda graph: build_subgraph(graph, walk, on_paths)
        )
        root = (walk.root.id, start.root)
        shown = await self._walker.reveal(caller, subgraph.vertices, root)
        nodes = build_nodes(subgraph, self._secret, shown)
        reached = _effects(walk, ids)
        hit = {id_: [m for m in reached[id_] if isinstance(m, tuple)] for id_ in ids}
        named = {id_: entity for id_ in ids if hit[id_] and (entity := shown[id_])}
        columns_hit = {entity: hit[id_] for id_, entity in named.items()}
        visible = await visible_columns(self._access, caller, columns_hit)
        certain = _certain(walk, reached)
        impacts = []
        for id_ in ids:
            effects = reached[id_]
            columns = unwrap(visible[named[id_]]) if id_ in named else None
            known = columns.spell_all(hit[id_]) if columns else []
            is_complete = shown[id_] and Extent.UNKNOWN not in effects and (columns or not hit[id_])
            path = Path(trails[id_], nodes)
            all_known = known if start.column and is_complete else None
            impacts.append(
                Impact(nodes[id_], path, all_known, known, id_ in certain, Extent.WHOLE in effects)
            )
        return impacts


def _effects(walk: Walk, ids: Collection[int]) -> Mapping[int, Set[Effect]]:
    """Return how each node is affected. The set is empty for a job."""
    if isinstance(walk, ColumnWalk):
        return {id_: walk.effects[DOWN].get(id_, set()) for id_ in ids}
    return {id_: set() if walk.graph_nodes[id_].vertex.is_job else {Extent.WHOLE} for id_ in ids}


def _certain(walk: Walk, reached: Mapping[int, Set[Effect]]) -> set[int]:
    """Return the nodes that are reached on some path where every hop has column lineage."""
    if not isinstance(walk, ColumnWalk):
        return set(reached)
    certain = {id_ for id_, effects in reached.items() if effects - {Extent.UNKNOWN}}
    if all(reached.values()):
        return certain
    whole = {id_ for id_, effects in walk.effects[DOWN].items() if Extent.WHOLE in effects}
    return certain.union(
        (job for (near, job, _), links in walk.taken.items() if job and (links or near in whole)),
        (job for job, inputs in walk.sides[0].dead_ends.items() if inputs & whole),
    )
