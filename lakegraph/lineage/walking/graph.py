"""Reads the lineage graph as of one time, node by node. This may block."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Set
from functools import partial
from typing import NamedTuple, TypeVar

from lakegraph.lineage.walking.records import GraphRecords, JobPairing
from lakegraph.model.caller import Work
from lakegraph.model.errors import Cancelled
from lakegraph.model.lineage import LineageDirection, StoredEdge
from lakegraph.model.mappings import Hop, HopColumns, HopKey
from lakegraph.store.consistent_read import ConsistentRead, Memo
from lakegraph.store.graph import Vertex
from lakegraph.store.graph_cache import (
    DOWN,
    FAR_END,
    GRAPH_NODES,
    IDS_BY_URN,
    UP,
    Adjacency,
    GraphNode,
    ids_in,
    read_nearby_ids,
)
from lakegraph.store.query_cache import CachedQuery

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

SIDES = (DOWN, UP)
READ_AHEAD_NODES = 300


class HopEdges(NamedTuple):
    """A hop with its edges: one direct edge, or the two on either side of a job."""

    hop: Hop
    edges: tuple[StoredEdge, ...]


class Graph:
    """Reads nodes, edges and column lineage in batches, from one state of the store."""

    def __init__(self, state: ConsistentRead, records: GraphRecords, work: Work | None) -> None:
        self.read = state.read
        self.at = records.at
        self._records = records
        self._state = state
        self._work = work

    def named(self, workspace: str, urns: Collection[str]) -> dict[str, Vertex]:
        """Find a workspace's entities by their current URNs."""
        nodes = self.graph_nodes(ids_in(workspace, self._get(IDS_BY_URN, urns)).values())
        return {node.vertex.urn: node.vertex for node in nodes.values()}

    def read_ahead(self, root: int, hops: Mapping[LineageDirection, int]) -> None:
        """Load a node's surroundings in a few statements, where a walk would send two a hop."""
        nearby = partial(read_nearby_ids, root=root, hops=hops, most=READ_AHEAD_NODES)
        self._state.read_ahead(nearby, GRAPH_NODES, *self._records.adjacency.values())

    def remembered(self, memo: Memo[V], key: Hashable, work: Callable[[], V]) -> V:
        return self._state.remembered(memo, key, work)

    def lacks_edges(self, ids: Collection[int], side: LineageDirection) -> bool:
        return self._state.is_cold(self._records.adjacency[side], ids)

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

    def nearest(self, ids: Collection[int], side: LineageDirection) -> dict[int, set[int]]:
        """Find the datasets and assets one hop from each node. A job alone is no hop."""
        adjacency = self.adjacency(ids, side)
        jobs = {job for adjacent in adjacency.values() for job in adjacent.jobs}
        pairings, onward = self.pairings(jobs), self.adjacency(jobs, side)
        return {
            near: set(adjacent.others).union(
                *(pairings[job].beyond(near, side, onward[job].others) for job in adjacent.jobs)
            )
            for near, adjacent in adjacency.items()
        }

    def current_columns(self, targets: Collection[int]) -> Iterator[tuple[Hop, HopColumns]]:
        """Yield the column lineage into some nodes, of the hops whose edges still hold."""
        adjacency = self.adjacency(targets, UP)
        jobs = {job for adjacent in adjacency.values() for job in adjacent.jobs}
        pairings, inputs = self.pairings(jobs), self.adjacency(jobs, UP)
        for target, known in self.columns(targets).items():
            hops = [Hop(origin, None, target) for origin in adjacency[target].others]
            for job in adjacency[target].jobs:
                origins = pairings[job].beyond(target, UP, inputs[job].others)
                hops += [Hop(origin, job, target) for origin in origins]
            yield from ((hop, known[hop]) for hop in hops if hop in known)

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

    def remembered(self, memo: Memo[V], key: Hashable, work: Callable[[], V]) -> V:
        """Run the work each time, since this graph is one caller's."""
        return work()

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
