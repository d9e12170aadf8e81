"""Syncs each engine and source at its interval, on one replica at a time."""

import asyncio
import secrets
from functools import partial

from lakegraph.catalog.syncs import Syncable, SyncService
from lakegraph.model.sync import SyncState
from lakegraph.runtime.scheduler import run_for_each, run_periodically
from lakegraph.store.leases import take_lease
from lakegraph.store.store import Store

LEASE_SECONDS = 60
RETRY_SECONDS = 60
POLL_SECONDS = 15


async def keep_synced(store: Store, syncs: SyncService) -> None:
    """Run until cancelled, following the syncs that admins add, change and remove."""

    async def scheduled() -> list[Syncable]:
        return [each for each in await syncs.syncables() if each.interval_seconds]

    async def loop(syncable: Syncable) -> None:
        await run_periodically(
            f"The schedule of {syncable.key.name}",
            partial(_run_if_due, store, syncs, syncable),
            seconds=min(POLL_SECONDS, syncable.interval_seconds),
            at_once=True,
        )

    await run_for_each("The schedule", scheduled, loop)


async def _run_if_due(store: Store, syncs: SyncService, syncable: Syncable) -> None:
    """Sync if the lease is free. It is renewed during the sync, then kept until the next is due."""
    lease, holder = " ".join(("sync", *syncable.key)), secrets.token_hex(8)
    if not await store.write(take_lease, lease, holder, LEASE_SECONDS):
        return
    running = asyncio.create_task(syncs.run_and_log(syncable))
    try:
        while not (await asyncio.wait([running], timeout=LEASE_SECONDS / 3))[0]:
            await store.write(take_lease, lease, holder, LEASE_SECONDS)
    finally:
        running.cancel()
    pause = syncable.interval_seconds
    if running.result().state is SyncState.FAILED:
        pause = min(pause, RETRY_SECONDS)
    await store.write(take_lease, lease, holder, pause)
