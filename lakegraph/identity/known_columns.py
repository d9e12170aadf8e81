"""Looks up the tables and columns behind reported names, for parsers. Never show the results."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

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
    stored = read_columns(db, urn_of) if urn_of else {}
    return {urn_of[id_]: [c.field for c in columns] for id_, columns in stored.items() if columns}


def columns_in_engines(
    db: Connection, name_resolver: NameResolver, names: Collection[Name]
) -> Mapping[Name, Sequence[Field]]:
    listed = list(names)
    resolved = name_resolver.resolve(db, dict(enumerate(listed)))
    found = engine_columns(db, {resolved_name.urn for resolved_name in resolved.values()})
    return {listed[at]: found[each.urn] for at, each in resolved.items() if each.urn in found}


class KnownColumns(NamedTuple):
    """A dataset's columns in the snapshot or, if it has none there, as last reported."""

    urn: str
    listed: Sequence[Field] | None
    reported: Sequence[Field] | None


def known_columns(
    db: Connection, name_resolver: NameResolver, workspace: str, names: Collection[Name]
) -> dict[Name, KnownColumns]:
    given = list(names)
    resolved = name_resolver.resolve(db, dict(enumerate(given)))
    own = {given[at]: each.urn for at, each in resolved.items()}
    vertices = vertices_by_any_urn(db, workspace, own.values())
    urns = {name: vertices[urn].urn if urn in vertices else urn for name, urn in own.items()}
    listed = engine_columns(db, urns.values())
    ids = {urn: vertex.id for urn, vertex in vertices.items() if vertex.urn not in listed}
    reported = read_reported_columns(db, ids.values()) if ids else {}
    return {
        name: KnownColumns(urns[name], listed.get(urns[name]), reported.get(ids.get(own[name], 0)))
        for name in given
    }


def known_tables(db: Connection, workspace: str, namespace: str) -> list[tuple[str, ...]]:
    """List the tables that sources have named on one server, under any spelling of it."""
    kinds = [NameKind.DATASET, NameKind.TABLE]
    ours = (names.c.workspace == workspace) & among(names.c.kind, kinds)
    namespaces = db.scalars(select(names.c.namespace).where(ours).distinct())
    alike = [each for each in namespaces if parse_address(each) == parse_address(namespace)]
    reported = db.scalars(select(names.c.name).where(ours, among(names.c.namespace, alike)))
    spellings = (parse_name(namespace, name, is_table=True) for name in reported)
    return sorted({each.parts for each in spellings if each.form is NameForm.TABLE})
