"""The hops between datasets below some tables, for where column lineage cannot be followed."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, TypeAlias

from lakegraph.governance.copies import hops_from, vertices_of
from lakegraph.lineage.walking.graph import Graph
from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.entities import Entity
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import Hop
from lakegraph.store.graph import Vertex

# The URNs of two datasets that the caller sees, the upstream one first.
Ends: TypeAlias = tuple[str, str]


class TableHops(NamedTuple):
    direct: set[Ends]
    # Those with something between them that is gone, or that the caller does not see.
    bridged: set[Ends]

    def below(self, urns: Iterable[str]) -> set[str]:
        """Return these datasets, and all that they lead to."""
        return _closure(urns, self.direct | self.bridged)

    def above(self, urns: Iterable[str]) -> set[str]:
        """Return these datasets, and all that lead to them."""
        return _closure(urns, (ends[::-1] for ends in self.direct | self.bridged))


def read_hops_below(
    workspace: str,
    urns: Collection[str],
    into_dropped: Mapping[int, Collection[int]],
    limits: Limits,
    graph: Graph,
) -> tuple[set[Hop], list[Vertex]]:
    frontier = {vertex.id for vertex in graph.named(workspace, urns).values()}
    hops, reached = set[Hop](), set(frontier)
    while frontier:
        new = hops_from(graph, frontier)
        new += [Hop(near, None, far) for near in frontier for far in into_dropped.get(near, ())]
        hops.update(new)
        frontier = {hop.target for hop in new} - reached
        reached |= frontier
        limits.check("surveyed_datasets", len(reached), "The number of datasets downstream")
    return hops, vertices_of(graph, hops)


def between_seen(hops: Collection[Hop], seen: Mapping[int, Entity]) -> TableHops:
    """Join the datasets in `seen` across the others. A lineage graph shows as much."""
    found, onward = TableHops(set(), set()), grouped(hops, lambda hop: hop.origin)
    for origin in onward.keys() & seen.keys():
        waiting, passed = list(onward[origin]), set[int]()
        while waiting:
            near, job, far = waiting.pop()
            if far in seen:
                is_direct = near == origin and (job is None or job in seen)
                (found.direct if is_direct else found.bridged).add(
                    (seen[origin].urn, seen[far].urn)
                )
            elif far not in passed:
                passed.add(far)
                waiting += onward.get(far, ())
    return found


def _closure(start: Iterable[str], steps: Iterable[tuple[str, ...]]) -> set[str]:
    onward, reached = grouped_pairs((step[0], step[1]) for step in steps), set(start)
    waiting = list(reached)
    while waiting:
        new = set(onward.get(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return reached
