"""Reads Debezium's source connectors, and the Confluent Cloud ones that are built on them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lakegraph.model.batches import grouped
from lakegraph.model.lineage import Confidence
from lakegraph.sources.databases import Database
from lakegraph.sources.kafka.connectors.config import Config
from lakegraph.sources.kafka.connectors.producing import produce, row_of
from lakegraph.sources.kafka.connectors.streams import ANY, Stream
from lakegraph.sources.kafka.connectors.values import Value
from lakegraph.sources.kafka.connectors.wiring import ConnectorTrace
from lakegraph.sources.kafka.regexes.syntax import plain_name
from lakegraph.sources.kafka.unresolved import Unresolved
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


def debezium(platform: str, wiring: ConnectorTrace, *, is_flat_by_default: bool = False) -> None:
    config = wiring.config
    prefix = config.required("topic.prefix", "database.server.name", "mongodb.name")
    is_flat = config.flag("after.state.only", default=is_flat_by_default)
    streams = [
        stream
        for database, its_name in _databases(platform, wiring)
        for stream in _Capture(platform, wiring, database, prefix, its_name).streams(is_flat)
    ]
    if not streams:
        wiring.note("It selects no known table. List them in its config, or load them first.")
    heartbeat = config.known("topic.heartbeat.prefix", "heartbeat.topics.prefix")
    own = (prefix, f"{prefix}.transaction", f"{heartbeat or '__debezium-heartbeat'}.{prefix}")
    produce(wiring, streams, own)


def _databases(platform: str, wiring: ConnectorTrace) -> Iterator[tuple[Database, str | None]]:
    """Yield each database that the connector captures, with its name in the config."""
    config, host = wiring.config, _host(platform, wiring.config)
    names = config.list("database.names") if platform == "mssql" else ()
    for name in names or [config.known("database.pdb.name", "database.dbname")]:
        needs_name = platform not in _WITHOUT_SCHEMAS
        found = Database.on_host(platform, host, name if needs_name else None)
        database = wiring.database(found, needs_name=needs_name)
        yield database._replace(database=name) if names[1:] else database, name


def _host(platform: str, config: Config) -> str | None:
    if platform == "mongodb":
        found = _MONGO_HOST.match(config.known("mongodb.connection.string", "mongodb.hosts") or "")
        return found and found[1]
    host, port = config.known("database.hostname"), config.values.get("database.port")
    if host and (instance := config.values.get("database.instance")):
        host += f"\\{instance}"
    return f"{host}:{port}" if host and port else host


class _Capture:
    """The tables that a connector captures from one database."""

    def __init__(
        self,
        platform: str,
        wiring: ConnectorTrace,
        database: Database,
        prefix: str,
        its_name: str | None,
    ) -> None:
        self._platform, self._wiring, self._config = platform, wiring, wiring.config
        self._database, self._its_name = database, its_name or ""
        self._has_schemas = platform not in _WITHOUT_SCHEMAS
        self._table_word = "collection" if platform == "mongodb" else "table"
        self._delimiter = self._config.get("topic.delimiter", default=".")
        in_topic = [self._its_name] if self._config.get("database.names") else []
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
                source |= {"db": self._its_name, "schema": table.schema}
            yield Stream(
                origin, topic, row if is_flat else row and row.in_envelope(), source=source
            )

    def _topic(self, table: _Table) -> str:
        return re.sub(r"[^A-Za-z0-9._-]", "_", self._prefix + self._delimiter.join(table))[:249]

    def _tables(self) -> list[_Table]:
        """List the captured tables, in the likeliest spelling of each.

        Debezium's filters ignore case, but topic names do not.
        """
        plain = map(plain_name, self._patterns(self._table_word)[0])
        listed = [
            self._with_stored_case(*name.split(".", 1)) for name in plain if name and "." in name
        ]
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
            self._wiring.confidence = Confidence.PARSED
        return found

    def _known(self) -> list[_Table]:
        naming, own = self._database.naming, (self._database.database or "").lower()
        above = [own] if self._has_schemas else []
        return [
            self._with_stored_case(*parts[-2:])
            for parts in self._wiring.cluster.tables_in(naming.reported_namespace)
            if parts[1:] and [part.lower() for part in parts[:-2]] == above
            if parts[-2].lower() not in _SYSTEM_SCHEMAS.get(self._platform, ())
        ]

    def _from_topics(self, named: list[_Table]) -> list[_Table]:
        """Infer tables from the names of topics, unless a transform changes topics.

        Behind a router, a topic that looks like one table's may hold several tables.
        """
        wiring = self._wiring
        if wiring.chain.routes or not self._is_usual:
            return []
        topics = wiring.cluster.topics_in(wiring.brokers)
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
        with self._wiring.attempt():
            if row := row_of(self._wiring, origin, topic):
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
        matched = self._wiring.matcher.matching(included or excluded, names, ignores_case=True)
        return matched if included else names - matched
