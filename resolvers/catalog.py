"""Catalog, Schema and Table, and the root fields that lead to them."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.catalog import service
from lakegraph.catalog.service import LandingState
from lakegraph.model import entities as model
from lakegraph.model import paging
from lakegraph.model.capability import Capability
from lakegraph.model.entities import RelationType, TableFormat
from lakegraph.model.paging import Page, PageRequest
from loaders.annotations import PermissionsByTableLoader, TagSummaryByCatalogLoader
from loaders.catalog import (
    EntityByPathLoader,
    RealTableByTableLoader,
    SchemasByCatalogLoader,
    SqlByEntityLoader,
    TablesBySchemaLoader,
)
from loaders.profiles import (
    ProfileByTableLoader,
    ProfilesByTableLoader,
    ProfileScheduleByTableLoader,
)
from loaders.tables import (
    CreationByTableLoader,
    EditorUrlByTableLoader,
    HistoryByTableLoader,
    LastChangeByTableLoader,
    PartitionsByTableLoader,
    PreviewByTableLoader,
    QualityConfigByTableLoader,
    QualityRunsByTableLoader,
    QualitySummaryByTableLoader,
    RowCountByTableLoader,
)
from resolvers.context import Info
from resolvers.datasets import Column, Dataset
from resolvers.entities import Entity
from resolvers.fields import Guard, argument, batched_field, described, root_field
from resolvers.paging import (
    DEFAULT_PAGE,
    After,
    Connection,
    First,
    ListWarning,
    NameContains,
    PartialConnection,
    page_arguments,
    page_request,
)
from resolvers.permissions import Permissions
from resolvers.previews import CommitConnection, Preview, preview_arguments
from resolvers.profile_types import ProfileSchedule, TableProfile, profile_id
from resolvers.quality_types import QualityConfig, QualityRun, QualitySummary
from resolvers.scalars import BigInt

Name = Annotated[str, argument("Unquoted, in any case.")]


def _child(name: Name) -> tuple[str]:
    return (name,)


def _tables(
    name_contains: NameContains = None, first: First = DEFAULT_PAGE, after: After = None
) -> PageRequest:
    return page_request(first, after, name_contains)


def _schemas(
    include_system: Annotated[bool, argument("Adds read-only system schemas.")] = False,
    first: First = DEFAULT_PAGE,
    after: After = None,
) -> tuple[PageRequest, bool]:
    return page_request(first, after), include_system


@strawberry.type(
    description="A dataset in a catalog. Its id, names and schema describe the logical catalog, "
    "whichever engine serves it. "
    "A name that its catalog lists but cannot read has an id of its own."
)
class Table(Dataset):
    schema: "Schema" = described("The schema that lists it.")
    relation_type: RelationType | None = described("Null if the engine does not say.")
    table_format: TableFormat | None = described("Null for a view.")

    readable_as: "Table | None" = batched_field(
        RealTableByTableLoader,
        needs=Guard.VISIBLE,
        description="For a name that this catalog lists but cannot read: "
        "the same table in the catalog that can.",
    )
    view_definition: str | None = batched_field(
        SqlByEntityLoader,
        needs=Capability.READ_SQL,
        description="A view's SQL, if you see every table and column that it touches.",
    )
    quality_config: QualityConfig | None = batched_field(
        QualityConfigByTableLoader,
        needs=Capability.READ_QUALITY,
        description="The rules that are checked against its rows, with their schedule.",
    )
    quality_runs: Connection[QualityRun] | None = batched_field(
        QualityRunsByTableLoader,
        arguments=page_arguments(20),
        needs=Capability.READ_QUALITY,
        description="Runs of its rules, and of other tools' checks, newest first.",
    )
    quality_summary: QualitySummary | None = batched_field(
        QualitySummaryByTableLoader,
        needs=Capability.READ_QUALITY,
        description="From stored results: it reads no rows.",
    )
    profile: TableProfile | None = batched_field(
        ProfileByTableLoader,
        arguments=profile_id,
        needs=Capability.READ_QUALITY,
        description="One of its `profiles`. It reads no rows.",
    )
    profiles: Connection[TableProfile] | None = batched_field(
        ProfilesByTableLoader,
        arguments=page_arguments(20),
        needs=Capability.READ_QUALITY,
        description="The profiles that ran as you, or as someone whom the engine treats alike, "
        "newest first.",
    )
    profile_schedule: ProfileSchedule | None = batched_field(
        ProfileScheduleByTableLoader,
        needs=Capability.READ_QUALITY,
        description="When it is profiled. Null if it is not scheduled.",
    )
    preview: Preview | None = batched_field(
        PreviewByTableLoader,
        arguments=preview_arguments,
        needs=Capability.PREVIEW,
        description="Some of its rows. It is never cached.",
    )
    sql_editor_url: str | None = batched_field(
        EditorUrlByTableLoader,
        arguments=preview_arguments,
        needs=Capability.PREVIEW,
        description="A link that opens a preview's SQL, with uncut values, in Superset's SQL Lab. "
        "It runs nothing. Null if no Superset is configured.",
    )
    history: CommitConnection | None = batched_field(
        HistoryByTableLoader,
        arguments=page_arguments(20),
        needs=Capability.HISTORY,
        description="Newest first, paged by version.",
    )
    permissions: Permissions | None = batched_field(
        PermissionsByTableLoader,
        needs=Capability.MANAGE_ACCESS,
        description="Its current policies in the policy engine. They are never cached.",
    )
    partition_columns: list[Column] | None = batched_field(
        PartitionsByTableLoader,
        needs=Capability.COLUMNS,
        description="The visible columns that it is partitioned by, directly or through a "
        "function. Null is unknown.",
    )
    created_at: datetime | None = batched_field(
        CreationByTableLoader,
        needs=Guard.VISIBLE,
        description="From its Delta or Iceberg log, while that has the first commit. Null is "
        "unknown.",
    )
    last_changed_at: datetime | None = batched_field(
        LastChangeByTableLoader,
        needs=Guard.VISIBLE,
        description="The time of its latest Delta or Iceberg commit. Null is unknown.",
    )
    row_count: BigInt | None = batched_field(
        RowCountByTableLoader,
        needs=Guard.VISIBLE,
        description="How many rows of a Delta or Iceberg table you may read. Null is unknown.",
    )


@strawberry.type(description="A namespace of tables in a catalog.")
class Schema(Entity):
    catalog: "Catalog" = described("The catalog that holds it.")
    is_system: bool = described(
        "It is the engine's own, such as `information_schema`, and read-only."
    )

    tables: Connection[Table] | None = batched_field(
        TablesBySchemaLoader,
        arguments=_tables,
        needs=Guard.VISIBLE,
        description="The tables and views that the engine lists for you, in name order.",
    )
    table: Table | None = batched_field(
        EntityByPathLoader,
        arguments=_child,
        needs=Guard.VISIBLE,
        description="The table or view of this name in it. Null if you see none.",
    )


@strawberry.type(description="The counts for one governed tag, over the columns that you see.")
class TagSummary:
    tag: str = described("The governed tag that these counts are for.")
    table_count: int = described("The tables that have a confirmed column.")
    confirmed_column_count: int = described("The columns that a person gave it.")
    suggested_column_count: int = described("The columns whose suggestion awaits review.")
    rejected_column_count: int = described("The columns it was rejected for or removed from.")


@strawberry.type(description="The top of the tree. Its name is unique in the installation.")
class Catalog(Entity):
    connector: str | None = described("The engine's name for it. It proves no table's format.")

    schemas: Connection[Schema] | None = batched_field(
        SchemasByCatalogLoader,
        arguments=_schemas,
        needs=Guard.VISIBLE,
        description="In name order. Internal schemas never appear.",
    )
    schema: Schema | None = batched_field(
        EntityByPathLoader,
        arguments=_child,
        needs=Guard.VISIBLE,
        description="The schema of this name in it. Null if you see none.",
    )
    classification: list[TagSummary] | None = batched_field(
        TagSummaryByCatalogLoader,
        needs=Capability.CLASSIFY,
        description="One for each governed tag. It looks at all of its tables.",
    )


@strawberry.type(
    description="What to show first. If discovery fails it is null with an error, never NO_ACCESS."
)
class Landing:
    state: LandingState = described("Whether you see no catalog, one or several.")
    catalog: Catalog | None = described(
        "The previous one if still authorized, else the workspace's or the "
        "configured default if authorized, else the first by name."
    )
    access_request_url: str | None = described("Where to ask for access, if the operator set one.")


@strawberry.type
class CatalogQuery:
    @root_field(PartialConnection[Catalog] | None, needs=Guard.VISIBLE)
    async def catalogs(
        self,
        info: Info,
        name_contains: NameContains = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Page[model.Catalog]:
        """The catalogs that you see, in name order."""
        request = page_request(first, after, name_contains)
        return await info.services.catalog.tree.catalogs(info.caller, request)

    @root_field(list[ListWarning] | None, needs=Guard.VISIBLE)
    async def catalog_warnings(self, info: Info) -> list[paging.ListWarning]:
        """Your catalogs and schemas that cannot be listed now.

        Ask for it beside a plain list such as `suggestions`, which leaves them out.
        """
        return await info.services.catalog.tree.warnings(info.caller)

    @root_field(Catalog | None, needs=Guard.VISIBLE)
    async def catalog(self, info: Info, name: Name) -> model.Entity | None:
        """The catalog of this name. Null if you see none."""
        return await info.context.loaders[EntityByPathLoader].load((None, (name,)))

    @root_field(Table | None, needs=Guard.VISIBLE)
    async def table(
        self, info: Info, catalog: Name, schema: Name, name: Name
    ) -> model.Entity | None:
        """The table or view at this path. Null if you see none."""
        return await info.context.loaders[EntityByPathLoader].load((None, (catalog, schema, name)))

    @root_field(Landing | None, needs=Guard.VISIBLE)
    async def landing(
        self,
        info: Info,
        previous: Annotated[
            str | None, argument("The catalog that the client had selected last.")
        ] = None,
    ) -> service.Landing:
        """Which page a client should open with, and with which catalog selected."""
        return await info.services.catalog.tree.landing(info.caller, previous)
