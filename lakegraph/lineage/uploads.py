"""Loads the files that `lakegraph ingest --url` uploads, as a local `ingest` would."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from lakegraph.access.access import Access
from lakegraph.catalog.syncs import SyncService
from lakegraph.lineage.lookups import Withheld
from lakegraph.lineage.sources import Sources
from lakegraph.model.caller import Caller
from lakegraph.model.errors import BadInput
from lakegraph.model.health import SyncKey, SyncReport, SyncSubject
from lakegraph.model.limits import Limits
from lakegraph.model.text import label
from lakegraph.sources.uploads import as_on_client, reading, unpack
from lakegraph.store.store import Store


@dataclass(eq=False)
class UploadService:
    _store: Store
    _access: Access
    _sources: Sources
    _syncs: SyncService
    _limits: Limits

    async def load(self, caller: Caller, kind: str, name: str, data: bytes) -> SyncReport:
        await self._store.catch_up()
        await self._sources.ingest.admit(caller)
        key = SyncKey(SyncSubject.SOURCE, label(name, ["name"]), caller.workspace)
        if any(each.key == key for each in await self._sources.configured()):
            raise BadInput(f"The server syncs a source called {key.name}. Pass another --name.")
        folder = TemporaryDirectory(prefix="lakegraph-upload-")
        try:
            given = (data, kind, caller.workspace, Path(folder.name), self._limits)
            upload = await asyncio.to_thread(unpack, *given)
            with reading(upload):
                source = await self._sources.ingested(key.name, upload.sources)
                report = await self._syncs.run(replace(source, withheld=self._withheld(caller)))
                report.failures = list(map(as_on_client, report.failures))
        finally:
            await asyncio.to_thread(folder.cleanup)
        return report

    def _withheld(self, caller: Caller) -> Withheld | None:
        """Keep hidden columns from the SQL of someone who can read the lineage that it gives.

        Whether a mapping appears would tell them whether a column that they guessed exists.
        """
        loop = asyncio.get_running_loop()

        def partly_hidden(urns: Collection[str]) -> Collection[str]:
            question = self._access.parsed_jobs.partly_hidden(caller, urns)
            return asyncio.run_coroutine_threadsafe(question, loop).result()

        return partly_hidden if caller.has_engine_user else None
