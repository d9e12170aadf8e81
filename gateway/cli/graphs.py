"""What `lakegraph lineage` prints: a tree, a Mermaid flowchart, or JSON."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from gateway.cli.browsing import print_json
from gateway.cli.console import printable
from lakegraph.client import Column, Edge, Entity, Lineage, Node

# Below this depth a tree is indented no further, and its lines give their depth.
MAX_INDENT = 40


class Walk(NamedTuple):
    start: Entity
    direction: str
    depth: int | None
    graph: Lineage


def print_tree(walk: Walk) -> None:
    print(printable(walk.start.label))
    for side in ("upstream", "downstream"):
        if walk.direction in (side, "both"):
            lines = list(_branches(walk, is_upstream=side == "upstream"))
            print(f"{side.capitalize()}:{'' if lines else ' nothing known'}", *lines, sep="\n")


def _branches(walk: Walk, *, is_upstream: bool) -> Iterator[str]:
    """Yield a line for each edge, depth first. A node's own edges are listed only once."""
    graph = walk.graph
    columns = _columns_by_node(graph) if isinstance(walk.start, Column) else None

    def children(node: Node, indent: list[str]) -> list[tuple[Node, list[str], bool]]:
        edges = graph.edges_into(node) if is_upstream else graph.edges_from(node)
        ends = {edge.source if is_upstream else edge.target for edge in edges}
        last_first = sorted(ends, key=lambda end: (end.label, end.key), reverse=True)
        return [(end, indent, not at) for at, end in enumerate(last_first)]

    expanded, stack = {graph.root}, children(graph.root, []) if graph.root else []
    while stack:
        node, indent, is_last = stack.pop()
        text, below = node.label, children(node, [*indent, "    " if is_last else "│   "])
        if columns is not None and node.entity and node.kind == "DATASET":
            text += f": {', '.join(sorted(columns[node])) or 'columns unknown'}"
        if node in expanded:
            text += " (see above)" * bool(below)
        else:
            has_more = node.has_more_upstream if is_upstream else node.has_more_downstream
            is_at_limit = graph.truncated or abs(node.hops) == walk.depth
            text += " …" * (has_more and is_at_limit)
            expanded.add(node)
            stack += below
        depth = f"[{len(indent) + 1}] " * (len(indent) > MAX_INDENT)
        branch = "└── " if is_last else "├── "
        yield "".join([*indent[:MAX_INDENT], branch, depth, printable(text)])


def _columns_by_node(graph: Lineage) -> dict[Node, set[str]]:
    columns: dict[Node, set[str]] = defaultdict(set)
    for edge in graph.edges:
        for mapping in edge.columns or ():
            columns[mapping.source].add(mapping.from_column)
            columns[edge.target].add(mapping.to_column or "(used, not copied)")
    return columns


def print_mermaid(walk: Walk) -> None:
    print(walk.graph.to_mermaid())


def print_graph_json(walk: Walk) -> None:
    graph = walk.graph
    print_json(
        {
            "root": graph.root and graph.root.key,
            "truncated": graph.truncated,
            "warnings": graph.warnings,
            "nodes": list(map(_node_json, graph.nodes)),
            "edges": list(map(_edge_json, graph.edges)),
        }
    )


def _node_json(node: Node) -> dict[str, Any]:
    keys = ("urn", "name", "qualified_name", "platform")
    named = {key: getattr(node.entity, key, None) for key in keys}
    return {key: value for key, value in vars(node).items() if key != "entity"} | named


def _edge_json(edge: Edge) -> dict[str, Any]:
    return vars(edge) | {
        "source": edge.source.key,
        "target": edge.target.key,
        "jobs": [job.name for job in edge.jobs],
        "columns": edge.columns and [vars(m) | {"source": m.source.key} for m in edge.columns],
    }


PRINTERS: Mapping[str, Callable[[Walk], None]] = {
    "tree": print_tree,
    "mermaid": print_mermaid,
    "json": print_graph_json,
}
