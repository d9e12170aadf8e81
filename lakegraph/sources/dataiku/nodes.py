"""Maps each dataset, managed folder and saved model to its node in the lineage graph."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from lakegraph.model.entities import EntityKind, Field
from lakegraph.model.paths import qualified_name
from lakegraph.sources import coerce
from lakegraph.sources.contract import Problem
from lakegraph.sources.databases import Database
from lakegraph.sources.dataiku.documents import (
    MAIN,
    Document,
    DssInstance,
    ObjectKind,
    Project,
    Recipe,
    Unreadable,
    filled_params,
    has_unknown,
    name_in,
)
from lakegraph.sources.dataiku.settings import (
    BUCKET_TYPES,
    PLATFORM,
    SQL_PLATFORMS,
    Connections,
    DataikuSettings,
)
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
    warning: str | None = None

    @property
    def is_internal(self) -> bool:
        return isinstance(self.name, AssetName) or self.name.namespace.startswith(f"{PLATFORM}:")


def internal_node(instance: str, key: str, id_: str, *, is_model: bool = False) -> Node:
    if is_model:
        return Node(AssetName(EntityKind.ML_ASSET, PLATFORM, f"{instance}.{key}.{id_}"), id_)
    return Node(ReportedName(f"{PLATFORM}://{instance}", qualified_name([key, id_])), id_)


class Nodes:
    """The nodes of one project, by object id."""

    def __init__(self, project: Project, instance: DssInstance, settings: DataikuSettings) -> None:
        self.project = project
        # If the project's variables cannot be read, they may override any of the instance's.
        shared = {} if project.variables is None else instance.variables
        local = project.variables or {}
        self.variables = {**shared, **settings.variables, **local, "projectKey": project.key}
        self._instance = settings.instance_name
        self._connections = Connections(settings, instance.connections, self.variables)
        self.by_id = {id_: self._node(*each) for id_, each in project.objects.items()}

    def _node(self, kind: ObjectKind, document: Document) -> Node:
        id_ = document.name
        node = internal_node(
            self._instance, self.project.key, id_, is_model=kind is ObjectKind.MODEL
        )
        if kind is ObjectKind.MODEL:
            return node
        params = filled_params(document.params, self.variables | {"odbId": id_})
        node = replace(node, columns=_columns(document))
        if document.type in SQL_PLATFORMS or params.get("mode") in ("table", "query"):
            return self._in_database(node, document.type, params)
        return self._in_files(node, document, params)

    def _in_database(self, node: Node, type_: str, params: Mapping[str, str]) -> Node:
        connection = params.get("connection", "")
        if not (database := self._connections.database(connection, type_)):
            database = self._connections.placeholder(connection, type_)
            node = replace(node, warning=_unknown_connection(connection))
        node = replace(node, database=database)
        if params.get("mode") == "query":
            return replace(node, query=params.get("query"))
        catalog, schema, table = (params.get(key) for key in ("catalog", "schema", "table"))
        if has_unknown(catalog, schema, table):
            return replace(node, warning=UNKNOWN_VARIABLE)
        # Where there are no schemas, as in MySQL, DSS accepts either field as the database.
        is_flat = database.defaults == (database.database,)
        name = database.table(*([catalog or schema] if is_flat else [catalog, schema]), table)
        return replace(node, name=name, table=table) if name else node

    def _in_files(self, node: Node, document: Document, params: Mapping[str, str]) -> Node:
        connection = params.get("connection", "")
        is_in_bucket = document.type in BUCKET_TYPES
        if has_unknown(*map(params.get, ("path", "bucket", "container"))):
            return replace(node, warning=UNKNOWN_VARIABLE) if is_in_bucket else node
        if not (path := self._connections.path(connection, document.type, params)):
            return replace(node, warning=_unknown_connection(connection)) if is_in_bucket else node
        if coerce.mapping(document.params.get("filesSelectionRules")).get("mode", "ALL") != "ALL":
            return replace(node, within=path)
        return replace(node, name=path)


def _unknown_connection(name: str) -> str:
    return f'Where its connection leads is unknown. Set connections."{name}".namespace.'


def _columns(document: Document) -> tuple[Field, ...]:
    found = {}
    for column in coerce.mappings(coerce.mapping(document.body.get("schema")).get("columns")):
        if name := name_in(column, "name"):
            data_type = coerce.title(column.get("originalType"), column.get("type"))
            found[name] = Field(name, data_type, comment=coerce.text(column.get("comment")))
    return tuple(found.values())


class RecipeEndpoint(NamedTuple):
    """One input or output of a recipe. It dangles if nothing that was read has its name."""

    role: str
    node: Node
    is_dangling: bool


class Projects:
    """Reads each project of an instance once, on first use."""

    def __init__(self, instance: DssInstance, settings: DataikuSettings) -> None:
        self.instance = instance
        self.settings = settings
        self.get = cache(self._read)

    def _read(self, key: str) -> Nodes | Problem | None:
        """Return a project's nodes or its problem, or None if it is absent or access is denied."""
        try:
            project = self.instance.project(key) if key in self.instance.project_keys else None
        except Unreadable as error:
            return error.problem
        return Nodes(project, self.instance, self.settings) if project else None

    def endpoints(self, recipe: Recipe, side: str, project: str) -> Iterator[RecipeEndpoint]:
        """Yield a recipe's inputs or outputs. Raises `Unreadable` rather than rename one."""
        trains = side == "outputs" and recipe.document.type.endswith("_training")
        for role, ref in recipe.refs(side):
            key, dot, id_ = ref.partition(".")
            key, id_ = (key, id_) if dot and key and id_ else (project, ref)
            nodes = self.get(key)
            if isinstance(nodes, Problem) or (nodes and id_ in nodes.project.unread):
                cause = f"A recipe is left as it was, since what it uses in {key} was not read."
                raise Unreadable(Problem(f"Project {project}", cause, part=recipe.document.part))
            if nodes and id_ in nodes.by_id:
                yield RecipeEndpoint(role, nodes.by_id[id_], is_dangling=False)
            else:
                is_model = role == "model" or (trains and role == MAIN)
                node = internal_node(self.settings.instance_name, key, id_, is_model=is_model)
                yield RecipeEndpoint(role, node, is_dangling=True)
