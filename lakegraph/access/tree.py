"""The catalog tree as one caller sees it: the snapshot, narrowed to what the engine lists."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import Connection

from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.visibility import Sight
from lakegraph.engines.registry import ConfiguredEngine
from lakegraph.identity.spelling import KEEPS_COLUMN_CASE
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Column, Dataset, ExternalDataset, Field, Schema, Table
from lakegraph.model.errors import Outcome, apart, unwrap
from lakegraph.model.idset import IdSet
from lakegraph.store.column_facts import read_named_columns
from lakegraph.store.names import Fact
from lakegraph.store.reported_columns import read_reported_columns
from lakegraph.store.snapshot import read_catalogs, read_columns, read_schemas
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision, current_revision


class Tree:
    """`max_age` asks the engine again about anything last asked longer ago than that."""

    def __init__(
        self,
        store: Store,
        engines: Mapping[str, ConfiguredEngine],
        sight: Sight,
        reserved: ReservedSchemas,
    ) -> None:
        self._store = store
        self._engines = engines
        self._sight = sight
        self._reserved = reserved

    async def catalogs(self, caller: Caller) -> list[Catalog]:
        """All of them, in name order. One engine that fails, fails the list."""
        by_engine = await self.catalogs_by_engine(caller)
        catalogs = [catalog for listed in by_engine.values() for catalog in unwrap(listed)]
        return sorted(catalogs, key=lambda catalog: catalog.name)

    async def catalogs_by_engine(
        self, caller: Caller, named: Collection[str] = (), max_age: float = math.inf
    ) -> dict[str, Outcome[list[Catalog]]]:
        """With `named`, leaves out the engines that cannot hold one of those catalogs."""
        known, revision = await self._store.read(_catalogs_and_revision)
        engines = {e.name: 0 for e in self._engines.values() if e.is_granted_to(caller.workspace)}
        homes = {catalog.name: catalog.engine for catalog in known}
        if named and all(homes.get(name) in engines for name in named):
            engines = {homes[name]: 0 for name in named}
        for catalog in known:
            if catalog.engine in engines:
                engines[catalog.engine] = max(engines[catalog.engine], catalog.revision)
        seen, failed = apart(await self._sight.catalogs(caller, engines, max_age))
        if any(visibility.revision > revision for visibility in seen.values()):
            known = await self._store.read(read_catalogs)
        visible = {name: [c for c in known if c.row_id in each.ids] for name, each in seen.items()}
        return {**visible, **failed}

    async def schemas(
        self, caller: Caller, catalogs: Collection[Catalog], max_age: float = math.inf
    ) -> dict[Catalog, Outcome[list[Schema]]]:
        """In name order. System schemas are among them, and internal ones never."""
        seen, failed = apart(await self._sight.schemas(caller, catalogs, max_age))
        stored = await self._store.read(read_schemas, seen) if seen else []
        by_catalog = grouped(stored, lambda schema: schema.catalog.row_id)
        visible = {
            catalog: [
                schema
                for schema in by_catalog.get(catalog.row_id, ())
                if schema.row_id in visibility.ids
                and not self._reserved.is_internal(catalog.name, schema.name)
            ]
            for catalog, visibility in seen.items()
        }
        return {**visible, **failed}

    async def table_ids(
        self, caller: Caller, schemas: Collection[Schema], max_age: float = math.inf
    ) -> dict[Schema, Outcome[IdSet]]:
        seen, failed = apart(await self._sight.tables(caller, schemas, max_age))
        return {**{schema: visibility.ids for schema, visibility in seen.items()}, **failed}

    async def columns(
        self, caller: Caller, datasets: Collection[Dataset], max_age: float = math.inf
    ) -> dict[Dataset, Outcome[list[Column]]]:
        found: dict[Dataset, Outcome[list[Column]]] = {dataset: [] for dataset in datasets}
        if tables := [d for d in datasets if isinstance(d, Table) and not d.is_foreign]:
            seen, failed = apart(await self._sight.columns(caller, tables, max_age))
            stored = await self._store.read(read_columns, [table.row_id for table in seen])
            found.update(failed.items())
            for table, visibility in seen.items():
                visible = [c.field for c in stored[table.row_id] if c.id in visibility.ids]
                found[table] = visibility.fault or _positioned(table, visible)
        if external := [d for d in datasets if isinstance(d, ExternalDataset)]:
            found.update((await self._store.read(_external_columns, external)).items())
        return found

    async def hidden_column_names(self, caller: Caller, tables: Collection[Table]) -> set[str]:
        """For deciding what else to withhold. Never to be shown."""
        seen = {
            table: unwrap(each)
            for table, each in (await self._sight.columns(caller, tables)).items()
        }
        stored = await self._store.read(read_columns, [table.row_id for table in seen])
        return {
            column.field.name
            for table, visibility in seen.items()
            for column in stored[table.row_id]
            if column.id not in visibility.ids
        }


def _catalogs_and_revision(db: Connection) -> tuple[list[Catalog], int]:
    return read_catalogs(db), current_revision(db, Revision.SNAPSHOT)


def _external_columns(
    db: Connection, datasets: Sequence[ExternalDataset]
) -> dict[ExternalDataset, list[Column]]:
    """The latest full schema. With none: those that were documented, then those in lineage."""
    ids = {dataset.row_id for dataset in datasets}
    reported = read_reported_columns(db, ids)
    named: Mapping[int, Collection[tuple[str, ...]]] = {}
    if unknown := ids - reported.keys():
        reported |= read_reported_columns(db, unknown, Fact.SOME_COLUMNS)
        named = read_named_columns(db, unknown)
    found = {}
    for dataset in datasets:
        fields = reported.get(dataset.row_id, ())
        fold = str if dataset.platform in KEEPS_COLUMN_CASE else str.lower
        others = {fold(path[0]): path[0] for path in sorted(named.get(dataset.row_id, ()))}
        for field in fields:
            others.pop(fold(field.name), None)
        found[dataset] = _positioned(dataset, fields) + [
            Column.of(dataset, Field(name, None), None) for _, name in sorted(others.items())
        ]
    return found


def _positioned(dataset: Dataset, fields: Iterable[Field]) -> list[Column]:
    """Positions count visible columns only: a gap would give a hidden one away."""
    return [Column.of(dataset, field, position) for position, field in enumerate(fields, 1)]
