"""Builds the graph of a whole workspace, or of one of its sources."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from sqlalchemy import select

from lakegraph.lineage.graphs import GraphService
from lakegraph.lineage.results import Subgraph, display_order, node_key
from lakegraph.lineage.walker import Walker, count_walk, within_budget
from lakegraph.lineage.walking.graph import Graph
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Entity, EntityKind
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import LineageGraph, ProjectRequest, StoredEdge
from lakegraph.store import tables
from lakegraph.store.graph import read_models, read_vertices
from lakegraph.store.graph_cache import UP, GraphNode
from lakegraph.store.tables import entities


class ProjectGraph(NamedTuple):
    graph_nodes: dict[int, GraphNode]
    edges: list[StoredEdge]

    def connected_to(self, visible: Collection[int]) -> set[int]:
        """Return the visible nodes and all that they lead to or from. No other node is shown."""
        ends = [(edge.from_id, edge.to_id) for edge in self.edges]
        back = [(to_id, from_id) for from_id, to_id in ends]
        return {*_distances(visible, ends), *_distances(visible, back)}

    def hops(self, ids: Collection[int]) -> dict[int, int]:
        """Return each node's distance from one with nothing upstream, or 0 in a closed cycle."""
        ends = [(e.from_id, e.to_id) for e in self.edges if e.from_id in ids and e.to_id in ids]
        fed = {to_id for from_id, to_id in ends if to_id != from_id}
        jobs = {id_ for id_ in ids if self.graph_nodes[id_].vertex.is_job}
        found = _distances((id_ for id_ in ids if id_ not in fed), ends, free_from=jobs)
        return {id_: found.get(id_, 0) for id_ in ids}


def read_project_graph(graph: Graph, workspace: str, source: str | None) -> ProjectGraph:
    """Read every node that has an edge, and every model."""
    has_edge = select(tables.edges.c.id).where(tables.edges.c.to_id == entities.c.id).exists()
    in_workspace = (entities.c.workspace == workspace) & (entities.c.kind != EntityKind.DATA_FLOW)
    targets = graph.read(read_vertices, in_workspace & has_edge)
    models = graph.read(read_models, workspace, source) if graph.at is None else {}
    upstream = graph.adjacency([v.id for v in targets if not graph.is_reserved(v)], UP).values()
    edges = [e for each in upstream for e in each.edges if source is None or source in e.sources]
    ids = {end for edge in edges for end in edge[:2]}
    graph_nodes = graph.graph_nodes(ids.union(v.id for v in models if not graph.is_reserved(v)))
    present = [edge for edge in edges if edge[0] in graph_nodes and edge[1] in graph_nodes]
    return ProjectGraph(graph_nodes, present)


def _distances(
    starts: Iterable[int], ends: Iterable[tuple[int, int]], free_from: Collection[int] = ()
) -> Mapping[int, int]:
    onward = grouped_pairs(ends)
    found = dict.fromkeys(starts, 0)
    level, distance = list(found), 0
    while level:
        following = []
        # A job counts with the dataset beyond it, so that one joins the level being read.
        for id_ in level:
            for far in onward.get(id_, ()) if id_ in free_from else ():
                if far not in found:
                    found[far] = distance
                    level.append(far)
        for id_ in level:
            for far in onward.get(id_, ()):
                if far not in found:
                    found[far] = distance + 1
                    following.append(far)
        level, distance = following, distance + 1
    return found


@dataclass(eq=False)
class ProjectService:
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
        def read(graph: Graph) -> ProjectGraph:
            walk = partial(read_project_graph, graph, caller.workspace, request.source)
            return within_budget(caller, self._limits, walk)

        project = await self._walker.read_for_caller(caller, request.as_of, read)
        vertices = [graph_node.vertex for graph_node in project.graph_nodes.values()]
        shown = await self._walker.reveal(caller, vertices)
        choose_nodes = partial(self._choose_nodes, project, shown, request)
        nodes = await self._walker.run_on_thread(caller, choose_nodes)
        add_edges = partial(_with_edges, nodes, request, self._limits)
        subgraph = await self._walker.read_for_caller(caller, request.as_of, add_edges)
        late = [vertex for vertex in subgraph.vertices if vertex.id not in shown]
        shown |= await self._walker.reveal(caller, late)
        return await self._graphs.present(
            caller, subgraph, shown, await self._walker.warnings(caller)
        )

    def _choose_nodes(
        self, project: ProjectGraph, shown: dict[int, Entity | None], request: ProjectRequest
    ) -> Subgraph:
        """Choose the nodes of a project's graph, nearest to its sources first."""
        nodes = project.graph_nodes
        hops = project.hops(project.connected_to([id_ for id_, entity in shown.items() if entity]))

        def sort_key(id_: int) -> tuple[object, ...]:
            key = node_key(self._secret, nodes[id_].vertex, shown[id_])
            return hops[id_], display_order(key, shown[id_])

        ids = [id_ for id_ in hops if not (request.collapse_jobs and nodes[id_].vertex.is_job)]
        kept = {id_: hops[id_] for id_ in sorted(ids, key=sort_key)[: request.max_nodes]}
        return Subgraph({i: nodes[i] for i in kept}, kept, len(kept) < len(ids), request.as_of)


def _with_edges(nodes: Subgraph, request: ProjectRequest, limits: Limits, graph: Graph) -> Subgraph:
    """Return a copy of the subgraph with the edges between its nodes."""
    subgraph = Subgraph(dict(nodes.graph_nodes), nodes.hops, nodes.is_truncated, nodes.at)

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
