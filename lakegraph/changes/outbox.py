"""Sees each stored delivery to its webhook, at least once."""

import asyncio
from collections.abc import Coroutine, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from lakegraph.changes.settings import WebhookSettings
from lakegraph.model.changes import DeliveryState
from lakegraph.runtime.scheduler import run_periodically
from lakegraph.store.store import Store
from lakegraph.store.tables import deliveries
from lakegraph.store.transaction import Transaction

AT_ONCE = 8
TIMEOUT_SECONDS = 10
# Between attempts: about a day in all.
PAUSES_SECONDS = (5, 30, 300, 1_800, 7_200, 18_000, 57_600)
_D = deliveries.c


class Outbox:
    def __init__(self, store: Store, webhooks: Mapping[str, WebhookSettings]) -> None:
        self._store = store
        self.webhooks = webhooks
        # Each is served apart, so that a slow one holds up no other. None is any former one.
        self._has_new = {name: asyncio.Event() for name in (*webhooks, None)}

    def wake(self) -> None:
        for event in self._has_new.values():
            event.set()

    def background_tasks(self) -> list[Coroutine[None, None, None]]:
        return [
            run_periodically("Sending change notices", partial(self._send_due, name), has_new)
            for name, has_new in self._has_new.items()
        ]

    async def _send_due(self, webhook: str | None) -> None:
        ours = _D.webhook == webhook if webhook else _D.webhook.not_in(self.webhooks)
        while await self._store.read(_due, ours):
            due = await self._store.write(_claim, ours)
            problems = await self._post(webhook, due)
            await self._store.write(_settle, list(zip(due, problems, strict=True)))

    async def _post(self, webhook: str | None, due: Sequence[Any]) -> Sequence[str | None]:
        if webhook is None:
            return ["The webhook is no longer configured."] * len(due)
        # The HTTP client would add a tenth to every start.
        from lakegraph.changes.posting import post_all

        return await post_all(self.webhooks[webhook], due, TIMEOUT_SECONDS)


def _due(db: Connection, ours: ColumnElement[bool]) -> Sequence[Any]:
    query = select(deliveries).where(_D.due_at <= datetime.now(UTC), ours)
    return db.execute(query.order_by(_D.due_at, _D.id).limit(AT_ONCE)).all()


def _claim(tx: Transaction, ours: ColumnElement[bool]) -> Sequence[Any]:
    """Other replicas leave them alone, unless this one dies with them."""
    due = _due(tx.db, ours)
    later = {"due_at": tx.now + timedelta(seconds=6 * TIMEOUT_SECONDS)}
    tx.update(deliveries, {row.id: later for row in due})
    return due


def _settle(tx: Transaction, tried: Sequence[tuple[Any, str | None]]) -> None:
    for row, problem in tried:
        state, due_at = DeliveryState.FAILED if problem else DeliveryState.DELIVERED, None
        if problem and row.attempts < len(PAUSES_SECONDS):
            state = DeliveryState.PENDING
            due_at = tx.now + timedelta(seconds=PAUSES_SECONDS[row.attempts])
        outcome = {"state": state, "due_at": due_at, "problem": problem}
        tx.update(deliveries, {row.id: {**outcome, "attempts": row.attempts + 1}})
