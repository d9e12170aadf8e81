"""Notices a client that leaves while the engines are working for it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import Request

from lakegraph.model.work import Work


@contextmanager
def work_for(request: Request, request_id: str) -> Iterator[Work]:
    """The request's body must have been read."""
    watchers: list[asyncio.Task[None]] = []

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        work.stopped.set()

    work = Work(request_id, on_first_read=lambda: watchers.append(asyncio.create_task(watch())))
    try:
        yield work
    finally:
        work.stopped.set()
        for watcher in watchers:
            watcher.cancel()
