"""The `Traceable` interface, whose fields return lineage graphs, and the project's whole graph."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.model import lineage as model
from lakegraph.model.capability import Capability
from lakegraph.model.lineage import LineageDirection, LineageRequest, ProjectRequest
from lakegraph.model.paging import PageRequest
from loaders.lineage import (
    DiffByRootLoader,
    DownstreamCountLoader,
    GraphByRootLoader,
    ImpactByRootLoader,
    SuppressedByTargetLoader,
    UpstreamCountLoader,
)
from resolvers.context import Info
from resolvers.entities import Entity
from resolvers.fields import Guard, argument, batched_field, root_field
from resolvers.impact import ColumnArgument, ImpactConnection
from resolvers.lineage import LineageDiff, LineageGraph
from resolvers.paging import DEFAULT_PAGE, After, First, page_request

DEFAULT_DEPTH = 3
DEFAULT_NODES = 1000
Direction = Annotated[LineageDirection, argument("Which way to walk.")]
Depth = Annotated[
    int | None,
    argument("Steps from dataset to dataset, a job being part of its step. Null is unbounded."),
]
Platforms = Annotated[
    list[str] | None,
    argument(
        "Stops the walk at datasets of other platforms than these and the root's. "
        "The first of those still show."
    ),
]
CollapseJobs = Annotated[bool, argument("Gives the datasets-only view.")]
AsOf = Annotated[
    datetime | None,
    argument("Shows the edges as they were then, with today's names and visibility."),
]
MaxNodes = Annotated[int, argument("Stops the walk at this many nodes, and sets `truncated`.")]


def _lineage_arguments(
    direction: Direction = LineageDirection.BOTH,
    depth: Depth = DEFAULT_DEPTH,
    column: ColumnArgument = None,
    platforms: Platforms = None,
    collapse_jobs: CollapseJobs = False,
    as_of: AsOf = None,
    max_nodes: MaxNodes = DEFAULT_NODES,
) -> LineageRequest:
    only = None if platforms is None else frozenset(platforms)
    return LineageRequest(direction, depth, max_nodes, column, only, collapse_jobs, as_of)


def _diff_arguments(
    from_: Annotated[datetime, argument("The time to compare from.", name="from")],
    to: Annotated[datetime | None, argument("The time to compare it with. Left out: now.")] = None,
    direction: Direction = LineageDirection.BOTH,
    depth: Depth = DEFAULT_DEPTH,
    column: ColumnArgument = None,
    platforms: Platforms = None,
    collapse_jobs: CollapseJobs = False,
    max_nodes: MaxNodes = DEFAULT_NODES,
) -> tuple[datetime, LineageRequest]:
    walk = (direction, depth, column, platforms, collapse_jobs)
    return from_, _lineage_arguments(*walk, to, max_nodes)


def _impact_arguments(
    column: ColumnArgument = None, first: First = DEFAULT_PAGE, after: After = None
) -> tuple[str | None, PageRequest]:
    return column, page_request(first, after)


@strawberry.interface(description="Anything that can be on a lineage path.")
class Traceable(Entity):
    lineage: LineageGraph | None = batched_field(
        GraphByRootLoader,
        arguments=_lineage_arguments,
        needs=Capability.LINEAGE,
        description="The graph around it. BOTH is the upstream walk plus the downstream walk.",
    )
    lineage_diff: LineageDiff | None = batched_field(
        DiffByRootLoader,
        arguments=_diff_arguments,
        needs=Capability.LINEAGE,
        description="How the graph around it changed between two dates.",
    )
    impact: ImpactConnection | None = batched_field(
        ImpactByRootLoader,
        arguments=_impact_arguments,
        needs=Capability.LINEAGE,
        description="Everything downstream, nearest first, jobs on the paths only.",
    )
    upstream_count: int | None = batched_field(
        UpstreamCountLoader,
        needs=Capability.LINEAGE,
        description="The datasets and assets one step upstream, restricted ones included.",
    )
    downstream_count: int | None = batched_field(
        DownstreamCountLoader,
        needs=Capability.LINEAGE,
        description="The datasets and assets one step downstream, restricted ones included.",
    )
    suppressed_upstreams: list[Entity] | None = batched_field(
        SuppressedByTargetLoader,
        needs=Capability.LINEAGE,
        description="Those that you see whose edge to this is suppressed, in name order.",
    )


@strawberry.type
class ProjectQuery:
    @root_field(LineageGraph | None, needs=Guard.VISIBLE)
    async def project_lineage(
        self,
        info: Info,
        source: Annotated[
            str | None, argument("Keeps the edges and models of one source, such as a dbt project.")
        ] = None,
        collapse_jobs: CollapseJobs = False,
        as_of: AsOf = None,
        max_nodes: MaxNodes = DEFAULT_NODES,
    ) -> model.LineageGraph:
        """The whole graph, with no root: `hops` counts from the most upstream nodes."""
        request = ProjectRequest(source, max_nodes, collapse_jobs, as_of)
        return await info.services.lineage.projects.project(info.caller, request)
