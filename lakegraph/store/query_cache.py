"""An in-memory cache of store records, which a write by any process invalidates."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import Connection, bindparam, literal, null, select, union_all

from lakegraph.store.invalidation import LATEST_COMMIT
from lakegraph.store.migrations.runner import require_current
from lakegraph.store.tables import commits, revisions, touches
from lakegraph.store.transaction import Revision

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

_TOUCHED, _IS_LOGGED = "touched", "is logged"
# The revisions, what was touched after revision `known`, and a row if `token` is in the log.
_READ_CHANGES = union_all(
    select(literal(_TOUCHED), touches.c.revision, touches.c.entity_keys).where(
        touches.c.revision > bindparam("known")
    ),
    select(literal(_IS_LOGGED), commits.c.token, null()).where(
        commits.c.token == bindparam("token")
    ),
    select(revisions.c.name, revisions.c.value, null()),
)
KEPT_REVISIONS = 32
# When the cache is full, one query loses one record in this many.
EVICTED_PART = 10
# A preloaded query counts as whole until writes have touched this many keys.
MOST_TOUCHED_KEYS = 2_000
# The most dropped records that a preloaded query reads again along with one that is wanted.
MOST_RELOADED_KEYS = 200


@dataclass(frozen=True, eq=False)
class CachedQuery(Generic[K, V]):
    """One kind of cached record: how to read it, and which revision invalidates it.

    Records are shared between callers, and must never be changed.
    """

    # With ENTITIES, the keys are ids or URNs, and only those that a write touched are dropped.
    revision: Revision
    # Reads records from the store. It must return one for every key, and may be run twice. One
    # that sends a single statement needs no transaction and no check, so it costs least.
    read: Callable[[Connection, Collection[K]], Mapping[K, V]]
    # Estimates the size of one record in bytes.
    weigh: Callable[[V], int]


class _Preload(NamedTuple):
    # The count of touched keys when it began.
    touched: int
    # The keys of the records that writes have dropped since.
    dropped: set[Any]


class QueryCache:
    """The records of every `CachedQuery`, bounded in size and invalidated by revision.

    A record is read after the revisions that the cache is at, so it is never older than they are.
    It can be newer, until the next `catch_up` learns of that write and drops it.
    """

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
        self._used_at: dict[CachedQuery[Any, Any], float] = {}
        self._changing = threading.Lock()
        # Counts the times that any entity may have become another.
        self.full_invalidations = 0
        # The latest changes of ENTITIES that were seen: from which revision, and what they touched.
        self._entity_changes = deque[tuple[int, set[int | str] | None]](maxlen=KEPT_REVISIONS)
        # A clock that orders each query's last load against the last check of the revisions.
        self._ticks = count(1)
        self._loaded_at: dict[CachedQuery[Any, Any], int] = {}
        self._checked_at = 0
        # Counts the keys that writes have touched. A change of all keys counts as many.
        self.touched = Counter[str]()
        self._preloads: dict[CachedQuery[Any, Any], _Preload] = {}

    def share_of(self, cached_query: CachedQuery[K, V], records: Mapping[K, V]) -> float:
        """Return the share of the cache that these records would take."""
        return _weigh(cached_query, records) / self._max_bytes

    def share_without(self, cached_query: CachedQuery[Any, Any]) -> float:
        """Return the share of the cache that all the other queries take."""
        with self._changing:
            return (self._sizes.total() - self._sizes[cached_query]) / self._max_bytes

    def is_whole(self, cached_query: CachedQuery[Any, Any]) -> bool:
        """Check whether a query was preloaded, and has lost few records since."""
        preload, touched = self._preloads.get(cached_query), self.touched[cached_query.revision]
        return preload is not None and touched - preload.touched < MOST_TOUCHED_KEYS

    def mark_whole(self, cached_query: CachedQuery[Any, Any], touched: int) -> None:
        """Note that a query was preloaded. `touched` is its revision's count from before that."""
        self._preloads[cached_query] = _Preload(touched, set())

    def take_dropped(self, cached_query: CachedQuery[K, Any]) -> set[K]:
        """Return some keys that a preloaded query has lost, for its next load to read as well."""
        with self._changing:
            dropped = preload.dropped if (preload := self._preloads.get(cached_query)) else set()
            taken = set(islice(dropped, MOST_RELOADED_KEYS))
            dropped -= taken
            return taken

    def lookup(
        self, cached_query: CachedQuery[K, V], keys: Collection[K]
    ) -> tuple[dict[K, V], list[K]]:
        """Return the records that are cached, and the keys of those that are not."""
        records = self._records.get(cached_query, {})
        self._used_at[cached_query] = time.monotonic()
        try:
            return dict(zip(keys, map(records.__getitem__, keys), strict=True)), []
        except KeyError:
            found = {key: value for key in keys if (value := records.get(key, self)) is not self}
            return found, [key for key in keys if key not in found]

    def keep(
        self, cached_query: CachedQuery[K, V], loaded: Mapping[K, V], began: Mapping[str, int]
    ) -> None:
        """Cache records whose read began when the cache was at the revisions `began`."""
        with self._changing:
            self._loaded_at[cached_query] = next(self._ticks)
            # A write or a restore may have been noticed since, and would not drop them any more.
            if began.get(LATEST_COMMIT) not in self.commits:
                return
            if (stale := self._stale_since(cached_query.revision, began)) is None:
                return
            records = self._records.setdefault(cached_query, {})
            new = {key: loaded[key] for key in loaded if key not in records and key not in stale}
            records |= new
            self._sizes[cached_query] += _weigh(cached_query, new)
            while self._sizes.total() > self._max_bytes:
                self._evict_oldest(max(self._sizes, key=self._waste))

    def may_be_ahead(self, cached_queries: Iterable[CachedQuery[Any, Any]]) -> bool:
        """Check whether any of these was loaded after the revisions were last read."""
        return any(self._loaded_at.get(each, 0) > self._checked_at for each in cached_queries)

    def catch_up(self, db: Connection) -> Mapping[str, int]:
        """Drop the records that writes have outdated, and return the store's revisions."""
        began_at, last_commit = next(self._ticks), self.last_commit
        known = self.revisions.get(Revision.ENTITIES)
        rows = db.execute(_READ_CHANGES, {"known": known, "token": last_commit}).all()
        stored = {name: value for name, value, _ in rows}
        if LATEST_COMMIT not in stored:
            require_current(db)
        if last_commit not in (None, stored[LATEST_COMMIT], stored.get(_IS_LOGGED)):
            self._reset_after_restore()
            known = None
        lists = [keys for name, _, keys in rows if name == _TOUCHED]
        is_listed = known is not None and len(lists) >= stored[Revision.ENTITIES] - known
        stale = set().union(*lists) if is_listed and None not in lists else None
        with self._changing:
            self._checked_at = max(self._checked_at, began_at)
            if not (newer := self._newer(stored)):
                return stored
            for name in newer:
                is_listed = name == Revision.ENTITIES and stale is not None
                self.touched[name] += len(stale or ()) if is_listed else MOST_TOUCHED_KEYS
            for cached_query in [each for each in self._records if each.revision in newer]:
                if cached_query.revision is Revision.ENTITIES and stale is not None:
                    self._remove(cached_query, keys := self._records[cached_query].keys() & stale)
                    if self.is_whole(cached_query):
                        self._preloads[cached_query].dropped.update(keys)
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

    def unchanged_since(
        self, used: Collection[Mapping[Any, Any]], began: Mapping[str, int]
    ) -> bool:
        """Check that no write seen since the revisions `began` touched these entities' records."""
        with self._changing:
            is_restored = began.get(LATEST_COMMIT) not in self.commits
            stale = None if is_restored else self._stale_since(Revision.ENTITIES, began)
        return stale is not None and all(records.keys().isdisjoint(stale) for records in used)

    def clear(self) -> None:
        with self._changing:
            self.revisions, self._records, self._sizes = {}, {}, Counter()
            self._entity_changes.clear()
            self._preloads.clear()

    def _stale_since(self, revision: Revision, began: Mapping[str, int]) -> set[int | str] | None:
        """Return the keys that were dropped since the revisions `began`, or None for all keys."""
        if (since := began.get(revision)) is None:
            return None
        if self.revisions.get(revision) == since:
            return set()
        changes = [change for change in self._entity_changes if change[0] >= since]
        if revision is not Revision.ENTITIES or not changes or changes[0][0] != since:
            return None
        lists = [stale for _, stale in changes if stale is not None]
        return set().union(*lists) if len(lists) == len(changes) else None

    def _newer(self, stored: Mapping[str, int]) -> dict[str, int]:
        known = self.revisions
        return {name: stored[name] for name in Revision if stored[name] > known.get(name, -1)}

    def _reset_after_restore(self) -> None:
        with self._changing:
            self.commits.clear()
            self.restores += 1
        self.clear()

    def _waste(self, cached_query: CachedQuery[Any, Any]) -> float:
        """Rank queries for eviction: by their size, and by how long they have gone unused."""
        idle_seconds = time.monotonic() - self._used_at.get(cached_query, time.monotonic())
        return self._sizes[cached_query] * (1 + idle_seconds)

    def _evict_oldest(self, cached_query: CachedQuery[Any, Any]) -> None:
        """Evict the records loaded first. Unlike LRU, this needs no bookkeeping on each read."""
        self._preloads.pop(cached_query, None)
        if len(records := self._records[cached_query]) > 1:
            self._remove(cached_query, list(islice(records, len(records) // EVICTED_PART + 1)))
        else:
            self._drop(cached_query)

    def _remove(self, cached_query: CachedQuery[K, Any], keys: Collection[K]) -> None:
        if not keys:
            return
        records = self._records[cached_query]
        self._sizes[cached_query] -= _weigh(cached_query, {key: records.pop(key) for key in keys})

    def _drop(self, cached_query: CachedQuery[Any, Any]) -> None:
        del self._records[cached_query], self._sizes[cached_query]
        self._preloads.pop(cached_query, None)


def _weigh(cached_query: CachedQuery[K, V], records: Mapping[K, V]) -> int:
    """Estimate the size of records with their keys, which can hold clients' names of any length."""
    parts = (part for key in records for part in (key if isinstance(key, tuple) else (key,)))
    key_bytes = sum(len(part) for part in parts if isinstance(part, str))
    return key_bytes + sum(map(cached_query.weigh, records.values()))
