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

from sqlalchemy import Connection, Select, Table, exists, false, func, select

from lakegraph.model.batches import batched
from lakegraph.model.errors import Conflict
from lakegraph.model.profiles import ProfileStatus
from lakegraph.operations.retention.runs import delete_runs, histories_with_old_runs, plan_pruning
from lakegraph.operations.retention.settings import RetentionSettings
from lakegraph.store.column_types import among
from lakegraph.store.installation import take_lease
from lakegraph.store.quality import RESULT, RUN
from lakegraph.store.store import Store
from lakegraph.store.tables import (
    activity,
    changes,
    counted_queries,
    deliveries,
    incidents,
    notices,
    observed_days,
    profiles,
    quality_runs,
    query_shapes,
    reads,
    reported_searches,
)
from lakegraph.store.transaction import Transaction

_HOLDS_A_LATEST = exists().where(RESULT.run_id == RUN.id, RESULT.is_latest)
_HAS_READS = exists().where(reads.c.shape_id == query_shapes.c.id)
# What can come to hold after a row was found, and then keeps it.
_KEPT_IF = {quality_runs: _HOLDS_A_LATEST, query_shapes: _HAS_READS}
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


def _old_quality_runs(cutoff: datetime) -> Select[Any]:
    return select(RUN.id).where(RUN.ended_at <= cutoff, ~_HOLDS_A_LATEST)


def _old_profiles(cutoff: datetime) -> Select[Any]:
    """Select old profiles. A table keeps the latest completed one of each user."""
    p, later = profiles.c, profiles.alias().c
    is_alike = (later.name_id == p.name_id) & (later.ran_as == p.ran_as)
    is_replaced = exists().where(is_alike, later.status == p.status, later.id > p.id)
    has_failed = p.status == ProfileStatus.ERRORED
    return select(p.id).where(p.ended_at <= cutoff, is_replaced | has_failed)


def _old_reads(cutoff: datetime) -> Select[Any]:
    """Select old reads. Each name keeps its last, or the table would seem never to be read."""
    r, later = reads.c, reads.alias().c
    is_not_last = exists().where(later.name_id == r.name_id, later.at > r.at)
    return select(r.id).where(r.at <= cutoff, is_not_last)


def _unread_shapes(_: datetime) -> Select[Any]:
    return select(query_shapes.c.id).where(~_HAS_READS)


def _old_query_ids(cutoff: datetime) -> Select[Any]:
    return select(counted_queries.c.id).where(counted_queries.c.at <= cutoff)


def _old_days(cutoff: datetime) -> Select[Any]:
    """Select the days whose reads may be gone, which then no longer count as observed."""
    return select(observed_days.c.id).where(observed_days.c.first_at <= cutoff)


def _old_activity(cutoff: datetime) -> Select[Any]:
    return select(activity.c.id).where(activity.c.day <= cutoff)


def _old_reported_searches(cutoff: datetime) -> Select[Any]:
    return select(reported_searches.c.id).where(reported_searches.c.day <= cutoff)


def _old_incidents(cutoff: datetime) -> Select[Any]:
    return select(incidents.c.id).where(incidents.c.closed_at <= cutoff)


def _old_notices(cutoff: datetime) -> Select[Any]:
    d, n = deliveries.c, notices.c
    is_pending = exists().where(d.notice_id == n.id, d.due_at.is_not(None))
    return select(n.id).where(n.sent_at <= cutoff, ~is_pending)


def _old_changes(cutoff: datetime) -> Select[Any]:
    """Select only a prefix of the log, so that a cursor which is still found missed nothing."""
    c, other = changes.c, changes.alias().c
    first_young = select(other.id).where(other.at > cutoff).order_by(other.id).limit(1)
    last = select(func.max(other.id))
    end = func.coalesce(first_young.scalar_subquery(), last.scalar_subquery())
    return select(c.id).where(c.id < end).order_by(c.id)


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
        for what, table, select_old, days in (
            ("quality runs", quality_runs, _old_quality_runs, settings.quality_days),
            ("incidents", incidents, _old_incidents, settings.incident_days),
            ("profiles", profiles, _old_profiles, settings.quality_days),
            ("reads", reads, _old_reads, settings.usage_days),
            ("query shapes", query_shapes, _unread_shapes, settings.usage_days),
            ("query ids", counted_queries, _old_query_ids, settings.usage_days),
            ("observed days", observed_days, _old_days, settings.usage_days),
            ("activity", activity, _old_activity, settings.activity_days),
            ("searches", reported_searches, _old_reported_searches, settings.activity_days),
            ("notices", notices, _old_notices, settings.notice_days),
            ("changes", changes, _old_changes, settings.change_days),
        ):
            query = select_old(now - timedelta(days=days))
            while days and (ids := await read(_read_ids, query)):
                for batch in batched(ids, ROWS_PER_STEP):
                    yield what, partial(_delete, table, batch)


def _read_ids(db: Connection, query: Select[Any]) -> list[int]:
    return list(db.scalars(query.limit(ROWS_PER_SEARCH)))


def _delete(table: Table, ids: Sequence[int], tx: Transaction) -> int:
    return tx.delete_where(table, among(table.c.id, ids) & ~_KEPT_IF.get(table, false()))
