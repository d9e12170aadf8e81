"""Looks up the tables and columns behind reported names, for parsers. Never show the results."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, select

from lakegraph.identity.name_resolver import Naming
from lakegraph.model.entities import Field
from lakegraph.store.column_types import among
from lakegraph.store.graph import vertices_by_any_urn
from lakegraph.store.names import Name, read_reported_columns
from lakegraph.store.snapshot import IS_DATASET, read_columns
from lakegraph.store.tables import relations


def engine_columns(db: Connection, urns: Collection[str]) -> dict[str, list[Field]]:
    """Return the columns of each of these tables that the snapshot has."""
    r = relations.c
    query = select(r.id, r.urn).where(among(r.urn, urns), IS_DATASET)
    urn_of = dict(db.execute(query).all())
    stored = read_columns(db, urn_of)
    return {urn_of[id_]: [c.field for c in columns] for id_, columns in stored.items() if columns}


def columns_in_engines(
    db: Connection, naming: Naming, names: Collection[Name]
) -> Mapping[Name, Sequence[Field]]:
    listed = list(names)
    placed = naming.place(db, dict(enumerate(listed)))
    found = engine_columns(db, {placement.urn for placement in placed.values()})
    return {listed[at]: found[each.urn] for at, each in placed.items() if each.urn in found}


def known_columns(
    db: Connection, naming: Naming, workspace: str, name: Name, *, only_listed: bool = False
) -> Sequence[Field] | None:
    """Return a name's columns from the snapshot, or else those that a source reported last."""
    urn = naming.place(db, {0: name})[0].urn
    vertex = vertices_by_any_urn(db, workspace, [urn]).get(urn)
    urn = vertex.urn if vertex else urn
    if listed := engine_columns(db, [urn]):
        return listed[urn]
    if only_listed or not vertex:
        return None
    return read_reported_columns(db, [vertex.id]).get(vertex.id)
