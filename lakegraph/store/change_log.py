"""Appends to the change log. Ids follow commit order, since only one writer runs at a time."""

import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from lakegraph.model.changes import ChangeAction
from lakegraph.store.tables import EVERY_WORKSPACE, changes
from lakegraph.store.transaction import Transaction


class Entry(NamedTuple):
    """A change to log. `actor` is None for one that a sync found."""

    urn: str
    action: ChangeAction
    before: Any = None
    after: Any = None
    workspace: str = EVERY_WORKSPACE
    actor: str | None = None
    # For an edit of an entity: the name that the entry follows through merges.
    name_id: int | None = None
    column_path: str = ""


def read_last_id(db: Connection) -> int:
    return db.scalar(select(func.max(changes.c.id))) or 0


def append(tx: Transaction, entries: Iterable[Entry]) -> None:
    rows = [{**entry._asdict(), "at": tx.now, "token": secrets.token_hex(16)} for entry in entries]
    tx.insert(changes, rows)
