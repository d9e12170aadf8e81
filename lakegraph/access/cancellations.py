"""Ends a caller's engine work when they ask. It goes by the store, to reach every process."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeVar

from sqlalchemy import Connection, delete, select

from lakegraph.model.caller import Caller
from lakegraph.model.errors import Cancelled, DependencyUnavailable
from lakegraph.model.work import Work
from lakegraph.store.store import Store
from lakegraph.store.tables import cancellations
from lakegraph.store.transaction import Transaction

T = TypeVar("T")

POLL_SECONDS = 0.2
KEPT_FOR = timedelta(minutes=5)


class Cancellations:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def cancel(self, caller: Caller, request_id: str) -> None:
        """Another caller's request of that id, and a later one of this caller's, go on."""
        await self._store.write(_note, _key(caller, request_id))

    async def unless_cancelled(self, caller: Caller, read: Awaitable[T]) -> T:
        if (work := caller.work) is None:
            return await read
        reading, stopped = asyncio.ensure_future(read), asyncio.ensure_future(work.stopped.wait())
        try:
            while not work.stopped.is_set():
                await asyncio.wait(
                    [reading, stopped], timeout=POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
                if reading.done():
                    return reading.result()
                await self._poll(caller, work)
            raise Cancelled("The request was cancelled, and its query was ended.")
        finally:
            for task in (reading, stopped):
                task.cancel()
            await asyncio.gather(reading, stopped, return_exceptions=True)

    async def _poll(self, caller: Caller, work: Work) -> None:
        if time.monotonic() - work.checked_at < POLL_SECONDS / 2:
            return
        work.checked_at = time.monotonic()
        with suppress(DependencyUnavailable):
            if await self._store.read(_is_noted, _key(caller, work.request_id), work.started_at):
                work.stopped.set()


def _key(caller: Caller, request_id: str) -> str:
    parts = (caller.workspace, caller.issuer, caller.username, request_id)
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _note(tx: Transaction, key: str) -> None:
    c = cancellations.c
    tx.db.execute(delete(cancellations).where((c.key == key) | (c.at < tx.now - KEPT_FOR)))
    tx.insert(cancellations, [{"key": key, "at": tx.now}])


def _is_noted(db: Connection, key: str, since: datetime) -> bool:
    c = cancellations.c
    return db.scalar(select(c.id).where(c.key == key, c.at >= since)) is not None
