"""Merges run events into the stored runs, and the runs into the edges between names.

An event can change nothing from before its run began, so only the runs that still spoke for the
job at that time are read: two or three in the ordinary course, however many the job has had.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import select

from lakegraph.identity.derivation import Touched
from lakegraph.lineage.intervals import spliced
from lakegraph.lineage.runs import EPOCH, RunFacts, mark_superseded, microseconds
from lakegraph.model.batches import grouped
from lakegraph.model.lineage import Confidence, LineageEdgeKind
from lakegraph.sources.records import JobRecord
from lakegraph.store.column_types import among
from lakegraph.store.tables import drops, edge_facts, runs
from lakegraph.store.transaction import Revision, Transaction, Values

RunKey = tuple[int, str]


class RunEvent(NamedTuple):
    """A record, with the ids of the names in it."""

    record: JobRecord
    job_id: int
    inputs: Sequence[int]
    outputs: Sequence[int]

    @property
    def key(self) -> RunKey:
        return self.job_id, self.record.run_id or f"declared at {self.record.at.isoformat()}"


def write_runs(tx: Transaction, source: str, events: Sequence[RunEvent], touched: Touched) -> None:
    rows = _stored_runs(tx, source, events)
    changed = {key: RunFacts.of_row(row) for key, row in rows.items()}
    for event in events:
        record = event.record
        fresh = RunFacts(*event.key, record.run_id is None, record.at, record.at)
        changed.setdefault(event.key, fresh).add(record, event.inputs, event.outputs)

    since: dict[int, datetime] = {}
    for key, run in changed.items():
        # A run that completed and then failed takes back a write, which may have been any time.
        is_undone = key in rows and RunFacts.of_row(rows[key]).is_completed and not run.is_completed
        start = EPOCH if is_undone else run.first_event_at
        since[run.job_id] = min(since.get(run.job_id, start), start)
    rows |= _speaking_since(tx, source, since)
    by_job = grouped(
        ({key: RunFacts.of_row(row) for key, row in rows.items()} | changed).values(),
        lambda run: run.job_id,
    )
    for its_runs in by_job.values():
        mark_superseded(its_runs)

    wanted = [
        {"source": source, **run.as_row()} for its_runs in by_job.values() for run in its_runs
    ]
    if tx.reconcile(runs, ["job_id", "run_id"], rows.values(), wanted):
        tx.advance(Revision.RUNS)
    _write_edges(tx, source, by_job, since, touched)
    if any(run.lifecycle for run in changed.values()):
        _write_drops(tx, source, events, changed, touched)


def _stored_runs(tx: Transaction, source: str, events: Sequence[RunEvent]) -> dict[RunKey, Any]:
    keys = {event.key for event in events}
    rows = tx.db.execute(select(runs).where(among(runs.c.run_id, {run_id for _, run_id in keys})))
    return {
        (r.job_id, r.run_id): r for r in rows if r.source == source and (r.job_id, r.run_id) in keys
    }


def _speaking_since(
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


def _write_edges(
    tx: Transaction,
    source: str,
    by_job: Mapping[int, Sequence[RunFacts]],
    since: Mapping[int, datetime],
    touched: Touched,
) -> None:
    e = edge_facts.c
    rows = [
        row
        for end in (e.from_id, e.to_id)
        for row in tx.db.execute(select(edge_facts).where(among(end, by_job), e.source == source))
    ]
    stored = {(row.from_id, row.to_id): row for row in rows}
    wanted = {}
    for job, its_runs in by_job.items():
        uses = [((dataset, job), run) for run in its_runs for dataset in run.inputs]
        uses += [((job, dataset), run) for run in its_runs for dataset in run.outputs]
        for ends, pairs in grouped(uses, lambda use: use[0]).items():
            edge = _edge(ends[0] == job, [run for _, run in pairs], stored.get(ends), since[job])
            wanted[ends] = {"from_id": ends[0], "to_id": ends[1], "source": source, **edge}
    replaced = [row for ends, row in stored.items() if ends in wanted]
    difference = tx.reconcile(edge_facts, ["from_id", "to_id"], replaced, wanted.values())
    touched.edge_targets.update(row["to_id"] for row in difference.written)
    # A flow that gains its first dataset becomes a job as well.
    connected = {end for ends in stored for end in ends}
    touched.jobs.update({end for ends in wanted for end in ends}.intersection(by_job) - connected)


def _edge(is_output: bool, using: Sequence[RunFacts], row: Any, since: datetime) -> Values:
    # Whether an output is retired depends on the other writers, and is decided where names merge.
    spans = [
        [
            microseconds(run.first_event_at),
            None if is_output or not run.superseded_at else microseconds(run.superseded_at),
        ]
        for run in using
    ]
    writes = [run.at for run in using if is_output and run.is_completed and not run.is_declaration]
    seen = [run.last_event_at for run in using]
    is_observed = not all(run.is_declaration for run in using)
    if row:
        seen.append(row.last_seen_at)
        is_observed |= row.confidence == Confidence.OBSERVED
        if row.last_completed_at and since != EPOCH:
            writes.append(row.last_completed_at)
    return {
        "kind": LineageEdgeKind.OUTPUT if is_output else LineageEdgeKind.INPUT,
        "confidence": Confidence.OBSERVED if is_observed else Confidence.DECLARED,
        "intervals": spliced(row.intervals if row else (), spans, microseconds(since)),
        "last_seen_at": max(seen),
        "last_completed_at": max(writes, default=None),
    }


def _write_drops(
    tx: Transaction,
    source: str,
    events: Sequence[RunEvent],
    changed: Mapping[RunKey, RunFacts],
    touched: Touched,
) -> None:
    row_ids = {key: row.id for key, row in _stored_runs(tx, source, events).items()}
    wanted = [
        {
            "run_row_id": row_ids[key],
            "name_id": id_,
            "source": source,
            "dropped_at": run.last_event_at,
        }
        for key, run in changed.items()
        for id_ in run.drops
    ]
    stored = tx.db.execute(select(drops).where(among(drops.c.run_row_id, row_ids.values())))
    difference = tx.reconcile(drops, ["run_row_id", "name_id"], stored, wanted)
    touched.edge_targets.update(row["name_id"] for row in difference.written)
    touched.edge_targets.update(row.name_id for row in difference.removed)
