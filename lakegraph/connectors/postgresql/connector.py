"""The connector for one PostgreSQL database, as the connection's login or as a caller's role."""

import math
import os
import ssl
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, TypeVar
from urllib.parse import quote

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
    server_milliseconds,
)
from lakegraph.connectors.database.settings import ServerSettings, Text, jdbc_catalog
from lakegraph.connectors.postgresql import catalog
from lakegraph.connectors.postgresql.syntax import PostgresqlSyntax
from lakegraph.connectors.reading import TableGone
from lakegraph.model.connections import DatabaseAddress, ProviderRole
from lakegraph.model.errors import CannotActAs, Forbidden, LakegraphError
from lakegraph.model.reach import Port
from lakegraph.runtime.deadline import Call

T = TypeVar("T")
# Every setting ends with the transaction. A lower time limit of the server's own is kept.
_BEGIN = """
    SELECT pg_catalog.set_config('TimeZone', 'UTC', true),
      pg_catalog.set_config('DateStyle', 'ISO', true),
      pg_catalog.set_config('extra_float_digits', '1', true),
      pg_catalog.set_config('role', 'none', true),
      pg_catalog.set_config('statement_timeout',
        CAST(least(nullif(CAST(setting AS bigint), 0), :milliseconds) AS text), true)
    FROM pg_catalog.pg_settings WHERE name = 'statement_timeout'
"""
# SET ROLE would cut a name to 63 bytes, and take `none` for the login. So the role is looked up.
_ASSUME = """
    SELECT pg_catalog.set_config('role', CAST(rolname AS text), true) FROM pg_catalog.pg_roles
    WHERE rolname = CAST(:role AS text) AND pg_catalog.pg_has_role(session_user, oid, 'MEMBER')
"""
_ROLE_EXISTS = "SELECT true FROM pg_catalog.pg_roles WHERE rolname = CAST(:role AS text)"
_ERROR_CODES: ErrorCodes = {
    "42501": DENIED,
    "42P01": TableGone,
    "3F000": TableGone,
    "57014": KILLED,
}
# An empty path would mean the one in the home folder.
_NO_FILE = f"{os.devnull}/none"
_SSL_MODES = {"verify": "verify-full", "encrypt": "require", "off": "disable"}


class PostgresqlSettings(ServerSettings):
    port: Port = Field(5432, description="The server's port.")
    database: Text = Field(description="The database whose schemas are listed.")
    identity: Literal["shared", "impersonate"] = Field(
        "shared",
        description="With `shared`, everyone reads as `user`. With `impersonate`, each caller "
        "reads as the role of their own name, which must be granted to `user`.",
    )

    @property
    def lineage_address(self) -> DatabaseAddress:
        return DatabaseAddress(f"postgres://{self.authority}", self.database)

    @property
    def acts_as_caller(self) -> bool:
        return self.identity == "impersonate"

    @property
    def masks_columns(self) -> bool:
        return False


def _log_in(settings: PostgresqlSettings, seconds: float) -> Any:
    """Log in with the connection's settings, and with nothing that libpq finds on this machine."""
    import psycopg

    # An option that is not given comes from the PG variables, or from the service that they name.
    parameters: dict[str, Any] = {
        option.keyword.decode(): (option.compiled or b"").decode()
        for option in psycopg.pq.Conninfo.get_defaults()
        if option.val != option.compiled and option.keyword != b"service"
    }
    authorities = settings.ca_file or ssl.get_default_verify_paths().cafile or "system"
    parameters |= {
        "host": settings.host,
        "hostaddr": "",
        "port": settings.port,
        "dbname": settings.database,
        "user": settings.user,
        "password": settings.plain_password,
        "passfile": _NO_FILE,
        "require_auth": "!gss,!sspi",
        "gssencmode": "disable",
        "sslmode": _SSL_MODES[settings.tls],
        "sslrootcert": str(authorities) if settings.tls == "verify" else _NO_FILE,
        "sslcrl": _NO_FILE,
        "sslcertmode": "disable",
        "ssl_min_protocol_version": "TLSv1.2",
        "application_name": "lakegraph",
        "client_encoding": "UTF8",
        "connect_timeout": math.ceil(seconds),
    }
    # A pooler in front of the server may not keep prepared statements.
    connection = psycopg.connect(prepare_threshold=None, **parameters)
    connection.read_only = True
    return connection


class NoRole(Forbidden):
    """The caller has no role in the database, and so sees no tables."""

    def __init__(self) -> None:
        super().__init__("The database has no role that the gateway may take for you.")


class RoleNotGranted(NoRole, CannotActAs):
    """The caller has a role in the database, which is not granted to the gateway's login."""


class PostgresqlClient(DatabaseClient):
    syntax = PostgresqlSyntax()
    system_catalog = catalog

    def __init__(self, settings: PostgresqlSettings, context: ConnectorContext) -> None:
        connect = partial(_log_in, settings, context.limits.engine_seconds)
        engine = pooled_engine("postgresql+psycopg", connect, use_native_hstore=False)
        super().__init__(engine, context)

    def _list(self, call: Call, work: Callable[[Connection], Sequence[T]]) -> Sequence[T]:
        try:
            return super()._list(call, work)
        except NoRole:
            return []

    def _is_system(self, schema: str) -> bool:
        return schema == "information_schema" or schema.startswith("pg_")

    def _begin(self, session: Connection, call: Call) -> None:
        session.execute(text(_BEGIN), {"milliseconds": server_milliseconds(call)})
        if (role := call.user) is None:
            return
        # Roles with this prefix are built in, such as `pg_read_all_data`, and belong to nobody.
        if "\0" in role or role.startswith("pg_"):
            raise NoRole
        if not session.scalar(text(_ASSUME), {"role": role}):
            raise RoleNotGranted if session.scalar(text(_ROLE_EXISTS), {"role": role}) else NoRole

    def _version(self, session: Connection) -> str:
        return f"PostgreSQL {session.scalar(text('SHOW server_version'))}"

    def _socket(self, driver: Any) -> int:
        return int(driver.fileno())

    def _cancel(self, driver: Any) -> None:
        driver.cancel_safe(timeout=GRACE_SECONDS)

    def _translate_error(self, error: Any) -> LakegraphError | None:
        if error.sqlstate == "57014" and "timeout" in str(error):
            return TIMED_OUT()
        return error_for_code(self._name, _ERROR_CODES, error.sqlstate, type(error).__name__)


def _jdbc_url(settings: PostgresqlSettings) -> str:
    mode = {
        # Without the factory, the driver trusts only a file in the home folder of Trino's user.
        "verify": "verify-full&sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory",
        "encrypt": "require",
        "off": "disable",
    }[settings.tls]
    database = quote(settings.database, safe="")
    return f"jdbc:postgresql://{settings.authority}/{database}?sslmode={mode}"


POSTGRESQL = Connector(
    kind="postgresql",
    title="PostgreSQL",
    platform="postgres",
    settings=PostgresqlSettings,
    role=ProviderRole.QUERY,
    connect=PostgresqlClient,
    drivers=["psycopg"],
    extra="postgresql",
    dialect="postgres",
    trino=jdbc_catalog("postgresql", _jdbc_url),
    tested_against=TestedAgainst.REAL,
)
