"""Records the renames and rebuilds that new descriptions of tables show."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import exists, select

from lakegraph.connectors.engine import TableInfo
from lakegraph.identity.column_renames import (
    ColumnRename,
    confirm_column_renames,
    write_column_renames,
)
from lakegraph.identity.entity_resolver import ChangedNames, EntityResolver
from lakegraph.identity.renames import Rename
from lakegraph.model.annotations import Attribute
from lakegraph.model.batches import grouped
from lakegraph.model.caller import DEFAULT_WORKSPACE
from lakegraph.model.entities import Catalog, EntityKind, Field
from lakegraph.model.lineage import SNAPSHOT_SOURCE
from lakegraph.snapshot.column_changes import are_alike, likely_renamed, renamed_by_id
from lakegraph.store.column_renames import Path
from lakegraph.store.column_types import among
from lakegraph.store.likely_renames import PossibleRename
from lakegraph.store.names import NameKind
from lakegraph.store.snapshot import IS_LISTED, RECREATION_TIME, read_columns
from lakegraph.store.tables import (
    annotations,
    entities,
    entity_names,
    known_urns,
    likely_renames,
    names,
    relations,
    renames,
    schemas,
)
from lakegraph.store.transaction import Transaction, Values

# More new tables than this, in a catalog that was never synced, are its first listing.
FIRST_LISTING = 20

_R, _E, _N = relations.c, entities.c, entity_names.c
_HAS_ANNOTATIONS = exists().where(
    _E.urn == _R.urn, _N.entity_id == _E.id, annotations.c.name_id == _N.name_id
)


class Redescribed(NamedTuple):
    """A readable table, as the service identity now describes it in its home catalog."""

    catalog: Catalog
    info: TableInfo
    # Its row as it is to be, and as it was, if it had one.
    values: Values
    stored: Any

    @property
    def urn(self) -> str:
        return str(self.values["urn"])

    @property
    def is_new_name(self) -> bool:
        return self.stored is None or self.stored.removed_at is not None

    @property
    def is_other_object(self) -> bool:
        """Whether its id shows that it is not the table that had this name before."""
        before, after = self.stored and self.stored.object_id, self.values["object_id"]
        return bool(before and after) and before != after


class RenameFinder:
    """Compares tables with the snapshot. Make it before they are saved, and call `record` after."""

    def __init__(
        self,
        tx: Transaction,
        entity_resolver: EntityResolver,
        tables: Sequence[Redescribed],
        *,
        is_synced: bool,
    ) -> None:
        self._tx = tx
        self._entity_resolver = entity_resolver
        self._tables = tables
        arrived = [table for table in tables if table.is_new_name or table.is_other_object]
        # Copies of a Delta table's folder share its id, which then proves nothing.
        uses = Counter(table.values["object_id"] for table in arrived)
        unique = [table for table in arrived if uses[table.values["object_id"]] == 1]
        self._same_id = {
            urn: [max(rows, key=lambda row: row.removed_at or tx.now)]
            for urn, rows in self._read_others(unique, "object_id").items()
            if rows and sum(not row.removed_at for row in rows) <= 1
        }
        may_be_renamed = arrived if is_synced or len(arrived) <= FIRST_LISTING else []
        self._same_types = self._read_others(may_be_renamed, "types_digest", _HAS_ANNOTATIONS)
        rows = chain(
            *self._same_id.values(), *self._same_types.values(), (t.stored for t in tables)
        )
        stored = read_columns(tx.db, ids) if (ids := {row.id for row in rows if row}) else {}
        self._columns = {id_: [each.field for each in its] for id_, its in stored.items()}

    def record(self) -> None:
        self._settle([table.urn for table in self._tables if table.stored and table.is_new_name])
        self._write_likely([each for table in self._tables for each in self._compare(table)])
        self._mark_for_review([t.urn for t in self._tables if t.stored and self._is_rebuilt(t)])
        if self._tables:
            confirm_column_renames(self._tx)

    def _read_others(
        self, tables: Sequence[Redescribed], column: str, *where: Any
    ) -> Mapping[str, Sequence[Any]]:
        """Read, by each table's URN, the others of its catalog that have its value in a column."""
        if not (wanted := {table.values[column] for table in tables} - {None}):
            return {}
        is_recent = IS_LISTED | (_R.removed_at > self._tx.now - RECREATION_TIME)
        query = select(relations, schemas.c.catalog_id).join(schemas)
        rows = self._tx.db.execute(query.where(among(_R[column], wanted), is_recent, *where))
        found = grouped(rows, lambda row: (row.catalog_id, row._mapping[column]))
        alike = {t.urn: found.get((t.catalog.row_id, t.values[column]), ()) for t in tables}
        return {urn: [row for row in its if row.urn != urn] for urn, its in alike.items()}

    def _compare(self, table: Redescribed) -> list[PossibleRename]:
        """Write the renames that ids prove, and return those that are only likely."""

        def is_alike(row: Any) -> bool:
            return are_alike(self._columns[row.id], table.info.columns)

        # A restored database hands out its ids anew, so a known table needs more than the id.
        origins = [r for r in self._same_id.get(table.urn, ()) if table.is_new_name or is_alike(r)]
        for row in origins:
            self._write_table_rename(row.urn, table.urn)
        lookalikes = [
            row
            for row in self._same_types.get(table.urn, ())
            if not (row.object_id and table.info.ids) and is_alike(row)
        ]
        return [PossibleRename(row.urn, table.urn) for row in lookalikes] + [
            PossibleRename(row.urn, table.urn, *paths)
            for row in filter(None, (*origins, *lookalikes, table.stored))
            for paths in self._compare_columns(table, row)
        ]

    def _compare_columns(self, table: Redescribed, row: Any) -> list[tuple[Path, Path]]:
        ids = table.info.ids
        if not (ids and ids.columns and row.column_ids and row.object_id == ids.table):
            return list(likely_renamed(self._columns[row.id], table.info.columns))
        if renamed := renamed_by_id(row.column_ids, ids.columns):
            for name_id in self._names_of(table.urn).values():
                facts = [ColumnRename(name_id, *pair, self._tx.now) for pair in renamed]
                write_column_renames(self._tx, SNAPSHOT_SOURCE, facts, is_confirmed=True)
        return []

    def _is_rebuilt(self, table: Redescribed) -> bool:
        """Tell whether it came back with other columns. With no id, losing most of them tells."""
        before, after = self._columns[table.stored.id], table.info.columns
        if table.is_other_object or (table.is_new_name and not table.stored.object_id):
            return bool(before) and _signature(before) != _signature(after)
        return not (table.info.ids and table.info.ids.columns) and not are_alike(before, after)

    def _write_table_rename(self, old_urn: str, new_urn: str) -> None:
        new_ids = self._names_of(new_urn)
        for workspace, old_id in self._names_of(old_urn).items():
            rename = Rename(old_id, new_ids[workspace], SNAPSHOT_SOURCE, self._tx.now)
            self._entity_resolver.rename(self._tx, workspace, rename)

    def _names_of(self, urn: str) -> dict[str, int]:
        """Return the name of a table in each workspace, since what engines show holds for all."""
        workspaces = {DEFAULT_WORKSPACE, *self._tx.db.scalars(select(_E.workspace).distinct())}
        name_of = self._entity_resolver.name_of
        return {each: name_of(self._tx, each, EntityKind.DATASET, urn) for each in workspaces}

    def _write_likely(self, found: Sequence[PossibleRename]) -> None:
        if not found:
            return
        db, urns = self._tx.db, {each.urn for each in found}
        earlier = db.execute(select(likely_renames).where(among(likely_renames.c.new_urn, urns)))
        # What may have become something that has gone in its turn may have become the next one.
        onward = [
            each._replace(urn=row.urn, old_path=row.old_path)
            for row in earlier
            for each in found
            if (row.new_urn, tuple(row.new_path)) == (each.urn, each.old_path)
        ]
        known = set(db.scalars(select(_E.urn).where(among(_E.urn, urns))))
        wanted = [*(each for each in found if each.urn in known), *onward]
        self._tx.insert(
            likely_renames, [it._asdict() | {"found_at": self._tx.now} for it in wanted]
        )

    def _mark_for_review(self, urns: Sequence[str]) -> None:
        a = annotations.c
        query = select(a.id, a.value).where(among(_E.urn, urns), _N.entity_id == _E.id)
        query = query.where(a.name_id == _N.name_id, a.attribute == Attribute.CERTIFICATION)
        rows = self._tx.db.execute(query.where(a.column_path == "")) if urns else ()
        marked = {id_: {"value": value | {"needs_review": True}} for id_, value in rows if value}
        self._tx.update(annotations, marked)

    def _settle(self, urns: Sequence[str]) -> None:
        """Leave users' edits with the renamed table, if its old name is used again much later."""
        query = select(names.c.id, names.c.kind, _E.urn, _E.workspace)
        query = query.where(among(_N.own_urn, urns), _N.renamed_at < self._tx.now - RECREATION_TIME)
        query = query.where(names.c.id == _N.name_id, _E.id == _N.entity_id)
        rows = self._tx.db.execute(query).all() if urns else []
        for workspace, former in grouped(rows, lambda row: row.workspace).items():
            edited = {row.id: {"name": row.urn} for row in former if row.kind == NameKind.URN}
            ids = {row.id for row in former}
            self._tx.update(names, edited)
            self._tx.delete_where(known_urns, among(known_urns.c.name_id, edited))
            self._tx.delete_where(renames, among(renames.c.name_id, ids))
            self._entity_resolver.update(self._tx, workspace, ChangedNames(datasets=ids))


def forget_lookalikes(tx: Transaction, catalog: Catalog, began_at: datetime) -> None:
    """Forget the likely renames of tables that a whole sync, begun since, has still found."""
    c = likely_renames.c
    is_listed = exists().where(_R.urn == c.urn, IS_LISTED, _R.schema_id == schemas.c.id)
    is_listed = is_listed.where(schemas.c.catalog_id == catalog.row_id)
    tx.delete_where(likely_renames, (c.urn != c.new_urn) & (c.found_at < began_at) & is_listed)


def _signature(fields: Sequence[Field]) -> set[tuple[str, str | None]]:
    return {(field.name.lower(), field.data_type) for field in fields}
