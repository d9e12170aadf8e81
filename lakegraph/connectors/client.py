"""The blocking client of a database or metastore, which the gateway serves as a direct engine."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.reading import Query, Take
from lakegraph.model.errors import Cancelled
from lakegraph.sql.syntax import Syntax


class Call:
    """One call to a client: its user, its deadline, and the means to cancel it."""

    def __init__(self, seconds: float, user: str | None = None) -> None:
        # Set only with `acts_as_caller`. None is the connection's own login.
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


class Client(Protocol):
    """A client whose methods block, run on several threads at once, and end by their deadline.

    A failure is an exception, never an empty answer. Any that is no `LakegraphError` counts
    as an outage. Its text goes to the log and to admins, with the connection's secrets redacted.
    """

    def test(self, call: Call) -> str:
        """Log in, and return a description of the server, such as `PostgreSQL 18.1`."""

    def close(self) -> None: ...


class MetadataClient(Client, Protocol):
    """A client that lists tables, with names as the system stores them and no system schemas."""

    def schemas(self, call: Call) -> Sequence[str]: ...

    def tables(self, call: Call, schema: str) -> Sequence[str]:
        """List a schema's tables and views. A missing schema has none."""

    def describe(self, call: Call, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        """Describe the named tables, or all of them. One that cannot be opened is BROKEN.

        `home` is left None. Types are spelt as Trino spells them, so that they are the same through
        every binding. A type that Trino lacks keeps its own spelling.
        """


class QueryClient(MetadataClient, Protocol):
    """A client that also reads rows, for previews and quality runs."""

    @property
    def syntax(self) -> Syntax:
        """The database's SQL syntax. It must ignore the catalog in a table's path."""

    def query(self, call: Call, query: Query, take: Take) -> None:
        """Run a read-only query and stream its rows to `take`. Raises as `Reader.query` does."""
