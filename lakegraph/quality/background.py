"""Runs rules and profiles in the background: a few at once, each with a deadline of its own."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

from lakegraph.access.access import Access
from lakegraph.model.caller import Caller, Work
from lakegraph.model.errors import LakegraphError, for_operator
from lakegraph.model.limits import Limits
from lakegraph.runtime.concurrency import ConcurrencyLimiter
from lakegraph.store.store import Store
from lakegraph.store.transaction import Transaction

log = logging.getLogger(__name__)

Job: TypeAlias = Callable[[], Awaitable[None]]
# Stores how a job ended. It is given the job's error, if any.
End: TypeAlias = Callable[[Transaction, LakegraphError | None], None]


def detached(caller: Caller) -> Caller:
    """Return the caller for work that outlives their request. `cancelRequest` still ends it."""
    return replace(caller, work=caller.work and Work(caller.work.request_id))


@dataclass(eq=False)
class BackgroundRuns:
    """The quality runs and profiles that this process has under way."""

    _store: Store
    _access: Access
    _limits: Limits

    def __post_init__(self) -> None:
        at_once = self._limits.concurrent_quality_runs
        self._limiter = ConcurrencyLimiter(at_once, at_once)
        self._running: set[asyncio.Task[None]] = set()

    def start(self, what: str, job: Job, end: End) -> asyncio.Task[None]:
        """Start a job. `end` follows it, even if the server stops first."""
        task = asyncio.create_task(self._run(what, job, end))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def within_limits(self, caller: Caller, job: Job) -> None:
        """Run a job once there is room, until its deadline or its cancellation."""
        seconds = self._limits.quality_seconds
        await self._access.reads.run_limited(caller, self._limiter, seconds, job)

    async def wait(self) -> None:
        """Wait until those that are under way have ended."""
        await asyncio.gather(*self._running, return_exceptions=True)

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await self.wait()

    async def _run(self, what: str, job: Job, end: End) -> None:
        failure = None
        try:
            await job()
        except LakegraphError as error:
            log.warning("%s failed: %s", what, for_operator(error))
            failure = error
        except Exception:
            log.exception("%s failed unexpectedly", what)
            failure = LakegraphError("Something went wrong in the gateway.")
        finally:
            try:
                await self._store.write(end, failure)
            except LakegraphError as error:
                log.warning("%s is lost: %s", what, for_operator(error))
