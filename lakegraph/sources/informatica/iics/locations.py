"""Finds the connection, and the table, file or query, of a source, lookup or target."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from lakegraph.platforms import platform_mentioned_in
from lakegraph.sources.databases import Database, Overrides, database_at
from lakegraph.sources.informatica.iics.assets import Node, guid_in
from lakegraph.sources.informatica.relations import Relation, table
from lakegraph.sources.informatica.settings import PLATFORM, Connection, connection
from lakegraph.sources.informatica.tracing import StepPath, Trace

# IICS connectors have several names for each of these properties.
_DATABASE = ("database", "database name")
_SCHEMA = ("schema", "schema name", "source schema name", "target schema name")
_TABLE = ("table name", "source table name", "target table name")
_QUERY = ("sql override", "lookup sql override", "sql query", "sql override query")
_FILE = ("file name", "folder path", "filename override", "directory override")

_SNOWFLAKE_OPTION = re.compile(r"\b(db|schema)=([^&;]+)", re.IGNORECASE)


class Location(NamedTuple):
    """Where a source, lookup or target reads or writes."""

    connection: Connection
    # Each object with its table. There are several where a source joins them.
    objects: list[tuple[Node, Relation]]
    query: str
    properties: dict[str, str]

    def scripts(self, *keys: str) -> list[str]:
        return [self.properties.get(key, "") for key in keys]


@dataclass
class Connections:
    """Reads where each connection leads from its record, by id. Its login is not kept."""

    records: Mapping[str, Node]
    # The names that manifests give, for connections that have no record.
    names: Mapping[str, str]
    settings: Overrides

    def get(self, reference: str, kind: str = "") -> Connection | None:
        """Resolve a reference to a connection. One that no file names is called by its id."""
        if not (guid := guid_in(reference)):
            return None
        record = self.records.get(guid, Node(None))
        params = record.properties("connParams")
        kinds = (
            params.get("connection type", ""),
            *map(record.text, ("instanceName", "type")),
            kind,
        )
        kind = next((each for each in kinds if platform_mentioned_in(each)), "")
        name = record.name or self.names.get(guid) or guid
        return connection(self.settings, name, kind, _database(record, params, kind))

    def has_files(self, reference: str) -> bool:
        return self.records.get(guid_in(reference), Node(None)).text("type") == "CSVFile"


def locate(
    node: Node, binding: Node, connections: Connections, trace: Trace, step: StepPath
) -> Location | None:
    """Find a transformation's location, if known, from its design and its task's `binding`."""
    adapter = node["dataAdapter"]
    reference = adapter.text("connectionId")
    if not adapter or "connectionId$" in adapter.value:
        keys = ("sourceConnectionId", "targetConnectionId", "lookupConnectionId")
        reference = next(filter(None, map(binding.text, keys)), "")
    is_bound = not adapter or "object$" in adapter.value
    objects = _bound_objects(binding) if is_bound else _with_related(adapter["object"])
    properties = (
        node.properties("advancedProperties")
        | adapter["runtimeAttributes"].properties("attributes")
        | binding.properties("runtimeAttrs")
    )
    query = (binding if is_bound else adapter["object"]).text("customQuery")
    query = _first(properties, _QUERY) or query
    connection = connections.get(reference, adapter.text("typeSystem"))
    if not connection or not (objects or query):
        unbound = [adapter[key].name for key in ("connectionId$", "object$") if adapter[key]]
        what = f"needs a task to bind {' and '.join(unbound)}" if unbound else "names no object"
        trace.mark_unknown(step, what)
        return None
    is_dynamic = adapter.flag("useDynamicFileName") or binding.flag("isFileList")
    if is_dynamic or _first(properties, _FILE):
        trace.mark_unknown(step, "names its files when it runs, or overrides their path")
        return None
    is_file = connection.holds_files or connections.has_files(reference)
    is_file = is_file or adapter.text("typeSystem") == "CSVFile"
    is_file = is_file or any(binding[key] for key in ("srcFFAttrs", "tgtFFAttrs"))
    tables = [] if query else objects
    related = [(each, _relation(each, connection, properties, trace, is_file)) for each in tables]
    return Location(connection, related, query, properties)


def _relation(
    node: Node, connection: Connection, properties: dict[str, str], trace: Trace, is_file: bool
) -> Relation:
    path = node.text("path") if "/" in node.text("path") else node.name
    is_of_unknown_kind = connection.database.naming.platform == PLATFORM
    if is_file or (is_of_unknown_kind and "." in path):
        name = trace.name(path)
        return Relation(connection, connection.file(name) if name else None)
    database, schema, name = ["", node.text("dbSchema"), *path.split("/")][-3:]
    if path.count("/") == 1:
        database = ""  # The path's first part has taken the place of dbSchema.
    given = zip((_DATABASE, _SCHEMA, _TABLE), (database, schema, name), strict=True)
    parts = [trace.name(_first(properties, keys) or default) for keys, default in given]
    if None in parts or not parts[-1]:
        return Relation(connection, None)
    return table(connection, *(part or "" for part in parts))


def _with_related(root: Node) -> list[Node]:
    found = {root.id: root} if root.name else {}
    waiting = list(found.values())
    while waiting:
        related = [each for each in waiting.pop().all("relatedObjects") if each.id not in found]
        found |= {each.id: each for each in related}
        waiting += related
    return list(found.values())


def _bound_objects(binding: Node) -> list[Node]:
    extended = binding["extendedObject"]
    if listed := [each for each in extended.all("objects") or [extended["object"]] if each.name]:
        return listed
    keys = ("targetObject", "lookupObject", "sourceObject")
    names = map(binding.text, ("newObjectName", *keys) if binding.flag("newObject") else keys)
    name = next(filter(None, names), "")
    return [Node({"name": name, "dbSchema": binding.text("dbSchema")})] if name else []


def _first(properties: dict[str, str], keys: tuple[str, ...]) -> str:
    return next((properties[key] for key in keys if key in properties), "")


def _database(record: Node, params: Mapping[str, str], kind: str) -> Database | None:
    def first(*keys: str) -> str:
        return next(filter(None, (record.text(key) or params.get(key) for key in keys)), "")

    platform = platform_mentioned_in(kind)
    database, schema = first("database"), first("schema", "schemaname")
    if found := database_at(first("jdbcUrl", "jdbcurl", "jdbc url", "connectionstring")):
        return found._replace(schema=schema or found.schema)
    if platform == "snowflake":
        pairs = _SNOWFLAKE_OPTION.findall(params.get("additionalparam", ""))
        options = {key.lower(): value for key, value in pairs}
        database, schema = options.get("db", ""), options.get("schema", "")
        found = Database.on_host(platform, first("account"), database, schema)
    elif platform:
        host, port = first("host", "host name"), str(record.value.get("port") or "")
        port = port if port.isdecimal() else params.get("port", "")
        if platform == "oracle":
            database, schema = first("service", "database"), schema or record.text("username")
        found = Database.on_host(platform, f"{host}:{port}" if port else host, database, schema)
    return found if found and found.naming.namespace else None
