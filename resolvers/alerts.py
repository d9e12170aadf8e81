"""The inbox, what a user follows, and the channels that events are sent to."""

from datetime import datetime
from typing import Annotated

import strawberry

from lakegraph.changes.inbox import InboxFilter
from lakegraph.model import changes as model
from lakegraph.model import entities
from lakegraph.model.changes import ChangeAction, ChannelFormat, DeliveryState, InboxReason
from lakegraph.model.paging import Page
from resolvers.annotations import EntityPayload
from resolvers.changes import Change
from resolvers.context import Info
from resolvers.curation import EntityInput
from resolvers.entities import Entity
from resolvers.enums import publish
from resolvers.fields import Guard, Input, argument, described, mutation, optional, root_field
from resolvers.paging import (
    DEFAULT_PAGE,
    After,
    CountedConnection,
    First,
    page_request,
)

publish(
    InboxReason,
    "Why an entry is in your inbox.",
    OWNER="You or your group own it, what contains it, or a dataset that the job writes.",
    FOLLOWER="You follow it, what contains it, or a dataset that the job writes.",
    REQUESTER="It decides your access request.",
    ROLE="You are a steward and a tag is suggested, or an admin and it is about a sync or about "
    "access to something that has no owner.",
)
publish(
    ChannelFormat,
    "What a channel is sent.",
    JSON="Signed JSON, by webhook.",
    SLACK="A Slack message, by webhook.",
    TEAMS="An Adaptive Card, by webhook.",
    EMAIL="Plain text, by SMTP.",
)


@strawberry.type(description="An entry of the change log that concerns you.")
class InboxItem:
    change: Change = described("The entry. Mark it by its `id`.")
    summary: str = described("The entry in one line of plain text.")
    reason: InboxReason = described("Why you are told.")
    is_read: bool = described("You have marked it as read.")


@strawberry.type(description="One message of events, on its way to a channel.")
class AlertDelivery:
    queued_at: datetime = described("When it was stored.")
    state: DeliveryState = described(
        "Whether it has been delivered, is still being tried, or was given up."
    )
    attempts: int = described("How many times it was sent.")
    problem: str | None = described("What went wrong the last time.")


@strawberry.type(description="A webhook or a list of mail addresses, from the configuration.")
class Channel:
    name: str = described("Its name in the configuration.")
    format: ChannelFormat = described("The form of its messages.")
    events: list[ChangeAction] = described("The actions that it takes.")
    user: str | None = described("Whose visibility bounds its events. Null if it takes none.")
    last_alert: AlertDelivery | None = described("Null until it has had an event.")


@strawberry.type(description="The result of sending a test message.")
class TestChannelPayload:
    delivered: bool = described("The webhook or the mail server accepted it.")
    problems: list[str] = described("Why it did not, and what would keep events from the channel.")


@strawberry.input(description="Some entries of your inbox.")
class MarkReadInput:
    ids: list[strawberry.ID] = described("The `id` of each item's `change`.")
    read: bool | None = optional("False marks them as unread.")


@strawberry.input(description="How much of your inbox you have read.")
class MarkAllReadInput:
    through: strawberry.ID | None = optional(
        "The `id` of the newest change that you were shown, so that later ones stay unread."
    )


@strawberry.input(description="The channel to send a test message to.")
class TestChannelInput:
    name: str = described("Its name in the configuration.")


@strawberry.type
class AlertQuery:
    @root_field(CountedConnection[InboxItem] | None, needs=Guard.VISIBLE)
    async def inbox(
        self,
        info: Info,
        unread_only: Annotated[bool | None, argument("Leaves out what you have read.")] = False,
        actions: Annotated[
            list[ChangeAction] | None,
            argument("Keeps the items whose change has one of these actions."),
        ] = None,
        first: First = DEFAULT_PAGE,
        after: After = None,
    ) -> Page[model.InboxItem]:
        """Recent changes to what you own or follow, newest first, without those that you made."""
        wanted, request = InboxFilter(bool(unread_only), actions), page_request(first, after)
        return await info.services.changes.inbox.page(info.caller, wanted, request)

    @root_field(CountedConnection[Entity] | None, needs=Guard.VISIBLE)
    async def following(
        self, info: Info, first: First = DEFAULT_PAGE, after: After = None
    ) -> Page[entities.Entity]:
        """What you follow and still see, in URN order."""
        return await info.services.changes.follows.page(info.caller, page_request(first, after))

    @root_field(list[Channel] | None, needs=Guard.ADMIN)
    async def channels(self, info: Info) -> list[model.ChannelStatus]:
        """This workspace's channels, in name order."""
        return await info.services.changes.channels.statuses(info.caller)


@strawberry.type
class AlertMutation:
    @mutation(needs=Guard.VISIBLE)
    async def follow(self, info: Info, input: Input[EntityInput]) -> EntityPayload:
        """Puts the later changes of an entity, and of all that it contains, in your inbox."""
        follows, ref = info.services.changes.follows, input.ref.to_model()
        return EntityPayload(entity=await follows.change(info.caller, ref, is_followed=True))

    @mutation(needs=Guard.VISIBLE)
    async def unfollow(self, info: Info, input: Input[EntityInput]) -> EntityPayload:
        """Undoes `follow`. You are still told of what you own."""
        follows, ref = info.services.changes.follows, input.ref.to_model()
        return EntityPayload(entity=await follows.change(info.caller, ref, is_followed=False))

    @mutation(needs=Guard.VISIBLE)
    async def mark_read(self, info: Info, input: Input[MarkReadInput]) -> bool:
        """Marks entries of your inbox. An unknown id is ignored. Returns true."""
        is_read = input.read is not False
        await info.services.changes.inbox.mark(info.caller, input.ids, is_read=is_read)
        return True

    @mutation(needs=Guard.VISIBLE)
    async def mark_all_read(self, info: Info, input: Input[MarkAllReadInput]) -> bool:
        """Marks your whole inbox as read. Returns true."""
        await info.services.changes.inbox.mark_all_read(info.caller, input.through)
        return True

    @mutation(TestChannelPayload, needs=Guard.ADMIN)
    async def test_channel(self, info: Info, input: Input[TestChannelInput]) -> model.ChannelTest:
        """Sends a channel a test message, and waits for the answer."""
        return await info.services.changes.channels.test(info.caller, input.name)
