"""Runs reads of a table's rows and log: as the caller, within limits, and until cancelled."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeVar

from sqlalchemy import Connection, delete, select

from lakegraph.connectors.reading import Reader, StoredTable
from lakegraph.model.caller import Caller, Work
from lakegraph.model.entities import Table
from lakegraph.model.errors import Cancelled, DependencyUnavailable, RateLimited, Timeout
from lakegraph.model.limits import Limits
from lakegraph.runtime.concurrency import ConcurrencyLimiter
from lakegraph.runtime.deadline import deadline
from lakegraph.store.store import Store
from lakegraph.store.tables import cancellations
from lakegraph.store.transaction import Transaction
from lakegraph.topology.router import Route, Router

T = TypeVar("T")

POLL_SECONDS = 0.2
CANCELLATION_LIFETIME = timedelta(minutes=5)


class Reads:
    """Applies the concurrency limits, the deadline and cancellation to each read of a table."""

    def __init__(self, store: Store, router: Router, limits: Limits) -> None:
        self._router = router
        self.cancellations = Cancellations(store)
        self._limits = limits
        self._limiter = ConcurrencyLimiter(limits.caller_queries, limits.concurrent_queries)

    def route(self, caller: Caller, table: Table) -> Route:
        return self._router.route(caller.workspace, table.schema.catalog)

    def count(self, caller: Caller) -> None:
        """Count one read of a table against the request's limit."""
        if work := caller.work:
            work.reads += 1
            self._limits.check("table_reads", work.reads, "The number of reads of tables")

    async def read_table(
        self, caller: Caller, table: Table, read: Callable[[Reader, StoredTable], Awaitable[T]]
    ) -> T:
        """Read a table for a waiting request. `read` may run several statements, one at a time."""
        self.count(caller)
        route = self.route(caller, table)
        stored = StoredTable(route.path(table), table.table_format)
        reader, seconds = route.engine.client.reader, self._limits.engine_seconds
        return await self.run_limited(caller, self._limiter, seconds, lambda: read(reader, stored))

    async def run_limited(
        self,
        caller: Caller,
        limiter: ConcurrencyLimiter,
        seconds: float,
        read: Callable[[], Awaitable[T]],
    ) -> T:
        """Run `read` once the limiter has room. The wait counts against the deadline."""

        async def within_deadline() -> T:
            has_begun = False
            try:
                async with deadline(seconds), limiter.take(caller):
                    has_begun = True
                    return await read()
            except TimeoutError:
                if has_begun:
                    raise Timeout(f"No result came within {seconds:g} s.") from None
                message = f"Other queries, yours or everyone's, took every turn for {seconds:g} s."
                raise RateLimited(message) from None

        return await self.cancellations.unless_cancelled(caller, within_deadline())


class Cancellations:
    """Ends a request's engine queries when its caller asks. The store tells every process."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def cancel(self, caller: Caller, request_id: str) -> None:
        """Cancel the caller's running request with this id, and not a later one with that id."""
        await self._store.write(_save_cancellation, _request_key(caller, request_id))

    async def unless_cancelled(self, caller: Caller, read: Awaitable[T]) -> T:
        if (work := caller.work) is None:
            return await read
        reading = asyncio.ensure_future(read)
        tasks = [reading, asyncio.ensure_future(work.stopped.wait())]
        try:
            while not work.stopped.is_set():
                await asyncio.wait(tasks, timeout=POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                if reading.done():
                    return reading.result()
                await self._poll(caller, work)
            raise Cancelled("The request was cancelled, and its query was ended.")
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _poll(self, caller: Caller, work: Work) -> None:
        if time.monotonic() - work.checked_at < POLL_SECONDS / 2:
            return
        work.checked_at = time.monotonic()
        key = _request_key(caller, work.request_id)
        with suppress(DependencyUnavailable):
            if await self._store.read(_is_cancelled, key, work.started_at):
                work.stopped.set()


def _request_key(caller: Caller, request_id: str) -> str:
    parts = (caller.workspace, caller.issuer, caller.username, request_id)
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _save_cancellation(tx: Transaction, key: str) -> None:
    c = cancellations.c
    is_expired = c.at < tx.now - CANCELLATION_LIFETIME
    tx.db.execute(delete(cancellations).where((c.key == key) | is_expired))
    tx.insert(cancellations, [{"key": key, "at": tx.now}])


def _is_cancelled(db: Connection, key: str, since: datetime) -> bool:
    c = cancellations.c
    return db.scalar(select(c.id).where(c.key == key, c.at >= since)) is not None
