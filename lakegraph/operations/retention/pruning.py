"""Prunes the store on one replica at a time, in small steps so that other writers hardly wait."""

import asyncio
import logging
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from sqlalchemy import Connection, Select

from lakegraph.model.batches import batched
from lakegraph.model.errors import Conflict
from lakegraph.operations.retention import records
from lakegraph.operations.retention.runs import delete_runs, histories_with_old_runs, plan_pruning
from lakegraph.operations.retention.settings import RetentionSettings
from lakegraph.store.leases import take_lease
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction

ROWS_PER_STEP = 500
# Finding old rows can take a scan, so one search serves many steps.
ROWS_PER_SEARCH = 100_000
INTERVAL_SECONDS = 3_600
POLL_SECONDS = 300
LEASE_SECONDS = 60
# SQLite does not queue its writers, so those of other processes need a gap.
PAUSE_SECONDS = 0.02

# Deletes some rows, and returns how many.
Deletion = Callable[[Transaction], int]

log = logging.getLogger(__name__)


class Pruner:
    def __init__(self, store: Store, settings: RetentionSettings) -> None:
        self._store = store
        self._settings = settings
        self._next_poll_at = 0.0

    async def prune_if_due(self) -> None:
        if time.monotonic() < self._next_poll_at:
            return
        self._next_poll_at = time.monotonic() + POLL_SECONDS
        # This lease is the schedule. Nobody renews it, so it runs out when pruning is due.
        turn = ("pruning schedule", secrets.token_hex(8), INTERVAL_SECONDS)
        if await self._store.write(take_lease, *turn) and (counts := await self.prune()):
            log.info("Pruned %s", ", ".join(f"{what}: {n:,}" for what, n in counts.items()))

    async def prune(self) -> Counter[str]:
        """Prune once, and return how many records of each kind were deleted."""
        lease, counts = ("pruning", secrets.token_hex(8)), Counter[str]()

        def under_lease(tx: Transaction, step: Deletion) -> int:
            if not take_lease(tx, *lease, LEASE_SECONDS):
                raise Conflict("Another process is pruning the store.")
            return step(tx)

        await self._store.write(under_lease, lambda _: 0)
        async for what, step in self._steps(datetime.now(UTC)):
            counts[what] += await self._store.write(under_lease, step)
            await asyncio.sleep(PAUSE_SECONDS)
        await self._store.write(take_lease, *lease, 0)
        return +counts

    async def _steps(self, now: datetime) -> AsyncIterator[tuple[str, Deletion]]:
        """Yield the deletions to make. They are found in reads, which hold up no writer."""
        read, settings = self._store.read, self._settings
        if settings.run_days:
            cutoff = now - timedelta(days=settings.run_days)
            for history in await read(histories_with_old_runs, cutoff):
                while plan := await read(plan_pruning, history, cutoff, ROWS_PER_STEP):
                    yield "runs", partial(delete_runs, plan=plan)
        for kind, days in (
            (records.QUALITY_RUNS, settings.quality_days),
            (records.READS, settings.usage_days),
            (records.NOTICES, settings.notice_days),
            (records.CHANGES, settings.change_days),
        ):
            query = kind.old(now - timedelta(days=days))
            while days and (ids := await read(_some, query)):
                for batch in batched(ids, ROWS_PER_STEP):
                    yield kind.name, partial(_delete, kind, batch)


def _some(db: Connection, query: Select[Any]) -> list[int]:
    return list(db.scalars(query.limit(ROWS_PER_SEARCH)))


def _delete(kind: records.RecordKind, ids: Sequence[int], tx: Transaction) -> int:
    tx.delete(kind.table, going := kind.before_deleting(tx, ids))
    return len(going)
