"""The cached queries of the snapshot. Nothing here knows who is asking: `access` filters it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import ColumnElement, Connection, func, select

from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.entities import Catalog, Column, Readability, Schema, Table
from lakegraph.model.idset import IdSet
from lakegraph.model.paths import folded_path
from lakegraph.store.column_types import among
from lakegraph.store.query_cache import CachedQuery
from lakegraph.store.snapshot import (
    IS_DATASET,
    IS_LISTED,
    TABLE_COLUMNS,
    read_catalogs,
    read_columns,
    read_schemas,
    table_of,
)
from lakegraph.store.store import Store
from lakegraph.store.tables import catalogs, columns, relations, schemas
from lakegraph.store.transaction import Revision, current_revision

TABLE_BYTES = 1_000
COLUMN_BYTES = 450


class Containers:
    """Every catalog and schema, in name order."""

    def __init__(self, catalogs: Sequence[Catalog], schemas: Sequence[Schema]) -> None:
        self.catalogs = catalogs
        self.by_id = {schema.row_id: schema for schema in schemas}
        self.by_catalog = grouped(schemas, lambda schema: schema.catalog.row_id)
        self.by_name = grouped(schemas, lambda schema: (schema.catalog.row_id, schema.name.lower()))


Tables: TypeAlias = Sequence[Table]
TableKey: TypeAlias = tuple[Schema, str]


def _read_containers(db: Connection, _: Collection[None]) -> Mapping[None, Containers]:
    catalogs = read_catalogs(db)
    return {None: Containers(catalogs, read_schemas(db, catalogs))}


def _read_tables_in(db: Connection, schemas: Collection[Schema]) -> Mapping[Schema, Tables]:
    rows = _read_rows(db, among(relations.c.schema_id, {schema.row_id for schema in schemas}))
    by_schema = grouped(sorted(rows, key=lambda row: row.name), lambda row: row.schema_id)
    return {s: [table_of(row, s) for row in by_schema.get(s.row_id, ())] for s in schemas}


class TableIds(NamedTuple):
    """The ids of one schema's tables, and the snapshot revision at which they were read."""

    by_name: dict[str, int]
    ids: IdSet
    revision: int


def _read_table_ids(db: Connection, schema_ids: Collection[int]) -> Mapping[int, TableIds]:
    revision = current_revision(db, Revision.SNAPSHOT)
    found: dict[int, dict[str, int]] = {id_: {} for id_ in schema_ids}
    query = select(relations.c.schema_id, relations.c.name, relations.c.id)
    query = query.where(among(relations.c.schema_id, schema_ids), IS_LISTED)
    for schema_id, name, id_ in db.execute(query).all():
        found[schema_id][name] = id_
    return {id_: TableIds(ids, IdSet.of(ids.values()), revision) for id_, ids in found.items()}


def _read_shared(db: Connection, _: Collection[None]) -> Mapping[None, Sequence[Sequence[int]]]:
    r = relations.c
    shared = select(r.urn).group_by(r.urn).having(func.count() > 1)
    query = select(r.id, r.urn, r.home, catalogs.c.name).where(IS_DATASET, r.urn.in_(shared))
    rows = db.execute(query.select_from(relations.join(schemas).join(catalogs))).all()
    by_urn = grouped(sorted(rows, key=lambda it: (it.home != it.name, it.name)), lambda it: it.urn)
    return {None: [[row.id for row in group] for group in by_urn.values() if group[1:]]}


def _read_tables_named(db: Connection, keys: Collection[TableKey]) -> Mapping[TableKey, Tables]:
    wanted = {folded_path([schema.name, name]) for schema, name in keys}
    rows = _read_rows(db, among(relations.c.table_key, wanted))
    group = grouped(rows, lambda row: (row.schema_id, row.folded_name))
    return {
        (schema, name): [table_of(row, schema) for row in group.get((schema.row_id, name), ())]
        for schema, name in keys
    }


def tables_by_urn_query(store: Store) -> CachedQuery[str, Tables]:
    """Make the cache of the tables through which each dataset URN can be read, its home first."""

    def read(db: Connection, urns: Collection[str]) -> Mapping[str, Tables]:
        listed = _read_tables(store, db, among(relations.c.urn, urns))
        tables = [table for table in listed if not table.is_foreign]
        tables.sort(key=lambda table: (table.path != table.named_path, table.path))
        by_urn = grouped(tables, lambda table: table.urn)
        return {urn: tuple(by_urn.get(urn, ())) for urn in urns}

    return CachedQuery(Revision.SNAPSHOT, read, _weigh_tables)


def tables_by_id_query(store: Store) -> CachedQuery[int, Tables]:
    """Make the cache of tables by id. An id has one table, or none once that is removed."""

    def read(db: Connection, ids: Collection[int]) -> Mapping[int, Tables]:
        tables = _read_tables(store, db, among(relations.c.id, ids))
        return dict.fromkeys(ids, ()) | {table.row_id: (table,) for table in tables}

    return CachedQuery(Revision.SNAPSHOT, read, _weigh_tables)


def _read_tables(store: Store, db: Connection, where: ColumnElement[bool]) -> Tables:
    schemas = store.cached_in(db, CONTAINERS, [None])[None].by_id
    rows = _read_rows(db, where)
    return [table_of(row, schemas[row.schema_id]) for row in rows if row.schema_id in schemas]


def _read_columns(
    db: Connection, keys: Collection[tuple[Table, IdSet]]
) -> Mapping[tuple[Table, IdSet], list[Column]]:
    """Read the columns in each id set. Positions count only those, so no gap shows a hidden one."""
    stored = read_columns(db, {table.row_id for table, _ in keys})
    return {
        (table, ids): [
            Column.of(table, column.field, position)
            for position, column in enumerate((c for c in stored[table.row_id] if c.id in ids), 1)
        ]
        for table, ids in keys
    }


def _read_column_ids(db: Connection, table_ids: Collection[int]) -> Mapping[int, IdSet]:
    query = select(columns.c.relation_id, columns.c.id)
    by_table = grouped_pairs(db.execute(query.where(among(columns.c.relation_id, table_ids))).all())
    return {id_: IdSet.of(by_table.get(id_, ())) for id_ in table_ids}


def _read_broken(db: Connection, _: Collection[None]) -> Mapping[None, IdSet]:
    is_broken = relations.c.readability == Readability.BROKEN
    return {None: IdSet.of(db.scalars(select(relations.c.id).where(is_broken, IS_LISTED)))}


def _read_rows(db: Connection, where: ColumnElement[bool]) -> Sequence[Any]:
    return db.execute(select(*TABLE_COLUMNS).where(where, IS_LISTED)).all()


def _weigh_tables(tables: Tables) -> int:
    return 300 + TABLE_BYTES * len(tables)


CONTAINERS = CachedQuery(
    Revision.SNAPSHOT, _read_containers, lambda all_: TABLE_BYTES * len(all_.by_id)
)
# A schema's tables, in name order.
TABLES_IN = CachedQuery(Revision.SNAPSHOT, _read_tables_in, _weigh_tables)
# The table ids of each schema, by its id. Every caller's listing is matched with these.
TABLE_IDS = CachedQuery(
    Revision.SNAPSHOT, _read_table_ids, lambda ids: 400 + 150 * len(ids.by_name)
)
# The ids under which one dataset is listed in several catalogs, its home first.
SHARED_TABLE_IDS = CachedQuery(
    Revision.SNAPSHOT, _read_shared, lambda groups: 300 + 200 * len(groups)
)
# Tables by schema and lower-cased name.
TABLES_NAMED = CachedQuery(Revision.SNAPSHOT, _read_tables_named, _weigh_tables)
COLUMNS = CachedQuery(
    Revision.SNAPSHOT, _read_columns, lambda columns: 300 + COLUMN_BYTES * len(columns)
)
# The column ids of each table, by its id.
COLUMN_IDS = CachedQuery(Revision.SNAPSHOT, _read_column_ids, lambda ids: 400 + ids.size_bytes)
# The tables that could not be opened when they were last described.
BROKEN_TABLES = CachedQuery(Revision.SNAPSHOT, _read_broken, lambda ids: 400 + ids.size_bytes)
