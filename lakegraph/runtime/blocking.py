"""Threads for one outside system, so that it holds up nothing else when it hangs."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import ParamSpec, TypeVar

from lakegraph.runtime.circuit_breaker import CircuitBreaker

P = ParamSpec("P")
T = TypeVar("T")

THREADS = 8


class Threads:
    def __init__(self, system: str) -> None:
        self._threads = ThreadPoolExecutor(THREADS, system)
        self._breaker = CircuitBreaker()

    async def run(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        def guarded() -> T:
            with self._breaker.guarding():
                return call(*args, **kwargs)

        return await asyncio.wrap_future(self._threads.submit(copy_context().run, guarded))
