"""The change log, its subscription, and notices of changes to come."""

from collections.abc import AsyncGenerator
from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.changes.notices import NoticePlan
from lakegraph.model import changes as model
from lakegraph.model.capability import Capability
from lakegraph.model.changes import ChangeAction, DeliveryState
from lakegraph.model.impact import PlannedChange
from lakegraph.model.paging import Page
from resolvers.context import Info
from resolvers.entities import Entity
from resolvers.fields import Guard, Input, argument, described, mutation, optional, root_field
from resolvers.nodes import Node
from resolvers.paging import DEFAULT_PAGE, After, First, ListWarning, Paged, page_request
from resolvers.refs import RefInput
from resolvers.scalars import Json
from resolvers.vocabulary import Owner


@strawberry.type(description="One entry of the change log.")
class Change(Node):
    cursor: str = described("Pass it as `after` to go on from here.")
    id: strawberry.ID = described("Stable across reads, unlike `cursor`.")
    at: datetime = described("When it was stored.")
    actor: str | None = described("Who made it. Null where no user did.")
    action: ChangeAction = described("What it did, which decides what `before` and `after` hold.")
    urn: str = described("The entity's URN at the time, or that of a sync or an access request.")
    entity: Entity | None = described("Null once it is gone, and for a definition or a sync.")
    before: Json | None = described("The part of the old value that you see. Null once it is gone.")
    after: Json | None = described("The same for the new value.")


@strawberry.type(description="A page of the changes that you may see.")
class ChangeConnection(Paged[Change]):
    warnings: list[ListWarning] = described(
        "What cannot be listed now. Its changes come on a later page, once it can."
    )


@strawberry.input(description="A change that is planned.")
class SendChangeNoticeInput:
    ref: RefInput = described("The dataset or column that is to change.")
    change: PlannedChange = described("The kind of change that the owners are warned of.")
    message: str | None = optional("Why, and what they should do.")
    effective_at: datetime | None = optional("When it is to happen.")
    disclose_names: bool | None = optional(
        "Names the subject and the affected columns to every owner. Left out, only those are "
        "named that the engine says the owner sees."
    )


@strawberry.type(description="One owner's part of a notice, on its way to one webhook.")
class Delivery:
    owner: Owner = described("The owner of affected entities whom this part is for.")
    webhook: str = described("The webhook's name in the configuration.")
    state: DeliveryState = described(
        "Whether it has been delivered, is still being tried, or was given up."
    )
    attempts: int = described("How many times it was posted.")
    problem: str | None = described("What went wrong the last time.")


@strawberry.type(description="A notice of a planned change, to the owners of what it affects.")
class ChangeNotice(Node):
    id: strawberry.ID = described("For `changeNotice` and `node`.")
    sent_at: datetime = described("When it was stored.")
    deliveries: list[Delivery] = described("One for each owner and webhook.")
    restricted_count: int = described("How many affected entities are hidden. Nobody is told.")
    unowned_count: int = described("How many affected entities have no owner to tell.")
    truncated: bool = described("The walk ran out of its budget, so more may be reached.")


@strawberry.type(description="The result of sending a notice.")
class ChangeNoticePayload:
    notice: model.ChangeNotice = described(
        "The stored notice. Its deliveries are made in the background.", graphql_type=ChangeNotice
    )


@strawberry.type
class ChangeQuery:
    @root_field(ChangeConnection | None, needs=Guard.VISIBLE)
    async def changes(
        self,
        info: Info,
        ref: Annotated[
            RefInput | None, argument("Keeps the changes of one entity and its columns.")
        ] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
        newest_first: Annotated[bool | None, argument("Reads backwards, from the latest.")] = False,
    ) -> Page[model.Change] | None:
        """The entries of the change log that you may see, oldest first."""
        request, subject = page_request(first, after), ref.to_model() if ref else None
        return await info.services.changes.log.page(
            info.caller, subject, request, newest_first=bool(newest_first)
        )

    @root_field(ChangeNotice | None, needs=Guard.VISIBLE)
    async def change_notice(
        self,
        info: Info,
        id: Annotated[strawberry.ID, argument("The id that `sendChangeNotice` returned.")],
    ) -> model.ChangeNotice | None:
        """A notice that you sent."""
        return await info.services.changes.notices.sent(info.caller, id)


@strawberry.type
class ChangeMutation:
    @mutation(needs=Capability.EDIT_METADATA)
    async def send_change_notice(
        self, info: Info, input: Input[SendChangeNoticeInput]
    ) -> ChangeNoticePayload:
        """Tells the owners of all that `checkChange` lists, by webhook.

        With none configured: UNSUPPORTED.
        """
        details = (input.change, input.message, input.effective_at)
        plan = NoticePlan(input.ref.to_model(), *details, bool(input.disclose_names))
        notice = await info.services.changes.notices.send(info.caller, plan)
        return ChangeNoticePayload(notice=notice)


@strawberry.type(description="Served over WebSocket, with the `graphql-transport-ws` protocol.")
class Subscription:
    @root_field(Change, needs=Guard.VISIBLE, is_subscription=True)
    async def changes(self, info: Info, after: After = None) -> AsyncGenerator[model.Change, None]:
        """Changes the caller may see, in order, from now on.

        Pass the last `cursor` to resume without a gap. A change to something that cannot be listed
        for the moment comes late.
        """
        async for change in info.services.changes.log.follow(info.caller, after):
            info.context.reset()
            yield change
