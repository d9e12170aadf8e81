"""Finds the columns whose values flow into some datasets, at any distance and for any caller."""

from collections.abc import Collection, Iterator, Set
from typing import NamedTuple

from lakegraph.lineage.walking.graph import Graph
from lakegraph.model.limits import Limits
from lakegraph.model.mappings import Hop
from lakegraph.store.graph import Vertex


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
    ids = {id_ for copy in copies for id_ in copy.hop if id_}
    return copies, [graph_node.vertex for graph_node in graph.graph_nodes(ids).values()]


def _one_step(graph: Graph, targets: Collection[int]) -> Iterator[Copy]:
    for hop, columns in graph.current_columns(targets):
        for link in columns.links:
            if link.to and not link.is_indirect:
                yield Copy(hop, link.column, link.to)


def top_name(name: str) -> str:
    """Return a top-level column's name up to any dot, in lower case.

    Producers do not say whether a dot is part of a name.
    """
    return name.lower().partition(".")[0]
