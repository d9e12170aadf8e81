"""Marks as removed what a complete, successful listing of a catalog lacks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import SYSTEM_SCHEMAS, Catalog, Schema
from lakegraph.snapshot.relations import is_home_listing
from lakegraph.snapshot.renames import forget_lookalikes
from lakegraph.store.change_log import Entry, append
from lakegraph.store.column_types import among
from lakegraph.store.quality import retire_dropped
from lakegraph.store.snapshot import mark_changed, mark_removed
from lakegraph.store.tables import catalogs, relations, schemas
from lakegraph.store.transaction import Transaction
from lakegraph.store.visibility_history import forget_revoked

LARGE_CATALOG_TABLES = 50
SUSPICIOUS_SHARE = 0.2
_IS_SYNCED = relations.c.seen_by_service & relations.c.removed_at.is_(None)


@dataclass
class CatalogListing:
    """What one sync saw of a catalog. A schema whose listing failed has no entry in `tables`."""

    # The snapshot revision when the sync began. A row added since is newer than the listing.
    revision: int
    began_at: datetime
    is_listed: bool = True
    schemas: Collection[str] = ()
    tables: dict[str, Collection[str]] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        return self.tables.keys() >= set(self.schemas)

    def lacks(self, schema: str, table: str) -> bool:
        return schema not in self.schemas or table not in self.tables.get(schema, (table,))


class Unlisted(NamedTuple):
    """The tables that a listing lacks. They are found before the write, which is then short."""

    ids: Collection[int]
    # How many the catalog has in all, outside its system schemas.
    table_count: int


def read_unlisted(db: Connection, catalog: Catalog, listing: CatalogListing) -> Unlisted:
    query = select(relations.c.id, schemas.c.name, relations.c.name).join(schemas)
    tables = db.execute(query.where(schemas.c.catalog_id == catalog.row_id, _IS_SYNCED)).all()
    ids = [id_ for id_, schema, name in tables if listing.lacks(schema, name)]
    return Unlisted(ids, sum(schema not in SYSTEM_SCHEMAS for _, schema, _ in tables))


def remove_unlisted(
    tx: Transaction,
    entity_resolver: EntityResolver,
    catalog: Catalog,
    listing: CatalogListing,
    unlisted: Unlisted,
    *,
    accept: bool,
) -> tuple[int, bool]:
    """Remove the tables and schemas that the listing lacks.

    Returns how many tables are gone, and whether their removal was held back. Trino can answer a
    fault with an empty success, so a large removal waits until it is accepted.
    """
    in_catalog = schemas.c.catalog_id == catalog.row_id
    gone = _read_synced(tx.db, among(relations.c.id, unlisted.ids), listing.revision)
    before, lost = unlisted.table_count, sum(t.schema not in SYSTEM_SCHEMAS for t in gone)
    is_large_share = before >= LARGE_CATALOG_TABLES and lost > before * SUSPICIOUS_SHARE
    if lost and (lost == before or is_large_share) and not accept:
        return lost, True

    s = schemas.c
    listed = select(schemas).where(in_catalog, s.seen_by_service, s.removed_at.is_(None))
    older = (row for row in tx.db.execute(listed) if row.revision <= listing.revision)
    gone_schemas = [row.id for row in older if row.name not in listing.schemas]
    if not listing.is_listed:
        mark_removed(tx, catalogs, catalogs.c.id == catalog.row_id)
    if gone_schemas:
        mark_removed(tx, schemas, among(schemas.c.id, gone_schemas))
        mark_changed(tx, catalogs, catalogs.c.id == catalog.row_id)
    _remove(tx, entity_resolver, catalog, gone)
    if listing.is_complete:
        forget_revoked(tx, catalog.row_id, listing.began_at)
        forget_lookalikes(tx, catalog, listing.began_at)
    tx.update(catalogs, {catalog.row_id: {"synced_at": tx.now}})
    return lost, False


def remove_tables(
    tx: Transaction,
    entity_resolver: EntityResolver,
    schema: Schema,
    names: Collection[str],
    revision: int,
) -> None:
    """Remove tables that their engine no longer had at that revision of the snapshot."""
    named = (relations.c.schema_id == schema.row_id) & among(relations.c.name, names)
    _remove(tx, entity_resolver, schema.catalog, _read_synced(tx.db, named, revision))


def _read_synced(db: Connection, where: ColumnElement[bool], revision: int) -> Sequence[Any]:
    """Read the tables that the service identity has listed, and not since that revision."""
    r = relations.c
    query = select(r.id, r.schema_id, r.name, r.urn, r.table_key, r.revision, r.home, r.readability)
    query = query.add_columns(schemas.c.name.label("schema")).join(schemas)
    return db.execute(query.where(where, _IS_SYNCED, r.revision <= revision)).all()


def _remove(
    tx: Transaction, entity_resolver: EntityResolver, catalog: Catalog, gone: Sequence[Any]
) -> None:
    if not gone:
        return
    mark_removed(tx, relations, among(relations.c.id, [table.id for table in gone]))
    mark_changed(tx, schemas, among(schemas.c.id, {table.schema_id for table in gone}))
    logged = (t for t in gone if is_home_listing(catalog, t.schema, t._asdict()))
    append(tx, (Entry(table.urn, ChangeAction.REMOVED) for table in logged))
    # A table that was only renamed then belongs to its new URN, and keeps its results.
    entity_resolver.follow_snapshot(tx, {table.table_key for table in gone})
    retire_dropped(tx, {table.urn for table in gone})
