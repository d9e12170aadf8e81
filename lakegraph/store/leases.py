"""Leases, which let one process at a time do a piece of work."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from sqlalchemy import select

from lakegraph.store.store import Store
from lakegraph.store.tables import leases
from lakegraph.store.transaction import Transaction


def take_lease(tx: Transaction, name: str, holder: str, seconds: float) -> bool:
    """Take a lease that is free or expired, or set a new expiry on the holder's own.

    Returns False if someone else holds it.
    """
    stored = tx.db.execute(select(leases).where(leases.c.name == name)).all()
    if any(lease.holder != holder and lease.expires_at > tx.now for lease in stored):
        return False
    lease = {"name": name, "holder": holder, "expires_at": tx.now + timedelta(seconds=seconds)}
    tx.reconcile(leases, ["name"], stored, [lease])
    return True


@asynccontextmanager
async def leased(store: Store, name: str, holder: str, seconds: float) -> AsyncIterator[bool]:
    """Hold a lease for a block, and yield whether it was obtained.

    It is not renewed, so `seconds` must cover the work.
    """
    is_taken = await store.write(take_lease, name, holder, seconds)
    try:
        yield is_taken
    finally:
        if is_taken:
            await store.write(take_lease, name, holder, 0)
