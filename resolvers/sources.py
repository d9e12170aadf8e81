"""A workspace's sources, and the audit of its configuration, for admins."""

from datetime import datetime
from typing import Annotated, Any

import strawberry

from lakegraph.model import workspace as model
from lakegraph.model.paging import Page
from lakegraph.model.workspace import AuditAction, SourceDefinition, SourceOrigin
from resolvers.annotations import WHAT_TO_CHANGE
from resolvers.context import Info
from resolvers.fields import Guard, described, root_field
from resolvers.paging import DEFAULT_PAGE, After, First, Paged, page_request
from resolvers.scalars import Json
from resolvers.syncs import SyncStatus


@strawberry.type(description="Where lineage and metadata are read from.")
class Source:
    name: str = described("As edges and warnings name it.")
    kind: str = described("Such as `dbt`.")
    origin: SourceOrigin = described("How it came to be here.")
    settings: Json = described("Those that were set, with secrets masked.")
    health: SyncStatus = described("How its last sync went.")
    staleness: str | None = described("Why what it gave may be out of date. Null while fresh.")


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
    sources: list[SourceInput] = described("All whose origin is to be API.")


@strawberry.input(description="A source to remove.")
class RemoveSourceInput:
    name: str = described("Its name.")


@strawberry.type(description="The result of changing sources.")
class SourcesPayload:
    sources: list[model.Source] = described("All of them, now.", graphql_type=list[Source])


@strawberry.type(description="One change to a workspace's configuration.")
class AuditEntry:
    at: datetime = described("When it was stored.")
    actor: str = described("Who made it.")
    action: AuditAction = described("What it changed.")
    before: Json | None = described("As it was, without secrets. Null for what it made.")
    after: Json | None = described("As it became, without secrets. Null for what it deleted.")


@strawberry.type(description="A page of the audit log.")
class AuditEntryConnection(Paged[AuditEntry]):
    pass


@strawberry.type
class SourceQuery:
    @root_field(list[Source] | None, needs=Guard.ADMIN, description="Your workspace's, by name.")
    async def sources(self, info: Info) -> list[model.Source]:
        return await info.context.services.workspaces.sources.listed(info.context.caller)

    @root_field(
        AuditEntryConnection | None,
        needs=Guard.ADMIN,
        description="Changes to your workspace's configuration, oldest first.",
    )
    async def audit_log(
        self, info: Info, first: First = DEFAULT_PAGE, after: After = None
    ) -> Page[model.AuditEntry]:
        request = page_request(first, after)
        return await info.context.services.workspaces.audit.page(info.context.caller, request)


@strawberry.type
class SourceMutation:
    @root_field(
        SourcesPayload | None,
        needs=Guard.ADMIN,
        description="Replaces the sources that were saved this way. One that is left out is "
        "removed, as by `removeSource`. If any is refused, nothing changes.",
    )
    async def set_sources(
        self, info: Info, input: Annotated[SetSourcesInput, WHAT_TO_CHANGE]
    ) -> SourcesPayload:
        wanted = [SourceDefinition(each.name, each.kind, each.settings) for each in input.sources]
        save = info.context.services.workspaces.sources.save(info.context.caller, wanted)
        return SourcesPayload(sources=await info.context.written(save))

    @root_field(
        SourcesPayload | None,
        needs=Guard.ADMIN,
        description="Removes a source that is not in the config file, with its descriptions, "
        "tags, owners, models and checks. Its direct edges are retired. Its jobs' runs stay.",
    )
    async def remove_source(
        self, info: Info, input: Annotated[RemoveSourceInput, WHAT_TO_CHANGE]
    ) -> SourcesPayload:
        remove = info.context.services.workspaces.sources.remove(info.context.caller, input.name)
        return SourcesPayload(sources=await info.context.written(remove))
