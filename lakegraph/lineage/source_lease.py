"""Lets one load of a source run at a time, across processes, since each takes many transactions."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import bindparam, select

from lakegraph.lineage.last_load import forget_last_load
from lakegraph.model.errors import Conflict, LakegraphError
from lakegraph.model.health import SyncKey
from lakegraph.store.installation import take_lease
from lakegraph.store.store import Store
from lakegraph.store.tables import leases
from lakegraph.store.transaction import Transaction

P = ParamSpec("P")
T = TypeVar("T")

# After a load is killed, the next one waits for up to this long.
LEASE_SECONDS = 15
POLL_SECONDS = 0.25
_HOLDER = select(leases.c.holder).where(leases.c.name == bindparam("lease"))


@dataclass(frozen=True)
class SourceLease:
    _store: Store
    _name: str
    _holder: str

    async def write(
        self, change: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Write, unless the lease has been lost."""

        def if_held(tx: Transaction) -> T:
            if tx.db.scalar(_HOLDER, {"lease": self._name}) != self._holder:
                raise Conflict("The source was removed, or another load of it has taken over.")
            return change(tx, *args, **kwargs)

        return await self._store.write(if_held)

    async def keep(self) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 3)
            # The load's own next write reports any failure.
            with suppress(LakegraphError):
                await self.write(take_lease, self._name, self._holder, LEASE_SECONDS)


@asynccontextmanager
async def leased_source(store: Store, key: SyncKey) -> AsyncIterator[SourceLease]:
    """Wait until no other load of the source is running, and keep others waiting for a block."""
    name, holder = _lease_of(key), secrets.token_hex(8)
    while not await store.write(take_lease, name, holder, LEASE_SECONDS):  # noqa: ASYNC110
        await asyncio.sleep(POLL_SECONDS)
    lease = SourceLease(store, name, holder)
    keeping = asyncio.create_task(lease.keep())
    try:
        yield lease
    finally:
        keeping.cancel()
        with suppress(LakegraphError):
            await lease.write(_release, key)


def end_loading(tx: Transaction, key: SyncKey) -> None:
    """Stop any load of a source whose facts are withdrawn, and have the next one load it all."""
    _release(tx, key)
    forget_last_load(tx, key)


def _release(tx: Transaction, key: SyncKey) -> None:
    tx.delete_where(leases, leases.c.name == _lease_of(key))


def _lease_of(key: SyncKey) -> str:
    return " ".join(("load", *key))
