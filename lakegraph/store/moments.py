"""Reads for one answer that takes many steps, and must be of one state. They may block."""

from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from sqlalchemy import Connection

from lakegraph.store.records import Shelf
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision

P = ParamSpec("P")
T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Moment(Protocol):
    def records(self, shelf: Shelf[K, V], keys: Collection[K]) -> Mapping[K, V]: ...

    def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T: ...


def from_memory(store: Store, work: Callable[[Moment], T]) -> T:
    """For entities' shelves. If a write touches what `work` read, it is done again."""
    since, moment = store.revision(Revision.ENTITIES), _Cached(store)
    try:
        answer = work(moment)
    except Exception:
        if store.have_stood(moment.taken, since):
            raise
    else:
        if store.have_stood(moment.taken, since):
            return answer
    return in_one_transaction(store, work)


def in_one_transaction(store: Store, work: Callable[[Moment], T]) -> T:
    return store.read_here(lambda db: work(_Uncached(db)))


class _Cached:
    def __init__(self, store: Store) -> None:
        self.read = store.read_here
        self.taken: list[Mapping[Any, Any]] = []
        self._store = store

    def records(self, shelf: Shelf[K, V], keys: Collection[K]) -> Mapping[K, V]:
        self.taken.append(found := self._store.cached_here(shelf, keys))
        return found


class _Uncached:
    def __init__(self, db: Connection) -> None:
        self._db = db
        self._known: dict[Shelf[Any, Any], dict[Any, Any]] = {}

    def records(self, shelf: Shelf[K, V], keys: Collection[K]) -> Mapping[K, V]:
        known = self._known.setdefault(shelf, {})
        if missing := {key for key in keys if key not in known}:
            known.update(shelf.read(self._db, missing))
        return {key: known[key] for key in keys}

    def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return query(self._db, *args, **kwargs)
