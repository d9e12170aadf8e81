"""Follows the change log for each channel that takes events, and queues what its user sees.

A channel's position and its message are stored in one transaction, and only if no other replica
has moved that position meanwhile. So each entry goes into exactly one message.
"""

import logging
import time
from collections.abc import Coroutine, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from lakegraph.access.access import Access
from lakegraph.access.partial import PartialList
from lakegraph.changes.channels import Channels, ChannelSettings
from lakegraph.changes.log import SCAN_BATCH, is_for
from lakegraph.changes.outbox import Outbox, enqueue
from lakegraph.changes.staleness import SYNC_ACTIONS
from lakegraph.changes.subjects import Subject, SubjectReader, subject_urn
from lakegraph.changes.visibility import ChangeVisibility
from lakegraph.changes.wording import alert_message
from lakegraph.model.annotations import Attribute, Owner
from lakegraph.model.batches import batched
from lakegraph.model.changes import Change, ChangeAction, ChannelFormat
from lakegraph.model.vocabulary import Vocabulary
from lakegraph.runtime.scheduler import run_periodically
from lakegraph.store.annotations import vocabulary_of
from lakegraph.store.change_log import read_last_id
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.tables import changes, channel_positions, deliveries
from lakegraph.store.transaction import Transaction

POLL_SECONDS = 1
# How often waiting entries are checked again, and the user's new tables listed.
RETRY_SECONDS = 15
# A burst that goes on is sent after this many times the channel's `fold_seconds`.
LONGEST_FOLD = 6
# The entries that one message covers. JSON has each of them in full, and the others count them.
JSON_ENTRIES = 500
FOLDED_ENTRIES = 10_000
# An entry is no longer news after this, whether it waited or its channel was turned off.
OLDEST = timedelta(days=7)
_DROPS = {ChangeAction.REMOVED, ChangeAction.COLUMNS_CHANGED}
_C = changes.c
log = logging.getLogger(__name__)


class _Position(NamedTuple):
    last_id: int
    waiting_ids: list[int]


class _Unsent(NamedTuple):
    """The entries after a channel's position."""

    position: _Position
    end_id: int
    first_at: datetime | None
    last_at: datetime | None


def start_channels(tx: Transaction, channels: Channels) -> None:
    """Place each new channel at the end of the log, so that it is sent no history."""
    for name, channel in channels.by_name.items():
        for workspace in channel.workspaces if channel.events else ():
            key = {"channel": name, "workspace": workspace}
            if not tx.db.scalar(select(channel_positions.c.id).filter_by(**key)):
                start = _Position(read_last_id(tx.db), [])
                tx.insert(channel_positions, [key | start._asdict()])


def alerts_to(channel: str, workspace: str) -> ColumnElement[bool]:
    return (deliveries.c.webhook == channel) & (deliveries.c.workspace == workspace)


@dataclass(eq=False)
class AlertService:
    store: Store
    access: Access
    visibility: ChangeVisibility
    subjects: SubjectReader
    outbox: Outbox

    def feeds(self) -> list["ChannelFeed"]:
        return [
            ChannelFeed(self, name, channel, workspace)
            for name, channel in self.outbox.channels.by_name.items()
            if channel.events
            for workspace in set(channel.workspaces)
        ]

    def background_tasks(self) -> list[Coroutine[None, None, None]]:
        return [
            run_periodically(f"Alerting {feed.name}", feed.advance, seconds=POLL_SECONDS)
            for feed in self.feeds()
        ]


class ChannelFeed:
    """One channel's reader of one workspace's log."""

    def __init__(
        self, service: AlertService, name: str, channel: ChannelSettings, workspace: str
    ) -> None:
        self.name = name
        self._service = service
        self._store = service.store
        self._channel = channel
        self._caller = channel.reader(workspace)
        self._key = {"channel": name, "workspace": workspace}
        self._alerts = alerts_to(name, workspace)
        is_json = service.outbox.channels.format_of(name) is ChannelFormat.JSON
        self._most_entries = JSON_ENTRIES if is_json else FOLDED_ENTRIES
        self._retry_at = 0.0

    async def advance(self) -> None:
        """Queue one message, if a burst has ended and the last message is no longer pending."""
        if is_retry := time.monotonic() >= self._retry_at:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            if _DROPS.intersection(self._channel.events):
                await self._store.catch_up()
                if await self._service.visibility.prefetch_listings(self._caller):
                    self._retry_at = 0
        if (unsent := await self._store.read(self._read_unsent)) is None:
            return
        position = unsent.position
        if unsent.first_at and unsent.last_at:
            fold = timedelta(seconds=self._channel.fold_seconds)
            if datetime.now(UTC) < min(
                unsent.last_at + fold, unsent.first_at + LONGEST_FOLD * fold
            ):
                return
        elif not (is_retry and position.waiting_ids):
            if unsent.end_id != position.last_id:
                await self._store.write(
                    self._save, position, position._replace(last_id=unsent.end_id)
                )
            return
        await self._store.catch_up()
        rows, last_id = await self._store.read(self._read_rows, unsent)
        shown, waiting_ids = await self._narrow(rows)
        if set(waiting_ids).difference(position.waiting_ids):
            log.warning(
                "Events for %s wait until their tables can be listed for %s",
                self.name,
                self._caller.username,
            )
        body = None
        if shown := await self._filter(shown):
            message = alert_message(self._caller.workspace, shown)
            body = self._service.outbox.render(self.name, message)
        await self._store.write(self._save, position, _Position(last_id, waiting_ids), body)
        if body:
            self._service.outbox.wake()

    async def _narrow(self, rows: Sequence[Any]) -> tuple[list[Change], list[int]]:
        """Return what the user is shown, and the entries that an engine could not decide."""
        partial_list = PartialList(self._service.access, self._caller)
        entries = [
            entry
            for batch in batched(rows, SCAN_BATCH)
            for entry in await self._service.visibility.narrow(self._caller, partial_list, batch)
        ]
        waiting_ids = [row.id for row, change, is_final in entries if not (change or is_final)]
        return [each.change for each in entries if each.change], waiting_ids

    async def _filter(self, shown: list[Change]) -> list[Change]:
        channel, workspace = self._channel, self._caller.workspace
        if not (channel.catalogs or channel.domains or channel.tags or channel.owners):
            return shown
        subjects = await self._service.subjects.read(workspace, set(map(subject_urn, shown)))
        vocabulary = await vocabulary_of(self._store, workspace)
        wanted = {urn for urn, it in subjects.items() if _matches(channel, it, vocabulary)}
        # A sync has no entity to filter by, and the channel asked for it by its action.
        return [it for it in shown if it.action in SYNC_ACTIONS or subject_urn(it) in wanted]

    def _is_wanted(self) -> ColumnElement[bool]:
        is_recent = _C.at > datetime.now(UTC) - OLDEST
        return is_for(self._caller) & among(_C.action, self._channel.events) & is_recent

    def _read_position(self, db: Connection) -> _Position | None:
        query = select(*channel_positions.c[_Position._fields]).filter_by(**self._key)
        return _Position(*row) if (row := db.execute(query).first()) else None

    def _read_unsent(self, db: Connection) -> _Unsent | None:
        """Return None while a message is pending, which a later one must not overtake."""
        end_id = read_last_id(db)
        # A store that was restored may be older than the channel.
        position = self._read_position(db) or _Position(-1, [])
        if end_id == position.last_id and not position.waiting_ids:
            return None
        if position.last_id < 0:
            return _Unsent(position, end_id, None, None)
        pending = select(deliveries.c.id).where(self._alerts, deliveries.c.due_at.is_not(None))
        if db.scalar(pending.limit(1)):
            return None
        span = select(func.min(_C.at), func.max(_C.at)).where(self._is_wanted())
        times = db.execute(span.where(_C.id > position.last_id, _C.id <= end_id)).one()
        return _Unsent(position, end_id, *times)

    def _read_rows(self, db: Connection, unsent: _Unsent) -> tuple[list[Any], int]:
        """Read the waiting entries and the new ones, and return the id that they go up to."""
        (last_id, waiting_ids), query = unsent.position, select(changes).order_by(_C.id)
        query = query.where(self._is_wanted())
        waiting = db.execute(query.where(among(_C.id, waiting_ids))).all()
        query = query.where(_C.id > last_id, _C.id <= unsent.end_id)
        new = db.execute(query.limit(self._most_entries)).all()
        return [*waiting, *new], new[-1].id if len(new) == self._most_entries else unsent.end_id

    def _save(
        self, tx: Transaction, before: _Position, after: _Position, body: str | None = None
    ) -> None:
        if (self._read_position(tx.db) or before) != before:
            return
        tx.upsert(channel_positions, self._key, after._asdict())
        if body:
            # Only the latest is kept, to show how the channel is doing.
            tx.delete_where(deliveries, self._alerts & deliveries.c.due_at.is_(None))
            enqueue(tx, self.name, body, workspace=self._caller.workspace, queued_at=tx.now)


def _matches(channel: ChannelSettings, subject: Subject, vocabulary: Vocabulary) -> bool:
    """Check that the subject has one of the values of each filter that is set, in any case."""
    owners = subject.members(Attribute.OWNERS)
    filters = (
        (channel.catalogs, subject.catalogs),
        (channel.domains, subject.domains(vocabulary)),
        (channel.tags, subject.members(Attribute.TAGS)),
        (channel.owners, owners | {Owner.parse(each).name for each in owners}),
    )
    return all(
        not wanted or set(map(str.casefold, wanted)) & set(map(str.casefold, found))
        for wanted, found in filters
    )
