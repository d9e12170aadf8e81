"""Writes the renames of columns, and confirms each once its old column is known to be gone."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import select

from lakegraph.identity.known_columns import engine_columns
from lakegraph.model.entities import has_column
from lakegraph.store.column_types import among
from lakegraph.store.tables import column_renames, entities, entity_names
from lakegraph.store.transaction import Transaction

_C = column_renames.c
_UNCONFIRMED = select(_C.id, _C.old_path, entities.c.urn, entities.c.is_governed).where(
    _C.confirmed_at.is_(None),
    entity_names.c.name_id == _C.name_id,
    entities.c.id == entity_names.c.entity_id,
)


class ColumnRename(NamedTuple):
    """A statement that a column, or a member of one, was renamed."""

    name_id: int
    old_path: Sequence[str]
    new_path: Sequence[str]
    renamed_at: datetime


def write_column_renames(
    tx: Transaction, source: str, given: Iterable[ColumnRename], *, is_confirmed: bool = False
) -> bool:
    """Add the renames that are new. Returns whether there were any."""
    new = {(id_, tuple(old), tuple(new), at) for id_, old, new, at in given}
    if new:
        query = select(*_C[ColumnRename._fields]).where(among(_C.name_id, {it[0] for it in new}))
        stored = tx.db.execute(query.where(_C.source == source))
        new -= {(id_, tuple(old), tuple(new), at) for id_, old, new, at in stored}
    state = {"source": source, "confirmed_at": tx.now if is_confirmed else None}
    tx.insert(column_renames, [ColumnRename(*each)._asdict() | state for each in sorted(new)])
    return bool(new)


def confirm_column_renames(tx: Transaction) -> None:
    """Confirm what the snapshot bears out. A false claim must not take a tag off a column."""
    if not (rows := tx.db.execute(_UNCONFIRMED).all()):
        return
    listed = engine_columns(tx.db, {row.urn for row in rows})
    confirmed = (
        row.id
        for row in rows
        if not row.is_governed
        or (row.urn in listed and not has_column(listed[row.urn], row.old_path))
    )
    tx.update(column_renames, {id_: {"confirmed_at": tx.now} for id_ in confirmed})
