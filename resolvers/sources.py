"""A workspace's sources, their syncs and coverage, and the audit log of its configuration."""

from datetime import datetime
from typing import Annotated, Any

import strawberry

from lakegraph.lineage.coverage import CoverageRow
from lakegraph.model import health
from lakegraph.model import workspace as model
from lakegraph.model.health import SyncState, SyncSubject
from lakegraph.model.paging import Page
from lakegraph.model.workspace import AuditAction, SourceDefinition, SourceOrigin
from resolvers.context import Info
from resolvers.fields import Guard, Input, argument, described, mutation, optional, root_field
from resolvers.paging import DEFAULT_PAGE, After, Counted, First, page_request
from resolvers.scalars import Json


@strawberry.type(
    description="How the last sync of an engine or source went. The server's log has every cause, "
    "some of which can name what you may not see."
)
class SyncStatus:
    subject: SyncSubject = described("What kind of thing it is.")
    name: str = described("Its name in the configuration.")
    state: SyncState | None = described("Null until its first sync ends.")
    finished_at: datetime | None = described("When the last sync ended.")
    succeeded_at: datetime | None = described("When one last ended as SUCCEEDED.")
    held_catalogs: list[str] = described(
        "Of the catalogs that you see, those whose removals are held."
    )
    problems: list[str] = described("For a source: the first of the files and rows it refused.")
    unresolved: list[str] = described(
        "For a source: what it read and could not follow, and so left out instead of guessing. "
        "Of the first 500, those that name nothing hidden from you."
    )


@strawberry.input(description="What to sync.")
class SyncInput:
    names: list[str] | None = optional("Engines and sources. Left out: all of your workspace's.")
    accept_removals: bool = described("Applies removals that would be held.", default=False)


@strawberry.type(description="The result of a sync.")
class SyncPayload:
    syncs: list[health.SyncStatus] = described(
        "One for each that was synced.", graphql_type=list[SyncStatus]
    )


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
    kind: str = described("An installed kind of source, such as `dbt`.")
    settings: Any = described(
        "The keys of its `[sources.NAME]` section, besides `kind` and `workspace`.",
        graphql_type=Json,
    )


@strawberry.input(description="The sources that a workspace is to have.")
class SetSourcesInput:
    sources: list[SourceInput] = described("The whole list of sources with the origin API.")


@strawberry.input(description="A source to remove.")
class RemoveSourceInput:
    name: str = described("The source's name, as in `sources`.")


@strawberry.type(description="The result of changing sources.")
class SourcesPayload:
    sources: list[model.Source] = described("All current sources.", graphql_type=list[Source])


@strawberry.type(description="One change to a workspace's configuration.")
class AuditEntry:
    at: datetime = described("When it was stored.")
    actor: str = described("The name of the user who made the change.")
    action: AuditAction = described(
        "The kind of change, which decides what `before` and `after` hold."
    )
    before: Json | None = described("The old value, without secrets. Null for a creation.")
    after: Json | None = described("The new value, without secrets. Null for a deletion.")


@strawberry.type(description="A page of the audit log.")
class AuditEntryConnection(Counted[AuditEntry]):
    pass


@strawberry.type
class SourceQuery:
    @root_field(list[Source] | None, needs=Guard.ADMIN)
    async def sources(self, info: Info) -> list[model.Source]:
        """Your workspace's sources, by name."""
        return await info.services.workspaces.sources.listed(info.caller)

    @root_field(AuditEntryConnection | None, needs=Guard.ADMIN)
    async def audit_log(
        self,
        info: Info,
        first: First = DEFAULT_PAGE,
        after: After = None,
        newest_first: Annotated[bool | None, argument("Reverses the order.")] = False,
    ) -> Page[model.AuditEntry]:
        """Changes to your workspace's configuration, oldest first."""
        log, request = info.services.workspaces.audit, page_request(first, after)
        return await log.page(info.caller, request, newest_first=bool(newest_first))

    @root_field(list[SyncStatus] | None, needs=Guard.ADMIN)
    async def syncs(self, info: Info) -> list[health.SyncStatus]:
        """Your workspace's engines and sources."""
        return await info.services.catalog.syncs.statuses(info.caller)


@strawberry.type
class SourceMutation:
    @mutation(needs=Guard.ADMIN)
    async def set_sources(self, info: Info, input: Input[SetSourcesInput]) -> SourcesPayload:
        """Replaces the sources that were saved this way.

        One that is left out is removed, as by `removeSource`. If any is refused, nothing changes.
        """
        wanted = [SourceDefinition(each.name, each.kind, each.settings) for each in input.sources]
        sources = await info.services.workspaces.sources.save(info.caller, wanted)
        return SourcesPayload(sources=sources)

    @mutation(needs=Guard.ADMIN)
    async def remove_source(self, info: Info, input: Input[RemoveSourceInput]) -> SourcesPayload:
        """Removes a source that is not in the config file, and all that it gave: its lineage, jobs,
        runs, usage, annotations and checks. Posted events are the source `openlineage`, or `trino
        listener`. It cannot be undone.
        """
        sources = await info.services.workspaces.sources.remove(info.caller, input.name)
        return SourcesPayload(sources=sources)

    @mutation(needs=Guard.ADMIN)
    async def sync(self, info: Info, input: Input[SyncInput]) -> SyncPayload:
        """Refreshes engines and sources, and waits for that."""
        service = info.services.catalog.syncs
        syncs = service.request(info.caller, input.names, accept_removals=input.accept_removals)
        return SyncPayload(syncs=await syncs)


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
    @root_field(list[LineageCoverage] | None, needs=Guard.VISIBLE)
    async def lineage_coverage(self, info: Info) -> list[CoverageRow]:
        """By platform. It reads all of your workspace's lineage."""
        return await info.services.lineage.coverage.report(info.caller)
