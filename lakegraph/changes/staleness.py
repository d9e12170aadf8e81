"""Logs the syncs that go stale or recover, and shows those entries to the admins of each."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection

from lakegraph.access.partial import PartialList
from lakegraph.catalog.syncs import Syncable, SyncService
from lakegraph.changes.visibility import VisibleEntry, change_of
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.changes import ChangeAction
from lakegraph.model.health import SyncKey
from lakegraph.model.urn import escaped
from lakegraph.store.change_log import Entry, append
from lakegraph.store.logged_states import LoggedStates, StateKind
from lakegraph.store.store import Store
from lakegraph.store.syncs import read_statuses
from lakegraph.store.transaction import Transaction

SYNC_ACTIONS = (ChangeAction.SYNC_STALE, ChangeAction.SYNC_RECOVERED)


class StalenessLog:
    def __init__(self, store: Store, syncs: SyncService) -> None:
        self._store = store
        self._syncs = syncs

    async def log_changes(self) -> None:
        """Any replica may call this, since the write compares the states again."""
        await self._store.catch_up()
        syncables = await self._syncs.syncables()
        if await self._store.read(lambda db: any(_unlogged(db, syncables))):
            await self._store.write(_log, syncables)

    async def show(self, caller: Caller, _: PartialList, rows: Sequence[Any]) -> list[VisibleEntry]:
        urns = {_urn(each.key) for each in await self._syncs.managed_by(caller)}
        return [
            VisibleEntry(row, change_of(row, None, (None, row.after)) if row.urn in urns else None)
            for row in rows
        ]


def _urn(key: SyncKey) -> str:
    return f"urn:lakegraph:sync:({key.subject},{escaped(key.name)})"


def _unlogged(
    db: Connection, syncables: Sequence[Syncable]
) -> Iterator[tuple[LoggedStates, Entry]]:
    for workspace, group in grouped(syncables, lambda each: each.key.workspace).items():
        keys = [each.key for each in group]
        states = LoggedStates(db, workspace, StateKind.STALE_SYNC, map(_urn, keys))
        for syncable, status in zip(group, read_statuses(db, keys), strict=True):
            urn, why = _urn(syncable.key), status.staleness(syncable.interval_seconds)
            # One that has not run yet is in neither state.
            if status.finished_at and bool(why) != bool(states.get(urn)):
                action = ChangeAction.SYNC_STALE if why else ChangeAction.SYNC_RECOVERED
                at = status.succeeded_at and status.succeeded_at.isoformat()
                after = {"subject": status.subject, "name": status.name, "succeededAt": at}
                yield states, Entry(urn, action, None, after | {"reason": why}, workspace)


def _log(tx: Transaction, syncables: Sequence[Syncable]) -> None:
    for states, entry in list(_unlogged(tx.db, syncables)):
        states.save(tx, {entry.urn: entry.after["reason"]})
        append(tx, [entry])
