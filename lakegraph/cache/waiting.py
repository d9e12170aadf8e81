"""A short timeout that does not blame a server for the time that this process was busy."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

# More than the turns of the event loop that it takes to connect, log in and ask.
TICKS = 40


@asynccontextmanager
async def attentive_timeout(seconds: float) -> AsyncIterator[None]:
    """Counted in ticks. A turn of the event loop is at most one, however long it takes."""
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def tick(left: int) -> None:
        nonlocal timer
        if left:
            timer = loop.call_later(seconds / TICKS, tick, left - 1)
        else:
            timeout.reschedule(loop.time())

    async with asyncio.timeout(None) as timeout:
        timer = loop.call_later(seconds / TICKS, tick, TICKS - 1)
        try:
            yield
        finally:
            timer.cancel()
