"""Limits and batches for concurrent work, circuit breakers, and threads for calls that may hang."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, nullcontext
from contextvars import copy_context
from threading import Thread
from typing import Generic, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from lakegraph.model.caller import Caller
from lakegraph.model.errors import DependencyUnavailable

P = ParamSpec("P")
T = TypeVar("T")

THREADS = 8


class ConcurrencyLimiter:
    def __init__(self, per_caller: int, overall: int | None = None) -> None:
        self._per_caller = per_caller
        self._overall = asyncio.Semaphore(overall) if overall else nullcontext()
        self._callers = WeakValueDictionary[tuple[str, str], asyncio.Semaphore]()

    @asynccontextmanager
    async def take(self, caller: Caller) -> AsyncIterator[None]:
        """Wait for a slot. Callers queue behind their own work first, so none fills the queue."""
        key = (caller.issuer, caller.username)
        semaphore = self._callers.setdefault(key, asyncio.Semaphore(self._per_caller))
        async with semaphore, self._overall:
            yield


class Batcher(Generic[T]):
    """Does work for many callers at once: the items that arrive during one batch form the next."""

    def __init__(self, work: Callable[[Sequence[T]], Awaitable[None]], most: int) -> None:
        self._work = work
        self._most = most
        self._waiting: list[tuple[T, asyncio.Future[Exception | None]]] = []
        self._worker: asyncio.Task[None] | None = None

    async def submit(self, item: T) -> None:
        """Wait until the item's work is done, or raise its error."""
        outcome: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, outcome))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work_until_idle())
        if error := await asyncio.shield(outcome):
            raise error

    async def _work_until_idle(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[: self._most], self._waiting[self._most :]
            error = await self._error_of([item for item, _ in batch])
            # One bad item must not fail the others, and an outage would fail each of them again.
            tries_each = error and batch[1:] and not isinstance(error, DependencyUnavailable)
            for item, outcome in batch:
                outcome.set_result(await self._error_of([item]) if tries_each else error)

    async def _error_of(self, items: Sequence[T]) -> Exception | None:
        try:
            await self._work(items)
        except Exception as error:
            return error
        return None


class CircuitBreaker:
    """Fails calls at once for a moment after a slow failure. A quick failure does not open it."""

    def __init__(self, slow_seconds: float = 1, rest_seconds: float = 1) -> None:
        self._slow_seconds = slow_seconds
        self._rest_seconds = rest_seconds
        self._failure: DependencyUnavailable | None = None
        self._failed_at = -math.inf
        # When the last call that failed slowly had begun, by the monotonic clock.
        self.silent_since = -math.inf

    def check(self) -> None:
        if self._failure and time.monotonic() - self._failed_at < self._rest_seconds:
            raise self._failure.with_traceback(None)

    @contextmanager
    def guarding(self) -> Iterator[None]:
        self.check()
        began = time.monotonic()
        try:
            yield
        except DependencyUnavailable as failure:
            if (now := time.monotonic()) - began >= self._slow_seconds:
                self._failure, self._failed_at, self.silent_since = failure, now, began
            raise


def start_thread(name: str, work: Callable[[], T]) -> Future[T]:
    """Run `work` on a daemon thread. Unlike a pool's, it cannot keep the process from exiting."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=run, name=name, daemon=True).start()
    return outcome


async def run_in_pool(
    pool: ThreadPoolExecutor,
    work: Callable[[], T],
    on_cancel: Callable[[Future[T]], object] = lambda _: None,
) -> T:
    """Await `work`. A thread cannot be interrupted, so `on_cancel` must tell it to stop."""
    running = pool.submit(copy_context().run, work)
    try:
        return await asyncio.wrap_future(running)
    except asyncio.CancelledError:
        on_cancel(running)
        raise


class GuardedPool:
    """A thread pool and circuit breaker for one outside system, so that it blocks no other."""

    def __init__(self, system: str) -> None:
        self._threads = ThreadPoolExecutor(THREADS, system)
        self._breaker = CircuitBreaker()

    async def run(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def guarded() -> T:
            with self._breaker.guarding():
                return call(*args, **kwargs)

        return await run_in_pool(self._threads, guarded)
