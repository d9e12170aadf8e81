"""Stops the work for a client that has disconnected."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from starlette.requests import ClientDisconnect, Request

from lakegraph.model.work import Work

# Most requests have been answered by then, and never need a watch on their connection.
WATCH_AFTER_SECONDS = 0.05


@contextmanager
def watched(request: Request, work: Work, may_cancel: Callable[[], bool]) -> Iterator[None]:
    """Watch for the client to disconnect, and then cancel the handler if `may_cancel` allows.

    The request's body must have been read. Its engine queries are stopped in any case.
    """
    handler = asyncio.current_task()
    assert handler
    watchers: list[asyncio.Task[bool]] = []

    async def watch() -> bool:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        work.stopped.set()
        return may_cancel() and handler.cancel()

    timer = asyncio.get_running_loop().call_later(
        WATCH_AFTER_SECONDS, lambda: watchers.append(asyncio.create_task(watch()))
    )
    try:
        yield
    except asyncio.CancelledError:
        if any(each.done() and each.result() for each in watchers) and not handler.uncancel():
            raise ClientDisconnect from None
        raise
    finally:
        work.stopped.set()
        timer.cancel()
        for watcher in watchers:
            watcher.cancel()
