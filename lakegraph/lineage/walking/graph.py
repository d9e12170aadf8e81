"""Reads the lineage graph as of one time, node by node or a whole project. This may block."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Set
from typing import NamedTuple, TypeVar

from sqlalchemy import select

from lakegraph.lineage.walking.records import (
    DOWN,
    FAR_END,
    GRAPH_NODES,
    UP,
    VERTICES_BY_URN,
    Adjacency,
    GraphNode,
    GraphRecords,
    JobPairing,
)
from lakegraph.model.batches import grouped_pairs
from lakegraph.model.caller import Work
from lakegraph.model.entities import EntityKind
from lakegraph.model.errors import Cancelled
from lakegraph.model.lineage import LineageDirection, StoredEdge
from lakegraph.model.mappings import Hop, HopColumns, HopKey
from lakegraph.store import tables
from lakegraph.store.graph import Vertex, read_models, read_vertices
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import ConsistentRead
from lakegraph.store.tables import entities

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

SIDES = (DOWN, UP)


class HopEdges(NamedTuple):
    """A hop with its edges: one direct edge, or the two on either side of a job."""

    hop: Hop
    edges: tuple[StoredEdge, ...]


def hop_of(side: LineageDirection, near: int, job: int | None, far: int) -> Hop:
    return Hop(near, job, far) if side is DOWN else Hop(far, job, near)


class Graph:
    """Reads nodes, edges and column lineage in batches, from one state of the store."""

    def __init__(self, state: ConsistentRead, records: GraphRecords, work: Work | None) -> None:
        self.read = state.read
        self.at = records.at
        self._records = records
        self._state = state
        self._work = work

    def named(self, urns: Collection[str]) -> Mapping[str, Mapping[str, Vertex]]:
        return self._get(VERTICES_BY_URN, urns)

    def is_reserved(self, vertex: Vertex) -> bool:
        """Check whether a node is in a reserved schema, which lineage leaves out."""
        return self._records.is_reserved(vertex.catalog_name or "", vertex.schema_name or "")

    def graph_nodes(self, ids: Collection[int]) -> dict[int, GraphNode]:
        found = self._get(GRAPH_NODES, ids)
        return {id_: graph_node for id_, graph_node in found.items() if graph_node is not None}

    def adjacency(self, ids: Collection[int], side: LineageDirection) -> Mapping[int, Adjacency]:
        return self._get(self._records.adjacency[side], ids)

    def pairings(self, jobs: Collection[int]) -> Mapping[int, JobPairing]:
        return self._get(self._records.pairings[True], jobs)

    def columns(self, targets: Collection[int]) -> Mapping[int, Mapping[HopKey, HopColumns]]:
        return self._get(self._records.columns[True], targets)

    def steps(self, ids: Collection[int], side: LineageDirection) -> Iterator[HopEdges]:
        """Yield the hops to the nearest datasets and assets. A job alone is no hop."""
        nearest, far_end = self.adjacency(ids, side), FAR_END[side]
        jobs = {job for adjacent in nearest.values() for job in adjacent.jobs}
        pairings = self.pairings(jobs)
        onward = {
            job: {far_end(edge): edge for edge in adjacent.edges}
            for job, adjacent in self.adjacency(jobs, side).items()
        }
        for near, adjacent in nearest.items():
            for edge in adjacent.edges:
                if (job := far_end(edge)) not in onward:
                    yield HopEdges(hop_of(side, near, None, job), (edge,))
                    continue
                for far in pairings[job].beyond(near, side, onward[job]):
                    yield HopEdges(hop_of(side, near, job, far), (edge, onward[job][far]))

    def _get(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> Mapping[K, V]:
        if self._work and self._work.stopped.is_set():
            raise Cancelled("The request was cancelled.")
        return self._state.records(cached_query, keys)


class UnparsedGraph(Graph):
    """The graph without the column lineage that was parsed from some jobs' SQL.

    It records the jobs whose column lineage it returns.
    """

    def __init__(self, graph: Graph, unparsed: Set[int]) -> None:
        super().__init__(graph._state, graph._records, graph._work)
        self._unparsed = unparsed
        self.mapped_jobs: set[int] = set()

    def pairings(self, jobs: Collection[int]) -> Mapping[int, JobPairing]:
        found = super().pairings(jobs)
        self.mapped_jobs.update(job for job, pairing in found.items() if pairing.separates_any)
        if unparsed := self._unparsed & found.keys():
            return {**found, **self._get(self._records.pairings[False], unparsed)}
        return found

    def columns(self, targets: Collection[int]) -> Mapping[int, Mapping[HopKey, HopColumns]]:
        found, unparsed = dict(super().columns(targets)), self._unparsed
        self.mapped_jobs.update(job for into in found.values() for _, job, _ in into if job)
        affected = [id_ for id_, into in found.items() if any(e[1] in unparsed for e in into)]
        for id_, reported in self._get(self._records.columns[False], affected).items():
            found[id_] = {e: known for e, known in found[id_].items() if e[1] not in unparsed} | {
                e: known for e, known in reported.items() if e[1] in unparsed
            }
        return found


class VisibleGraph(UnparsedGraph):
    """A poster's graph without the hidden entities. It records the others that it returns."""

    def __init__(self, graph: Graph, unparsed: Set[int], hidden: Set[int]) -> None:
        super().__init__(graph, unparsed)
        self._hidden = hidden
        self.visited: set[int] = set()

    def adjacency(self, ids: Collection[int], side: LineageDirection) -> Mapping[int, Adjacency]:
        hidden, far_end = self._hidden, FAR_END[side]
        found = dict.fromkeys(ids, Adjacency())
        for id_, adjacent in super().adjacency(found.keys() - hidden, side).items():
            found[id_] = shown = Adjacency(
                tuple(edge for edge in adjacent.edges if far_end(edge) not in hidden),
                [job for job in adjacent.jobs if job not in hidden],
                [other for other in adjacent.others if other not in hidden],
            )
            self.visited.update([id_], shown.jobs, shown.others)
        return found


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
