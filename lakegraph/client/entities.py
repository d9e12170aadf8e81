"""Entities as they were when they were fetched. Their methods ask the server again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self, cast

from lakegraph.client import operations
from lakegraph.client.editing import Editable
from lakegraph.client.errors import NotFound, Unsupported, not_found
from lakegraph.client.lineage import ChangeCheck, Impact, Lineage, Node, ReadEntity
from lakegraph.client.results import Results
from lakegraph.client.transport import Json, Transport
from lakegraph.client.values import (
    Certification,
    Change,
    Deprecation,
    Direction,
    Owner,
    label_of,
    ref_of,
)

# The default of the server's `limits.lineage_nodes`.
MAX_NODES = 10_000
_WITHOUT_LINEAGE = ("CATALOG", "SCHEMA", "DATA_FLOW")


@dataclass(frozen=True, eq=False, repr=False)
class Entity(Editable):
    """A catalog, schema, dataset, column, job, flow or asset. Those with one URN are equal."""

    _transport: Transport
    urn: str
    kind: str
    name: str
    qualified_name: str
    platform: str
    description: str | None
    tags: tuple[str, ...]
    terms: tuple[str, ...]
    domain: str | None
    owners: tuple[Owner, ...]
    # Its own owners, and those that it inherits.
    effective_owners: tuple[Owner, ...]
    properties: Mapping[str, tuple[str, ...]]
    certification: Certification | None
    deprecation: Deprecation | None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.qualified_name} ({self.platform})>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entity) and other.urn == self.urn

    def __hash__(self) -> int:
        return hash(self.urn)

    @property
    def label(self) -> str:
        """Its name and platform, for people."""
        return label_of(self.name, self.qualified_name, self.platform)

    def lineage(
        self,
        direction: Direction = "both",
        depth: int | None = None,
        *,
        jobs: bool = False,
        max_nodes: int = MAX_NODES,
    ) -> Lineage:
        """Fetch the graph around it. `depth` counts datasets, and None is unbounded.

        A column's graph has the datasets that the column passes through.
        """
        variables = self._start | {"direction": direction.upper(), "depth": depth}
        variables |= {"collapseJobs": not jobs, "maxNodes": max_nodes}
        found = self._found(self._transport.query(operations.LINEAGE, variables)["entity"])
        return Lineage.read(found["lineage"], found["id"], self._read)

    def upstream(
        self, depth: int | None = None, *, jobs: bool = False, max_nodes: int = MAX_NODES
    ) -> list[Node]:
        """List what it is made from, nearest first."""
        return _reached(self.lineage("upstream", depth, jobs=jobs, max_nodes=max_nodes))

    def downstream(
        self, depth: int | None = None, *, jobs: bool = False, max_nodes: int = MAX_NODES
    ) -> list[Node]:
        """List what is made from it, nearest first."""
        return _reached(self.lineage("downstream", depth, jobs=jobs, max_nodes=max_nodes))

    def impact(self) -> Results[Impact]:
        """List everything downstream with a path to it, nearest first and in pages."""
        read = partial(Impact.read, read_entity=self._read)
        return Results(self._transport, operations.IMPACT, self._start, ["entity", "impact"], read)

    def check_change(self, change: Change, *, new_type: str | None = None) -> ChangeCheck:
        """Ask what a change to this dataset or column would break. Nothing is changed."""
        proposed = self._ref | {"change": change.upper(), "newType": new_type}
        data = self._transport.query(operations.CHECK, {"change": proposed})
        return ChangeCheck.read(self._found(data["checkChanges"]["checks"][0]), self._read)

    @property
    def _ref(self) -> dict[str, Any]:
        return {"ref": {"urn": self.urn}}

    @property
    def _start(self) -> dict[str, Any]:
        """The variables that say where a walk begins."""
        if self.kind in _WITHOUT_LINEAGE:
            raise Unsupported(f"{self.qualified_name} is a {self.kind}, which has no lineage.")
        return self._ref

    @property
    def _read(self) -> ReadEntity:
        return partial(read_entity, self._transport)

    def _found(self, answer: Json | None) -> Json:
        if answer is None:
            raise NotFound(f"{self.qualified_name} is gone, or you can no longer see it.")
        return answer

    def _edit(self, mutation: str, input_type: str, **given: Any) -> Self:
        document = operations.edit(mutation, input_type)
        payload = self._transport.query(document, {"input": self._ref | given})["edit"]
        return cast("Self", self._read(payload["entity"]))


@dataclass(frozen=True, eq=False, repr=False)
class Column(Entity):
    """A column, or a field nested in one."""

    # Its name in the dataset: dotted for a nested field, with SQL quoting where needed.
    path: str
    data_type: str | None
    is_nullable: bool | None
    dataset_urn: str

    def fields(self) -> "list[Column]":
        """List the members of its row type."""
        found = self._found(self._transport.query(operations.FIELDS, self._ref)["entity"])
        return [read_column(self._transport, each) for each in found["fields"]]

    @property
    def _start(self) -> dict[str, Any]:
        return {"ref": {"urn": self.dataset_urn}, "column": self.path}


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Entity):
    """A table, a view, a topic, a folder of files, or anything else that holds data."""

    # Both are None for a dataset that no engine lists.
    relation_type: str | None
    table_format: str | None

    def columns(self) -> Results[Column]:
        """List the columns that the caller sees, in table order."""
        path, read = ["entity", "columns"], partial(read_column, self._transport)
        return Results(self._transport, operations.COLUMNS, self._ref, path, read)

    def column(self, path: str) -> Column:
        data = self._transport.query(operations.COLUMN, self._ref | {"path": path})
        if (found := self._found(data["entity"])["column"]) is None:
            raise not_found(f"{self.qualified_name}.{path}", "No column")
        return read_column(self._transport, found)

    def add_upstreams(self, *datasets: "str | Dataset") -> Self:
        """Record by hand that it is made from these."""
        return self._change_upstreams("addUpstreams", datasets)

    def remove_upstreams(self, *datasets: "str | Dataset") -> Self:
        """Remove edges that were recorded by hand."""
        return self._change_upstreams("removeUpstreams", datasets)

    def _change_upstreams(self, mutation: str, datasets: "tuple[str | Dataset, ...]") -> Self:
        names = [each if isinstance(each, str) else each.urn for each in datasets]
        document = operations.edit(mutation, "UpstreamsInput", "dataset { ...E } skipped")
        given = self._ref | {"upstreams": list(map(ref_of, names))}
        payload = self._transport.query(document, {"input": given})["edit"]
        if skipped := ", ".join(repr(names[index]) for index in payload["skipped"]):
            message = f"No dataset that you can see is called {skipped}."
            raise NotFound(f"{message} Any others were applied.")
        return cast("Self", self._read(payload["dataset"]))


@dataclass(frozen=True)
class SearchHit:
    entity: Entity
    # The paths of its columns that match.
    matched_columns: tuple[str, ...]
    # Why it ranks where it does.
    reasons: tuple[str, ...] = field(repr=False)


def read_entity(transport: Transport, found: Json) -> Entity:
    if found["kind"] == "COLUMN":
        return read_column(transport, found)
    if found["kind"] == "DATASET":
        kind: dict[str, Any] = {
            "relation_type": found.get("relationType"),
            "table_format": found.get("tableFormat"),
        }
        return Dataset(transport, **_common(found), **kind)
    return Entity(transport, **_common(found))


def read_column(transport: Transport, found: Json) -> Column:
    return Column(
        transport,
        **_common(found),
        path=found["path"],
        data_type=found["dataType"],
        is_nullable=found["isNullable"],
        dataset_urn=found["dataset"]["urn"],
    )


def read_hit(transport: Transport, found: Json) -> SearchHit:
    columns = tuple(each["path"] for each in found["matchedColumns"])
    return SearchHit(read_entity(transport, found["entity"]), columns, tuple(found["reasons"]))


def _common(found: Json) -> dict[str, Any]:
    return {
        **{key: found[key] for key in ("urn", "kind", "name", "platform", "description")},
        "qualified_name": found["qualifiedName"],
        "tags": tuple(each["name"] for each in found["tags"]),
        "terms": tuple(each["name"] for each in found["glossaryTerms"]),
        "domain": found["domain"] and found["domain"]["name"],
        "owners": tuple(Owner(**each) for each in found["owners"]),
        "effective_owners": tuple(Owner(**each["owner"]) for each in found["effectiveOwners"]),
        "properties": {p["definition"]["name"]: tuple(p["values"]) for p in found["properties"]},
        "certification": found["certification"] and Certification.read(found["certification"]),
        "deprecation": found["deprecation"] and Deprecation.read(found["deprecation"]),
    }


def _reached(graph: Lineage) -> list[Node]:
    return sorted((node for node in graph.nodes if node != graph.root), key=lambda n: abs(n.hops))
