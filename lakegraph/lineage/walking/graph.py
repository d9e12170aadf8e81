"""The graph at one time, with what is reserved left out."""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from lakegraph.identity.holding import edges_into
from lakegraph.model.batches import grouped
from lakegraph.model.lineage import LineageDirection
from lakegraph.model.mappings import Crossing
from lakegraph.store.column_facts import read_mapped_crossings
from lakegraph.store.graph import Link, Vertex, read_neighbours

SIDES = (LineageDirection.DOWNSTREAM, LineageDirection.UPSTREAM)


class Neighbour(NamedTuple):
    near_id: int
    link: Link
    far: Vertex


class Step(NamedTuple):
    """From one dataset to the next: one edge, or the two on either side of a job."""

    crossing: Crossing
    far: Vertex
    job: Vertex | None
    links: tuple[Link, ...]


class Pairing:
    """Which inputs of some jobs feed which of their outputs."""

    def __init__(self, mapped: Collection[Crossing]) -> None:
        self._mapped = mapped
        self._inputs = {(each.job, each.origin) for each in mapped}
        self._outputs = {(each.job, each.target) for each in mapped}

    def feeds(self, crossing: Crossing) -> bool:
        """It does not only where column lineage accounts for both ends, and keeps them apart."""
        origin, job, target = crossing
        is_accounted_for = (job, origin) in self._inputs and (job, target) in self._outputs
        return not is_accounted_for or crossing in self._mapped


def crossing_of(side: LineageDirection, near: int, job: int | None, far: int) -> Crossing:
    is_downstream = side is LineageDirection.DOWNSTREAM
    return Crossing(near, job, far) if is_downstream else Crossing(far, job, near)


class Graph:
    def __init__(
        self,
        db: Connection,
        is_absent: Callable[[Vertex], bool],
        at: datetime | None = None,
    ) -> None:
        self.db = db
        self.at = at
        self.is_absent = is_absent

    def neighbours(self, ids: Collection[int], side: LineageDirection) -> list[Neighbour]:
        if not ids:
            return []
        found = read_neighbours(self.db, ids, side, with_retired=self.at is not None)
        if self.at is not None:
            then = edges_into(self.db, {link.to_id for link, _ in found}, self.at)
            held = {link[:3]: link for link in then if link.is_current}
            found = [(held[link[:3]], far) for link, far in found if link[:3] in held]
        is_downstream = side is LineageDirection.DOWNSTREAM
        return [
            Neighbour(link.from_id if is_downstream else link.to_id, link, far)
            for link, far in found
            if not self.is_absent(far)
        ]

    def pairing(self, jobs: Collection[int]) -> Pairing:
        return Pairing(read_mapped_crossings(self.db, jobs, self.at) if jobs else ())

    def steps(self, ids: Iterable[int], side: LineageDirection) -> Iterator[Step]:
        """To each dataset or asset that is one step away. A job alone is no step."""
        nearest = self.neighbours(set(ids), side)
        jobs = {each.far.id for each in nearest if each.far.is_job}
        beyond = grouped(self.neighbours(jobs, side), lambda each: each.near_id)
        pairing = self.pairing(jobs)
        for near_id, link, vertex in nearest:
            if not vertex.is_job:
                yield Step(crossing_of(side, near_id, None, vertex.id), vertex, None, (link,))
            for _, onward, far in beyond.get(vertex.id, ()):
                if pairing.feeds(crossing := crossing_of(side, near_id, vertex.id, far.id)):
                    yield Step(crossing, far, vertex, (link, onward))
