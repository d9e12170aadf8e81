"""The connector for a MySQL or MariaDB server, through PyMySQL."""

import math
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, text

from lakegraph.connectors.contract import Connector, ConnectorContext, TestedAgainst
from lakegraph.connectors.database.client import (
    DENIED,
    GRACE_SECONDS,
    KILLED,
    TIMED_OUT,
    DatabaseClient,
    ErrorCodes,
    error_for_code,
    pooled_engine,
)
from lakegraph.connectors.database.settings import ServerSettings, jdbc_catalog
from lakegraph.connectors.mysql import catalog
from lakegraph.connectors.mysql.syntax import MariadbSyntax, MysqlSyntax
from lakegraph.connectors.reading import TableGone
from lakegraph.model.connections import DatabaseAddress, ProviderRole
from lakegraph.model.errors import BadInput, LakegraphError
from lakegraph.model.reach import Port
from lakegraph.runtime.deadline import Call

_ERROR_CODES: ErrorCodes = {
    **dict.fromkeys([1044, 1142, 1143, 1227, 1370], DENIED),
    **dict.fromkeys([1049, 1146], TableGone),
    **dict.fromkeys([1969, 3024], TIMED_OUT),
    1317: KILLED,
}
# With these warnings the server returns a made-up value: a regex gave up, or a text grew too long.
_GAVE_UP = (1139, 1301)
_SESSION = "sql_mode = '', time_zone = '+00:00', sql_select_limit = 18446744073709551615"


class MysqlSettings(ServerSettings):
    """A MySQL server. It is one catalog, and its databases are the schemas."""

    port: Port = Field(3306, description="The server's port.")

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"mysql://{self.authority}")


class MariadbSettings(MysqlSettings):
    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"mariadb://{self.authority}")


def _log_in(settings: ServerSettings, seconds: float) -> Any:
    """Log in. PyMySQL reads no option file, and sends no local file, unless it is told to."""
    import pymysql

    return pymysql.connect(
        host=settings.host,
        port=settings.port,
        user=settings.user,
        # Given as text, it would be sent in Latin-1.
        password=settings.plain_password.encode(),
        ssl=settings.tls_context(),
        ssl_disabled=settings.tls == "off",
        charset="utf8mb4",
        program_name="lakegraph",
        connect_timeout=math.ceil(seconds),
        read_timeout=seconds,
    )


class MysqlClient(DatabaseClient):
    syntax = MysqlSyntax()
    system_catalog = catalog
    system_schemas = ("information_schema", "mysql", "performance_schema", "sys")
    title = "MySQL"

    def __init__(self, settings: ServerSettings, context: ConnectorContext) -> None:
        self._settings = settings
        connect = partial(self._connect, context.limits.engine_seconds)
        super().__init__(pooled_engine("mysql+pymysql", connect), context)

    def _connect(self, seconds: float) -> Any:
        driver = _log_in(self._settings, seconds)
        found = "MariaDB" if "MariaDB" in driver.get_server_info() else "MySQL"
        if found != self.title:
            driver.close()
            raise BadInput(f"The server is {found}, so use the kind {found.lower()}.", ["kind"])
        return driver

    def _server_settings(self, seconds: float) -> str:
        limit = _at_most("max_execution_time", seconds * 1000)
        return f"max_execution_time = CAST({limit} AS UNSIGNED)"

    def _begin(self, session: Connection, call: Call) -> None:
        seconds = call.seconds + GRACE_SECONDS
        driver: Any = session.connection.driver_connection
        # The driver has no other way to change it, and the login's is too short for a scan.
        driver._read_timeout = seconds + GRACE_SECONDS
        session.exec_driver_sql(f"SET SESSION {_SESSION}, {self._server_settings(seconds)}")
        session.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")

    def _version(self, session: Connection) -> str:
        return f"{self.title} {session.scalar(text('SELECT version()')).partition('-')[0]}"

    def _rows(self, session: Connection, sql: str) -> Generator[Sequence[object], None, None]:
        driver: Any = session.connection.driver_connection
        options = {"no_parameters": True, "stream_results": True, "max_row_buffer": 100}
        try:
            rows = session.exec_driver_sql(sql, execution_options=options)
            while row := rows.fetchone():
                yield row
        finally:
            if driver._result and driver._result.unbuffered_active:
                # The driver would read every row that is left before it let go.
                driver._result.unbuffered_active = False
                session.invalidate()
        for _, code, _ in session.exec_driver_sql("SHOW WARNINGS").all():
            if code in _GAVE_UP:
                raise error_for_code(self._name, {}, code, "Warning")

    def _socket(self, driver: Any) -> int:
        return int(driver._sock.fileno())

    def _cancel(self, driver: Any) -> None:
        with closing(_log_in(self._settings, GRACE_SECONDS)) as other:
            other.query(f"KILL CONNECTION {driver.thread_id():d}")

    def _translate_error(self, error: Any) -> LakegraphError | None:
        code = error.args[0] if error.args and isinstance(error.args[0], int) else None
        return error_for_code(self._name, _ERROR_CODES, code, type(error).__name__)


class MariadbClient(MysqlClient):
    syntax = MariadbSyntax()
    title = "MariaDB"

    def _server_settings(self, seconds: float) -> str:
        limit = _at_most("max_statement_time", seconds)
        return f"max_statement_time = {limit}, default_regex_flags = ''"


def _at_most(variable: str, limit: float) -> str:
    """Write SQL for a time limit that keeps a lower one of the server's. There, 0 is no limit."""
    server, gateway = f"@@global.{variable}", math.ceil(limit)
    return f"if({server} > 0, least({server}, {gateway}), {gateway})"


def _mysql_url(settings: MysqlSettings) -> str:
    # Trino refuses a database here: each one that the login may see becomes a schema.
    mode = {
        "verify": "VERIFY_IDENTITY",
        "encrypt": "REQUIRED",
        # The server's default login needs either TLS or its key.
        "off": "DISABLED&allowPublicKeyRetrieval=true",
    }[settings.tls]
    return f"jdbc:mysql://{settings.authority}?allowLoadLocalInfile=false&sslMode={mode}"


def _mariadb_url(settings: MariadbSettings) -> str:
    mode = {"verify": "verify-full", "encrypt": "trust", "off": "disable"}[settings.tls]
    # By default this driver sends a server whichever of the coordinator's files it asks for.
    return f"jdbc:mariadb://{settings.authority}?allowLocalInfile=false&sslMode={mode}"


MYSQL = Connector(
    kind="mysql",
    title="MySQL",
    platform="mysql",
    settings=MysqlSettings,
    role=ProviderRole.QUERY,
    connect=MysqlClient,
    drivers=["pymysql"],
    extra="mysql",
    dialect="mysql",
    trino=jdbc_catalog("mysql", _mysql_url),
    tested_against=TestedAgainst.REAL,
)
MARIADB = replace(
    MYSQL,
    kind="mariadb",
    title="MariaDB",
    platform="mariadb",
    settings=MariadbSettings,
    connect=MariadbClient,
    extra="mariadb",
    trino=jdbc_catalog("mariadb", _mariadb_url),
)
