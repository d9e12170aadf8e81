"""Sessions on PostgreSQL, as the connection's login or as a caller's role."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from sqlalchemy import Connection, text

from lakegraph.connectors.contract import ConnectorContext
from lakegraph.connectors.database.client import DatabaseClient, pooled_engine
from lakegraph.connectors.database.statements import (
    DENIED,
    GRACE_SECONDS,
    KILLED,
    TIMED_OUT,
    ErrorCodes,
    error_for_code,
    server_milliseconds,
)
from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.postgresql import catalog
from lakegraph.connectors.postgresql.login import log_in
from lakegraph.connectors.postgresql.settings import PostgresqlSettings
from lakegraph.connectors.postgresql.syntax import PostgresqlSyntax
from lakegraph.connectors.reading import TableGone
from lakegraph.model.errors import Forbidden, LakegraphError
from lakegraph.runtime.deadline import Call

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
_ERROR_CODES: ErrorCodes = {
    "42501": DENIED,
    "42P01": TableGone,
    "3F000": TableGone,
    "57014": KILLED,
}


class NoRole(Forbidden):
    def __init__(self) -> None:
        super().__init__("The database has no role that the gateway may take for you.")


class PostgresqlClient(DatabaseClient):
    syntax = PostgresqlSyntax()

    def __init__(self, settings: PostgresqlSettings, context: ConnectorContext) -> None:
        connect = partial(log_in, settings, context.limits.engine_seconds)
        engine = pooled_engine("postgresql+psycopg", connect, use_native_hstore=False)
        super().__init__(engine, context)

    def schemas(self, call: Call) -> Sequence[str]:
        try:
            return super().schemas(call)
        except NoRole:
            return []

    def tables(self, call: Call, schema: str) -> Sequence[str]:
        try:
            return super().tables(call, schema)
        except NoRole:
            return []

    def describe(self, call: Call, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        try:
            return super().describe(call, schema, names)
        except NoRole:
            return []

    _schemas = staticmethod(catalog.schemas)
    _tables = staticmethod(catalog.tables)
    _describe = staticmethod(catalog.describe)

    def _is_system(self, schema: str) -> bool:
        return schema == "information_schema" or schema.startswith("pg_")

    def _begin(self, session: Connection, call: Call) -> None:
        session.execute(text(_BEGIN), {"milliseconds": server_milliseconds(call)})
        if (role := call.user) is None:
            return
        # The roles that start so are built in, such as `pg_read_all_data`, and are nobody's own.
        is_possible = "\0" not in role and not role.startswith("pg_")
        if not (is_possible and session.scalar(text(_ASSUME), {"role": role})):
            raise NoRole

    def _version(self, session: Connection) -> str:
        return f"PostgreSQL {session.scalar(text('SHOW server_version'))}"

    def _socket(self, driver: Any) -> int:
        return int(driver.fileno())

    def _cancel(self, driver: Any) -> None:
        driver.cancel_safe(timeout=GRACE_SECONDS)

    def _meaning(self, error: Any) -> LakegraphError | None:
        if error.sqlstate == "57014" and "timeout" in str(error):
            return TIMED_OUT()
        return error_for_code(self._name, _ERROR_CODES, error.sqlstate, type(error).__name__)
