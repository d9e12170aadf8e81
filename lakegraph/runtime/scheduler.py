"""The loop that runs every background task, and goes on after a failure."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import suppress
from typing import TypeVar

from lakegraph.model.errors import LakegraphError, for_operator

T = TypeVar("T")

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


async def run_for_each(
    what: str,
    current: Callable[[], Awaitable[Iterable[T]]],
    loop: Callable[[T], Coroutine[None, None, None]],
) -> None:
    """Keep one `loop` running for each item of a changing set, until cancelled."""
    running: dict[T, asyncio.Task[None]] = {}

    async def update() -> None:
        wanted = set(await current())
        for item in running.keys() - wanted:
            running.pop(item).cancel()
        for item in wanted - running.keys():
            running[item] = asyncio.create_task(loop(item))

    try:
        await run_periodically(what, update, at_once=True)
    finally:
        for task in running.values():
            task.cancel()
        await asyncio.gather(*running.values(), return_exceptions=True)
