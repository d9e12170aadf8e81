"""Reads and writes key-value pairs: those of the whole installation, and a workspace's."""

import secrets

from sqlalchemy import Connection, select

from lakegraph.store.tables import installation, workspace_values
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
