"""The connector for a SQLite file."""

import sqlite3
from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, NullPool, create_engine

from lakegraph.connectors.contract import (
    Connector,
    ConnectorContext,
    ConnectorSettings,
    TestedAgainst,
)
from lakegraph.connectors.database.client import DatabaseClient, error_for_code
from lakegraph.connectors.reading import TableGone
from lakegraph.connectors.sqlite import catalog
from lakegraph.connectors.sqlite.syntax import SqliteSyntax, add_functions
from lakegraph.model.connections import ProviderRole
from lakegraph.model.errors import LakegraphError, StatementFailed
from lakegraph.model.settings import LocalPath
from lakegraph.runtime.deadline import Call

_STEPS_BETWEEN_CHECKS = 100_000
_ABOUT_THE_FILE = ("BUSY", "CANTOPEN", "CORRUPT", "IOERR", "NOTADB")


class SqliteSettings(ConnectorSettings):
    path: LocalPath = Field(
        description="The file, on the gateway's machine. It is only read, and never created."
    )

    @property
    def data_files(self) -> Sequence[Path]:
        return [self.path]


def _open(path: Path, seconds: float) -> sqlite3.Connection:
    # A link that was put there since it was checked could lead anywhere.
    if not path.is_file() or path.resolve() != path:
        raise FileNotFoundError(f"There is no plain file at {path}.")
    connection = sqlite3.connect(f"{path.as_uri()}?mode=ro", seconds, uri=True)
    connection.text_factory = partial(bytes.decode, errors="replace")
    connection.execute("PRAGMA query_only = ON")
    # ATTACH and VACUUM INTO could create other files.
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    return connection


class SqliteClient(DatabaseClient):
    """Opens the file for each call, so that a file which was replaced is noticed."""

    syntax = SqliteSyntax()
    system_catalog = catalog

    def __init__(self, settings: SqliteSettings, context: ConnectorContext) -> None:
        connect = partial(_open, settings.path, context.limits.engine_seconds)
        engine = create_engine("sqlite://", creator=connect, poolclass=NullPool)
        super().__init__(engine, context)

    def _is_system(self, schema: str) -> bool:
        return schema != catalog.SCHEMA

    def _begin(self, session: Connection, call: Call) -> None:
        driver: Any = session.connection.driver_connection
        # An interrupt is lost if it comes between two statements. This raises once it is cancelled.
        driver.set_progress_handler(call.check, _STEPS_BETWEEN_CHECKS)
        session.exec_driver_sql("BEGIN")
        session.exec_driver_sql("SELECT count(*) FROM sqlite_master").all()

    def _version(self, session: Connection) -> str:
        return f"SQLite {sqlite3.sqlite_version}"

    def _rows(self, session: Connection, sql: str) -> Generator[Sequence[object], None, None]:
        driver: Any = session.connection.driver_connection
        # Only now, so that they replace SQLAlchemy's REGEXP, which can backtrack for ever.
        add_functions(driver)
        return super()._rows(session, sql)

    def _cancel(self, driver: Any) -> None:
        driver.interrupt()

    def _translate_error(self, error: Any) -> LakegraphError | None:
        code = getattr(error, "sqlite_errorname", "")
        if code.removeprefix("SQLITE_").startswith(_ABOUT_THE_FILE):
            return None
        if str(error).startswith("no such table"):
            return TableGone()
        if str(error).startswith("user-defined function"):
            cause = "a value is not of its column's declared type, or a date is not ISO 8601 text"
            return StatementFailed(self._name, "Misfit", cause, retryable=False)
        return error_for_code(self._name, {}, code, type(error).__name__)


SQLITE = Connector(
    kind="sqlite",
    title="SQLite",
    platform="sqlite",
    settings=SqliteSettings,
    role=ProviderRole.QUERY,
    connect=SqliteClient,
    dialect="sqlite",
    is_read_only=True,
    tested_against=TestedAgainst.REAL,
)
