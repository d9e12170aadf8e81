"""A walk that follows one column across each hop."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum
from typing import TypeAlias

from lakegraph.lineage.walking.graph import Graph
from lakegraph.lineage.walking.records import DOWN, Adjacency
from lakegraph.lineage.walking.walk import Bounds, Level, Side, Walk
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.mappings import ColumnEdge, HopKey, dotted
from lakegraph.platforms import KEEPS_COLUMN_CASE
from lakegraph.store.graph import Vertex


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
