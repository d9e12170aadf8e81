"""Reads the records that most requests need into memory, before anyone asks for them."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Select

from lakegraph.model.batches import batched
from lakegraph.runtime.scheduler import run_periodically
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.store import Store

CHECK_SECONDS = 1
# A write that touches more keys than this between two checks is a load that may go on.
BUSY_KEYS = 1_000
# The rest of the cache is left for what requests read.
CACHE_SHARE = 0.5
KEYS_PER_LOAD = 500
SAMPLED_KEYS = 200
# After a round, the pause is this many times as long as the round took.
PAUSE_FACTOR = 10


class Preloader:
    """Fills the cache when a server starts, and again after writes have dropped much of it.

    The smallest queries go first, and one that would not fit whole is left to the requests.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._touched = store.cache.touched.total()
        # The share of the cache that each query would take whole, as last estimated.
        self._shares: dict[CachedQuery[Any, Any], float] = {}

    async def keep_filled(self) -> None:
        await run_periodically("Preloading", self._fill_if_due, seconds=CHECK_SECONDS, at_once=True)

    async def _fill_if_due(self) -> None:
        """Load what is missing, unless a large write is still dropping records."""
        store, cache = self._store, self._store.cache
        before, self._touched = self._touched, cache.touched.total()
        if self._touched - before > BUSY_KEYS:
            return
        began = time.monotonic()
        due = [each for each in store.preloaded if not cache.is_whole(each) and self._fits(each)]
        if due:
            await store.catch_up()
        touched = cache.touched.copy()
        keys = {cached_query: await self._estimate(cached_query) for cached_query in due}
        for cached_query in sorted(due, key=self._shares.__getitem__):
            if self._fits(cached_query):
                for batch in batched(keys.pop(cached_query), KEYS_PER_LOAD):
                    await store.cached(cached_query, batch)
                cache.mark_whole(cached_query, touched[cached_query.revision])
        await asyncio.sleep((time.monotonic() - began) * PAUSE_FACTOR)

    async def _estimate(self, cached_query: CachedQuery[Any, Any]) -> Sequence[Any]:
        """Weigh a sample of a query's records, and return all of its keys."""
        store = self._store
        keys = await store.read(_read_keys, store.preloaded[cached_query])
        sample = await store.cached(cached_query, keys[:: len(keys) // SAMPLED_KEYS + 1])
        share = store.cache.share_of(cached_query, sample)
        self._shares[cached_query] = share * len(keys) / max(len(sample), 1)
        return keys

    def _fits(self, cached_query: CachedQuery[Any, Any]) -> bool:
        others = self._store.cache.share_without(cached_query)
        return others + self._shares.get(cached_query, 0) <= CACHE_SHARE


def _read_keys(db: Connection, all_keys: Select[Any]) -> Sequence[Any]:
    return db.scalars(all_keys).all()
