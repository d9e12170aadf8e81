"""Refreshes one engine's whole snapshot, as the service identity."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from datetime import UTC, datetime

from lakegraph.catalog.containers import save_catalogs, save_schemas
from lakegraph.catalog.describing import Describer
from lakegraph.catalog.removals import CatalogListing, remove_unlisted
from lakegraph.catalog.syncs import Progress
from lakegraph.engines.contract import Service
from lakegraph.engines.registry import ConfiguredEngine
from lakegraph.identity.derivation import Derivation
from lakegraph.model.batches import batched, grouped
from lakegraph.model.entities import Catalog, Readability, Schema
from lakegraph.model.errors import LakegraphError, for_operator
from lakegraph.model.sync import SyncKey, SyncReport, SyncSubject
from lakegraph.store.snapshot import read_catalogs, read_schemas
from lakegraph.store.store import Store
from lakegraph.store.transaction import Revision, current_revision

SCHEMA_NAMES_PER_STEP = 25
STEP_DEADLINE_SECONDS = 900


class EngineSync:
    def __init__(
        self,
        store: Store,
        derivation: Derivation,
        describer: Describer,
        engine: ConfiguredEngine,
        engine_names: Collection[str],
        afterwards: Callable[[SyncReport], Awaitable[None]],
    ) -> None:
        self.key = SyncKey(SyncSubject.ENGINE, engine.name)
        self.interval_seconds = engine.settings.sync_interval_seconds
        self._store = store
        self._derivation = derivation
        self._describer = describer
        self._engine = engine
        self._engine_names = engine_names
        self._afterwards = afterwards

    def serves(self, workspace: str) -> bool:
        return self._engine.is_granted_to(workspace)

    async def run(self, report: SyncReport, progress: Progress, *, accept_removals: bool) -> None:
        listings = await self._list_containers(report)
        schemas = await self._store.read(read_schemas, listings)
        listed = [schema for schema in schemas if schema.name in listings[schema.catalog].schemas]
        done = 0
        # Catalogs on one metastore have the same schema names, and are best described together.
        for step in batched(
            grouped(listed, lambda schema: schema.name).values(), SCHEMA_NAMES_PER_STEP
        ):
            progress(done, len(listed))
            together = [schema for namesakes in step for schema in namesakes]
            await self._describe(together, listings, report)
            done += len(together)
        progress(done, len(listed))
        for catalog, listing in listings.items():
            lost, is_held = await self._store.write(
                remove_unlisted, self._derivation, catalog, listing, accept=accept_removals
            )
            if is_held:
                report.held[catalog.name] = lost
            elif lost:
                report.count("removed", lost)
        await self._afterwards(report)

    async def _list_containers(self, report: SyncReport) -> dict[Catalog, CatalogListing]:
        engine, began_at = self._engine, datetime.now(UTC)
        revision = await self._store.read(current_revision, Revision.SNAPSHOT)
        infos = await engine.within(
            STEP_DEADLINE_SECONDS, engine.client.describe_catalogs(Service.IDENTITY)
        )
        served = engine.served(info.name for info in infos)
        taken = await self._store.write(
            save_catalogs,
            engine,
            [i for i in infos if i.name in served],
            self._engine_names,
            by_service=True,
        )
        for name, holder in taken.items():
            report.failures.append(
                f"The catalog name {name} is taken by the engine {holder}: "
                "set catalog_prefix or exclude_catalogs on one of them."
            )
        listings = {}
        for catalog in await self._store.read(read_catalogs):
            if catalog.engine != engine.name or not engine.served([catalog.name_in_engine]):
                continue
            if catalog.name_in_engine not in served:
                listings[catalog] = CatalogListing(revision, began_at, is_listed=False)
                continue
            report.count("catalogs", 1)
            try:
                question = engine.client.list_schemas(Service.IDENTITY, catalog.name_in_engine)
                names = set(await engine.within(STEP_DEADLINE_SECONDS, question))
            except LakegraphError as error:
                report.failures.append(f"{catalog.qualified_name}: {for_operator(error)}")
                continue
            await self._store.write(save_schemas, catalog, names, by_service=True)
            listings[catalog] = CatalogListing(revision, began_at, schemas=names)
        return listings

    async def _describe(
        self, schemas: Sequence[Schema], listings: dict[Catalog, CatalogListing], report: SyncReport
    ) -> None:
        step = self._describer.refresh(self._engine, Service.IDENTITY, dict.fromkeys(schemas))
        for schema, tables in (await self._engine.within(STEP_DEADLINE_SECONDS, step)).items():
            if isinstance(tables, LakegraphError):
                report.failures.append(f"{schema.qualified_name}: {for_operator(tables)}")
                continue
            listings[schema.catalog].tables[schema.name] = {table.name for table in tables}
            if not schema.is_system:
                report.count("schemas", 1)
                report.count(
                    "tables", sum(t.readability is not Readability.FOREIGN for t in tables)
                )
            report.warnings += [
                f"{schema.qualified_name}.{table.name} is listed and cannot be opened."
                for table in tables
                if table.readability is Readability.BROKEN
            ]
