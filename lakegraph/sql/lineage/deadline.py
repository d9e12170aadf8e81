"""A time limit that the analysis checks itself, since a worker thread cannot be interrupted."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic


class Unreadable(Exception):
    """A statement could not be analysed.

    The message is shown as the statement's problem, so it must never quote the SQL.
    """


class Deadline:
    """The time limit for analysing one statement. `check` raises `Unreadable` once it passes."""

    def __init__(self, seconds: float) -> None:
        self._ends_at = monotonic() + seconds

    def check(self) -> None:
        if monotonic() >= self._ends_at:
            raise Unreadable("Reading the statement took longer than the time limit.")

    @contextmanager
    def paused(self) -> Iterator[None]:
        started_at = monotonic()
        try:
            yield
        finally:
            self._ends_at += monotonic() - started_at
