"""What is synced together: an engine's own catalogs, or one catalog of a connection."""

from dataclasses import dataclass, field
from functools import partial

from lakegraph.catalog.containers import save_catalogs
from lakegraph.catalog.snapshot_sync import STEP_DEADLINE_SECONDS, SnapshotSync
from lakegraph.catalog.syncs import Progress
from lakegraph.engines.contract import Service, SkipsFolders
from lakegraph.engines.registry import ConfiguredEngine
from lakegraph.model.entities import Catalog
from lakegraph.model.sync import SyncKey, SyncReport, SyncSubject
from lakegraph.store.snapshot import read_catalogs


class EngineSync:
    def __init__(self, snapshot: SnapshotSync, engine: ConfiguredEngine) -> None:
        self.key = SyncKey(SyncSubject.ENGINE, engine.name)
        self.interval_seconds = engine.settings.sync_interval_seconds
        self._snapshot = snapshot
        self._engine = engine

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
            save_catalogs, engine, listed, self._snapshot.engines, by_service=True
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
    workspaces: frozenset[str] = field(compare=False)
    snapshot: SnapshotSync

    def serves(self, workspace: str) -> bool:
        return workspace in self.workspaces

    async def run(self, report: SyncReport, progress: Progress, *, accept_removals: bool) -> None:
        await self.snapshot.run(self._itself, report, progress, accept_removals=accept_removals)

    async def _itself(self) -> dict[Catalog, bool]:
        catalogs = await self.snapshot.store.read(read_catalogs)
        return {each: True for each in catalogs if each.connection and each.name == self.key.name}
