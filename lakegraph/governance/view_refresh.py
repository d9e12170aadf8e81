"""Refreshes a view's definition, and the definitions of the views that it reads.

A view can be replaced at any time, so a mask cannot rely on the definition from the last sync.
"""

from collections.abc import Collection

from sqlalchemy import Connection, select

from lakegraph.connectors.engine import Service
from lakegraph.lineage.views import ViewLineage
from lakegraph.model.batches import grouped
from lakegraph.model.entities import SYSTEM_SCHEMAS, Catalog, RelationType, Schema
from lakegraph.model.errors import Forbidden, split_errors
from lakegraph.model.paths import TablePath
from lakegraph.model.urn import DatasetUrn
from lakegraph.snapshot.containers import save_schemas
from lakegraph.snapshot.writer import SnapshotWriter
from lakegraph.store.column_types import among
from lakegraph.store.snapshot import IS_DATASET, read_catalogs, read_schemas
from lakegraph.store.store import Store
from lakegraph.store.tables import relations
from lakegraph.topology.router import Router


class ViewRefresh:
    def __init__(
        self, store: Store, router: Router, writer: SnapshotWriter, views: ViewLineage
    ) -> None:
        self._store = store
        self._router = router
        self._writer = writer
        self._views = views

    async def run(self, workspace: str, view_urn: str) -> None:
        """Describe the view again, then whatever it reads that is a view or is new."""
        done: set[str] = set()
        waiting = {view_urn}
        while waiting:
            await self._describe(waiting)
            done |= waiting
            origins = await self._store.read(self._views.origins, workspace, waiting)
            read = {urn for each in origins.values() for urn in each.traced | each.untraced}
            waiting = await self._store.read(_without_tables, read - done)

    async def _describe(self, urns: Collection[str]) -> None:
        parsed = filter(None, map(DatasetUrn.parse, urns))
        paths = [TablePath(*each.parts[-3:]) for each in parsed if each.scheme]
        by_catalog = grouped(paths, lambda path: path.catalog.lower())
        for catalog in await self._store.read(read_catalogs):
            its_paths = by_catalog.get(catalog.name.lower())
            if not its_paths or not self._router.source_if_any(catalog):
                continue
            by_schema = grouped(its_paths, lambda path: path.schema)
            wanted = {
                schema: [path.table for path in by_schema[schema.name]]
                for schema in await self._schemas(catalog, by_schema.keys() - SYSTEM_SCHEMAS)
            }
            outcomes = await self._writer.refresh_tables(Service.IDENTITY, wanted) if wanted else {}
            for error in split_errors(outcomes)[1].values():
                # What the service identity may not see, it could not have described at a sync.
                if not isinstance(error, Forbidden):
                    raise error

    async def _schemas(self, catalog: Catalog, names: set[str]) -> list[Schema]:
        """Find those schemas, asking the engine about any that the snapshot lacks."""
        known = await self._store.read(read_schemas, [catalog])
        if missing := names - {schema.name for schema in known}:
            engine, its_name, _ = self._router.source(catalog)
            listed = await engine.client.list_schemas(Service.IDENTITY, its_name)
            if new := missing.intersection(listed):
                await self._store.write(save_schemas, catalog, new, by_service=True)
                known = await self._store.read(read_schemas, [catalog])
        return [schema for schema in known if schema.name in names]


def _without_tables(db: Connection, urns: set[str]) -> set[str]:
    r = relations.c
    query = select(r.urn).where(among(r.urn, urns), IS_DATASET)
    return urns - set(db.scalars(query.where(r.relation_type == RelationType.TABLE)))
