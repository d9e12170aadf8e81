"""A walk that carries some columns across each step."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum
from typing import TypeAlias

from lakegraph.identity.spelling import KEEPS_COLUMN_CASE
from lakegraph.lineage.walking.graph import Graph, crossing_of
from lakegraph.lineage.walking.records import DOWN, Around
from lakegraph.lineage.walking.walk import Bounds, Level, Side, Walk
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.mappings import Crossing, KnownColumns, StoredLink
from lakegraph.store.graph import Vertex


class Reach(Enum):
    WHOLE = "The whole dataset, as when a column that filters it changes."
    UNKNOWN = "Any of its columns or none: a step on the way has no column lineage."


# How a dataset is reached. A tuple is a column's path.
Mark: TypeAlias = Reach | tuple[str, ...]


class ColumnWalk(Walk):
    def __init__(self, graph: Graph, root: Vertex, bounds: Bounds, column: tuple[str, ...]) -> None:
        super().__init__(graph, root, bounds, every_pair=False)
        self.marks: dict[LineageDirection, dict[int, set[Mark]]] = {
            side.direction: {root.id: {column}} for side in self.sides
        }
        # Each step that carried something, with the mappings that did.
        self.taken: dict[Crossing, list[StoredLink]] = {}
        # What the last step brought that none before it did.
        self._fresh = {side: dict(marks) for side, marks in self.marks.items()}

    def _level(self, side: Side, nearest: Mapping[int, Around]) -> Level:
        direction, level = side.direction, Level({}, {}, {})
        ways: list[tuple[int, int | None, Collection[int]]]
        ways = [(near, None, around.others) for near, around in nearest.items()]
        ways += self._passages(side, nearest, level)
        targets = {far for _, _, ends in ways for far in ends} if direction is DOWN else nearest
        known, marks = self.graph.columns(targets), self.marks[direction]
        loads = {
            near: _Load(self._fresh[direction][near], self.spots[near].vertex, direction)
            for near in nearest
        }
        fresh: dict[int, set[Mark]] = {}
        for near, job, ends in ways:
            load = loads[near]
            for far in ends:
                crossing = crossing_of(direction, near, job, far)
                carried, links = load.across(known[crossing.target].get(crossing))
                if not carried:
                    continue
                self.taken.setdefault(crossing, []).extend(links)
                if job:
                    level.jobs[job] = near
                if far in marks and not (carried := carried - marks[far]):
                    continue
                if far in fresh:
                    fresh[far] |= carried
                    continue
                fresh[far], level.sources[far] = carried, near
                if job:
                    level.through[far] = job
        for far, carried in fresh.items():
            marks[far] = marks[far] | carried if far in marks else carried
        self._fresh[direction] = fresh
        return level


class _Load:
    """What one dataset passes on. Paths are compared as dotted text, since producers do not say
    whether a dot is part of a name.
    """

    def __init__(self, marks: Collection[Mark], near: Vertex, direction: LineageDirection) -> None:
        self._is_downstream = direction is DOWN
        self._reaches: set[Mark] = {mark for mark in marks if type(mark) is Reach}
        self._texts = [".".join(mark) for mark in marks if isinstance(mark, tuple)]
        self._keeps_case = near.platform in KEEPS_COLUMN_CASE

    def across(self, known: KnownColumns | None) -> tuple[set[Mark], Sequence[StoredLink]]:
        carried, links = self._reaches.copy(), list[StoredLink]()
        if self._texts and (known is None or not known.is_complete):
            carried.add(Reach.UNKNOWN)
        if self._texts and known:
            index = known.index(by_target=not self._is_downstream, keeps_case=self._keeps_case)
            links = index.overlapping(self._texts)
            for link in links:
                carried.add((link.to or Reach.WHOLE) if self._is_downstream else link.column)
        return carried, links
