"""The `get_lineage` tool."""

from collections import Counter, defaultdict
from typing import Literal

from pydantic import Field

from gateway.mcp.replies import Reply
from gateway.mcp.session import Json, Session
from gateway.mcp.tool import (
    NAMED,
    RESTRICTED,
    Arguments,
    Cursor,
    Name,
    Named,
    Tool,
    found,
    named,
    named_node,
)
from lakegraph.client.lineage import WALK_CUT_SHORT
from lakegraph.client.results import gaps_in
from lakegraph.client.values import ref_of
from lakegraph.model.errors import BadInput

_WALK = "column: $column, depth: $depth, maxNodes: $maxNodes, collapseJobs: true"
QUERY = f"""
query(
  $ref: Ref!, $column: String, $depth: Int!, $maxNodes: Int!,
  $upstream: Boolean!, $downstream: Boolean!, $byColumn: Boolean!
) {{ entity(ref: $ref) {{
  {NAMED} id
  ... on Column {{ path dataset {{ urn }} }}
  ... on Traceable {{
    upstream: lineage(direction: UPSTREAM, {_WALK}) @include(if: $upstream) {{ ...Graph }}
    downstream: lineage(direction: DOWNSTREAM, {_WALK}) @include(if: $downstream) {{ ...Graph }}
  }}
}} }}
fragment Graph on LineageGraph {{
  truncated warnings {{ source message }}
  nodes {{ key kind hops hasMoreUpstream hasMoreDownstream entity {{ {NAMED} }} }}
  edges {{
    fromKey toKey viaJobs {{ entity {{ qualifiedName }} }}
    ... @include(if: $byColumn) {{ columnsComplete columns {{ fromKey fromColumn toColumn }} }}
  }}
}}"""
NO_COLUMN = "(used, but its value does not flow)"
SIDES = ("upstream", "downstream")


class GetLineage(Arguments):
    name: Name
    direction: Literal["upstream", "downstream", "both"] = "both"
    depth: int = Field(3, ge=1, le=1_000, description="Steps from dataset to dataset.")
    kinds: list[Literal["DATASET", "CHART", "DASHBOARD", "ML_ASSET"]] = Field(
        [], description="Lists only these. The walk still passes through the others."
    )
    cursor: Cursor = None


class Neighbour(Named):
    hops: int
    feeds: list[str] = Field([], description="Upstream: what it feeds, on the way to the start.")
    reads: list[str] = Field([], description="Downstream: what it reads, on the way from there.")
    jobs: list[str] = Field([], description="The jobs on those edges.")
    columns: list[str] = Field([], description="For a column: those that it passes through here.")
    columns_uncertain: bool = Field(
        False, description="An edge's column lineage is missing or partial."
    )
    continues: bool = Field(False, description="It has more edges. A greater `depth` has them.")


class Graph(Named, Reply):
    upstream_counts: dict[str, int] | None = Field(None, description="By kind, on all pages.")
    downstream_counts: dict[str, int] | None = None
    upstream: list[Neighbour] = []
    downstream: list[Neighbour] = []

    PAGED = SIDES


async def run(session: Session, given: GetLineage) -> Graph:
    sides = {side: given.direction in (side, "both") for side in SIDES}
    walk = {**sides, "depth": given.depth, "maxNodes": session.limits.lineage_nodes}
    data = await session.ask(QUERY, walk | {"ref": ref_of(given.name), "byColumn": False})
    root = entity = found(data["entity"], given.name)
    if is_column := entity["kind"] == "COLUMN":
        start = {"ref": {"urn": entity["dataset"]["urn"]}, "column": entity["path"]}
        data = await session.ask(QUERY, walk | start | {"byColumn": True})
        root = found(data["entity"], given.name)
    if not any(side in root for side in SIDES):
        raise BadInput(f"A {entity['kind']} has no lineage. Name a dataset, column, job or asset.")
    reply = Graph(**named(entity))
    for side in filter(sides.get, SIDES):
        session.warn(gaps_in(root[side], WALK_CUT_SHORT))
        nodes = _neighbours(root[side], root["id"], side, given.depth, by_column=is_column)
        if any(node.continues and node.hops >= given.depth for node in nodes):
            session.warn([f"There may be more {side}, beyond depth {given.depth}."])
        setattr(reply, f"{side}_counts", dict(Counter(node.kind for node in nodes)))
        setattr(reply, side, [n for n in nodes if not given.kinds or n.kind in given.kinds])
    return reply


def _neighbours(
    graph: Json, root_key: str, side: str, depth: int, *, by_column: bool
) -> list[Neighbour]:
    """List one walk's nodes, nearest first, each with its edges towards the root."""
    is_upstream = side == "upstream"
    own, other = ("fromKey", "toKey") if is_upstream else ("toKey", "fromKey")
    labels = _labels(graph["nodes"])
    edges, columns = defaultdict(list), defaultdict(set)
    for edge in graph["edges"]:
        edges[edge[own]].append(edge)
        for mapping in edge.get("columns") or ():
            if is_upstream:
                columns[mapping["fromKey"]].add(mapping["fromColumn"])
            else:
                columns[edge["toKey"]].add(mapping["toColumn"] or NO_COLUMN)
    neighbours = []
    for node in graph["nodes"]:
        if (key := node["key"]) == root_key:
            continue
        jobs = (job["entity"] for edge in edges[key] for job in edge["viaJobs"])
        ends = sorted({labels[edge[other]] for edge in edges[key]})
        # Within the limits, a node's other edges are those that the column does not take.
        is_at_limit = abs(node["hops"]) >= depth or graph["truncated"]
        neighbours.append(
            Neighbour(
                **named_node(node) | ({} if node["entity"] else {"name": labels[key]}),
                hops=abs(node["hops"]),
                feeds=ends if is_upstream else [],
                reads=[] if is_upstream else ends,
                jobs=sorted({job["qualifiedName"] if job else RESTRICTED for job in jobs}),
                columns=sorted(columns[key]),
                columns_uncertain=by_column and not all(e["columnsComplete"] for e in edges[key]),
                continues=is_at_limit and node[f"hasMore{side.title()}"],
            )
        )
    return sorted(neighbours, key=lambda each: (each.hops, each.name, each.urn or ""))


def _labels(nodes: list[Json]) -> dict[str, str]:
    """Give each node a name that no other has: a number if it is restricted, or else its URN."""
    shown = {node["key"]: node["entity"] for node in nodes if node["entity"]}
    times = Counter(entity["qualifiedName"] for entity in shown.values())
    hidden = sorted(node["key"] for node in nodes if not node["entity"])
    return {key: f"(restricted {number})" for number, key in enumerate(hidden, 1)} | {
        key: each["urn" if times[each["qualifiedName"]] > 1 else "qualifiedName"]
        for key, each in shown.items()
    }


TOOL = Tool(
    "get_lineage",
    "Trace lineage",
    "List what a table, column, job or dashboard is made from, and what is made from it, nearest "
    "first. Name a column to follow only that column. The counts cover all pages. To learn "
    "whether a change is safe, use `check_change`.",
    GetLineage,
    Graph,
    run,
)
