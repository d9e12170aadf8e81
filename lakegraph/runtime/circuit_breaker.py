"""A circuit breaker, which keeps calls from queueing up behind a dependency that hangs."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from lakegraph.model.errors import DependencyUnavailable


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
