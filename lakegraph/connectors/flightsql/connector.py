"""The connector for one catalog of a Flight SQL server. Its driver is imported on first use."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, TypeVar

from lakegraph.connectors.contract import Connector, ConnectorContext, TestedAgainst
from lakegraph.connectors.database.client import (
    DENIED,
    KILLED,
    TIMED_OUT,
    ErrorCodes,
    error_for_code,
    require_select,
)
from lakegraph.connectors.database.tables import KeyColumn, TableEntry, table_infos, view_body
from lakegraph.connectors.engine import TableInfo
from lakegraph.connectors.flightsql.keys import DUCKDB_KEYS, key_columns
from lakegraph.connectors.flightsql.settings import FlightSqlSettings
from lakegraph.connectors.flightsql.syntax import SYNTAXES
from lakegraph.connectors.reading import Query, RowHandler, TableGone
from lakegraph.model.connections import ProviderRole
from lakegraph.model.entities import Field, RelationType
from lakegraph.model.errors import BadInput, CredentialsRefused, Unsupported
from lakegraph.model.paths import TablePath
from lakegraph.runtime.deadline import Call, run_by_deadline

if TYPE_CHECKING:
    from lakegraph.connectors.flightsql.session import FlightSession, ListedTable

T = TypeVar("T")

_SYSTEM_SCHEMAS = ("information_schema", "pg_catalog", "sys", "system")
# By ADBC's status.
_ERROR_CODES: ErrorCodes = {"UNAUTHORIZED": DENIED, "CANCELLED": KILLED, "TIMEOUT": TIMED_OUT}
# These are about the server, and not about the statement.
_OUTAGES = ("IO", "UNAUTHENTICATED")


class FlightSqlClient:
    def __init__(self, settings: FlightSqlSettings, context: ConnectorContext) -> None:
        self._settings, self._name = settings, context.name
        self.syntax = SYNTAXES[settings.dialect](settings.catalog)

    def test(self, call: Call) -> str:
        def test(session: "FlightSession") -> str:
            self._schemas(session)
            return session.product() or "A Flight SQL server"

        return self._run(call, test)

    def schemas(self, call: Call) -> Sequence[str]:
        return sorted(filter(_is_offered, self._run(call, self._schemas)))

    def tables(self, call: Call, schema: str) -> Sequence[str]:
        if not _is_offered(schema):
            return []
        return sorted(self._run(call, lambda session: session.tables(schema)))

    def describe(self, call: Call, schema: str, names: Collection[str] | None) -> list[TableInfo]:
        if not _is_offered(schema):
            return []
        return self._run(call, lambda session: self._describe(session, schema, names))

    def query(self, call: Call, query: Query, on_row: RowHandler) -> None:
        from adbc_driver_manager import Error

        from lakegraph.connectors.flightsql.session import texts_of

        # The protocol has no read-only session.
        require_select(query.sql)
        if not all(_is_offered(path.schema) for path in query.reads):
            raise TableGone

        def read(session: "FlightSession") -> None:
            try:
                with session.result(query.sql) as batches:
                    for batch in batches:
                        columns = (texts_of(each, query.characters) for each in batch.columns)
                        for row in zip(*columns, strict=True):
                            call.check()
                            if not on_row(row):
                                return
            except Error as error:
                if (status := error.status_code.name) in _OUTAGES:
                    raise
                # Servers have no one status for a missing table.
                exist = (path.table in session.tables(path.schema) for path in query.reads)
                if status not in _ERROR_CODES and not all(exist):
                    raise TableGone from None
                failure = error_for_code(self._name, _ERROR_CODES, status, type(error).__name__)
                raise failure from None

        self._run(call, read)

    def close(self) -> None:
        """Each call has a login of its own."""

    def _run(self, call: Call, work: Callable[["FlightSession"], T]) -> T:
        from adbc_driver_manager import Error

        from lakegraph.connectors.flightsql.session import open_session

        def in_session(inner: Call) -> T:
            with open_session(self._settings, inner) as session:
                return work(session)

        try:
            return run_by_deadline(call, in_session)
        except Error as error:
            if error.status_code.name == "UNAUTHENTICATED":
                raise CredentialsRefused(f"The connection {self._name}") from None
            raise

    def _schemas(self, session: "FlightSession") -> list[str]:
        catalogs = session.catalogs()
        if catalogs and self._settings.catalog not in catalogs:
            known = ", ".join(sorted(filter(None, catalogs))) or "none"
            raise BadInput(f"catalog: the server's catalogs are: {known}.", ["catalog"])
        return catalogs.get(self._settings.catalog, [])

    def _describe(
        self, session: "FlightSession", schema: str, names: Collection[str] | None
    ) -> list[TableInfo]:
        listed = session.tables(schema)
        wanted = sorted(listed if names is None else listed.keys() & names)
        kinds = {name: _kind(listed[name].table_type) for name in wanted}
        has_views = any(kind is not RelationType.TABLE for kind in kinds.values())
        views = self._definitions(session, schema) if has_views else {}
        tables = [TableEntry(name, kind, None, views.get(name)) for name, kind in kinds.items()]
        columns = [
            (n, each) for n in wanted for each in self._columns(session, schema, n, listed[n])
        ]
        return table_infos(tables, columns, key_columns=self._key_columns(session, schema))

    def _key_columns(self, session: "FlightSession", schema: str) -> list[KeyColumn] | None:
        """Read DuckDB's keys. Other servers', and those of one that refuses this, are unknown."""
        from adbc_driver_manager import Error

        if self._settings.dialect != "duckdb":
            return None
        try:
            with session.result(f"{DUCKDB_KEYS} {self.syntax.literal(schema)}") as batches:
                rows = [list(row.values()) for row in batches.read_all().to_pylist()]
        except Error as error:
            if error.status_code.name in (*_OUTAGES, "CANCELLED", "TIMEOUT"):
                raise
            return None
        return key_columns(schema, [r[1:] for r in rows if self._settings.catalog in (r[0], None)])

    def _columns(
        self, session: "FlightSession", schema: str, name: str, listed: "ListedTable"
    ) -> list[Field]:
        """Return a table's columns, or none if it cannot be opened."""
        from adbc_driver_manager import Error

        from lakegraph.connectors.flightsql.session import field_of

        try:
            if listed.is_unambiguous:
                return list(map(field_of, session.columns(schema, name)))
            table = self.syntax.table(TablePath("", schema, name))
            with session.result(f"SELECT * FROM {table} WHERE 1 = 0") as batches:
                # A result does not know the table's constraints.
                return [field_of(each)._replace(is_nullable=None) for each in batches.schema]
        except Unsupported:
            return []
        except Error as error:
            if error.status_code.name in (*_OUTAGES, "CANCELLED", "TIMEOUT"):
                raise
            return []

    def _definitions(self, session: "FlightSession", schema: str) -> dict[str, str | None]:
        """Read the views' SQL from `information_schema`, since the protocol does not carry it."""
        if self._settings.dialect == "standard":
            return {}
        column = "view_definition" if self._settings.dialect == "duckdb" else "definition"
        sql = (
            f"SELECT table_catalog, table_name, {column} FROM information_schema.views "
            f"WHERE table_schema = {self.syntax.literal(schema)}"
        )
        with session.result(sql) as batches:
            rows = [row.values() for row in batches.read_all().to_pylist()]
        return {
            name: definition and view_body(definition, "duckdb")
            for catalog, name, definition in rows
            if self._settings.catalog in (catalog, None)
        }


def _is_offered(schema: str) -> bool:
    return bool(schema) and "\0" not in schema and schema.lower() not in _SYSTEM_SCHEMAS


def _kind(table_type: str) -> RelationType:
    if "VIEW" not in (words := table_type.upper()):
        return RelationType.TABLE
    return RelationType.MATERIALIZED_VIEW if "MATERIALIZED" in words else RelationType.VIEW


FLIGHTSQL = Connector(
    kind="flightsql",
    title="Arrow Flight SQL",
    platform="flightsql",
    settings=FlightSqlSettings,
    role=ProviderRole.QUERY,
    connect=FlightSqlClient,
    drivers=["adbc_driver_flightsql", "pyarrow"],
    extra="flightsql",
    dialect="duckdb",
    tested_against=TestedAgainst.DOUBLE,
)
