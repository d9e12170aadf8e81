"""Ends a call on time, though a driver may wait for ever on a resolver or a silent server."""

import logging
import math
from collections.abc import Callable
from functools import partial
from threading import Event
from typing import TypeVar

from lakegraph.connectors.client import Call
from lakegraph.model.errors import Cancelled, Timeout
from lakegraph.runtime.blocking import start_thread

T = TypeVar("T")
# What ending a statement may take. A server's own time limit is this much past the deadline too.
GRACE_SECONDS = 2
_LONGEST_MILLISECONDS = 2**31 - 1

log = logging.getLogger(__name__)


def server_milliseconds(call: Call) -> int:
    """The time limit to give a server, which keeps it in 32 bits."""
    return min(math.ceil((call.seconds + GRACE_SECONDS) * 1000), _LONGEST_MILLISECONDS)


def by_deadline(call: Call, work: Callable[[Call], T]) -> T:
    """`work` gets a thread and a call of its own, which is cancelled when `call` is over."""
    own, is_over = Call(call.seconds, call.user), Event()
    with call.stopped_by(is_over.set):
        seconds = call.seconds
        outcome = start_thread("database-call", partial(work, own))
        outcome.add_done_callback(lambda _: is_over.set())
        is_cancelled = is_over.wait(seconds)
    if outcome.done():
        return outcome.result()
    start_thread("database-cancel", partial(_cancel, own))
    if is_cancelled:
        raise Cancelled("Nobody is waiting for the answer.")
    raise Timeout("The database did not answer in time.")


def _cancel(call: Call) -> None:
    try:
        call.cancel()
    except Exception as error:
        # A driver's text can hold a secret, and nothing strikes them out on this thread.
        log.warning("A database was not told to end a statement: %s", type(error).__name__)
