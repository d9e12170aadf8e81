"""Checks the monitors that are due, and keeps the incidents in step with their results."""

import asyncio
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import inf
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from lakegraph.access.commit_logs import CommitLog, CommitLogs, LogReading
from lakegraph.lineage.sources import Sources
from lakegraph.model.batches import batched, grouped
from lakegraph.model.errors import Forbidden, LakegraphError, NotFound, for_operator
from lakegraph.model.health import SyncKey
from lakegraph.model.monitors import (
    IncidentResolution,
    MonitorGap,
    MonitorSettings,
    MonitorStatus,
    Write,
)
from lakegraph.monitors import history, incident_writer, queue
from lakegraph.monitors.assessment import Assessment, assess, resolution_of
from lakegraph.monitors.causes import Cause, CauseFinder, Symptom
from lakegraph.monitors.incident_writer import MonitorKey
from lakegraph.monitors.rows import read_monitors, read_name_ids
from lakegraph.monitors.settings import read_settings
from lakegraph.runtime.scheduler import run_periodically
from lakegraph.store.column_types import among
from lakegraph.store.graph import IS_GONE, Vertex, vertices_by_name_id
from lakegraph.store.store import Store
from lakegraph.store.tables import entities, monitors
from lakegraph.store.transaction import Transaction

POLL_SECONDS = 15
BATCH = 50
_M = monitors.c

log = logging.getLogger(__name__)


class _Syncs(NamedTuple):
    """When a workspace's sources were last read, and which of them the server itself syncs."""

    synced_at: dict[str, float]
    scheduled: set[str]


@dataclass
class _Check:
    """One monitor, on its way through a check."""

    row: Any
    writes: list[Write]
    last_commit: list[Any] | None
    vertex: Vertex | None = None
    settings: MonitorSettings = field(default_factory=MonitorSettings)
    gap: MonitorGap | None = MonitorGap.GONE
    running_since: float | None = None
    known_until: float = inf
    # Set if the log has to be read.
    commit_log: CommitLog | None = None


class MonitorChecker:
    def __init__(self, store: Store, commit_logs: CommitLogs, sources: Sources) -> None:
        self._store = store
        self._sources = sources
        self._commit_logs = commit_logs

    async def keep_running(self) -> None:
        await run_periodically("Monitoring", self.check_due, seconds=POLL_SECONDS)

    async def check_due(self, now: datetime | None = None) -> int:
        """Make one pass over the monitors that are due at `now`. Returns how many there were."""
        now = now or datetime.now(UTC)
        if news := await self._store.read(queue.read_news):
            await self._store.write(queue.follow_news, news, now)
        return await self.check(now) if await self._store.read(queue.has_due, now) else 0

    async def check(self, now: datetime, only: Collection[int] | None = None) -> int:
        """Check due monitors. Causes are sought last, when the results upstream are known too."""
        await self._store.catch_up()
        reading, count, symptoms = self._commit_logs.reading(), 0, dict[MonitorKey, Symptom]()
        scheduled, is_more = [each.key for each in await self._sources.configured()], True
        while is_more:
            ids = await self._store.write(queue.claim, now, BATCH, only)
            checks = await self._store.read(self._prepare, ids, scheduled, now)
            await asyncio.gather(*(_read_log(reading, each) for each in checks))
            assessments = await asyncio.to_thread(_assess_all, checks, now.timestamp())
            symptoms |= await self._store.write(_save, checks, assessments, now)
            count, is_more = count + len(ids), len(ids) == BATCH
        by_workspace = grouped(symptoms, lambda key: symptoms[key].vertex.workspace)
        for workspace, keys in by_workspace.items():
            failing = {key: symptoms[key] for key in keys}
            causes = await self._store.read(_find_causes, workspace, failing, now)
            for batch in batched(causes.items(), BATCH):
                await self._store.write(_attribute, workspace, dict(batch), now)
        return count

    def _prepare(
        self, db: Connection, ids: Collection[int], scheduled: Collection[SyncKey], now: datetime
    ) -> list[_Check]:
        """Read all that the store knows of these monitors' datasets."""
        rows = db.execute(select(monitors).where(among(_M.id, ids)))
        checks = [_Check(r, [Write(*w) for w in r.history or ()], r.last_commit) for r in rows]
        vertices = vertices_by_name_id(db, [check.row.name_id for check in checks])
        entity_ids = {vertex.id for vertex in vertices.values()}
        firsts, name_ids = read_monitors(db, entity_ids), read_name_ids(db, entity_ids)
        e = entities.c
        gone = set(db.scalars(select(e.id).where(among(e.id, entity_ids), IS_GONE)))
        logs = self._commit_logs.find(db, vertices.values())
        settings = {
            workspace: read_settings(db, workspace, [vertex.urn for vertex in group])
            for workspace, group in grouped(vertices.values(), lambda v: v.workspace).items()
        }
        syncs = {
            workspace: _Syncs(
                history.read_synced_at(db, workspace),
                {key.name for key in scheduled if key.workspace == workspace},
            )
            for workspace in settings
        }
        for check in checks:
            check.vertex = vertex = vertices.get(check.row.name_id)
            if vertex is None:
                continue
            check.settings = settings[vertex.workspace][vertex.urn]
            if not check.settings.is_on or firsts[vertex.id].id != check.row.id:
                check.gap = MonitorGap.OFF
            elif vertex.id in gone or (vertex.table_path and vertex.id not in logs):
                check.gap = MonitorGap.GONE
            else:
                check.gap = None
                _add_reported(db, check, name_ids[vertex.id], syncs[vertex.workspace])
                was_read = check.last_commit is not None
                is_needed = history.needs_log(check.writes, now.timestamp(), was_read=was_read)
                if is_needed or check.settings.always_read_commits:
                    check.commit_log = logs.get(vertex.id)
        return checks


def _add_reported(db: Connection, check: _Check, name_ids: Collection[int], syncs: _Syncs) -> None:
    reported, check.running_since, source = history.read_reported(db, name_ids, syncs.synced_at)
    if source in syncs.scheduled:
        check.known_until = syncs.synced_at.get(source, 0)
    counted = history.with_counts(db, name_ids, reported, check.writes)
    check.writes = history.merged(check.writes, counted)


async def _read_log(reading: LogReading, check: _Check) -> None:
    if check.commit_log is None:
        return
    try:
        commits, check.last_commit = await reading.commits_since(
            check.commit_log, check.last_commit
        )
    except NotFound:
        # A table that is rebuilt is missing for a moment. A sync tells whether it is really gone.
        check.gap = MonitorGap.LOG_UNAVAILABLE
    except LakegraphError as error:
        is_denied = isinstance(error, Forbidden)
        check.gap = MonitorGap.LOG_DENIED if is_denied else MonitorGap.LOG_UNAVAILABLE
        if check.row.freshness != check.gap:
            path = ".".join(check.commit_log.table.path)
            log.warning("A monitor cannot read the commits of %s: %s", path, for_operator(error))
    else:
        check.writes = history.merged(check.writes, history.writes_in(commits))


def _assess_all(checks: Sequence[_Check], now: float) -> list[Assessment]:
    return [
        Assessment.unknown(check.gap, now)
        if check.gap
        else assess(
            check.writes,
            check.settings,
            now,
            is_polled=check.commit_log is not None,
            running_since=check.running_since,
            known_until=check.known_until,
        )
        for check in checks
    ]


def _save(
    tx: Transaction, checks: Sequence[_Check], assessments: Sequence[Assessment], now: datetime
) -> dict[MonitorKey, Symptom]:
    """Store the results, and end what has recovered. Returns the monitors that are to fire."""
    # One that was queued again since it was claimed is left to its next check.
    wanted = among(_M.id, [check.row.id for check in checks])
    held = set(tx.db.scalars(select(_M.id).where(wanted, _M.next_check_at == now + queue.CLAIM)))
    ended, symptoms = dict[MonitorKey, IncidentResolution](), dict[MonitorKey, Symptom]()
    for check, assessment in zip(checks, assessments, strict=True):
        row, name_id = check.row, check.row.name_id
        if row.id not in held:
            continue
        values = assessment.as_row() | {"checked_at": now, "last_commit": check.last_commit}
        if (writes := list(map(list, check.writes))) != row.history:
            values["history"] = writes
        tx.update(monitors, {row.id: values})
        is_muted = check.settings.is_muted_at(now)
        results = zip(assessment.results.items(), assessment.unharmed_at, strict=True)
        for (kind, result), unharmed_at in results:
            if resolution := resolution_of(result, is_muted=is_muted):
                ended[name_id, kind] = resolution
            elif result is MonitorStatus.FAILING and check.vertex:
                symptoms[name_id, kind] = Symptom(check.vertex, kind, unharmed_at)
    incident_writer.release(tx, ended)
    return symptoms


def _find_causes(
    db: Connection, workspace: str, symptoms: dict[MonitorKey, Symptom], now: datetime
) -> dict[MonitorKey, Cause]:
    finder = CauseFinder(db, workspace, now)
    return {key: finder.cause_of(symptom) for key, symptom in symptoms.items()}


def _attribute(
    tx: Transaction, workspace: str, causes: dict[MonitorKey, Cause], now: datetime
) -> None:
    """Record the causes of the monitors that no other check has judged since."""
    wanted = among(_M.name_id, {name_id for name_id, _ in causes})
    ours = set(tx.db.scalars(select(_M.name_id).where(wanted, _M.checked_at == now)))
    incident_writer.attribute(tx, workspace, {k: it for k, it in causes.items() if k[0] in ours})
