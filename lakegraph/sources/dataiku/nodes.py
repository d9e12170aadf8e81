"""Maps each dataset, managed folder and saved model to its node in the lineage graph."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from lakegraph.model.entities import EntityKind, Field
from lakegraph.model.paths import qualified_name
from lakegraph.sources import loose
from lakegraph.sources.databases import Database
from lakegraph.sources.dataiku.connections import BUCKET_TYPES, SQL_PLATFORMS, Connections
from lakegraph.sources.dataiku.documents import Document, Project, Sort, name_in
from lakegraph.sources.dataiku.settings import PLATFORM, DataikuSettings
from lakegraph.sources.dataiku.variables import filled_params, has_unknown
from lakegraph.sources.records import AssetName, NodeName, ReportedName

UNKNOWN_VARIABLE = "Its table or path has a variable with no known value. Add it to variables."


@dataclass(frozen=True)
class Node:
    """A DSS object as a lineage node: the table or path behind it, or else its name in DSS."""

    name: NodeName
    # The object's id in its project.
    id: str
    columns: tuple[Field, ...] = ()
    # For a table or a query: the database that SQL on it runs in.
    database: Database | None = None
    # A table's name without its schema, or a query's text.
    table: str | None = None
    query: str | None = None
    # The folder, for a dataset that selects only some of a folder's files.
    within: ReportedName | None = None
    # Why the node could not be identified with the table or path behind it.
    doubt: str | None = None

    @property
    def is_own(self) -> bool:
        return isinstance(self.name, AssetName) or self.name.namespace.startswith(f"{PLATFORM}:")


def own_node(instance: str, key: str, id_: str, *, is_model: bool = False) -> Node:
    if is_model:
        return Node(AssetName(EntityKind.ML_ASSET, PLATFORM, f"{instance}.{key}.{id_}"), id_)
    return Node(ReportedName(f"{PLATFORM}://{instance}", qualified_name([key, id_])), id_)


class Nodes:
    """The nodes of one project, by object id."""

    def __init__(
        self,
        project: Project,
        settings: DataikuSettings,
        connections: Mapping[str, Any],
        shared_variables: Mapping[str, Any],
    ) -> None:
        self.project = project
        # If the project's variables cannot be read, they may override any of the instance's.
        shared = {} if project.variables is None else shared_variables
        own = project.variables or {}
        self.variables = {**shared, **settings.variables, **own, "projectKey": project.key}
        self._instance = settings.instance_name
        self._connections = Connections(settings, connections, self.variables)
        self.by_id = {id_: self._node(*each) for id_, each in project.objects.items()}

    def _node(self, sort: Sort, document: Document) -> Node:
        id_ = document.name
        node = own_node(self._instance, self.project.key, id_, is_model=sort is Sort.MODEL)
        if sort is Sort.MODEL:
            return node
        params = filled_params(document.params, self.variables | {"odbId": id_})
        node = replace(node, columns=_columns(document))
        if document.type in SQL_PLATFORMS or params.get("mode") in ("table", "query"):
            return self._in_database(node, document.type, params)
        return self._in_files(node, document, params)

    def _in_database(self, node: Node, type_: str, params: Mapping[str, str]) -> Node:
        connection = params.get("connection", "")
        if not (database := self._connections.database(connection, type_)):
            database = self._connections.stand_in(connection, type_)
            node = replace(node, doubt=_unknown_connection(connection))
        node = replace(node, database=database)
        if params.get("mode") == "query":
            return replace(node, query=params.get("query"))
        catalog, schema, table = (params.get(key) for key in ("catalog", "schema", "table"))
        if has_unknown(catalog, schema, table):
            return replace(node, doubt=UNKNOWN_VARIABLE)
        # Where there are no schemas, as in MySQL, DSS accepts either field as the database.
        is_flat = database.defaults == (database.database,)
        name = database.table(*([catalog or schema] if is_flat else [catalog, schema]), table)
        return replace(node, name=name, table=table) if name else node

    def _in_files(self, node: Node, document: Document, params: Mapping[str, str]) -> Node:
        connection = params.get("connection", "")
        if has_unknown(*map(params.get, ("path", "bucket", "container"))):
            return replace(node, doubt=UNKNOWN_VARIABLE if document.type in BUCKET_TYPES else None)
        if not (path := self._connections.path(connection, document.type, params)):
            is_in_bucket = document.type in BUCKET_TYPES
            return replace(node, doubt=_unknown_connection(connection) if is_in_bucket else None)
        if loose.mapping(document.params.get("filesSelectionRules")).get("mode", "ALL") != "ALL":
            return replace(node, within=path)
        return replace(node, name=path)


def _unknown_connection(name: str) -> str:
    return f'Where its connection leads is unknown. Set connections."{name}".namespace.'


def _columns(document: Document) -> tuple[Field, ...]:
    columns = loose.mappings(loose.mapping(document.body.get("schema")).get("columns"))
    found = {
        name: Field(
            name,
            loose.title(column.get("originalType"), column.get("type")),
            comment=loose.text(column.get("comment")),
        )
        for column in columns
        if (name := name_in(column, "name"))
    }
    return tuple(found.values())
