"""Writes entities and the names that belong to them, and decides which entities are removed."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, select

from lakegraph.model.intervals import covers
from lakegraph.model.lineage import EDGES_OF_JOBS
from lakegraph.store.column_types import among
from lakegraph.store.graph import vertices_by_urn
from lakegraph.store.names import Fact
from lakegraph.store.tables import edge_facts, entities, entity_names, known_urns, name_facts
from lakegraph.store.transaction import Transaction, Values


class Membership(NamedTuple):
    """The link from a name to its entity."""

    name_id: int
    entity_urn: str
    own_urn: str
    table_key: str | None = None
    spelling: str | None = None
    reason: str | None = None


def ungoverned_entity(
    kind: str, urn: str, name_id: int, platform: str, name: str, qualified: str, is_removed: bool
) -> Values:
    """Build the row of a job, flow or asset."""
    names = {"urn": urn, "name_id": name_id, "name": name, "qualified_name": qualified}
    flags = {"is_governed": False, "is_reported": True, "is_removed": is_removed}
    return {"kind": kind, "platform": platform, **names, **flags}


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
    known = tx.db.execute(query.where(among(known_urns.c.name_id, {id_ for id_, _ in pairs})))
    new = sorted(pairs - {(row.name_id, row.urn) for row in known})
    tx.insert(known_urns, [{"name_id": name_id, "urn": urn} for name_id, urn in new])


class Presence(NamedTuple):
    """Which names their sources have stopped listing, and which are still vouched for."""

    unlisted: set[int]
    # Still listed by another source, or at one end of a current edge.
    attested: set[int]

    def is_removed(self, *name_ids: int) -> bool:
        """Whether the entity with all of these names is removed."""
        return not self.unlisted.isdisjoint(name_ids) and self.attested.isdisjoint(name_ids)


def read_presence(db: Connection, name_ids: Collection[int]) -> Presence:
    f = name_facts.c
    query = select(f.name_id, f.value).where(among(f.name_id, name_ids))
    facts = db.execute(query.where(f.attribute == Fact.IS_LISTED)).all()
    unlisted = {id_ for id_, is_listed in facts if not is_listed}
    attested = {id_ for id_, is_listed in facts if is_listed}
    e = edge_facts.c
    for end in (e.from_id, e.to_id) if unlisted else ():
        rows = db.execute(select(end, e.kind, e.part, e.intervals).where(among(end, name_ids)))
        # What a run once touched stays, as it does where no source lists anything.
        attested.update(
            id_
            for id_, kind, part, intervals in rows
            if covers(intervals, None) or (kind in EDGES_OF_JOBS and not part)
        )
    return Presence(unlisted, attested)


def unlisted_names_of(db: Connection, name_ids: Iterable[int]) -> set[int]:
    """Find the names that a source has stopped listing, in the entities of these names."""
    f, given, other = name_facts.c, entity_names.alias(), entity_names.alias()
    query = (
        select(f.name_id, f.value)
        .select_from(given)
        .join(other, other.c.entity_id == given.c.entity_id)
        .join(name_facts, f.name_id == other.c.name_id)
        .where(among(given.c.name_id, name_ids), f.attribute == Fact.IS_LISTED)
    )
    return {id_ for id_, is_listed in db.execute(query) if not is_listed}
