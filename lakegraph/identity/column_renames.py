"""Writes the renames of columns, and confirms each once its old column is known to be gone."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import select

from lakegraph.identity.known_columns import engine_columns
from lakegraph.model.entities import has_column
from lakegraph.model.paths import folded_path
from lakegraph.store.column_types import among
from lakegraph.store.tables import column_renames, entities, entity_names, likely_renames
from lakegraph.store.transaction import Transaction

_C = column_renames.c
_UNCONFIRMED = select(
    *_C["id", "old_path", "new_path", "is_trusted"], *entities.c["urn", "is_governed"]
).where(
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
    tx: Transaction,
    source: str,
    given: Iterable[ColumnRename],
    *,
    is_trusted: bool = True,
    is_confirmed: bool = False,
) -> bool:
    """Add the renames that are new. Returns whether there were any."""
    new = {(id_, tuple(old), tuple(new), at) for id_, old, new, at in given}
    if new:
        query = select(*_C[ColumnRename._fields]).where(among(_C.name_id, {it[0] for it in new}))
        stored = tx.db.execute(query.where(_C.source == source))
        new -= {(id_, tuple(old), tuple(new), at) for id_, old, new, at in stored}
    state = {
        "source": source,
        "is_trusted": is_trusted,
        "confirmed_at": tx.now if is_confirmed else None,
    }
    tx.insert(column_renames, [ColumnRename(*each)._asdict() | state for each in sorted(new)])
    return bool(new)


def confirm_column_renames(tx: Transaction) -> None:
    """Confirm what the snapshot bears out, since a false claim must not take a tag off a column.

    A sender who can read could also learn whether a hidden column exists. So that sender's claim
    needs the snapshot to have seen the one column go and the other come.
    """
    if not (rows := tx.db.execute(_UNCONFIRMED).all()):
        return
    urns, c = {row.urn for row in rows}, likely_renames.c
    listed = engine_columns(tx.db, urns)
    likely = tx.db.execute(select(c.new_urn, c.old_path, c.new_path).where(among(c.new_urn, urns)))
    seen = {(urn, folded_path(old), folded_path(new)) for urn, old, new in likely}

    def is_borne_out(row: Any) -> bool:
        is_gone = row.urn in listed and not has_column(listed[row.urn], row.old_path)
        is_seen = (row.urn, folded_path(row.old_path), folded_path(row.new_path)) in seen
        return is_gone and (row.is_trusted or is_seen)

    confirmed = (row.id for row in rows if not row.is_governed or is_borne_out(row))
    tx.update(column_renames, {id_: {"confirmed_at": tx.now} for id_ in confirmed})
