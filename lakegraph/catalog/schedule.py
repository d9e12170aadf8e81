"""Syncs each engine and source at its interval, on one replica at a time."""

import asyncio
import logging
import secrets

from lakegraph.catalog.syncs import Syncable, SyncService
from lakegraph.model.errors import LakegraphError, for_operator
from lakegraph.model.sync import SyncState
from lakegraph.store.installation import take_lease
from lakegraph.store.store import Store

LEASE_SECONDS = 60
RETRY_SECONDS = 60
POLL_SECONDS = 15

log = logging.getLogger(__name__)


async def keep_synced(store: Store, syncs: SyncService) -> None:
    """Runs until it is cancelled."""
    scheduled = [each for each in syncs.syncables if each.interval_seconds]
    await asyncio.gather(*(_repeat(store, syncs, each) for each in scheduled))


async def _repeat(store: Store, syncs: SyncService, syncable: Syncable) -> None:
    while True:
        try:
            await _run_if_due(store, syncs, syncable)
        except LakegraphError as error:
            log.warning("The schedule of %s must wait: %s", syncable.name, for_operator(error))
        except Exception:
            log.exception("The schedule of %s failed unexpectedly", syncable.name)
        await asyncio.sleep(min(POLL_SECONDS, syncable.interval_seconds))


async def _run_if_due(store: Store, syncs: SyncService, syncable: Syncable) -> None:
    """The lease is the schedule: it is renewed during a sync, then held until the next is due."""
    lease, holder = f"sync {syncable.subject} {syncable.name}", secrets.token_hex(8)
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
