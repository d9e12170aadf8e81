"""The part of the graph that an answer shows: its nodes, their edges, and what is left out."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from operator import itemgetter

from lakegraph.lineage.walking.columns import ColumnWalk
from lakegraph.lineage.walking.graph import SIDES, Graph, Step
from lakegraph.lineage.walking.records import DOWN, UP, GraphNode
from lakegraph.lineage.walking.walk import Walk
from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageEdgeKind, Link, strongest
from lakegraph.model.mappings import Crossing, Ends, StoredLink
from lakegraph.store.graph import Vertex


@dataclass
class Subgraph:
    # The nodes, and the jobs that collapsed edges stand for.
    graph_nodes: dict[int, GraphNode]
    hops: dict[int, int]
    is_truncated: bool = False
    at: datetime | None = None
    links: list[Link] = field(default_factory=list)
    # With jobs collapsed: the steps that each link stands for, by its ends and kind.
    collapsed: dict[tuple[int, int, str], list[Crossing]] = field(default_factory=dict)
    more_upstream: set[int] = field(default_factory=set)
    more_downstream: set[int] = field(default_factory=set)
    # With a column: the only mappings to show.
    taken: Mapping[Ends, Collection[StoredLink]] | None = None

    @property
    def vertices(self) -> list[Vertex]:
        return [graph_node.vertex for graph_node in self.graph_nodes.values()]

    def add_edges(self, graph: Graph, shows: Callable[[Link], bool] | None) -> None:
        nodes = self.hops
        is_apart = set(nodes).isdisjoint
        for id_, around in graph.around(nodes, DOWN).items():
            # Most nodes are on the rim, where no edge leads back in.
            if is_apart(around.others) and is_apart(around.jobs):
                if around.others or around.jobs:
                    self.more_downstream.add(id_)
                continue
            links = [k for k in around.links if k[1] in nodes and (shows is None or shows(k))]
            self.links += links
            if len(links) < len(around.links):
                self.more_downstream.add(id_)
        up, entering = graph.around(nodes, UP), Counter(map(itemgetter(1), self.links)).get
        self.more_upstream = {id_ for id_, it in up.items() if len(it.links) > entering(id_, 0)}

    def add_collapsed_edges(self, graph: Graph, shows: Callable[[Step], bool]) -> None:
        around = {
            (step.crossing, step.links[0].kind if step.crossing.job is None else ""): step
            for side in SIDES
            for step in graph.steps(self.hops, side)
            # A root that is a job is a node itself.
            if step.crossing.job not in self.hops
        }
        shown = []
        for step in around.values():
            origin, _, target = step.crossing
            if origin in self.hops and target in self.hops and shows(step):
                shown.append(step)
            else:
                self.more_downstream.add(origin)
                self.more_upstream.add(target)
        self.graph_nodes |= graph.graph_nodes(
            {step.crossing.job for step in shown if step.crossing.job}
        )
        for ends, steps in grouped(shown, self._ends_and_kind).items():
            links = [link for step in steps for link in step.links]
            merged = Link(
                *ends,
                is_current=True,
                sources=sorted({source for link in links for source in link.sources}),
                confidence=strongest(map(_weakest_link, steps)),
                last_seen_at=max(min(link.last_seen_at for link in s.links) for s in steps),
            )
            self.links.append(merged)
            self.collapsed[ends] = [step.crossing for step in steps]

    def _ends_and_kind(self, step: Step) -> tuple[int, int, str]:
        origin, job, target = step.crossing
        if job is None:
            return origin, target, step.links[0].kind
        is_dataset = self.graph_nodes[target].kind is EntityKind.DATASET
        return origin, target, LineageEdgeKind.DERIVES if is_dataset else LineageEdgeKind.FEEDS


def subgraph_of(
    graph: Graph, walk: Walk, ids: Collection[int] | None = None, *, collapses: bool
) -> Subgraph:
    """Those nodes of a walk or else all of them, with the edges that join two of one side."""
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
            graph, lambda s: on_one_side(s.crossing[::2]) if taken is None else s.crossing in taken
        )
    elif taken is not None:
        used = _edges_taken(walk, (c for c in taken if c[0] in hops or c[2] in hops))
        subgraph.add_edges(graph, lambda link: link[:2] in used and on_one_side(link[:2]))
    else:
        subgraph.add_edges(graph, (lambda k: on_one_side(k[:2])) if walk.sides[1:] else None)
    return subgraph


def _edges_taken(walk: Walk, taken: Iterable[Ends]) -> set[tuple[int, int]]:
    used = set()
    for origin, job, target in taken:
        used |= {(origin, target)} if job is None else {(origin, job), (job, target)}
    for side in walk.sides:
        for job, datasets in side.dead_ends.items():
            used |= {(dataset, job) if side.sign > 0 else (job, dataset) for dataset in datasets}
    return used


def _weakest_link(step: Step) -> str:
    return max((link.confidence for link in step.links), key=list[str](Confidence).index)
