"""One call's login to a Flight SQL server through ADBC, and the Arrow data that it returns."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import adbc_driver_flightsql
import orjson
import pyarrow
from adbc_driver_flightsql import DatabaseOptions as Option
from adbc_driver_manager import AdbcConnection, AdbcStatement, GetObjectsDepth
from adbc_driver_manager._reader import AdbcRecordBatchReader
from pyarrow import types

from lakegraph.connectors.database.client import GRACE_SECONDS, text_of
from lakegraph.connectors.flightsql.settings import FlightSqlSettings
from lakegraph.model.entities import Field
from lakegraph.runtime.deadline import Call
from lakegraph.sql.types import array_of, map_of, row_of

_TRINO_TYPES = {
    "bool": "boolean",
    "int8": "tinyint",
    "uint64": "decimal(20,0)",
    "double": "double",
    **dict.fromkeys(["int16", "uint8"], "smallint"),
    **dict.fromkeys(["int32", "uint16"], "integer"),
    **dict.fromkeys(["int64", "uint32"], "bigint"),
    **dict.fromkeys(["halffloat", "float"], "real"),
    **dict.fromkeys(["date32", "date64"], "date"),
    **dict.fromkeys(["string", "large_string", "string_view"], "varchar"),
    **dict.fromkeys(["binary", "large_binary", "binary_view", "fixed_size_binary"], "varbinary"),
    **{f"extension<arrow.{name}>": name for name in ("uuid", "json")},
}
_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


class ListedTable(NamedTuple):
    table_type: str
    # Whether its names, taken as patterns, find no namesake in another schema.
    is_unambiguous: bool


class FlightSession:
    def __init__(self, connection: AdbcConnection, call: Call, catalog: str | None) -> None:
        self._connection, self._call, self._catalog = connection, call, catalog

    def product(self) -> str:
        """Return the server's name and version, if it reports them."""
        return " ".join(str(row["info_value"]) for row in self._fetch_all("get_info", [0, 1]))

    def catalogs(self) -> dict[str | None, list[str]]:
        """Map each catalog to its schemas."""
        return {
            catalog["catalog_name"] or None: [
                schema["db_schema_name"] for schema in catalog["catalog_db_schemas"] or ()
            ]
            for catalog in self._fetch_all("get_objects", GetObjectsDepth.DB_SCHEMAS)
        }

    def tables(self, schema: str) -> dict[str, ListedTable]:
        """List a schema. The server takes its name as a pattern, so other schemas are dropped."""
        pattern = schema.replace("\\", "_")
        catalogs = self._fetch_all("get_objects", GetObjectsDepth.TABLES, self._catalog, pattern)
        found = [
            (catalog["catalog_name"] or None, each["db_schema_name"], table)
            for catalog in catalogs
            for each in catalog["catalog_db_schemas"] or ()
            for table in each["db_schema_tables"] or ()
        ]
        counts = Counter(table["table_name"] for *_, table in found)
        return {
            name: ListedTable(table["table_type"], counts[name] == 1 and "\\" not in schema + name)
            for catalog, schema_name, table in found
            if (catalog, schema_name) == (self._catalog, schema) and (name := table["table_name"])
        }

    def columns(self, schema: str, table: str) -> Any:
        """Return a table's Arrow schema."""
        with self._call.stopped_by(self._connection.cancel):
            return pyarrow.schema(self._connection.get_table_schema(self._catalog, schema, table))

    @contextmanager
    def result(self, sql: str) -> Iterator[Any]:
        """Run a statement, and yield a reader of its record batches."""
        with AdbcStatement(self._connection) as statement, self._call.stopped_by(statement.cancel):
            statement.set_options(**{"adbc.rpc.result_queue_size": "1"})
            statement.set_sql_query(sql)
            stream, _ = statement.execute_query()
            with _reader(stream) as batches:
                yield batches

    def _fetch_all(self, method: str, *arguments: object) -> list[dict[str, Any]]:
        with (
            self._call.stopped_by(self._connection.cancel),
            _reader(getattr(self._connection, method)(*arguments)) as batches,
        ):
            return list(batches.read_all().to_pylist())


@contextmanager
def open_session(settings: FlightSqlSettings, call: Call) -> Iterator[FlightSession]:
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
        yield FlightSession(stack.enter_context(AdbcConnection(database)), call, settings.catalog)


def _reader(stream: Any) -> Any:
    """Open a stream with ADBC's reader, whose errors in mid-stream have the server's status."""
    return AdbcRecordBatchReader._import_from_c(stream.address)


def field_of(field: Any) -> Field:
    remarks = (field.metadata or {}).get(b"ARROW:FLIGHT:SQL:REMARKS")
    comment = None if remarks is None else remarks.decode(errors="replace")
    _, data_type, _, _, members = _type_of(field.type)
    return Field(field.name, data_type, field.nullable, comment, members)


def texts_of(column: Any, characters: int) -> list[str | None]:
    """Format a column's values. Arrow formats those that Python would widen, round or refuse."""
    kind, suffix = column.type, ""
    if types.is_timestamp(kind) and kind.tz:
        column, suffix = column.view(pyarrow.timestamp(kind.unit)), " UTC"
    if types.is_float32(kind) or types.is_timestamp(kind) or types.is_date(kind):
        column = column.cast(pyarrow.string())
    values = column.to_pylist()
    if types.is_nested(kind):
        values = [None if v is None else orjson.dumps(v, default=_member).decode() for v in values]
    return [text_of(value and value + suffix if suffix else value, characters) for value in values]


def _member(value: object) -> str | None:
    return text_of(value, characters=2**31)


def _type_of(kind: Any) -> Field:
    if types.is_struct(kind):
        return row_of(map(field_of, kind))
    if types.is_map(kind):
        return map_of(_type_of(kind.key_type), _type_of(kind.item_type))
    if types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        return _type_of(kind.value_type)
    if hasattr(kind, "value_field"):
        return array_of(_type_of(kind.value_type))
    return Field("", _trino_type(kind))


def _trino_type(kind: Any) -> str:
    if types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if types.is_timestamp(kind):
        return f"timestamp({_DIGITS[kind.unit]}){' with time zone' * bool(kind.tz)}"
    if types.is_time(kind):
        return f"time({_DIGITS[kind.unit]})"
    return _TRINO_TYPES.get(str(kind).partition("[")[0], str(kind))
