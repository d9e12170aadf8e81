"""Reads Confluent's JDBC source, which copies whole tables or the result of a query."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from lakegraph.model.batches import grouped
from lakegraph.model.lineage import Confidence
from lakegraph.sources.databases import Database
from lakegraph.sources.embedded_sql import effects_of, mentions_in
from lakegraph.sources.kafka.connectors.jdbc import connection, parts_of
from lakegraph.sources.kafka.connectors.producing import produce, row_of
from lakegraph.sources.kafka.connectors.streams import Stream
from lakegraph.sources.kafka.connectors.values import RecordField, Value
from lakegraph.sources.kafka.connectors.wiring import ConnectorTrace
from lakegraph.sources.kafka.regexes.syntax import plain_name
from lakegraph.sources.records import ColumnLineage, Query
from lakegraph.sql.lineage.results import TableName, folded


def jdbc_source(platform: str | None, wiring: ConnectorTrace) -> None:
    database, sql = connection(wiring, platform), wiring.config.get("query", "query.masked")
    streams = list(_of_query(wiring, database, sql) if sql else _of_tables(wiring, database))
    if not streams and not sql:
        wiring.note("It selects no known table. List them in its config, or load them first.")
    produce(wiring, streams)


def _of_query(wiring: ConnectorTrace, database: Database, sql: str) -> Iterator[Stream]:
    wiring.query, wiring.confidence = Query(sql, database.naming.dialect), Confidence.PARSED
    effects = effects_of(sql, database, wiring.cluster.context)
    topic = wiring.config.required("topic.prefix")
    tables = [pair for each in effects.selections for pair in each.tables.items()]
    if effects.problems or not tables:
        wiring.note("Its query is not fully understood, or reads no table.")
        wiring.untraced.append(mentions_in(sql, database))
    if not tables and not wiring.chain.routes:
        wiring.outputs.update(wiring.topics([topic]))
    for table, lineage in tables:
        yield Stream(table, topic, lineage and _polled(wiring, _selected(lineage)))


def _selected(lineage: ColumnLineage) -> Value:
    by_result = grouped(lineage.links, lambda link: link.to and link.to[0])
    slots = {
        to: RecordField(frozenset(it.column for it in links))
        for to, links in by_result.items()
        if to
    }
    filters = frozenset(link.column for link in lineage.links if not link.to)
    return Value(slots, lineage.is_complete, filters)


def _polled(wiring: ConnectorTrace, value: Value) -> Value:
    """Mark as filters the columns that tell the connector which rows are new."""
    config = wiring.config
    keys = [f"{it}.column.name" for it in ("incrementing", "timestamp") if it in config.get("mode")]
    names = {name.lower() for key in keys for name in config.list(key)}
    for name in [each for each in value.slots if each.lower() in names]:
        value = value.filtered_by(name)
    return value


def _of_tables(wiring: ConnectorTrace, database: Database) -> Iterator[Stream]:
    config = wiring.config
    catalog, schema = config.get("catalog.pattern"), config.get("schema.pattern")
    if schema and "%" not in schema and len(database.defaults) > 1:
        database = database._replace(schema=schema)
    if catalog and "%" not in catalog and not database.database:
        database = database._replace(database=catalog)
    for table in _tables(wiring, database, schema):
        if origin := database.table(*table):
            topic = config.get("topic.prefix") + table[-1]
            row = row_of(wiring, origin, topic)
            yield Stream(origin, topic, row and _polled(wiring, row))


def _tables(wiring: ConnectorTrace, database: Database, schema_pattern: str) -> list[TableName]:
    config, known = wiring.config, _known(wiring, database, schema_pattern)
    if names := config.list("table.whitelist"):
        # A name with no schema matches a table of that name in any schema.
        return [
            (*table[:-1], parts[-1])
            for parts in map(parts_of, names)
            for table in [each for each in known if _is_named(each, parts)] or [parts]
        ]
    wiring.confidence = Confidence.PARSED
    included, excluded = config.list("table.include.list"), config.list("table.exclude.list")
    # A leading `.*` stands for the database, which some drivers put before the schema.
    plain = [plain_name(re.sub(r"^\.\*\\?\.?", "", each)) for each in included]
    listed = [tuple(name.split(".")) for name in plain if name and "." in name.strip(".")]
    listed = [each for each in listed if not any(_is_named(it, each) for it in known)]
    found = [*known, *_from_topics(wiring, database, [*known, *listed])]
    if included:
        found = [*listed, *_matching(wiring, included, found)]
    unwanted, blacklist = _matching(wiring, excluded, found), config.list("table.blacklist")
    found = [each for each in found if each not in unwanted]
    return [each for each in found if not any(_is_named(each, parts_of(it)) for it in blacklist)]


def _known(wiring: ConnectorTrace, database: Database, schema_pattern: str) -> list[TableName]:
    naming, own = database.naming, (database.database or "").lower()
    like = (schema_pattern or "%").lower().replace("%", "*").replace("_", "?")
    return [
        parts
        for parts in wiring.cluster.tables_in(naming.reported_namespace)
        if len(parts) == max(len(database.defaults), 1) + 1 and own in ("", parts[0].lower())
        if len(parts) < 3 or fnmatchcase(parts[1].lower(), like)
    ]


def _from_topics(
    wiring: ConnectorTrace, database: Database, named: list[TableName]
) -> list[TableName]:
    """Infer tables from the connector's active topics.

    A topic's name has no schema in it, so this works only if the config allows just one schema.
    """
    if wiring.chain.routes or (len(database.defaults) != 1 and not database.schema):
        return []
    prefix, taken = wiring.config.get("topic.prefix"), {each[-1].lower() for each in named}
    active = sorted(wiring.connector.active_topics)
    names = (each.removeprefix(prefix) for each in active if each.startswith(prefix))
    return [(*database.defaults, name) for name in names if name.lower() not in taken]


def _matching(
    wiring: ConnectorTrace, patterns: tuple[str, ...], tables: list[TableName]
) -> list[TableName]:
    spellings = {table: {".".join(table), ".".join(table[-2:])} for table in tables}
    matched = wiring.matcher.matching(patterns, set().union(*spellings.values()))
    return [table for table, its in spellings.items() if its & matched]


def _is_named(table: TableName, parts: TableName) -> bool:
    return folded(table[-len(parts) :]) == folded(parts)
