"""A walk that carries some columns across each step."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum
from typing import TypeAlias

from lakegraph.lineage.walking.graph import Graph
from lakegraph.lineage.walking.records import DOWN, Adjacency
from lakegraph.lineage.walking.walk import Bounds, Level, Side, Walk
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.mappings import Ends, StoredLink, dotted
from lakegraph.platforms import KEEPS_COLUMN_CASE
from lakegraph.store.graph import Vertex


class Reach(Enum):
    WHOLE = "The whole dataset, as when a column that filters it changes."
    UNKNOWN = "Any of its columns or none: a step on the way has no column lineage."


# How a dataset is reached. A tuple is a column's path.
Mark: TypeAlias = Reach | tuple[str, ...]
_REACHES = frozenset(Reach)


class ColumnWalk(Walk):
    def __init__(self, graph: Graph, root: Vertex, bounds: Bounds, column: tuple[str, ...]) -> None:
        super().__init__(graph, root, bounds, every_pair=False)
        self.marks: dict[LineageDirection, dict[int, set[Mark]]] = {
            side.direction: {root.id: {column}} for side in self.sides
        }
        # Each step that carried something, with the mappings that did.
        self.taken: dict[Ends, Sequence[StoredLink]] = {}
        # What the last step brought that none before it did.
        self._fresh = {side: dict(marks) for side, marks in self.marks.items()}

    def _level(self, side: Side, nearest: Mapping[int, Adjacency]) -> Level:
        direction, level = side.direction, Level({}, {}, {})
        ways: list[tuple[int, int | None, Collection[int]]]
        ways = [(near, None, around.others) for near, around in nearest.items()]
        ways += self._passages(side, nearest, level)
        marks, fresh = self.marks[direction], dict[int, set[Mark]]()
        for near, job, far, carried in self._carry(direction, ways):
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

    def _carry(
        self, side: LineageDirection, ways: Sequence[tuple[int, int | None, Collection[int]]]
    ) -> Iterator[tuple[int, int | None, int, set[Mark]]]:
        """Each step that carries something, with what arrives."""
        is_down, taken = side is DOWN, self.taken
        known = self.graph.columns(
            {far for _, _, ends in ways for far in ends} if is_down else {way[0] for way in ways}
        )
        for near, job, ends in ways:
            if not ends:
                continue
            load = self._fresh[side][near]
            keeps_case = self.graph_nodes[near].vertex.platform in KEEPS_COLUMN_CASE
            texts = [dotted(mark, keeps_case) for mark in load if isinstance(mark, tuple)]
            reaches = load & _REACHES
            for far in ends:
                step = (near, job, far) if is_down else (far, job, near)
                columns = known[step[2]].get(step)
                index = columns.index(not is_down, keeps_case) if columns and texts else None
                links = index.overlapping(texts) if index else ()
                carried = reaches.copy()
                for link in links:
                    carried.add((link.to or Reach.WHOLE) if is_down else link.column)
                is_unknown = not (columns and columns.is_complete) or (
                    is_down and columns.lacks_filters and not links
                )
                if texts and is_unknown:
                    carried.add(Reach.UNKNOWN)
                if carried:
                    taken[step] = [*taken[step], *links] if step in taken else links
                    yield near, job, far, carried
