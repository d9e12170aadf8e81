"""Stores the notices and alerts for each channel, and delivers each of them at least once."""

import asyncio
import logging
import secrets
from collections.abc import Coroutine, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from lakegraph.changes.channels import Channels
from lakegraph.changes.formats import render
from lakegraph.changes.sending import Attempt, send
from lakegraph.changes.wording import Message
from lakegraph.model.changes import DeliveryState
from lakegraph.runtime.scheduler import run_periodically
from lakegraph.store.store import Store
from lakegraph.store.tables import deliveries
from lakegraph.store.transaction import Transaction

AT_ONCE = 8
# Longer than an attempt can take.
CLAIM_SECONDS = 60
# The pauses between attempts: about a day in all.
PAUSES_SECONDS = (5, 30, 300, 1_800, 7_200, 18_000, 57_600)
# Later alerts wait behind one that is pending, so its pauses grow only this far.
ALERT_PAUSE_SECONDS = 300
_D = deliveries.c
log = logging.getLogger(__name__)


class Outbox:
    """Runs a background task for each channel, which sends the deliveries that are due."""

    def __init__(self, store: Store, channels: Channels) -> None:
        self._store = store
        self.channels = channels
        # A slow channel holds up no other. None stands for those that have left the config file.
        self._has_new = {name: asyncio.Event() for name in (*channels.by_name, None)}

    def render(self, channel: str, message: Message) -> str:
        return render(message, self.channels.format_of(channel), self.channels.public_url)

    def wake(self) -> None:
        for event in self._has_new.values():
            event.set()

    def background_tasks(self) -> list[Coroutine[None, None, None]]:
        return [
            run_periodically("Sending to a channel", partial(self._send_due, name), has_new)
            for name, has_new in self._has_new.items()
        ]

    async def _send_due(self, channel: str | None) -> None:
        to_channel = _D.webhook == channel if channel else _D.webhook.not_in(self.channels.by_name)
        while await self._store.read(_read_due, to_channel):
            due = await self._store.write(_claim, to_channel)
            attempts = await send(self.channels, channel, {row.token: row.body for row in due})
            await self._store.write(_record_attempts, list(zip(due, attempts, strict=True)))


def enqueue(tx: Transaction, channel: str, body: str, **origin: Any) -> None:
    """Store a delivery. `origin` is a notice's `notice_id` and `owner`, or an alert's columns."""
    row = {"webhook": channel, "token": secrets.token_hex(16), "body": body, "due_at": tx.now}
    tx.insert(deliveries, [{**row, "state": DeliveryState.PENDING, "attempts": 0, **origin}])


def _read_due(db: Connection, to_channel: ColumnElement[bool]) -> Sequence[Any]:
    query = select(deliveries).where(_D.due_at <= datetime.now(UTC), to_channel)
    return db.execute(query.order_by(_D.due_at, _D.id).limit(AT_ONCE)).all()


def _claim(tx: Transaction, to_channel: ColumnElement[bool]) -> Sequence[Any]:
    """Postpone the due deliveries, so that other replicas send them only if this one dies."""
    due = _read_due(tx.db, to_channel)
    later = {"due_at": tx.now + timedelta(seconds=CLAIM_SECONDS)}
    tx.update(deliveries, {row.id: later for row in due})
    return due


def _record_attempts(tx: Transaction, tried: Sequence[tuple[Any, Attempt]]) -> None:
    for row, attempt in tried:
        state, due_at = DeliveryState.DELIVERED, None
        if not attempt.is_delivered:
            pause = _next_pause(row, attempt, tx.now)
            state = DeliveryState.FAILED if pause is None else DeliveryState.PENDING
            due_at = None if pause is None else tx.now + timedelta(seconds=pause)
        if state is DeliveryState.FAILED:
            log.warning("A message to %s is given up: %s", row.webhook, attempt.problem)
        outcome = {"state": state, "due_at": due_at, "problem": attempt.problem}
        tx.update(deliveries, {row.id: {**outcome, "attempts": row.attempts + 1}})


def _next_pause(row: Any, attempt: Attempt, now: datetime) -> float | None:
    """Return the seconds until the next attempt, or None to give up."""
    pauses = PAUSES_SECONDS[row.attempts :]
    if row.notice_id:
        return pauses[0] if pauses else None
    if attempt.is_rejected or now - row.queued_at > timedelta(days=1):
        return None
    return min([*pauses[:1], ALERT_PAUSE_SECONDS])
