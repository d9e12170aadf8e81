"""The graph at one time, for one answer. It may block."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Set
from typing import NamedTuple, TypeVar

from lakegraph.lineage.walking.records import (
    DOWN,
    FAR_END,
    GRAPH_NODES,
    NAMED,
    UP,
    Adjacency,
    GraphNode,
    GraphRecords,
    Pairing,
)
from lakegraph.model.errors import Cancelled
from lakegraph.model.lineage import LineageDirection, Link
from lakegraph.model.mappings import Crossing, Ends, KnownColumns
from lakegraph.model.work import Work
from lakegraph.store.consistent_read import ConsistentRead
from lakegraph.store.graph import Vertex
from lakegraph.store.query_cache import CachedQuery

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

SIDES = (DOWN, UP)


class Step(NamedTuple):
    """From one dataset to the next: one edge, or the two on either side of a job."""

    crossing: Crossing
    links: tuple[Link, ...]


def crossing_of(side: LineageDirection, near: int, job: int | None, far: int) -> Crossing:
    return Crossing(near, job, far) if side is DOWN else Crossing(far, job, near)


class Graph:
    def __init__(self, state: ConsistentRead, records: GraphRecords, work: Work | None) -> None:
        self.read = state.read
        self.at = records.at
        self._records = records
        self._state = state
        self._work = work

    def named(self, urns: Collection[str]) -> Mapping[str, Mapping[str, Vertex]]:
        return self._get(NAMED, urns)

    def is_absent(self, vertex: Vertex) -> bool:
        return self._records.is_reserved(vertex.catalog_name or "", vertex.schema_name or "")

    def graph_nodes(self, ids: Collection[int]) -> dict[int, GraphNode]:
        found = self._get(GRAPH_NODES, ids)
        return {id_: graph_node for id_, graph_node in found.items() if graph_node is not None}

    def around(self, ids: Collection[int], side: LineageDirection) -> Mapping[int, Adjacency]:
        return self._get(self._records.around[side], ids)

    def pairings(self, jobs: Collection[int]) -> Mapping[int, Pairing]:
        return self._get(self._records.pairings, jobs)

    def columns(self, targets: Collection[int]) -> Mapping[int, Mapping[Ends, KnownColumns]]:
        return self._get(self._records.columns, targets)

    def steps(self, ids: Collection[int], side: LineageDirection) -> Iterator[Step]:
        """To each dataset or asset that is one step away. A job alone is no step."""
        nearest, far_end = self.around(ids, side), FAR_END[side]
        jobs = {job for around in nearest.values() for job in around.jobs}
        pairings = self.pairings(jobs)
        onward = {
            job: {far_end(link): link for link in around.links}
            for job, around in self.around(jobs, side).items()
        }
        for near, around in nearest.items():
            for link in around.links:
                if (job := far_end(link)) not in onward:
                    yield Step(crossing_of(side, near, None, job), (link,))
                    continue
                for far in pairings[job].beyond(near, side, onward[job]):
                    yield Step(crossing_of(side, near, job, far), (link, onward[job][far]))

    def _get(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> Mapping[K, V]:
        if self._work and self._work.stopped.is_set():
            raise Cancelled("The request was cancelled.")
        return self._state.records(cached_query, keys)


class VisibleGraph(Graph):
    """The graph without some entities and their edges. It notes the others that it hands out."""

    def __init__(self, graph: Graph, hidden: Set[int]) -> None:
        super().__init__(graph._state, graph._records, graph._work)
        self._hidden = hidden
        self.met: set[int] = set()

    def around(self, ids: Collection[int], side: LineageDirection) -> Mapping[int, Adjacency]:
        hidden, far_end = self._hidden, FAR_END[side]
        found = dict.fromkeys(ids, Adjacency())
        for id_, around in super().around(found.keys() - hidden, side).items():
            found[id_] = shown = Adjacency(
                tuple(link for link in around.links if far_end(link) not in hidden),
                [job for job in around.jobs if job not in hidden],
                [other for other in around.others if other not in hidden],
            )
            self.met.update([id_], shown.jobs, shown.others)
        return found
