"""Collects the entities that one transaction makes stale, in the caches and in the search index."""

from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from lakegraph.store.column_types import among
from lakegraph.store.tables import entities, entity_names

# A write that makes more cache keys stale than this drops all cached entities.
MOST_LISTED_KEYS = 20_000


@dataclass
class StaleEntities:
    """What the write rules have queued so far.

    Facts are written before their entities are derived, so names are looked up only at the end.
    """

    # Cache keys: entities' ids and URNs.
    keys: set[int | str] = field(default_factory=set)
    # The ids of names whose entities are stale where they are cached by id, as in the graph.
    graph_names: set[int] = field(default_factory=set)
    # The ids of names whose entities are stale where they are cached by URN, and in the index.
    annotated_names: set[int] = field(default_factory=set)
    # Every cached entity is stale: a change of identity affects whatever names an entity.
    is_everything: bool = False
    # The entities to reindex, each given by a URN or by the id of a name.
    documents: set[int | str] = field(default_factory=set)
    # The ids of names of which only the reads, writes or quality results need reindexing.
    activity: set[int] = field(default_factory=set)

    def to_reindex(self) -> dict[bool, list[int | str]]:
        """Return the subjects to reindex, by whether only their activity changed."""
        documents = self.documents | self.annotated_names
        return {False: list(documents), True: list(self.activity - documents)}

    def cache_keys(self, db: Connection) -> list[int | str] | None:
        """Return the stale cache keys, or None if all are stale."""
        if self.is_everything:
            return None
        keys = set(self.keys)
        if name_ids := self.graph_names | self.annotated_names:
            query = select(entity_names.c.name_id, entities.c.id, entities.c.urn).join(entities)
            rows = db.execute(query.where(among(entity_names.c.name_id, name_ids))).all()
            keys.update(id_ for name_id, id_, _ in rows if name_id in self.graph_names)
            keys.update(urn for name_id, _, urn in rows if name_id in self.annotated_names)
        return list(keys) if len(keys) <= MOST_LISTED_KEYS else None
