"""Leases, which let one process at a time do a piece of work."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from sqlalchemy import select

from lakegraph.store.store import Store
from lakegraph.store.tables import leases
from lakegraph.store.transaction import Transaction


def take_lease(tx: Transaction, name: str, holder: str, seconds: float) -> bool:
    """Take or renew a lease. Returns False if another holder has it and it has not expired."""
    stored = tx.db.execute(select(leases).where(leases.c.name == name)).all()
    if any(lease.holder != holder and lease.expires_at > tx.now for lease in stored):
        return False
    lease = {"name": name, "holder": holder, "expires_at": tx.now + timedelta(seconds=seconds)}
    tx.reconcile(leases, ["name"], stored, [lease])
    return True


@asynccontextmanager
async def leased(store: Store, name: str, holder: str, seconds: float) -> AsyncIterator[bool]:
    """Hold a lease for a block, and yield whether it was taken. It is never renewed."""
    is_taken = await store.write(take_lease, name, holder, seconds)
    try:
        yield is_taken
    finally:
        if is_taken:
            await store.write(take_lease, name, holder, 0)
