"""The base client of a database, and the time limits, errors and values of its statements."""

import json
import math
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from decimal import Decimal
from functools import partial
from typing import Any, Protocol, TypeAlias, TypeVar

from sqlalchemy import Connection, Engine, create_engine
from sqlalchemy.exc import DBAPIError

from lakegraph.connectors.contract import ConnectorContext
from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.reading import Query, RowHandler, TableGone
from lakegraph.model.errors import (
    Cancelled,
    Forbidden,
    LakegraphError,
    StatementFailed,
    Timeout,
    Unsupported,
)
from lakegraph.runtime.deadline import Call, run_by_deadline
from lakegraph.sql.syntax import Syntax, marked_as_own

T = TypeVar("T")
ROWS_AT_A_TIME = 100
# How long ending a statement may take. A server's time limit is this much past the deadline too.
GRACE_SECONDS = 2
_LONGEST_MILLISECONDS = 2**31 - 1

# The gateway's error for each of a database's error codes.
ErrorCodes: TypeAlias = Mapping[object, Callable[[], LakegraphError]]
DENIED = partial(Forbidden, "The database denied this read.")
KILLED = partial(Cancelled, "The query was cancelled on the database.")
TIMED_OUT = partial(Timeout, "No result came within the database's own time limit.")


def pooled_engine(dialect: str, connect: Callable[[], Any], **options: Any) -> Engine:
    """Create an engine for a dialect such as `postgresql+psycopg`, whose logins `connect` makes.

    The gateway limits how many calls run at once, so none waits for the pool.
    """
    pool = {"pool_size": 4, "max_overflow": -1, "pool_recycle": 600}
    return create_engine(f"{dialect}://", creator=connect, **pool | options)


class SystemCatalog(Protocol):
    """The queries with which a database lists its tables. Each `catalog` module provides them."""

    def schemas(self, session: Connection) -> Sequence[str]: ...

    def tables(self, session: Connection, schema: str) -> Sequence[str]: ...

    def describe(
        self, session: Connection, schema: str, names: Collection[str] | None
    ) -> list[TableInfo]:
        """Describe the named tables, or all of them. It may return more than `names`."""


class DatabaseClient(ABC):
    """The base of each database's client. A call has one transaction, which is rolled back."""

    syntax: Syntax
    system_catalog: SystemCatalog
    # In lower case.
    system_schemas: Collection[str] = ()

    def __init__(self, engine: Engine, context: ConnectorContext) -> None:
        self._engine = engine
        self._name = context.name

    def test(self, call: Call) -> str:
        return self._run(call, self._version)

    def schemas(self, call: Call) -> Sequence[str]:
        return sorted(filter(self._is_offered, self._list(call, self.system_catalog.schemas)))

    def tables(self, call: Call, schema: str) -> Sequence[str]:
        if not self._is_offered(schema):
            return []
        return sorted(self._list(call, partial(self.system_catalog.tables, schema=schema)))

    def describe(self, call: Call, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        wanted = None if names is None else {name for name in names if "\0" not in name}
        if not self._is_offered(schema) or wanted == set():
            return []
        found = self._list(call, partial(self.system_catalog.describe, schema=schema, names=wanted))
        return [table for table in found if wanted is None or table.name in wanted]

    def query(self, call: Call, query: Query, on_row: RowHandler) -> None:
        if not all(self._is_offered(path.schema) for path in query.reads):
            raise TableGone

        def read(session: Connection) -> None:
            with closing(self._rows(session, marked_as_own(query.sql))) as rows:
                for row in rows:
                    call.check()
                    if not on_row([text_of(value, query.characters) for value in row]):
                        return

        self._run(call, read)

    def close(self) -> None:
        self._engine.dispose()

    @abstractmethod
    def _begin(self, session: Connection, call: Call) -> None:
        """Make the session read-only, and give it a time limit on the server.

        This must reach the server, since that is how a pooled connection is found to be dead.
        """

    @abstractmethod
    def _version(self, session: Connection) -> str: ...

    @abstractmethod
    def _cancel(self, driver: Any) -> None:
        """End what the driver's connection is running. This is called on another thread."""

    @abstractmethod
    def _translate_error(self, error: Any) -> LakegraphError | None:
        """Translate the driver's error in a statement. None counts as an outage."""

    def _socket(self, driver: Any) -> int | None:
        """Return the connection's descriptor, so that a wait for a silent server can be ended."""
        return None

    def _rows(self, session: Connection, sql: str) -> Generator[Sequence[object], None, None]:
        # With no parameters, a driver leaves `%` and `:` as they are.
        options = {"no_parameters": True, "yield_per": ROWS_AT_A_TIME}
        with session.exec_driver_sql(sql, execution_options=options) as rows:
            yield from rows

    def _list(self, call: Call, work: Callable[[Connection], Sequence[T]]) -> Sequence[T]:
        return self._run(call, work)

    def _is_system(self, schema: str) -> bool:
        return schema.lower() in self.system_schemas

    def _is_offered(self, schema: str) -> bool:
        return "\0" not in schema and not self._is_system(schema)

    def _run(self, call: Call, work: Callable[[Connection], T]) -> T:
        try:
            return run_by_deadline(call, lambda inner: self._in_session(inner, work))
        except DBAPIError as error:
            # SQLAlchemy's own text repeats the statement.
            raise error.orig or error from None

    def _in_session(self, call: Call, work: Callable[[Connection], T], retries: int = 1) -> T:
        with self._engine.connect() as session, self._cancellable(session, call):
            has_begun = False
            try:
                self._begin(session, call)
                has_begun = True
                return work(session)
            except DBAPIError as error:
                if not error.connection_invalidated:
                    raise self._translate_error(error.orig) or error from None
                if has_begun or not retries:
                    raise
        return self._in_session(call, work, retries - 1)

    @contextmanager
    def _cancellable(self, session: Connection, call: Call) -> Iterator[None]:
        driver = session.connection.driver_connection
        with ExitStack() as stack:
            sock = None
            if (descriptor := self._socket(driver)) is not None:
                # A copy, since the driver may close its own and the number be used again.
                sock = stack.enter_context(socket.socket(fileno=socket.dup(descriptor)))

            def stop() -> None:
                # A cancel that arrives late must not meet the next call's statement.
                stack.callback(session.invalidate)
                try:
                    self._cancel(driver)
                finally:
                    with suppress(OSError):
                        if sock:
                            sock.shutdown(socket.SHUT_RDWR)

            with call.stopped_by(stop):
                yield


def server_milliseconds(call: Call) -> int:
    """Return the time limit to give a server, which keeps it in 32 bits."""
    return min(math.ceil((call.seconds + GRACE_SECONDS) * 1000), _LONGEST_MILLISECONDS)


def error_for_code(connection: str, codes: ErrorCodes, code: object, name: str) -> LakegraphError:
    """Translate a database's error. Its text is never passed on, since that can quote a row."""
    if code in codes:
        return codes[code]()
    return StatementFailed(connection, name, f"the database's code is {code}")


def require_select(sql: str) -> None:
    """Refuse anything but a SELECT, where a session cannot be made fully read-only."""
    if not sql.startswith("SELECT "):
        raise Unsupported("The gateway sends this database nothing but a SELECT.")


def text_of(value: object, characters: int) -> str | None:
    """Format a driver's value as a preview shows it."""
    match value:
        case None:
            return None
        case bool() | float():
            return json.dumps(value)
        case Decimal():
            return f"{value:f}"[:characters]
        case bytes() | memoryview():
            return f"0x{value[:characters].hex()}"[:characters]
    return str(value)[:characters]
