"""Sets up and checks each engine's quality storage, and copies configs and results into it.

The store stays the authority, so a save or a run never waits for the copy or fails with it.
"""

import logging
import secrets
import time
from collections.abc import Sequence

from lakegraph.access.capabilities import is_known_to, require_role
from lakegraph.connectors.quality_storage import QualityStorage
from lakegraph.model.caller import Caller, Role
from lakegraph.model.errors import LakegraphError, for_operator, outcome_of
from lakegraph.model.quality import QualityStorageStatus
from lakegraph.quality.export_rows import Backlog
from lakegraph.runtime.scheduler import run_for_each, run_periodically
from lakegraph.store.installation import leased
from lakegraph.store.store import Store
from lakegraph.store.tables import quality_configs, quality_runs
from lakegraph.topology.engines import ConfiguredEngine
from lakegraph.topology.router import PerEngine, Router

POLL_SECONDS = 5
# The pause between checks of a storage, after a success and after a failure.
CHECK_SECONDS = 60
RETRY_SECONDS = 15
STEP_SECONDS = 120

log = logging.getLogger(__name__)


class Export:
    """The copying of quality data into one engine's storage."""

    def __init__(
        self, store: Store, engine: ConfiguredEngine, storage: QualityStorage, backlog: Backlog
    ) -> None:
        self.engine = engine
        self.problems: Sequence[str] = ["It has not been checked yet."]
        self._store = store
        self._storage = storage
        self._backlog = backlog
        self._holder = secrets.token_hex(8)
        self._last_write_failed = False
        self._check_at = 0.0

    async def set_up(self) -> Sequence[str]:
        """Create what is missing, check the storage, and return its problems."""
        made = await outcome_of(self.engine.within(STEP_SECONDS, self._storage.set_up()))
        checked = await outcome_of(self.engine.within(STEP_SECONDS, self._storage.check()))
        problems = [checked.message] if isinstance(checked, LakegraphError) else checked.problems
        if problems and made is not None:
            problems = [f"The set-up failed. {made.message}", *problems]
        if problems and problems != self.problems:
            causes = (for_operator(e) for e in (made, checked) if isinstance(e, LakegraphError))
            text = " ".join([*problems, *causes])
            log.warning("Quality storage in %s: %s", self.engine.name, text)
        self.problems = problems
        if not isinstance(checked, LakegraphError):
            # An empty table is new or was emptied, so everything is sent again.
            filled = {quality_configs: checked.has_configs, quality_runs: checked.has_results}
            for table in (table for table, is_filled in filled.items() if not is_filled):
                await self._store.write(self._backlog.send_again, table)
        return problems

    async def keep_up(self) -> None:
        what = f"Quality storage in {self.engine.name}"
        await run_periodically(what, self._catch_up, seconds=POLL_SECONDS, at_once=True)

    async def _catch_up(self) -> None:
        while True:
            if time.monotonic() >= self._check_at:
                problems = await self.set_up()
                self._check_at = time.monotonic() + (RETRY_SECONDS if problems else CHECK_SECONDS)
            if self.problems or not await self._send():
                return

    async def status(self, workspace: str) -> QualityStorageStatus:
        pending = await self._store.read(self._backlog.count, workspace)
        is_failing = self._last_write_failed and pending > 0
        return QualityStorageStatus(self.engine.name, self.problems, pending, is_failing)

    async def _send(self) -> bool:
        """Send one batch, if any is pending. One replica writes at a time, as Delta on S3 needs."""
        pending = await self._store.read(self._backlog.next)
        if not (pending.configs or pending.runs):
            return False
        lease = f"quality storage {self.engine.name}"
        async with leased(self._store, lease, self._holder, STEP_SECONDS * 3) as is_ours:
            if not is_ours:
                return False
            # Another replica may have sent them, and newer ones, before the lease was taken.
            pending = await self._store.read(self._backlog.next)
            self._last_write_failed = True
            if pending.tables:
                configs = self._storage.write_configs(pending.tables, pending.rules)
                await self.engine.within(STEP_SECONDS, configs)
            await self.engine.within(STEP_SECONDS, self._storage.write_results(pending.results))
            await self._store.write(self._backlog.mark_sent, pending)
            self._last_write_failed = False
        return True


class Exports:
    """The exports of the engines that have quality storage now."""

    def __init__(self, store: Store, router: Router) -> None:
        self._store = store
        self._router = router
        self._exports = PerEngine(router, self._export_of)

    @property
    def each(self) -> list[Export]:
        return list(self._exports.by_name().values())

    @property
    def are_ready(self) -> bool:
        """Whether the config file's storages work. An admin's mistake must not stop the server."""
        declared = self._router.declared
        return not any(each.problems for each in self.each if each.engine.name in declared)

    async def keep_up(self) -> None:
        async def current() -> list[Export]:
            await self._store.catch_up()
            return self.each

        await run_for_each("Quality storage", current, Export.keep_up)

    async def statuses(self, caller: Caller) -> list[QualityStorageStatus]:
        require_role(caller, Role.PLATFORM_ADMIN)
        theirs = (each for each in self.each if is_known_to(self._router, each.engine, caller))
        return [await export.status(caller.workspace) for export in theirs]

    def _export_of(self, engine: ConfiguredEngine) -> Export | None:
        if not (storage := engine.client.quality_storage):
            return None
        return Export(self._store, engine, storage, Backlog(engine.name, self._router))
