"""Follows columns' values upstream or downstream, to any distance and for any caller."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from typing import NamedTuple

from lakegraph.lineage.walking.graph import Graph
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import ColumnEdge, Hop
from lakegraph.store.graph import Vertex
from lakegraph.store.graph_cache import DOWN


class Copy(NamedTuple):
    """A flow of one column's values into another. Filters and joins do not count."""

    hop: Hop
    column: tuple[str, ...]
    to: tuple[str, ...]


def copies_into(
    workspace: str,
    urns: Collection[str],
    limits: Limits,
    graph: Graph,
    *,
    names: Set[str] | None = None,
) -> tuple[set[Copy], list[Vertex]]:
    """Return every copy that leads into these datasets, and the vertices that they pass.

    With `names`, only the columns that have one of them as their `top_name` are followed.
    """
    roots = {vertex.id for vertex in graph.named(workspace, urns).values()}
    copies: set[Copy] = set()
    # For each dataset, the lower-case top-level columns that lead to a root.
    wanted: dict[int, set[str]] = {}
    frontier = roots
    while frontier:
        grown = set()
        for copy in list(_one_step(graph, frontier)):
            (origin, _, target), column = copy.hop, top_name(copy.column[0])
            if names is not None and column not in names:
                continue
            if target in roots or top_name(copy.to[0]) in wanted[target]:
                copies.add(copy)
                if column not in wanted.setdefault(origin, set()):
                    wanted[origin].add(column)
                    grown.add(origin)
        limits.check("surveyed_datasets", len(wanted), "The number of datasets upstream")
        frontier = grown - roots
    return copies, vertices_of(graph, {copy.hop for copy in copies})


def copies_from(
    workspace: str, origins: Mapping[str, Collection[str]], limits: Limits, graph: Graph
) -> tuple[set[Copy], set[Hop], list[Vertex]]:
    """Return every copy that leads on from some columns, given as `top_name`s by dataset URN.

    With them come the hops on the way whose column lineage is incomplete, and all the vertices.
    """
    frontier = {
        vertex.id: set(origins[urn]) for urn, vertex in graph.named(workspace, origins).items()
    }
    reached = defaultdict(set, {id_: set(names) for id_, names in frontier.items()})
    copies, untraced = set[Copy](), set[Hop]()
    while frontier:
        arrived = defaultdict[int, set[str]](set)
        hops = hops_from(graph, frontier)
        known = graph.columns({hop.target for hop in hops})
        for hop in hops:
            columns = known[hop.target].get(hop)
            if not (columns and columns.is_complete):
                untraced.add(hop)
            links = columns.index(False, False).overlapping(frontier[hop.origin]) if columns else ()
            for copy in _copies(hop, links):
                copies.add(copy)
                arrived[hop.target].add(top_name(copy.to[0]))
        frontier = {id_: new for id_, names in arrived.items() if (new := names - reached[id_])}
        for id_, names in frontier.items():
            reached[id_] |= names
        limits.check("surveyed_datasets", len(reached), "The number of datasets downstream")
    return copies, untraced, vertices_of(graph, {copy.hop for copy in copies} | untraced)


def _one_step(graph: Graph, targets: Collection[int]) -> Iterator[Copy]:
    for hop, columns in graph.current_columns(targets):
        yield from _copies(hop, columns.links)


def hops_from(graph: Graph, origins: Collection[int]) -> list[Hop]:
    adjacency = graph.adjacency(origins, DOWN)
    jobs = {job for adjacent in adjacency.values() for job in adjacent.jobs}
    pairings, outputs = graph.pairings(jobs), graph.adjacency(jobs, DOWN)
    hops = []
    for origin, adjacent in adjacency.items():
        hops += [Hop(origin, None, target) for target in adjacent.others]
        for job in adjacent.jobs:
            targets = pairings[job].beyond(origin, DOWN, outputs[job].others)
            hops += [Hop(origin, job, target) for target in targets]
    return hops


def _copies(hop: Hop, links: Iterable[ColumnEdge]) -> Iterator[Copy]:
    return (Copy(hop, link.column, link.to) for link in links if link.to and not link.is_indirect)


def vertices_of(graph: Graph, hops: Collection[Hop]) -> list[Vertex]:
    ids = {id_ for hop in hops for id_ in hop if id_}
    return [graph_node.vertex for graph_node in graph.graph_nodes(ids).values()]


def top_name(name: str) -> str:
    """Return a top-level column's name up to any dot, in lower case.

    Producers do not say whether a dot is part of a name.
    """
    return name.lower().partition(".")[0]
