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
        """A caller waits behind their own work first, and so takes few places in the line."""
        who = (caller.issuer, caller.username)
        own = self._callers.setdefault(who, asyncio.Semaphore(self._per_caller))
        async with own, self._overall:
            yield
