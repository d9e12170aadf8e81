"""How long whoever is asking an engine will wait, for drivers that must be told beforehand."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

_ENDS_AT: ContextVar[float | None] = ContextVar("ends_at", default=None)


@asynccontextmanager
async def deadline(seconds: float) -> AsyncIterator[None]:
    """Raises TimeoutError."""
    earlier = _ENDS_AT.set(time.monotonic() + seconds)
    try:
        async with asyncio.timeout(seconds):
            yield
    finally:
        _ENDS_AT.reset(earlier)


def seconds_left(default: float) -> float:
    return ends_at - time.monotonic() if (ends_at := _ENDS_AT.get()) else default
