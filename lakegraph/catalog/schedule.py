"""Syncs each engine and source at its interval, on one replica at a time."""

import asyncio
import secrets

from lakegraph.catalog.syncs import Syncable, SyncService
from lakegraph.model.sync import SyncState
from lakegraph.runtime.scheduler import logging_failure
from lakegraph.store.leases import take_lease
from lakegraph.store.store import Store

LEASE_SECONDS = 60
RETRY_SECONDS = 60
POLL_SECONDS = 15


async def keep_synced(store: Store, syncs: SyncService) -> None:
    """Runs until it is cancelled, following the sources that admins add, change and remove."""
    running: dict[Syncable, asyncio.Task[None]] = {}
    try:
        while True:
            with logging_failure("The schedule"):
                scheduled = {each for each in await syncs.syncables() if each.interval_seconds}
                for syncable in running.keys() - scheduled:
                    running.pop(syncable).cancel()
                for syncable in scheduled - running.keys():
                    running[syncable] = asyncio.create_task(_repeat(store, syncs, syncable))
            await asyncio.sleep(POLL_SECONDS)
    finally:
        for task in running.values():
            task.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)


async def _repeat(store: Store, syncs: SyncService, syncable: Syncable) -> None:
    while True:
        with logging_failure(f"The schedule of {syncable.key.name}"):
            await _run_if_due(store, syncs, syncable)
        await asyncio.sleep(min(POLL_SECONDS, syncable.interval_seconds))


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
