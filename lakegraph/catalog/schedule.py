"""Syncs each engine and source at its interval, on one replica at a time."""

import asyncio
import secrets
from functools import partial

from lakegraph.catalog.syncs import Syncable, SyncService
from lakegraph.model.sync import SyncState
from lakegraph.runtime.scheduler import run_periodically
from lakegraph.store.leases import take_lease
from lakegraph.store.store import Store

LEASE_SECONDS = 60
RETRY_SECONDS = 60
POLL_SECONDS = 15


async def keep_synced(store: Store, syncs: SyncService) -> None:
    """Runs until it is cancelled, following the sources that admins add, change and remove."""
    running: dict[Syncable, asyncio.Task[None]] = {}

    async def update_schedule() -> None:
        scheduled = {each for each in await syncs.syncables() if each.interval_seconds}
        for syncable in running.keys() - scheduled:
            running.pop(syncable).cancel()
        for syncable in scheduled - running.keys():
            loop = run_periodically(
                f"The schedule of {syncable.key.name}",
                partial(_run_if_due, store, syncs, syncable),
                seconds=min(POLL_SECONDS, syncable.interval_seconds),
                at_once=True,
            )
            running[syncable] = asyncio.create_task(loop)

    try:
        await run_periodically("The schedule", update_schedule, seconds=POLL_SECONDS, at_once=True)
    finally:
        for task in running.values():
            task.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)


async def _run_if_due(store: Store, syncs: SyncService, syncable: Syncable) -> None:
    """The lease is the schedule: it is renewed during a sync, then held until the next is due."""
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
