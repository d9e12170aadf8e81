"""Walks the graph breadth first, following whole datasets or one column."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, TypeAlias

from lakegraph.lineage.walking.graph import SIDES, Graph
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.mappings import ColumnEdge, HopKey, dotted
from lakegraph.platforms import KEEPS_COLUMN_CASE
from lakegraph.store.graph import Vertex
from lakegraph.store.graph_cache import DOWN, Adjacency, GraphNode, graph_node_of

READ_AHEAD_HOPS = 5


class Bounds(NamedTuple):
    """The direction and limits of a walk."""

    direction: LineageDirection
    depth: int | None
    max_nodes: int
    seconds: float
    # The walk goes on only from datasets of these platforms, in lower case.
    platforms: frozenset[str] | None = None
    counts_jobs: bool = True
    # The walk takes no hop from its root to these datasets. It may reach them by way of others.
    cut_off: frozenset[int] = frozenset()


class Level(NamedTuple):
    """The nodes that one step of a walk reaches with something new."""

    # Each dataset or asset, with the one that it is reached from.
    sources: dict[int, int]
    # Those of them that are reached by way of a job, with that job.
    through: dict[int, int]
    # Each job that is passed, with the dataset that it is entered from.
    jobs: dict[int, int]


@dataclass
class Side:
    """What the walk reached in one direction."""

    direction: LineageDirection
    frontier: set[int]
    # The step at which each node was first reached. A job counts with the dataset beyond it.
    steps: dict[int, int]
    levels: list[Level] = field(default_factory=list)
    # Jobs with nothing beyond them, and each dataset that led there.
    dead_ends: dict[int, set[int]] = field(default_factory=dict)

    @property
    def sign(self) -> int:
        return 1 if self.direction is DOWN else -1


class Walk:
    """A walk that follows whole datasets.

    With `every_pair`, each input of a job reaches each of its outputs, as in a drawing.
    """

    def __init__(self, graph: Graph, root: Vertex, bounds: Bounds, *, every_pair: bool) -> None:
        self.graph = graph
        self.root = root
        self.graph_nodes: dict[int, GraphNode] = {root.id: graph_node_of(root)}
        self.sides = [
            Side(side, {root.id}, {root.id: 0})
            for side in SIDES
            if bounds.direction in (side, LineageDirection.BOTH)
        ]
        self.is_truncated = self.ran_out_of_time = False
        self._every_pair = every_pair
        self._bounds = bounds
        self._room = bounds.max_nodes - 1

    def run(self) -> None:
        """Walk. The directions take turns, so that the node budget is not all spent on one."""
        depth, deadline = self._bounds.depth, time.monotonic() + self._bounds.seconds
        step, has_read_ahead = 0, False
        while any(side.frontier for side in self.sides) and step != depth and not self.is_truncated:
            step += 1
            is_early = not has_read_ahead and step <= READ_AHEAD_HOPS
            if is_early and any(
                self.graph.lacks_edges(s.frontier, s.direction) for s in self.sides
            ):
                hops = min(depth or READ_AHEAD_HOPS, READ_AHEAD_HOPS)
                self.graph.read_ahead(self.root.id, {side.direction: hops for side in self.sides})
                has_read_ahead = True
            for side in self.sides:
                if side.frontier:
                    self._advance(side, step)
            if time.monotonic() > deadline and step != depth:
                self.ran_out_of_time = any(side.frontier for side in self.sides)
                self.is_truncated |= self.ran_out_of_time

    def hops(self) -> dict[int, int]:
        """Return each node's distance, negative upstream. In a cycle, the nearer side counts."""
        first, *others = self.sides
        hops = first.steps if first.sign > 0 else {id_: -n for id_, n in first.steps.items()}
        for side in others:
            hops = hops | {id_: -n for id_, n in side.steps.items() if n < hops.get(id_, n + 1)}
        return hops

    def _level(self, side: Side, nearest: Mapping[int, Adjacency]) -> Level:
        """Find the next level. Of several paths to one node, the last by tie-breaker is kept."""
        sources = {far: near for near, adjacent in nearest.items() for far in adjacent.others}
        level = Level(sources, {}, {})
        for near, job, ends in self._job_passages(side, nearest, level):
            level.jobs[job] = near
            for far in ends:
                if far not in sources:
                    sources[far], level.through[far] = near, job
        for known in sources.keys() & side.steps.keys():
            del sources[known]
        return level

    def _job_passages(
        self, side: Side, nearest: Mapping[int, Adjacency], level: Level
    ) -> Iterator[tuple[int, int, Collection[int]]]:
        """Yield each dataset, a job next to it, and the datasets that it reaches beyond."""
        entries = [(near, job) for near, adjacent in nearest.items() for job in adjacent.jobs]
        jobs = {job for _, job in entries}
        beyond = self.graph.adjacency(jobs, side.direction)
        pairings = {} if self._every_pair else self.graph.pairings(jobs)
        for near, job in entries:
            if not (ends := beyond[job].others):
                level.jobs[job] = near
                side.dead_ends.setdefault(job, set()).add(near)
            elif near == self.root.id and self._bounds.cut_off:
                fed = pairings[job].beyond(near, side.direction, ends) if pairings else ends
                if fed := [far for far in fed if far not in self._bounds.cut_off]:
                    yield near, job, fed
            elif pairings and (fed := pairings[job].beyond(near, side.direction, ends)):
                yield near, job, fed
            elif not pairings and job not in level.jobs and job not in side.steps:
                yield near, job, ends

    def _advance(self, side: Side, step: int) -> None:
        graph_nodes, platforms = self.graph_nodes, self._bounds.platforms
        tie_breakers = {id_: graph_nodes[id_].tie_breaker for id_ in side.frontier}
        in_order = sorted(tie_breakers, key=tie_breakers.__getitem__)
        nearest = self.graph.adjacency(in_order, side.direction)
        root, cut_off = self.root.id, self._bounds.cut_off
        if cut_off and root in nearest:
            others = [far for far in nearest[root].others if far not in cut_off]
            nearest = {**nearest, root: nearest[root]._replace(others=others)}
        level = self._level(side, nearest)
        side.levels.append(level)
        reached = level.sources.keys() | level.jobs.keys()
        self._admit(self.graph.graph_nodes(reached.difference(graph_nodes)), level)
        reached -= reached.difference(graph_nodes)
        side.steps.update(dict.fromkeys(reached.difference(side.steps), step))
        onward = reached.difference(level.jobs)
        if platforms is not None:
            onward = {i for i in onward if graph_nodes[i].vertex.platform.lower() in platforms}
        side.frontier = onward

    def _admit(self, new: dict[int, GraphNode], level: Level) -> None:
        free = set() if self._bounds.counts_jobs else new.keys() & level.jobs.keys()
        if len(new) - len(free) > self._room:
            self.is_truncated = True
            # What lies beyond a job comes after every job, so that none is left without a path.
            line = sorted(
                new.keys() - free, key=lambda id_: (id_ in level.through, new[id_].tie_breaker)
            )
            new = {id_: new[id_] for id_ in (*free, *line[: self._room])}
        self._room -= len(new) - len(free)
        self.graph_nodes |= new


class Extent(Enum):
    """How a dataset is affected, where that is not a list of its columns."""

    WHOLE = "The whole dataset, as when a column that filters it changes."
    UNKNOWN = "Any of its columns or none: a hop on the way has no column lineage."


# How a dataset is affected. A tuple is a column's path.
Effect: TypeAlias = Extent | tuple[str, ...]
_EXTENTS = frozenset(Extent)


class ColumnWalk(Walk):
    """A walk that goes only where the root's column leads, and records the columns reached."""

    def __init__(self, graph: Graph, root: Vertex, bounds: Bounds, column: tuple[str, ...]) -> None:
        super().__init__(graph, root, bounds, every_pair=False)
        self.effects: dict[LineageDirection, dict[int, set[Effect]]] = {
            side.direction: {root.id: {column}} for side in self.sides
        }
        # Each hop that carried something, with the mappings that did.
        self.taken: dict[HopKey, Sequence[ColumnEdge]] = {}
        # The effects that the last level was the first to bring.
        self._fresh = {side: dict(effects) for side, effects in self.effects.items()}

    def _level(self, side: Side, nearest: Mapping[int, Adjacency]) -> Level:
        direction, level = side.direction, Level({}, {}, {})
        routes: list[tuple[int, int | None, Collection[int]]]
        routes = [(near, None, adjacent.others) for near, adjacent in nearest.items()]
        routes += self._job_passages(side, nearest, level)
        effects, fresh = self.effects[direction], dict[int, set[Effect]]()
        for near, job, far, carried in self._carry(direction, routes):
            if job:
                level.jobs[job] = near
            if far in effects and not (carried := carried - effects[far]):
                continue
            if far in fresh:
                fresh[far] |= carried
                continue
            fresh[far], level.sources[far] = carried, near
            if job:
                level.through[far] = job
        for far, carried in fresh.items():
            effects[far] = effects[far] | carried if far in effects else carried
        self._fresh[direction] = fresh
        return level

    def _carry(
        self, side: LineageDirection, routes: Sequence[tuple[int, int | None, Collection[int]]]
    ) -> Iterator[tuple[int, int | None, int, set[Effect]]]:
        """Yield each hop that carries something, with what arrives at its far end."""
        is_down, taken = side is DOWN, self.taken
        targets = (ends if is_down else [near] for near, _, ends in routes)
        known = self.graph.columns(set[int]().union(*targets))
        for near, job, ends in routes:
            if not ends:
                continue
            arrived = self._fresh[side][near]
            keeps_case = self.graph_nodes[near].vertex.platform in KEEPS_COLUMN_CASE
            texts = [dotted(effect, keeps_case) for effect in arrived if isinstance(effect, tuple)]
            extents = arrived & _EXTENTS
            for far in ends:
                step = (near, job, far) if is_down else (far, job, near)
                columns = known[step[2]].get(step)
                index = columns.index(not is_down, keeps_case) if columns and texts else None
                links = index.overlapping(texts) if index else ()
                carried = extents.copy()
                for link in links:
                    carried.add((link.to or Extent.WHOLE) if is_down else link.column)
                is_unknown = not (columns and columns.is_complete) or (
                    is_down and columns.lacks_filters and not links
                )
                if texts and is_unknown:
                    carried.add(Extent.UNKNOWN)
                if carried:
                    taken[step] = [*taken[step], *links] if step in taken else links
                    yield near, job, far, carried
