"""A workspace's sources, their coverage, and the audit log of its configuration, for admins."""

from datetime import datetime
from typing import Any

import strawberry

from lakegraph.lineage.coverage import CoverageRow
from lakegraph.model import workspace as model
from lakegraph.model.paging import Page
from lakegraph.model.workspace import AuditAction, SourceDefinition, SourceOrigin
from resolvers.context import Info
from resolvers.fields import Guard, Input, described, root_field
from resolvers.paging import DEFAULT_PAGE, After, First, Paged, page_request
from resolvers.scalars import Json
from resolvers.syncs import SyncStatus


@strawberry.type(description="Where lineage and metadata are read from.")
class Source:
    name: str = described("As edges and warnings name it.")
    kind: str = described("Such as `dbt`.")
    origin: SourceOrigin = described("How it came to be here.")
    settings: Json = described("Its settings, with secrets masked.")
    health: SyncStatus = described("How its last sync went.")
    staleness: str | None = described("Why its data may be out of date. Null while it is fresh.")


@strawberry.input(description="One source.")
class SourceInput:
    name: str = described("Letters, digits, `_`, `.` and `-`. Unique in the workspace.")
    kind: str = described("An installed kind.")
    settings: Any = described(
        "The keys of its `[sources.NAME]` section, besides `kind` and `workspace`.",
        graphql_type=Json,
    )


@strawberry.input(description="The sources that a workspace is to have.")
class SetSourcesInput:
    sources: list[SourceInput] = described("The whole list of sources with the origin API.")


@strawberry.input(description="A source to remove.")
class RemoveSourceInput:
    name: str = described("Its name.")


@strawberry.type(description="The result of changing sources.")
class SourcesPayload:
    sources: list[model.Source] = described("All current sources.", graphql_type=list[Source])


@strawberry.type(description="One change to a workspace's configuration.")
class AuditEntry:
    at: datetime = described("When it was stored.")
    actor: str = described("Who made it.")
    action: AuditAction = described("What it changed.")
    before: Json | None = described("The old value, without secrets. Null for a creation.")
    after: Json | None = described("The new value, without secrets. Null for a deletion.")


@strawberry.type(description="A page of the audit log.")
class AuditEntryConnection(Paged[AuditEntry]):
    pass


@strawberry.type
class SourceQuery:
    @root_field(
        list[Source] | None, needs=Guard.ADMIN, description="Your workspace's sources, by name."
    )
    async def sources(self, info: Info) -> list[model.Source]:
        return await info.services.workspaces.sources.listed(info.caller)

    @root_field(
        AuditEntryConnection | None,
        needs=Guard.ADMIN,
        description="Changes to your workspace's configuration, oldest first.",
    )
    async def audit_log(
        self, info: Info, first: First = DEFAULT_PAGE, after: After = None
    ) -> Page[model.AuditEntry]:
        request = page_request(first, after)
        return await info.services.workspaces.audit.page(info.caller, request)


@strawberry.type
class SourceMutation:
    @root_field(
        SourcesPayload | None,
        needs=Guard.ADMIN,
        description="Replaces the sources that were saved this way. One that is left out is "
        "removed, as by `removeSource`. If any is refused, nothing changes.",
    )
    async def set_sources(self, info: Info, input: Input[SetSourcesInput]) -> SourcesPayload:
        wanted = [SourceDefinition(each.name, each.kind, each.settings) for each in input.sources]
        save = info.services.workspaces.sources.save(info.caller, wanted)
        return SourcesPayload(sources=await info.mutate(save))

    @root_field(
        SourcesPayload | None,
        needs=Guard.ADMIN,
        description="Removes a source that is not in the config file, with its descriptions, "
        "tags, owners, models and checks. Its direct edges are retired. Its jobs' runs stay.",
    )
    async def remove_source(self, info: Info, input: Input[RemoveSourceInput]) -> SourcesPayload:
        remove = info.services.workspaces.sources.remove(info.caller, input.name)
        return SourcesPayload(sources=await info.mutate(remove))


@strawberry.type(description="How many of one platform's datasets have lineage.")
class LineageCoverage:
    platform: str = described("Such as `kafka`.")
    dataset_count: int = described("How many datasets you see. At least one.")
    with_lineage_count: int = described("How many are at either end of a current edge.")
    with_column_lineage_count: int = described(
        "How many are at either end of a column mapping between things that you see."
    )
    lineage_share: float = described("From 0 to 1.")
    column_lineage_share: float = described("From 0 to 1, of all that you see.")
    is_exact: bool = described("False if a catalog is left out, which `catalogWarnings` names.")


@strawberry.type
class CoverageQuery:
    @root_field(
        list[LineageCoverage] | None,
        needs=Guard.VISIBLE,
        description="By platform. It reads all of your workspace's lineage.",
    )
    async def lineage_coverage(self, info: Info) -> list[CoverageRow]:
        return await info.services.lineage.coverage.report(info.caller)
