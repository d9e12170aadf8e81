"""The ways that records reach the writer: posted by a caller, or read from a source."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from lakegraph.access.capabilities import require_role
from lakegraph.catalog.syncs import Progress
from lakegraph.identity.derivation import Derivation
from lakegraph.lineage.writer import write_records
from lakegraph.model.batches import batched
from lakegraph.model.caller import Caller, Role
from lakegraph.model.limits import Limits
from lakegraph.model.sync import SyncReport, SyncSubject
from lakegraph.sources.contract import Problem, ReadContext, SourceSettings
from lakegraph.sources.records import Record
from lakegraph.sources.registry import SOURCE_KINDS
from lakegraph.store.store import Store

# Records for each transaction: enough to be quick, and few enough that an edit need not wait long.
BATCH = 500


class IngestService:
    def __init__(self, store: Store, derivation: Derivation) -> None:
        self._store = store
        self._derivation = derivation

    def authorize(self, caller: Caller) -> None:
        require_role(caller, Role.INGESTER)

    async def post(self, caller: Caller, source: str, records: Iterable[Record]) -> None:
        """Answers nothing, so that posting a name tells nothing about it."""
        self.authorize(caller)
        await self.load(caller.workspace, source, records)

    async def load(self, workspace: str, source: str, records: Iterable[Record]) -> None:
        """For the operator. A repeat changes nothing, so a load that was cut off can be rerun."""
        for batch in batched(records, BATCH):
            await self._store.write(write_records, self._derivation, workspace, source, batch)


class SourceSync:
    subject = SyncSubject.SOURCE

    def __init__(
        self, ingest: IngestService, limits: Limits, name: str, settings: SourceSettings
    ) -> None:
        self.name = name
        self.interval_seconds = settings.sync_interval_seconds
        self._ingest = ingest
        self._limits = limits
        self._settings = settings

    def serves(self, workspace: str) -> bool:
        return workspace == self._settings.workspace

    async def run(
        self, report: SyncReport, progress: Progress, *, accept_removals: bool = False
    ) -> None:
        items = SOURCE_KINDS.load(self._settings.kind).read(self._settings, ReadContext(self._limits))
        while batch := await asyncio.to_thread(_next_batch, items):
            records = [item for item in batch if not isinstance(item, Problem)]
            await self._ingest.load(self._settings.workspace, self.name, records)
            report.failures += [str(item) for item in batch if isinstance(item, Problem)]
            report.count("records", len(records))
            progress(report.counts["records"], None)


def _next_batch(items: Iterator[Record | Problem]) -> Sequence[Record | Problem]:
    return list(islice(items, BATCH))
