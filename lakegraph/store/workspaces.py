"""Reads and writes the key-value pairs that belong to a workspace."""

from sqlalchemy import Connection, select

from lakegraph.store.tables import workspace_values
from lakegraph.store.transaction import Transaction


def read_workspace_values(db: Connection, key: str) -> dict[str, str]:
    """Read the value of a key for each workspace that has one."""
    c = workspace_values.c
    return dict(db.execute(select(c.workspace, c.value).where(c.key == key)).all())


def write_workspace_value(tx: Transaction, workspace: str, key: str, value: str) -> None:
    c = workspace_values.c
    stored = tx.db.execute(select(workspace_values).where(c.workspace == workspace, c.key == key))
    row = {"workspace": workspace, "key": key, "value": value}
    tx.reconcile(workspace_values, ["key"], stored, [row])
