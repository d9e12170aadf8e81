"""Builds the graph of a whole workspace, or of one of its sources.

Its nodes are chosen from the workspace's outline, and only those are read.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pyroaring import AbstractBitMap, BitMap

from lakegraph.access.access import Access
from lakegraph.access.outlines import VisibleOutline
from lakegraph.lineage.graphs import GraphService
from lakegraph.lineage.results import Subgraph, restricted_key
from lakegraph.lineage.walker import Walker, count_walk, within_budget
from lakegraph.lineage.walking.graph import Graph
from lakegraph.model.caller import Caller
from lakegraph.model.entities import EntityKind
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import LineageGraph, ProjectRequest
from lakegraph.store.graph_cache import UP
from lakegraph.store.outline import EdgeSet, Links, Outline
from lakegraph.store.search_index import union


class _Choice(NamedTuple):
    """The nodes of a result."""

    hops: dict[int, int]
    is_truncated: bool
    # All of the project's nodes that the caller does not see, chosen or not.
    hidden: AbstractBitMap


@dataclass(eq=False)
class ProjectService:
    _access: Access
    _walker: Walker
    _graphs: GraphService
    _limits: Limits
    _secret: bytes

    async def project(self, caller: Caller, request: ProjectRequest) -> LineageGraph:
        self._graphs.check_max_nodes(request.max_nodes)
        if request.source is not None:
            await self._walker.require_source(caller, request.source)
        count_walk(caller, self._limits)
        return await self._walker.retry_on_merge(partial(self._project, caller, request))

    async def _project(self, caller: Caller, request: ProjectRequest) -> LineageGraph:
        listing, walker = await self._access.documents.listed(caller), self._walker
        # This also brings the views' edges up to date.
        warnings = await walker.warnings(caller)
        is_confined = await self._access.posters.applies_to(caller)
        read_outline, past = partial(self._access.outlines.read, caller, listing), None
        if request.as_of:
            targets = await read_outline(lambda visible: list(visible.outline.edges_into))
            read_past = partial(_read_pairs, targets, request.source)
            past = await walker.read_for_caller(caller, request.as_of, read_past)

        def choose(visible: VisibleOutline) -> _Choice:
            compute = partial(self._choose, visible, request, past, is_confined=is_confined)
            key = (request, visible.ids, is_confined)
            return compute() if request.as_of else visible.outline.remembered(key, compute)

        choice = await read_outline(choose)
        if listing.fault:
            # A node that an engine failed on must not look restricted, so this raises for one.
            hidden = await walker.read_for_caller(
                caller, None, lambda graph: graph.graph_nodes(list(choice.hidden))
            )
            await walker.reveal(caller, [node.vertex for node in hidden.values()])

        def read(graph: Graph) -> Subgraph:
            build = partial(_with_edges, choice, request, self._limits, graph)
            return within_budget(caller, self._limits, build)

        subgraph = await walker.read_for_caller(caller, request.as_of, read)
        shown = await walker.reveal(caller, subgraph.vertices)
        return await self._graphs.present(caller, subgraph, shown, warnings)

    def _choose(
        self,
        visible: VisibleOutline,
        request: ProjectRequest,
        past: Collection[tuple[int, int]] | None,
        *,
        is_confined: bool,
    ) -> _Choice:
        """Choose the nodes, nearest to the sources first. `past` has the edges of another time."""
        outline, seen, source = visible.outline, visible.ids.bitmap, request.source
        if past is not None:
            edges, nodes = EdgeSet(p for p in past if all(i in outline.labels for i in p)), BitMap()
        else:
            edges = outline.current if source is None else EdgeSet(_pairs_from(outline, source))
            nodes = BitMap(union(ids for s, ids in outline.models.items() if source in (None, s)))
        hidden = (nodes | edges.ends) - seen
        if is_confined:
            nodes |= edges.down.beyond(seen) | edges.up.beyond(seen)
            nodes &= seen
        else:
            # A hidden node is shown only if it leads to or from one that the caller sees.
            nodes = (nodes | edges.ends) & seen
            nodes |= _reached(hidden, edges.down, edges.up, seen)
            nodes |= _reached(hidden, edges.up, edges.down, seen)
        jobs, hops = outline.kinds[EntityKind.DATA_JOB], dict[int, int]()
        for distance, level in enumerate(_levels(nodes, edges, jobs)):
            ids = level - jobs if request.collapse_jobs else level
            if len(ids) > (room := request.max_nodes - len(hops)):
                first = self._in_display_order(visible, ids)[:room]
                return _Choice(hops | dict.fromkeys(first, distance), True, hidden)
            hops |= dict.fromkeys(ids, distance)
        return _Choice(hops, False, hidden)

    def _in_display_order(self, visible: VisibleOutline, ids: BitMap) -> list[int]:
        labels, workspace = visible.outline.labels, visible.outline.workspace
        seen = ids & visible.ids.bitmap
        return [
            *sorted(seen, key=lambda id_: (labels[id_].qualified_name, labels[id_].urn)),
            *sorted(
                ids - seen,
                key=lambda id_: restricted_key(self._secret, workspace, labels[id_].urn),
            ),
        ]


def _pairs_from(outline: Outline, source: str) -> Iterator[tuple[int, int]]:
    for target, edges in outline.edges_into.items():
        yield from ((e.origin, target) for e in edges if e.is_current and source in e.sources)


def _read_pairs(
    targets: Collection[int], source: str | None, graph: Graph
) -> list[tuple[int, int]]:
    edges = (edge for each in graph.adjacency(targets, UP).values() for edge in each.edges)
    return [edge[:2] for edge in edges if source is None or source in edge.sources]


def _reached(hidden: AbstractBitMap, onward: Links, back: Links, seen: AbstractBitMap) -> BitMap:
    """Find the hidden nodes that a visible one leads to in one direction."""
    reached, frontier = BitMap(), back.beyond(hidden) & seen
    while frontier := (onward.beyond(frontier) & hidden) - reached:
        reached |= frontier
    return reached


def _levels(nodes: BitMap, edges: EdgeSet, jobs: BitMap) -> list[BitMap]:
    """Group nodes by their distance from one with nothing upstream, or 0 in a closed cycle."""
    level = nodes - edges.down.beyond(nodes)
    for id_ in nodes & edges.up.loops:
        if all(origin == id_ or origin not in nodes for origin in edges.up.of(id_)):
            level.add(id_)
    levels, left = [], nodes - level
    while level:
        # A job counts with the dataset beyond it.
        added = level
        while added := edges.down.beyond(added & jobs) & left:
            level, left = level | added, left - added
        levels.append(level)
        level = edges.down.beyond(level - jobs) & left
        left -= level
    return [BitMap.union(left, *levels[:1]), *levels[1:]]


def _with_edges(choice: _Choice, request: ProjectRequest, limits: Limits, graph: Graph) -> Subgraph:
    """Read the chosen nodes, and the edges between them."""
    nodes = graph.graph_nodes(choice.hops)
    hops = {id_: choice.hops[id_] for id_ in nodes}
    subgraph = Subgraph(nodes, hops, choice.is_truncated, request.as_of)

    def shows(origin: int, target: int, *sources: Collection[str]) -> bool:
        is_from_source = request.source is None or all(request.source in each for each in sources)
        return is_from_source and origin in subgraph.hops and target in subgraph.hops

    if request.collapse_jobs:
        subgraph.add_collapsed_edges(
            graph,
            lambda s: shows(s.hop.origin, s.hop.target, *(e.sources for e in s.edges)),
            limits,
        )
    else:
        subgraph.add_edges(graph, lambda edge: shows(edge.from_id, edge.to_id, edge.sources))
    return subgraph
