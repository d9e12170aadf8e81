"""The connector for one database of a SQL Server, 2016 or later, or of Azure SQL.

The server has no read-only transaction, but rolls back DDL too.
"""

from functools import partial
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.dialects import registry
from sqlalchemy.engine.default import DefaultDialect

from lakegraph.connectors.contract import Connector, ConnectorContext, TestedAgainst
from lakegraph.connectors.database.client import (
    DENIED,
    GRACE_SECONDS,
    TIMED_OUT,
    DatabaseClient,
    ErrorCodes,
    error_for_code,
    pooled_engine,
    server_milliseconds,
)
from lakegraph.connectors.database.settings import jdbc_catalog
from lakegraph.connectors.reading import TableGone
from lakegraph.connectors.sqlserver import catalog
from lakegraph.connectors.sqlserver.login import SqlServerSettings, log_in
from lakegraph.connectors.sqlserver.syntax import SqlServerSyntax
from lakegraph.model.connections import ProviderRole
from lakegraph.model.errors import LakegraphError
from lakegraph.runtime.deadline import Call

_ROLES = (
    *("owner", "accessadmin", "securityadmin", "ddladmin", "backupoperator"),
    *("datareader", "datawriter", "denydatareader", "denydatawriter"),
)
_ERROR_CODES: ErrorCodes = {
    **dict.fromkeys([229, 230, 297, 916], DENIED),
    208: TableGone,
    1222: TIMED_OUT,
}
_DIALECT = "mssql+lakegraph"
# From this severity up, the server ends the session.
_FATAL = 20


class TdsDialect(DefaultDialect):
    """A minimal SQLAlchemy dialect for python-tds: enough for a pool and plain statements."""

    name, driver = "mssql", "lakegraph"
    supports_statement_cache = True

    @classmethod
    def import_dbapi(cls) -> Any:
        import pytds

        return pytds

    def do_execute_no_params(self, cursor: Any, statement: str, context: Any = None) -> None:
        try:
            cursor.execute(statement)
        except OSError as error:
            # The driver lets a socket's errors through, and SQLAlchemy judges only the driver's.
            raise self.loaded_dbapi.InterfaceError(str(error)) from None

    def is_disconnect(self, e: Any, connection: Any, cursor: Any) -> bool:
        return not getattr(e, "number", 0) or e.severity >= _FATAL


registry.register(_DIALECT.replace("+", "."), __name__, TdsDialect.__name__)


class SqlServerClient(DatabaseClient):
    syntax = SqlServerSyntax()
    system_catalog = catalog
    # Each fixed role has a schema of its name.
    system_schemas = ("sys", "information_schema", "guest", *(f"db_{role}" for role in _ROLES))

    def __init__(self, settings: SqlServerSettings, context: ConnectorContext) -> None:
        engine = pooled_engine(_DIALECT, partial(log_in, settings, context))
        super().__init__(engine, context)

    def _begin(self, session: Connection, call: Call) -> None:
        """Set the lock timeout, which is the server's only time limit, and yield in a deadlock."""
        driver: Any = session.connection.driver_connection
        driver.sock.settimeout(call.seconds + 2 * GRACE_SECONDS)
        limit = server_milliseconds(call)
        catalog.read(session, f"SET LOCK_TIMEOUT {limit}; SET DEADLOCK_PRIORITY LOW")

    def _version(self, session: Connection) -> str:
        sql = "SELECT CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128))"
        return f"SQL Server {catalog.read(session, sql)[0][0]}"

    def _socket(self, driver: Any) -> int:
        return int(driver.sock.fileno())

    def _cancel(self, driver: Any) -> None:
        """Do nothing. The socket is shut next, and the server then ends the statement."""

    def _translate_error(self, error: Any) -> LakegraphError | None:
        return error_for_code(self._name, _ERROR_CODES, error.number, type(error).__name__)


def _jdbc_url(settings: SqlServerSettings) -> str:
    mode = {
        "verify": "true;trustServerCertificate=false",
        "encrypt": "true;trustServerCertificate=true",
        "off": "false",
    }[settings.tls]
    # Only this form takes an IPv6 address.
    server = f"serverName={settings.host};portNumber={settings.port}"
    database = settings.database.replace("}", "}}")
    return f"jdbc:sqlserver://;{server};databaseName={{{database}}};encrypt={mode}"


SQLSERVER = Connector(
    kind="sqlserver",
    title="SQL Server",
    platform="mssql",
    settings=SqlServerSettings,
    role=ProviderRole.QUERY,
    connect=SqlServerClient,
    drivers=["pytds", "OpenSSL", "service_identity"],
    extra="sqlserver",
    dialect="tsql",
    trino=jdbc_catalog("sqlserver", _jdbc_url),
    # Its login has met a double, but no server has run its SQL.
    tested_against=TestedAgainst.NOTHING,
)
