"""The loop that runs every background task, and goes on after a failure."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from lakegraph.model.errors import LakegraphError, for_operator

PAUSE_SECONDS = 5

log = logging.getLogger(__name__)


async def run_periodically(
    what: str,
    task: Callable[[], Awaitable[object]],
    wanted: asyncio.Event | None = None,
    *,
    seconds: float | None = None,
    at_once: bool = False,
) -> None:
    """Run `task` until cancelled, with a pause of `seconds` that setting `wanted` cuts short.

    The first round also waits, unless `at_once` is set.
    """
    wanted = wanted or asyncio.Event()
    if at_once:
        wanted.set()
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds or PAUSE_SECONDS):
                await wanted.wait()
        wanted.clear()
        try:
            await task()
        except LakegraphError as error:
            log.warning("%s must wait: %s", what, for_operator(error))
        except Exception:
            log.exception("%s failed unexpectedly", what)
