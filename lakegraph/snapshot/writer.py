"""Adds to the snapshot what an engine lists, for a sync or for a caller who finds it first.

The service identity describes new objects, since it sees all of their columns. Only a catalog's
source engine writes its snapshot, so that all of its bindings share one spelling.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import attrgetter, itemgetter
from typing import Any

from lakegraph.connectors.engine import (
    CatalogInfo,
    RunAs,
    SchemaPath,
    Service,
    SkipsUnchanged,
    TableInfo,
)
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.batches import batched, grouped
from lakegraph.model.entities import SYSTEM_SCHEMAS, Catalog, Readability, Schema, Table
from lakegraph.model.errors import LakegraphError, Outcome, attempt, outcome_of, split_errors
from lakegraph.snapshot.containers import is_newly_listed, save_catalogs, save_schemas
from lakegraph.snapshot.relations import DescribedTable, read_stored_states, save_tables
from lakegraph.snapshot.versions import engine_version, stored_version
from lakegraph.store.store import Store
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Route, Router

TABLES_PER_WRITE = 200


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
        engine, paths = self._paths_in_engine(wanted)
        selection = {paths[schema]: names for schema, names in wanted.items()}
        shared = self._router.topology.metastores_in(engine.name)
        reply = await outcome_of(engine.client.describe_tables(who, selection, shared))
        if isinstance(reply, LakegraphError):
            return dict.fromkeys(wanted, reply)
        outcomes = {schema: reply[path] for schema, path in paths.items()}
        described = {
            schema: [i for i in infos if saves_broken or i.readability is not Readability.BROKEN]
            for schema, infos in split_errors(outcomes)[0].items()
        }
        names = {s: wanted[s] and [info.name for info in infos] for s, infos in described.items()}
        stored = await self._store.read(read_stored_states, names)
        await self._save(engine, described, stored, by_service=who is Service.IDENTITY)
        return outcomes

    async def sync_tables(
        self, schemas: Collection[Schema]
    ) -> dict[Schema, Outcome[dict[str, Readability]]]:
        """Bring all the tables of these schemas up to date, and return their names.

        Where the engine can tell, it describes only those that have changed.
        """
        engine, paths = self._paths_in_engine(schemas)
        reply: Mapping[Schema, Outcome[Sequence[TableInfo | str]]]
        stored: Mapping[int, Mapping[str, Any]] = {}
        if isinstance(engine.client, SkipsUnchanged):
            stored = await self._store.read(read_stored_states, dict.fromkeys(schemas))
            versions = {paths[s]: self._versions(stored[s.row_id]) for s in schemas}
            by_path = await outcome_of(engine.client.describe_changed(versions))
            reply = {s: attempt(itemgetter(path), by_path) for s, path in paths.items()}
            described = {
                schema: [each for each in found if isinstance(each, TableInfo)]
                for schema, found in split_errors(reply)[0].items()
            }
            await self._save(engine, described, stored, by_service=True)
        else:
            reply = await self.refresh_tables(Service.IDENTITY, dict.fromkeys(schemas))

        def listed(schema: Schema, found: Sequence[TableInfo | str]) -> dict[str, Readability]:
            return dict(
                (each, Readability(stored[schema.row_id][each].readability))
                if isinstance(each, str)
                else (each.name, each.readability)
                for each in found
            )

        return {schema: attempt(partial(listed, schema), reply[schema]) for schema in schemas}

    def _paths_in_engine(
        self, schemas: Collection[Schema]
    ) -> tuple[ConfiguredEngine, dict[Schema, SchemaPath]]:
        routes = {schema: self._router.source(schema.catalog) for schema in schemas}
        paths = {schema: SchemaPath(route.catalog, schema.name) for schema, route in routes.items()}
        return next(iter(routes.values())).engine, paths

    def _versions(self, rows: Mapping[str, Any]) -> dict[str, str]:
        return {
            name: version
            for name, row in rows.items()
            if (version := engine_version(self._router, row.version))
            and not is_newly_listed(row, by_service=True)
        }

    async def _save(
        self,
        engine: ConfiguredEngine,
        described: Mapping[Schema, Sequence[TableInfo]],
        stored: Mapping[int, Mapping[str, Any]],
        *,
        by_service: bool,
    ) -> None:
        """Store the tables that have changed, a few at a time so that other writers get a turn."""

        def changed() -> Iterator[DescribedTable]:
            for schema, infos in described.items():
                for info in infos:
                    home = info.home and self._router.catalog_named(engine, info.home)
                    local = info if home == info.home else replace(info, home=home)
                    version = stored_version(self._router, info.version)
                    table = DescribedTable.of(schema, local, version)
                    row = stored[schema.row_id].get(info.name)
                    is_stored = table.is_stored_as(row, by_service=by_service)
                    if not is_stored or table.is_new_version_of(row, by_service=by_service):
                        yield table

        # The catalogs that list one name are saved together, since they can be one dataset.
        by_name = await self._store.on_thread(lambda: grouped(changed(), attrgetter("key")))
        for groups in batched(by_name.values(), TABLES_PER_WRITE):
            tables = list(chain.from_iterable(groups))
            await self._store.write(
                save_tables, self._entity_resolver, tables, by_service=by_service
            )
