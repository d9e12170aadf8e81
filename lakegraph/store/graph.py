"""Reads the derived lineage graph. Nothing here knows who is asking: `access` filters it."""

from collections.abc import Collection, Iterable, Sequence
from sys import intern
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, select

from lakegraph.model.entities import EntityKind
from lakegraph.model.lineage import Absence, LineageDirection, StoredEdge
from lakegraph.model.paths import TablePath
from lakegraph.store.column_types import among
from lakegraph.store.names import Fact
from lakegraph.store.tables import edges, entities, entity_names, known_urns, name_facts


class Vertex(NamedTuple):
    """An entity's row, before anyone has decided whether the caller sees it."""

    id: int
    workspace: str
    kind: str
    urn: str
    name_id: int
    platform: str
    name: str
    qualified_name: str
    is_governed: bool
    is_reported: bool
    is_removed: bool
    catalog_name: str | None
    schema_name: str | None
    table_name: str | None
    flow_id: int | None

    @property
    def is_job(self) -> bool:
        return self.kind == EntityKind.DATA_JOB

    @property
    def table_path(self) -> TablePath | None:
        if self.is_governed and self.catalog_name and self.schema_name and self.table_name:
            return TablePath(self.catalog_name, self.schema_name, self.table_name)
        return None


IS_GONE = entities.c.is_removed | entities.c.absence.is_not(None)
IS_PRESENT = entities.c.is_reported & ~IS_GONE
_IS_REMOVED = entities.c.is_removed | entities.c.absence.is_not_distinct_from(Absence.DELETED)
VERTEX_BYTES = 850
VERTEX = [_IS_REMOVED.label(n) if n == "is_removed" else entities.c[n] for n in Vertex._fields]
EDGE = [edges.c[name] for name in StoredEdge._fields]
_BY_URN = select(*VERTEX).where(among(entities.c.urn))


def vertex_of(row: Sequence[Any]) -> Vertex:
    # Repeated strings are interned, which saves memory and the time to fetch from it.
    id_, workspace, kind, urn, name_id, platform, *middle, catalog, schema, table, flow_id = row
    head = id_, intern(workspace), intern(kind), urn, name_id, intern(platform)
    place = catalog and intern(catalog), schema and intern(schema), table
    return Vertex._make((*head, *middle, *place, flow_id))


def read_vertices(db: Connection, where: ColumnElement[bool]) -> list[Vertex]:
    return list(map(vertex_of, db.execute(select(*VERTEX).where(where)).all()))


def vertices_by_urn(db: Connection, workspace: str, urns: Iterable[str]) -> dict[str, Vertex]:
    # The workspace is tested here because SQLite would take its index over the URN's.
    found = map(vertex_of, db.execute(_BY_URN, {"keys": urns}).all())
    return {vertex.urn: vertex for vertex in found if vertex.workspace == workspace}


def vertices_by_any_urn(db: Connection, workspace: str, urns: Iterable[str]) -> dict[str, Vertex]:
    """Find entities by their current URN, or by one that any of their names had before."""
    urns = set(urns)
    current = vertices_by_urn(db, workspace, urns)
    if len(current) == len(urns):
        return current
    is_its_name = known_urns.c.name_id == entity_names.c.name_id
    query = named_vertices(known_urns.c.urn).join(known_urns, is_its_name)
    query = query.where(among(known_urns.c.urn, urns - current.keys()))
    former = {
        urn: vertex
        for urn, vertex in keyed_vertices(db, query)
        if vertex.workspace == workspace and vertex.urn.split(":")[2] == urn.split(":")[2]
    }
    return former | current


def vertices_by_name_id(db: Connection, name_ids: Iterable[int]) -> dict[int, Vertex]:
    """Find the entity of each name. Of a name that is a job and a flow, it finds the job."""
    name_id = entity_names.c.name_id
    found = keyed_vertices(db, named_vertices(name_id).where(among(name_id, name_ids)))
    return dict(sorted(found, key=lambda pair: pair[1].is_job))


def urns_of_names(db: Connection, name_ids: Collection[int]) -> dict[int, str]:
    query = select(entity_names.c.name_id, entities.c.urn).join(entities)
    return dict(db.execute(query.where(among(entity_names.c.name_id, name_ids))).all())


def former_urns(db: Connection, workspace: str, urns: Collection[str]) -> dict[str, set[str]]:
    """Read all the URNs that each entity's names have by themselves, its own among them."""
    found = {urn: {urn} for urn in urns}
    query = select(entities.c.workspace, entities.c.urn, entity_names.c.own_urn).join(entity_names)
    for its_workspace, urn, own_urn in db.execute(query.where(among(entities.c.urn, urns))):
        if its_workspace == workspace:
            found[urn].add(own_urn)
    return found


def named_vertices(key: ColumnElement[Any]) -> Select[Any]:
    """Build a query of entities joined to their names, for `keyed_vertices`."""
    return select(key, *VERTEX).select_from(entities.join(entity_names))


def keyed_vertices(db: Connection, query: Select[Any]) -> list[tuple[Any, Vertex]]:
    rows: Iterable[Sequence[Any]] = db.execute(query)
    return [(row[0], Vertex._make(row[1:])) for row in rows]


def read_neighbours(
    db: Connection, ids: Iterable[int], side: LineageDirection, *, with_retired: bool = False
) -> list[tuple[StoredEdge, Vertex]]:
    """Read each edge on one side of the given entities, with the entity at its far end."""
    near, far = (edges.c.from_id, edges.c.to_id)
    if side is LineageDirection.UPSTREAM:
        near, far = far, near
    query = select(*EDGE, *VERTEX).join_from(edges, entities, entities.c.id == far)
    query = query.where(among(near, ids))
    rows = db.execute(query if with_retired else query.where(edges.c.is_current))
    return [(StoredEdge(*row[: len(EDGE)]), Vertex(*row[len(EDGE) :])) for row in rows]


def read_models(
    db: Connection, workspace: str, ids: Collection[int] | None = None
) -> dict[Vertex, Any]:
    """Read each dataset that a project's model builds, with that model's latest details."""
    f = name_facts.c
    query = named_vertices(f.value).join(name_facts, f.name_id == entity_names.c.name_id)
    query = query.where(f.attribute == Fact.MODEL, entities.c.workspace == workspace)
    query = query.order_by(f.observed_at, f.source)
    found = keyed_vertices(
        db, query if ids is None else query.where(among(entity_names.c.entity_id, ids))
    )
    return {vertex: details for details, vertex in found}
