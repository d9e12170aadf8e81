"""Refreshes the snapshot from each catalog's source engine, as the service identity."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from lakegraph.catalog.syncs import Progress, Syncable
from lakegraph.connectors.engine import Service, SkipsFolders, UnreadableName
from lakegraph.identity.entity_resolver import EntityResolver
from lakegraph.model.batches import batched, grouped
from lakegraph.model.entities import Catalog, Readability, Schema
from lakegraph.model.errors import LakegraphError, for_operator
from lakegraph.model.health import SyncKey, SyncReport, SyncSubject
from lakegraph.snapshot.containers import save_catalogs, save_schemas
from lakegraph.snapshot.removals import CatalogListing, read_unlisted, remove_unlisted
from lakegraph.snapshot.writer import SnapshotWriter
from lakegraph.store.snapshot import read_catalogs, read_schemas
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision, current_revision
from lakegraph.store.tree_queries import CONTAINERS, TABLES_IN
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import Router

SCHEMA_NAMES_PER_STEP = 25
STEP_DEADLINE_SECONDS = 900


@dataclass(eq=False)
class SnapshotSync:
    """The steps that every sync of catalogs takes: list, describe, then remove what is gone."""

    store: Store
    router: Router
    entity_resolver: EntityResolver
    writer: SnapshotWriter
    on_finished: Callable[[SyncReport], Awaitable[None]]

    async def run(
        self,
        find_catalogs: Callable[[], Awaitable[Mapping[Catalog, bool]]],
        report: SyncReport,
        progress: Progress,
        *,
        accept_removals: bool,
    ) -> None:
        """`find_catalogs` returns catalogs of one engine, each with whether it still exists."""
        await self.store.catch_up()
        listings = await self._list_containers(find_catalogs, report)
        schemas = await self.store.read(read_schemas, listings)
        listed = [schema for schema in schemas if schema.name in listings[schema.catalog].schemas]
        done = 0
        # Catalogs on one metastore have the same schema names, and are best described together.
        by_name = grouped(listed, lambda schema: schema.name)
        for step in batched(by_name.values(), SCHEMA_NAMES_PER_STEP):
            progress(done, len(listed))
            schemas_in_step = [schema for group in step for schema in group]
            await self._describe(schemas_in_step, listings, report)
            done += len(schemas_in_step)
        progress(done, len(listed))
        for catalog, listing in listings.items():
            unlisted = await self.store.read(read_unlisted, catalog, listing)
            lost, is_held = await self.store.write(
                remove_unlisted,
                self.entity_resolver,
                catalog,
                listing,
                unlisted,
                accept=accept_removals,
            )
            if is_held:
                report.held[catalog.name] = lost
            elif lost:
                report.count("removed", lost)
        await self.on_finished(report)

    async def _list_containers(
        self, find_catalogs: Callable[[], Awaitable[Mapping[Catalog, bool]]], report: SyncReport
    ) -> dict[Catalog, CatalogListing]:
        began_at = datetime.now(UTC)
        revision = await self.store.read(current_revision, Revision.SNAPSHOT)
        listings = {}
        for catalog, is_listed in (await find_catalogs()).items():
            if not is_listed:
                listings[catalog] = CatalogListing(revision, began_at, is_listed=False)
                continue
            report.count("catalogs", 1)
            try:
                engine, name_in_engine, _ = self.router.source(catalog)
                listing = engine.client.list_schemas(Service.IDENTITY, name_in_engine)
                names = set(await engine.within(STEP_DEADLINE_SECONDS, listing))
            except LakegraphError as error:
                report.failures.append(f"{catalog.qualified_name}: {for_operator(error)}")
                continue
            names -= await self._ignorable_folders(catalog, names)
            await self.store.write(save_schemas, catalog, names, by_service=True)
            listings[catalog] = CatalogListing(revision, began_at, schemas=names)
        return listings

    async def _ignorable_folders(self, catalog: Catalog, names: set[str]) -> set[str]:
        """Find the unreadable folders that never had a table. Any other one is a failure."""
        unreadable: set[str] = {name for name in names if isinstance(name, UnreadableName)}
        stored = await self.store.read(read_schemas, [catalog]) if unreadable else []
        tables = await self.store.cached(TABLES_IN, [s for s in stored if s.name in unreadable])
        return unreadable - {schema.name for schema in tables if tables[schema]}

    async def _describe(
        self, schemas: Sequence[Schema], listings: dict[Catalog, CatalogListing], report: SyncReport
    ) -> None:
        engine = self.router.source(schemas[0].catalog).engine
        step = self.writer.sync_tables(schemas)
        for schema, described in (await engine.within(STEP_DEADLINE_SECONDS, step)).items():
            if isinstance(described, LakegraphError):
                report.failures.append(f"{schema.qualified_name}: {for_operator(described)}")
                continue
            listings[schema.catalog].tables[schema.name] = described.keys()
            # The engine has warned of these.
            tables = {n: it for n, it in described.items() if not isinstance(n, UnreadableName)}
            if not schema.is_system:
                report.count("schemas", 1)
                report.count("tables", sum(it is not Readability.FOREIGN for it in tables.values()))
            report.warnings += [
                f"{schema.qualified_name}.{name} is listed and cannot be opened."
                for name, readability in tables.items()
                if readability is Readability.BROKEN
            ]


@dataclass(frozen=True)
class EngineSync:
    """The sync of all the catalogs that an engine lists as its own."""

    _snapshot: SnapshotSync
    _engine: ConfiguredEngine

    @property
    def key(self) -> SyncKey:
        return SyncKey(SyncSubject.ENGINE, self._engine.name)

    @property
    def interval_seconds(self) -> float:
        return self._engine.config.settings.sync_interval_seconds

    def serves(self, workspace: str) -> bool:
        return self._engine.is_granted_to(workspace)

    async def run(self, report: SyncReport, progress: Progress, *, accept_removals: bool) -> None:
        find_catalogs = partial(self._catalogs, report)
        await self._snapshot.run(find_catalogs, report, progress, accept_removals=accept_removals)

    async def _catalogs(self, report: SyncReport) -> dict[Catalog, bool]:
        engine, store, router = self._engine, self._snapshot.store, self._snapshot.router
        describing = engine.client.describe_catalogs(Service.IDENTITY)
        infos = await engine.within(STEP_DEADLINE_SECONDS, describing)
        if isinstance(engine.client, SkipsFolders):
            report.warnings += await engine.within(STEP_DEADLINE_SECONDS, engine.client.skipped())
        served = engine.served(info.name for info in infos)
        listed = [info for info in infos if info.name in served]
        taken = await store.write(save_catalogs, engine, listed, router.engines, by_service=True)
        report.failures += [
            f"The catalog name {name} is taken by {owner}: set catalog_prefix or exclude_catalogs."
            for name, owner in taken.items()
        ]
        return {
            catalog: name in served
            for catalog in await store.read(read_catalogs)
            if not catalog.connection and (name := catalog.name_in(engine.name))
            if engine.served([name])
        }


@dataclass(frozen=True)
class CatalogSync:
    """The sync of one registered catalog, however many bindings and workspaces it has."""

    key: SyncKey
    interval_seconds: float
    catalog: Catalog = field(compare=False)
    snapshot: SnapshotSync

    def serves(self, workspace: str) -> bool:
        router = self.snapshot.router
        is_managing = workspace == router.loader.settings.workspace
        return is_managing or router.serving(workspace, self.catalog) is not None

    async def run(self, report: SyncReport, progress: Progress, *, accept_removals: bool) -> None:
        await self.snapshot.run(self._catalogs, report, progress, accept_removals=accept_removals)

    async def _catalogs(self) -> dict[Catalog, bool]:
        catalogs = await self.snapshot.store.read(read_catalogs)
        return {each: True for each in catalogs if each.connection and each.name == self.key.name}


async def snapshot_syncs(snapshot: SnapshotSync) -> list[Syncable]:
    """List a sync for each engine with catalogs of its own, and for each registered catalog."""
    store, router = snapshot.store, snapshot.router
    await store.catch_up()
    syncs: list[Syncable] = [EngineSync(snapshot, engine) for engine in router.discovering]
    if router.topology.catalogs:
        for catalog in (await store.cached(CONTAINERS, [None]))[None].catalogs:
            if catalog.connection and router.source_if_any(catalog):
                key = SyncKey(SyncSubject.CATALOG, catalog.name)
                syncs.append(CatalogSync(key, router.sync_interval(catalog), catalog, snapshot))
    return syncs
