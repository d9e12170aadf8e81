"""What is synced together: an engine's own catalogs, or one catalog of a connection."""

from dataclasses import dataclass, field
from functools import partial

from lakegraph.catalog.containers import save_catalogs
from lakegraph.catalog.snapshot_sync import STEP_DEADLINE_SECONDS, SnapshotSync
from lakegraph.catalog.syncs import Progress, Syncable
from lakegraph.connectors.engine import Service, SkipsFolders
from lakegraph.model.entities import Catalog
from lakegraph.model.sync import SyncKey, SyncReport, SyncSubject
from lakegraph.store.snapshot import read_catalogs
from lakegraph.store.tree_queries import CONTAINERS
from lakegraph.topology.engines import ConfiguredEngine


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
        find = partial(self._catalogs, report)
        await self._snapshot.run(find, report, progress, accept_removals=accept_removals)

    async def _catalogs(self, report: SyncReport) -> dict[Catalog, bool]:
        engine, store = self._engine, self._snapshot.store
        infos = await engine.within(
            STEP_DEADLINE_SECONDS, engine.client.describe_catalogs(Service.IDENTITY)
        )
        if isinstance(engine.client, SkipsFolders):
            report.warnings += await engine.within(STEP_DEADLINE_SECONDS, engine.client.skipped())
        served = engine.served(info.name for info in infos)
        listed = [info for info in infos if info.name in served]
        taken = await store.write(
            save_catalogs, engine, listed, self._snapshot.router.engines, by_service=True
        )
        report.failures += [
            f"The catalog name {name} is taken by {holder}: set catalog_prefix or exclude_catalogs."
            for name, holder in taken.items()
        ]
        return {
            catalog: name in served
            for catalog in await store.read(read_catalogs)
            if not catalog.connection and (name := catalog.name_in(engine.name))
            if engine.served([name])
        }


@dataclass(frozen=True)
class CatalogSync:
    """One for a catalog, however many bindings and workspaces it has."""

    key: SyncKey
    interval_seconds: float
    catalog: Catalog = field(compare=False)
    snapshot: SnapshotSync

    def serves(self, workspace: str) -> bool:
        router = self.snapshot.router
        is_managing = workspace == router.loader.settings.workspace
        return is_managing or router.serving(workspace, self.catalog) is not None

    async def run(self, report: SyncReport, progress: Progress, *, accept_removals: bool) -> None:
        await self.snapshot.run(self._itself, report, progress, accept_removals=accept_removals)

    async def _itself(self) -> dict[Catalog, bool]:
        catalogs = await self.snapshot.store.read(read_catalogs)
        return {each: True for each in catalogs if each.connection and each.name == self.key.name}


async def snapshot_syncs(snapshot: SnapshotSync) -> list[Syncable]:
    """List a sync for each engine with catalogs of its own, and for each registered catalog."""
    store, router = snapshot.store, snapshot.router
    await store.catch_up()
    syncs: list[Syncable] = [EngineSync(snapshot, engine) for engine in router.discovering]
    if router.topology.catalogs:
        syncs += [
            CatalogSync(
                SyncKey(SyncSubject.CATALOG, each.name), router.sync_interval(each), each, snapshot
            )
            for each in (await store.cached(CONTAINERS, [None]))[None].catalogs
            if each.connection and router.source_if_any(each)
        ]
    return syncs
