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
# The rest of the cache is left for what requests read, such as columns.
CACHE_SHARE = 0.5
KEYS_PER_LOAD = 500
# After a round, the pause is this many times as long as the round took.
PAUSE_FACTOR = 10


class Preloader:
    """Fills the cache when a server starts, and again after writes have dropped much of it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._touched = store.cache.touched.total()

    async def keep_filled(self) -> None:
        await run_periodically("Preloading", self._fill_if_due, seconds=CHECK_SECONDS, at_once=True)

    async def _fill_if_due(self) -> None:
        """Load what is missing, unless a large write is still dropping records."""
        store, cache = self._store, self._store.cache
        before, self._touched = self._touched, cache.touched.total()
        if self._touched - before > BUSY_KEYS:
            return
        began = time.monotonic()
        for cached_query, all_keys in store.preloaded.items():
            if not cache.is_whole(cached_query) and cache.used_share < CACHE_SHARE:
                await self._fill(cached_query, all_keys)
        await asyncio.sleep((time.monotonic() - began) * PAUSE_FACTOR)

    async def _fill(self, cached_query: CachedQuery[Any, Any], all_keys: Select[Any]) -> None:
        store, cache = self._store, self._store.cache
        await store.catch_up()
        touched = cache.touched[cached_query.revision]
        for keys in batched(await store.read(_read_keys, all_keys), KEYS_PER_LOAD):
            if cache.used_share >= CACHE_SHARE:
                return
            await store.cached(cached_query, keys)
        cache.mark_whole(cached_query, touched)


def _read_keys(db: Connection, all_keys: Select[Any]) -> Sequence[Any]:
    return db.scalars(all_keys).all()
