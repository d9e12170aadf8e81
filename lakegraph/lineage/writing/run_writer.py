"""Merges run events into the stored runs, and the runs into the edges between names.

An event can change nothing from before its run began, so only the runs that were not yet superseded
at that time are read: usually two or three, however many the job has had.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import select

from lakegraph.identity.entity_resolver import ChangedNames
from lakegraph.lineage.writing.runs import (
    RunFacts,
    mark_superseded,
    read_watermarks,
    runs_behind_watermarks,
)
from lakegraph.model.batches import grouped, grouped_pairs
from lakegraph.model.intervals import EPOCH, covers, span, spliced
from lakegraph.model.lineage import LineageEdgeKind, strongest
from lakegraph.sources.records import JobRecord
from lakegraph.store.column_types import among
from lakegraph.store.tables import column_facts, drops, edge_facts, runs, writes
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
    in_effect = {key: RunFacts.of_row(row) for key, row in rows.items()} | changed
    by_job = grouped(in_effect.values(), lambda run: run.job_id)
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
    return {key: r for r in rows if r.source == source and (key := (r.job_id, r.run_id)) in keys}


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


def write_edges(
    tx: Transaction,
    source: str,
    by_job: Mapping[int, Sequence[RunFacts]],
    since: Mapping[int, datetime],
    touched: ChangedNames,
) -> None:
    """Recompute the intervals of each job's input and output edges, from `since` on."""
    e = edge_facts.c
    rows = [
        row
        for end in (e.from_id, e.to_id)
        for row in tx.db.execute(select(edge_facts).where(among(end, by_job), e.source == source))
    ]
    stored = {(row.from_id, row.to_id): row for row in rows}
    wanted = {}
    for job, job_runs in by_job.items():
        uses = [((dataset, job), run) for run in job_runs for dataset in run.inputs]
        uses += [((job, dataset), run) for run in job_runs for dataset in run.outputs]
        for ends, using in grouped_pairs(uses).items():
            row = stored.get(ends)
            wanted[ends] = {
                "from_id": ends[0],
                "to_id": ends[1],
                "source": source,
                "part": "",
                **_seen_values(using, row),
                **(_output if ends[0] == job else _input)(using, row, since[job]),
            }
    replaced = [row for ends, row in stored.items() if ends in wanted]
    difference = tx.reconcile(edge_facts, ["from_id", "to_id"], replaced, wanted.values())
    touched.edge_targets.update(row["to_id"] for row in difference.written)
    touched.edge_ends.update(end for ends in wanted.keys() - stored.keys() for end in ends)
    # A flow that gains its first dataset becomes a job as well.
    connected = {end for ends in stored for end in ends}
    touched.jobs.update({end for ends in wanted for end in ends}.intersection(by_job) - connected)


def write_columns(
    tx: Transaction,
    source: str,
    by_job: Mapping[int, Sequence[RunFacts]],
    since: Mapping[int, datetime],
    reported: Mapping[tuple[int, int, str], Sequence[Values]],
) -> None:
    """Recompute the intervals of each job's column lineage, from `since` on.

    `reported` has the rows that the new events gave, by job, output and digest.
    """
    spans = [
        ((job, output, digest), span(run.first_event_at, run.columns_until[output]))
        for job, job_runs in by_job.items()
        for run in job_runs
        for output, digest in run.column_digests
    ]
    if not spans:
        return
    c = column_facts.c
    query = select(c.id, c.job_id, c.to_id, c.digest, c.source, c.intervals)
    rows = tx.db.execute(query.where(among(c.job_id, by_job)))
    stored = grouped((row for row in rows if row.source == source), lambda row: tuple(row[1:4]))
    changed: dict[int, Values] = {}
    added: list[Values] = []
    for key, after in grouped_pairs(spans).items():
        before = stored[key][0].intervals if key in stored else []
        intervals = spliced(before, after, since[key[0]])
        when = {"intervals": intervals, "is_current": covers(intervals, None)}
        if key not in stored:
            row_key = dict(zip(("job_id", "to_id", "digest"), key, strict=True))
            added += [{**row_key, "source": source, "part": "", **when, **v} for v in reported[key]]
        elif intervals != before:
            changed |= {row.id: when for row in stored[key]}
    tx.update(column_facts, changed)
    tx.insert(column_facts, added)


def _seen_values(using: Sequence[RunFacts], row: Any) -> Values:
    confidences: list[str] = [run.confidence for run in using]
    times = [run.last_event_at for run in using]
    if row:
        confidences.append(row.confidence)
        times.append(row.last_seen_at)
    return {"confidence": strongest(confidences), "last_seen_at": max(times)}


def _output(using: Sequence[RunFacts], row: Any, since: datetime) -> Values:
    """Return an output edge's values. `identity` retires it, as that depends on other writers."""
    completions = [run.written_at for run in using]
    # A later one is among the runs, unless it has been taken back.
    if row and row.last_completed_at and row.last_completed_at < since:
        completions.append(row.last_completed_at)
    spans = [span(run.first_event_at, None) for run in using]
    return {
        "kind": LineageEdgeKind.OUTPUT,
        "intervals": spliced(row.intervals if row else (), spans, since),
        "kept_for": None,
        "last_completed_at": max(filter(None, completions), default=None),
    }


def _input(using: Sequence[RunFacts], row: Any, since: datetime) -> Values:
    """Return an input edge's values. It holds longer for an output that no later run rewrote."""
    before = dict(row.kept_for or ()) if row else {}
    longer = grouped_pairs(
        (output, span(run.followed_at, until))
        for run in using
        for output, until in run.rewritten_at.items()
        if run.followed_at and until != run.followed_at
    )
    kept_for = []
    for output in sorted(before.keys() | longer.keys()):
        if intervals := spliced(before.get(output, ()), longer.get(output, ()), since):
            kept_for.append([output, intervals])
    spans = [span(run.first_event_at, run.followed_at) for run in using]
    return {
        "kind": LineageEdgeKind.INPUT,
        "intervals": spliced(row.intervals if row else (), spans, since),
        "kept_for": kept_for or None,
        "last_completed_at": None,
    }
