"""Refreshing engines and sources, for admins."""

from datetime import datetime

import strawberry

from lakegraph.model import health as model
from lakegraph.model.health import SyncState, SyncSubject
from resolvers.context import Info
from resolvers.fields import Guard, Input, described, optional, root_field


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
    syncs: list[model.SyncStatus] = described(
        "One for each that was synced.", graphql_type=list[SyncStatus]
    )


@strawberry.type
class SyncQuery:
    @root_field(
        list[SyncStatus] | None,
        needs=Guard.ADMIN,
        description="Your workspace's engines and sources.",
    )
    async def syncs(self, info: Info) -> list[model.SyncStatus]:
        return await info.services.catalog.syncs.statuses(info.caller)


@strawberry.type
class SyncMutation:
    @root_field(
        SyncPayload | None,
        needs=Guard.ADMIN,
        description="Refreshes engines and sources, and waits for that.",
    )
    async def sync(self, info: Info, input: Input[SyncInput]) -> SyncPayload:
        request = info.services.catalog.syncs.request(
            info.caller, input.names, accept_removals=input.accept_removals
        )
        return SyncPayload(syncs=await info.mutate(request))
