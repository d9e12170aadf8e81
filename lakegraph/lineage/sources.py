"""Lists the lineage sources of the config file and the store, with the health of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from lakegraph.catalog.syncs import Progress
from lakegraph.lineage.ingest import IngestService
from lakegraph.lineage.lookups import Withheld
from lakegraph.model.errors import BadInput, LakegraphError, Outcome, attempt, unwrap
from lakegraph.model.health import Remark, SyncKey, SyncReport, SyncStatus, SyncSubject
from lakegraph.model.lineage import BUILT_IN_SOURCES, TRINO_EVENTS_SOURCE
from lakegraph.model.reach import Reach, SourceReach
from lakegraph.model.workspace import SourceDefinition, SourceOrigin
from lakegraph.runtime.plugins import validate_section
from lakegraph.sources.contract import SourceSettings
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.sources.uploads import as_on_client
from lakegraph.store.store import Store
from lakegraph.store.syncs import read_statuses
from lakegraph.store.tables import edge_facts, names, sources
from lakegraph.store.transaction import Transaction


@dataclass(frozen=True)
class SourceSync:
    """A source that can be synced. It compares by its settings, so the schedule sees a change."""

    key: SyncKey
    origin: SourceOrigin
    definition: SourceDefinition = field(hash=False)
    # One for each path. An error where stored settings no longer fit their kind.
    paths: Outcome[Sequence[SourceSettings]] = field(compare=False)
    ingest: IngestService = field(compare=False)
    withheld: Withheld | None = field(default=None, compare=False)

    @property
    def interval_seconds(self) -> float:
        if self.origin is SourceOrigin.INGEST:
            return 0
        if isinstance(self.paths, LakegraphError):
            return float(SourceSettings.model_fields["sync_interval_seconds"].default)
        return self.paths[0].sync_interval_seconds

    def serves(self, workspace: str) -> bool:
        return workspace == self.key.workspace

    async def run(self, report: SyncReport, progress: Progress, *, accept_removals: bool) -> None:
        is_configured = self.origin is not SourceOrigin.INGEST
        try:
            await self.ingest.read_source(
                self.key,
                unwrap(self.paths),
                report,
                progress,
                is_whole_source=is_configured,
                withheld=self.withheld,
            )
        except LakegraphError as error:
            report.remarks.insert(0, Remark(as_on_client(error.message)))
            raise


class Sources:
    def __init__(
        self,
        store: Store,
        ingest: IngestService,
        in_file: Mapping[str, SourceSettings],
        folder: Path,
        reach: Reach,
        home_workspace: str,
    ) -> None:
        self._store = store
        self.ingest = ingest
        self._folder = folder
        inputs = [(each.workspace, path) for each in in_file.values() for path in each.inputs()]
        self._reach = SourceReach(reach, home_workspace, folder, inputs)
        self.in_file = [
            self._of_paths(name, SourceOrigin.CONFIG_FILE, [settings])
            for name, settings in in_file.items()
        ]

    def settings_of(self, workspace: str, definition: SourceDefinition) -> SourceSettings:
        values = {**definition.settings, "kind": definition.kind, "workspace": workspace}
        reach = self._reach.of(workspace)
        settings: SourceSettings = validate_section(
            SOURCE_KINDS, values, self._folder, may_read=reach.holds
        )
        reach.check(settings)
        return settings

    async def configured(self) -> list[SourceSync]:
        """List the sources of every workspace that can be synced."""
        everywhere = await self._store.read(self._read, None)
        return [each for each in everywhere if each.origin is not SourceOrigin.INGEST]

    async def ingested(self, name: str, paths: Sequence[SourceSettings]) -> SourceSync:
        """Register a source that `lakegraph ingest` loads, so that it has a health too."""
        if name in (*BUILT_IN_SOURCES, TRINO_EVENTS_SOURCE):
            raise BadInput(f"{name} is the name of a built-in source. Choose another.")
        sync = self._of_paths(name, SourceOrigin.INGEST, paths)
        await self._store.write(_save_ingested, sync)
        return sync

    def with_health(self, db: Connection, workspace: str) -> list[tuple[SourceSync, SyncStatus]]:
        found = sorted(self._read(db, workspace), key=lambda each: each.key)
        statuses = read_statuses(db, [each.key for each in found]) if found else []
        return list(zip(found, statuses, strict=True))

    def is_known(self, db: Connection, workspace: str, name: str) -> bool:
        """Check whether a source exists. That of posted events counts, as does a removed one."""
        query = select(edge_facts.c.id).join(names, names.c.id == edge_facts.c.to_id)
        query = query.where(edge_facts.c.source == name, names.c.workspace == workspace)
        return (
            name in BUILT_IN_SOURCES
            or any(each.key.name == name for each in self._read(db, workspace))
            or db.scalar(query.limit(1)) is not None
        )

    def _read(self, db: Connection, workspace: str | None) -> list[SourceSync]:
        """Read the sources. Where both have a name, the config file wins over the store."""
        query = select(sources).order_by(sources.c.id)
        rows = db.execute(query.where(sources.c.workspace == workspace) if workspace else query)
        found = {s.key: s for s in self.in_file if workspace in (None, s.key.workspace)}
        for sync in map(self._of_row, rows):
            found.setdefault(sync.key, sync)
        return list(found.values())

    def _of_row(self, row: Any) -> SourceSync:
        origin = SourceOrigin(row.origin)
        definition = SourceDefinition(row.name, row.kind, row.settings)
        paths: Outcome[Sequence[SourceSettings]] = ()
        if origin is SourceOrigin.API:
            paths = attempt(lambda each: [self.settings_of(row.workspace, each)], definition)
        key = SyncKey(SyncSubject.SOURCE, row.name, row.workspace)
        return SourceSync(key, origin, definition, paths, self.ingest)

    def _of_paths(
        self, name: str, origin: SourceOrigin, paths: Sequence[SourceSettings]
    ) -> SourceSync:
        first = paths[0]
        # A SecretStr dumps as asterisks.
        shown = first.model_dump(
            mode="json", exclude={"kind", "workspace"}, exclude_unset=True, by_alias=True
        )
        key = SyncKey(SyncSubject.SOURCE, name, first.workspace)
        definition = SourceDefinition(name, first.kind, shown)
        return SourceSync(key, origin, definition, paths, self.ingest)


def _save_ingested(tx: Transaction, sync: SourceSync) -> None:
    row_key = {"workspace": sync.key.workspace, "name": sync.key.name}
    stored = tx.db.execute(select(sources).filter_by(**row_key)).all()
    if all(row.origin == SourceOrigin.INGEST for row in stored):
        row = {**row_key, "kind": sync.definition.kind, "origin": sync.origin, "settings": {}}
        tx.reconcile(sources, ["name"], stored, [row])
