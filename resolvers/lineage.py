"""The lineage graph: its nodes, its edges and their columns."""

from datetime import datetime

import strawberry

from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from loaders.lineage import (
    CompletenessByEdgeLoader,
    ExpressionByMappingLoader,
    MappingsByEdgeLoader,
)
from resolvers.entities import Entity
from resolvers.fields import Guard, batched_field, described

WARNINGS = (
    "Sources whose last sync failed or is overdue: their part of the graph may be stale. "
    "`access` says that restricted nodes are left out for you."
)


@strawberry.type(description="A node of a lineage graph.")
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


@strawberry.type(description="How one column contributes to an edge's target.")
class ColumnMapping:
    from_key: strawberry.ID = described("The key of the dataset that has the column.")
    from_column: str = described("As in `Column.path`.")
    to_column: str | None = described(
        "Null where the column filters or joins the whole target, or is named and goes nowhere."
    )
    indirect: bool = described("It filters, joins, groups or sorts; its value does not flow.")
    confidence: Confidence = described("The strongest way in which it is known.")
    expression: str | None = batched_field(
        ExpressionByMappingLoader,
        key="expression_key",
        needs=Guard.VISIBLE,
        description="The SQL that makes `toColumn` from `fromColumn`. Several steps are one to a "
        "line, as `expression AS name`. Null if no SQL was parsed, or if it touches what you do "
        "not see.",
    )


@strawberry.type(description="An edge of a lineage graph. It points the way the data flows.")
class LineageEdge:
    key: strawberry.ID = described("The same for the same two ends and kind.")
    from_key: strawberry.ID = described("The upstream node's key.")
    to_key: strawberry.ID = described("The downstream node's key.")
    kind: LineageEdgeKind = described("How its two ends are related.")
    sources: list[str] = described("Names of the sources that assert it.")
    confidence: Confidence = described("The strongest way in which it is known.")
    last_seen_at: datetime | None = described("When a run or a source last had it.")
    via_jobs: list[LineageNode] = described(
        "With `collapseJobs`: the jobs that this edge stands for."
    )
    columns: list[ColumnMapping] | None = batched_field(
        MappingsByEdgeLoader,
        key="columns_key",
        needs=Guard.VISIBLE,
        description="On an OUTPUT or direct edge, what the datasets in this answer give each "
        "column of its target. Null is unknown, never a guess.",
    )
    columns_complete: bool | None = batched_field(
        CompletenessByEdgeLoader,
        key="columns_key",
        needs=Guard.VISIBLE,
        description="False where those datasets may give more than `columns` lists. "
        "Null where `columns` is.",
    )


@strawberry.type(description="A source whose part of the graph may be stale.")
class SourceWarning:
    source: str = described("The source's name.")
    message: str = described("What is wrong with it.")


@strawberry.type(description="Some entities, and the edges between them.")
class LineageGraph:
    nodes: list[LineageNode] = described("In a stable order: the same graph gives the same lists.")
    edges: list[LineageEdge] = described("In the order of their ends.")
    truncated: bool = described("`maxNodes` or the time budget cut the walk short of `depth`.")
    warnings: list[SourceWarning] = described(WARNINGS)


@strawberry.type(description="An edge whose columns differ between two dates.")
class EdgeChange:
    before: LineageEdge = described("The edge at the first date.")
    after: LineageEdge = described("The edge at the second date.")


@strawberry.type(description="How the graph around an entity differs between two dates.")
class LineageDiff:
    before: LineageGraph = described("The graph at the first date.")
    after: LineageGraph = described("The graph at the second date.")
    added_nodes: list[LineageNode] = described("The nodes that only `after` has.")
    removed_nodes: list[LineageNode] = described("The nodes that only `before` has.")
    added_edges: list[LineageEdge] = described("The edges that only `after` has.")
    removed_edges: list[LineageEdge] = described("The edges that only `before` has.")
    changed_edges: list[EdgeChange] = described("In both, with different columns.")
    truncated: bool = described("A walk was cut short, so some differences may not be real.")
