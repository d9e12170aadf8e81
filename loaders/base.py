"""The base class of all DataLoaders, and the set of loaders that one request has."""

import asyncio
from collections.abc import Sequence
from itertools import chain, filterfalse
from typing import Any, Generic, TypeVar

from aiodataloader import DataLoader

from lakegraph.model.caller import Caller
from lakegraph.model.errors import Outcome
from lakegraph.services import Services

K = TypeVar("K")
V = TypeVar("V")


class CallerLoader(Generic[K, V]):
    """A DataLoader for one caller. A subclass defines `fetch`, which is one service call.

    The batcher queues groups of keys and not single keys, since a future for each of a list's
    thousands of keys costs more than fetching them.
    """

    def __init__(self, services: Services, caller: Caller) -> None:
        self.services = services
        self.caller = caller
        self._batcher = DataLoader[tuple[K, ...], None](self._fetch_groups, cache=False)
        self._futures: dict[K, asyncio.Future[None]] = {}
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
        for future in self._enqueue(keys):
            await future
        return list(map(self._results.__getitem__, keys))

    def _enqueue(self, keys: Sequence[K]) -> set[asyncio.Future[None]]:
        """Queue the keys that this request has not loaded, and return the futures to wait for."""
        if new := tuple(dict.fromkeys(filterfalse(self._futures.__contains__, keys))):
            self._futures |= dict.fromkeys(new, self._batcher.load(new))
        return set(map(self._futures.__getitem__, keys))

    async def _fetch_groups(self, groups: list[tuple[K, ...]]) -> list[None]:
        batch = asyncio.current_task()
        assert batch
        for group in groups:
            # They are cancelled together, or aiodataloader would fetch for an abandoned request.
            future = self._futures[group[0]]
            future.add_done_callback(batch.cancel)
            batch.add_done_callback(future.cancel)
        keys = list(chain.from_iterable(groups))
        self._results.update(zip(keys, await self.fetch(keys), strict=True))
        return [None] * len(groups)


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
