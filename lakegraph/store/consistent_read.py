"""Runs work that reads many cached records, such as a walk, on one state of the store."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, Concatenate, ParamSpec, Protocol, TypeAlias, TypeVar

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


class ConsistentRead(Protocol):
    """Reads cached records and runs queries, for work that must see one state of the store."""

    def records(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> Mapping[K, V]: ...

    def is_cold(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> bool:
        """Check whether some of these records must be read, and others near them may too."""

    def read_ahead(self, read_keys: ReadKeys[K], *cached_queries: CachedQuery[K, Any]) -> None:
        """Load records that will be needed. The keys are only a guess, so may be of any state."""

    def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T: ...


def from_memory(store: Store, work: Callable[[ConsistentRead], T]) -> T:
    """Run `work` on the cached entities. If a write touches what it read, run it again."""
    if not store.cache.revisions:
        store.read_revisions()
    began, state = store.cache.revisions, _Cached(store)

    def was_consistent() -> bool:
        if store.cache.may_be_ahead(state.queries):
            store.read_revisions()
        return store.cache.unchanged_since(state.used, began)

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

    def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return query(self._db, *args, **kwargs)
