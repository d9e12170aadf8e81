"""What a write leaves for other processes' caches: its stale entities, and a token of its commit.

Revisions alone cannot show a restore: after one they count up through the same numbers again. So
each write that advances one also logs a random token. A process whose last token is not in the log
has cached a history that the store no longer has.
"""

import secrets
from collections.abc import Collection
from dataclasses import dataclass, field

from sqlalchemy import Connection, delete, insert, select, update

from lakegraph.store.column_types import among
from lakegraph.store.tables import commits, entities, entity_names, revisions

# A write that makes more cache keys stale than this drops all cached entities.
MOST_LISTED_KEYS = 20_000
# The row of `revisions` that holds the latest token, so that one read gives it with the others.
LATEST_COMMIT = "commit"
# A process that falls further behind than this empties its caches, as after a restore.
KEPT_COMMITS = 10_000
_PRUNED_TOGETHER = 1_000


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


def log_commit(db: Connection) -> None:
    token = secrets.randbits(63)
    db.execute(update(revisions).where(revisions.c.name == LATEST_COMMIT).values(value=token))
    id_ = db.execute(insert(commits).returning(commits.c.id), {"token": token}).scalar_one()
    if id_ % _PRUNED_TOGETHER == 0:
        db.execute(delete(commits).where(commits.c.id <= id_ - KEPT_COMMITS))


def logged_commits(db: Connection, tokens: Collection[int]) -> set[int]:
    """Return those of `tokens` that are in this store's history."""
    return set(db.scalars(select(commits.c.token).where(among(commits.c.token, tokens))))
