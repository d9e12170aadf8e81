"""Deadlines: how long a caller will wait, and ending a blocking call when that time is up."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from lakegraph.model.errors import Cancelled, Timeout
from lakegraph.runtime.concurrency import start_thread

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

_ENDS_AT: ContextVar[float | None] = ContextVar("ends_at", default=None)

log = logging.getLogger(__name__)


@asynccontextmanager
async def deadline(seconds: float) -> AsyncIterator[None]:
    """Limit how long a block runs, and let `seconds_left` report it. Raises TimeoutError."""
    earlier = _ENDS_AT.set(time.monotonic() + seconds)
    try:
        async with asyncio.timeout(seconds):
            yield
    finally:
        _ENDS_AT.reset(earlier)


def seconds_left(default: float) -> float:
    """Return the time left of the enclosing `deadline`, for a driver that must know in advance."""
    return ends_at - time.monotonic() if (ends_at := _ENDS_AT.get()) else default


class Call:
    """One blocking call: its user, its deadline, and the means to cancel it."""

    def __init__(self, seconds: float, user: str | None = None) -> None:
        # The user to act as. None is the connection's own login.
        self.user = user
        self._deadline = time.monotonic() + seconds
        self._lock = threading.Lock()
        self._is_cancelled = False
        self._stop: Callable[[], object] | None = None

    def check(self) -> None:
        """Raise `Cancelled` if nobody is waiting for the answer any more."""
        if self._is_cancelled:
            raise Cancelled("Nobody is waiting for the answer.")

    @property
    def seconds(self) -> float:
        """The time left, for a driver's timeouts. Raises `Cancelled` as `check` does."""
        self.check()
        return max(self._deadline - time.monotonic(), 0.001)

    @contextmanager
    def stopped_by(self, stop: Callable[[], object]) -> Iterator[None]:
        """Have a cancellation call `stop`, on another thread, while this block runs."""
        with self._lock:
            self.check()
            self._stop = stop
        try:
            yield
        finally:
            with self._lock:
                self._stop = None

    def cancel(self) -> None:
        """Cancel the call, and stop its statement. May block."""
        with self._lock:
            self._is_cancelled = True
            if self._stop:
                self._stop()

    def cancel_in_background(self) -> None:
        def cancel() -> None:
            try:
                self.cancel()
            except Exception as error:
                # Only its type is logged, since a driver's text can hold a secret.
                log.warning("A server was not told to end a statement: %s", type(error).__name__)

        start_thread("cancel", cancel)


def run_by_deadline(call: Call, work: Callable[[Call], T]) -> T:
    """Run `work`, and stop waiting for it when `call` is cancelled or out of time.

    A driver can wait for ever on a resolver or a silent server. So `work` gets a thread and a call
    of its own, which is cancelled when `call` is over.
    """
    inner, is_over = Call(call.seconds, call.user), threading.Event()
    with call.stopped_by(is_over.set):
        seconds = call.seconds
        outcome = start_thread("call", lambda: work(inner))
        outcome.add_done_callback(lambda _: is_over.set())
        is_cancelled = is_over.wait(seconds)
    if outcome.done():
        return outcome.result()
    inner.cancel_in_background()
    if is_cancelled:
        raise Cancelled("Nobody is waiting for the answer.")
    raise Timeout("The database did not answer in time.")


def ends_by_deadline(
    method: Callable[Concatenate[S, Call, P], T],
) -> Callable[Concatenate[S, Call, P], T]:
    """Make a method whose first argument is a `Call` run through `run_by_deadline`."""

    @wraps(method)
    def bounded(self: S, call: Call, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run_by_deadline(call, lambda inner: method(self, inner, *args, **kwargs))

    return bounded
