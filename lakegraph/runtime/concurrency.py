"""Bounds how much runs at once, for each caller and for all."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from weakref import WeakValueDictionary

from lakegraph.model.caller import Caller


class ConcurrencyLimiter:
    def __init__(self, per_caller: int, overall: int | None = None) -> None:
        self._per_caller = per_caller
        self._overall = asyncio.Semaphore(overall) if overall else nullcontext()
        self._callers = WeakValueDictionary[tuple[str, str], asyncio.Semaphore]()

    @asynccontextmanager
    async def take(self, caller: Caller) -> AsyncIterator[None]:
        """Wait for a slot. Callers queue behind their own work first, so none fills the queue."""
        key = (caller.issuer, caller.username)
        semaphore = self._callers.setdefault(key, asyncio.Semaphore(self._per_caller))
        async with semaphore, self._overall:
            yield
