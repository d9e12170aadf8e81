"""The `[store]` settings, and opening SQLite or PostgreSQL safely with them."""

import errno
import math
import sqlite3
import tempfile
import time
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any

import orjson
from pydantic import PositiveFloat, PositiveInt, SecretStr, ValidationInfo, field_validator
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, InvalidatePoolError
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_fixed

from lakegraph.model.errors import BadConfig, StoreFull
from lakegraph.model.limits import MIB
from lakegraph.model.settings import Settings, from_config_folder
from lakegraph.runtime.concurrency import CircuitBreaker

DEFAULT_STORE = Path("lakegraph.db")
LOCK_WAIT_SECONDS = 60
# The time limit to connect, or to learn that a pooled connection still works.
CONNECT_SECONDS = 5
# A pooled connection that has been idle for longer is tried before it is used.
IDLE_SECONDS = 10
# A replica that is cut off while it writes loses the writer's lock after this.
ABANDONED_WRITE_SECONDS = 600
# SQLite does not queue its writers. So one that has held the lock for long leaves a gap before its
# next write, in which those of other processes, trying every few milliseconds, get their turn.
SQLITE_LONG_WRITE_SECONDS, SQLITE_GAP_SECONDS = 0.05, 0.01
_SQLITE_TRY_MILLISECONDS = 3
PREPARED_STATEMENTS = 200
# Any number, as long as nothing else in the database takes an advisory lock on it.
_WRITER_LOCK = int.from_bytes(b"lakegrph")
# SQLite gives the second code when it cannot create the index of its write-ahead log.
_SQLITE_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
_POSTGRESQL_FULL = "53100"
_WRITER_SETTINGS = {
    "lock_timeout": f"{LOCK_WAIT_SECONDS}s",
    "idle_in_transaction_session_timeout": f"{ABANDONED_WRITE_SECONDS}s",
    # A writer looks rows up by key, and planning that takes longer than doing it. So each statement
    # is planned once, to follow indexes: a scan that suits a table today ruins a bulk load.
    "plan_cache_mode": "force_generic_plan",
    **dict.fromkeys(("enable_seqscan", "enable_hashjoin", "enable_mergejoin"), "off"),
    # Before a table has statistics, all of one source's rows would pass for few enough to keep.
    "enable_material": "off",
}
_BEGIN_WRITE = (
    "BEGIN; SET LOCAL statement_timeout = 0; SELECT "
    + "".join(
        f"set_config('{name}', '{value}', true), " for name, value in _WRITER_SETTINGS.items()
    )
    + f"pg_advisory_xact_lock({_WRITER_LOCK})"
)


class Mode(Enum):
    """How a connection is used. It is given as the execution option `mode`."""

    # With no transaction, which saves two round trips. Each statement sees the latest commit.
    STATEMENTS = auto()
    READ = auto()
    # The transaction begins by taking the writer's lock.
    WRITE = auto()


class StoreSettings(Settings):
    url: SecretStr = SecretStr(f"sqlite:///{DEFAULT_STORE}")
    readers: PositiveInt = 8
    # The time limit for one statement that reads, on PostgreSQL.
    timeout_seconds: PositiveFloat = 15
    # Off for a connection pooler that cannot carry them from one transaction to the next.
    prepared_statements: bool = True

    @field_validator("url")
    @classmethod
    def _with_driver(cls, secret: SecretStr, info: ValidationInfo) -> SecretStr:
        try:
            url = make_url(secret.get_secret_value())
        except (ArgumentError, ValueError):
            raise ValueError("must look like sqlite:///FILE or postgresql://USER@HOST/DB") from None
        if url.get_backend_name() in ("postgresql", "postgres"):
            url = url.set(drivername="postgresql+psycopg")
        elif url.get_backend_name() != "sqlite":
            raise ValueError("must start with sqlite:// or postgresql://")
        elif url.database in (None, "", ":memory:"):
            raise ValueError("must name a file, as in sqlite:///lakegraph.db")
        else:
            url = url.set(database=str(from_config_folder(Path(str(url.database)), info)))
        return SecretStr(url.render_as_string(hide_password=False))


def open_database(settings: StoreSettings, breaker: CircuitBreaker | None = None) -> Engine:
    url = make_url(settings.url.get_secret_value())
    options: dict[str, Any] = {
        "pool_size": settings.readers + 1,
        # A few connections then do most of the work, and keep their caches warm.
        "pool_use_lifo": True,
        "hide_parameters": True,
        "json_serializer": lambda value: orjson.dumps(value).decode(),
        "json_deserializer": orjson.loads,
    }
    if url.get_backend_name() == "sqlite":
        try:
            Path(str(url.database)).parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            message = f"store.url: cannot create {error.filename}: {error.strerror}."
            raise BadConfig(message) from None
        database = create_engine(url, connect_args={"timeout": LOCK_WAIT_SECONDS}, **options)
        event.listen(database, "connect", _prepare_sqlite)
        event.listen(database, "begin", _begin_sqlite)
        return database
    try:
        return _open_postgresql(url, options, settings, breaker or CircuitBreaker())
    except ImportError:
        raise BadConfig("PostgreSQL needs its driver: install the `postgresql` extra.") from None


def _open_postgresql(
    url: URL, options: dict[str, Any], settings: StoreSettings, breaker: CircuitBreaker
) -> Engine:
    from lakegraph.store.deadline_connection import connection_class

    seconds = settings.timeout_seconds
    connect_seconds = min(seconds, CONNECT_SECONDS)
    driver = {"connect_timeout": math.ceil(connect_seconds), "prepare_threshold": None}
    # `_begin_postgresql` begins each transaction itself.
    database = create_engine(url, connect_args=driver | {"autocommit": True}, **options)
    connection_type = connection_class(breaker, connect_seconds)

    @event.listens_for(database, "do_connect")
    def connect(_dialect: object, _record: object, args: Any, keywords: Any) -> object:
        connection = connection_type.connect(*args, **keywords)
        connection.prepared_max = PREPARED_STATEMENTS
        # Compiling a statement takes longer than any of ours runs.
        connection.execute(f"SET statement_timeout = {math.ceil(seconds * 1000)}; SET jit = off")
        return connection

    @event.listens_for(database, "checkout")
    def require_alive(connection: Any, _record: object, _proxy: object) -> None:
        connection.deadline_seconds = connect_seconds
        if not connection.is_alive(IDLE_SECONDS):
            raise InvalidatePoolError
        connection.deadline_seconds = seconds + 1

    event.listen(database, "begin", partial(_begin_postgresql, settings.prepared_statements))
    return database


class RevisionReader:
    """Reads SQLite's revisions on the calling thread. That takes microseconds, and never waits."""

    def __init__(self, database: Engine) -> None:
        self._file = database.url.database if database.dialect.name == "sqlite" else None
        self._connection: sqlite3.Connection | None = None

    def revisions(self) -> dict[str, int] | None:
        """Return the revisions, or None if they must be read in a transaction."""
        if not self._file:
            return None
        try:
            if self._connection is None:
                self._connection = sqlite3.connect(self._file, 0, check_same_thread=False)
            return dict(self._connection.execute("SELECT name, value FROM revisions").fetchall())
        except sqlite3.Error:
            return None

    def close(self) -> None:
        if self._connection:
            self._connection.close()


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # Left to itself, the driver begins a transaction only at the first write, after the reads.
    connection.isolation_level = None
    connection.execute("PRAGMA foreign_keys = ON")
    # Two processes that switch a new file to WAL at once are told it is locked, with no waiting.
    busy = retry_if_exception(_is_busy)
    retrying = Retrying(retry=busy, wait=wait_fixed(0.1), stop=stop_after_attempt(51), reraise=True)
    retrying(connection.execute, "PRAGMA journal_mode = WAL")


def _is_busy(error: BaseException) -> bool:
    # The low byte is the primary code.
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def _mode_of(connection: Connection) -> Mode:
    mode: Mode = connection.get_execution_options().get("mode", Mode.READ)
    return mode


def _begin_sqlite(connection: Connection) -> None:
    if (mode := _mode_of(connection)) is Mode.READ:
        connection.exec_driver_sql("BEGIN")
    elif mode is Mode.WRITE:
        # Left to wait by itself, SQLite tries only ten times a second, and would miss every gap.
        driver: Any = connection.connection.driver_connection
        driver.execute(f"PRAGMA busy_timeout = {_SQLITE_TRY_MILLISECONDS}")
        try:
            deadline = time.monotonic() + LOCK_WAIT_SECONDS
            while True:
                try:
                    driver.execute("BEGIN IMMEDIATE")
                    return
                except sqlite3.Error as error:
                    if not _is_busy(error) or time.monotonic() > deadline:
                        break
            # This raises the error as SQLAlchemy's own.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        finally:
            driver.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")


def _begin_postgresql(may_prepare: bool, connection: Connection) -> None:
    driver: Any = connection.connection.driver_connection
    driver.prepare_threshold = None
    if (mode := _mode_of(connection)) is Mode.READ:
        connection.exec_driver_sql("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
    elif mode is Mode.WRITE:
        # It ends sooner if the server is found to accept no connection.
        driver.deadline_seconds = ABANDONED_WRITE_SECONDS
        connection.exec_driver_sql(_BEGIN_WRITE)
    # Planning a look-up by key takes longer than running it. The statements of other reads are not
    # prepared, so that the planner sees each of their values.
    if may_prepare and mode is not Mode.READ:
        driver.prepare_threshold = 1


def is_disk_full(driver_error: object) -> bool:
    return (
        getattr(driver_error, "sqlite_errorcode", None) in _SQLITE_FULL
        or getattr(driver_error, "sqlstate", None) == _POSTGRESQL_FULL
    )


def require_room(db: Connection) -> None:
    """Write a scratch file of about 1 MiB beside the data, which fails if the disk is full.

    It changes nothing in the store, and does not wait for the writers' lock.
    """
    if db.dialect.name == "postgresql":
        # PostgreSQL cannot be asked for its free space, but it spills a large result to a file.
        db.execute(text("SET LOCAL work_mem = '64kB'; SET LOCAL temp_tablespaces = ''"))
        db.execute(text("SELECT count(*) FROM unnest(array_fill(repeat('x', 1024), '{1024}'))"))
        return
    try:
        with tempfile.TemporaryFile(dir=Path(str(db.engine.url.database)).parent) as scratch:
            scratch.write(bytes(MIB))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise StoreFull(error.strerror) from None
