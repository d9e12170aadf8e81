"""The base class of all DataLoaders, and the set of loaders that one request has."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from itertools import filterfalse
from typing import Any, Generic, TypeAlias, TypeVar

from lakegraph.model.caller import Caller
from lakegraph.model.errors import Outcome
from lakegraph.services import Services

K = TypeVar("K")
V = TypeVar("V")
BatchMethod: TypeAlias = Callable[[Caller, list[K]], Awaitable[Sequence[Outcome[V]]]]


class CallerLoader(Generic[K, V]):
    """A DataLoader for one caller. A subclass defines `fetch`, which is one service call.

    It is not aiodataloader's or Strawberry's. Those make a future for each key, which for a long
    list costs more than the fetch, and they go on fetching for a request that was abandoned.
    """

    def __init__(self, services: Services, caller: Caller) -> None:
        self.services = services
        self.caller = caller
        self._queue: list[K] = []
        self._batches: dict[K, asyncio.Task[None]] = {}
        self._results: dict[K, Outcome[V]] = {}

    async def fetch(self, keys: list[K]) -> Sequence[Outcome[V]]:
        """Return a result for each key, in order. An error among them fails only its own key."""
        raise NotImplementedError

    async def load(self, key: K) -> V:
        """Load one key, or raise its error. Cancelling this leaves the batch running for others."""
        await asyncio.shield(self._enqueue([key]).pop())
        if isinstance(result := self._results[key], Exception):
            raise result.with_traceback(None)
        return result

    async def load_all(self, keys: Sequence[K]) -> list[Outcome[V]]:
        """Load many keys, with each error in its key's place. Cancelling this stops the batch."""
        for batch in self._enqueue(keys):
            await batch
        return list(map(self._results.__getitem__, keys))

    def _enqueue(self, keys: Sequence[K]) -> set[asyncio.Task[None]]:
        """Add the new keys to the next batch, and return the batches that have any of the keys."""
        if new := dict.fromkeys(filterfalse(self._batches.__contains__, keys)):
            batch = self._batches[self._queue[0]] if self._queue else None
            self._batches |= dict.fromkeys(new, batch or asyncio.create_task(self._fetch_queue()))
            self._queue += new
        return set(map(self._batches.__getitem__, keys))

    async def _fetch_queue(self) -> None:
        keys, self._queue = self._queue, []
        self._results.update(zip(keys, await self.fetch(keys), strict=True))


def batch_loader(method: Callable[[Services], BatchMethod[K, V]]) -> type[CallerLoader[K, V]]:
    """Declare a loader whose `fetch` passes the caller and the keys to one service method."""

    class BatchLoader(CallerLoader[Any, Any]):
        async def fetch(self, keys: list[K]) -> Sequence[Outcome[V]]:
            return await method(self.services)(self.caller, keys)

    return BatchLoader


L = TypeVar("L", bound=CallerLoader[Any, Any])


class Loaders:
    """One request's loaders, by class. Each is created when it is first used."""

    def __init__(self, services: Services, caller: Caller) -> None:
        self._services = services
        self._caller = caller
        self._by_class: dict[type, Any] = {}

    def __getitem__(self, loader_class: type[L]) -> L:
        if loader_class not in self._by_class:
            self._by_class[loader_class] = loader_class(self._services, self._caller)
        loader: L = self._by_class[loader_class]
        return loader

    def clear(self) -> None:
        """Drop every loader with its results, so that the next load reads fresh data."""
        self._by_class.clear()
