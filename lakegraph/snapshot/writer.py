"""Adds to the snapshot what an engine lists, for a sync or for a caller who finds it first.

The service identity describes new objects, since it sees all of their columns. Only a catalog's
source engine writes its snapshot, so that all of its bindings share one spelling.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from lakegraph.connectors.engine import CatalogInfo, RunAs, SchemaPath, Service, TableInfo
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.batches import grouped
from lakegraph.model.entities import SYSTEM_SCHEMAS, Catalog, Readability, Schema, Table
from lakegraph.model.errors import LakegraphError, Outcome, outcome_of, split_errors
from lakegraph.snapshot.containers import save_catalogs, save_schemas
from lakegraph.snapshot.relations import save_tables
from lakegraph.store.store import Store
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Route, Router


class SnapshotWriter:
    """Asks an engine to describe objects, and stores the descriptions."""

    def __init__(self, store: Store, router: Router, entity_resolver: EntityResolver) -> None:
        self._store = store
        self._router = router
        self._entity_resolver = entity_resolver

    async def add_catalogs(self, engine: ConfiguredEngine, names: Collection[str]) -> None:
        described = await outcome_of(engine.client.describe_catalogs(Service.IDENTITY))
        connectors = {} if isinstance(described, LakegraphError) else dict(described)
        infos = [CatalogInfo(name, connectors.get(name)) for name in names]
        configured = self._router.engines
        await self._store.write(save_catalogs, engine, infos, configured, by_service=False)

    async def add_schemas(self, catalog: Catalog, route: Route, names: Collection[str]) -> None:
        """Store the schemas that `route`'s engine listed, in the source engine's spelling."""
        if not route.is_source and (names := set(names) - SYSTEM_SCHEMAS):
            source = self._router.source(catalog)
            listed = await source.engine.client.list_schemas(Service.IDENTITY, source.catalog)
            names = [name for name in listed if route.spelt(name) in names]
        if names:
            await self._store.write(save_schemas, catalog, names, by_service=False)

    async def refresh_columns(self, who: RunAs, tables: Collection[Table]) -> set[Table]:
        """Describe stored tables again, and return those that turn out to be readable."""
        by_schema = grouped(tables, lambda table: table.schema.row_id).values()
        wanted = {group[0].schema: [table.name for table in group] for group in by_schema}
        # A search reads the tables whose columns match, hidden ones too. If that marked a table as
        # broken, the next search's warning would reveal the match.
        described, _ = split_errors(await self.refresh_tables(who, wanted, saves_broken=False))
        readable = {
            (schema.row_id, info.name)
            for schema, infos in described.items()
            for info in infos
            if info.readability is Readability.READABLE
        }
        return {table for table in tables if (table.schema.row_id, table.name) in readable}

    async def refresh_tables(
        self,
        who: RunAs,
        wanted: Mapping[Schema, Collection[str] | None],
        *,
        saves_broken: bool = True,
    ) -> dict[Schema, Outcome[list[TableInfo]]]:
        """Describe and store the named tables of each schema, or all of them for None.

        The schemas' catalogs must have the same source engine.
        """
        routes = {schema: self._router.source(schema.catalog) for schema in wanted}
        engine = next(iter(routes.values())).engine
        paths = {schema: SchemaPath(route.catalog, schema.name) for schema, route in routes.items()}
        selection = {paths[schema]: names for schema, names in wanted.items()}
        shared = self._router.topology.metastores_in(engine.name)
        reply = await outcome_of(engine.client.describe_tables(who, selection, shared))
        if isinstance(reply, LakegraphError):
            return dict.fromkeys(wanted, reply)

        def with_local_home(info: TableInfo) -> TableInfo:
            home = info.home and self._router.catalog_named(engine, info.home)
            return info if home == info.home else replace(info, home=home)

        outcomes = {schema: reply[path] for schema, path in paths.items()}
        described = {
            schema: [
                with_local_home(info)
                for info in infos
                if saves_broken or info.readability is not Readability.BROKEN
            ]
            for schema, infos in split_errors(outcomes)[0].items()
        }
        if any(described.values()):
            resolver, by_service = self._entity_resolver, who is Service.IDENTITY
            await self._store.write(save_tables, resolver, described, by_service=by_service)
        return outcomes
