"""The paths from a walk's root to the nodes that it reached.

Paths share their beginnings, since those of a chain would otherwise take the square of its length.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lakegraph.lineage.walking.walk import Side
from lakegraph.model.lineage import LineageNode


class Trail(NamedTuple):
    """The last node of a path, and the path before it."""

    id: int
    before: "Trail | None" = None
    length: int = 1

    def extended(self, id_: int) -> "Trail":
        return Trail(id_, self, self.length + 1)


@dataclass(eq=False, slots=True)
class Path:
    """A trail's nodes from the root on, which are listed only if they are asked for."""

    _trail: Trail
    _nodes: Mapping[int, LineageNode]

    def __len__(self) -> int:
        return self._trail.length

    def __iter__(self) -> Iterator[LineageNode]:
        backwards, trail = [self._nodes[self._trail.id]], self._trail
        while trail.before:
            trail = trail.before
            backwards.append(self._nodes[trail.id])
        return reversed(backwards)


def trails_to(side: Side, ids: Iterable[int]) -> tuple[dict[int, Trail], set[int]]:
    """Return a shortest trail to each node, jobs included, and the ids of all the nodes on them."""
    # By step too, since a walk along a column can come to one dataset several times.
    known: dict[tuple[int, int], Trail] = {}
    found, passed = {}, set()
    for id_ in ids:
        at, step, rest = id_, side.steps[id_], []
        while step and (at, step) not in known:
            rest.append((at, step))
            level = side.levels[step - 1]
            at, step = level.sources[at] if at in level.sources else level.jobs[at], step - 1
        trail = known.get((at, step)) or Trail(at)
        passed.add(at)
        for at, step in reversed(rest):
            if job := side.levels[step - 1].through.get(at):
                trail = trail.extended(job)
            trail = known[at, step] = trail.extended(at)
            passed.update([at, job or at])
        found[id_] = trail
    return found, passed
