"""Runs the syncs of engines and sources, on request or on a schedule, and records their results."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeAlias

from lakegraph.access.access import Access
from lakegraph.access.capabilities import require_role
from lakegraph.access.remarks import with_visible_remarks
from lakegraph.model.caller import Caller, Role
from lakegraph.model.entities import Catalog
from lakegraph.model.errors import BadInput, LakegraphError, for_operator
from lakegraph.model.health import SyncKey, SyncReport, SyncState, SyncStatus
from lakegraph.runtime.scheduler import run_for_each, run_periodically
from lakegraph.store.installation import take_lease
from lakegraph.store.store import Store
from lakegraph.store.syncs import forget_sync, read_statuses, record_sync
from lakegraph.store.tables import leases
from lakegraph.store.transaction import Transaction

# Steps done, out of a total where one is known.
Progress: TypeAlias = Callable[[int, int | None], None]

log = logging.getLogger(__name__)
LEASE_SECONDS = 60
RETRY_SECONDS = 60
POLL_SECONDS = 15


class Syncable(Protocol):
    """Something that can be synced: an engine's catalogs, one catalog, or a source."""

    @property
    def key(self) -> SyncKey: ...

    @property
    def interval_seconds(self) -> float: ...

    def serves(self, workspace: str) -> bool: ...

    async def run(
        self, report: SyncReport, progress: Progress, *, accept_removals: bool
    ) -> None: ...


def select_syncables(
    available: Sequence[Syncable], names: Collection[str] | None
) -> list[Syncable]:
    """Select syncables by name, or all of them for None. An unknown name is `BadInput`."""
    known = [each.key.name for each in available]
    for name in names or ():
        if name not in known:
            choices = ", ".join(known) or "none is configured"
            message = f"No engine or source is called {name!r} ({choices})."
            raise BadInput(message, ["input", "names"])
    return [each for each in available if names is None or each.key.name in names]


class SyncService:
    def __init__(
        self, store: Store, access: Access, syncables: Callable[[], Awaitable[Sequence[Syncable]]]
    ) -> None:
        """`syncables` is called each time, since admins add and remove sources."""
        self._store = store
        self._access = access
        self.syncables = syncables

    async def run(
        self,
        syncable: Syncable,
        progress: Progress = lambda *_: None,
        *,
        accept_removals: bool = False,
    ) -> SyncReport:
        """Run a sync with no access check, for the operator and the schedule."""
        report = SyncReport()
        try:
            await syncable.run(report, progress, accept_removals=accept_removals)
        except LakegraphError as error:
            report.failures.append(for_operator(error))
        except Exception as error:
            log.exception("The sync of %s failed unexpectedly", syncable.key.name)
            report.failures.append(f"Unexpected {type(error).__name__}: the log has the details.")
        await self._store.write(record_sync, syncable.key, report)
        return report

    async def run_and_log(self, syncable: Syncable, *, accept_removals: bool = False) -> SyncReport:
        report = await self.run(syncable, accept_removals=accept_removals)
        name = syncable.key.name
        log.info("Sync of %s: %s %s", name, report.state, report.counts)
        for line in (*report.failures, *report.warnings):
            log.warning("Sync of %s: %s", name, line)
        for catalog, tables in report.held.items():
            log.warning("Sync of %s: removing %d tables from %s is held", name, tables, catalog)
        return report

    async def request(
        self, caller: Caller, names: Collection[str] | None, *, accept_removals: bool
    ) -> list[SyncStatus]:
        """Run syncs for an admin."""
        chosen = select_syncables(await self.managed_by(caller), names)
        for syncable in chosen:
            log.info("Sync of %s asked for by %r", syncable.key.name, caller.username)
            await self.run_and_log(syncable, accept_removals=accept_removals)
        return await self._statuses(caller, chosen)

    async def statuses(self, caller: Caller) -> list[SyncStatus]:
        return await self._statuses(caller, await self.managed_by(caller))

    async def managed_by(self, caller: Caller) -> list[Syncable]:
        require_role(caller, Role.PLATFORM_ADMIN)
        return [each for each in await self.syncables() if each.serves(caller.workspace)]

    async def _statuses(self, caller: Caller, syncables: Sequence[Syncable]) -> list[SyncStatus]:
        statuses = await self._store.read(read_statuses, [each.key for each in syncables])
        statuses = await with_visible_remarks(self._store, self._access.graph, caller, statuses)
        # The service identity may see catalogs that this admin does not.
        names = [name for status in statuses for name in status.held_catalogs]
        found = await self._access.paths.find(caller, [(None, (n,)) for n in names], recheck=False)
        visible = {name for name, it in zip(names, found, strict=True) if isinstance(it, Catalog)}
        return [
            replace(status, held_catalogs=tuple(n for n in status.held_catalogs if n in visible))
            for status in statuses
        ]


async def keep_synced(store: Store, syncs: SyncService) -> None:
    """Run until cancelled, following the syncs that admins add, change and remove."""

    async def scheduled() -> list[Syncable]:
        return [each for each in await syncs.syncables() if each.interval_seconds]

    async def loop(syncable: Syncable) -> None:
        step = partial(_run_if_due, store, syncs, syncable)
        name, seconds = syncable.key.name, min(POLL_SECONDS, syncable.interval_seconds)
        await run_periodically(f"The schedule of {name}", step, seconds=seconds, at_once=True)

    await run_for_each("The schedule", scheduled, loop)


def reset_sync(tx: Transaction, key: SyncKey) -> None:
    """Forget a sync's last result and its place in the schedule, so that it is due at once."""
    forget_sync(tx, key)
    tx.delete_where(leases, leases.c.name == _lease_of(key))


def _lease_of(key: SyncKey) -> str:
    return " ".join(("sync", *key))


async def _run_if_due(store: Store, syncs: SyncService, syncable: Syncable) -> None:
    """Sync if the lease is free. It is renewed during the sync, then kept until the next is due."""
    lease, holder = _lease_of(syncable.key), secrets.token_hex(8)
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
