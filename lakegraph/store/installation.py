"""Reads and writes the key-value pairs that belong to the whole installation."""

import secrets

from sqlalchemy import Connection, select

from lakegraph.store.tables import installation
from lakegraph.store.transaction import Transaction


def read_value(db: Connection, key: str) -> str | None:
    value: str | None = db.scalar(select(installation.c.value).where(installation.c.key == key))
    return value


def write_value(tx: Transaction, key: str, value: str) -> None:
    stored = tx.db.execute(select(installation).where(installation.c.key == key))
    tx.reconcile(installation, ["key"], stored, [{"key": key, "value": value}])


def hashing_secret(tx: Transaction) -> bytes:
    """Return the secret that keys the hashes for hidden entities, creating it if needed.

    Without a key, a caller could test a guessed name against a hash.
    """
    secret = read_hashing_secret(tx.db) or secrets.token_bytes(32)
    write_value(tx, "hashing_secret", secret.hex())
    return secret


def read_hashing_secret(db: Connection) -> bytes:
    return bytes.fromhex(read_value(db, "hashing_secret") or "")
