"""Small shared state: the installation's and each workspace's values, and leases on work."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from sqlalchemy import Connection, select

from lakegraph.store.store import Store
from lakegraph.store.tables import installation, leases, workspace_values
from lakegraph.store.transaction import Transaction


def read_value(db: Connection, key: str) -> str | None:
    value: str | None = db.scalar(select(installation.c.value).where(installation.c.key == key))
    return value


def write_value(tx: Transaction, key: str, value: str) -> None:
    tx.upsert(installation, {"key": key}, {"value": value})


def hashing_secret(tx: Transaction) -> bytes:
    """Get or create the key of hidden entities' hashes, so that no guessed name can be tested."""
    secret = read_hashing_secret(tx.db) or secrets.token_bytes(32)
    write_value(tx, "hashing_secret", secret.hex())
    return secret


def read_hashing_secret(db: Connection) -> bytes:
    return bytes.fromhex(read_value(db, "hashing_secret") or "")


def read_workspace_values(db: Connection, key: str) -> dict[str, str]:
    """Read the value of a key for each workspace that has one."""
    c = workspace_values.c
    return dict(db.execute(select(c.workspace, c.value).where(c.key == key)).all())


def write_workspace_value(tx: Transaction, workspace: str, key: str, value: str) -> None:
    tx.upsert(workspace_values, {"workspace": workspace, "key": key}, {"value": value})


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
