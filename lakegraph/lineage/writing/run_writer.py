"""Merges run events into the stored runs, and the runs into the edges between names.

An event can change nothing from before its run began, so only the runs that were not yet superseded
at that time are read: usually two or three, however many the job has had.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import select

from lakegraph.identity.entity_resolver import ChangedNames
from lakegraph.lineage.writing.run_edges import write_columns, write_edges
from lakegraph.lineage.writing.runs import RunFacts, mark_superseded
from lakegraph.lineage.writing.watermarks import read_watermarks, runs_behind_watermarks
from lakegraph.model.batches import grouped
from lakegraph.model.intervals import EPOCH
from lakegraph.sources.records import JobRecord
from lakegraph.store.column_types import among
from lakegraph.store.tables import drops, runs, writes
from lakegraph.store.transaction import Transaction, Values

RunKey = tuple[int, str]


class RunEvent(NamedTuple):
    """A record, with the ids of the names in it."""

    record: JobRecord
    job_id: int
    inputs: Sequence[int]
    outputs: Sequence[int]
    # For an output and a digest: a row of column facts for each origin.
    columns: Mapping[tuple[int, str], Sequence[Values]]

    @property
    def key(self) -> RunKey:
        return self.job_id, self.record.run_id or f"declared at {self.record.at.isoformat()}"


def write_runs(
    tx: Transaction, source: str, events: Sequence[RunEvent], touched: ChangedNames
) -> None:
    rows = _stored_runs(tx, source, events)
    changed = {key: RunFacts.of_row(row) for key, row in rows.items()}
    for event in events:
        record = event.record
        fresh = RunFacts(*event.key, record.run_id is None, record.at, record.at)
        run = changed.setdefault(event.key, fresh)
        run.add(record, event.inputs, event.outputs)
        run.column_digests.update(event.columns)

    # A repeat must not make every later run of its job be read again.
    changed = {k: run for k, run in changed.items() if not _is_as_stored(run, rows.get(k))}
    watermarks = read_watermarks(tx.db, source, {job for job, _ in changed}) if changed else {}
    new = [run for key, run in changed.items() if key not in rows]
    behind = runs_behind_watermarks(tx.db, source, new, watermarks)
    if not (changed := {key: run for key, run in changed.items() if run not in behind}):
        return
    rows = {key: row for key, row in rows.items() if key in changed}
    since: dict[int, datetime] = {}
    for key, run in changed.items():
        # A run that completed and then failed takes back a write, which may have been any time.
        is_undone = key in rows and RunFacts.of_row(rows[key]).is_completed and not run.is_completed
        start = EPOCH if is_undone else run.first_event_at
        since[run.job_id] = min(since.get(run.job_id, start), start)
    since = {job: max(start, watermarks.get(job, start)) for job, start in since.items()}
    rows |= _runs_in_effect(tx, source, since)
    by_job = grouped(
        ({key: RunFacts.of_row(row) for key, row in rows.items()} | changed).values(),
        lambda run: run.job_id,
    )
    for job_runs in by_job.values():
        mark_superseded(job_runs)

    aging_since = {key: row.aging_since for key, row in rows.items() if key not in changed}
    wanted = [
        {"source": source, "aging_since": aging_since.get((job, run.run_id), tx.now)} | run.as_row()
        for job, job_runs in by_job.items()
        for run in job_runs
    ]
    tx.reconcile(runs, ["job_id", "run_id"], rows.values(), wanted)
    write_edges(tx, source, by_job, since, touched)
    reported = {(e.job_id, *key): values for e in events for key, values in e.columns.items()}
    write_columns(tx, source, by_job, since, reported)
    if any(run.outputs for run in changed.values()):
        saved = _stored_runs(tx, source, events)
        _write_outcomes(tx, source, {saved[key].id: run for key, run in changed.items()}, touched)


def _is_as_stored(run: RunFacts, row: Any) -> bool:
    return row is not None and run.as_row() == RunFacts.of_row(row).as_row()


def _stored_runs(tx: Transaction, source: str, events: Sequence[RunEvent]) -> dict[RunKey, Any]:
    keys = {event.key for event in events}
    rows = tx.db.execute(select(runs).where(among(runs.c.run_id, {run_id for _, run_id in keys})))
    return {
        (r.job_id, r.run_id): r for r in rows if r.source == source and (r.job_id, r.run_id) in keys
    }


def _runs_in_effect(
    tx: Transaction, source: str, since: Mapping[int, datetime]
) -> dict[RunKey, Any]:
    of_jobs = select(runs).where(among(runs.c.job_id, since), runs.c.source == source)
    rows = [
        *tx.db.execute(of_jobs.where(runs.c.superseded_at.is_(None))),
        *tx.db.execute(of_jobs.where(runs.c.superseded_at >= min(since.values()))),
    ]
    return {
        (row.job_id, row.run_id): row
        for row in rows
        if row.superseded_at is None or row.superseded_at >= since[row.job_id]
    }


def _write_outcomes(
    tx: Transaction, source: str, changed: Mapping[int, RunFacts], touched: ChangedNames
) -> None:
    """Write what each run wrote and dropped. `changed` is keyed by the run's row id."""
    key = ["run_row_id", "name_id"]
    written = [
        {"run_row_id": row_id, "name_id": id_, "job_id": run.job_id, "source": source}
        | {"first_event_at": run.first_event_at, "last_event_at": run.last_event_at}
        | {"completed_at": run.written_at}
        for row_id, run in changed.items()
        for id_ in run.outputs
    ]
    stored = tx.db.execute(select(writes).where(among(writes.c.run_row_id, changed)))
    tx.reconcile(writes, key, stored, written)
    if not any(run.lifecycle for run in changed.values()):
        return
    dropped = [
        {"run_row_id": row_id, "name_id": id_, "source": source, "dropped_at": run.last_event_at}
        for row_id, run in changed.items()
        for id_ in run.drops
    ]
    stored = tx.db.execute(select(drops).where(among(drops.c.run_row_id, changed)))
    difference = tx.reconcile(drops, key, stored, dropped)
    touched.edge_targets.update(row["name_id"] for row in difference.written)
    touched.edge_targets.update(row.name_id for row in difference.removed)
