"""Shows admins how their workspace's channels are doing, and sends test messages."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.changes.alerts import alerts_to
from lakegraph.changes.channels import ChannelSettings
from lakegraph.changes.outbox import Outbox
from lakegraph.changes.sending import send
from lakegraph.changes.wording import trial_message
from lakegraph.model.caller import Caller, Role
from lakegraph.model.changes import AlertDelivery, ChannelStatus, ChannelTest, DeliveryState
from lakegraph.model.errors import NotFound
from lakegraph.model.vocabulary import Domain
from lakegraph.store.annotations import vocabulary_of
from lakegraph.store.store import Store
from lakegraph.store.tables import deliveries


@dataclass(eq=False)
class ChannelService:
    _store: Store
    _access: Access
    _outbox: Outbox

    async def statuses(self, caller: Caller) -> list[ChannelStatus]:
        require_role(caller, Role.PLATFORM_ADMIN)
        channels = self._outbox.channels

        def read(db: Connection) -> Iterator[ChannelStatus]:
            for name, channel in sorted(channels.of(caller.workspace).items()):
                row = db.execute(
                    select(deliveries).where(alerts_to(name, caller.workspace))
                ).first()
                last = row and AlertDelivery(
                    row.queued_at, DeliveryState(row.state), row.attempts, row.problem
                )
                yield ChannelStatus(
                    name, channels.format_of(name), channel.events, channel.user, last or None
                )

        return await self._store.read(lambda db: list(read(db)))

    async def test(self, caller: Caller, name: str) -> ChannelTest:
        """Send a test message now, with one attempt, and check that events can reach it."""
        require_role(caller, Role.PLATFORM_ADMIN)
        channels = self._outbox.channels
        if (channel := channels.of(caller.workspace).get(name)) is None:
            choices = ", ".join(sorted(channels.of(caller.workspace))) or "none is configured"
            raise NotFound(
                f"No channel is called {name!r} ({choices}).", inputPath=["input", "name"]
            )
        body = self._outbox.render(name, trial_message(name, caller.username))
        (attempt,) = await send(channels, name, {secrets.token_hex(16): body})
        problems = [attempt.problem] if attempt.problem else []
        if channel.events:
            problems += await self._obstacles(channel, caller.workspace)
        return ChannelTest(attempt.is_delivered, problems)

    async def _obstacles(self, channel: ChannelSettings, workspace: str) -> list[str]:
        """Find what would keep a channel silent. Nothing that only its user sees is named."""
        listing = await self._access.documents.listed(channel.reader(workspace))
        found = []
        if listing.failures:
            found.append(
                f"An engine did not list everything for {channel.user}. It must be up, and must "
                "let the gateway act for a user who has no token."
            )
        elif not listing.tables:
            found.append(f"{channel.user} sees no table. Check `user` and `groups`.")
        vocabulary = await vocabulary_of(self._store, workspace)
        domains = {each.name.casefold() for each in vocabulary.all(Domain)}
        unknown = (name for name in channel.domains if name.casefold() not in domains)
        return found + [f"No domain is called {name!r}." for name in unknown]
