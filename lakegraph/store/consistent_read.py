"""Gives a read of many steps one consistent state of the store. These functions may block."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from sqlalchemy import Connection

from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision

P = ParamSpec("P")
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class ConsistentRead(Protocol):
    """Reads cached records and runs queries, for work that must see one state of the store."""

    def records(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> Mapping[K, V]: ...

    def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T: ...


def from_memory(store: Store, work: Callable[[ConsistentRead], T]) -> T:
    """Run `work` on the cached entities. If a write touches what it read, run it again."""
    since, state = store.revision(Revision.ENTITIES), _Cached(store)
    try:
        result = work(state)
    except Exception:
        if store.unchanged_since(state.used, since):
            raise
    else:
        if store.unchanged_since(state.used, since):
            return result
    return in_one_transaction(store, work)


def in_one_transaction(store: Store, work: Callable[[ConsistentRead], T]) -> T:
    return store.read_blocking(lambda db: work(_Uncached(db)))


class _Cached:
    def __init__(self, store: Store) -> None:
        self.read = store.read_blocking
        self.used: list[Mapping[Any, Any]] = []
        self._store = store

    def records(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> Mapping[K, V]:
        self.used.append(found := self._store.cached_blocking(cached_query, keys))
        return found


class _Uncached:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self._known: dict[CachedQuery[Any, Any], dict[Any, Any]] = {}

    def records(self, cached_query: CachedQuery[K, V], keys: Collection[K]) -> Mapping[K, V]:
        known = self._known.setdefault(cached_query, {})
        if missing := {key for key in keys if key not in known}:
            known.update(cached_query.read(self._db, missing))
        return {key: known[key] for key in keys}

    def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return query(self._db, *args, **kwargs)
