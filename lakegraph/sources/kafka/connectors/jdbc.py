"""Reads the JDBC connectors: Confluent's source and sink, and Debezium's sink."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from lakegraph.model.batches import grouped
from lakegraph.model.errors import BadInput
from lakegraph.model.lineage import Confidence
from lakegraph.model.paths import split_name
from lakegraph.sources.databases import Database, database_at
from lakegraph.sources.embedded_sql import effects_of, mentions_in
from lakegraph.sources.kafka.connectors.config import Unresolved
from lakegraph.sources.kafka.connectors.regexes import plain_name
from lakegraph.sources.kafka.connectors.streams import RecordField, SinkTarget, Stream, Value
from lakegraph.sources.kafka.connectors.tracing import PLATFORM, ConnectorTrace, produce, row_of
from lakegraph.sources.records import ColumnLineage, Query, ReportedName
from lakegraph.sources.table_names import TableNamer
from lakegraph.sql.lineage.results import TableName, folded

# A placeholder, or the options of a mistyped URL, which may hold a password.
_NO_NAME = re.compile(r"[{?=&;]")
_FROM_SOURCE = re.compile(r"\$\{source\.(\w+)\}")
# PostgreSQL truncates longer names, without an error.
_POSTGRES_NAME_LENGTH = 63

_Tables = list[TableName]


def connection(trace: ConnectorTrace, platform: str | None) -> Database:
    """Return a connector's database. Confluent Cloud's classes give a platform, and no URL."""
    config = trace.config
    if platform:
        host = config.known("connection.host", "aws.redshift.domain")
        port = config.values.get("connection.port") or config.values.get("aws.redshift.port")
        name = config.known("db.name", "aws.redshift.database")
        found = Database.on_host(platform, f"{host}:{port}" if host and port else host, name)
    else:
        # A placeholder for the login still leaves the rest of the URL usable.
        url = config.values.get("connection.url", "")
        found = database_at(url) or Database(TableNamer(PLATFORM))
        if _NO_NAME.search(f"{found.database}{found.schema}"):
            found = Database(TableNamer(found.naming.platform))
    platform = found.naming.platform
    if platform in ("oracle", "db2") and not found.schema:
        user = config.known("connection.user", "connection.username")
        found = found._replace(schema=user and user.upper())
    return trace.database(found, needs_name=platform in ("postgres", "mssql", "redshift"))


def parts_of(name: str) -> tuple[str, ...]:
    try:
        return split_name(re.sub(r"[\[\]]", '"', name))
    except BadInput:
        raise Unresolved("A table's name has an empty part or an unmatched quote.") from None


def confluent_sink(platform: str | None, trace: ConnectorTrace, stream: Stream) -> list[SinkTarget]:
    config, value = trace.config, stream.value
    name = stream.filled(config.get("table.name.format", default="${topic}"))
    if value and (included := config.list("fields.whitelist")):
        keys = config.list("pk.fields")
        # With no pk.fields, the key's own fields are written, and their names are not known.
        has_other_keys = config.get("pk.mode").lower() == "record_key" and not keys
        value = value.keeping([*included, *keys])
        value = value._replace(is_complete=value.is_complete and not has_other_keys)
    database = connection(trace, platform)
    parts = _parts(name)
    if database.naming.platform == "mssql" and len(parts) == 2:
        # On SQL Server, the connector takes the first of two parts as the database.
        parts = (parts[0], "dbo", parts[1])
    return [SinkTarget(_table(database, parts), value)]


def debezium_sink(trace: ConnectorTrace, stream: Stream) -> Iterator[SinkTarget]:
    config = trace.config
    strategy = config.get("collection.naming.strategy", "table.naming.strategy")
    if strategy and not strategy.startswith("io.debezium."):
        raise Unresolved("A class of its own names its tables.")
    name = config.get("collection.name.format", "table.name.format", default="${topic}")
    name = stream._replace(topic=stream.topic.replace(".", "_")).filled(name)
    name = _FROM_SOURCE.sub(lambda it: stream.source.get(it[1]) or it[0], name)
    value = stream.value and stream.value.unwrapped()
    if value:
        included = _fields(trace, "field.include.list", stream) or set(value.slots)
        kept = included - _fields(trace, "field.exclude.list", stream)
        value = value.keeping([*kept, *config.list("primary.key.fields")])
    if config.get("column.naming.strategy"):
        value = None
    yield SinkTarget(_table(connection(trace, None), _parts(name)), value)


def _fields(trace: ConnectorTrace, key: str, stream: Stream) -> set[str]:
    """Return the listed fields that apply to the stream. Each is `field` or `topic:field`."""
    split = (each.rpartition(":") for each in trace.config.list(key))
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


def jdbc_source(platform: str | None, trace: ConnectorTrace) -> None:
    database, sql = connection(trace, platform), trace.config.get("query", "query.masked")
    streams = list(_of_query(trace, database, sql) if sql else _of_tables(trace, database))
    if not streams and not sql:
        trace.warn("It selects no known table. List them in its config, or load them first.")
    produce(trace, streams)


def _of_query(trace: ConnectorTrace, database: Database, sql: str) -> Iterator[Stream]:
    trace.query, trace.confidence = Query(sql, database.naming.dialect), Confidence.PARSED
    effects = effects_of(sql, database, trace.cluster.context)
    topic = trace.config.required("topic.prefix")
    tables = [pair for each in effects.selections for pair in each.tables.items()]
    if effects.problems or not tables:
        trace.warn("Its query is not fully understood, or reads no table.")
        trace.untraced.append(mentions_in(sql, database))
    if not tables and not trace.chain.routes:
        trace.outputs.update(trace.topics([topic]))
    for table, lineage in tables:
        yield Stream(table, topic, lineage and _polled(trace, _selected(lineage)))


def _selected(lineage: ColumnLineage) -> Value:
    by_result = grouped(lineage.links, lambda link: link.to and link.to[0])
    origins = {to: frozenset(it.column for it in links) for to, links in by_result.items()}
    slots = {to: RecordField(columns) for to, columns in origins.items() if to}
    return Value(slots, lineage.is_complete, filters=origins.get(None, frozenset()))


def _polled(trace: ConnectorTrace, value: Value) -> Value:
    """Mark as filters the columns that tell the connector which rows are new."""
    config = trace.config
    keys = [f"{it}.column.name" for it in ("incrementing", "timestamp") if it in config.get("mode")]
    names = {name.lower() for key in keys for name in config.list(key)}
    for name in [each for each in value.slots if each.lower() in names]:
        value = value.filtered_by(name)
    return value


def _of_tables(trace: ConnectorTrace, database: Database) -> Iterator[Stream]:
    config = trace.config
    catalog, schema = config.get("catalog.pattern"), config.get("schema.pattern")
    if schema and "%" not in schema and len(database.defaults) > 1:
        database = database._replace(schema=schema)
    if catalog and "%" not in catalog and not database.database:
        database = database._replace(database=catalog)
    for table in _tables(trace, database, schema):
        if origin := database.table(*table):
            topic = config.get("topic.prefix") + table[-1]
            row = row_of(trace, origin, topic)
            yield Stream(origin, topic, row and _polled(trace, row))


def _tables(trace: ConnectorTrace, database: Database, schema_pattern: str) -> _Tables:
    config, known = trace.config, _known(trace, database, schema_pattern)
    if names := config.list("table.whitelist"):
        # A name with no schema matches a table of that name in any schema.
        return [
            (*table[:-1], parts[-1])
            for parts in map(parts_of, names)
            for table in [each for each in known if _is_named(each, parts)] or [parts]
        ]
    trace.confidence = Confidence.PARSED
    included, excluded = config.list("table.include.list"), config.list("table.exclude.list")
    # A leading `.*` stands for the database, which some drivers put before the schema.
    plain = [plain_name(re.sub(r"^\.\*\\?\.?", "", each)) for each in included]
    listed = [tuple(name.split(".")) for name in plain if name and "." in name.strip(".")]
    listed = [each for each in listed if not any(_is_named(it, each) for it in known)]
    found = [*known, *_from_topics(trace, database, [*known, *listed])]
    if included:
        found = [*listed, *_matching(trace, included, found)]
    unwanted, blacklist = _matching(trace, excluded, found), config.list("table.blacklist")
    found = [each for each in found if each not in unwanted]
    return [each for each in found if not any(_is_named(each, parts_of(it)) for it in blacklist)]


def _known(trace: ConnectorTrace, database: Database, schema_pattern: str) -> _Tables:
    naming, name = database.naming, (database.database or "").lower()
    like = (schema_pattern or "%").lower().replace("%", "*").replace("_", "?")
    return [
        parts
        for parts in trace.cluster.tables_in(naming.reported_namespace)
        if len(parts) == max(len(database.defaults), 1) + 1 and name in ("", parts[0].lower())
        if len(parts) < 3 or fnmatchcase(parts[1].lower(), like)
    ]


def _from_topics(trace: ConnectorTrace, database: Database, named: _Tables) -> _Tables:
    """Infer tables from active topics, which name no schema, if the config allows only one."""
    if trace.chain.routes or (len(database.defaults) != 1 and not database.schema):
        return []
    prefix, taken = trace.config.get("topic.prefix"), {each[-1].lower() for each in named}
    active = sorted(trace.connector.active_topics)
    names = (each.removeprefix(prefix) for each in active if each.startswith(prefix))
    return [(*database.defaults, name) for name in names if name.lower() not in taken]


def _matching(trace: ConnectorTrace, patterns: tuple[str, ...], tables: _Tables) -> _Tables:
    spellings = {table: {".".join(table), ".".join(table[-2:])} for table in tables}
    matched = trace.matcher.matching(patterns, set().union(*spellings.values()))
    return [table for table, names in spellings.items() if names & matched]


def _is_named(table: TableName, parts: TableName) -> bool:
    return folded(table[-len(parts) :]) == folded(parts)
