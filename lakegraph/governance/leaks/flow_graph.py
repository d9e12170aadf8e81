"""A part of the column lineage, in memory, and the paths by which values reach a column."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import count
from typing import NamedTuple, TypeAlias

from lakegraph.model.batches import grouped
from lakegraph.model.entities import Dataset, RelationType, Table
from lakegraph.model.leaks import LeakStep, Trail

# A dataset's URN, and the name of one of its top-level columns.
ColumnKey: TypeAlias = tuple[str, str]


class Place(NamedTuple):
    """A column, or a field inside one, spelt as its dataset does."""

    dataset: Dataset
    parts: tuple[str, ...]

    @property
    def key(self) -> ColumnKey:
        return self.dataset.urn, self.parts[0]

    def overlaps(self, other: "Place") -> bool:
        """Tell, of two places in one column, whether either contains the other."""
        return all(mine == theirs for mine, theirs in zip(self.parts, other.parts, strict=False))


class Flow(NamedTuple):
    """One step in which a column's values go into another."""

    origin: Place
    target: Place
    step: LeakStep


class FlowGraph:
    def __init__(self, flows: Iterable[Flow]) -> None:
        # Sorted, so that the same one of two equal paths is found each time.
        in_order = sorted(flows, key=_sort_key)
        self._into = grouped(in_order, lambda flow: flow.target.key)
        self._out_of = grouped(in_order, lambda flow: flow.origin.key)

    def has_flow_from(self, column: ColumnKey) -> bool:
        return column in self._out_of

    def reached_from(self, origins: Collection[ColumnKey]) -> set[ColumnKey]:
        """Find the columns that some flow out of these leads to, at any distance."""
        reached, waiting = set[ColumnKey](), list(origins)
        while waiting:
            new = {flow.target.key for flow in self._out_of.get(waiting.pop(), ())} - reached
            reached |= new
            waiting += new
        return reached

    def trails_into(
        self, copy: Place, is_masked: Callable[[Place], bool] | None = None
    ) -> Iterator[tuple[ColumnKey, Trail]]:
        """Yield each column whose values reach a copy, with the path that keeps most of them.

        `is_masked` is for a copy in a view. It tells whether a column behind the view is masked
        when the view is read, in which case its values stop there.
        """
        ties, passed, found = count(), set[tuple[Place, bool]](), {copy.key}
        # The flag is set while every dataset on the way is a view, which reads as it is read.
        waiting: list[tuple[int, int, int, Place, bool, Trail | None]]
        waiting = [(0, 0, next(ties), copy, is_masked is not None, None)]
        while waiting:
            weakness, length, _, place, is_live, trail = heapq.heappop(waiting)
            if (place, is_live) in passed:
                continue
            passed.add((place, is_live))
            if trail and place.key not in found:
                found.add(place.key)
                yield place.key, trail
            is_live = is_live and _is_view(place.dataset)
            for flow in self._into.get(place.key, ()):
                is_stopped = is_live and is_masked and is_masked(flow.origin)
                if not is_stopped and flow.target.overlaps(place):
                    kind = trail.flow if trail and weakness > flow.step.flow.weakness else None
                    longer = Trail(flow.step, trail, kind or flow.step.flow)
                    order = longer.flow.weakness, length + 1, next(ties)
                    heapq.heappush(waiting, (*order, flow.origin, is_live, longer))


def _is_view(dataset: Dataset) -> bool:
    return isinstance(dataset, Table) and dataset.relation_type is RelationType.VIEW


def _sort_key(flow: Flow) -> tuple[object, ...]:
    origin, target, (_, job, *_) = flow
    return origin.dataset.urn, origin.parts, target.parts, job.urn if job else ""
