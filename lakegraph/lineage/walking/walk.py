"""Walks the graph breadth first, with a few statements for each level, whoever is asking."""

import hashlib
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from lakegraph.lineage.walking.following import NOTHING, WHOLE, EveryEdge, Marks
from lakegraph.lineage.walking.graph import SIDES, Graph, Neighbour, crossing_of
from lakegraph.model.batches import grouped
from lakegraph.model.lineage import LineageDirection
from lakegraph.store.graph import Vertex


class Arrival(NamedTuple):
    """One way to a node, with what it brought that no earlier one did."""

    id: int
    marks: Marks
    # Steps from the root. A job counts with the dataset beyond it.
    step: int
    previous: "Arrival | None" = None

    @property
    def path(self) -> list[int]:
        ids, arrival = [self.id], self
        while arrival.previous:
            arrival = arrival.previous
            ids.append(arrival.id)
        return ids[::-1]


@dataclass
class Side:
    """What the walk reached in one direction."""

    direction: LineageDirection
    frontier: list[Arrival]
    arrivals: dict[int, list[Arrival]] = field(default_factory=dict)
    marks: dict[int, Marks] = field(default_factory=dict)
    # Jobs with nothing beyond them, and each dataset that led there.
    dead_ends: dict[int, set[int]] = field(default_factory=dict)

    @property
    def sign(self) -> int:
        return 1 if self.direction is LineageDirection.DOWNSTREAM else -1


class Bounds(NamedTuple):
    direction: LineageDirection
    depth: int | None
    max_nodes: int
    seconds: float
    # The walk goes on only from datasets of these, in lower case.
    platforms: Collection[str] | None = None
    counts_jobs: bool = True


class Walk:
    def __init__(
        self, root: Vertex, bounds: Bounds, follower: EveryEdge, marks: Marks = WHOLE
    ) -> None:
        self.root = root
        self.follower = follower
        self.vertices = {root.id: root}
        start = Arrival(root.id, marks, 0)
        self.sides = [
            Side(side, [start], {root.id: [start]}, {root.id: marks})
            for side in SIDES
            if bounds.direction in (side, LineageDirection.BOTH)
        ]
        self.is_truncated = False
        self._bounds = bounds
        self._room = bounds.max_nodes - 1

    def run(self, graph: Graph) -> None:
        """The sides take turns, so that a node budget is not all spent on one of them."""
        depth, deadline = self._bounds.depth, time.monotonic() + self._bounds.seconds
        step = 0
        while any(side.frontier for side in self.sides) and step != depth and not self.is_truncated:
            step += 1
            for side in self.sides:
                self._advance(graph, side, step)
            if time.monotonic() > deadline and step != depth:
                self.is_truncated |= any(side.frontier for side in self.sides)

    def hops(self, id_: int) -> int:
        """Negative upstream. A node on both sides, in a cycle, counts on the nearer."""
        return min(
            (side.arrivals[id_][0].step * side.sign for side in self.sides if id_ in side.arrivals),
            key=abs,
        )

    def _advance(self, graph: Graph, side: Side, step: int) -> None:
        starts, side.frontier = grouped(side.frontier, lambda arrival: arrival.id), []
        nearest = self._in_order(graph.neighbours(starts, side.direction))
        entries = grouped((each for each in nearest if each.far.is_job), lambda each: each.far.id)
        beyond = graph.neighbours(entries, side.direction)
        far_ids = {each.far.id for each in (*nearest, *beyond) if not each.far.is_job}
        if not far_ids and not entries:
            return
        is_downstream = side.direction is LineageDirection.DOWNSTREAM
        ends = (starts, far_ids) if is_downstream else (far_ids, starts)
        self.follower.prepare(graph, entries, *ends)

        leading_on = {each.near_id for each in beyond}
        for near_id, _, far in nearest:
            if not far.is_job:
                self._cross(side, starts[near_id], None, far, step)
            elif far.id not in leading_on or self.follower.takes_every_job:
                job = Arrival(far.id, NOTHING, step, starts[near_id][0])
                if self._admit(side, far, job) and far.id not in leading_on:
                    side.dead_ends.setdefault(far.id, set()).add(near_id)
        beyond.sort(key=lambda each: (_lot(each.far.urn), _lot(entries[each.near_id][0].far.urn)))
        for job_id, _, far in beyond:
            for near_id, _, through in entries[job_id]:
                if not self.follower.may_add(side.marks.get(far.id, NOTHING)):
                    break
                self._cross(side, starts[near_id], through, far, step)

    def _cross(
        self, side: Side, starts: Sequence[Arrival], job: Vertex | None, far: Vertex, step: int
    ) -> None:
        near = self.vertices[starts[0].id]
        crossing = crossing_of(side.direction, near.id, job and job.id, far.id)
        for previous in starts:
            carried = self.follower.follow(previous.marks, near, crossing, side.direction)
            if carried and job:
                previous = Arrival(job.id, NOTHING, step, previous)
                if not self._admit(side, job, previous):
                    return
            reached = side.marks.get(far.id, NOTHING)
            arrival = Arrival(far.id, carried - reached, step, previous)
            if arrival.marks and self._admit(side, far, arrival):
                side.marks[far.id] = reached | carried
                platforms = self._bounds.platforms
                if platforms is None or far.platform.lower() in platforms:
                    side.frontier.append(arrival)

    def _admit(self, side: Side, vertex: Vertex, arrival: Arrival) -> bool:
        if vertex.id not in self.vertices and (self._bounds.counts_jobs or not vertex.is_job):
            if self._room <= 0:
                self.is_truncated = True
                return False
            self._room -= 1
        self.vertices[vertex.id] = vertex
        if arrival.marks or vertex.id not in side.arrivals:
            side.arrivals.setdefault(vertex.id, []).append(arrival)
        return True

    def _in_order(self, found: Sequence[Neighbour]) -> list[Neighbour]:
        return sorted(found, key=lambda n: (_lot(n.far.urn), _lot(self.vertices[n.near_id].urn)))


@lru_cache(maxsize=1 << 16)
def _lot(urn: str) -> bytes:
    """Settles ties alike for the same graph. By name, a cut would tell where hidden names sort."""
    return hashlib.blake2b(urn.encode(), digest_size=8).digest()
