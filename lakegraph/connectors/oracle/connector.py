"""The connector for an Oracle service, 12.2 or later, through python-oracledb's thin mode."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from threading import BoundedSemaphore
from typing import Annotated, Any

from pydantic import Field, StringConstraints
from sqlalchemy import Connection

from lakegraph.connectors.contract import Connector, ConnectorContext, TestedAgainst
from lakegraph.connectors.database.client import (
    DENIED,
    KILLED,
    TIMED_OUT,
    DatabaseClient,
    ErrorCodes,
    error_for_code,
    pooled_engine,
    require_select,
    server_milliseconds,
)
from lakegraph.connectors.database.settings import Password, ServerSettings, jdbc_catalog
from lakegraph.connectors.oracle import catalog
from lakegraph.connectors.oracle.syntax import OracleSyntax
from lakegraph.connectors.reading import TableGone
from lakegraph.model.connections import DatabaseAddress, ProviderRole
from lakegraph.model.errors import LakegraphError
from lakegraph.model.reach import Port
from lakegraph.runtime.deadline import Call

_ERROR_CODES: ErrorCodes = {
    # Oracle says this of a table that the login has no privilege on, too.
    "ORA-00942": TableGone,
    "ORA-01013": KILLED,
    **dict.fromkeys(["ORA-01031", "ORA-41900"], DENIED),
    **dict.fromkeys(["ORA-00040", "DPY-4024"], TIMED_OUT),
}
_SESSION = """ALTER SESSION SET TIME_ZONE = '+00:00' NLS_CALENDAR = 'GREGORIAN'
    NLS_COMP = BINARY NLS_SORT = BINARY NLS_NUMERIC_CHARACTERS = '.,'"""
# The driver waits for ever on a listener that is silent, and holds a thread while it does.
LOGINS_AT_ONCE = 8
# The name goes into a connect descriptor, which has no way to escape a bracket.
Service = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.$#-]{1,255}$")]


class OracleSettings(ServerSettings):
    port: Port = Field(1521, description="The listener's port. One for TLS is often 2484.")
    password: Password = Field(description="That user's password.")
    service: Service = Field(description="The service's name, such as that of a PDB. Not a SID.")

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"oracle://{self.authority}", self.service)


def _log_in(settings: OracleSettings, seconds: float) -> Any:
    """Log in. The driver is given no alias to look up, so it reads no tnsnames.ora."""
    import oracledb

    return oracledb.connect(
        host=settings.host,
        port=settings.port,
        service_name=settings.service,
        user=settings.user,
        password=settings.plain_password,
        protocol="tcp" if settings.tls == "off" else "tcps",
        ssl_context=settings.tls_context(),
        ssl_server_dn_match=settings.tls == "verify",
        program="lakegraph",
        tcp_connect_timeout=seconds,
        retry_count=0,
        # Minutes between the probes that find a server gone.
        expire_time=1,
        # Many proxies drop the urgent byte with which it would cancel a statement.
        disable_oob=True,
    )


class OracleClient(DatabaseClient):
    syntax = OracleSyntax()
    system_catalog = catalog
    # The catalog's queries leave out the many others, which the database marks as its own.
    system_schemas = ("sys", "system", "audsys")

    def __init__(self, settings: OracleSettings, context: ConnectorContext) -> None:
        self._logins = BoundedSemaphore(LOGINS_AT_ONCE)
        connect = partial(self._connect, settings, context.limits.engine_seconds)
        # A LOB can be gigabytes, so only its start is fetched.
        engine = pooled_engine("oracle+oracledb", connect, auto_convert_lobs=False)
        super().__init__(engine, context)
        # One more than is shown, so that a value is known to be cut.
        self._lob_length = context.limits.preview_cell_bytes + 1

    def _connect(self, settings: OracleSettings, seconds: float) -> Any:
        if not self._logins.acquire(timeout=seconds):
            raise ConnectionError("The server has not answered the logins before this one.")
        try:
            return _log_in(settings, seconds)
        finally:
            self._logins.release()

    def _begin(self, session: Connection, call: Call) -> None:
        driver: Any = session.connection.driver_connection
        driver.call_timeout = server_milliseconds(call)
        session.exec_driver_sql(_SESSION)
        session.exec_driver_sql("SET TRANSACTION READ ONLY")

    def _version(self, session: Connection) -> str:
        driver: Any = session.connection.driver_connection
        return f"Oracle Database {driver.version}"

    def _rows(self, session: Connection, sql: str) -> Generator[Sequence[object], None, None]:
        import oracledb

        # DDL would commit, and so end the read-only transaction.
        require_select(sql)
        with closing(super()._rows(session, sql)) as rows:
            for row in rows:
                yield [
                    each.read(1, self._lob_length) if isinstance(each, oracledb.LOB) else each
                    for each in row
                ]

    def _cancel(self, driver: Any) -> None:
        driver.cancel()

    def _translate_error(self, error: Any) -> LakegraphError | None:
        code = getattr(error.args[0], "full_code", None) if error.args else None
        return error_for_code(self._name, _ERROR_CODES, code, type(error).__name__)


def _jdbc_url(settings: OracleSettings) -> str:
    # The driver cannot be told to accept an untrusted certificate.
    protocol, security = {
        "verify": ("TCPS", "(SECURITY=(SSL_SERVER_DN_MATCH=TRUE))"),
        "encrypt": ("TCPS", "(SECURITY=(SSL_SERVER_DN_MATCH=FALSE))"),
        "off": ("TCP", ""),
    }[settings.tls]
    address = f"(ADDRESS=(PROTOCOL={protocol})(HOST={settings.host})(PORT={settings.port}))"
    service = f"(CONNECT_DATA=(SERVICE_NAME={settings.service}))"
    return f"jdbc:oracle:thin:@(DESCRIPTION={address}{service}{security})"


ORACLE = Connector(
    kind="oracle",
    title="Oracle Database",
    platform="oracle",
    settings=OracleSettings,
    role=ProviderRole.QUERY,
    connect=OracleClient,
    drivers=["oracledb"],
    extra="oracle",
    dialect="oracle",
    trino=jdbc_catalog("oracle", _jdbc_url),
    tested_against=TestedAgainst.NOTHING,
)
