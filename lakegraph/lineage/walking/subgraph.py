"""The part of the graph that an answer shows: its nodes, their edges, and what is left out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from lakegraph.lineage.walking.following import Columns
from lakegraph.lineage.walking.graph import SIDES, Graph, Step
from lakegraph.lineage.walking.walk import Walk
from lakegraph.model.batches import grouped
from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageEdgeKind, strongest
from lakegraph.model.mappings import Crossing, StoredLink
from lakegraph.store.graph import Link, Vertex


class Span(NamedTuple):
    """An edge as it is shown."""

    link: Link
    # The steps whose column lineage it carries.
    crossings: Sequence[Crossing]
    via: Sequence[int] = ()


@dataclass
class Subgraph:
    # The nodes, and the jobs that collapsed edges stand for.
    vertices: dict[int, Vertex]
    hops: dict[int, int]
    is_truncated: bool = False
    at: datetime | None = None
    spans: list[Span] = field(default_factory=list)
    more_upstream: set[int] = field(default_factory=set)
    more_downstream: set[int] = field(default_factory=set)
    # With a column: the only mappings to show.
    taken: Mapping[Crossing, Collection[StoredLink]] | None = None

    def add_edges(self, graph: Graph, shows: Callable[[Link], bool]) -> None:
        around = {n.link[:3]: n.link for s in SIDES for n in graph.neighbours(self.hops, s)}
        shown = []
        for link in around.values():
            if not shows(link):
                self._leave_out(link.from_id, link.to_id)
            elif link.from_id in self.hops and link.to_id in self.hops:
                shown.append(link)
        inputs = grouped(shown, lambda link: link.to_id)
        for link in shown:
            self.spans.append(Span(link, _crossings(link, inputs.get(link.from_id, ()))))

    def add_collapsed_edges(self, graph: Graph, shows: Callable[[Step], bool]) -> None:
        around = {
            (step.crossing, step.links[0].kind if step.job is None else ""): step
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
                self._leave_out(origin, target)
        for ends, steps in grouped(shown, self._ends_and_kind).items():
            jobs = {step.job.id: step.job for step in steps if step.job}
            self.vertices |= jobs
            links = [link for step in steps for link in step.links]
            merged = Link(
                *ends,
                is_current=True,
                sources=sorted({source for link in links for source in link.sources}),
                confidence=strongest(map(_weakest_link, steps)),
                last_seen_at=max(min(link.last_seen_at for link in s.links) for s in steps),
            )
            self.spans.append(Span(merged, [step.crossing for step in steps], list(jobs)))

    def _ends_and_kind(self, step: Step) -> tuple[int, int, str]:
        origin, job, target = step.crossing
        if job is None:
            return origin, target, step.links[0].kind
        is_dataset = self.vertices[target].kind == EntityKind.DATASET
        return origin, target, LineageEdgeKind.DERIVES if is_dataset else LineageEdgeKind.FEEDS

    def _leave_out(self, from_id: int, to_id: int) -> None:
        self.more_downstream.add(from_id)
        self.more_upstream.add(to_id)


def subgraph_of(walk: Walk, graph: Graph, ids: Collection[int], *, collapses: bool) -> Subgraph:
    """Those nodes of a walk, with the edges that join two of one side."""
    vertices = {id_: walk.vertices[id_] for id_ in ids}
    if collapses:
        vertices = {id_: v for id_, v in vertices.items() if not v.is_job or v is walk.root}
    taken = walk.follower.taken if isinstance(walk.follower, Columns) else None
    hops = {id_: walk.hops(id_) for id_ in vertices}
    subgraph = Subgraph(vertices, hops, walk.is_truncated, graph.at, taken=taken)

    def on_one_side(origin: int, target: int) -> bool:
        return any(origin in side.arrivals and target in side.arrivals for side in walk.sides)

    if collapses:
        subgraph.add_collapsed_edges(
            graph, lambda s: on_one_side(*s.crossing[::2]) if taken is None else s.crossing in taken
        )
    elif taken is None:
        subgraph.add_edges(graph, lambda link: on_one_side(link.from_id, link.to_id))
    else:
        used = _edges_taken(walk, taken)
        subgraph.add_edges(graph, lambda link: link[:2] in used and on_one_side(*link[:2]))
    return subgraph


def _crossings(link: Link, into_origin: Sequence[Link]) -> list[Crossing]:
    if link.kind == LineageEdgeKind.OUTPUT:
        return [Crossing(read.from_id, link.from_id, link.to_id) for read in into_origin]
    return [] if link.kind == LineageEdgeKind.INPUT else [Crossing(link.from_id, None, link.to_id)]


def _edges_taken(walk: Walk, taken: Collection[Crossing]) -> set[tuple[int, int]]:
    used = set()
    for origin, job, target in taken:
        used |= {(origin, target)} if job is None else {(origin, job), (job, target)}
    for side in walk.sides:
        for job, datasets in side.dead_ends.items():
            used |= {(dataset, job) if side.sign > 0 else (job, dataset) for dataset in datasets}
    return used


def _weakest_link(step: Step) -> str:
    return max((link.confidence for link in step.links), key=list[str](Confidence).index)
