"""Finds the table, file or query of a source, lookup or target, given a task's parameters."""

from typing import NamedTuple

from lakegraph.sources.informatica.connections import PLATFORM, Connection
from lakegraph.sources.informatica.iics.connections import Connections
from lakegraph.sources.informatica.iics.designs import Node
from lakegraph.sources.informatica.relations import Relation, table
from lakegraph.sources.informatica.tracing import StepPath, Trace

# IICS connectors have several names for each of these properties.
_DATABASE = ("database", "database name")
_SCHEMA = ("schema", "schema name", "source schema name", "target schema name")
_TABLE = ("table name", "source table name", "target table name")
_QUERY = ("sql override", "lookup sql override", "sql query", "sql override query")
_FILE = ("file name", "folder path", "filename override", "directory override")


class Location(NamedTuple):
    """Where a source, lookup or target reads or writes."""

    connection: Connection
    # Each object with its table. There are several where a source joins them.
    objects: list[tuple[Node, Relation]]
    query: str
    properties: dict[str, str]

    def scripts(self, *keys: str) -> list[str]:
        return [self.properties.get(key, "") for key in keys]


def locate(
    node: Node, binding: Node, connections: Connections, trace: Trace, step: StepPath
) -> Location | None:
    """Find a transformation's location, or None if it is unknown.

    `binding` is the task's record for the transformation. It is used alone if there is no design.
    """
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
        trace.lose(step, what)
        return None
    is_file = connection.holds_files or connections.has_files(reference)
    is_file = is_file or adapter.text("typeSystem") == "CSVFile"
    is_file = is_file or any(binding[key] for key in ("srcFFAttrs", "tgtFFAttrs"))
    if (
        adapter.flag("useDynamicFileName")
        or binding.flag("isFileList")
        or _first(properties, _FILE)
    ):
        trace.lose(step, "names its files when it runs, or overrides their path")
        return None
    related = [
        (each, _relation(each, connection, properties, trace, is_file=is_file))
        for each in objects
        if not query
    ]
    return Location(connection, related, query, properties)


def _relation(
    node: Node, connection: Connection, properties: dict[str, str], trace: Trace, *, is_file: bool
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
    parts = [trace.name(_first(properties, keys) or own) for keys, own in given]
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
