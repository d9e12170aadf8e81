"""Reads a dbt manifest: its nodes, what each depends on, and their config, tags and owners."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lakegraph.model.annotations import Owner, OwnerKind
from lakegraph.model.entities import Field
from lakegraph.model.errors import BadInput
from lakegraph.sources import coerce
from lakegraph.sources.coerce import Json
from lakegraph.sources.records import ReportedName
from lakegraph.sources.table_names import MAX_NAME_CHARACTERS, TableNamer

BUILT_TYPES = ("model", "seed", "snapshot")
SEMANTIC_TYPES = ("metric", "semantic_model", "saved_query")
_SECTIONS = {
    "nodes": None,
    "sources": "source",
    "exposures": "exposure",
    "metrics": "metric",
    "semantic_models": "semantic_model",
    "saved_queries": "saved_query",
    "functions": "function",
}

# The columns that dbt's catalog lists for each node, by unique id.
Catalog = Mapping[str, Sequence[Field]]


class Table(NamedTuple):
    """The table behind a node: the parts of its name, and the name that it is reported under."""

    parts: tuple[str, ...]
    name: ReportedName


@dataclass(frozen=True, eq=False)
class Node:
    """One entry of the manifest, such as a model, source, test or exposure."""

    unique_id: str
    resource_type: str
    depends_on: tuple[str, ...]
    table: Table | None
    entry: Json = field(repr=False)

    @property
    def raw_code(self) -> str:
        return self._code("raw")

    @property
    def compiled_sql(self) -> str:
        return "" if self.entry.get("language") == "python" else self._code("compiled")

    def _code(self, stage: str) -> str:
        # dbt 1.3 renamed these fields.
        old, new = self.entry.get(f"{stage}_sql"), self.entry.get(f"{stage}_code")
        return coerce.text(new) or coerce.text(old) or ""


class Upstream(NamedTuple):
    """A node's nearest upstream tables, and the nodes without tables on the way to them."""

    tables: list[Node]
    passed_through: list[Node]


class Manifest:
    """The enabled nodes of a manifest, and the entries that were invalid."""

    def __init__(self, content: Json, naming: TableNamer) -> None:
        self.nodes: dict[str, Node] = {}
        # Why each invalid entry was refused, by unique id or section.
        self.refused: dict[str, str] = {}
        self.groups = {
            name: group
            for group in map(coerce.mapping, coerce.mapping(content.get("groups")).values())
            if (name := coerce.text(group.get("name")))
        }
        for section, resource_type in _SECTIONS.items():
            entries = content.get(section) or {}
            if not isinstance(entries, dict):
                self.refused[section] = "It must be a JSON object."
            for unique_id, entry in coerce.mapping(entries).items():
                try:
                    self._add(unique_id, entry, resource_type, naming)
                except BadInput as error:
                    self.refused[unique_id] = error.message

    def of_type(self, *resource_types: str) -> list[Node]:
        return [node for node in self.nodes.values() if node.resource_type in resource_types]

    def upstream(self, node: Node, through: Collection[str] = ()) -> Upstream:
        """Find the nearest upstream tables, past ephemeral models and the types in `through`."""
        found = Upstream([], [])
        seen, pending = {node}, [node]
        while pending:
            for parent in self._parents(pending.pop()):
                if parent in seen:
                    continue
                seen.add(parent)
                if parent.table:
                    found.tables.append(parent)
                elif parent.resource_type in ("model", *through):
                    found.passed_through.append(parent)
                    pending.append(parent)
        return found

    def parents_first(self) -> Iterator[Node]:
        """Yield every node once, after its parents, even if a damaged manifest has a cycle."""
        seen: set[Node] = set()
        trail: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(self.nodes.values()))]
        while trail:
            node, parents = trail[-1]
            if parent := next((each for each in parents if each not in seen), None):
                seen.add(parent)
                trail.append((parent, self._parents(parent)))
                continue
            trail.pop()
            if node:
                yield node

    def has_missing_parent(self, node: Node) -> bool:
        return any(each not in self.nodes and each not in self.refused for each in node.depends_on)

    def _parents(self, node: Node) -> Iterator[Node]:
        return (self.nodes[parent] for parent in node.depends_on if parent in self.nodes)

    def _add(self, unique_id: str, entry: object, type_: str | None, naming: TableNamer) -> None:
        if not isinstance(entry, dict):
            raise BadInput("It must be a JSON object.")
        if not unique_id.strip() or len(unique_id) > MAX_NAME_CHARACTERS:
            raise BadInput("Its unique id is blank or too long.")
        if config_of(entry, "enabled") is not False:
            type_ = type_ or _required(entry, "resource_type")
            table = _table(entry, type_, naming)
            self.nodes[unique_id] = Node(unique_id, type_, _depends_on(entry), table, entry)


def _table(entry: Json, resource_type: str, naming: TableNamer) -> Table | None:
    if resource_type not in (*BUILT_TYPES, "source"):
        return None
    if resource_type == "model" and config_of(entry, "materialized") == "ephemeral":
        return None
    if not isinstance(entry.get("database"), str | None):
        raise BadInput("`database` must be a string or null.")
    key = "identifier" if resource_type == "source" else "alias"
    given = (
        coerce.text(entry.get("database")),
        _required(entry, "schema"),
        _required(entry, key if entry.get(key) else "name"),
    )
    parts = tuple(unquoted(part) for part in given if part)
    if name := naming.name_of(parts):
        return Table(parts, name)
    raise BadInput("The name of its table is too long.")


def _depends_on(entry: Json) -> tuple[str, ...]:
    depends_on = entry.get("depends_on") or {}
    parents = (depends_on.get("nodes") or []) if isinstance(depends_on, dict) else None
    if not isinstance(parents, list) or not all(isinstance(parent, str) for parent in parents):
        raise BadInput("`depends_on.nodes` must be an array of unique ids.")
    return tuple(dict.fromkeys(parents))


def _required(entry: Json, key: str) -> str:
    if found := coerce.text(entry.get(key)):
        return found
    raise BadInput(f"`{key}` must be a string that is not blank.")


def unquoted(name: str) -> str:
    """Strip the quotes that people write into a name that needs them."""
    return name[1:-1] if len(name) > 2 and name[0] + name[-1] in ('""', "``", "[]") else name


def config_of(entry: Json, key: str) -> object:
    return coerce.mapping(entry.get("config")).get(key)


def meta_of(entry: Json, key: str) -> object:
    """Look up a `meta` key, which moved between versions, and which tables take from a source."""
    places = (entry.get("meta"), config_of(entry, "meta"), entry.get("source_meta"))
    return next((value for place in places if (value := coerce.mapping(place).get(key))), None)


def tags_of(entry: Json) -> list[str]:
    return coerce.labels(entry.get("tags"), config_of(entry, "tags"))


def owners_in(value: object, kind: OwnerKind = OwnerKind.USER) -> list[Owner]:
    """Read owners from a name, an object with a name or email address, or a list of either."""
    names = [
        coerce.first_label(item.get("name"), item.get("email")) if isinstance(item, dict) else item
        for item in coerce.flattened([value])
    ]
    return [
        Owner(OwnerKind.GROUP if name.startswith("@") else kind, bare)
        for name in coerce.labels(names)
        if (bare := name.removeprefix("@").strip())
    ]
