"""Walks the graph breadth first, with one statement for each level, whoever is asking."""

import hashlib
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from lakegraph.model.lineage import LineageDirection
from lakegraph.store.graph import Link, Vertex, read_neighbours

SIDES = (LineageDirection.DOWNSTREAM, LineageDirection.UPSTREAM)


@dataclass
class Side:
    """What the walk reached in one direction."""

    direction: LineageDirection
    # Steps from the root. A job counts with the dataset beyond it.
    steps: dict[int, int]
    frontier: list[int]
    came_from: dict[int, int] = field(default_factory=dict)

    def path_to(self, id_: int) -> list[int]:
        path = [id_]
        while path[-1] in self.came_from:
            path.append(self.came_from[path[-1]])
        return path[::-1]


class Walk:
    def __init__(
        self,
        root: Vertex,
        direction: LineageDirection,
        max_nodes: int,
        is_absent: Callable[[Vertex], bool],
    ) -> None:
        self.root = root
        self.vertices = {root.id: root}
        self.sides = [
            Side(side, {root.id: 0}, [root.id])
            for side in SIDES
            if direction in (side, LineageDirection.BOTH)
        ]
        self.is_truncated = False
        self._max_nodes = max_nodes
        self._is_absent = is_absent

    def run(self, db: Connection, depth: int | None, seconds: float) -> None:
        """The sides take turns, so that a node budget is not all spent on one of them."""
        deadline = time.monotonic() + seconds
        step = 0
        while any(side.frontier for side in self.sides) and step != depth and not self.is_truncated:
            step += 1
            for side in self.sides:
                near = self._reach(db, side, side.frontier, step)
                far = self._reach(db, side, [vertex.id for vertex in near if vertex.is_job], step)
                side.frontier = [vertex.id for vertex in (*near, *far) if not vertex.is_job]
            if time.monotonic() > deadline and step != depth:
                self.is_truncated |= any(side.frontier for side in self.sides)

    def hops(self, id_: int) -> int:
        """Negative upstream. A node on both sides, in a cycle, counts on the nearer."""
        return min(
            (
                side.steps[id_]
                if side.direction is LineageDirection.DOWNSTREAM
                else -side.steps[id_]
                for side in self.sides
                if id_ in side.steps
            ),
            key=abs,
        )

    def links_around(self, db: Connection, ids: Collection[int]) -> list[Link]:
        """Every edge that touches these nodes, whether or not the walk took it."""
        links = {
            link[:3]: link
            for side in SIDES
            for link, far in read_neighbours(db, ids, side)
            if not self._is_absent(far)
        }
        return list(links.values())

    def includes(self, link: Link) -> bool:
        return any(link.from_id in side.steps and link.to_id in side.steps for side in self.sides)

    def _reach(self, db: Connection, side: Side, ids: Sequence[int], step: int) -> list[Vertex]:
        if not ids:
            return []
        is_downstream = side.direction is LineageDirection.DOWNSTREAM
        arrivals = [
            (far, self.vertices[link.from_id if is_downstream else link.to_id])
            for link, far in read_neighbours(db, ids, side.direction)
            if far.id not in side.steps and not self._is_absent(far)
        ]
        reached = []
        for far, near in sorted(arrivals, key=lambda pair: (_lot(pair[0]), _lot(pair[1]))):
            if far.id in side.steps:
                continue
            if far.id not in self.vertices and len(self.vertices) >= self._max_nodes:
                self.is_truncated = True
                continue
            self.vertices[far.id] = far
            side.steps[far.id], side.came_from[far.id] = step, near.id
            reached.append(far)
        return reached


def _lot(vertex: Vertex) -> bytes:
    """Settles ties alike for the same graph. By name, a cut would tell where hidden names sort."""
    return hashlib.blake2b(vertex.urn.encode(), digest_size=8).digest()
