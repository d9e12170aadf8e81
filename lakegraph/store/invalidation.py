"""What a write leaves for other processes' caches: its stale entities, and a token of its commit.

Revisions alone cannot show a restore: after one they count up through the same numbers again. So
each write that advances one also logs a random token. A process whose last token is not in the log
has cached a history that the store no longer has.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection, Text, cast, delete, func, null, select, union_all

from lakegraph.store.column_types import among
from lakegraph.store.tables import commits, entities, entity_names, name_facts

# A write that makes more cache keys stale than this drops all cached entities.
MOST_LISTED_KEYS = 20_000
# The row of `revisions` that holds the latest token, so that one read gives it with the others.
LATEST_COMMIT = "commit"
# A process that falls further behind than this empties its caches, as after a restore.
KEPT_COMMITS = 10_000
_PRUNED_TOGETHER = 1_000

_FACT, _OTHER_FACT = name_facts.c, name_facts.alias().c
_NAME, _OTHER_NAME = entity_names.c, entity_names.alias().c
_NAMED = select(entities.c.id, entities.c.urn).join_from(entity_names, entities)
# The entities of some names. Then, with no name, the entities that have both one of some facts and
# a different value for it.
_ENTITIES_AND_CONTESTED = union_all(
    _NAMED.add_columns(_NAME.name_id).where(among(_NAME.name_id)),
    _NAMED.add_columns(null()).where(
        among(_FACT.id, parameter="facts"),
        _NAME.name_id == _FACT.name_id,
        _OTHER_NAME.entity_id == _NAME.entity_id,
        _OTHER_FACT.name_id == _OTHER_NAME.name_id,
        _OTHER_FACT.attribute == _FACT.attribute,
        _OTHER_FACT.id != _FACT.id,
        cast(_OTHER_FACT.value, Text) != cast(_FACT.value, Text),
    ),
)


class Invalidation(NamedTuple):
    # The stale cache keys, or None if all are.
    keys: list[int | str] | None
    # The URNs to reindex, by whether only their activity changed.
    to_reindex: dict[bool, list[str]]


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
    # The URNs of the entities to reindex, and the ids of the names of more.
    documents: set[str] = field(default_factory=set)
    document_names: set[int] = field(default_factory=set)
    # The ids of names of which only the reads, writes or quality results need reindexing.
    activity: set[int] = field(default_factory=set)
    # The ids of facts that were reported again. Each may have overtaken a different value.
    repeated_facts: set[int] = field(default_factory=set)

    def resolve(self, db: Connection) -> Invalidation:
        """Look up what was queued by name."""
        keys, documents, active = set(self.keys), set(self.documents), set[str]()
        reindexed = self.document_names | self.annotated_names
        name_ids = reindexed | self.activity | (set() if self.is_everything else self.graph_names)
        if name_ids or self.repeated_facts:
            given = {"keys": name_ids, "facts": self.repeated_facts}
            for id_, urn, name_id in db.execute(_ENTITIES_AND_CONTESTED, given).all():
                if name_id is None or name_id in self.graph_names:
                    keys.add(id_)
                if name_id in self.annotated_names:
                    keys.add(urn)
                if name_id is None or name_id in reindexed:
                    documents.add(urn)
                elif name_id in self.activity:
                    active.add(urn)
        is_everything = self.is_everything or len(keys) > MOST_LISTED_KEYS
        # In order, so that a step of the indexer gets documents whose ids are near each other.
        to_reindex = {False: sorted(documents), True: sorted(active - documents)}
        return Invalidation(None if is_everything else list(keys), to_reindex)


def prune_commits(db: Connection, token: int) -> None:
    """Delete the oldest tokens now and then, as the random `token` decides."""
    if token % _PRUNED_TOGETHER == 0:
        last = select(func.max(commits.c.id)).scalar_subquery()
        db.execute(delete(commits).where(commits.c.id <= last - KEPT_COMMITS))


def logged_commits(db: Connection, tokens: Collection[int]) -> set[int]:
    """Return those of `tokens` that are in this store's history."""
    return set(db.scalars(select(commits.c.token).where(among(commits.c.token, tokens))))
