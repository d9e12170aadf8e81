"""Builds the part of the graph that a result shows. A hidden entity becomes a restricted node."""

import hmac
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from itertools import chain
from operator import itemgetter

from lakegraph.lineage.walking.graph import Graph, HopEdges
from lakegraph.lineage.walking.walk import ColumnWalk, Walk
from lakegraph.model.batches import grouped
from lakegraph.model.entities import Entity, EntityKind
from lakegraph.model.limits import Limits
from lakegraph.model.lineage import (
    Confidence,
    LineageDirection,
    LineageEdge,
    LineageEdgeKind,
    LineageGraph,
    LineageNode,
    SourceWarning,
    StoredEdge,
    strongest,
)
from lakegraph.model.mappings import ColumnEdge, EdgeColumnsKey, Hop, HopKey
from lakegraph.store.graph import Vertex
from lakegraph.store.graph_cache import DOWN, UP, GraphNode

_KINDS: dict[str, int] = {kind: at for at, kind in enumerate(sorted(LineageEdgeKind))}

RESTRICTED_PREFIX = "restricted:"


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

    @cached_property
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

    def add_collapsed_edges(
        self, graph: Graph, shows: Callable[[HopEdges], bool], limits: Limits
    ) -> None:
        """Add an edge for the hops between each two nodes. A root that is a job is a node too."""
        nodes = set(self.hops)
        self.more_downstream = _leading_out(graph, nodes, DOWN)
        self.more_upstream = _leading_out(graph, nodes, UP)
        shown = []
        for step in _hops_within(graph, nodes, limits):
            if shows(step):
                shown.append(step)
            else:
                self.more_downstream.add(step.hop.origin)
                self.more_upstream.add(step.hop.target)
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


def _leading_out(graph: Graph, nodes: set[int], side: LineageDirection) -> set[int]:
    """Find the nodes with a hop to a dataset or asset that is not among them."""
    nearest = graph.adjacency(nodes, side)
    jobs = {job for adjacent in nearest.values() for job in adjacent.jobs} - nodes
    pairings = graph.pairings(jobs)
    outside = {job: set(it.others) - nodes for job, it in graph.adjacency(jobs, side).items()}
    return {
        near
        for near, adjacent in nearest.items()
        if not nodes.issuperset(adjacent.others)
        or any(pairings[j].beyond(near, side, outside[j]) for j in adjacent.jobs if j in jobs)
    }


def _hops_within(graph: Graph, nodes: set[int], limits: Limits) -> Iterator[HopEdges]:
    """Yield the hops between nodes.

    A job can have as many as its inputs times its outputs, so they are counted before any is made.
    """
    nearest = graph.adjacency(nodes, DOWN).values()
    jobs = {job for adjacent in nearest for job in adjacent.jobs} - nodes
    pairings = graph.pairings(jobs)
    outputs = {
        job: {edge.to_id: edge for edge in adjacent.edges if edge.to_id in nodes}
        for job, adjacent in graph.adjacency(jobs, DOWN).items()
    }
    passages, count = [], 0
    for edge in chain.from_iterable(adjacent.edges for adjacent in nearest):
        origin, far = edge[:2]
        if far in nodes:
            yield HopEdges(Hop(origin, None, far), (edge,))
        elif far in jobs:
            passages.append((edge, targets := pairings[far].beyond(origin, DOWN, outputs[far])))
            limits.check("objects", count := count + len(targets), "The number of collapsed edges")
    for edge, targets in passages:
        origin, job = edge[:2]
        for target in targets:
            yield HopEdges(Hop(origin, job, target), (edge, outputs[job][target]))


def build_subgraph(graph: Graph, walk: Walk, ids: Collection[int] | None = None) -> Subgraph:
    """Build a subgraph from these nodes of a walk, or all, with the edges within one side."""
    subgraph, on_one_side = _without_edges(graph, walk, ids), partial(_on_one_side, walk)
    if (taken := subgraph.taken) is not None:
        hops = subgraph.hops
        used = _edges_taken(walk, (c for c in taken if c[0] in hops or c[2] in hops))
        subgraph.add_edges(graph, lambda edge: edge[:2] in used and on_one_side(*edge[:2]))
    else:
        subgraph.add_edges(graph, (lambda e: on_one_side(*e[:2])) if walk.sides[1:] else None)
    return subgraph


def build_collapsed_subgraph(graph: Graph, walk: Walk, limits: Limits) -> Subgraph:
    """Build a walk's subgraph with edges in the place of its jobs."""
    nodes, root = walk.graph_nodes, walk.root.id
    ids = [i for i in walk.hops() if nodes[i].kind is not EntityKind.DATA_JOB or i == root]
    subgraph = _without_edges(graph, walk, ids)

    def shows(step: HopEdges) -> bool:
        taken = subgraph.taken
        return _on_one_side(walk, *step.hop[::2]) if taken is None else step.hop in taken

    subgraph.add_collapsed_edges(graph, shows, limits)
    return subgraph


def _without_edges(graph: Graph, walk: Walk, ids: Collection[int] | None) -> Subgraph:
    hops = walk.hops()
    if ids is not None:
        hops = {id_: hops[id_] for id_ in ids}
    taken = walk.taken if isinstance(walk, ColumnWalk) else None
    graph_nodes = dict(zip(hops, map(walk.graph_nodes.__getitem__, hops), strict=True))
    return Subgraph(graph_nodes, hops, walk.is_truncated, graph.at, taken=taken)


def _on_one_side(walk: Walk, origin: int, target: int) -> bool:
    return any(origin in side.steps and target in side.steps for side in walk.sides)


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


def node_key(secret: bytes, vertex: Vertex, entity: Entity | None) -> str:
    """Return a node's key: the entity's id, or a keyed hash if it is hidden."""
    return entity.id if entity else restricted_key(secret, vertex.workspace, vertex.urn)


def restricted_key(secret: bytes, workspace: str, urn: str) -> str:
    digest = hmac.digest(secret, f"{workspace}\0{urn}".encode(), "sha256")
    return RESTRICTED_PREFIX + digest[:16].hex()


def display_order(key: str, entity: Entity | None) -> tuple[int, str, str]:
    """Return a node's sort key. Hidden nodes go last and by key, so as to hide their names."""
    return (0, entity.qualified_name, key) if entity else (1, "", key)


def build_nodes(
    subgraph: Subgraph, secret: bytes, shown: Mapping[int, Entity | None]
) -> dict[int, LineageNode]:
    hops = {
        job: max(subgraph.hops[origin], subgraph.hops[target], key=abs)
        for merged in subgraph.collapsed.values()
        for origin, job, target in merged
        if job
    } | subgraph.hops
    upstream, downstream = subgraph.more_upstream, subgraph.more_downstream
    return {
        id_: LineageNode(
            entity.id if (entity := shown[id_]) else node_key(secret, vertex, None),
            kind,
            entity,
            hops[id_],
            id_ in upstream,
            id_ in downstream,
        )
        for id_, (vertex, kind, _) in subgraph.graph_nodes.items()
    }


def build_graph(
    subgraph: Subgraph, nodes: Mapping[int, LineageNode], warnings: Sequence[SourceWarning]
) -> LineageGraph:
    ids = _in_order(subgraph.hops, nodes)
    count, index_of = len(ids), dict(zip(ids, range(len(ids)), strict=True))
    ordered, details = list(map(nodes.__getitem__, ids)), _Details(subgraph, nodes)
    by_rank = {
        # By its ends and then its kind, as one number: that sorts five times as fast as a tuple.
        ((start := index_of[edge[0]]) * count + (end := index_of[edge[1]])) * len(_KINDS)
        + _KINDS[edge[2]]: LineageEdge(ordered[start].key, ordered[end].key, edge[2], edge, details)
        for edge in subgraph.edges
    }
    in_order = list(map(by_rank.__getitem__, sorted(by_rank)))
    return LineageGraph(ordered, in_order, subgraph.is_truncated, warnings)


def _in_order(ids: Iterable[int], nodes: Mapping[int, LineageNode]) -> list[int]:
    """Sort nodes by hops, with a job on the root's side of its dataset, then in display order."""
    job = EntityKind.DATA_JOB
    ranks: defaultdict[tuple[int, bool, bool], dict[str, int]] = defaultdict(dict)
    for id_ in ids:
        node = nodes[id_]
        rank = ranks[node.hops, (node.kind is job) == (node.hops < 0), node.entity is None]
        # Two nodes are one entity while a merge is under way.
        rank[f"{node.entity.qualified_name if node.entity else ''}\0{node.key}\0{id_}"] = id_
    return [rank[name] for _, rank in sorted(ranks.items()) for name in sorted(rank)]


class _Details:
    """Works out the parts of an edge that few queries select, only when they are selected."""

    def __init__(self, subgraph: Subgraph, nodes: Mapping[int, LineageNode]) -> None:
        self._subgraph = subgraph
        self._nodes = nodes

    def via_jobs(self, edge: StoredEdge) -> list[LineageNode]:
        jobs = {each.job for each in self._subgraph.collapsed.get(edge[:3], ()) if each.job}
        nodes = (self._nodes[job] for job in jobs)
        return sorted(nodes, key=lambda node: display_order(node.key, node.entity))

    def columns_key(self, edge: StoredEdge) -> EdgeColumnsKey | None:
        nodes, target = self._nodes, self._nodes[edge.to_id].entity
        origins = {
            hop: nodes[hop.origin].entity if hop.job is None or nodes[hop.job].entity else None
            for hop in self._subgraph.collapsed.get(edge[:3]) or self._hops_of(edge)
        }
        if target is None or not any(origins.values()):
            return None
        return EdgeColumnsKey(target, origins, self._subgraph.at, self._subgraph.taken)

    def _hops_of(self, edge: StoredEdge) -> Iterable[Hop]:
        """Return the hops whose column lineage an edge carries."""
        job, target = edge[:2]
        if edge.kind is LineageEdgeKind.OUTPUT:
            return (Hop(read.from_id, job, target) for read in self._into.get(job, ()))
        return [] if edge.kind is LineageEdgeKind.INPUT else [Hop(edge.from_id, None, target)]

    @cached_property
    def _into(self) -> Mapping[int, Sequence[StoredEdge]]:
        return grouped(self._subgraph.edges, lambda edge: edge.to_id)
