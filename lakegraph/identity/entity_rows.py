"""Writes entities and the names that belong to them, and decides which entities are removed."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, exists, select

from lakegraph.model.intervals import covers
from lakegraph.model.lineage import EDGES_OF_JOBS
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact
from lakegraph.store.tables import edge_facts, entities, entity_names, known_urns, name_facts
from lakegraph.store.transaction import Transaction, Values

_BY_URN = select(entities).where(among(entities.c.urn))
_MEMBERSHIPS = select(entity_names).where(among(entity_names.c.name_id))
_KNOWN_URNS = select(known_urns.c.name_id, known_urns.c.urn).where(among(known_urns.c.name_id))
_F, _GIVEN, _OTHER = name_facts.c, entity_names.alias().c, entity_names.alias().c
_LISTINGS = select(_F.name_id, _F.value).where(_F.attribute == Fact.IS_LISTED)
_OWN_LISTINGS = _LISTINGS.where(among(_F.name_id))
_ENTITY_LISTINGS = _LISTINGS.where(
    among(_GIVEN.name_id), _OTHER.entity_id == _GIVEN.entity_id, _F.name_id == _OTHER.name_id
)


class Membership(NamedTuple):
    """The link from a name to its entity."""

    name_id: int
    entity_urn: str
    own_urn: str
    table_key: str | None = None
    spelling: str | None = None
    reason: str | None = None
    renamed_at: datetime | None = None


def ungoverned_entity(
    kind: str, urn: str, name_id: int, platform: str, name: str, qualified: str, is_removed: bool
) -> Values:
    """Build the row of a job, flow or asset."""
    names = {"urn": urn, "name_id": name_id, "name": name, "qualified_name": qualified}
    flags = {"is_governed": False, "is_reported": True, "is_removed": is_removed}
    return {"kind": kind, "platform": platform, **names, **flags}


class EntityRows:
    """Saves the entities of one workspace, and their names. `new` names have no such rows yet."""

    def __init__(self, tx: Transaction, workspace: str, new: set[int]) -> None:
        self.db = tx.db
        self.workspace = workspace
        self.new = new
        self._tx = tx

    def save_entities(self, wanted: Sequence[Values]) -> dict[str, int]:
        """Add or update entities by URN, and return their ids."""
        rows = self._read(_BY_URN, [values["urn"] for values in wanted])
        stored = [row for row in rows if row.workspace == self.workspace]
        whole = [{"workspace": self.workspace, **row} for row in wanted]
        added = self._tx.reconcile(entities, ["urn"], stored, whole, needs_ids=True).added
        return {row.urn: row.id for row in stored} | {row["urn"]: row["id"] for row in added}

    def save_memberships(
        self, name_ids: Iterable[int], wanted: Sequence[Membership], ids: dict[str, int]
    ) -> tuple[set[int], set[int]]:
        """Replace the entities that these names belong to.

        Returns the names that joined or left an entity, and the entities that they left.
        """
        stored = self._read(_MEMBERSHIPS, set(name_ids) - self.new)
        rows: list[dict[str, Any]] = [membership._asdict() for membership in wanted]
        for row in rows:
            row["entity_id"] = ids[row.pop("entity_urn")]
        urns = {(each.name_id, each.own_urn) for each in wanted}
        urns -= {(row.name_id, row.own_urn) for row in stored}
        urns -= set(map(tuple, self._read(_KNOWN_URNS, {id_ for id_, _ in urns} - self.new)))
        with self._tx.together():
            difference = self._tx.reconcile(entity_names, ["name_id", "entity_id"], stored, rows)
            self._tx.insert(known_urns, [{"name_id": id_, "urn": urn} for id_, urn in sorted(urns)])
        if left := {row.entity_id for row in difference.removed}:
            has_names = exists().where(entity_names.c.entity_id == entities.c.id)
            self._tx.delete_where(entities, among(entities.c.id, left) & ~has_names)
        moved = {row["name_id"] for row in difference.added}
        moved |= {row.name_id for row in difference.removed}
        moved |= {r.name_id for r, new in difference.changed if r.renamed_at != new["renamed_at"]}
        self.new = self.new - moved
        return moved, left

    def _read(self, query: Select[Any], keys: Collection[Any]) -> Sequence[Any]:
        return self.db.execute(query, {"keys": keys}).all() if keys else ()


class Presence(NamedTuple):
    """Which names their sources have stopped listing, and which are still vouched for."""

    unlisted: set[int]
    # Still listed by another source, or at one end of a current edge.
    attested: set[int]

    def is_removed(self, *name_ids: int) -> bool:
        """Whether the entity with all of these names is removed."""
        return not self.unlisted.isdisjoint(name_ids) and self.attested.isdisjoint(name_ids)


def read_presence(db: Connection, name_ids: Collection[int]) -> Presence:
    facts = db.execute(_OWN_LISTINGS, {"keys": name_ids}).all()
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
    facts = db.execute(_ENTITY_LISTINGS, {"keys": name_ids})
    return {id_ for id_, is_listed in facts if not is_listed}
