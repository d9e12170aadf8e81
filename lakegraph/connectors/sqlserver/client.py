"""Sessions on SQL Server. It has no read-only transaction, but it rolls back DDL too."""

from functools import partial
from typing import Any

from sqlalchemy import Connection

from lakegraph.connectors.contract import ConnectorContext
from lakegraph.connectors.database.client import DatabaseClient, pooled_engine
from lakegraph.connectors.database.statements import (
    DENIED,
    GRACE_SECONDS,
    TIMED_OUT,
    ErrorCodes,
    error_for_code,
    server_milliseconds,
)
from lakegraph.connectors.reading import TableGone
from lakegraph.connectors.sqlserver import catalog, dialect
from lakegraph.connectors.sqlserver.login import log_in
from lakegraph.connectors.sqlserver.settings import SqlServerSettings
from lakegraph.connectors.sqlserver.syntax import SqlServerSyntax
from lakegraph.model.errors import LakegraphError
from lakegraph.runtime.deadline import Call

_ROLES = (
    *("owner", "accessadmin", "securityadmin", "ddladmin", "backupoperator"),
    *("datareader", "datawriter", "denydatareader", "denydatawriter"),
)
# Each fixed role has a schema of its name.
_SYSTEM_SCHEMAS = ("sys", "information_schema", "guest", *(f"db_{role}" for role in _ROLES))
_ERROR_CODES: ErrorCodes = {
    **dict.fromkeys([229, 230, 297, 916], DENIED),
    208: TableGone,
    1222: TIMED_OUT,
}


class SqlServerClient(DatabaseClient):
    syntax = SqlServerSyntax()

    def __init__(self, settings: SqlServerSettings, context: ConnectorContext) -> None:
        engine = pooled_engine(dialect.NAME, partial(log_in, settings, context))
        super().__init__(engine, context)

    _schemas = staticmethod(catalog.schemas)
    _tables = staticmethod(catalog.tables)
    _describe = staticmethod(catalog.describe)

    def _is_system(self, schema: str) -> bool:
        return schema.lower() in _SYSTEM_SCHEMAS

    def _begin(self, session: Connection, call: Call) -> None:
        """The server has a time limit only for locks. In a deadlock, the gateway gives way."""
        driver: Any = session.connection.driver_connection
        driver.line.settimeout(call.seconds + 2 * GRACE_SECONDS)
        limit = server_milliseconds(call)
        catalog.read(session, f"SET LOCK_TIMEOUT {limit}; SET DEADLOCK_PRIORITY LOW")

    def _version(self, session: Connection) -> str:
        sql = "SELECT CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128))"
        return f"SQL Server {catalog.read(session, sql)[0][0]}"

    def _socket(self, driver: Any) -> int:
        return int(driver.line.fileno())

    def _cancel(self, driver: Any) -> None:
        """The socket is shut next, and the server ends the statement of a client that has left."""

    def _meaning(self, error: Any) -> LakegraphError | None:
        return error_for_code(self._name, _ERROR_CODES, error.number, type(error).__name__)
