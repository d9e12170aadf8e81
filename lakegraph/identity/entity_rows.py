"""Writes entities, and the names that belong to them."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import exists, select

from lakegraph.store.column_types import among
from lakegraph.store.graph import vertices_by_urn
from lakegraph.store.tables import entities, entity_names, known_urns
from lakegraph.store.transaction import Transaction, Values


class Membership(NamedTuple):
    """The link from a name to its entity."""

    name_id: int
    entity_urn: str
    own_urn: str
    table_key: str | None = None
    spelling: str | None = None
    reason: str | None = None


def save_entities(tx: Transaction, workspace: str, wanted: Sequence[Values]) -> dict[str, int]:
    """Add or update entities by URN, and return their ids."""
    urns = [values["urn"] for values in wanted]
    rows = tx.db.execute(select(entities).where(among(entities.c.urn, urns)))
    stored = [row for row in rows if row.workspace == workspace]
    tx.reconcile(entities, ["urn"], stored, [{"workspace": workspace, **row} for row in wanted])
    return {urn: vertex.id for urn, vertex in vertices_by_urn(tx.db, workspace, urns).items()}


def save_memberships(
    tx: Transaction, name_ids: Collection[int], wanted: Sequence[Membership], ids: dict[str, int]
) -> tuple[set[int], set[int]]:
    """Replace the entities that these names belong to.

    Returns the names that joined or left an entity, and the entities that they left.
    """
    stored = tx.db.execute(select(entity_names).where(among(entity_names.c.name_id, name_ids)))
    rows: list[dict[str, Any]] = [membership._asdict() for membership in wanted]
    for row in rows:
        row["entity_id"] = ids[row.pop("entity_urn")]
    difference = tx.reconcile(entity_names, ["name_id", "entity_id"], stored, rows)
    left = {row.entity_id for row in difference.removed}
    has_names = exists().where(entity_names.c.entity_id == entities.c.id)
    if left:
        tx.delete_where(entities, among(entities.c.id, left) & ~has_names)
    _remember_urns(tx, {(membership.name_id, membership.own_urn) for membership in wanted})
    moved = {row["name_id"] for row in difference.added}
    moved |= {row.name_id for row in difference.removed}
    return moved, left


def _remember_urns(tx: Transaction, pairs: set[tuple[int, str]]) -> None:
    query = select(known_urns.c.name_id, known_urns.c.urn)
    known: Iterable[Any] = tx.db.execute(
        query.where(among(known_urns.c.name_id, {id_ for id_, _ in pairs}))
    )
    new = sorted(pairs - {tuple(row) for row in known})
    tx.insert(known_urns, [{"name_id": name_id, "urn": urn} for name_id, urn in new])
