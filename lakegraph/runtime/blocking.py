"""Runs blocking calls on threads, so that a caller can stop waiting for one that hangs."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from threading import Thread
from typing import ParamSpec, TypeVar

from lakegraph.runtime.circuit_breaker import CircuitBreaker

P = ParamSpec("P")
T = TypeVar("T")

THREADS = 8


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
