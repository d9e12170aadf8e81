"""Reads the JDBC sinks of Confluent and Debezium, and the connection of any JDBC connector."""

import re
from collections.abc import Iterator

from lakegraph.model.errors import BadInput
from lakegraph.model.paths import split_name
from lakegraph.sources.databases import Database, database_at
from lakegraph.sources.kafka.connectors.streams import SinkTarget, Stream
from lakegraph.sources.kafka.connectors.wiring import PLATFORM, ConnectorTrace
from lakegraph.sources.kafka.unresolved import Unresolved
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import Naming

# A placeholder, or the options of a mistyped URL, which may hold a password.
_NO_NAME = re.compile(r"[{?=&;]")
_FROM_SOURCE = re.compile(r"\$\{source\.(\w+)\}")
# PostgreSQL truncates longer names, without an error.
_POSTGRES_NAME_LENGTH = 63


def connection(wiring: ConnectorTrace, platform: str | None) -> Database:
    """Return the database that a JDBC connector connects to.

    Confluent Cloud's classes imply the platform, and have the URL in separate properties.
    """
    config = wiring.config
    if platform:
        host = config.known("connection.host", "aws.redshift.domain")
        port = config.values.get("connection.port") or config.values.get("aws.redshift.port")
        name = config.known("db.name", "aws.redshift.database")
        found = Database.on_host(platform, f"{host}:{port}" if host and port else host, name)
    else:
        # A placeholder for the login still leaves the rest of the URL usable.
        url = config.values.get("connection.url", "")
        found = database_at(url) or Database(Naming(PLATFORM, None))
        if _NO_NAME.search(f"{found.database}{found.schema}"):
            found = Database(Naming(found.naming.platform, None))
    platform = found.naming.platform
    if platform in ("oracle", "db2") and not found.schema:
        user = config.known("connection.user", "connection.username")
        found = found._replace(schema=user and user.upper())
    return wiring.database(found, needs_name=platform in ("postgres", "mssql", "redshift"))


def parts_of(name: str) -> tuple[str, ...]:
    try:
        return split_name(re.sub(r"[\[\]]", '"', name))
    except BadInput:
        raise Unresolved("A table's name has an empty part or an unmatched quote.") from None


def confluent_sink(
    platform: str | None, wiring: ConnectorTrace, stream: Stream
) -> Iterator[SinkTarget]:
    config, value = wiring.config, stream.value
    name = stream.filled(config.get("table.name.format", default="${topic}"))
    if value and (only := config.list("fields.whitelist")):
        keys = config.list("pk.fields")
        # With no pk.fields, the key's own fields are written, and their names are not known.
        has_other_keys = config.get("pk.mode").lower() == "record_key" and not keys
        value = value.keeping([*only, *keys])
        value = value._replace(is_complete=value.is_complete and not has_other_keys)
    database = connection(wiring, platform)
    parts = _parts(name)
    if database.naming.platform == "mssql" and len(parts) == 2:
        # On SQL Server, the connector takes the first of two parts as the database.
        parts = (parts[0], "dbo", parts[1])
    yield SinkTarget(_table(database, parts), value)


def debezium_sink(wiring: ConnectorTrace, stream: Stream) -> Iterator[SinkTarget]:
    config = wiring.config
    strategy = config.get("collection.naming.strategy", "table.naming.strategy")
    if strategy and not strategy.startswith("io.debezium."):
        raise Unresolved("A class of its own names its tables.")
    name = config.get("collection.name.format", "table.name.format", default="${topic}")
    name = stream._replace(topic=stream.topic.replace(".", "_")).filled(name)
    name = _FROM_SOURCE.sub(lambda it: stream.source.get(it[1]) or it[0], name)
    value = stream.value and stream.value.unwrapped()
    if value:
        only, without = (
            _fields(wiring, f"field.{it}.list", stream) for it in ("include", "exclude")
        )
        kept = (only or set(value.slots)) - without
        value = value.keeping([*kept, *config.list("primary.key.fields")])
    if config.get("column.naming.strategy"):
        value = None
    yield SinkTarget(_table(connection(wiring, None), _parts(name)), value)


def _fields(wiring: ConnectorTrace, key: str, stream: Stream) -> set[str]:
    """Return the listed fields that apply to the stream. Each is `field` or `topic:field`."""
    split = (each.rpartition(":") for each in wiring.config.list(key))
    return {name for topic, _, name in split if topic in ("", stream.topic)}


def _parts(name: str) -> tuple[str, ...]:
    if "${" in name:
        raise Unresolved("It names its tables by a record's content, and no known source tells it.")
    if len(parts := parts_of(name)) > 3:
        raise Unresolved("A table's name has more than three parts.")
    return parts


def _table(database: Database, parts: tuple[str, ...]) -> ReportedName | None:
    if database.naming.platform == "postgres":
        parts = (*parts[:-1], parts[-1][:_POSTGRES_NAME_LENGTH])
    if database.naming.platform == "mysql" and len(parts) == 3:
        parts = (parts[0], parts[2])  # MySQL's driver has no schemas.
    return database.table(*parts)
