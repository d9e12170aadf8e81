"""The lineage graph, and what can stand in it."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.model.capability import Capability
from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageDirection, LineageEdgeKind, LineageRequest
from loaders.lineage import GraphByRootLoader, ImpactByRootLoader
from resolvers.entities import Entity
from resolvers.fields import batched_field, described
from resolvers.paging import Connection, page_arguments


@strawberry.type(description="An entity's place in a graph.")
class LineageNode:
    key: strawberry.ID = described(
        "Equal to `entity.id`; for a restricted node, a stable opaque value."
    )
    kind: EntityKind = described("Known even for a restricted node.")
    entity: Entity | None = described(
        "Null where the caller may not see it. The node stays, so that paths stay whole."
    )
    hops: int = described(
        "Steps from the root: negative upstream, 0 for the root. A job counts with its far dataset."
    )
    has_more_upstream: bool = described("It has an edge from upstream that this answer leaves out.")
    has_more_downstream: bool = described(
        "It has an edge to downstream that this answer leaves out."
    )


@strawberry.type(description="Points the way the data flows.")
class LineageEdge:
    key: strawberry.ID = described("The same for the same two ends and kind.")
    from_key: strawberry.ID = described("The upstream node's key.")
    to_key: strawberry.ID = described("The downstream node's key.")
    kind: LineageEdgeKind = described("What it says about its ends.")
    sources: list[str] = described("Names of the sources that assert it.")
    confidence: Confidence = described("The strongest way in which it is known.")
    last_seen_at: datetime | None = described("The latest event time of a run that had it.")


@strawberry.type(description="A source whose part of the graph may be stale.")
class SourceWarning:
    source: str = described("The source's name.")
    message: str = described("What is wrong with it.")


@strawberry.type(description="The entities around a root, and the edges between them.")
class LineageGraph:
    nodes: list[LineageNode] = described("In a stable order: the same graph gives the same lists.")
    edges: list[LineageEdge] = described("In the order of their ends.")
    truncated: bool = described("`maxNodes` or the time budget cut the walk short of `depth`.")
    warnings: list[SourceWarning] = described("Sources whose last sync failed or is overdue.")


@strawberry.type(
    description="Something downstream that a change reaches. Jobs appear on paths, not as entries."
)
class Impact:
    node: LineageNode = described("What is reached.")
    path: list[LineageNode] = described(
        "A shortest path from the root, both ends and jobs included."
    )


@strawberry.type(description="A page of what a change reaches.")
class ImpactConnection(Connection[Impact]):
    total_count: int | None = described("How many are reached, restricted ones included.")
    truncated: bool = described(
        "The walk ran out of its budget, so more is affected than is listed."
    )
    warnings: list[SourceWarning] = described("Sources whose last sync failed or is overdue.")


def _lineage_arguments(
    direction: Annotated[
        LineageDirection, strawberry.argument(description="Which way to walk.")
    ] = LineageDirection.BOTH,
    depth: Annotated[
        int | None,
        strawberry.argument(
            description="Steps from dataset to dataset, a job being part of its step. "
            "Null is unbounded."
        ),
    ] = 3,
    max_nodes: Annotated[
        int, strawberry.argument(description="Stops the walk, which `truncated` then says.")
    ] = 1000,
) -> LineageRequest:
    return LineageRequest(direction, depth, max_nodes)


@strawberry.interface(description="Anything that can stand on a lineage path.")
class Traceable(Entity):
    lineage: LineageGraph | None = batched_field(
        GraphByRootLoader,
        arguments=_lineage_arguments,
        needs=Capability.LINEAGE,
        description="The graph around it.",
    )
    impact: ImpactConnection | None = batched_field(
        ImpactByRootLoader,
        arguments=page_arguments(),
        needs=Capability.LINEAGE,
        description="Everything downstream, nearest first, jobs on the paths only.",
    )
