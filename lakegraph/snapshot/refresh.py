"""Brings single tables in the snapshot up to date, between syncs."""

from collections.abc import Collection
from dataclasses import dataclass

from lakegraph.connectors.engine import Service
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.batches import grouped
from lakegraph.model.entities import SYSTEM_SCHEMAS, Catalog, Schema
from lakegraph.model.errors import Forbidden, split_errors
from lakegraph.model.paths import TablePath
from lakegraph.snapshot.containers import save_schemas
from lakegraph.snapshot.removals import remove_tables
from lakegraph.snapshot.writer import SnapshotWriter
from lakegraph.store.snapshot import read_catalogs, read_schemas
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision, current_revision
from lakegraph.topology.router import Router


@dataclass(eq=False)
class TableRefresh:
    """Describes tables as the service identity, by their paths in the tree."""

    _store: Store
    _router: Router
    _entity_resolver: EntityResolver
    _writer: SnapshotWriter

    async def describe(self, paths: Collection[TablePath]) -> dict[Schema, set[str]]:
        """Store the tables as they are now. Returns the names of those that were not found."""
        by_catalog = grouped(paths, lambda path: path.catalog.lower())
        missing: dict[Schema, set[str]] = {}
        for catalog in await self._store.read(read_catalogs):
            catalog_paths = by_catalog.get(catalog.name.lower())
            if not catalog_paths or not self._router.source_if_any(catalog):
                continue
            by_schema = grouped(catalog_paths, lambda path: path.schema)
            wanted = {
                schema: {path.table for path in by_schema[schema.name]}
                for schema in await self._schemas(catalog, by_schema.keys() - SYSTEM_SCHEMAS)
            }
            outcomes = await self._writer.refresh_tables(Service.IDENTITY, wanted) if wanted else {}
            described, failed = split_errors(outcomes)
            for error in failed.values():
                # What the service identity may not see, it could not have described at a sync.
                if not isinstance(error, Forbidden):
                    raise error
            missing |= {s: wanted[s] - {info.name for info in described[s]} for s in described}
        return {schema: names for schema, names in missing.items() if names}

    async def describe_or_remove(self, paths: Collection[TablePath]) -> None:
        """Describe tables that a statement may have dropped, and remove those that are gone."""
        revision = await self._store.read(current_revision, Revision.SNAPSHOT)
        for schema, names in (await self.describe(paths)).items():
            await self._store.write(remove_tables, self._entity_resolver, schema, names, revision)

    async def _schemas(self, catalog: Catalog, names: set[str]) -> list[Schema]:
        """Find those schemas, asking the engine about any that the snapshot lacks."""
        known = await self._store.read(read_schemas, [catalog])
        if missing := names - {schema.name for schema in known}:
            engine, name_in_engine, _ = self._router.source(catalog)
            listed = await engine.client.list_schemas(Service.IDENTITY, name_in_engine)
            if new := missing.intersection(listed):
                await self._store.write(save_schemas, catalog, new, by_service=True)
                known = await self._store.read(read_schemas, [catalog])
        return [schema for schema in known if schema.name in names]
