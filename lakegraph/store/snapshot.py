"""Reads and marks the snapshot: the stored copy of the engines' catalogs, schemas and tables.

Nothing here knows who is asking: `access` filters it.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, select
from sqlalchemy import Table as StoreTable

from lakegraph.model.batches import grouped
from lakegraph.model.connections import Origin
from lakegraph.model.entities import (
    Binding,
    BindingMode,
    Catalog,
    Field,
    Readability,
    RelationType,
    Schema,
    Table,
    TableFormat,
    Target,
)
from lakegraph.model.paths import TablePath
from lakegraph.model.urn import UrnScheme
from lakegraph.store.column_types import among
from lakegraph.store.tables import (
    bindings,
    catalogs,
    columns,
    connections,
    engines,
    relations,
    schemas,
    targets,
)
from lakegraph.store.transaction import Revision, Transaction, Values

TABLE_COLUMNS = relations.c[
    "id", "urn", "name", "home", "relation_type", "table_format", "readability", "comment",
    "revision", "schema_id", "folded_name",
]  # fmt: skip
# For this long after a sync has removed a table, it may be about to be created again.
RECREATION_TIME = timedelta(days=1)
IS_LISTED = relations.c.removed_at.is_(None)
# A foreign name only points to the dataset of another catalog.
IS_DATASET = IS_LISTED & (relations.c.readability != Readability.FOREIGN)
_OWN_VALUES = itemgetter(*Field._fields[:-1])
# Many tables have a column that is alike in all, and then share its memory.
_shared_field = lru_cache(maxsize=1 << 14)(Field)
_DECLARED_AND_DIRECT = (Origin.CONFIG_FILE, BindingMode.NATIVE)


class StoredColumn(NamedTuple):
    id: int
    field: Field


class StoredListing(NamedTuple):
    """A table's name, and where the dataset behind it lives."""

    path: TablePath
    urn: str
    home: str | None
    is_foreign: bool
    is_removed: bool


def read_catalogs(db: Connection, *, with_removed: bool = False) -> list[Catalog]:
    b, t = bindings.c, targets.c
    query = select(catalogs, connections.c.name.label("connection"), engines.c.name.label("engine"))
    query = query.add_columns(b.id.label("binding_id"), b.name_in_engine, b.connector, b.reads_rows)
    query = query.add_columns(b.mode, connections.c.origin)
    query = query.add_columns(t.workspace, t.schema_name, t.is_default).select_from(
        catalogs.outerjoin(connections)
        .outerjoin(bindings, (b.catalog_id == catalogs.c.id) & b.is_ready)
        .outerjoin(engines, engines.c.id == b.engine_id)
        .outerjoin(targets, t.binding_id == b.id)
    )
    query = query if with_removed else query.where(catalogs.c.removed_at.is_(None))
    rows = db.execute(query.order_by(catalogs.c.name, b.id))
    return list(map(_catalog_of, grouped(rows, lambda row: row.id).values()))


def _catalog_of(rows: Sequence[Any]) -> Catalog:
    """Build a catalog from its rows, one for each of its bindings and targets."""
    row = rows[0]
    bound = {
        r.binding_id: Binding(r.engine, r.name_in_engine, r.connector, r.reads_rows)
        for r in rows
        if r.binding_id
    }
    granted = {
        r.workspace: Target(bound[r.binding_id], r.schema_name, r.is_default)
        for r in rows
        if r.workspace
    }
    # The config file has the engine that lists it, or the connection that serves it directly.
    declared = (
        bound[r.binding_id]
        for r in rows
        if r.binding_id and (not r.connection or (r.origin, r.mode) == _DECLARED_AND_DIRECT)
    )
    return Catalog(
        row.id,
        row.urn,
        row.name,
        UrnScheme(row.platform, row.env, row.platform_instance),
        row.revision,
        row.connection,
        list(bound.values()),
        granted,
        next(declared, None),
        row.removed_at is not None,
    )


def read_schemas(db: Connection, parents: Iterable[Catalog]) -> list[Schema]:
    by_id = {catalog.row_id: catalog for catalog in parents}
    query = select(schemas).filter_by(removed_at=None).where(among(schemas.c.catalog_id, by_id))
    return [
        Schema(row.id, row.urn, row.name, by_id[row.catalog_id], row.revision)
        for row in db.execute(query.order_by(schemas.c.name))
    ]


def container_paths(db: Connection, urns: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Look up the path of each catalog or schema URN, which is a hash and cannot be parsed."""
    of_catalogs = select(catalogs.c.urn, catalogs.c.name).where(among(catalogs.c.urn, urns))
    of_schemas = select(schemas.c.urn, catalogs.c.name, schemas.c.name).join(catalogs)
    rows = [*db.execute(of_catalogs), *db.execute(of_schemas.where(among(schemas.c.urn, urns)))]
    return {row[0]: tuple(row[1:]) for row in rows}


def table_of(row: Any, schema: Schema) -> Table:
    # In the order of TABLE_COLUMNS. Reading each by name is slow for a schema of thousands.
    id_, urn, name, home, relation_type, table_format, readability, comment, revision, *_ = row
    kinds = (
        relation_type and RelationType(relation_type),
        table_format and TableFormat(table_format),
        Readability(readability),
    )
    return Table(id_, urn, name, schema, home, *kinds, comment, revision)


def read_listings(db: Connection, where: ColumnElement[bool]) -> list[StoredListing]:
    path = (catalogs.c.name, schemas.c.name, relations.c.name)
    details = (relations.c.urn, relations.c.home, relations.c.readability, relations.c.removed_at)
    query = select(*path, *details).select_from(relations.join(schemas).join(catalogs))
    rows = db.execute(query.where(where).order_by(*path))
    return [
        StoredListing(TablePath(*names), urn, home, readability == Readability.FOREIGN, bool(gone))
        for *names, urn, home, readability, gone in rows
    ]


_COLUMNS = (
    select(
        *columns.c["id", "relation_id", "name", "data_type", "is_nullable", "comment", "members"]
    )
    .add_columns(case((columns.c.seen_by_service, relations.c.version)))
    .join(relations)
    .where(among(columns.c.relation_id))
    .order_by(columns.c.position, columns.c.id)
)


def read_columns(db: Connection, table_ids: Iterable[int]) -> dict[int, list[StoredColumn]]:
    return read_versioned_columns(db, table_ids)[0]


def read_versioned_columns(
    db: Connection, table_ids: Iterable[int]
) -> tuple[dict[int, list[StoredColumn]], dict[int, str | None]]:
    """Read tables' columns, and the version of each table that has exactly those."""
    found: dict[int, list[StoredColumn]] = {id_: [] for id_ in table_ids}
    versions: dict[int, str | None] = {}
    rows = db.execute(_COLUMNS, {"keys": found.keys()})
    for id_, table_id, name, data_type, is_nullable, comment, members, version in rows.all():
        inner = fields_from_json(members) if members else ()
        field = _shared_field(name, data_type, is_nullable, comment, inner)
        found[table_id].append(StoredColumn(id_, field))
        versions[table_id] = versions.get(table_id, version) and version
    return found, versions


def read_view_definitions(db: Connection, table_ids: Iterable[int]) -> dict[int, str | None]:
    query = select(relations.c.id, relations.c.view_definition)
    return {row[0]: row[1] for row in db.execute(query.where(among(relations.c.id, table_ids)))}


def listed_values(tx: Transaction, row: Any, *, by_service: bool) -> Values:
    """Return the values for a catalog, schema or table just listed. A new one has no `row`."""
    was_seen = row is not None and row.seen_by_service and row.removed_at is None
    return {"removed_at": None, "seen_by_service": by_service or was_seen, **_new_revision(tx)}


def mark_changed(tx: Transaction, table: StoreTable, where: ColumnElement[bool]) -> None:
    """Record that the children of these catalogs or schemas changed, so callers list them again."""
    tx.update_where(table, where, _new_revision(tx))


def mark_removed(tx: Transaction, table: StoreTable, where: ColumnElement[bool]) -> None:
    """Turn these catalogs, schemas or tables into tombstones."""
    values = {"removed_at": tx.now, **_new_revision(tx)}
    tx.update_where(table, where & table.c.removed_at.is_(None), values)


def _new_revision(tx: Transaction) -> Values:
    return {"revision": tx.advance(Revision.SNAPSHOT)}


def listed_among(db: Connection, urns: Collection[str]) -> set[str]:
    """Find the URNs of the tables that some catalog still lists."""
    query = select(relations.c.urn).where(among(relations.c.urn, urns), IS_LISTED)
    return set(db.scalars(query)) if urns else set()


def fields_to_json(fields: Iterable[Field]) -> list[dict[str, Any]]:
    return [{**field._asdict(), "members": fields_to_json(field.members)} for field in fields]


def fields_from_json(stored: list[dict[str, Any]] | None) -> tuple[Field, ...]:
    if not stored:
        return ()
    return tuple(
        _shared_field(*_OWN_VALUES(each), fields_from_json(each["members"])) for each in stored
    )
