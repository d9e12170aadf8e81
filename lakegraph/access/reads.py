"""The way to a table's rows and log: as the caller, in turn, and within a deadline."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from lakegraph.access.cancellations import Cancellations
from lakegraph.connectors.reading import Reader, Stored
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Table
from lakegraph.model.errors import RateLimited, Timeout
from lakegraph.model.limits import Limits
from lakegraph.runtime.concurrency import ConcurrencyLimiter
from lakegraph.runtime.deadline import deadline
from lakegraph.topology.router import Route, Router

T = TypeVar("T")


class Reads:
    def __init__(self, router: Router, cancellations: Cancellations, limits: Limits) -> None:
        self._router = router
        self.cancellations = cancellations
        self._limits = limits
        self._limiter = ConcurrencyLimiter(limits.caller_queries, limits.concurrent_queries)

    def route(self, caller: Caller, table: Table) -> Route:
        return self._router.route(caller.workspace, table.schema.catalog)

    def count(self, caller: Caller) -> None:
        """One more call that is made for a single table."""
        if work := caller.work:
            work.reads += 1
            self._limits.check("table_reads", work.reads, "The number of reads of tables")

    async def of_table(
        self, caller: Caller, table: Table, read: Callable[[Reader, Stored], Awaitable[T]]
    ) -> T:
        """For a request that is waiting. `read` may make several statements, one at a time."""
        self.count(caller)
        route = self.route(caller, table)
        reader, stored = route.engine.client.reader, Stored(route.path(table), table.table_format)
        seconds = self._limits.engine_seconds
        return await self.in_turn(caller, self._limiter, seconds, lambda: read(reader, stored))

    async def in_turn(
        self,
        caller: Caller,
        limiter: ConcurrencyLimiter,
        seconds: float,
        read: Callable[[], Awaitable[T]],
    ) -> T:
        """The wait for a turn counts against the deadline."""

        async def within_deadline() -> T:
            has_begun = False
            try:
                async with deadline(seconds), limiter.take(caller):
                    has_begun = True
                    return await read()
            except TimeoutError:
                if has_begun:
                    raise Timeout(f"No result came within {seconds:g} s.") from None
                raise RateLimited(
                    f"Other queries, yours or everyone's, took every turn for {seconds:g} s."
                ) from None

        return await self.cancellations.unless_cancelled(caller, within_deadline())
