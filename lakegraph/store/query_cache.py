"""An in-memory cache of store records, which a write by any process invalidates."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection, select

from lakegraph.store.invalidation import LATEST_COMMIT, logged_commits
from lakegraph.store.migrations.runner import require_current
from lakegraph.store.tables import revisions, touches
from lakegraph.store.transaction import Revision

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

READ_REVISIONS = select(revisions.c.name, revisions.c.value)
KEPT_REVISIONS = 32
# When the cache is full, the query that holds the most loses one record in this many.
EVICTED_PART = 10


@dataclass(frozen=True, eq=False)
class CachedQuery(Generic[K, V]):
    """One kind of cached record: how to read it, and which revision invalidates it.

    Records are shared between callers, and must never be changed.
    """

    # With ENTITIES, the keys are ids or URNs, and only those that a write touched are dropped.
    revision: Revision
    # Reads records from the store. It must return one for every key.
    read: Callable[[Connection, Collection[K]], Mapping[K, V]]
    # Estimates the size of one record in bytes.
    weigh: Callable[[V], int]


class QueryCache:
    """The records of every `CachedQuery`, bounded in size and invalidated by revision."""

    def __init__(self, max_bytes: int) -> None:
        # The revisions that the cache is at, and the latest commit's token under LATEST_COMMIT.
        self.revisions: Mapping[str, int] = {}
        # The latest commit tokens seen. Unlike the revisions, they are kept through an outage.
        self.commits = deque[int](maxlen=KEPT_REVISIONS)
        # Counts the times that the store was found to be restored.
        self.restores = 0
        self._max_bytes = max_bytes
        self._records: dict[CachedQuery[Any, Any], dict[Any, Any]] = {}
        self._sizes = Counter[CachedQuery[Any, Any]]()
        self._changing = threading.Lock()
        # Counts the times that any entity may have become another.
        self.full_invalidations = 0
        # The latest changes of ENTITIES that were seen: from which revision, and what they touched.
        self._entity_changes = deque[tuple[int, set[int | str] | None]](maxlen=KEPT_REVISIONS)

    def lookup(
        self, cached_query: CachedQuery[K, V], keys: Collection[K]
    ) -> tuple[dict[K, V], list[K]]:
        """Return the records that are cached, and the keys of those that are not."""
        records = self._records.get(cached_query, {})
        try:
            return dict(zip(keys, map(records.__getitem__, keys), strict=True)), []
        except KeyError:
            found = {key: value for key in keys if (value := records.get(key, self)) is not self}
            return found, [key for key in keys if key not in found]

    def load(
        self, db: Connection, cached_query: CachedQuery[K, V], keys: Collection[K]
    ) -> Mapping[K, V]:
        stored = self.catch_up(db)
        loaded = cached_query.read(db, set(keys))
        with self._changing:
            # A write or a restore may have been noticed since this transaction began.
            is_current = self.revisions.get(cached_query.revision) == stored[cached_query.revision]
            if is_current and stored[LATEST_COMMIT] in self.commits:
                records = self._records.setdefault(cached_query, {})
                new = {key: value for key, value in loaded.items() if key not in records}
                records |= new
                self._sizes[cached_query] += _weigh(cached_query, new)
                while self._sizes.total() > self._max_bytes:
                    self._evict_oldest(self._sizes.most_common(1)[0][0])
        return loaded

    def catch_up(self, db: Connection, *, is_new: bool = False) -> Mapping[str, int]:
        """Drop the records that writes have outdated, and return this transaction's revisions.

        `is_new` says that the transaction has read nothing yet. One that has may be behind this
        process, which is then no sign of a restore.
        """
        last_commit = self.last_commit
        stored: dict[str, int] = dict(db.execute(READ_REVISIONS).all())
        if LATEST_COMMIT not in stored:
            require_current(db)
        if not is_new:
            last_commit = self.last_commit
            if not self._newer(stored):
                return stored
        has_moved = last_commit != stored[LATEST_COMMIT]
        if last_commit is not None and has_moved and not logged_commits(db, [last_commit]):
            self._reset_after_restore()
        known_entities = self.revisions.get(Revision.ENTITIES)
        stale = _read_stale_keys(db, known_entities, stored[Revision.ENTITIES])
        with self._changing:
            if not (newer := self._newer(stored)):
                return stored
            for cached_query in [each for each in self._records if each.revision in newer]:
                if cached_query.revision is Revision.ENTITIES and stale is not None:
                    self._remove(cached_query, self._records[cached_query].keys() & stale)
                else:
                    self._drop(cached_query)
            if Revision.ENTITIES in newer:
                self._entity_changes.append((self.revisions.get(Revision.ENTITIES, -1), stale))
                self.full_invalidations += stale is None
            self.revisions = {**self.revisions, **newer, LATEST_COMMIT: stored[LATEST_COMMIT]}
            self.commits.append(stored[LATEST_COMMIT])
        return stored

    @property
    def last_commit(self) -> int | None:
        with self._changing:
            return self.commits[-1] if self.commits else None

    def unchanged_since(self, used: Collection[Mapping[Any, Any]], since: int) -> bool:
        """Check that no write seen after revision `since` touched these records."""
        with self._changing:
            if self.revisions.get(Revision.ENTITIES) == since:
                return True
            changes = [change for change in self._entity_changes if change[0] >= since]
        if not changes or changes[0][0] != since:
            return False
        return all(
            stale is not None and all(records.keys().isdisjoint(stale) for records in used)
            for _, stale in changes
        )

    def clear(self) -> None:
        with self._changing:
            self.revisions, self._records, self._sizes = {}, {}, Counter()
            self._entity_changes.clear()

    def _newer(self, stored: Mapping[str, int]) -> dict[str, int]:
        known = self.revisions
        return {name: stored[name] for name in Revision if stored[name] > known.get(name, -1)}

    def _reset_after_restore(self) -> None:
        with self._changing:
            self.commits.clear()
            self.restores += 1
        self.clear()

    def _evict_oldest(self, cached_query: CachedQuery[Any, Any]) -> None:
        """Evict the records loaded first. Unlike LRU, this needs no bookkeeping on each read."""
        if len(records := self._records[cached_query]) > 1:
            self._remove(cached_query, list(islice(records, len(records) // EVICTED_PART + 1)))
        else:
            self._drop(cached_query)

    def _remove(self, cached_query: CachedQuery[K, Any], keys: Iterable[K]) -> None:
        records = self._records[cached_query]
        self._sizes[cached_query] -= _weigh(cached_query, {key: records.pop(key) for key in keys})

    def _drop(self, cached_query: CachedQuery[Any, Any]) -> None:
        del self._records[cached_query], self._sizes[cached_query]


def _weigh(cached_query: CachedQuery[K, V], records: Mapping[K, V]) -> int:
    """Estimate the size of records with their keys, which can hold clients' names of any length."""
    parts = (part for key in records for part in (key if isinstance(key, tuple) else (key,)))
    key_bytes = sum(len(part) for part in parts if isinstance(part, str))
    return key_bytes + sum(map(cached_query.weigh, records.values()))


def _read_stale_keys(db: Connection, known: int | None, latest: int) -> set[int | str] | None:
    """Return the keys that writes touched after revision `known`, or None for all keys."""
    if known is None or latest <= known:
        return None if known is None else set()
    lists = db.scalars(select(touches.c.entity_keys).where(touches.c.revision > known)).all()
    return None if len(lists) < latest - known or None in lists else set().union(*lists)
