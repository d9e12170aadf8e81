"""Writes tables and their columns into the snapshot, and logs what a sync finds changed."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from lakegraph.connectors.engine import TableInfo, UnreadableName
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.batches import grouped
from lakegraph.model.changes import ChangeAction
from lakegraph.model.entities import (
    SYSTEM_SCHEMAS,
    Catalog,
    Field,
    Readability,
    RelationType,
    Schema,
    TableFormat,
)
from lakegraph.model.paths import folded_path
from lakegraph.snapshot.column_changes import types_of
from lakegraph.snapshot.containers import is_newly_listed
from lakegraph.snapshot.renames import Redescribed, RenameFinder
from lakegraph.store.change_log import Entry, append
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import fields_to_json, listed_values, mark_changed
from lakegraph.store.tables import catalogs, columns, dropped_columns, relations, schemas
from lakegraph.store.transaction import Transaction, Values

# What a table can be recognized by under another name.
_IDENTIFIERS = ("object_id", "column_ids", "types_digest")


class DescribedTable(NamedTuple):
    """A table as it is to be stored. Its `home` is the gateway's name for a catalog."""

    schema: Schema
    info: TableInfo
    digest: str
    version: str | None

    @classmethod
    def of(cls, schema: Schema, info: TableInfo, version: str | None) -> "DescribedTable":
        digest = hashlib.blake2b(repr(info).encode(), digest_size=16).hexdigest()
        return cls(schema, info, digest, version)

    @property
    def key(self) -> str:
        return folded_path([self.schema.name, self.info.name])

    def is_stored_as(self, row: Any, *, by_service: bool) -> bool:
        """Check whether saving the table would change nothing in its row but the version."""
        if isinstance(self.info.name, UnreadableName) and (row is None or row.removed_at):
            return True
        is_same = row is not None and row.digest == self.digest
        return is_same and not is_newly_listed(row, by_service=by_service)

    def is_new_version_of(self, row: Any, *, by_service: bool) -> bool:
        return by_service and row is not None and row.version != self.version


def read_stored_states(
    db: Connection, wanted: Mapping[Schema, Collection[str] | None]
) -> dict[int, dict[str, Any]]:
    """Read what tells whether these tables have changed, by their schema's id and their name."""
    r = relations.c
    found: dict[int, dict[str, Any]] = {schema.row_id: {} for schema in wanted}
    query = select(r.schema_id, r.name, r.digest, r.version, r.readability)
    query = query.add_columns(r.removed_at, r.seen_by_service)
    if None in wanted.values():
        query = query.where(among(r.schema_id, found))
    else:
        keys = {folded_path([s.name, name]) for s, names in wanted.items() for name in names or ()}
        query = query.where(among(r.table_key, keys))
    for row in db.execute(query):
        found.get(row[0], {})[row[1]] = row
    return found


def save_tables(
    tx: Transaction,
    entity_resolver: EntityResolver,
    described: Sequence[DescribedTable],
    *,
    by_service: bool,
) -> None:
    """Save described tables, writing only what changed.

    A caller may see only part of a table, so a caller's description only adds to the service's.
    """
    named = select(relations).where(among(relations.c.table_key, {t.key for t in described}))
    stored = {(row.schema_id, row.name): row for row in tx.db.execute(named)}
    new: list[tuple[Values, TableInfo]] = []
    changed: dict[int, Values] = {}
    infos: dict[int, TableInfo] = {}
    # Rows that appeared, came back or now stand for another dataset.
    moved: list[Values] = []
    compared: list[Redescribed] = []
    change_log = SyncChangeLog(tx, {t.schema.catalog for t in described} if by_service else ())
    for table in described:
        schema, info, digest, version = table
        row: Any = stored.get((schema.row_id, info.name))
        if table.is_stored_as(row, by_service=by_service):
            if table.is_new_version_of(row, by_service=by_service):
                changed[row.id] = {"version": version}
            continue
        values = {**_values(schema, info, row), "digest": digest}
        if row and row.seen_by_service and row.removed_at is None and not by_service:
            values = {name: row._mapping[name] for name in values} | {"digest": None}
        values["version"] = version if by_service else None
        values |= listed_values(tx, row, by_service=by_service)
        is_readable = by_service and info.readability is Readability.READABLE
        if is_readable and is_home_listing(schema.catalog, schema.name, values):
            values |= dict(zip(_IDENTIFIERS, _identifiers(info), strict=True))
            compared.append(Redescribed(schema.catalog, info, values, row))
        else:
            values |= {name: row and row._mapping[name] for name in _IDENTIFIERS}
        change_log.add_table(schema, values, row)
        if row is None:
            new.append((values, info))
        else:
            changed[row.id], infos[row.id] = values, info
        if row is None or row.removed_at or (row.urn, row.home) != (values["urn"], values["home"]):
            moved.append(values)
    renames = RenameFinder(tx, entity_resolver, compared, is_synced=bool(change_log.synced))
    new_ids = tx.insert_for_ids(relations, [values for values, _ in new])
    infos.update(zip(new_ids, (info for _, info in new), strict=True))
    tx.update(relations, changed)
    with change_log.logging_changes():
        _save_columns(tx, infos, by_service=by_service)
    renames.record()
    if moved:
        mark_changed(tx, schemas, among(schemas.c.id, {values["schema_id"] for values in moved}))
        entity_resolver.follow_snapshot(tx, {values["table_key"] for values in moved})


def _values(schema: Schema, info: TableInfo, row: Any) -> dict[str, Any]:
    known = row._mapping if row else {}
    home = info.home
    relation_type = info.relation_type or known.get("relation_type")
    table_format, readability = info.table_format, info.readability
    is_present = row and row.removed_at is None
    if is_present and readability is Readability.BROKEN and home in (None, row.home):
        # A fault says nothing new about what the table is.
        home, table_format = row.home, row.table_format
        if row.readability == Readability.FOREIGN and not info.home:
            readability = Readability.FOREIGN
    if row and info.relation_type is None and home == row.home:
        # An engine that cannot tell a table from a view names no format either.
        table_format = table_format or row.table_format
    is_view = relation_type in (RelationType.VIEW, RelationType.MATERIALIZED_VIEW)
    is_foreign = readability is Readability.FOREIGN
    named_in = schema.catalog.name if is_foreign or home is None else home
    comment = known.get("comment") if info.comment is None else info.comment
    definition = info.view_definition or known.get("view_definition")
    is_unknown = info.keys is None or readability is Readability.BROKEN
    keys = known.get("declared_keys") if is_unknown else info.keys and info.keys.to_json()
    return {
        "schema_id": schema.row_id,
        "name": info.name,
        "folded_name": info.name.lower(),
        "table_key": folded_path([schema.name, info.name]),
        "urn": schema.catalog.scheme.table(named_in, schema.name, info.name),
        "home": home,
        "relation_type": relation_type,
        "table_format": None if is_view else table_format or TableFormat.UNKNOWN,
        "readability": readability,
        "comment": None if is_foreign else comment or None,
        "view_definition": definition if is_view else None,
        "declared_keys": None if is_foreign or is_view else keys,
    }


def _identifiers(info: TableInfo) -> tuple[object, ...]:
    types = hashlib.blake2b(repr(types_of(info.columns)).encode(), digest_size=8).hexdigest()
    return (*(info.ids or (None, None)), types if info.columns else None)


def _save_columns(tx: Transaction, tables: Mapping[int, TableInfo], *, by_service: bool) -> None:
    # A broken table keeps the columns that it had.
    described = {id_: t for id_, t in tables.items() if t.readability is not Readability.BROKEN}
    if not described:
        return
    rows = tx.db.execute(select(columns).where(among(columns.c.relation_id, described))).all()
    stored = grouped(rows, lambda row: row.relation_id)
    replaced, wanted = [], []
    for id_, info in described.items():
        known = {row.name: row for row in stored.get(id_, ())}
        fields = {field.name: field for field in info.columns}
        for old in known.values():
            if old.name in fields or (by_service and old.seen_by_service):
                replaced.append(old)
        for position, field in enumerate(fields.values(), 1):
            row = known.get(field.name)
            if row and row.seen_by_service and not by_service:
                wanted.append(_column(id_, field, row.position, seen_by_service=True))
            else:
                wanted.append(_column(id_, field, position, seen_by_service=by_service))
    tx.reconcile(columns, ["relation_id", "name"], replaced, wanted)


def _column(table_id: int, field: Field, position: int, *, seen_by_service: bool) -> Values:
    return {
        "relation_id": table_id,
        "name": field.name,
        "position": position,
        "data_type": field.data_type,
        "is_nullable": field.is_nullable,
        "comment": field.comment or None,
        "members": fields_to_json(field.members) or None,
        "seen_by_service": seen_by_service,
    }


def is_home_listing(catalog: Catalog, schema: str, table: Values) -> bool:
    """Check whether this catalog is the table's home, which alone logs its changes."""
    is_home = table["home"] in (None, catalog.name) and table["readability"] != Readability.FOREIGN
    return is_home and schema.lower() not in SYSTEM_SCHEMAS


class SyncChangeLog:
    """Logs the tables and columns that a sync finds changed in a catalog that was synced before.

    A dropped column also leaves a tombstone, from the first description on.
    """

    def __init__(self, tx: Transaction, described: Collection[Catalog]) -> None:
        self._tx = tx
        synced = select(catalogs.c.id).where(catalogs.c.synced_at.is_not(None))
        ids = {catalog.row_id for catalog in described}
        self.synced = ids.intersection(tx.db.scalars(synced)) if ids else ids
        self._entries: list[Entry] = []
        # The URNs of the tables stored before, by id, and the ids whose column changes are logged.
        self._stored: dict[int, str] = {}
        self._logged: set[int] = set()

    def add_table(self, schema: Schema, values: Values, stored: Any) -> None:
        catalog, urn = schema.catalog, values["urn"]
        if stored is not None:
            self._stored[stored.id] = urn
        if catalog.row_id not in self.synced:
            return
        was_there = stored is not None and stored.seen_by_service and not stored.removed_at
        was_home = was_there and is_home_listing(catalog, schema.name, stored._mapping)
        match was_home, is_home_listing(catalog, schema.name, values):
            case True, True:
                self._logged.add(stored.id)
            case True, False:
                self._entries.append(Entry(stored.urn, ChangeAction.REMOVED))
            case False, True:
                self._entries.append(Entry(urn, ChangeAction.CREATED))

    @contextmanager
    def logging_changes(self) -> Iterator[None]:
        """Log the table changes, and the columns that the block adds, drops or retypes."""
        before = self._columns()
        yield
        dropped = []
        for table_id, now in self._columns().items():
            urn, kept = self._stored[table_id], {column["id"] for column in now}
            dropped += [_tombstone(urn, it) for it in before[table_id] if it["id"] not in kept]
            gone = [column for column in before[table_id] if column not in now]
            new = [column for column in now if column not in before[table_id]]
            if (gone or new) and table_id in self._logged:
                self._entries.append(Entry(urn, ChangeAction.COLUMNS_CHANGED, gone, new))
        self._tx.insert(dropped_columns, dropped)
        append(self._tx, self._entries)

    def _columns(self) -> dict[int, list[Values]]:
        found: dict[int, list[Values]] = {id_: [] for id_ in self._stored}
        c = columns.c
        query = select(c.relation_id, c.id, c.name, c.data_type).order_by(c.position)
        query = query.where(among(c.relation_id, found), c.seen_by_service)
        for table_id, id_, name, data_type in self._tx.db.execute(query) if found else ():
            found[table_id].append({"id": id_, "name": name, "dataType": data_type})
        return found


def _tombstone(urn: str, column: Values) -> Values:
    details = {"name": column["name"], "data_type": column["dataType"]}
    return {"urn": urn, "column_id": column["id"], **details}
