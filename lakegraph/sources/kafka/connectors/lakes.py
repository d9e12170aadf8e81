"""Reads the sinks that write to a lake: folders of files, and Iceberg and Delta tables."""

import re
from collections.abc import Iterator

from lakegraph.model.lineage import Confidence
from lakegraph.sources.databases import Database
from lakegraph.sources.kafka.connectors.config import Config
from lakegraph.sources.kafka.connectors.jdbc import parts_of
from lakegraph.sources.kafka.connectors.streams import ANY, SinkTarget, Stream
from lakegraph.sources.kafka.connectors.wiring import ConnectorTrace
from lakegraph.sources.kafka.unresolved import Unresolved
from lakegraph.sources.records import ReportedName

_LOCATION = re.compile(r"([a-z][a-z0-9]*)://(?:[^/]*@)?([\w.:-]+)(/[^?;@]*)?")
_ADDRESS = re.compile(r"(?:\w+://)?(?:[^/]*@)?([^/,?;]*)")


def host_in(address: str | None) -> str | None:
    """Return the host and port in an address, or in the first of a list of addresses."""
    found = _ADDRESS.match(address or "")
    return found[1].strip() if found and "@" not in (address or "")[found.end() :] else None


def bucket_sink(
    scheme: str, key: str, wiring: ConnectorTrace, stream: Stream
) -> Iterator[SinkTarget]:
    yield _in_folder(wiring, stream, f"{scheme}://{wiring.config.known(key) or ''}")


def hdfs_sink(wiring: ConnectorTrace, stream: Stream) -> Iterator[SinkTarget]:
    yield _in_folder(wiring, stream, wiring.config.known("store.url", "hdfs.url") or "")


def _in_folder(wiring: ConnectorTrace, stream: Stream, root: str) -> SinkTarget:
    config = wiring.config
    folder = config.get("topics.dir") if "topics.dir" in config.values else "topics"
    if "${" in folder.replace("${topic}", ""):
        raise Unresolved("Its topics.dir is a template that is not supported.")
    is_opaque = "bytearray" in config.get("format.class").lower()
    is_opaque |= config.get("output.data.format").upper() == "BYTES"
    target = _path(wiring, root, stream.filled(f"{folder}/${{topic}}"))
    return SinkTarget(target, None if is_opaque else stream.value)


def _path(wiring: ConnectorTrace, root: str, *folders: str) -> ReportedName | None:
    found = _LOCATION.fullmatch(root)
    scheme, host, above = found.groups("") if found else ("file", "", "")
    naming = wiring.database(Database.on_host(scheme, host)).naming
    return naming.reported("/".join(filter(None, "/".join([above, *folders]).split("/"))))


def iceberg_sink(wiring: ConnectorTrace, stream: Stream) -> Iterator[SinkTarget]:
    config, value = wiring.config, stream.value
    catalog = config.under("iceberg.catalog.")
    if value and (field := config.get("iceberg.tables.route-field")):
        value = value.filtered_by(*field.split("."))
    for name in _iceberg_tables(wiring, stream):
        if _is_of_type(catalog, "hadoop"):
            target = _path(wiring, catalog.known("warehouse") or "", *name.split("."))
        else:
            host = host_in(catalog.known("uri")) if _is_of_type(catalog, "hive") else None
            target = wiring.database(Database.on_host("hive", host)).table(*parts_of(name))
        yield SinkTarget(target, value, not config.flag("iceberg.tables.evolve-schema-enabled"))


def _is_of_type(catalog: Config, kind: str) -> bool:
    declared = catalog.get("catalog-impl", "type", default="hive").lower()
    return declared.rpartition(".")[2] in (kind, f"{kind}catalog")


def _iceberg_tables(wiring: ConnectorTrace, stream: Stream) -> list[str]:
    config = wiring.config
    field = config.get("iceberg.tables.route-field")
    route = stream.constants.get(field, ANY) if field else ANY
    if config.flag("iceberg.tables.dynamic-enabled"):
        if ANY in route:
            raise Unresolved("It names its tables by a record's content.")
        return [route.lower()]
    if not (tables := list(config.list("iceberg.tables"))):
        raise Unresolved("Its iceberg.tables is missing.")
    if not field:
        return tables
    regexes = {each: config.get(f"iceberg.table.{each}.route-regex") for each in tables}
    if ANY in route and len(wiring.inputs) > 1:
        wiring.confidence = Confidence.PARSED
        wiring.note("Only a record's content tells which of several topics feeds a table.")
    return [
        table
        for table, regex in regexes.items()
        if regex and (ANY in route or wiring.matcher.matches(regex, route))
    ]


def delta_sink(wiring: ConnectorTrace, stream: Stream) -> Iterator[SinkTarget]:
    config = wiring.config
    template = config.get("delta.lake.table.format", default="${topic}")
    tables = config.pairs("delta.lake.topic2table.map")
    name = (tables and tables.get(stream.settled_topic)) or stream.filled(template)
    found = Database.on_host(
        "databricks",
        host_in(config.known("delta.lake.host.name")),
        config.get("delta.lake.catalog", default="hive_metastore"),
        config.get("delta.lake.database", default="default"),
    )
    database = wiring.database(found)
    if database.naming.platform == "hive":
        database = database._replace(database=None)  # A metastore's own names have no catalog.
    yield SinkTarget(database.table(*parts_of(name)), stream.value)
