"""Background work that is tried again and again, whatever went wrong the last time."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from lakegraph.model.errors import LakegraphError, for_operator

PAUSE_SECONDS = 5

log = logging.getLogger(__name__)


async def run_periodically(
    what: str, task: Callable[[], Awaitable[object]], wanted: asyncio.Event | None = None
) -> None:
    """Runs until it is cancelled. Setting `wanted` cuts a pause short."""
    wanted = wanted or asyncio.Event()
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(PAUSE_SECONDS):
                await wanted.wait()
        wanted.clear()
        with logging_failure(what):
            await task()


@contextmanager
def logging_failure(what: str) -> Iterator[None]:
    """Logs a failure and goes on, for one round of a loop that keeps its own time."""
    try:
        yield
    except LakegraphError as error:
        log.warning("%s must wait: %s", what, for_operator(error))
    except Exception:
        log.exception("%s failed unexpectedly", what)
