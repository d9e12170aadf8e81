"""Looks up the tables and columns behind reported names, for parsers. Never show the results."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, select

from lakegraph.identity.name_resolver import NameResolver
from lakegraph.identity.parsing import NameForm, parse_address, parse_name
from lakegraph.model.entities import Field
from lakegraph.store.column_types import among
from lakegraph.store.graph import vertices_by_any_urn
from lakegraph.store.names import Name, NameKind, read_reported_columns
from lakegraph.store.snapshot import IS_DATASET, read_columns
from lakegraph.store.tables import names, relations


def engine_columns(db: Connection, urns: Collection[str]) -> dict[str, list[Field]]:
    """Return the columns of each of these tables that the snapshot has."""
    r = relations.c
    query = select(r.id, r.urn).where(among(r.urn, urns), IS_DATASET)
    urn_of = dict(db.execute(query).all())
    stored = read_columns(db, urn_of)
    return {urn_of[id_]: [c.field for c in columns] for id_, columns in stored.items() if columns}


def columns_in_engines(
    db: Connection, name_resolver: NameResolver, names: Collection[Name]
) -> Mapping[Name, Sequence[Field]]:
    listed = list(names)
    resolved = name_resolver.resolve(db, dict(enumerate(listed)))
    found = engine_columns(db, {resolved_name.urn for resolved_name in resolved.values()})
    return {listed[at]: found[each.urn] for at, each in resolved.items() if each.urn in found}


def known_columns(
    db: Connection,
    name_resolver: NameResolver,
    workspace: str,
    name: Name,
    *,
    only_listed: bool = False,
) -> Sequence[Field] | None:
    """Return a name's columns from the snapshot, or else those that a source reported last."""
    urn = name_resolver.resolve(db, {0: name})[0].urn
    vertex = vertices_by_any_urn(db, workspace, [urn]).get(urn)
    urn = vertex.urn if vertex else urn
    if listed := engine_columns(db, [urn]):
        return listed[urn]
    if only_listed or not vertex:
        return None
    return read_reported_columns(db, [vertex.id]).get(vertex.id)


def known_tables(db: Connection, workspace: str, namespace: str) -> list[tuple[str, ...]]:
    """List the tables that sources have named on one server, under any spelling of it."""
    kinds = [NameKind.DATASET, NameKind.TABLE]
    ours = (names.c.workspace == workspace) & among(names.c.kind, kinds)
    namespaces = db.scalars(select(names.c.namespace).where(ours).distinct())
    alike = [each for each in namespaces if parse_address(each) == parse_address(namespace)]
    reported = db.scalars(select(names.c.name).where(ours, among(names.c.namespace, alike)))
    spellings = (parse_name(namespace, name, is_table=True) for name in reported)
    return sorted({each.parts for each in spellings if each.form is NameForm.TABLE})
