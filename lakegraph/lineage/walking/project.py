"""Reads the whole graph of a workspace, or of one of its sources."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import select

from lakegraph.lineage.walking.graph import Graph
from lakegraph.lineage.walking.records import UP, GraphNode
from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import StoredEdge
from lakegraph.store import tables
from lakegraph.store.graph import read_models, read_vertices
from lakegraph.store.tables import entities


class ProjectGraph(NamedTuple):
    """All the nodes and edges of a workspace or a source."""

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
    return ProjectGraph(
        graph_nodes, [edge for edge in edges if edge[0] in graph_nodes and edge[1] in graph_nodes]
    )


def _distances(
    starts: Iterable[int], ends: Iterable[tuple[int, int]], free_from: Collection[int] = ()
) -> Mapping[int, int]:
    onward = grouped(ends, lambda pair: pair[0])
    found = dict.fromkeys(starts, 0)
    level, distance = list(found), 0
    while level:
        following = []
        # A job counts with the dataset beyond it, so that one joins the level being read.
        for id_ in level:
            for _, far in onward.get(id_, ()) if id_ in free_from else ():
                if far not in found:
                    found[far] = distance
                    level.append(far)
        for id_ in level:
            for _, far in onward.get(id_, ()):
                if far not in found:
                    found[far] = distance + 1
                    following.append(far)
        level, distance = following, distance + 1
    return found
