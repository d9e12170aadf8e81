"""The catalog tree as one caller sees it: the snapshot, narrowed to what the engine lists."""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.visibility import VisibilityResolver
from lakegraph.access.visibility_cache import Visibility
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Column, Dataset, ExternalDataset, Schema, Table
from lakegraph.model.errors import Outcome, split_errors, unwrap
from lakegraph.model.idset import IdSet
from lakegraph.store.snapshot import read_columns
from lakegraph.store.store import Store
from lakegraph.store.tree_queries import (
    COLUMN_IDS,
    COLUMNS,
    CONTAINERS,
    TABLES_NAMED,
    Containers,
    listings_shelf,
)
from lakegraph.topology.router import Router

_NONE = IdSet.of(())


class ExternalColumnReader(Protocol):
    """Decides on the columns of external datasets. See `ExternalColumns`."""

    async def listed(
        self, caller: Caller, datasets: Collection[ExternalDataset]
    ) -> Mapping[ExternalDataset, Outcome[list[Column]]]: ...

    async def withheld(
        self, caller: Caller, datasets: Collection[ExternalDataset]
    ) -> Mapping[ExternalDataset, Outcome[set[str]]]: ...


class Tree:
    """`max_age` asks the engine again about anything last asked longer ago than that."""

    # `Access` sets it afterwards, since it asks this tree about the tables behind those columns.
    external: ExternalColumnReader

    def __init__(
        self,
        store: Store,
        router: Router,
        visibility_resolver: VisibilityResolver,
        reserved: ReservedSchemas,
    ) -> None:
        self._store = store
        self._router = router
        self._visibility = visibility_resolver
        self._reserved = reserved
        self._listings = listings_shelf(store)

    async def catalogs(self, caller: Caller) -> list[Catalog]:
        """All of them, in name order. One engine that fails, fails the list."""
        by_engine = await self.catalogs_by_engine(caller)
        catalogs = [catalog for listed in by_engine.values() for catalog in unwrap(listed)]
        return sorted(catalogs, key=lambda catalog: catalog.name)

    async def catalogs_by_engine(
        self, caller: Caller, named: Collection[str] = (), max_age: float = math.inf
    ) -> dict[str, Outcome[list[Catalog]]]:
        seen, failed = split_errors(await self.catalog_ids(caller, named, max_age))
        known = (await self._containers()).catalogs
        visible = {name: [c for c in known if c.row_id in each.ids] for name, each in seen.items()}
        return {**visible, **failed}

    async def catalog_ids(
        self, caller: Caller, named: Collection[str] = (), max_age: float = math.inf
    ) -> dict[str, Outcome[Visibility]]:
        """By engine. With `named`, leaves out those that cannot hold one of those catalogs."""
        known = (await self._containers()).catalogs
        homes = {c.name: e.name for c in known if (e := self._router.serving(caller.workspace, c))}
        if named and all(name in homes for name in named):
            revisions = {homes[name]: 0 for name in named}
        else:
            granted = (e for e in self._router.discovering if e.is_granted_to(caller.workspace))
            revisions = dict.fromkeys([*(each.name for each in granted), *homes.values()], 0)
        for catalog in known:
            if (home := homes.get(catalog.name, "")) in revisions:
                revisions[home] = max(revisions[home], catalog.revision)
        return await self._visibility.catalogs(caller, revisions, max_age)

    async def schemas(
        self, caller: Caller, catalogs: Collection[Catalog], max_age: float = math.inf
    ) -> dict[Catalog, Outcome[list[Schema]]]:
        """In name order. System schemas are among them, and internal ones never."""
        seen, failed = split_errors(await self._visibility.schemas(caller, catalogs, max_age))
        by_catalog = (await self._containers()).by_catalog
        visible = {
            catalog: self._narrowed(by_catalog.get(catalog.row_id, ()), visibility.ids)
            for catalog, visibility in seen.items()
        }
        return {**visible, **failed}

    async def schemas_named(
        self, caller: Caller, steps: Collection[tuple[Catalog, str]], max_age: float
    ) -> dict[tuple[Catalog, str], Outcome[list[Schema]]]:
        """In any case. A name that is not found fails if new schemas could not be stored."""
        seen, failed = split_errors(
            await self._visibility.schemas(caller, {c for c, _ in steps}, max_age)
        )
        by_name = (await self._containers()).by_name
        return {
            (catalog, name): failed.get(catalog)
            or self._narrowed(by_name.get((catalog.row_id, name.lower()), ()), seen[catalog].ids)
            or seen[catalog].fault
            or []
            for catalog, name in steps
        }

    async def listed(self, caller: Caller, urns: Collection[str]) -> dict[str, Table | None]:
        """The tables of these URNs, or None where hidden or reserved. It is quick, and leaves out
        the URNs that the snapshot lacks or that an engine fails on.
        """
        stored = await self._store.cached(self._listings, urns)
        ids = await self._ids_in(caller, {t.schema for some in stored.values() for t in some})
        found: dict[str, Table | None] = {}
        for urn, tables in stored.items():
            for table in tables:
                if table.row_id in ids.get(table.schema, _NONE):
                    found[urn] = table
                    break
            else:
                if tables and all(table.schema in ids for table in tables):
                    found[urn] = None
        return found

    async def table_ids(
        self, caller: Caller, schemas: Collection[Schema], max_age: float = math.inf
    ) -> dict[Schema, Outcome[IdSet]]:
        seen, failed = split_errors(await self._visibility.tables(caller, schemas, max_age))
        return {**{schema: visibility.ids for schema, visibility in seen.items()}, **failed}

    async def tables_named(
        self, caller: Caller, steps: Collection[tuple[Schema, str]], max_age: float
    ) -> dict[tuple[Schema, str], Outcome[list[Table]]]:
        """Find tables as `schemas_named` finds schemas."""
        seen, failed = split_errors(
            await self._visibility.tables(caller, {s for s, _ in steps}, max_age)
        )
        names = [(schema, name.lower()) for schema, name in steps if schema in seen]
        alike = await self._store.cached(TABLES_NAMED, names)
        return {
            (schema, name): failed.get(schema)
            or [table for table in alike[schema, name.lower()] if table.row_id in seen[schema].ids]
            or seen[schema].fault
            or []
            for schema, name in steps
        }

    async def shows_all_columns(
        self, caller: Caller, tables: Collection[Table]
    ) -> dict[Table, Outcome[bool]]:
        """Tell whether each table is free of hidden columns. This is never to be shown."""
        seen, failed = split_errors(await self._visibility.columns(caller, tables))
        stored = await self._store.cached(COLUMN_IDS, [table.row_id for table in seen])
        return {
            **{t: each.fault or each.ids is stored[t.row_id] for t, each in seen.items()},
            **failed,
        }

    async def columns(
        self, caller: Caller, datasets: Collection[Dataset], max_age: float = math.inf
    ) -> dict[Dataset, Outcome[list[Column]]]:
        found: dict[Dataset, Outcome[list[Column]]] = {dataset: [] for dataset in datasets}
        if tables := [d for d in datasets if isinstance(d, Table) and not d.is_foreign]:
            seen, failed = split_errors(await self._visibility.columns(caller, tables, max_age))
            stored = await self._store.cached(COLUMNS, [(t, each.ids) for t, each in seen.items()])
            found.update(failed.items())
            found.update((t, each.fault or stored[t, each.ids]) for t, each in seen.items())
        if external := [d for d in datasets if isinstance(d, ExternalDataset)]:
            found.update((await self.external.listed(caller, external)).items())
        return found

    async def columns_of(
        self, caller: Caller, dataset: Dataset, max_age: float = math.inf
    ) -> list[Column]:
        """Raises what `columns` would answer in their place."""
        return unwrap((await self.columns(caller, [dataset], max_age))[dataset])

    async def hidden_column_names(self, caller: Caller, tables: Collection[Table]) -> set[str]:
        """For deciding what else to withhold. Never to be shown."""
        seen = {
            table: unwrap(each)
            for table, each in (await self._visibility.columns(caller, tables)).items()
        }
        stored = await self._store.read(read_columns, [table.row_id for table in seen])
        return {
            column.field.name
            for table, visibility in seen.items()
            for column in stored[table.row_id]
            if column.id not in visibility.ids
        }

    async def _containers(self) -> Containers:
        return (await self._store.cached(CONTAINERS, [None]))[None]

    def _narrowed(self, schemas: Iterable[Schema], ids: IdSet) -> list[Schema]:
        is_internal = self._reserved.is_internal
        return [s for s in schemas if s.row_id in ids and not is_internal(s.catalog.name, s.name)]

    async def _ids_in(self, caller: Caller, schemas: Collection[Schema]) -> dict[Schema, IdSet]:
        """The tables that the caller sees in each, from the top down. Failures are left out."""
        if not schemas:
            return {}
        by_catalog = grouped(schemas, lambda schema: schema.catalog)
        listed, failed = split_errors(
            await self.catalogs_by_engine(caller, {c.name for c in by_catalog})
        )
        catalog_ids = {catalog.row_id for some in listed.values() for catalog in some}
        seen, unanswered = split_errors(
            await self._visibility.schemas(
                caller, [c for c in by_catalog if c.row_id in catalog_ids]
            )
        )
        visible = [s for c, each in seen.items() for s in self._narrowed(by_catalog[c], each.ids)]
        ids, unlisted = split_errors(
            await self.table_ids(caller, [s for s in visible if not s.is_system])
        )
        unknown = {
            catalog
            for catalog in by_catalog
            if (binding := catalog.binding_for(caller.workspace)) and binding.engine in failed
        }
        return {
            schema: ids.get(schema, _NONE)
            for catalog, some in by_catalog.items()
            if catalog not in unknown and catalog not in unanswered
            for schema in some
            if schema not in unlisted
        }
