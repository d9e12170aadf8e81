"""A PostgreSQL connection that gives up on a server that has gone silent. libpq never does."""

import time
from typing import Any, ClassVar, TypeVar

import psycopg
from psycopg.abc import PQGen

from lakegraph.runtime.concurrency import CircuitBreaker

T = TypeVar("T")


class DeadlineConnection(psycopg.Connection[Any]):
    breaker: ClassVar[CircuitBreaker]
    # For one exchange with the server.
    deadline_seconds: float
    _used_at = 0.0

    def is_alive(self, idle_seconds: float) -> bool:
        """Check the connection, with a round trip only if it has been idle for `idle_seconds`."""
        try:
            # A server that stops sends a message and then closes, which takes two reads to see.
            self.pgconn.consume_input()
            self.pgconn.consume_input()
            if time.monotonic() - self._used_at > idle_seconds:
                self.execute("")
        except psycopg.OperationalError:
            return False
        return True

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._with_deadline(gen), *args, **kwargs)

    def _with_deadline(self, steps: PQGen[T]) -> PQGen[T]:
        """Check the deadline whenever the driver wakes, which is ten times a second."""
        began = self._used_at = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                is_overdue = time.monotonic() - began > self.deadline_seconds
                # A later attempt to connect may have found it silent already.
                if not ready and (is_overdue or began < self.breaker.silent_since):
                    self.pgconn.finish()
                    raise psycopg.OperationalError("the server did not answer in time")
                wanted = steps.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result


def connection_class(breaker: CircuitBreaker, deadline_seconds: float) -> type[DeadlineConnection]:
    """Return a subclass for one store, since the driver's `connect` takes no extra settings."""
    given = {"breaker": breaker, "deadline_seconds": deadline_seconds}
    return type(DeadlineConnection.__name__, (DeadlineConnection,), given)
