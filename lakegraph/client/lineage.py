"""Lineage graphs, impacts and change checks, as values."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, Self, TypeAlias

from lakegraph.client.errors import warn_incomplete
from lakegraph.client.results import gaps_in
from lakegraph.client.transport import Json
from lakegraph.client.values import Owner, kind_text

if TYPE_CHECKING:
    from lakegraph.client.entities import Entity

ReadEntity: TypeAlias = Callable[[Json], "Entity"]
WALK_CUT_SHORT = "The walk was cut short, so more is connected than is listed."


@dataclass(frozen=True)
class Node:
    """A node of a graph. One that the caller may not see stays, so that paths stay whole."""

    key: str = field(repr=False)
    kind: str = field(compare=False)
    # None for a restricted node.
    entity: "Entity | None" = field(compare=False)
    # Steps from the root, negative upstream.
    hops: int = field(compare=False)
    # Whether it has edges that the graph leaves out, such as those beyond its depth.
    has_more_upstream: bool = field(default=False, compare=False, repr=False)
    has_more_downstream: bool = field(default=False, compare=False, repr=False)

    @classmethod
    def read(cls, found: Json, read_entity: ReadEntity) -> Self:
        entity = found["entity"] and read_entity(found["entity"])
        more = found.get("hasMoreUpstream", False), found.get("hasMoreDownstream", False)
        return cls(found["key"], found["kind"], entity, found["hops"], *more)

    @property
    def name(self) -> str | None:
        """Its qualified name, or None if it is restricted."""
        return self.entity.qualified_name if self.entity else None

    @property
    def label(self) -> str:
        """Its name and platform, for people."""
        return self.entity.label if self.entity else f"restricted {kind_text(self.kind)}"


@dataclass(frozen=True)
class ColumnMapping:
    """How a column of the node `source` contributes to an edge's target."""

    source: Node
    from_column: str
    # None where it filters or joins the whole target.
    to_column: str | None
    # It filters, joins, groups or sorts, and its value does not flow.
    is_indirect: bool
    expression: str | None


@dataclass(frozen=True)
class Edge:
    """An edge, which points the way that the data flows."""

    source: Node
    target: Node
    kind: str
    # The names of the lineage sources that assert it.
    reported_by: tuple[str, ...]
    confidence: str
    # The jobs that it stands for, in a graph without jobs.
    jobs: tuple[Node, ...]
    # None if its column lineage is unknown.
    columns: tuple[ColumnMapping, ...] | None
    # False where more columns may contribute than are listed.
    columns_complete: bool | None

    @classmethod
    def read(cls, found: Json, nodes: Mapping[str, Node], read_entity: ReadEntity) -> Self:
        mappings = (
            ColumnMapping(
                nodes[m["fromKey"]], m["fromColumn"], m["toColumn"], m["indirect"], m["expression"]
            )
            for m in found["columns"] or ()
        )
        return cls(
            nodes[found["fromKey"]],
            nodes[found["toKey"]],
            found["kind"],
            tuple(found["sources"]),
            found["confidence"],
            tuple(Node.read(job, read_entity) for job in found["viaJobs"]),
            None if found["columns"] is None else tuple(mappings),
            found["columnsComplete"],
        )


@dataclass(frozen=True)
class Lineage:
    """Some nodes, and the edges between them."""

    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    # Where the walk began. None for `Client.dag()`.
    root: Node | None
    truncated: bool
    # Why it may be incomplete.
    warnings: tuple[str, ...]

    @classmethod
    def read(cls, found: Json, root_key: str | None, read_entity: ReadEntity) -> Self:
        nodes = {each["key"]: Node.read(each, read_entity) for each in found["nodes"]}
        edges = tuple(Edge.read(each, nodes, read_entity) for each in found["edges"])
        warn_incomplete(warnings := tuple(gaps_in(found, WALK_CUT_SHORT)))
        root = nodes.get(root_key) if root_key else None
        return cls(tuple(nodes.values()), edges, root, found["truncated"], warnings)

    def edges_into(self, node: Node) -> list[Edge]:
        return self._adjacency[0].get(node, [])

    def edges_from(self, node: Node) -> list[Edge]:
        return self._adjacency[1].get(node, [])

    def in_order(self) -> list[Node]:
        """Sort the nodes so that each follows what it reads. Raises `graphlib.CycleError`.

        A node that reads itself, as an incremental model does, is no cycle.
        """
        inputs = {n: [e.source for e in self.edges_into(n) if e.source != n] for n in self.nodes}
        return list(TopologicalSorter(inputs).static_order())

    def to_mermaid(self) -> str:
        """Draw it as a Mermaid flowchart. Each reason why it may be incomplete is a note."""
        ids = {node: f"n{number}" for number, node in enumerate(self.nodes)}
        lines = ["flowchart LR"]
        for node, id_ in ids.items():
            shape = '(["{}"])' if node.kind == "DATA_JOB" else '["{}"]'
            lines.append(id_ + shape.format(_mermaid_text(node.label)))
        lines += (f"{ids[edge.source]} --> {ids[edge.target]}" for edge in self.edges)
        lines += (f'w{at}>"{_mermaid_text(text)}"]' for at, text in enumerate(self.warnings))
        if self.root:
            lines.append(f"style {ids[self.root]} stroke-width:3px")
        return "\n    ".join(lines)

    @cached_property
    def _adjacency(self) -> tuple[dict[Node, list[Edge]], dict[Node, list[Edge]]]:
        into: dict[Node, list[Edge]] = defaultdict(list)
        out_of: dict[Node, list[Edge]] = defaultdict(list)
        for edge in self.edges:
            into[edge.target].append(edge)
            out_of[edge.source].append(edge)
        return into, out_of


@dataclass(frozen=True)
class Impact:
    """Something downstream that a change would reach."""

    node: Node
    # The qualified names on a shortest path to it, with None for a restricted node.
    path: tuple[str | None, ...]
    # For a column's impact: its columns that are known to be reached.
    columns: tuple[str, ...]
    # False where every path to it has a hop with no column lineage.
    is_certain: bool
    # All of it is reached, as when the column filters it.
    is_whole: bool

    @classmethod
    def read(cls, found: Json, read_entity: ReadEntity) -> Self:
        path = tuple(each["entity"] and each["entity"]["qualifiedName"] for each in found["path"])
        node = Node.read(found["node"], read_entity)
        return cls(node, path, tuple(found["knownColumns"]), found["certain"], found["whole"])


@dataclass(frozen=True)
class Breakage:
    """A dataset, job or asset that depends on what is to change."""

    node: Node
    columns: tuple[str, ...]
    owners: tuple[Owner, ...]


@dataclass(frozen=True)
class ChangeCheck:
    """What a planned change would do. Only `is_safe` clears it: empty lists do not."""

    is_safe: bool
    breaks: tuple[Breakage, ...]
    may_break: tuple[Breakage, ...]
    # What a widening retype reaches, and does not break.
    affected: tuple[Breakage, ...]
    owners: tuple[Owner, ...]
    # Why the lists may be incomplete.
    doubts: tuple[str, ...]
    # The places of statements that name the dataset and gave no lineage. None is a restricted one.
    untraced: tuple[str | None, ...]
    # The name and version of each data contract that it breaks.
    broken_contracts: tuple[str, ...]

    @classmethod
    def read(cls, found: Json, read_entity: ReadEntity) -> Self:
        def owners(of: Json) -> tuple[Owner, ...]:
            return tuple(Owner(**each) for each in of["owners"])

        def breakages(key: str) -> tuple[Breakage, ...]:
            return tuple(
                Breakage(Node.read(each["node"], read_entity), tuple(each["columns"]), owners(each))
                for each in found[key]
            )

        return cls(
            found["safe"],
            breakages("breaks"),
            breakages("mayBreak"),
            breakages("affected"),
            owners(found),
            (*gaps_in(found, WALK_CUT_SHORT), *found["doubts"]),
            tuple(each["place"] for each in found["untraced"]),
            tuple(contract_names(found)),
        )


def contract_names(check: Json) -> list[str]:
    """Name the data contracts that a `ChangeCheck` says are broken."""
    return [f"{it['name'] or it['contractId']} {it['version']}" for it in check["brokenContracts"]]


def _mermaid_text(text: str) -> str:
    """Write as an entity code each character that Mermaid could read as syntax or HTML."""
    return "".join(c if c.isalnum() or c in " ._-/()," else f"#{ord(c)};" for c in text)
