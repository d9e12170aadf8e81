"""The cached queries of the snapshot. Nothing here knows who is asking: `access` filters it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import Connection, Select, func, select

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
    StoredColumn,
    read_catalogs,
    read_schemas,
    read_versioned_columns,
    table_of,
)
from lakegraph.store.store import Store
from lakegraph.store.tables import catalogs, columns, relations, schemas
from lakegraph.store.transaction import Revision

TABLE_BYTES = 750
COLUMN_BYTES = 700
TABLE_URNS = select(relations.c.urn).where(IS_DATASET)
SCHEMA_IDS = select(schemas.c.id).where(schemas.c.removed_at.is_(None))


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
    rows = db.execute(_BY_SCHEMA, {"keys": {schema.row_id for schema in schemas}}).all()
    by_schema = grouped(sorted(rows, key=lambda row: row.name), lambda row: row.schema_id)
    return {s: [table_of(row, s) for row in by_schema.get(s.row_id, ())] for s in schemas}


class TableIds(NamedTuple):
    """The ids of one schema's tables."""

    by_name: dict[str, int]
    ids: IdSet


_LISTED = select(*TABLE_COLUMNS).where(IS_LISTED)
_BY_SCHEMA, _BY_KEY, _BY_URN, _BY_ID = (
    _LISTED.where(among(column)) for column in relations.c["schema_id", "table_key", "urn", "id"]
)
_NAMES_BY_SCHEMA = _BY_SCHEMA.with_only_columns(*relations.c["schema_id", "name", "id"])


def _read_table_ids(db: Connection, schema_ids: Collection[int]) -> Mapping[int, TableIds]:
    found: dict[int, dict[str, int]] = {id_: {} for id_ in schema_ids}
    for schema_id, name, id_ in db.execute(_NAMES_BY_SCHEMA, {"keys": schema_ids}).all():
        found[schema_id][name] = id_
    return {id_: TableIds(ids, IdSet.of(ids.values())) for id_, ids in found.items()}


def _read_shared(db: Connection, _: Collection[None]) -> Mapping[None, Sequence[Sequence[int]]]:
    r = relations.c
    shared = select(r.urn).group_by(r.urn).having(func.count() > 1)
    query = select(r.id, r.urn, r.home, catalogs.c.name).where(IS_DATASET, r.urn.in_(shared))
    rows = db.execute(query.select_from(relations.join(schemas).join(catalogs))).all()
    by_urn = grouped(sorted(rows, key=lambda it: (it.home != it.name, it.name)), lambda it: it.urn)
    return {None: [[row.id for row in group] for group in by_urn.values() if group[1:]]}


def _read_tables_named(db: Connection, keys: Collection[TableKey]) -> Mapping[TableKey, Tables]:
    wanted = {folded_path([schema.name, name]) for schema, name in keys}
    rows = db.execute(_BY_KEY, {"keys": wanted}).all()
    group = grouped(rows, lambda row: (row.schema_id, row.folded_name))
    return {
        (schema, name): [table_of(row, schema) for row in group.get((schema.row_id, name), ())]
        for schema, name in keys
    }


def tables_by_urn_query(store: Store) -> CachedQuery[str, Tables]:
    """Make the cache of the tables through which each dataset URN can be read, its home first."""

    def read(db: Connection, urns: Collection[str]) -> Mapping[str, Tables]:
        listed = _read_tables(store, db, _BY_URN, urns)
        tables = [table for table in listed if not table.is_foreign]
        tables.sort(key=lambda table: (table.path != table.named_path, table.path))
        by_urn = grouped(tables, lambda table: table.urn)
        return {urn: tuple(by_urn.get(urn, ())) for urn in urns}

    return CachedQuery(Revision.SNAPSHOT, read, _weigh_tables)


def tables_by_id_query(store: Store) -> CachedQuery[int, Tables]:
    """Make the cache of tables by id. An id has one table, or none once that is removed."""

    def read(db: Connection, ids: Collection[int]) -> Mapping[int, Tables]:
        tables = _read_tables(store, db, _BY_ID, ids)
        return dict.fromkeys(ids, ()) | {table.row_id: (table,) for table in tables}

    return CachedQuery(Revision.SNAPSHOT, read, _weigh_tables)


def _read_tables(store: Store, db: Connection, query: Select[Any], keys: object) -> Tables:
    schemas = store.cached_in(db, CONTAINERS, [None])[None].by_id
    rows = db.execute(query, {"keys": keys}).all()
    return [table_of(row, schemas[row.schema_id]) for row in rows if row.schema_id in schemas]


class TableColumns:
    """All the columns that the snapshot has for one table."""

    __slots__ = ("_last_shown", "ids", "stored", "version")

    def __init__(self, stored: Sequence[StoredColumn], version: str | None) -> None:
        self.version = version
        self.stored = stored
        self.ids = IdSet.of(column.id for column in stored)
        self._last_shown: tuple[Table, IdSet, list[Column]] | None = None

    def shown(self, table: Table, ids: IdSet) -> list[Column]:
        """Return the columns in `ids`. Positions count only those, so no gap shows a hidden one."""
        if (last := self._last_shown) and last[0] is table and last[1] is ids:
            return last[2]
        fields = (column.field for column in self.stored if column.id in ids.bitmap)
        found = [Column.of(table, field, position) for position, field in enumerate(fields, 1)]
        self._last_shown = table, ids, found
        return found


def _read_columns(db: Connection, table_ids: Collection[int]) -> Mapping[int, TableColumns]:
    found, versions = read_versioned_columns(db, table_ids)
    return {id_: TableColumns(stored, versions.get(id_)) for id_, stored in found.items()}


def _read_column_ids(db: Connection, table_ids: Collection[int]) -> Mapping[int, IdSet]:
    query = select(columns.c.relation_id, columns.c.id)
    by_table = grouped_pairs(db.execute(query.where(among(columns.c.relation_id, table_ids))).all())
    return {id_: IdSet.of(by_table.get(id_, ())) for id_ in table_ids}


def _read_broken(db: Connection, _: Collection[None]) -> Mapping[None, IdSet]:
    is_broken = relations.c.readability == Readability.BROKEN
    return {None: IdSet.of(db.scalars(select(relations.c.id).where(is_broken, IS_LISTED)))}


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
# Each table's columns, by its id.
COLUMNS = CachedQuery(
    Revision.SNAPSHOT, _read_columns, lambda columns: 600 + COLUMN_BYTES * len(columns.stored)
)
# The column ids of each table, by its id.
COLUMN_IDS = CachedQuery(Revision.SNAPSHOT, _read_column_ids, lambda ids: 400 + ids.size_bytes)
# The tables that could not be opened when they were last described.
BROKEN_TABLES = CachedQuery(Revision.SNAPSHOT, _read_broken, lambda ids: 400 + ids.size_bytes)
