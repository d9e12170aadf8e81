"""Builds the part of the graph that a result shows."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import itemgetter

from lakegraph.lineage.walking.columns import ColumnWalk
from lakegraph.lineage.walking.graph import SIDES, Graph, HopEdges
from lakegraph.lineage.walking.records import DOWN, UP, GraphNode
from lakegraph.lineage.walking.walk import Walk
from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageEdgeKind, StoredEdge, strongest
from lakegraph.model.mappings import ColumnEdge, Hop, HopKey
from lakegraph.store.graph import Vertex


@dataclass
class Subgraph:
    """The nodes and edges of a result, and which nodes have more edges beyond it."""

    # The nodes, and the jobs that collapsed edges stand for.
    graph_nodes: dict[int, GraphNode]
    hops: dict[int, int]
    is_truncated: bool = False
    at: datetime | None = None
    edges: list[StoredEdge] = field(default_factory=list)
    # With jobs collapsed: the hops that each edge stands for, by its ends and kind.
    collapsed: dict[tuple[int, int, str], list[Hop]] = field(default_factory=dict)
    more_upstream: set[int] = field(default_factory=set)
    more_downstream: set[int] = field(default_factory=set)
    # With a column: the only mappings to show.
    taken: Mapping[HopKey, Collection[ColumnEdge]] | None = None

    @property
    def vertices(self) -> list[Vertex]:
        return [graph_node.vertex for graph_node in self.graph_nodes.values()]

    def add_edges(self, graph: Graph, shows: Callable[[StoredEdge], bool] | None) -> None:
        nodes = self.hops
        is_apart = set(nodes).isdisjoint
        for id_, adjacent in graph.adjacency(nodes, DOWN).items():
            # Most nodes are on the boundary, where no edge leads back in.
            if is_apart(adjacent.others) and is_apart(adjacent.jobs):
                if adjacent.others or adjacent.jobs:
                    self.more_downstream.add(id_)
                continue
            edges = [e for e in adjacent.edges if e[1] in nodes and (shows is None or shows(e))]
            self.edges += edges
            if len(edges) < len(adjacent.edges):
                self.more_downstream.add(id_)
        up, entering = graph.adjacency(nodes, UP), Counter(map(itemgetter(1), self.edges)).get
        self.more_upstream = {id_ for id_, it in up.items() if len(it.edges) > entering(id_, 0)}

    def add_collapsed_edges(self, graph: Graph, shows: Callable[[HopEdges], bool]) -> None:
        adjacent = {
            (step.hop, step.edges[0].kind if step.hop.job is None else ""): step
            for side in SIDES
            for step in graph.steps(self.hops, side)
            # A root that is a job is a node itself.
            if step.hop.job not in self.hops
        }
        shown = []
        for step in adjacent.values():
            origin, _, target = step.hop
            if origin in self.hops and target in self.hops and shows(step):
                shown.append(step)
            else:
                self.more_downstream.add(origin)
                self.more_upstream.add(target)
        self.graph_nodes |= graph.graph_nodes({step.hop.job for step in shown if step.hop.job})
        for ends, steps in grouped(shown, self._ends_and_kind).items():
            edges = [edge for step in steps for edge in step.edges]
            merged = StoredEdge(
                *ends,
                is_current=True,
                sources=sorted({source for edge in edges for source in edge.sources}),
                confidence=strongest(map(_weakest_edge, steps)),
                last_seen_at=max(min(edge.last_seen_at for edge in s.edges) for s in steps),
            )
            self.edges.append(merged)
            self.collapsed[ends] = [step.hop for step in steps]

    def _ends_and_kind(self, step: HopEdges) -> tuple[int, int, str]:
        origin, job, target = step.hop
        if job is None:
            return origin, target, step.edges[0].kind
        is_dataset = self.graph_nodes[target].kind is EntityKind.DATASET
        return origin, target, LineageEdgeKind.DERIVES if is_dataset else LineageEdgeKind.FEEDS


def build_subgraph(
    graph: Graph, walk: Walk, ids: Collection[int] | None = None, *, collapses: bool
) -> Subgraph:
    """Build a subgraph from these nodes of a walk, or all, with the edges within one side."""
    hops = walk.hops()
    if ids is not None:
        hops = {id_: hops[id_] for id_ in ids}
    if collapses:
        is_job = {id_ for id_ in hops if walk.graph_nodes[id_].kind is EntityKind.DATA_JOB}
        hops = {id_: n for id_, n in hops.items() if id_ not in is_job or id_ == walk.root.id}
    taken = walk.taken if isinstance(walk, ColumnWalk) else None
    graph_nodes = dict(zip(hops, map(walk.graph_nodes.__getitem__, hops), strict=True))
    subgraph = Subgraph(graph_nodes, hops, walk.is_truncated, graph.at, taken=taken)

    def on_one_side(ends: Sequence[int]) -> bool:
        return any(ends[0] in side.steps and ends[1] in side.steps for side in walk.sides)

    if collapses:
        subgraph.add_collapsed_edges(
            graph, lambda s: on_one_side(s.hop[::2]) if taken is None else s.hop in taken
        )
    elif taken is not None:
        used = _edges_taken(walk, (c for c in taken if c[0] in hops or c[2] in hops))
        subgraph.add_edges(graph, lambda edge: edge[:2] in used and on_one_side(edge[:2]))
    else:
        subgraph.add_edges(graph, (lambda e: on_one_side(e[:2])) if walk.sides[1:] else None)
    return subgraph


def _edges_taken(walk: Walk, taken: Iterable[HopKey]) -> set[tuple[int, int]]:
    used = set()
    for origin, job, target in taken:
        used |= {(origin, target)} if job is None else {(origin, job), (job, target)}
    for side in walk.sides:
        for job, datasets in side.dead_ends.items():
            used |= {(dataset, job) if side.sign > 0 else (job, dataset) for dataset in datasets}
    return used


def _weakest_edge(step: HopEdges) -> str:
    return max((edge.confidence for edge in step.edges), key=list[str](Confidence).index)
