"""Shows the writes and runs behind a monitor's result, as far as the caller may be told of them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from lakegraph.access.access import Access
from lakegraph.lineage.run_details import RunDetailService
from lakegraph.lineage.run_pages import RUN_COLUMNS, run_of
from lakegraph.model.caller import Caller
from lakegraph.model.entities import Table
from lakegraph.model.errors import Outcome, attempt, unwrap
from lakegraph.model.lineage import Run, RunDataset, RunDetail, Volume
from lakegraph.model.monitors import Monitor, MonitoredWrite, VolumeVerdict
from lakegraph.store.column_types import among
from lakegraph.store.store import Store
from lakegraph.store.tables import runs


@dataclass(eq=False)
class EvidenceService:
    """Each method answers in the order of its keys, with None for what is withheld."""

    _store: Store
    _access: Access
    _run_details: RunDetailService

    async def writes(
        self, caller: Caller, wanted: Sequence[MonitoredWrite]
    ) -> list[Outcome[MonitoredWrite | None]]:
        """Show a commit to those who may read its log, and a run to those who see its job."""
        commits = (each.dataset for each in wanted if each.version)
        tables = list({table for table in commits if isinstance(table, Table)})
        answers = await self._access.commit_logs.are_readable(caller, tables)
        readable = {table.urn: answer for table, answer in zip(tables, answers, strict=True)}
        shown_runs = await self.runs_of_writes(caller, wanted)

        def if_shown(pair: tuple[MonitoredWrite, Outcome[Run | None]]) -> MonitoredWrite | None:
            each, run = pair
            is_shown = unwrap(readable.get(each.dataset.urn)) if each.version else unwrap(run)
            return each if is_shown else None

        return [attempt(if_shown, pair) for pair in zip(wanted, shown_runs, strict=True)]

    async def due_times(
        self, caller: Caller, monitors: Sequence[Monitor]
    ) -> list[Outcome[datetime | None]]:
        """Withhold a deadline with the commit that it follows from, whose time it would tell."""
        commits = [it.judged for it in monitors if it.due_at and it.judged and it.judged.version]
        shown = dict(zip(commits, await self.writes(caller, commits), strict=True))

        def if_shown(monitor: Monitor) -> datetime | None:
            is_withheld = monitor.judged in shown and not unwrap(shown[monitor.judged])
            return None if is_withheld else monitor.due_at

        return [attempt(if_shown, monitor) for monitor in monitors]

    async def runs_of_writes(
        self, caller: Caller, wanted: Sequence[MonitoredWrite]
    ) -> list[Outcome[Run | None]]:
        return await self.runs(caller, [each.write.run_row_id or 0 for each in wanted])

    async def runs(self, caller: Caller, row_ids: Sequence[int]) -> list[Outcome[Run | None]]:
        stored = await self._store.read(_read_runs, row_ids)
        by_id = {run.row_id: run for run in stored}
        jobs = dict(zip(by_id, await self._run_details.jobs(caller, stored), strict=True))

        def if_visible(row_id: int) -> Run | None:
            return by_id[row_id] if unwrap(jobs.get(row_id)) else None

        return [attempt(if_visible, row_id) for row_id in row_ids]

    async def volumes(
        self, caller: Caller, wanted: Sequence[MonitoredWrite]
    ) -> list[Outcome[VolumeVerdict | None]]:
        """Apply the rule for a run's counts, by which its other datasets guard an external one."""
        external = [each for each in wanted if not isinstance(each.dataset, Table)]
        stored = await self._store.read(_read_runs, [it.write.run_row_id or 0 for it in external])
        outputs = await self._run_details.datasets(caller, stored, RunDetail.WRITTEN)
        beside = {
            run.row_id: listed[0].beside
            for run, listed in zip(stored, outputs, strict=True)
            if isinstance(listed, list) and listed
        }
        counted = [
            RunDataset(each.dataset, Volume(), beside.get(each.write.run_row_id or 0, (None,)))
            for each in wanted
        ]
        allowed = await self._access.runs.shows_counts(caller, counted)

        def if_allowed(pair: tuple[MonitoredWrite, Outcome[bool]]) -> VolumeVerdict | None:
            return pair[0].verdict if unwrap(pair[1]) else None

        return [attempt(if_allowed, pair) for pair in zip(wanted, allowed, strict=True)]


def _read_runs(db: Connection, row_ids: Collection[int]) -> list[Run]:
    query = select(*runs.c[*RUN_COLUMNS]).where(among(runs.c.id, row_ids))
    return list(map(run_of, db.execute(query)))
