"""The catalog tree as one caller sees it: the snapshot, narrowed to what the engine lists."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from lakegraph.access.reserved import ReservedSchemas
from lakegraph.access.visibility import VisibilityResolver
from lakegraph.access.visibility_cache import Visibility
from lakegraph.model.batches import grouped
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Catalog, Column, Schema, Table
from lakegraph.model.errors import DependencyUnavailable, Outcome, split_errors, unwrap
from lakegraph.model.idset import IdSet
from lakegraph.store.store import Store
from lakegraph.store.tree_queries import (
    COLUMN_IDS,
    COLUMNS,
    CONTAINERS,
    SCHEMA_IDS,
    TABLE_IDS,
    TABLE_URNS,
    TABLES_NAMED,
    Containers,
    tables_by_urn_query,
)
from lakegraph.topology.router import Router

_NO_IDS = IdSet.of(())


@dataclass(eq=False)
class Tree:
    """Lists the catalogs, schemas, tables and columns that a caller sees.

    A listing that is older than a method's `max_age` is asked for again.
    """

    _store: Store
    _router: Router
    _visibility: VisibilityResolver
    _reserved: ReservedSchemas

    def __post_init__(self) -> None:
        self._tables_by_urn = tables_by_urn_query(self._store)
        self._store.preloaded |= {TABLE_IDS: SCHEMA_IDS, self._tables_by_urn: TABLE_URNS}

    async def catalogs(self, caller: Caller) -> list[Catalog]:
        """List all of the caller's catalogs in name order. It fails if any engine does."""
        by_engine = await self.catalogs_by_engine(caller)
        catalogs = [catalog for listed in by_engine.values() for catalog in unwrap(listed)]
        return sorted(catalogs, key=lambda catalog: catalog.name)

    async def catalogs_by_engine(
        self, caller: Caller, named: Collection[str] = (), max_age: float = math.inf
    ) -> dict[str, Outcome[list[Catalog]]]:
        seen, failed = split_errors(await self.catalog_ids(caller, named, max_age))
        known = (await self.containers()).catalogs
        visible = {name: [c for c in known if c.row_id in each.ids] for name, each in seen.items()}
        return {**visible, **failed}

    async def catalog_ids(
        self, caller: Caller, named: Collection[str] = (), max_age: float = math.inf
    ) -> dict[str, Outcome[Visibility]]:
        """List catalog ids by engine. With `named`, only engines that may have those are asked."""
        known = (await self.containers()).catalogs
        serving = self._router.serving
        engine_of = {c.name: e.name for c in known if (e := serving(caller.workspace, c))}
        if named and all(name in engine_of for name in named):
            revisions = {engine_of[name]: 0 for name in named}
        else:
            granted = (e for e in self._router.discovering if e.is_granted_to(caller.workspace))
            revisions = dict.fromkeys([*(each.name for each in granted), *engine_of.values()], 0)
        for catalog in known:
            if (engine := engine_of.get(catalog.name, "")) in revisions:
                revisions[engine] = max(revisions[engine], catalog.revision)
        return await self._visibility.catalogs(caller, revisions, max_age)

    async def schemas(
        self, caller: Caller, catalogs: Collection[Catalog], max_age: float = math.inf
    ) -> dict[Catalog, Outcome[list[Schema]]]:
        """List schemas in name order, with the system schemas and without the internal ones."""
        seen, failed = split_errors(await self._visibility.schemas(caller, catalogs, max_age))
        by_catalog = (await self.containers()).by_catalog
        visible = {
            catalog: self._visible_schemas(by_catalog.get(catalog.row_id, ()), visibility.ids)
            for catalog, visibility in seen.items()
        }
        return {**visible, **failed}

    async def schemas_named(
        self, caller: Caller, wanted: Collection[tuple[Catalog, str]], max_age: float
    ) -> dict[tuple[Catalog, str], Outcome[list[Schema]]]:
        """Find schemas by name, in any case. A miss is an error if new ones could not be stored."""
        catalogs = {catalog for catalog, _ in wanted}
        seen, failed = split_errors(await self._visibility.schemas(caller, catalogs, max_age))
        by_name = (await self.containers()).by_name

        def find(catalog: Catalog, name: str) -> Outcome[list[Schema]]:
            stored = by_name.get((catalog.row_id, name.lower()), ())
            return self._visible_schemas(stored, seen[catalog].ids) or seen[catalog].fault or []

        return {key: failed.get(key[0]) or find(*key) for key in wanted}

    async def tables_by_urn(self, caller: Caller, urns: Collection[str]) -> dict[str, Table | None]:
        """Find tables by URN, quickly. A hidden or reserved table is None.

        A URN that the snapshot lacks, or that an engine fails on, is left out.
        """
        stored = await self._store.cached(self._tables_by_urn, urns)
        schemas = {table.schema for group in stored.values() for table in group}
        ids = await self._visible_table_ids(caller, schemas)
        found: dict[str, Table | None] = {}
        for urn, tables in stored.items():
            for table in tables:
                if table.row_id in ids.get(table.schema, _NO_IDS):
                    found[urn] = table
                    break
            else:
                if tables and all(table.schema in ids for table in tables):
                    found[urn] = None
        return found

    async def listings(
        self, caller: Caller, urns: Collection[str]
    ) -> dict[str, Outcome[list[Table]]]:
        """Find each table in every catalog that lists it for the caller, its home first."""
        stored = await self._store.cached(self._tables_by_urn, urns)
        schemas = {table.schema for group in stored.values() for table in group}
        ids = await self._visible_table_ids(caller, schemas)
        failed = DependencyUnavailable("engine", "An engine did not list its tables.")
        return {
            urn: [table for table in tables if table.row_id in ids[table.schema]]
            if all(table.schema in ids for table in tables)
            else failed
            for urn, tables in stored.items()
        }

    async def table_ids(
        self, caller: Caller, schemas: Collection[Schema], max_age: float = math.inf
    ) -> dict[Schema, Outcome[IdSet]]:
        seen, failed = split_errors(await self._visibility.tables(caller, schemas, max_age))
        return {**{schema: visibility.ids for schema, visibility in seen.items()}, **failed}

    async def tables_named(
        self, caller: Caller, wanted: Collection[tuple[Schema, str]], max_age: float
    ) -> dict[tuple[Schema, str], Outcome[list[Table]]]:
        """Find tables as `schemas_named` finds schemas."""
        schemas = {schema for schema, _ in wanted}
        seen, failed = split_errors(await self._visibility.tables(caller, schemas, max_age))
        names = [(schema, name.lower()) for schema, name in wanted if schema in seen]
        stored = await self._store.cached(TABLES_NAMED, names)
        return {
            (schema, name): failed.get(schema)
            or [table for table in stored[schema, name.lower()] if table.row_id in seen[schema].ids]
            or seen[schema].fault
            or []
            for schema, name in wanted
        }

    async def shows_all_columns(
        self, caller: Caller, tables: Collection[Table]
    ) -> dict[Table, Outcome[bool]]:
        """Tell whether each table has no hidden column. Never show this to a caller."""
        seen, failed = split_errors(await self._visibility.columns(caller, tables))
        stored = await self._store.cached(COLUMN_IDS, [table.row_id for table in seen])
        shown = {t: each.fault or each.ids is stored[t.row_id] for t, each in seen.items()}
        return {**shown, **failed}

    async def columns(
        self, caller: Caller, tables: Collection[Table], max_age: float = math.inf
    ) -> dict[Table, Outcome[list[Column]]]:
        """List each table's columns in table order. A foreign table has none."""
        found: dict[Table, Outcome[list[Column]]] = {table: [] for table in tables}
        if readable := [table for table in tables if not table.is_foreign]:
            seen, failed = split_errors(await self._visibility.columns(caller, readable, max_age))
            stored = await self._store.cached(COLUMNS, [table.row_id for table in seen])
            found |= failed
            found |= {t: it.fault or stored[t.row_id].shown(t, it.ids) for t, it in seen.items()}
        return found

    async def columns_of(
        self, caller: Caller, table: Table, max_age: float = math.inf
    ) -> list[Column]:
        """List one table's columns, or raise the error."""
        return unwrap((await self.columns(caller, [table], max_age))[table])

    async def hidden_column_names(self, caller: Caller, tables: Collection[Table]) -> set[str]:
        """Name the hidden columns, for deciding what else to withhold. Never show them."""
        listed = await self._visibility.columns(caller, tables)
        seen = {table: unwrap(each) for table, each in listed.items()}
        stored = await self._store.cached(COLUMNS, [table.row_id for table in seen])
        return {
            column.field.name
            for table, visibility in seen.items()
            for column in stored[table.row_id].stored
            if column.id not in visibility.ids
        }

    async def containers(self) -> Containers:
        """Return every catalog and schema of the snapshot, hidden or not. Never show this."""
        return (await self._store.cached(CONTAINERS, [None]))[None]

    def _visible_schemas(self, schemas: Iterable[Schema], ids: IdSet) -> list[Schema]:
        is_internal = self._reserved.is_internal
        return [s for s in schemas if s.row_id in ids and not is_internal(s.catalog.name, s.name)]

    async def _visible_table_ids(
        self, caller: Caller, schemas: Collection[Schema]
    ) -> dict[Schema, IdSet]:
        """List each schema's visible tables, checking its catalog too. Failures are left out."""
        if not schemas:
            return {}
        by_catalog = grouped(schemas, lambda schema: schema.catalog)
        by_engine = await self.catalogs_by_engine(caller, {c.name for c in by_catalog})
        listed, failed = split_errors(by_engine)
        catalog_ids = {catalog.row_id for group in listed.values() for catalog in group}
        catalogs = [catalog for catalog in by_catalog if catalog.row_id in catalog_ids]
        seen, failed_catalogs = split_errors(await self._visibility.schemas(caller, catalogs))
        visible = [s for c in seen for s in self._visible_schemas(by_catalog[c], seen[c].ids)]
        ordinary = [schema for schema in visible if not schema.is_system]
        ids, failed_schemas = split_errors(await self.table_ids(caller, ordinary))
        in_failed_engines = {
            catalog
            for catalog in by_catalog
            if (binding := catalog.binding_for(caller.workspace)) and binding.engine in failed
        }
        return {
            schema: ids.get(schema, _NO_IDS)
            for catalog, group in by_catalog.items()
            if catalog not in in_failed_engines and catalog not in failed_catalogs
            for schema in group
            if schema not in failed_schemas
        }
