"""The change log, its subscription, and notices of changes to come."""

from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.changes.notices import Plan
from lakegraph.model import changes as model
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction, DeliveryState
from lakegraph.model.impact import PlannedChange
from lakegraph.model.paging import Page
from resolvers.context import Info
from resolvers.entities import Entity
from resolvers.fields import Guard, described, optional, root_field
from resolvers.paging import DEFAULT_PAGE, After, First, ListWarning, Paged, page_request
from resolvers.refs import RefInput
from resolvers.scalars import Json
from resolvers.vocabulary import Owner


@strawberry.type(description="One entry of the change log.")
class Change:
    cursor: str = described("Pass it as `after` to go on from here.")
    id: strawberry.ID = described("The same whenever this entry is read, which a cursor is not.")
    at: datetime = described("When it was stored.")
    actor: str | None = described("Who made it. Null where a sync saw it.")
    action: ChangeAction = described("What it did. Each value tells what `before` and `after` are.")
    urn: str = described("The entity's URN at the time.")
    entity: Entity | None = described("Null once it is gone, and for DEFINITION_CHANGED.")
    before: Json | None = described("As far as you see it. Null once the entity is gone.")
    after: Json | None = described("The same, after the change.")


@strawberry.type(description="A page of the changes that you may see.")
class ChangeConnection(Paged[Change]):
    warnings: list[ListWarning] = described(
        "What cannot be listed now. Its changes come on a later page, once it can."
    )


@strawberry.input(description="A change that is planned.")
class SendChangeNoticeInput:
    ref: RefInput = described("The dataset or column that is to change.")
    change: PlannedChange = described("What is planned.")
    message: str | None = optional("Why, and what they should do.")
    effective_at: datetime | None = optional("When it is to happen.")
    disclose_names: bool | None = optional(
        "Names the subject and the affected columns to every owner. Left out, only those are "
        "named that the engine says the owner sees."
    )


@strawberry.type(description="One owner's part of a notice, on its way to one webhook.")
class Delivery:
    owner: Owner = described("Whom it is for.")
    webhook: str = described("The webhook's name in the configuration.")
    state: DeliveryState = described("How far it has come.")
    attempts: int = described("How many times it was posted.")
    problem: str | None = described("What went wrong the last time.")


@strawberry.type(description="Word of a planned change, to the owners of what it reaches.")
class ChangeNotice:
    id: strawberry.ID = described("For `changeNotice`.")
    sent_at: datetime = described("When it was stored.")
    deliveries: list[Delivery] = described("One for each owner and webhook.")
    restricted_count: int = described("How many are reached that you do not see. Nobody is told.")
    unowned_count: int = described("How many are reached that have no owner to tell.")
    truncated: bool = described("The walk ran out of its budget, so more may be reached.")


@strawberry.type(description="The result of sending a notice.")
class ChangeNoticePayload:
    notice: model.ChangeNotice = described("Deliveries follow.", graphql_type=ChangeNotice)


@strawberry.type
class ChangeQuery:
    @root_field(ChangeConnection | None, needs=Guard.SIGHT, description="Oldest first.")
    async def changes(
        self,
        info: Info,
        ref: Annotated[
            RefInput | None,
            strawberry.argument(description="Keeps one entity's, and its columns'."),
        ] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
        newest_first: Annotated[
            bool | None, strawberry.argument(description="Reads backwards, from the latest.")
        ] = False,
    ) -> Page[model.Change] | None:
        request, subject = page_request(first, after), ref.to_model() if ref else None
        log, caller = info.context.services.changes.log, info.context.caller
        return await log.page(caller, subject, request, newest_first=bool(newest_first))

    @root_field(ChangeNotice | None, needs=Guard.SIGHT, description="A notice that you sent.")
    async def change_notice(
        self, info: Info, id: Annotated[strawberry.ID, strawberry.argument(description="Its id.")]
    ) -> model.ChangeNotice | None:
        return await info.context.services.changes.notices.sent(info.context.caller, id)


@strawberry.type
class ChangeMutation:
    @root_field(
        ChangeNoticePayload | None,
        needs=Capability.EDIT_METADATA,
        description="Tells the owners of all that `checkChange` lists, by webhook. "
        "With none configured: UNSUPPORTED.",
    )
    async def send_change_notice(
        self,
        info: Info,
        input: Annotated[SendChangeNoticeInput, strawberry.argument(description="What to say.")],
    ) -> ChangeNoticePayload:
        said = (input.change, input.message, input.effective_at)
        plan = Plan(input.ref.to_model(), *said, bool(input.disclose_names))
        write = info.context.services.changes.notices.send(info.context.caller, plan)
        return ChangeNoticePayload(notice=await info.context.written(write))


@strawberry.type(description="Served over WebSocket, with the `graphql-transport-ws` protocol.")
class Subscription:
    @root_field(
        Change,
        needs=Guard.SIGHT,
        description="Changes the caller may see, in order, from now on. "
        "Pass the last `cursor` to resume without a gap. A change to something that cannot be "
        "listed for the moment comes late.",
        is_subscription=True,
    )
    async def changes(self, info: Info, after: After = None) -> AsyncGenerator[model.Change, None]:
        async for change in info.context.services.changes.log.follow(info.context.caller, after):
            info.context.begin_anew()
            yield change
