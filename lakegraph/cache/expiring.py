"""An in-process cache that loads in bulk and never serves past its time to live."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, MutableMapping
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

from lakegraph.model.errors import LakegraphError, Outcome

ENTRY_OVERHEAD_BYTES = 400
REFRESH_AHEAD_FRACTION = 0.75


class Cacheable(Protocol):
    @property
    def size_bytes(self) -> int: ...

    @property
    def asked_at(self) -> float:
        """The monotonic time of a value that is older than its load. Otherwise it may be 0."""


K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Cacheable)
Load: TypeAlias = Callable[[list[K]], Awaitable[Mapping[K, Outcome[V]]]]


class _Entry(NamedTuple, Generic[V]):
    value: V
    asked_at: float


class ExpiringCache(Generic[K, V]):
    """An LRU cache with a time to live. Concurrent misses share one load. Errors are not kept.

    It is not cachetools' TLRUCache, whose look-up costs twenty times an OrderedDict's: every key
    of every visibility check comes through here.
    """

    def __init__(self, ttl_seconds: float, max_bytes: int) -> None:
        self.ttl_seconds = ttl_seconds
        self.fresh_seconds = ttl_seconds * REFRESH_AHEAD_FRACTION
        self._max_bytes = max_bytes
        self.size_bytes = 0
        self._entries: OrderedDict[K, _Entry[V]] = OrderedDict()
        self._loading: dict[K, asyncio.Task[Mapping[K, Outcome[V]]]] = {}

    async def get_many(
        self, keys: Iterable[K], load: Load[K, V], is_usable: Callable[[K, V, float], bool]
    ) -> dict[K, Outcome[V]]:
        """Return cached values, and `load` the rest. Values near expiry are refreshed behind.

        `is_usable` is given an unexpired value and its age, and may demand a newer one.
        """
        found: dict[K, Outcome[V]] = {}
        missing, near_expiry = [], []
        now = time.monotonic()
        for key in keys:
            entry = self._entries.get(key)
            age = now - entry.asked_at if entry else self.ttl_seconds
            if entry is None or age >= self.ttl_seconds or not is_usable(key, entry.value, age):
                missing.append(key)
                continue
            found[key] = entry.value
            self._entries.move_to_end(key)
            if age >= self.fresh_seconds:
                near_expiry.append(key)
        self._start(near_expiry, load)
        self._start(missing, load)
        awaited = {key: self._loading[key] for key in missing}
        # Shielded, since a load may be serving other requests than the one that is cancelled.
        loaded = {task: await asyncio.shield(task) for task in set(awaited.values())}
        return found | {key: loaded[task][key] for key, task in awaited.items()}

    def clear(self) -> None:
        """Forget every entry. A load that is under way serves its own callers, and is not kept."""
        self._entries.clear()
        self.size_bytes = 0
        self._loading = {}

    async def close(self) -> None:
        tasks = set(self._loading.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _start(self, keys: list[K], load: Load[K, V]) -> None:
        if keys := [key for key in keys if key not in self._loading]:
            task = asyncio.create_task(self._load(keys, load, self._loading))
            self._loading |= dict.fromkeys(keys, task)

    async def _load(
        self, keys: list[K], load: Load[K, V], loading: MutableMapping[K, Any]
    ) -> Mapping[K, Outcome[V]]:
        # A value's age counts from the start of its load, during which a grant may be revoked.
        asked_at = time.monotonic()
        try:
            outcomes = await load(keys)
        except LakegraphError as error:
            return dict.fromkeys(keys, error)
        finally:
            for key in keys:
                del loading[key]
        for key, outcome in outcomes.items():
            if loading is self._loading and not isinstance(outcome, LakegraphError):
                self._put(key, _Entry(outcome, min(outcome.asked_at or asked_at, asked_at)))
        return outcomes

    def _put(self, key: K, entry: _Entry[V]) -> None:
        self._remove(key)
        self._entries[key] = entry
        self.size_bytes += entry.value.size_bytes + ENTRY_OVERHEAD_BYTES
        expired = time.monotonic() - self.ttl_seconds
        while self._entries:
            least_used, oldest = next(iter(self._entries.items()))
            if self.size_bytes <= self._max_bytes and oldest.asked_at > expired:
                break
            self._remove(least_used)

    def _remove(self, key: K) -> None:
        if entry := self._entries.pop(key, None):
            self.size_bytes -= entry.value.size_bytes + ENTRY_OVERHEAD_BYTES
