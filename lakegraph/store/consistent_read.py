"""Runs work that reads many cached records, such as a walk, on one state of the store."""

import threading
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence, Set
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Protocol, TypeAlias, TypeVar

from cachetools import LRUCache
from sqlalchemy import Connection

from lakegraph.model.errors import DependencyUnavailable
from lakegraph.store.connect import Mode
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store

P = ParamSpec("P")
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
ReadKeys: TypeAlias = Callable[[Connection], Collection[K]]


class _Result(NamedTuple):
    value: Any
    size: int
    # The records that it was worked out from, as of these revisions.
    used: Sequence[Mapping[Any, Any]]
    queries: Set[CachedQuery[Any, Any]]
    revisions: Mapping[str, int]


class Memo(Generic[T]):
    """Recent results of work on cached entities. Each holds until a write touches what it read."""

    def __init__(self, size_of: Callable[[T], int], total_size: int) -> None:
        """A result whose size is 0 is not kept."""
        self.size_of = size_of
        self._results = LRUCache[Hashable, _Result](total_size, lambda result: result.size)
        self._in_use = threading.Lock()

    def get(self, key: Hashable) -> _Result | None:
        with self._in_use:
            return self._results.get(key)

    def keep(self, key: Hashable, result: _Result) -> None:
        if 0 < result.size <= self._results.maxsize:
            with self._in_use:
                self._results[key] = result


class ConsistentRead(Protocol):
    """Reads cached records and runs queries, for work that must see one state of the store."""

    def records(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> Mapping[K, V]: ...

    def is_cold(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> bool:
        """Check whether some of these records must be read, and others near them may too."""

    def read_ahead(self, read_keys: ReadKeys[K], *cached_queries: CachedQuery[K, Any]) -> None:
        """Load records that will be needed. The keys are only a guess, so may be of any state."""

    def remembered(self, memo: Memo[T], key: Hashable, work: Callable[[], T]) -> T:
        """Run work that reads only through `records`, unless `memo` has its result."""

    def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T: ...


def from_memory(store: Store, work: Callable[[ConsistentRead], T]) -> T:
    """Run `work` on the cached entities. If a write touches what it read, run it again."""
    if not store.cache.revisions:
        store.read_revisions()
    state = _Cached(store)

    def was_consistent() -> bool:
        if store.cache.may_be_ahead(state.queries):
            store.read_revisions()
        return store.cache.unchanged_since(state.used, state.began)

    try:
        result = work(state)
    except DependencyUnavailable:
        raise
    except Exception:
        if was_consistent():
            raise
    else:
        if was_consistent():
            return result
    return in_one_transaction(store, work)


def in_one_transaction(store: Store, work: Callable[[ConsistentRead], T]) -> T:
    return store.read_blocking(lambda db: work(_Uncached(db)))


class _Cached:
    def __init__(self, store: Store) -> None:
        self.read = store.read_blocking
        self.began = store.cache.revisions
        self.used: list[Mapping[Any, Any]] = []
        self.queries: set[CachedQuery[Any, Any]] = set()
        self._store = store

    def records(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> Mapping[K, V]:
        self.queries.add(cached_query)
        self.used.append(found := self._store.cached_blocking(cached_query, keys))
        return found

    def is_cold(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> bool:
        cache = self._store.cache
        return not cache.is_whole(cached_query) and bool(cache.lookup(cached_query, keys)[1])

    def read_ahead(self, read_keys: ReadKeys[K], *cached_queries: CachedQuery[K, Any]) -> None:
        with self._store.connection(Mode.STATEMENTS) as db:
            keys = read_keys(db)
        for cached_query in cached_queries:
            self._store.cached_blocking(cached_query, keys)

    def remembered(self, memo: Memo[T], key: Hashable, work: Callable[[], T]) -> T:
        value: T
        known, first = memo.get(key), len(self.used)
        if known and self._store.cache.unchanged_since(known.used, known.revisions):
            value = known.value
            self.used += known.used
            self.queries |= known.queries
        else:
            value = work()
        basis = (self.used[first:], set(self.queries), self.began)
        memo.keep(key, _Result(value, memo.size_of(value), *basis))
        return value


class _Uncached:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self._known: dict[CachedQuery[Any, Any], dict[Any, Any]] = {}

    def records(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> Mapping[K, V]:
        known = self._known.setdefault(cached_query, {})
        if missing := {key for key in keys if key not in known}:
            known.update(cached_query.read(self._db, missing))
        return {key: known[key] for key in keys}

    def is_cold(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> bool:
        return True

    def read_ahead(self, read_keys: ReadKeys[K], *cached_queries: CachedQuery[K, Any]) -> None:
        keys = read_keys(self._db)
        for cached_query in cached_queries:
            self.records(cached_query, keys)

    def remembered(self, memo: Memo[T], key: Hashable, work: Callable[[], T]) -> T:
        return work()

    def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return query(self._db, *args, **kwargs)
