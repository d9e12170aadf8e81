"""Reads Debezium's source connectors, and the Confluent Cloud ones that are built on them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lakegraph.model.batches import grouped
from lakegraph.model.lineage import Confidence
from lakegraph.sources.databases import Database
from lakegraph.sources.kafka.connectors.config import Config, Unresolved
from lakegraph.sources.kafka.connectors.regexes import plain_name
from lakegraph.sources.kafka.connectors.streams import ANY, Stream, Value
from lakegraph.sources.kafka.connectors.tracing import ConnectorTrace, produce, row_of
from lakegraph.sources.records import ReportedName

_WITHOUT_SCHEMAS = ("mysql", "mongodb")
_SYSTEM_SCHEMAS = {
    "postgres": ("pg_catalog", "information_schema"),
    "mysql": ("mysql", "sys", "performance_schema", "information_schema"),
    "mssql": ("cdc", "sys", "information_schema"),
    "oracle": ("sys", "system"),
    "mongodb": ("admin", "config", "local"),
}
_MONGO_HOST = re.compile(r"(?:mongodb(?:\+srv)?://(?:.*@)?|[\w-]+/)?([^,/?]*)", re.DOTALL)


class _Table(NamedTuple):
    # On a platform without schemas, this is the database.
    schema: str
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"


def debezium(platform: str, trace: ConnectorTrace, *, is_v1: bool = False) -> None:
    config = trace.config
    prefix = config.required("topic.prefix", "database.server.name", "mongodb.name")
    is_flat = config.flag("after.state.only", default=is_v1)
    streams = [
        stream
        for database, name in _databases(platform, trace)
        for stream in _CapturedDatabase(platform, trace, database, prefix, name or "").streams(
            is_flat
        )
    ]
    if not streams:
        trace.warn("It selects no known table. List them in its config, or load them first.")
    heartbeat = config.known("topic.heartbeat.prefix", "heartbeat.topics.prefix")
    heartbeat = f"{heartbeat or '__debezium-heartbeat'}.{prefix}"
    produce(trace, streams, internal_topics=(prefix, f"{prefix}.transaction", heartbeat))


def _databases(platform: str, trace: ConnectorTrace) -> Iterator[tuple[Database, str | None]]:
    """Yield each database that the connector captures, with its name in the config."""
    config, host = trace.config, _host(platform, trace.config)
    names = config.list("database.names") if platform == "mssql" else ()
    for name in names or [config.known("database.pdb.name", "database.dbname")]:
        needs_name = platform not in _WITHOUT_SCHEMAS
        found = Database.on_host(platform, host, name if needs_name else None)
        database = trace.database(found, needs_name=needs_name)
        yield database._replace(database=name) if names[1:] else database, name


def _host(platform: str, config: Config) -> str | None:
    if platform == "mongodb":
        found = _MONGO_HOST.match(config.known("mongodb.connection.string", "mongodb.hosts") or "")
        return found and found[1]
    host, port = config.known("database.hostname"), config.values.get("database.port")
    if host and (instance := config.values.get("database.instance")):
        host += f"\\{instance}"
    return f"{host}:{port}" if host and port else host


class _CapturedDatabase:
    """The tables that a connector captures from one database."""

    def __init__(
        self, platform: str, trace: ConnectorTrace, database: Database, prefix: str, name: str
    ) -> None:
        self._platform, self._trace, self._config = platform, trace, trace.config
        self._database, self._database_name = database, name
        self._has_schemas = platform not in _WITHOUT_SCHEMAS
        self._table_word = "collection" if platform == "mongodb" else "table"
        self._delimiter = self._config.get("topic.delimiter", default=".")
        in_topic = [self._database_name] if self._config.get("database.names") else []
        self._prefix = self._delimiter.join([prefix, *in_topic, ""])
        usual = "SchemaTopicNamingStrategy" if self._has_schemas else "DefaultTopicNamingStrategy"
        self._is_usual = self._config.get("topic.naming.strategy", default=usual).endswith(usual)

    def streams(self, is_flat: bool) -> Iterator[Stream]:
        for table in self._tables():
            if not (origin := self._database.table(*table)):
                continue
            topic = self._topic(table) if self._is_usual else ANY
            row = self._row(table, origin, topic)
            source = {"db": table.schema, "table": table.name}
            if self._has_schemas:
                source |= {"db": self._database_name, "schema": table.schema}
            value = row if is_flat else row and row.in_envelope()
            yield Stream(origin, topic, value, source=source)

    def _topic(self, table: _Table) -> str:
        return re.sub(r"[^A-Za-z0-9._-]", "_", self._prefix + self._delimiter.join(table))[:249]

    def _tables(self) -> list[_Table]:
        """List the captured tables, in the likeliest case: filters ignore it, but topics do not."""
        plain = filter(None, map(plain_name, self._patterns(self._table_word)[0]))
        listed = [self._with_stored_case(*name.split(".", 1)) for name in plain if "." in name]
        ranked = [listed, self._known()] if self._has_schemas else [self._known(), listed]
        best: dict[str, list[_Table]] = {}
        for tables in [self._from_topics([*ranked[0], *ranked[1]]), *ranked]:
            best = {**grouped(dict.fromkeys(tables), lambda each: str(each).lower()), **best}
        found = sorted(each for alike in best.values() for each in alike)
        level = "schema" if self._has_schemas else "database"
        schemas = self._selected(level, (each.schema for each in found))
        names = self._selected(self._table_word, map(str, found))
        found = [each for each in found if each.schema in schemas and str(each) in names]
        if not {str(each).lower() for each in found} <= {str(each).lower() for each in listed}:
            self._trace.confidence = Confidence.PARSED
        return found

    def _known(self) -> list[_Table]:
        naming, database = self._database.naming, (self._database.database or "").lower()
        above = [database] if self._has_schemas else []
        return [
            self._with_stored_case(*parts[-2:])
            for parts in self._trace.cluster.tables_in(naming.reported_namespace)
            if parts[1:] and [part.lower() for part in parts[:-2]] == above
            if parts[-2].lower() not in _SYSTEM_SCHEMAS.get(self._platform, ())
        ]

    def _from_topics(self, named: list[_Table]) -> list[_Table]:
        """Infer tables from topics' names, unless a router may put several tables in one topic."""
        trace = self._trace
        if trace.chain.routes or not self._is_usual:
            return []
        topics = trace.cluster.topics_in(trace.brokers)
        others = topics - set(map(self._topic, named))
        rests = (each[len(self._prefix) :] for each in others if each.startswith(self._prefix))
        split = (rest.split(self._delimiter) for rest in rests)
        found = [_Table(*parts) for parts in split if len(parts) == 2 and all(parts)]
        return [*found, *(each for each in named if self._topic(each) in topics)]

    def _with_stored_case(self, *parts: str) -> _Table:
        """Return a table's name in the case in which the database stores an unquoted name."""
        if self._platform in ("oracle", "db2"):
            return _Table(*(each.upper() if each.islower() else each for each in parts))
        is_lower = self._platform == "postgres"
        return _Table(*(each.lower() if is_lower and each.isupper() else each for each in parts))

    def _row(self, table: _Table, origin: ReportedName, topic: str) -> Value | None:
        if self._platform == "mongodb":
            return None
        with self._trace.attempt():
            if row := row_of(self._trace, origin, topic):
                kept = self._selected("column", (f"{table}.{name}" for name in row.slots))
                return row.keeping(name for name in row.slots if f"{table}.{name}" in kept)
        return None

    def _patterns(self, of: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        included = self._config.list(f"{of}.include.list", f"{of}.whitelist")
        return included, self._config.list(f"{of}.exclude.list", f"{of}.blacklist")

    def _selected(self, of: str, among: Iterable[str]) -> set[str]:
        names, (included, excluded) = set(among), self._patterns(of)
        if included and excluded:
            raise Unresolved(f"It has both {of}.include.list and {of}.exclude.list.")
        matched = self._trace.matcher.matching(included or excluded, names, ignores_case=True)
        return matched if included else names - matched
