"""One login to a Flight SQL server, through ADBC. It serves one call."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import adbc_driver_flightsql
import pyarrow
from adbc_driver_flightsql import DatabaseOptions as Option
from adbc_driver_manager import AdbcConnection, AdbcStatement, GetObjectsDepth
from adbc_driver_manager._reader import AdbcRecordBatchReader

from lakegraph.connectors.database.statements import GRACE_SECONDS
from lakegraph.connectors.flightsql.settings import FlightSqlSettings
from lakegraph.runtime.deadline import Call


class Listed(NamedTuple):
    table_type: str
    # Whether its names, taken as patterns, find no namesake in another schema.
    is_unmistakable: bool


class Session:
    def __init__(self, connection: AdbcConnection, call: Call, catalog: str | None) -> None:
        self._connection, self._call, self._catalog = connection, call, catalog

    def product(self) -> str:
        """Its name and version, if it tells them."""
        return " ".join(str(row["info_value"]) for row in self._all("get_info", [0, 1]))

    def catalogs(self) -> dict[str | None, list[str]]:
        """Each with its schemas."""
        return {
            catalog["catalog_name"] or None: [
                schema["db_schema_name"] for schema in catalog["catalog_db_schemas"] or ()
            ]
            for catalog in self._all("get_objects", GetObjectsDepth.DB_SCHEMAS)
        }

    def tables(self, schema: str) -> dict[str, Listed]:
        """The server takes a name as a pattern, so it may answer for other schemas too."""
        pattern = schema.replace("\\", "_")
        found = [
            (catalog["catalog_name"] or None, each["db_schema_name"], table)
            for catalog in self._all("get_objects", GetObjectsDepth.TABLES, self._catalog, pattern)
            for each in catalog["catalog_db_schemas"] or ()
            for table in each["db_schema_tables"] or ()
        ]
        counts = Counter(table["table_name"] for *_, table in found)
        return {
            name: Listed(table["table_type"], counts[name] == 1 and "\\" not in schema + name)
            for catalog, its_schema, table in found
            if (catalog, its_schema) == (self._catalog, schema) and (name := table["table_name"])
        }

    def columns(self, schema: str, table: str) -> Any:
        """As an Arrow schema."""
        with self._call.stopped_by(self._connection.cancel):
            return pyarrow.schema(self._connection.get_table_schema(self._catalog, schema, table))

    @contextmanager
    def result(self, sql: str) -> Iterator[Any]:
        """A reader of batches."""
        with AdbcStatement(self._connection) as statement, self._call.stopped_by(statement.cancel):
            statement.set_options(**{"adbc.rpc.result_queue_size": "1"})
            statement.set_sql_query(sql)
            stream, _ = statement.execute_query()
            with _reader(stream) as batches:
                yield batches

    def _all(self, method: str, *arguments: object) -> list[dict[str, Any]]:
        with (
            self._call.stopped_by(self._connection.cancel),
            _reader(getattr(self._connection, method)(*arguments)) as batches,
        ):
            return list(batches.read_all().to_pylist())


@contextmanager
def logged_in(settings: FlightSqlSettings, call: Call) -> Iterator[Session]:
    seconds = f"{call.seconds + GRACE_SECONDS:f}"
    options = {
        "username": settings.user,
        "password": settings.plain_password,
        Option.AUTHORIZATION_HEADER.value: (
            settings.token and f"Bearer {settings.token.get_secret_value()}"
        ),
        Option.TLS_ROOT_CERTS.value: settings.ca_file and settings.ca_file.read_text(),
        Option.TLS_SKIP_VERIFY.value: settings.tls == "encrypt" and "true",
        # Some servers keep a login's session in a cookie.
        Option.WITH_COOKIE_MIDDLEWARE.value: "true",
        Option.TIMEOUT_QUERY.value: seconds,
        Option.TIMEOUT_FETCH.value: seconds,
        Option.TIMEOUT_UPDATE.value: seconds,
    }
    address = f"grpc+{'tcp' if settings.tls == 'off' else 'tls'}://{settings.authority}"
    given = {key: str(value) for key, value in options.items() if value}
    with ExitStack() as stack:
        database = stack.enter_context(adbc_driver_flightsql.connect(address, given))
        yield Session(stack.enter_context(AdbcConnection(database)), call, settings.catalog)


def _reader(stream: Any) -> Any:
    """Unlike pyarrow's own, it raises a failure in mid-stream with the server's status."""
    return AdbcRecordBatchReader._import_from_c(stream.address)
