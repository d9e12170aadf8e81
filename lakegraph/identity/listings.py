"""Decides which entities are removed. Only a source that lists everything can tell."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, select

from lakegraph.model.intervals import covers
from lakegraph.model.lineage import EDGES_OF_JOBS
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact
from lakegraph.store.tables import edge_facts, entity_names, name_facts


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
    said = db.execute(query.where(f.attribute == Fact.IS_LISTED)).all()
    unlisted = {id_ for id_, is_listed in said if not is_listed}
    attested = {id_ for id_, is_listed in said if is_listed}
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


def unlisted_beside(db: Connection, name_ids: Iterable[int]) -> set[int]:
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
